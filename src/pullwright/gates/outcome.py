"""One check's run on one commit."""

from collections import Counter

from pullwright.core.evidence import CheckRun
from pullwright.core.record import Record
from pullwright.core.text import clip, count
from pullwright.gates.reports import Finding, TestReport

PASSING_LOG = 2000  # A verdict is stored several times, and little in such a log is news.


def function_of(test: str) -> str:
    """A test's name without its case."""
    return test.partition("[")[0] if test.endswith("]") else test


def leaf_of(test: str) -> str:
    """A test's own name, without its file and suites."""
    return function_of(test).rpartition("::")[2]


class Outcome(Record):
    exit_code: int | None = None  # None when it gave no result, and then `error` says why
    error: str = ""
    started: bool = True
    tests: TestReport | None = None
    findings: tuple[Finding, ...] = ()
    whole: bool = (
        True  # False when the failure may have kept part of the check from running, or part of the log is lost
    )
    flaky: tuple[str, ...] = ()  # failed in one of two runs
    tracebacks: int = 0  # More of them than on the base means a failure that the runner did not name.
    by_pytest: bool = False
    seconds: float = 0
    log: str = ""

    @property
    def passed(self) -> bool:
        """A runner that reports failures has failed, whatever has become of its exit code."""
        return self.exit_code == 0 and not self.failed_tests

    @property
    def found_no_tests(self) -> bool:
        return bool(self.tests and self.tests.complete and not self.tests.passed_count and not self.failed_tests)

    @property
    def failed_tests(self) -> list[str]:
        if not self.tests:
            return []
        unnamed = ["(unnamed)"] if self.tests.failed_count and not self.tests.failed else []
        return [*self.tests.failed, *self.tests.broken, *unnamed]

    @property
    def failures(self) -> Counter[str]:
        """The failing tests or the findings, as far as they are known."""
        return Counter(self.failed_tests or [f"{each.path}: {each.message}" for each in self.findings])

    @property
    def comparable(self) -> bool:
        """Whether `failures` is all that is wrong."""
        return bool(
            self.exit_code is not None and self.whole and self.failures and (not self.tests or self.tests.complete)
        )

    def as_evidence(self) -> CheckRun:
        if self.exit_code is None:
            return CheckRun(status="failed" if self.started else "not_run", summary=self.error, log=self.log)
        if self.found_no_tests:
            return CheckRun(status="not_run", summary="no test found", log=self.log)
        parts = [count(len(self.findings), "finding")] if self.findings else []
        if tests := self.tests:
            numbers = {"failed": tests.failed_count, "could not load": len(tests.broken), "passed": tests.passed_count}
            parts = [f"{number:,} {what}" for what, number in numbers.items() if number]
        if not parts or (self.exit_code and not self.failures):
            parts.append(f"exit code {self.exit_code}")
        log = clip(self.log, PASSING_LOG) if self.passed else self.log
        return CheckRun(status="passed" if self.passed else "failed", summary=", ".join(parts), log=log)

    def confirmed_by(self, again: "Outcome", name: str) -> "Outcome":
        """What holds of a failing run once it has been repeated: only what fails twice counts."""
        if again.exit_code is None:
            return self
        if again.passed:
            return again.model_copy(update={"flaky": tuple(self.failed_tests) or (name,)})
        if not (self.tests and again.tests and self.comparable and again.comparable):
            return self
        flaky = set(self.tests.failed) ^ set(again.tests.failed)
        failed = tuple(test for test in self.tests.failed if test not in flaky)
        recovered = tuple(test for test in self.tests.failed if test in flaky)
        update = {
            "failed": failed,
            "failed_count": len(failed),
            "passed": self.tests.passed + recovered,
            "passed_count": self.tests.passed_count + len(recovered),
        }
        if not failed and not self.tests.broken:  # Each run failed, in different tests: that is no pass.
            return self.model_copy(update={"flaky": tuple(sorted(flaky))})
        return self.model_copy(update={"tests": self.tests.model_copy(update=update), "flaky": tuple(sorted(flaky))})
