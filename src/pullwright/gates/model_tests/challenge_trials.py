"""Runs a challenge's tests with the repository's own test command, one file at a time, and reads only their results."""

import asyncio
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import replace

from pullwright.core.repository.change import Change
from pullwright.core.repository.config import Check
from pullwright.core.text.plain import clip
from pullwright.core.verdicts.challenge import ChallengeTest
from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.report import TestReport, function_of, relative
from pullwright.gates.checks.commands import in_order, is_linter, runs_tests
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.model_tests.challenge_rules import (
    INCOMPLETE,
    REGRESSION,
    hangs_or_crashes,
    weighed,
    why_inconclusive,
)
from pullwright.gates.model_tests.reproduction import BASE, LOG_LENGTH, Experiment, Reproducer
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.patterns import matching

MOST_SUITES = 3  # in which a file is looked for
CHANGE = "the change"
PATIENCE = 60  # seconds, or ten times as long as on the base, for a test that has hung once


class Trials:
    def __init__(
        self, reproducer: Reproducer, mirror: Mirror, checks: Mapping[str, Check], change: Change, task: str
    ) -> None:
        self._reproducer, self._mirror, self._change, self._task = reproducer, mirror, change, task
        self._checks = {name: checks[name] for name in in_order(checks) if not checks[name].ci_only}
        self._others: dict[str, set[str] | None] = {}  # the tests that each suite has without ours

    async def run(self, test: ChallengeTest) -> ChallengeTest:
        if test.found_in:
            return await self._run_again(test)
        test, head = await self._on_the_change(test)
        if hangs_or_crashes(head) and (shown := await self._without_a_result(test)):
            return shown
        if why := why_inconclusive(head):
            return test.model_copy(update={"state": "set_aside", "why": why, "log": clip(head.log, LOG_LENGTH)})
        experiment = self._experiment(test)
        base = await self._reproducer.run(experiment, self._change.base, BASE, repeats=None if head.passed else "pass")
        added = (line for file in self._change.files for line in file.added_lines)
        return await asyncio.to_thread(lambda: weighed(test, head, base, "\n".join([self._task, *added])))

    async def with_fix(self, test: ChallengeTest, fix: Mapping[str, bytes]) -> ChallengeTest:
        """Opens a suspected test if it passes with the challenger's fix, which shows that the test itself works."""
        experiment = self._experiment(test)
        experiment = replace(experiment, files={**fix, **experiment.files})
        fixed = await self._reproducer.run(experiment, self._change.commit, "the challenger's fix", repeats="pass")
        return test.model_copy(update={"state": "open", "why": INCOMPLETE}) if _holds(fixed) else test

    async def _without_a_result(self, test: ChallengeTest) -> ChallengeTest | None:
        """A hang or a crash is a fault if it comes twice on the change, and the test passes twice on the base."""
        base = await self._reproducer.run(self._experiment(test), self._change.base, BASE, repeats="pass")
        if base.found_no_tests and test.suite not in self._others:  # Not every runner tells a test's file.
            self._others[test.suite] = await self._tests_of(test.suite)
            base = await self._reproducer.run(self._experiment(test), self._change.base, BASE, repeats="pass")
        if not _holds(base):
            return None
        test = test.model_copy(update={"names": tuple(dict.fromkeys(map(function_of, base.passed_tests)))})
        experiment, check = self._experiment(test), self._checks[test.suite]
        brief = check.model_copy(update={"timeout": min(check.timeout, max(PATIENCE, round(10 * base.seconds)))})
        experiment = replace(experiment, checks=experiment.checks | {test.suite: brief})
        again = await self._reproducer.run(experiment, self._change.commit, CHANGE)
        if not (hangs_or_crashes(again) or (again.tests and again.tests.failed)):
            return None
        log = f"{clip(again.log, LOG_LENGTH)}\n{again.error}".strip()
        return test.model_copy(update={"state": "open", "why": REGRESSION, "on_base": "passes", "log": log})

    async def _run_again(self, test: ChallengeTest) -> ChallengeTest:
        """Runs our stored copy, since the commit's may have been edited. The test stays open unless it passes."""
        head = await self._reproducer.run(self._experiment(test), self._change.commit, CHANGE, repeats="pass")
        if _holds(head) and set(test.names) <= set(map(function_of, head.passed_tests)):
            why = "showed a fault in an earlier commit, and passes now"
            return test.model_copy(update={"state": "mended", "why": why, "in_suite": await self._is_kept(test)})
        unclear = why_inconclusive(head) or ("is skipped in part" if head.passed else "")
        why = REGRESSION if test.on_base == "passes" else INCOMPLETE
        why = f"showed a fault in an earlier commit, and now {unclear}" if unclear else why
        log = clip(head.log, LOG_LENGTH)
        return test.model_copy(update={"state": "open", "why": why, "log": log, "in_suite": False})

    async def _is_kept(self, test: ChallengeTest) -> bool:
        """A formatter or the agent may edit it, as long as it still fails on the code in which it found the fault."""
        theirs = (await self._mirror.files(self._change.commit, [test.path])).contents.get(test.path)
        if theirs == test.content.encode():
            return True
        if theirs is None or not await self._mirror.has([test.found_in]):
            return False
        experiment = replace(self._experiment(test), files={test.path: theirs})
        then = await self._reproducer.run(experiment, test.found_in, "the commit before the repair")
        return bool(then.tests and then.tests.failed)

    async def _on_the_change(self, test: ChallengeTest) -> tuple[ChallengeTest, Outcome]:
        """Also finds out which suite runs it, and under which names."""
        head = Outcome(exit_code=0, tests=TestReport())
        for suite in [test.suite] if test.suite in self._checks else self._suites(test.path):
            test = test.model_copy(update={"suite": suite})
            head = await self._reproducer.run(self._experiment(test), self._change.commit, CHANGE, repeats="failure")
            if head.found_no_tests and suite not in self._others:  # Not every runner tells a test's file.
                self._others[suite] = await self._tests_of(suite)
                if self._others[suite] is not None:
                    experiment = self._experiment(test)
                    head = await self._reproducer.run(experiment, self._change.commit, CHANGE, repeats="failure")
            if hangs_or_crashes(head):
                return test, head
            if head.tests and not head.found_no_tests:
                names = dict.fromkeys(map(function_of, (*head.tests.passed, *head.tests.failed)))
                return test.model_copy(update={"names": tuple(names)}), head
        return test.model_copy(update={"suite": ""}), head

    async def _tests_of(self, suite: str) -> set[str] | None:
        """The tests that the suite reports on the change. None if its report is missing or incomplete."""
        tests = (await self._reproducer.run(Experiment(self._leading_to(suite), {}), self._change.commit, CHANGE)).tests
        return {*map(function_of, tests.names), *tests.broken} if tests and tests.complete else None

    def _suites(self, path: str) -> list[str]:
        """Those that may run this file, the nearest first."""
        suites = [
            name
            for name, check in self._checks.items()
            if runs_tests(name, check)
            and not posixpath.relpath(path, check.cwd).startswith("..")
            and (not check.paths or matching(check.paths, [path]))
        ]
        return sorted(suites, key=lambda name: -len(self._checks[name].cwd.strip(".")))[:MOST_SUITES]

    def _leading_to(self, suite: str) -> dict[str, Check]:
        """The suite, after the checks that may build what it needs."""
        names, check = list(self._checks), self._checks[suite]
        earlier = {name: self._checks[name] for name in names[: names.index(suite)]}
        return {
            name: each
            for name, each in earlier.items()
            if not (runs_tests(name, each) or is_linter(name, each)) and each.cwd in (".", check.cwd)
        } | {suite: check}

    def _experiment(self, test: ChallengeTest) -> Experiment:
        suite = test.suite if test.suite in self._checks else next(iter(self._suites(test.path) or self._checks))
        spellings = {test.path, posixpath.relpath(test.path, self._checks[suite].cwd)}
        others = None if test.names else self._others.get(suite)

        def is_own(name: str) -> bool:
            if relative(name.partition("::")[0]) in spellings or function_of(name) in test.names:
                return True
            return others is not None and function_of(name) not in others

        selection = Selection(files=(test.path,), whole_files=True)
        files = {test.path: test.content.encode()}
        return Experiment(self._leading_to(suite), files, selection, lambda outcome: _only(outcome, is_own), test.path)


def _only(outcome: Outcome, is_own: Callable[[str], bool]) -> Outcome:
    """A runner may run more than it was asked to, and other tests may fail for reasons of their own."""
    if outcome.exit_code is None:
        return outcome
    report = outcome.tests or TestReport()
    own = TestReport(
        passed=tuple(filter(is_own, report.passed)),
        failed=tuple(filter(is_own, report.failed)),
        broken=tuple(filter(is_own, report.broken)),
    )
    loaded = own.passed or not report.broken
    if loaded and not (report.complete or own.failed or own.broken):  # The case that ended it is in no report.
        return Outcome(error="its test runner did not finish", log=outcome.log)
    exit_code = 1 if own.failed or own.broken else 0 if own.passed else int(not outcome.passed)
    return Outcome(exit_code=exit_code, tests=own, seconds=outcome.seconds, log=outcome.log)


def _holds(outcome: Outcome) -> bool:
    return bool(outcome.passed and outcome.passed_tests and not outcome.flaky)
