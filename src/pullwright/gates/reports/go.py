"""go test."""

from collections.abc import Iterator

from pullwright.gates.reports.report import TestReport
from pullwright.gates.reports.tally import UNFINISHED, Tally, pattern, sections

_PACKAGE = pattern(r"^(ok  |FAIL|\?   )\t(\S{1,400}+)([\t ].*)")
_RUN = pattern(r"=== RUN   (\S++)$")
_RESULT = pattern(r"--- (PASS|FAIL|SKIP): (\S++) \([\d.]++s\)$")  # it may follow a test's unfinished line
_CRASH = pattern(r"^(?:panic|fatal error): ")
_COMPILER = pattern(r"^# (\S++).*\n\S+\.go:\d")


def runs(output: str) -> Iterator[TestReport]:
    for text, end in sections(output, _PACKAGE):
        if end:
            yield _package(text, end[1] != "FAIL", end[2], end[3])
        elif _RUN.search(text):
            yield UNFINISHED
        elif len(text) < len(output) and (unbuilt := _COMPILER.findall(text)):
            # When a package without tests does not build, older versions report on none after it.
            yield Tally(broken=unbuilt).close(finished=False)


def _package(text: str, ok: bool, package: str, remark: str) -> TestReport:
    if remark.endswith(" failed]"):  # older versions run no package at all after a failed set-up
        return Tally(broken=[package]).close(finished="[build" in remark)
    tally, started, results = Tally(), set(_RUN.findall(text)), _RESULT.findall(text)
    for word, test in results:
        if test in started or not started:
            parent, _, case = test.partition("/")
            names = {"PASS": tally.passed, "FAIL": tally.failed, "SKIP": tally.skipped}[word]
            names.append(f"{package}::{parent}[{case}]" if case else f"{package}::{test}")
    if ok:  # without -v, all we know is that at least one test passed
        return tally.close(None if started or "[no test" in remark else 1, 0)
    ended = "\nFAIL\n" in text and started <= {test for _, test in results} and not _CRASH.search(text)
    return tally.close(finished=ended and bool(tally.failed))
