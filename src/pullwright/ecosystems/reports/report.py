"""What one run of a check said, in a form that does not depend on the tool."""

from collections.abc import Iterable

from pullwright.core.record import Record


class TestReport(Record):
    """Names hold no line number, duration or temporary path, so the same test has the same name on any commit.

    A name is its file, suites and title joined by `::`, as far as the runner tells them. A parametrised case or a
    subtest is its test's name followed by `[case]`. A name repeats when several tests share it.
    """

    __test__ = False  # not a pytest class

    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # expected failures and to-dos too
    broken: tuple[str, ...] = ()  # files or packages that did not load or compile; a whole folder ends with a slash
    complete: bool = True  # False when the runner stopped early, or when a failure is not named above

    @property
    def names(self) -> set[str]:
        return {*self.passed, *self.failed, *self.skipped}


class Finding(Record):
    """One complaint of a linter, type checker or formatter, without its position in the file."""

    path: str  # relative to the check's folder
    message: str


UNFINISHED = TestReport(complete=False)


def merge(reports: Iterable[TestReport]) -> TestReport:
    reports = list(reports)
    return TestReport(
        passed=tuple(name for report in reports for name in report.passed),
        failed=tuple(name for report in reports for name in report.failed),
        skipped=tuple(name for report in reports for name in report.skipped),
        broken=tuple(dict.fromkeys(name for report in reports for name in report.broken)),
        complete=all(report.complete for report in reports),
    )


def function_of(test: str) -> str:
    """A test's name without its case."""
    return test.partition("[")[0] if test.endswith("]") else test


def leaf_of(test: str) -> str:
    """A test's own name, without its file and suites."""
    return function_of(test).rpartition("::")[2]


def relative(path: str) -> str:
    """The gates write the repository's folder as /workspace in all that they read, wherever it really is."""
    return path.removeprefix("/workspace/").removeprefix("./")
