"""Whether a configuration works, going by how its checks fare on the base."""

import re
from dataclasses import dataclass
from functools import cached_property

from pullwright.core.repository.config import FILE_NAME
from pullwright.core.text.plain import listing, one_line
from pullwright.gates.checks.commands import runs_tests
from pullwright.gates.checks.outcome import FEWEST_TO_DOUBT, Outcome, Outcomes
from pullwright.repo.profile.profile import Profile

MUCH_OF_A_SUITE = 0.25
MOST_OF_A_SUITE = 0.9
FEW_OF_A_SUITE = 0.02  # Most real suites have a few tests that need a network or a terminal.
_FETCH_FAILED = re.compile(r"(?i)\b(?:40[34]|forbidden|unable to|could not|failed to)\b.{0,200}https?://")


def mostly_failing(name: str, head: Outcome, base: Outcome) -> str:
    """A warning if much of a suite fails on the base, as without its database. It would show as "no new failure"."""
    if not (base.tests and head.tests):
        return ""
    failing = len(base.failed_tests)
    total = max(len(head.passed_tests) + len(head.failed_tests), failing)
    if failing < max(2, total * MUCH_OF_A_SUITE) or head.passed:
        return ""
    return (
        f"{failing:,} of the {total:,} tests of `{name}` already fail on the base, and show nothing about a change. "
        f"If they need a database or a variable, add [services] or [env] to {FILE_NAME}."
    )


def why_unusable(outcome: Outcome) -> str:
    """The error, with the log's first failed download if set-up failed, or else with the log's last lines."""
    lines = outcome.log.splitlines()
    fetching = [line for line in lines if outcome.unprepared and _FETCH_FAILED.search(line[:500])]
    said = one_line(fetching[0], 250) if fetching else one_line(" ".join(lines[-3:])[-200:])
    if outcome.why_partial and (outcome.failures or outcome.passed_tests or outcome.exit_code == 0):
        return outcome.why_partial
    return f"{outcome.error or f'exit code {outcome.exit_code}'}{said and ': '}{said}"


def no_report(names: list[str]) -> str:
    return (
        f"We cannot see the tests of {listing([f'`{name}`' for name in names])}, and an exit code alone cannot verify "
        f"a change to code. Have the runner print TAP, or name its JUnit report with `junit` in {FILE_NAME}."
    )


@dataclass(frozen=True)
class Health:
    profile: Profile
    outcomes: Outcomes

    @cached_property
    def suites(self) -> Outcomes:
        checks = self.profile.checks
        return {name: each for name, each in self.outcomes.items() if each.tests or runs_tests(name, checks[name])}

    @cached_property
    def working(self) -> Outcomes:
        """The suites in which we see tests run, and most of them pass."""
        return {name: each for name, each in self._running.items() if each.tests}

    @property
    def unreported(self) -> list[str]:
        """The suites that pass, and of which we have only the exit code."""
        return [name for name in self._running if name not in self.working]

    @cached_property
    def _running(self) -> Outcomes:
        return {
            name: each
            for name, each in self.suites.items()
            if each.usable
            and (each.passed_tests if each.tests else each.passed)
            and not mostly_failing(name, each, each)
        }

    @cached_property
    def excused(self) -> list[str]:
        """Detected checks that can tell nothing about a change, beside a suite that can.

        A wrong guess of ours must not make every change unverified. A member's own suite is never excused, nor is one
        that gets halfway through tests that no other runs.
        """
        checks = self.profile.checks
        seen = {test for each in self.working.values() for test in each.passed_tests}
        return [
            name
            for name, each in self.outcomes.items()
            if self.profile.detected and self._running and each.is_hopeless
            if not (name in self.suites and checks[name].paths)
            if each.exit_code is None or each.reached_its_end or seen.issuperset(each.passed_tests)
        ]

    @property
    def may_be_a_bug(self) -> bool:
        """Whether so few tests fail that the cause may be the bug to fix, and not the environment."""
        usable = bool(self.suites) and not any(each.is_hopeless for each in self.suites.values())
        return usable and 0 < len(self.failing) < (FEWEST_TO_DOUBT if self.passing else 2)

    @property
    def is_sound(self) -> bool:
        """Whether there is no reason to try another configuration."""
        suites = [each for each in self.suites.values() if not each.found_no_tests]
        if not suites or len(self._running) < len(suites) or not self.passing:
            return False
        return not self.has_broken_files and len(self.failing) <= self.passing * FEW_OF_A_SUITE

    @property
    def has_broken_files(self) -> bool:
        """One that does not load may hold any number of tests."""
        return any(each.tests and each.tests.broken for each in self.suites.values())

    @cached_property
    def passing(self) -> int:
        return len({test for each in self.suites.values() if each.usable for test in each.passed_tests})

    @property
    def failing(self) -> list[str]:
        return [test for each in self.suites.values() for test in each.failed_tests]

    def beats(self, earlier: "Health") -> bool:
        """The earlier candidate is the more trusted, and wins a draw."""
        return (self.is_sound and self.passing >= earlier.passing * MOST_OF_A_SUITE) or self._rank > earlier._rank

    @property
    def _rank(self) -> tuple[bool, int, bool, bool, bool]:
        suites = self.suites.values()
        usable, started = any(each.usable for each in suites), any(each.started for each in suites)
        return bool(self.working), self.passing, bool(self._running), usable, started

    @property
    def setup_failure(self) -> str:
        """Why set-up or a service failed, if one did."""
        return next((why_unusable(each) for each in self.outcomes.values() if each.unprepared), "")

    @property
    def trouble(self) -> str:
        """Whole sentences, or nothing if all is well."""
        outcomes = {name: each for name, each in self.outcomes.items() if name not in self.excused}
        if self.setup_failure:
            return f"No check can run on the base ({self.setup_failure})."
        failures = [
            mostly_failing(name, each, each) or f"The check `{name}` does not work on the base ({why_unusable(each)})."
            for name, each in outcomes.items()
            if each.is_hopeless or mostly_failing(name, each, each)
        ]
        unseen = [no_report(self.unreported)] if self.unreported and not self.working else []
        return " ".join([*unseen, *failures[:3]])
