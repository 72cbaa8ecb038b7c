"""What a challenge's test may be, and what its results mean. Nothing here runs anything."""

import re
from collections.abc import Iterable, Sequence

from pullwright.core.text.plain import clip, listing, one_line
from pullwright.core.verdicts.challenge import ChallengeTest
from pullwright.ecosystems.reports.report import function_of
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.model_tests.reproduction import (
    LOG_LENGTH,
    READS_SOURCE,
    absent_names,
    reads_source,
    why_not_a_new_file,
)
from pullwright.gates.proof.sides import cases_in, is_test_path

LONGEST_TEST = 12_000  # characters
FEWEST_QUOTED = 2  # words
REGRESSION = "passes on the base and fails on the change"
INCOMPLETE = "fails on the change, as on the base, though the task asks for what it tests"
_LITERAL = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'|(?<![\w.])(\d[\d.]*+)""")
_EVERYWHERE = {"0", "1", "2"}


def why_refused(test: ChallengeTest, taken: Iterable[str], changed: Iterable[str], task: str) -> str:
    """Why the test is rejected without being run, or "". `taken` are the paths that are in use."""
    if why := why_not_a_new_file(test.path, taken):
        return why
    if test.path != one_line(test.path) or not is_test_path(test.path):
        return "is not named or placed as a test is"
    if len(test.content) > LONGEST_TEST:
        return f"is longer than {LONGEST_TEST:,} characters"
    if reads_source(test.content, changed):
        return READS_SOURCE
    if test.quote and not _quotes(test.quote, task):
        return f"has a quote that is not {FEWEST_QUOTED} or more words of the task, as they stand there"
    return ""


def why_inconclusive(head: Outcome) -> str:
    """Why its run on the change shows nothing, or ""."""
    if head.exit_code is None:
        return f"gave no result on the change ({head.error})"
    if head.tests and head.tests.broken:
        return "does not load on the change"
    if head.found_no_tests:
        return "is skipped, does not load, or is not in the report of the repository's test command"
    return "is flaky" if head.flaky else ""


def hangs_or_crashes(outcome: Outcome) -> bool:
    return outcome.exit_code is None and outcome.started


def weighed(test: ChallengeTest, head: Outcome, base: Outcome, given: str) -> ChallengeTest:
    """Sets the test's state. One that fails on both commits is at most `suspected`, until some code passes it.

    `given` is the task and the lines that the change adds. A missing name that is in neither was the test's guess.
    """

    def as_(state: str, why: str, on_base: str | None = None) -> ChallengeTest:
        log = "" if head.passed else clip(head.log, LOG_LENGTH)
        return test.model_copy(update={"state": state, "why": why, "on_base": on_base, "log": log})

    if head.passed:
        if base.exit_code is None:
            return as_("passes", "passes on the change, and gave no result on the base")
        if base.failed_tests or (base.found_no_tests and base.exit_code):
            return as_("passes", "fails on the base and passes on the change", "fails")
        return as_("passes", "passes on the change, and does not fail on the base", "passes")
    if base.exit_code is None:
        return as_("set_aside", f"gave no result on the base ({base.error})")
    if base.flaky:
        return as_("set_aside", "is flaky")
    passed = set(base.passed_tests)  # Some runners name a subtest only when it fails.
    if all(each not in base.failed_tests and {each, function_of(each)} & passed for each in head.failed_tests):
        return as_("open", REGRESSION, "passes")
    if not test.quote:
        return as_("set_aside", "fails on the base too, and quotes no words of the task that ask for it", "fails")
    if guessed := sorted(absent_names(head.log) & _words(test.content) - _words(given)):
        return as_("set_aside", f"needs a name that the task does not give ({listing(guessed)})", "fails")
    return as_("suspected", "fails on the base and on the change, and no code was seen to pass it", "fails")


def tries_other_inputs(tests: Sequence[ChallengeTest], line: str) -> bool:
    """Whether a test shows the change at work without the values that this line of code compares against."""
    values = _literals(line)
    telling = values - _EVERYWHERE

    def shows(test: ChallengeTest) -> bool:
        cases, used = cases_in(test.path, test.content), _literals(test.content)
        asserts = not cases or any(case.assertions for case in cases)
        others = telling.isdisjoint(used) if telling else not values <= used
        return test.state in ("passes", "mended") and test.on_base == "fails" and asserts and others

    return any(map(shows, tests))


def _literals(text: str) -> set[str]:
    return {"".join(found) for found in _LITERAL.findall(text)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _quotes(quote: str, task: str) -> bool:
    """Case, spacing and punctuation aside."""
    quoted, said = (re.findall(r"\w+", text.casefold()) for text in (quote, task))
    whole_task = len(said) < FEWEST_QUOTED
    return bool(quoted) and (len(quoted) >= FEWEST_QUOTED or whole_task) and " ".join(quoted) in " ".join(said)
