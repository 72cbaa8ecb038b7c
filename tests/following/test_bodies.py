"""What a person does to a pull request's body outlasts our next push."""

import pytest

from pullwright.forges.bodies import revised
from pullwright.forges.remote import PullRequest

OLD = "**Verified.** One test.\n\n> It subtracted.\n\n```\n1 passed\n```\n\n## Notes\n\nNone.\n\nCloses #1"
NEW = OLD.replace("One test", "Two tests").replace("1 passed", "2 passed")
THEIRS = "Run this first:\n\n```\nmake migrate\n```"


def after_a_push(present, last=OLD, body=NEW):
    return revised(present, PullRequest("b", "main", "Title", body, (), draft=True, ready=True, last_body=last))


@pytest.mark.parametrize(
    ("present", "closes"),
    [
        (f"{THEIRS}\n\n{OLD}", True),
        (OLD.replace("None.", THEIRS), True),
        (OLD.replace("## Notes", f"{THEIRS}\n\n## Notes").replace("\n", "\r\n"), True),
        (OLD.replace("Closes #1", THEIRS), False),
        (THEIRS, False),
    ],
)
def test_their_words_stay_once_and_a_closing_line_that_they_removed_stays_out(present, closes):
    ours = NEW if closes else NEW.removesuffix("\n\nCloses #1")
    assert (written := after_a_push(present)) == f"{ours}\n\n{THEIRS}"
    assert after_a_push(written) is None
    assert after_a_push(written, NEW, NEW.replace("Two", "Three")) == written.replace("Two", "Three")


@pytest.mark.parametrize("closes", ["Closes", "This closes"])
def test_a_closing_line_stays_out_after_a_push_that_only_refers_to_the_issue(closes):
    whole, part = OLD.replace("Closes", closes), NEW.replace("Closes", "Refs")
    written = after_a_push(whole.removesuffix(f"{closes} #1"), whole, part)
    assert "#1" not in written + after_a_push(written, part, whole)


@pytest.mark.parametrize(
    "edited", ["**Verified.** One test. cc @bob", "**Verified.** A test, cc @bob", "cc @bob **Verified.** One test."]
)
def test_an_edit_of_the_first_line_keeps_no_old_verdict(edited):
    present = OLD.replace("**Verified.** One test.", edited).replace("None.", "")
    written = after_a_push(present, body=NEW.replace("**Verified.**", "**Unverified:**"))
    assert ("**Verified.**" in written, written.endswith("cc @bob")) == (False, True)


def test_a_persons_own_warning_stays_as_it_is():
    assert after_a_push(OLD.replace("None.", "**Warning:** migrate first")).endswith("\n\n**Warning:** migrate first")
