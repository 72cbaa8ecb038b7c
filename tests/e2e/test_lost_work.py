"""Work outside the files, and folders that are deleted while a thread waits."""

import asyncio
import shutil

import pytest

from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from pullwright.maintenance.sweeping import sweep
from tests.fakes.model import call, say, shell, submit
from tests.projects import SOLVE, git

slow = pytest.mark.slow


def sweep_all(environ):
    async def once(environment):
        async with open_app(load_settings(environment), environment) as app:
            await sweep(app.services.disk)
            assert await app.services.disk.sandboxes.names("thread-") == []

    asyncio.run(once(environ | {"PULLWRIGHT_SANDBOX_IDLE_SECONDS": "0"}))


def test_the_agent_is_asked_about_its_stash(pullwright, model, calc):
    model.play(shell(f"{SOLVE}; git stash"), submit(), shell("git stash pop"), say("It is back."))
    done = pullwright.run(calc)
    assert "the stash `stash@{0}` are not in the files" in model.heard(2)
    assert (done["status"], done["branch"]) == ("verified", "bug/make-add-add")


@slow
def test_work_that_stays_in_a_stash_is_no_answer_and_is_asked_about_once(pullwright, model, calc):
    model.play(shell(f"{SOLVE}; git stash"), submit(), submit())
    done = pullwright.run(calc)
    assert done["status"] == "failed"
    assert "the stash `stash@{0}`" in done["summary"]
    model.play(say("It adds."))
    assert pullwright.follow_up(done, "What does it do?")["status"] == "answered"
    assert len(model.requests) == 1


@slow
def test_a_stash_for_trying_the_old_code_costs_nothing(pullwright, model, calc):
    model.play(shell(f"{SOLVE}; git stash; python -m pytest -q; git stash apply"), submit())
    done = pullwright.run(calc)
    assert len(model.requests) == 2
    assert done["summary"].startswith("The agent's words")


@slow
def test_a_new_branch_from_the_base_does_not_undo_what_is_published(pullwright, model, hosted):
    model.play(shell(SOLVE), submit())
    first = pullwright.run("acme/calc")
    notes = submit("docs", "Add notes", "For people.")
    model.play(shell("git switch -c notes origin/main; echo 1 > NOTES.md"), notes, shell("git switch work"), notes)
    done = pullwright.follow_up(first, "Add notes")
    assert "the branch work are not in the files" in model.heard(2)
    assert git(hosted, "diff", "--name-only", first["commit"], done["branch"]) == "NOTES.md"


@slow
def test_the_agent_hears_that_its_sandbox_was_deleted_during_its_turn(pullwright, model, calc, tmp_path):
    def delete_and_submit(_):
        shutil.rmtree(next(tmp_path.glob("home/sandboxes/*/thread-*")))
        return submit()

    model.play(shell(SOLVE), delete_and_submit, shell(SOLVE), submit())
    assert pullwright.run(calc)["status"] == "verified"
    assert "Your sandbox was lost" in model.heard(2)


@slow
def test_the_person_hears_what_stays_out_and_what_was_lost(pullwright, model, github, hosted, environ, monkeypatch):
    model.play(
        shell(f"{SOLVE}; mkdir build; echo 1 > build/make.py; truncate -s 201M huge"), call("ask", question="So?")
    )
    waiting = pullwright.run("acme/calc")
    monkeypatch.setattr("pullwright.maintenance.sweeping._is_crowded", lambda _: True)
    sweep_all(environ)
    model.play(submit(), submit())
    done = pullwright.follow_up(waiting)
    assert "could not be kept: huge" in model.heard(0)
    for text in (done["summary"], github.pulls[0]["body"].partition("<details")[0]):
        assert "build output: build/make.py" in text
        assert "could not be kept: huge" in text


@pytest.mark.parametrize(
    ("waits_for", "also", "database"),
    [
        ("approval", "", "sqlite"),
        *(
            pytest.param(waits_for, also, database, marks=slow)
            for waits_for, also, database in [
                ("answer", "", "sqlite"),
                ("answer", "swept", "sqlite"),
                ("approval", "sandboxes", "sqlite"),
                ("approval", "swept", "postgres"),
                ("answer", "", "postgres"),
            ]
        ),
    ],
)
def test_the_mirrors_are_deleted_while_a_thread_waits(
    pullwright, model, github, hosted, environ, tmp_path, request, waits_for, also, database
):
    if database == "postgres":
        environ["PULLWRIGHT_DATABASE_URL"] = request.getfixturevalue("postgres")
    if waits_for == "approval":
        environ["PULLWRIGHT_PUSH_APPROVAL"] = "always"
    model.play(shell(SOLVE), submit() if waits_for == "approval" else call("ask", question="So?"), submit())
    waiting = pullwright.run("acme/calc")
    assert waiting["status"] == "waiting"
    if also == "swept":
        sweep_all(environ)
    for name in ("mirrors", also):
        for folder in (tmp_path / "home").glob(f"**/{name or 'mirrors'}"):
            shutil.rmtree(folder)
    done = (
        pullwright("approve", waiting["thread"], "--json") if waits_for == "approval" else pullwright.follow_up(waiting)
    )
    assert done["status"] == "verified"
    assert "a + b" in git(hosted, "show", f"{done['branch']}:calc.py")
