"""What each earlier release left unfinished is finished by this one. It needs the git history."""

import subprocess
from pathlib import Path

import pytest

from tests.fakes.model import say, shell, submit
from tests.projects import SOLVE, branches, git

pytestmark = pytest.mark.slow
RELEASES = ["35d6429", "09db56e", "ebbc18a"]


@pytest.mark.parametrize("finisher", ["terminal", "service"])
@pytest.mark.parametrize("killed_in", ["a model call", "publishing"])
@pytest.mark.parametrize("release", RELEASES)
def test_an_unfinished_run(pullwright, service, model, github, hosted, tmp_path, release, killed_in, finisher):
    archive = subprocess.run(
        ["git", "archive", release, "src"], cwd=Path(__file__).parents[2], capture_output=True, check=True
    )
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)

    def kill(*_):
        old.kill()

    if killed_in == "publishing":
        github.intercept = lambda request, proceed: kill() if request.path.endswith("/pulls") else proceed()
    model.play(shell(SOLVE), *([kill] if killed_in == "a model call" else []), submit(), say("It is done."))
    old = pullwright.start("run", "add() subtracts", "--repo", "acme/calc", PYTHONPATH=str(tmp_path / "src"))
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
