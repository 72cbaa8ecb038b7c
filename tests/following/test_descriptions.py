"""A pull request's title, body and closing keywords describe what is on its branch."""

import pytest

from tests.fakes.model import say, shell, submit
from tests.projects import NEGATE, SOLVE

NEGATES = submit("feature", "Add negate()", "It flips the sign.")


@pytest.fixture
def first(pullwright, model, people):
    model.play(shell(SOLVE), submit())
    return pullwright.run("acme/calc", task="Fix #1")


def test_a_branch_that_was_reset_and_used_for_something_else(pullwright, model, github, people, first):
    (pull,) = github.pulls
    pull["body"] += "\nShip on Monday."
    people.git(first["branch"], "reset", "-q", "--hard", "origin/main")
    model.play(shell(NEGATE), NEGATES)

    done = pullwright.follow_up(first, "Implement #2: negate()")

    assert "no longer on it" in model.heard(0)
    assert done["status"] == "verified"
    assert pull["title"] == "Add negate()"
    assert "subtracted" not in pull["body"]
    assert pull["body"].endswith("Closes #2\n\nRefs #1\n\nShip on Monday.")


@pytest.mark.slow
def test_a_note_in_the_place_of_our_last_line(pullwright, model, github, people, first):
    (pull,) = github.pulls
    pull["body"] = pull["body"].replace("Closes #1", "Part of #1.")
    model.play(shell(NEGATE), NEGATES)
    pullwright.follow_up(first, "Add negate() too")
    assert pull["body"].endswith("\n\nPart of #1.")
    assert [pull["body"].count(each) for each in ("Closes", "**Verified.**", "flips the sign")] == [0, 1, 1]


@pytest.mark.slow
def test_the_text_is_corrected_even_if_nothing_is_pushed(pullwright, model, github, people, first):
    people.git(first["branch"], "revert", "--no-edit", "HEAD")
    model.play(say("You reverted it."))
    pullwright.follow_up(first, "What is left?")
    (pull,) = github.pulls
    assert pull["body"].startswith("**Unverified:** all of the agent's work has been taken off")
    assert "Closes" not in pull["body"]
    assert pull["title"].startswith("Revert")


@pytest.mark.slow
def test_work_that_the_agent_undoes_is_no_longer_claimed(pullwright, model, github, people, first):
    model.play(shell(f"git checkout -q HEAD~ -- . && {NEGATE}"), NEGATES)
    pullwright.follow_up(first, "Undo that, and add negate() instead")
    (pull,) = github.pulls
    assert pull["title"] == "Add negate()"
    assert "Closes" not in pull["body"]


@pytest.mark.slow
def test_work_that_a_person_has_reworded_and_rebased_is_still_described(pullwright, model, github, people, first):
    people.commit("main", {"NEWS": "x\n"})
    people.git(first["branch"], "rebase", "-q", "origin/main")
    people.git(first["branch"], "commit", "-q", "--amend", "-m", "My own words")
    (pull,) = github.pulls
    pull["title"] = "A better title"
    model.play(shell(NEGATE), NEGATES)

    pullwright.follow_up(first, "Add negate() too")

    assert pull["title"] == "A better title"
    assert "> It subtracted.\n>\n> It flips the sign." in pull["body"]
    assert "Closes #1" in pull["body"]
