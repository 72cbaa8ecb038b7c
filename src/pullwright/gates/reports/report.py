"""What one run of a check said, in a form that does not depend on the tool."""

from pullwright.core.record import Record


class TestReport(Record):
    """Names hold no line number, duration or temporary path, so the same test has the same name on any commit.

    A name is its file, suites and title joined by `::`, as far as the runner tells them. A parametrised case or a
    subtest is its test's name followed by `[case]`. A name repeats when several tests share it.
    """

    __test__ = False  # not a pytest class

    passed: tuple[str, ...] = ()  # may be fewer than `passed_count`: quiet runners name only failures
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # expected failures and to-dos too
    broken: tuple[str, ...] = ()  # files or packages that did not load or compile
    passed_count: int = 0
    failed_count: int = 0  # tests alone, not `broken`
    complete: bool = True  # False when the runner stopped early, or when a failure is not named above

    @property
    def names_every_test(self) -> bool:
        return len(self.passed) == self.passed_count and len(self.failed) == self.failed_count


class Finding(Record):
    """One complaint of a linter, type checker or formatter, without its position in the file."""

    path: str  # relative to the check's folder
    message: str
