"""The JUnit report of PHPUnit and Pest, which counts as errors some things that do not fail a run."""

import re
from xml.etree.ElementTree import Element

from pullwright.ecosystems.reports.junit import parse_xml
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport, relative

# PHPUnit 9 reports a risky test as one of these errors. Later versions report it as passing.
_RISKY = re.compile(
    r"PHPUnit\\Framework\\(?:RiskyTestError|OutputError|UnintentionallyCoveredCodeError"
    r"|MissingCoversAnnotationException|CoveredCodeNotExecutedException|InvalidCoversTargetException)"
)
# Its stand-ins for a test that could not be made, as when a data provider throws. Their suite has the test's name.
_STAND_IN = re.compile(r"PHPUnit\\Framework\\(?:Error|Warning|Skipped|Incomplete)TestCase")


def read(name: str, data: bytes) -> TestReport:
    """The hooks put into the file's name the outcomes at which the run was set to stop, as in 12.failure.xml."""
    root = parse_xml(data)
    if root is None or root.tag != "testsuites":
        return UNFINISHED
    names: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    for suite in root.iter("testsuite"):
        for case in suite.iterfind("testcase"):
            stands_in = bool(_STAND_IN.fullmatch(case.get("class", "")))
            status = _status(case)
            if not (stands_in and status == "passed"):
                names[status].append(suite.get("name", "") if stands_in else _name(case))
    stops = set(name.split(".")[1:-1])
    stopped = (stops and names["failed"]) or (stops & {"skipped", "incomplete"} and names["skipped"])
    return TestReport.model_validate({**names, "complete": not stopped})


def _status(case: Element) -> str:
    if any(each.tag in ("failure", "error") and not _RISKY.fullmatch(each.get("type", "")) for each in case):
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def _name(case: Element) -> str:
    title, _, data_set = case.get("name", "").partition(" with data set ")
    if title.endswith(".phpt"):
        return relative(case.get("file") or title)
    title = re.sub(r"`([^`]*+)` → ", r"\1::", title)  # Pest's describe()
    name = "::".join(filter(None, [case.get("class"), title]))
    data_set = data_set.removeprefix('"').removesuffix('"')
    return f"{name}[{data_set}]" if data_set else name
