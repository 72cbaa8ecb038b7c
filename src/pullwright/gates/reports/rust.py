"""cargo test."""

import re
from collections.abc import Iterator

from pullwright.gates.reports.report import TestReport
from pullwright.gates.reports.tally import UNFINISHED, Tally, counts, pattern, sections

_SUMMARY = pattern(r"^test result: (?:ok|FAILED)\. (.*)")
_START = pattern(r"^running \d++ tests?$")
_TARGET = pattern(r"^ ++Running (unittests )?(\S{1,200}+) \((?:.*/)?(\w{1,200}+)-\w++\)$")
_RESULT = pattern(r"^test (.+?) \.\.\. (ok$|ignored\b)")
_DOC_TEST = re.compile(r"(\S++) - (.*?)\(line \d++\).*")
_TARGET_FAILED = pattern(r"^error: (?:doc)?test failed")
_RAN_ON = pattern(r"^error: \d++ targets? failed:")  # only --no-fail-fast prints it
_UNBUILT = pattern(r"^error: could not compile `([^`\n]++)`")
_CHECKING = pattern(r"^ ++Checking \S++ v\d")


def runs(output: str) -> Iterator[TestReport]:
    failing = 0
    for text, end in sections(output, _SUMMARY):
        if end:
            report = _target(text, end[1])
            failing += bool(report.failed_count)
            yield report
        elif _START.search(text):
            yield UNFINISHED
    stops = _TARGET_FAILED.split(output)[1:]
    if len(stops) > failing or (failing and not (stops and _RAN_ON.search(stops[-1]))):
        yield UNFINISHED
    if (unbuilt := _UNBUILT.findall(output)) and not _CHECKING.search(output):  # clippy ends with the same words
        yield Tally(broken=unbuilt).close(finished=False)


def _target(text: str, summary: str) -> TestReport:
    prefix, tally, total = "", Tally(), counts(summary)
    for unit, path, crate in _TARGET.findall(text):
        prefix = f"{path}::{crate}::" if unit else f"{path}::"  # each crate of a workspace has a src/lib.rs
    progress, *details = text.split("\nfailures:\n")  # what tests printed, then the list of names
    for test, word in _RESULT.findall(progress):
        (tally.passed if word == "ok" else tally.skipped).append(_name(prefix, test))
    if details:
        tally.failed = [_name(prefix, line[4:]) for line in details[-1].split("\n") if line.startswith("    ")]
    return tally.close(total["passed"], total["failed"])


def _name(prefix: str, test: str) -> str:
    if doc := _DOC_TEST.fullmatch(test):
        return f"{doc[1]}::doc::{doc[2].strip()}".removesuffix("::")
    return prefix + test.removesuffix(" - should panic")
