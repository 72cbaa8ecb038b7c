"""The reports of CTest, Meson, GoogleTest and Automake."""

import re
from xml.etree import ElementTree

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.junit import parse_xml, read_junit
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport

LONGEST_SELECTION = 20_000  # bytes; CTest refuses a pattern that is much longer
_AUTOMAKE = {"PASS": "passed", "SKIP": "skipped", "XFAIL": "skipped"}


def read(name: str, data: bytes) -> TestReport:
    if name.endswith(".trs"):
        return _automake(name.removesuffix(".trs"), data.decode(errors="replace"))
    if name.startswith("googletest/"):
        return _googletest(data)
    return read_junit(data, _meson_name) if "meson-logs/" in name else _ctest(data)


def selection(wanted: Selection) -> bytes | None:
    """A test's name on each line. Which tests a file holds is known only once it is built."""
    names = "".join(f"{test}\n" for test in wanted.tests).encode()
    return names if 0 < len(names) <= LONGEST_SELECTION and not wanted.whole_files else None


def _ctest(data: bytes) -> TestReport:
    if (root := parse_xml(data)) is None:
        return UNFINISHED
    names: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    for case in root.iter("testcase"):
        # A test whose program was not built is marked as skipped too, though it fails the run.
        reason = next((each.get("message", "") for each in case.iter("skipped")), "")
        skipped = case.get("status") == "disabled" or reason.startswith("SKIP_")
        status = "skipped" if skipped else "passed" if case.get("status") == "run" else "failed"
        names[status].append(case.get("name", ""))
    return TestReport.model_validate(names)


def _googletest(data: bytes) -> TestReport:
    if (root := parse_xml(data)) is None:
        return UNFINISHED
    for case in root.iter("testcase"):
        if case.get("status") == "notrun":
            ElementTree.SubElement(case, "skipped")
    return read_junit(ElementTree.tostring(root), lambda case: f"{case.get('classname')}.{case.get('name')}")


def _meson_name(case: ElementTree.Element) -> str:
    """Meson puts a test's project and suite before its name, once any test has a suite."""
    return f"{case.get('classname', '')}::{case.get('name', '').rpartition(' / ')[2]}"


def _automake(test: str, text: str) -> TestReport:
    """A test that speaks TAP has a result for each of its points."""
    names: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    results = re.findall(r"(?m)^:test-result: ([A-Z]+)", text)
    for number, result in enumerate(results, 1):
        names[_AUTOMAKE.get(result, "failed")].append(f"{test}[{number}]" if len(results) > 1 else test)
    return TestReport.model_validate({**names, "complete": bool(results)})
