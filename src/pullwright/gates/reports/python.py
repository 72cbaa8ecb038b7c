"""pytest, unittest and Django."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

from pullwright.gates.reports.junit import parse_xml
from pullwright.gates.reports.report import TestReport
from pullwright.gates.reports.tally import UNFINISHED, Tally, counts, pattern, relative, sections

_EDGE = pattern(
    r"(?<!=)=++ test session starts =++$|^(?P<fence>=++ )?(?P<summary>no tests ran|\d++ "
    r"(?:failed|passed|skipped|deselected|x(?:failed|passed)|warning|error).{0,200}?) in [\d.]++(?:s| seconds)\b.*"
)
_STARTED = pattern(r"(?:[.FEsxX]|ED) ++\[ {0,2}\d{1,3}%\]$|^=++ (?:short test summary info|test session starts)")
_STOPPED = pattern(r"^!{3,}+ .* !!!|^INTERNALERROR>|^Fatal Python error")
_CONFTEST = pattern(r"^ImportError while loading conftest '(.*)'")
_SHORT_SUMMARY = pattern(r"^=++ short test summary info =++$")
_FAILURE = pattern(r"^(?:FAILED|ERROR) ([^\[\n]+?(?:\[.*)?)(?: - .*)?$")
_SUBTEST = pattern(r"^SUBFAILED ?([(\[].*?[)\]]) ([^\s:]{1,300}+::\S++)")
_VERBOSE = pattern(r"^([^\s:]++::.+?) (PASSED|XPASS|SKIPPED|XFAIL)\b")
_XDIST = pattern(r"^\[gw\d++\] (?:\[.{4}\] )?(PASSED|XPASS|SKIPPED|XFAIL) (.*\S)")

_RAN = pattern(r"^Ran (\d{1,9}) tests? in [\d.]++s\n\n(?:OK|FAILED|NO TESTS RAN)(.*)")
_PROBLEM = pattern(r"^(?:={70}\n(?:FAIL|ERROR)|UNEXPECTED SUCCESS): (\S++) \(([^\s()]++)\)(.*)")
_START = pattern(r"(?:^|(?<= \.\.\. ))([\w.]++) \(([\w.]++)\)(?:\n.*?)? \.\.\. ")
_OUTCOME = pattern(r"(?:^| \.\.\. )(ok$|skipped ['\"]|expected failure$|unexpected success$)")
_FOUND = pattern(r"^Found (\d{1,9}) test\(s\)\.$")
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


def pytest_runs(output: str, junit: bytes | None) -> tuple[list[TestReport], str]:
    """Its reports, and the output outside its sessions: what a test printed is not another runner's result."""
    texts, start, depth = [], 0, 0
    for edge in _EDGE.finditer(output):
        depth += 1 if not edge["summary"] else -1 if edge["fence"] and depth else 0
        if edge["summary"] and not depth:  # any deeper, and a test printed it
            texts.append((output[start : edge.start()], edge["summary"]))
            start = edge.end()
    reports = [_from_text(*text) for text in texts]
    if depth or _STARTED.search(output, start):
        reports.append(_from_text(output[start:], None))
    if junit and (recorded := _from_xml(junit, output)):
        if len(reports) > 1:  # each run overwrote the file
            if (recorded.passed_count, recorded.failed_count) == (reports[-1].passed_count, reports[-1].failed_count):
                reports[-1] = recorded
            if any(report.failed_count or report.broken for report in reports):
                reports.append(UNFINISHED)
        elif not texts or recorded.failed_count + len(recorded.broken) >= reports[0].failed_count:
            reports = [recorded]
    if unloaded := _CONFTEST.findall(output):
        reports.append(Tally(broken=[*map(relative, unloaded)]).close(finished=False))
    if reports and (depth or _STOPPED.search(output)):
        reports.append(UNFINISHED)
    return reports, "".join(_STARTED.split(text, 1)[0] for text, _ in texts) + output[start:]


def _subtests(text: str) -> list[tuple[str, str]]:
    return [(test, f"{test}[{_case(case)}]") for case, test in _SUBTEST.findall(text)]


def _case(text: str) -> str:
    return text[1:-1].replace("] (", ", ")


def _from_text(text: str, summary: str | None) -> TestReport:
    tally = Tally()
    parts = _SHORT_SUMMARY.split(text)
    listing = parts[-1] if len(parts) > 1 else ""
    for entry in _FAILURE.findall(listing):
        name = entry.partition("] - ")[0] + "]" if "] - " in entry else entry  # a case may itself hold " - "
        (tally.failed if "::" in name else tally.broken).append(name)
    subtests = _subtests(listing)
    failing = {*tally.failed, *(test for test, _ in subtests)}
    tally.failed += [name for _, name in subtests]
    total = counts(summary or "")
    passed, problems = total["passed"] + total["xpassed"], total["failed"] + total["error"] + total["errors"]
    for name, word in _VERBOSE.findall(parts[0]) + [found[::-1] for found in _XDIST.findall(parts[0])]:
        if "PASS" not in word:
            tally.skipped.append(name)
        elif name in failing and problems:  # its body passed, but not its subtests or its teardown
            passed -= 1
        else:
            tally.passed.append(name)
    if summary is None:
        return tally.close(finished=False)
    tally.broken = tally.broken[:problems]
    tally.skipped = tally.skipped[: total["skipped"] + total["xfailed"]]
    return tally.close(passed, problems - len(tally.broken))


def _from_xml(junit: bytes, output: str) -> TestReport | None:
    if (root := parse_xml(junit)) is None:
        return None
    subtests = defaultdict[str, deque[str]](deque)  # the file does not say which subtest failed
    for test, name in _subtests(output):
        subtests[test].append(name)
    tally = Tally()
    for case in root.iterfind(".//testcase[@name]"):  # an interrupted test has no name
        name = _node_id(case.get("file", ""), case.get("classname", ""), case.attrib["name"])
        problems = [child for child in case if child.tag in ("failure", "error")]
        if any(problem.get("message") == "collection failure" for problem in problems):
            tally.broken.append(name)
        elif problems:
            tally.failed += [subtests[name].popleft() if subtests[name] else name for _ in problems]
        else:
            (tally.passed if case.find("skipped") is None else tally.skipped).append(name)
    stated = [suite.get(key, "") for suite in root.iter("testsuite") for key in ("failures", "errors")]
    total = sum(int(number) for number in stated if re.fullmatch(r"\d{1,9}", number))
    return tally.close(failed=max(total - len(tally.broken), len(tally.failed)))


def _node_id(file: str, classname: str, title: str) -> str:
    if not classname:
        return file or title
    module = file.removesuffix(".py").replace("/", ".")
    if f"{classname}.".startswith(f"{module}."):
        return "::".join([file, *classname[len(module) :].split(".")[1:], title])
    # `file` is where an inherited test was written, not where it was collected.
    parts, classes = classname.split("."), deque[str]()
    while len(parts) > 1 and parts[-1][:1].isupper():
        classes.appendleft(parts.pop())
    return "::".join(["/".join(parts) + ".py", *classes, title])


def unittest_runs(output: str) -> Iterator[TestReport]:
    for text, end in sections(output, _RAN):
        if end:
            yield _unittest(text, int(end[1]), end[2])
        elif _FOUND.search(text) or any(test.startswith("test") for test, _ in _START.findall(text)):
            yield UNFINISHED


def _unittest(text: str, ran: int, summary: str) -> TestReport:
    total = defaultdict(
        int, {key: int(number) for key, number in re.findall(r"[( ](\w+ ?\w*)=(\d{1,9})", summary[:200])}
    )
    problems = total["failures"] + total["errors"] + total["unexpected successes"]
    tally, failing = Tally(), set()
    for test, place, case in _PROBLEM.findall(text) if problems else ():
        name = _test_id(test, place)
        if test not in _FIXTURES:
            failing.add(name)
        if place.startswith("unittest.loader._FailedTest"):
            tally.broken.append(name)
        else:
            tally.failed.append(f"{name}[{_case(case.strip())}]" if case.strip() else name)
    pieces = _START.split(text.partition("=" * 70 + "\nFAIL: ")[0].partition("=" * 70 + "\nERROR: ")[0])
    for test, place, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        name, outcome = _test_id(test, place), found[1] if (found := _OUTCOME.search(rest)) else "ok"
        if name not in failing:
            names = {"ok": tally.passed, "unexpected success": tally.failed}.get(outcome, tally.skipped)
            names.append(name)
    # The sum is only an estimate: a skipped class or subtest counts as skipped, but not as run.
    estimate = ran - len(failing) - total["skipped"] - total["expected failures"]
    passed = None if len(pieces) // 3 >= ran else estimate
    stopped = problems and any(int(number) > ran for number in _FOUND.findall(text))
    return tally.close(passed, problems - len(tally.broken), finished=not stopped)


def _test_id(test: str, place: str) -> str:
    if place.startswith("unittest.loader."):  # a stand-in for the module that `test` names
        return test
    place = place.removesuffix(f".{test}")  # Python 3.11 and later repeat it
    return "::".join([*([place] if test in _FIXTURES[2:] else place.rsplit(".", 1)), test])
