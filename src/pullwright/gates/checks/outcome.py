"""One check's run on one commit."""

from collections import Counter

from pullwright.core.record import Record
from pullwright.core.repository.config import FILE_NAME
from pullwright.core.text.plain import clip, count
from pullwright.core.verdicts.evidence import CheckRun
from pullwright.ecosystems.reports.report import Finding, TestReport

FEWEST_TO_DOUBT = 5  # failing tests, from which we suspect the environment rather than a bug
PASSING_LOG = 2000  # A verdict is stored several times, and little in such a log is news.


class Outcome(Record):
    exit_code: int | None = None  # None when it gave no result, and then `error` says why
    error: str = ""
    started: bool = True
    unprepared: bool = False  # Set-up or a service failed, so the check was not started.
    tests: TestReport | None = None
    findings: tuple[Finding, ...] = ()
    whole: bool = True  # False when a failure may have kept part of the check from running, or part of the log is lost
    doubt: str = ""  # why it is not whole
    flaky: tuple[str, ...] = ()  # failed in one of two runs
    crashes: int = 0  # stack traces in its output. More than on the base means a failure that the runner did not name.
    renames_failed: bool = False  # as they do on an overlay, so it may fare better in a real copy
    seconds: float = 0
    log: str = ""

    @property
    def passed(self) -> bool:
        """A runner that reports failures or does not finish has failed, whatever has become of its exit code."""
        return self.exit_code == 0 and not self.failed_tests and self.reached_its_end

    @property
    def reached_its_end(self) -> bool:
        return self.exit_code is not None and self.whole and (not self.tests or self.tests.complete)

    @property
    def why_partial(self) -> str:
        """Why a run that gave a result does not stand for the whole check, and what to do. Empty if it does."""
        if self.tests and not self.tests.complete:
            return "its test runner did not finish, as after a crash, an exit or a fail-fast option"
        if not self.doubt:
            return ""
        report = "" if self.findings else ", with a `junit` report if we do not read its runner"
        return f"{self.doubt}; make each step a check of its own in {FILE_NAME}{report}"

    @property
    def found_no_tests(self) -> bool:
        return bool(self.tests and self.tests.complete and not self.tests.passed and not self.failed_tests)

    @property
    def passed_tests(self) -> tuple[str, ...]:
        return self.tests.passed if self.tests else ()

    @property
    def failed_tests(self) -> list[str]:
        return [*self.tests.failed, *self.tests.broken] if self.tests else []

    @property
    def failures(self) -> Counter[str]:
        """The failing tests or the findings, as far as they are known."""
        return Counter(self.failed_tests or [f"{each.path}: {each.message}" for each in self.findings])

    @property
    def comparable(self) -> bool:
        """Whether `failures` is all that is wrong."""
        return self.reached_its_end and bool(self.failures)

    @property
    def usable(self) -> bool:
        """Whether a change can be compared with it."""
        return self.passed or self.comparable or self.found_no_tests

    @property
    def is_hopeless(self) -> bool:
        """Whether it looks like a check that does not work here at all."""
        if not (self.usable and self.tests and not self.tests.passed):
            return not self.usable
        return bool(self.tests.broken) or len(self.tests.failed) >= FEWEST_TO_DOUBT

    @property
    def counts(self) -> str:
        """As in "324 passed, 60 skipped"."""
        if not self.tests:
            return ""
        passed, skipped = len(self.tests.passed), len(self.tests.skipped)
        return f"{passed:,} passed" + f", {skipped:,} skipped" * bool(skipped)

    def as_evidence(self) -> CheckRun:
        if self.exit_code is None:
            return CheckRun(status="failed" if self.started else "not_run", summary=self.error, log=self.log)
        if self.found_no_tests and not (self.tests and self.tests.skipped):
            return CheckRun(status="not_run", summary="no test found", log=self.log)
        parts = [count(len(self.findings), "finding")] if self.findings else []
        if tests := self.tests:
            kinds = {"failed": tests.failed, "could not load": tests.broken, "passed": tests.passed}
            parts = [f"{len(names):,} {what}" for what, names in (kinds | {"skipped": tests.skipped}).items() if names]
        if not parts or (self.exit_code and not self.failures):
            parts.append(f"exit code {self.exit_code}")
        if self.exit_code == 0 and not self.reached_its_end:
            parts.append("unfinished")
        log = clip(self.log, PASSING_LOG) if self.passed else self.log
        return CheckRun(status="passed" if self.passed else "failed", summary=", ".join(parts), log=log)

    def confirmed_by(self, again: "Outcome", name: str) -> "Outcome":
        """Merges a failing run with its rerun: only what fails in both counts as failing."""
        if again.exit_code is None:
            return self
        if again.passed:
            return again.model_copy(update={"flaky": tuple(self.failed_tests) or (name,)})
        if not (self.tests and again.tests and self.comparable and again.comparable):
            return self
        flaky = set(self.tests.failed) ^ set(again.tests.failed)
        failed = tuple(test for test in self.tests.failed if test not in flaky)
        recovered = tuple(test for test in self.tests.failed if test in flaky)
        if not failed and not self.tests.broken:  # Each run failed, in different tests: that is no pass.
            return self.model_copy(update={"flaky": tuple(sorted(flaky))})
        tests = self.tests.model_copy(update={"failed": failed, "passed": self.tests.passed + recovered})
        return self.model_copy(update={"tests": tests, "flaky": tuple(sorted(flaky))})


Outcomes = dict[str, Outcome]
