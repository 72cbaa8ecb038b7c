"""jest, vitest, mocha, ava, uvu and node:test's spec reporter. They share marks, so each reads only its stretch."""

# ruff: noqa: RUF001 (the runners print these very characters)

import re
from collections.abc import Iterator
from itertools import pairwise

from pullwright.gates.reports import tap
from pullwright.gates.reports.report import TestReport
from pullwright.gates.reports.tally import UNFINISHED, Outline, Tally, counts, pattern, relative, sections

_SUMMARY = pattern(
    r"^(?:(?P<jest>Test Suites: .*\nTests: .*)"
    r"|(?P<vitest> Test Files  .*\n ++Tests  .*(?:\nType Errors .*)?(?:\n ++Errors .*)?)"
    r"|(?P<mocha>  \d++ passing \(\w++\)(?>(?:\n  \d++ (?:pending|failing))*))"
    r"|(?P<ava>(?>(?:  \d++ (?:tests? (?:passed|failed|skipped|todo|remained)|hooks? failed|known failure"
    r"|uncaught exception|unhandled rejection).*\n)+))"
    r"|(?P<node>ℹ tests \d++\n(?>(?:ℹ \w++ [\d.]++\n)+))"
    r"|(?P<uvu>  Total: ++\d{1,9}\n  Passed: ++\d{1,9}\n  Skipped: )"
    r"|(?P<empty>No tests found, exiting|No test files found, exiting|Error: No test files found"
    r"|  ✘ Couldn.t find any files to test))"
)
# Signs of a run, with the summaries that may close it.
_STARTS = (
    (pattern(r"^(?:PASS|FAIL) \S+\.[cm]?[jt]sx?\b"), ("jest",)),
    (pattern(r"^ RUN  v\d"), ("vitest", "empty")),
    (pattern(r"^ *+✔ .* \(\d++\.\d++ms\)$"), ("node",)),
    (pattern(r"^  \S.*\n(?>(?:\S.*\n)*)    ✔ |^ Exception during run: "), ("mocha", "node")),
)
_JEST_FILE = pattern(r"^(PASS|FAIL) (.{1,400}?)(?: \(\d[^()\n]{0,40}\))?$")
_JEST_LINE = pattern(r"^( ++)(?:(✓|✕|○ skipped|✎ todo) )?(.+?)(?: \(\d++ ?ms\))?$")
_JEST_FAILURE = pattern(r"^  ● (?!Console$)(\S.*)")
_VITEST_LINE = pattern(r"^ ([✓↓□]) (?=.* > )(.+?)(?: \d++ms)?(?: \(retry x\d++\))?(?: \d++ MB heap used)?$")
_VITEST_FAILURE = pattern(r"^ FAIL  (.+)")
_MOCHA_LINE = pattern(r"^((?>(?:  )+))(?:([✔✓-]|\d++\)) )?(\S.*?)(?: \(\d++ms\))?$")
_MOCHA_LOGGED = pattern(r"^\S.*[{\[]\n(?>(?: .*\n)*)|^ ++at .*")  # objects and stacks are indented like suites
_MOCHA_FAILURE = pattern(r"^  (\d++)\) (.++(?>(?:\n {7}.++)*))")
_UVU_LINE = pattern(r'^(?:(\S++)(?<=[jt]s)|(\S++)(?<=[jt]sx)|   FAIL  (.*"))$')
_AVA_LINE = pattern(r"^  (✔ \[expected fail\]|✔|✘ \[fail\]:|- \[skip\]|- \[todo\]) (.+?)(?: \(\d[\dms. ]{0,20}s\))?$")
_AVA_UNLOADED = pattern(r"^  (?:Uncaught exception in|✘ No tests found in) ([^\s,]++)")
_AVA_STOPPED = pattern(r"^  (?:`--fail-fast` is on|✘ (?!\[fail\]))")


def runs(output: str) -> Iterator[TestReport]:
    for (text, end), (after, _) in pairwise([*sections(output, _SUMMARY), ("", None)]):
        runner, summary = (end.lastgroup, end[0]) if end else (None, "")
        if any(runner not in closers and start.search(text) for start, closers in _STARTS):
            yield UNFINISHED
        match runner:
            case "jest":
                yield _jest(text, summary)
            case "vitest":
                yield _vitest(text, summary)
            case "mocha":
                yield _mocha(text, summary, after)
            case "ava":
                yield _ava(text, summary)
            case "uvu":
                yield _uvu(text, summary)
            case "node":
                yield tap.spec(text, summary)
            case "empty":
                yield TestReport()


def _adds_up(line: str) -> bool:
    """A run that bails out still counts in its total what it never ran."""
    total = counts(re.sub(r"\((\d++)\)", r"\1 total", line))
    return sum(total[word] for word in ("passed", "failed", "skipped", "todo", "expected")) == total["total"]


def _jest(text: str, summary: str) -> TestReport:
    tally, (files, tests) = Tally(), summary.split("\n")
    pieces = _JEST_FILE.split(text.partition("\nSummary of all failing tests\n")[0])
    failing = set()
    for word, file, rest in zip(pieces[1::3], map(relative, pieces[2::3]), pieces[3::3], strict=True):
        outline, crossed = Outline(), list[str]()
        outline.enter(0, file)
        for indent, mark, title in _JEST_LINE.findall(rest.partition("\n\n")[0]):
            if mark:
                {"✓": tally.passed, "✕": crossed}.get(mark, tally.skipped).append(outline.name(len(indent), title))
            else:
                outline.enter(len(indent), title)
        titles = dict.fromkeys(_JEST_FAILURE.findall(rest) if word == "FAIL" else ())  # one heading for each error
        if "Test suite failed to run" in titles:
            del titles["Test suite failed to run"]
            tally.broken.append(file)
            failing.add(file)
        if names := crossed or [f"{file}::{title.replace(' › ', '::')}" for title in titles]:
            tally.failed += names
            failing.add(file)
    tally.broken = tally.broken[: counts(files)["failed"]]
    finished = _adds_up(files) and len(failing) >= counts(files)["failed"]
    return tally.close(counts(tests)["passed"], counts(tests)["failed"], finished=finished)


def _vitest(text: str, summary: str) -> TestReport:
    tally, (files, tests, *errors) = Tally(), summary.split("\n")
    total = counts(tests)
    for mark, title in _VITEST_LINE.findall(text):
        (tally.passed if mark == "✓" else tally.skipped).append(title.replace(" > ", "::"))
    suites, _, failures = text.partition("⎯ Failed Tests ")
    for title in _VITEST_FAILURE.findall(suites.partition("⎯ Failed Suites ")[2]):
        tally.broken.append(title.partition(" [ ")[0].replace(" > ", "::"))
    tally.failed = [title.replace(" > ", "::") for title in _VITEST_FAILURE.findall(failures)]
    if len(tally.failed) > total["failed"]:  # one heading for each error
        tally.failed = [*dict.fromkeys(tally.failed)]
    explained = bool(tally.failed or tally.broken) or not counts(files)["failed"]
    finished = _adds_up(files) and _adds_up(tests) and not counts(" ".join(errors)) and text.count(" RUN  v") < 2
    return tally.close(total["passed"], total["failed"], finished=finished and explained)


def _mocha(text: str, summary: str, after: str) -> TestReport:
    tally, outline, total = Tally(), Outline(), counts(summary)
    for indent, mark, title in _MOCHA_LINE.findall(_MOCHA_LOGGED.sub("", text)):
        if not mark:
            outline.enter(len(indent), title)
        elif not mark.endswith(")"):
            (tally.skipped if mark == "-" else tally.passed).append(outline.name(len(indent), title))
    tally.skipped = tally.skipped if total["pending"] else []
    for number, titles in _MOCHA_FAILURE.findall(after):
        if number == str(len(tally.failed) + 1) and len(tally.failed) < total["failing"]:
            tally.failed.append("::".join(map(str.strip, titles.partition(":\n")[0].split("\n"))).removesuffix(":"))
    # A failed hook ends its suite, and the tests that were left are counted nowhere.
    hooked = any(re.search(r'"(?:before|after) (?:all|each)" hook', name) for name in tally.failed)
    return tally.close(total["passing"], total["failing"], finished=not hooked)


def _uvu(text: str, summary: str) -> TestReport:
    """It names only the tests that fail."""
    tally, file = Tally(), ""
    for *heading, title in _UVU_LINE.findall(text):
        file = "".join(heading) or file
        tally.failed += [f"{file}::{title.strip()}"] * bool(title)
    total, passed = map(int, re.findall(r"\d+", summary))
    return tally.close(passed, total - passed)


def _ava(text: str, summary: str) -> TestReport:
    progress, _, details = text.partition("\n  ─\n")
    tally, total = Tally(broken=_AVA_UNLOADED.findall(progress)), counts(re.sub(" tests? ", " ", summary))
    headings = {line[2:] for line in details.split("\n")}
    for mark, title in _AVA_LINE.findall(progress):
        if mark.startswith("✘"):  # the error follows the title on this line, but not in the heading of its details
            words = title.split(" ", 60)
            starts = (" ".join(words[:length]) for length in range(len(words), 0, -1))
            tally.failed += [start.replace(" › ", "::") for start in starts if start in headings][:1]
        else:
            (tally.passed if mark == "✔" else tally.skipped).append(title.replace(" › ", "::"))
    stopped = _AVA_STOPPED.search(text) or total.keys() - {"passed", "failed", "skipped", "todo", "known"}
    return tally.close(total.get("passed"), total["failed"], finished=not stopped)  # a failure hides the pass count
