"""What each earlier release left unfinished is finished by this one. It needs the git history."""

import subprocess
from pathlib import Path

import pytest

from tests.fakes.model import call, say, shell, submit
from tests.projects import SOLVE, branches, git

pytestmark = pytest.mark.slow
RELEASES = ["35d6429", "09db56e", "ebbc18a"]


def source_of(release, folder):
    archive = subprocess.check_output(["git", "archive", release, "src"], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return str(folder / "src")


@pytest.mark.parametrize("finisher", ["terminal", "service"])
@pytest.mark.parametrize("killed_in", ["a model call", "publishing"])
@pytest.mark.parametrize("release", RELEASES)
def test_an_unfinished_run(pullwright, service, model, github, hosted, tmp_path, release, killed_in, finisher):
    def kill(*_):
        old.kill()

    if killed_in == "publishing":
        github.intercept = lambda request, proceed: kill() if request.path.endswith("/pulls") else proceed()
    model.play(shell(SOLVE), *([kill] if killed_in == "a model call" else []), submit(), say("It is done."))
    old = pullwright.start("run", "add() subtracts", "--repo", "acme/calc", PYTHONPATH=source_of(release, tmp_path))
    assert pullwright.wait(old).code == -9
    github.intercept = lambda request, proceed: proceed()

    thread = pullwright.latest_thread()
    if finisher == "terminal":
        assert pullwright.follow_up(thread).code == 0
    else:
        service.start().api("POST", f"/threads/{thread}/messages", {"text": "Go on"})
        service.settle()
    assert ("Verified" in pullwright("show", thread).out, len(github.pulls)) == (True, 1)
    assert (branches(hosted)[0], git(hosted, "rev-list", "--count", "main..bug/make-add-add")) == (
        "bug/make-add-add",
        "1",
    )
    assert model.conversation().count("Go on") == 1


@pytest.mark.parametrize("killed_after", [2, 3, 5], ids=["in the review", "in the repair", "in the second review"])
def test_an_unfinished_self_review(pullwright, model, calc, environ, tmp_path, killed_after):
    doubt = {"severity": "major", "place": "calc.py:2", "problem": "It has no docstring.", "evidence": "I read it."}
    script = [shell(SOLVE), submit(), call("report_findings", findings=[doubt]), shell("echo '#' >> calc.py"), submit()]
    environ["PULLWRIGHT_SELF_REVIEW"] = "on"
    model.play(*script[:killed_after], lambda _: old.kill())
    old = pullwright.start("run", "add() subtracts", "--repo", calc, PYTHONPATH=source_of("c0161c3", tmp_path))
    assert pullwright.wait(old).code == -9

    thread = pullwright.latest_thread()
    assert pullwright.follow_up(thread).code == 0
    shown = pullwright("show", thread).out
    assert "Verified" in shown
    assert ("It has no docstring." in shown) == (killed_after > 2)


def test_work_that_only_an_old_home_has_reaches_the_workers(
    pullwright, new_process, environ, postgres, model, calc, tmp_path
):
    environ["PULLWRIGHT_DATABASE_URL"] = postgres
    model.play(shell(SOLVE), lambda _: old.kill(), submit())
    old = pullwright.start("run", "add() subtracts", "--repo", calc, PYTHONPATH=source_of("ebbc18a", tmp_path))
    assert pullwright.wait(old).code == -9

    assert "is in another home" in new_process("serve", "--no-worker").start().log
    early = pullwright.wait(pullwright.start("worker", PULLWRIGHT_HOME=str(tmp_path / "early")))
    assert (early.code, "before any worker" in early.err) == (2, True)
    front = new_process("serve", "--no-worker", PULLWRIGHT_HOME=environ["PULLWRIGHT_HOME"]).start()
    new_process("worker").start()
    front.api("POST", f"/threads/{(thread := pullwright.latest_thread())}/messages", {"text": "Go on"})
    assert front.result(thread)["status"] == "verified"
