"""The reports that do not come as our own JSON lines: tap's and Bun's."""

import json
from xml.etree import ElementTree

from pullwright.core.repository.files import parsed
from pullwright.ecosystems.reports.junit import read_junit
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport
from pullwright.ecosystems.reports.tap import read_tap


def read_tap_file(data: bytes) -> TestReport:
    """What one test file printed, below a line of JSON about it. Each assertion is a case of the test that holds it."""
    first, _, output = data.partition(b"\n")
    heading = parsed(first.decode(errors="replace"), json.loads)
    if not isinstance(file := heading.get("file"), str):
        return UNFINISHED
    report = read_tap(output.decode(errors="replace"))
    if not (report and report.names):
        return TestReport(broken=(file,)) if heading.get("failed") else TestReport(passed=() if report else (file,))

    def as_case(name: str) -> str:
        test, _, assertion = f"{file}::{name}".rpartition("::")
        return f"{test}[{assertion}]"

    failed = tuple(map(as_case, report.failed + report.broken))
    return TestReport(
        passed=tuple(map(as_case, report.passed)),
        failed=failed,
        skipped=tuple(f"{file}::{name}" for name in report.skipped),
        broken=(file,) if heading.get("failed") and not failed else (),
        complete=report.complete,
    )


def read_bun_junit(data: bytes) -> TestReport:
    def name_of(case: ElementTree.Element) -> str:
        suites = case.get("classname", "").replace("&gt;", ">").split(" > ")[::-1]  # The innermost comes first.
        return "::".join(filter(None, [case.get("file"), *suites, case.get("name")]))

    return read_junit(data, name_of)
