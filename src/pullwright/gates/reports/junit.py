"""A JUnit report of any runner, where a check names one."""

from collections.abc import Sequence
from xml.etree import ElementTree

from pullwright.gates.reports.report import TestReport
from pullwright.gates.reports.tally import UNFINISHED, Tally, merge, relative


def parse_xml(junit: bytes) -> ElementTree.Element | None:
    text = junit.decode("utf-8-sig", "replace")
    if "<!DOCTYPE" in text or "\0" in text:  # UTF-16 would hide a DOCTYPE
        return None
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return None
    return root if root.tag in ("testsuites", "testsuite") else None


def parse_junit(files: Sequence[bytes], workdir: str) -> TestReport | None:
    roots = [parse_xml(each) for each in files]
    if all(root is None for root in roots):
        return None
    return merge([UNFINISHED if root is None else _report(root, workdir) for root in roots], complete=True)


def _report(root: ElementTree.Element, workdir: str) -> TestReport:
    tally = Tally()
    for case in root.iterfind(".//testcase"):
        parts = (case.get(key, "").replace(f"{workdir}/", "").strip() for key in ("classname", "name"))
        name = relative("::".join(dict.fromkeys(filter(None, parts)))) or "(unnamed)"
        if any(child.tag in ("failure", "error") for child in case):
            tally.failed.append(name)
        else:
            (tally.passed if case.find("skipped") is None else tally.skipped).append(name)
    # A suite that did not load may be counted, and have no case.
    suites = [suite for suite in root.iter("testsuite") if suite.find("testsuite") is None]
    stated = [suite.get(key, "") for suite in suites for key in ("failures", "errors")]
    total = sum(int(number) for number in stated if number.isascii() and number.isdigit() and len(number) < 10)
    return tally.close(failed=max(total, len(tally.failed)))
