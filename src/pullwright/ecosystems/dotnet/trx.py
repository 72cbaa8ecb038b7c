"""The TRX report that VSTest writes for one test project."""

from xml.etree.ElementTree import Element

from pullwright.ecosystems.reports.junit import parse_xml
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport

_STATUSES = {"Passed": "passed", **dict.fromkeys(("NotExecuted", "Inconclusive", "Pending", "Warning"), "skipped")}


def read_trx(data: bytes) -> TestReport:
    root = parse_xml(data)
    summary = None if root is None else root.find("{*}ResultSummary")
    if root is None or summary is None:
        return UNFINISHED
    methods = {each.get("id"): each.find("{*}TestMethod") for each in root.iterfind("{*}TestDefinitions/{*}UnitTest")}
    names: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    for result in root.iterfind("{*}Results/{*}UnitTestResult"):
        # MSTest may put the rows of a data-driven test inside one result.
        for each in result.findall("{*}InnerResults/{*}UnitTestResult") or [result]:
            name = _name(methods.get(result.get("testId")), each.get("testName", ""))
            names[_STATUSES.get(each.get("outcome", ""), "failed")].append(name)
    # An error of the run itself, such as a crashed test host. xUnit also logs one for each failing test.
    errors = [each for each in summary.iterfind("{*}RunInfos/{*}RunInfo") if each.get("outcome") == "Error"]
    crashed = any("[FAIL]" not in "".join(each.itertext()) for each in errors)
    outcome = summary.get("outcome")
    ended = outcome in ("Completed", "Passed") or (outcome == "Failed" and bool(names["failed"]))
    return TestReport.model_validate({**names, "complete": ended and not crashed})


def _name(method: Element | None, shown: str) -> str:
    """`shown` is what the framework calls the test, as in Calc.Tests.Adds(a: 1), Adds (1) or a title of its own."""
    if method is None:
        return shown
    suite = method.get("className", "")
    suite = suite if "(" in suite else suite.partition(",")[0]  # The assembly's name may follow.
    title = method.get("name", "").removeprefix(f"{suite}.").partition("(")[0].strip()
    case = shown.removeprefix(f"{suite}.").removeprefix(title).strip()
    case = case[1:-1] if case.startswith("(") and case.endswith(")") else case
    return f"{suite}::{title}[{case}]" if case else f"{suite}::{title}"
