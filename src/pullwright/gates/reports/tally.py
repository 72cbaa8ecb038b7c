"""What the readers share: cutting output into runs, and holding names against the runner's own counts."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pullwright.gates.reports.report import TestReport

UNFINISHED = TestReport(complete=False)


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.MULTILINE)


def relative(path: str) -> str:
    return path.removeprefix("/workspace/").removeprefix("./")


def counts(summary: str) -> Counter[str]:
    """Read `2 failed, 3 passed`."""
    return Counter({word: int(number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)})


def sections(output: str, closing: re.Pattern[str]) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each closing line with the text before it, and lastly the text that nothing closed."""
    start = 0
    for end in closing.finditer(output):
        yield output[start : end.start()], end
        start = end.end()
    yield output[start:], None


@dataclass
class Tally:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    def close(self, passed: int | None = None, failed: int | None = None, *, finished: bool = True) -> TestReport:
        """The runner's counts outrank the names, because a test can print a line that looks like a result."""
        passed = len(self.passed) if passed is None else max(passed, 0)
        failed = len(self.failed) if failed is None else max(failed, 0)
        return TestReport(
            passed=tuple(self.passed) if len(self.passed) <= passed else (),
            failed=tuple(self.failed) if failed else (),
            skipped=tuple(self.skipped),
            broken=tuple(dict.fromkeys(self.broken)),
            passed_count=passed,
            failed_count=failed,
            complete=finished and failed in (0, len(self.failed)),
        )


class Outline:
    """The suites that are open at a line of an indented listing."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def name(self, depth: int, title: str) -> str:
        while self._open and self._open[-1][0] >= depth:
            self._open.pop()
        return f"{self._open[-1][1]}::{title}" if self._open else title

    def enter(self, depth: int, title: str) -> None:
        # Every test below copies this text, so its length needs a bound.
        name = self.name(depth, title)[:400]
        self._open.append((depth, name))


def merge(reports: list[TestReport], *, complete: bool) -> TestReport:
    return TestReport(
        passed=tuple(name for report in reports for name in report.passed),
        failed=tuple(name for report in reports for name in report.failed),
        skipped=tuple(name for report in reports for name in report.skipped),
        broken=tuple(name for report in reports for name in report.broken),
        passed_count=sum(report.passed_count for report in reports),
        failed_count=sum(report.failed_count for report in reports),
        complete=complete and all(report.complete for report in reports),
    )
