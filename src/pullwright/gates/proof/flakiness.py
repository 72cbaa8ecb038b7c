"""Finds out whether a test that failed in one of two runs is flaky by itself, or has been made so by the change.

Each run has a fresh sandbox, since a test may fail only there, and pass on what its first run has left.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pullwright.core.text.plain import listing, named
from pullwright.core.verdicts.evidence import Problem
from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.report import leaf_of
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.checks.selection import MOST_TESTS, is_slow

FAILURES = 2  # further failures with the change, before a test counts as flaky
RUNS_WITH = 8  # at most
RUNS_WITHOUT = 12  # enough that a test which is just as flaky on the base is unlikely to pass them all
FEWEST_RUNS = 4  # on each tree, however long they take
SECONDS = 120  # on each tree, for the runs beyond those

Run = Callable[[Selection | None, bool], Awaitable[Outcome]]  # The flag is whether to run on the change.


class Unsteady(NamedTuple):
    problem: Problem
    log: str  # of a run that failed


async def made_unsteady(name: str, head: Outcome, base: Outcome, run: Run) -> Unsteady | None:
    """Finds tests that the change has made flaky. A check with no named tests counts as one test."""
    steady = {*base.passed_tests, *[name] * base.passed} - {*base.flaky, *base.failed_tests}
    known = {leaf_of(test) for test in (name, *base.passed_tests, *base.failed_tests, *base.flaky)}
    new = {test for test in head.flaky if base.tests and leaf_of(test) not in known and test in head.passed_tests}
    if not (suspects := steady.intersection(head.flaky) | new):
        return None

    def part(tests: set[str]) -> Selection | None:
        worth_it = is_slow(head) and len(tests) <= MOST_TESTS and tests <= set(head.passed_tests)
        return Selection(tests=tuple(sorted(tests))) if worth_it else None

    failures, runs, log, until = Counter[str](), 0, "", time.monotonic() + SECONDS
    while max(failures.values(), default=0) < FAILURES and _goes_on(runs, RUNS_WITH, until):
        outcome, runs = await run(part(suspects), True), runs + 1
        if failed := suspects & _failed(name, outcome):
            failures.update(failed)
            log = outcome.log
    guilty = {test for test, times in failures.items() if times >= FAILURES}

    base_runs, until = 0, time.monotonic() + SECONDS
    while (old := guilty - new) and _goes_on(base_runs, RUNS_WITHOUT, until):
        guilty -= old - _passed(name, await run(part(old), False))
        base_runs += 1
    if not guilty:
        return None
    without = f", and passed all {base_runs} without it" if guilty - new else ""
    tests = listing([named(each, 300) for each in sorted(guilty)])
    text = f"{tests} failed once, then in {FAILURES} of {runs} fresh runs with the change{without}"
    advice = "It does not fail every time: look for a race, an order that varies, or what a first run leaves behind."
    return Unsteady(Problem(text=text, advice=advice), log)


def _goes_on(runs: int, most: int, until: float) -> bool:
    return runs < most and (runs < FEWEST_RUNS or time.monotonic() < until)


def _passed(name: str, outcome: Outcome) -> set[str]:
    return {*outcome.passed_tests, *[name] * outcome.passed} - set(outcome.failed_tests)


def _failed(name: str, outcome: Outcome) -> set[str]:
    return set(outcome.failed_tests) or ({name} if outcome.exit_code else set())
