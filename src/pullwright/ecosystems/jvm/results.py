"""Names for tests, as `package.Class::method[case]`, and the selection that the hooks make of them."""

import re
from xml.etree import ElementTree

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.events import read_events
from pullwright.ecosystems.reports.junit import read_junit
from pullwright.ecosystems.reports.report import TestReport

_METHOD = re.compile(r"(?s)([^\[({]*+)(?:\([^()]*+\)|\{[^{}]*+\})? ?(\[.*)?")
_INDEXES = re.compile(r"(?>(?:\[\d++\])+)|\[\d++(?=:)")
_UNSTEADY = re.compile(r"@[0-9a-f]{1,8}\b|\$\$Lambda[\w$/]*+|/tmp/[^\s,\]]*+")
_CLASS = re.compile(r"(?:\w+\.)*(\w+)(?:\$[\w$]*)?")
_OF_THE_CLASS = ("", "initializationError", "classMethod", "executionError")


def read(name: str, data: bytes) -> TestReport:
    if name.endswith(".xml"):
        # What tests print is in these sections, and may look like a DOCTYPE, for which a report is refused.
        return read_junit(re.sub(rb"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)", b"", data), _of_case)
    report = read_events(data)
    names = {status: getattr(report, status) for status in ("passed", "failed", "skipped")}
    return report.model_copy(update={status: tuple(map(_of_event, tests)) for status, tests in names.items()})


def selected(selection: Selection, sources: str) -> bytes | None:
    """Whole classes are selected: most of a test's cost is that of starting its JVM and its class."""
    classes = [_CLASS.fullmatch(test.partition("::")[0]) for test in selection.tests]
    files = [path for path in selection.files if selection.whole_files and re.fullmatch(sources, path)]
    if not all(classes) or not (classes or files):
        return None  # A display name, or another ecosystem's test.
    lines = [*(f"class {found[1]}" for found in classes if found), *(f"file {path}" for path in files)]
    return "".join(f"{line}\n" for line in dict.fromkeys(lines)).encode()


def _of_case(case: ElementTree.Element) -> str:
    return _name(case.get("classname", ""), case.get("name", ""))


def _of_event(test: str) -> str:
    owner, _, title = test.partition("::")
    return _name(owner, title)


def _name(owner: str, title: str) -> str:
    """Runners write add, add(), add(int)[1], add{int}[1] 2 + 3, add[0: two] and add[2, 3](0)."""
    owner, title = owner.partition("[")[0].strip(), title.strip()
    if title in (*_OF_THE_CLASS, owner):
        return owner or "(unnamed)"
    found = _METHOD.fullmatch(title)
    method, case = (found[1].strip(), found[2] or "") if found and found[1] else (title, "")
    if indexes := _INDEXES.match(case):  # What follows them prints arguments, which may differ from run to run.
        case = indexes[0].removesuffix("]") + "]"
    elif case:
        case = f"[{_UNSTEADY.sub('', case[1:].rpartition(']')[0])}]"
    return f"{owner}::{method}{case}"
