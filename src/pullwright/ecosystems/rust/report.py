"""What the hooks write for each test binary and each run of rustdoc. `hooks/common.sh` describes it."""

import re

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport, relative

_STATUSES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_STATUS = re.compile(r"(ok|failed|ignored)\b")
_EXAMPLE = re.compile(r"(?<!\S)(\S++) - (.{0,400}?) ?\(line \d++\)")
_DOCS = " (doc)"
_TESTS_FAILED = "101"


def read(file: str, data: bytes) -> TestReport:
    head, _, rest = data.decode(errors="replace").partition("\n")
    kind, _, place = head.partition(" ")
    if kind == "@unfinished":  # When one target does not compile, Cargo runs no other.
        return TestReport(broken=tuple(relative(line) for line in rest.split("\n") if line), complete=False)
    body, ended, code = rest.rpartition("\n@exit ")
    if not ended or kind not in ("@tests", "@docs"):
        return UNFINISHED
    code = code.strip()
    listed, logged, log = body.partition("@results\n")
    if not logged:
        return TestReport(passed=(place,)) if code == "0" else TestReport(failed=(place,))
    expected = {line.partition(" ")[2] for line in listed.split("\n") if line}
    results = _examples(log, place) if kind == "@docs" else _tests(log, place, expected)
    names = {status: [name for name, each in results if each == status] for status in _STATUSES.values()}
    explained = code == "0" or (code in (_TESTS_FAILED, "1") and bool(names["failed"]))
    if not (results or explained):
        return TestReport(broken=(place,) if kind == "@tests" else (), complete=False)
    return TestReport.model_validate({**names, "complete": explained and len(results) >= len(expected)})


def selection(wanted: Selection) -> bytes | None:
    lines = [f"file {path}" for path in wanted.files if wanted.whole_files and path.endswith(".rs")]
    for test in wanted.tests:
        source, _, name = test.partition("::")
        if test.endswith(_DOCS):
            lines.append("docs")
        elif source.endswith(".rs"):
            lines.append(f"test {source} {name}" if name else f"file {source}")
    if any(" " in path for path in wanted.files):  # The hooks split these lines at spaces.
        return None
    return "".join(f"{line}\n" for line in dict.fromkeys(lines)).encode() or None


def _tests(log: str, source: str, expected: set[str]) -> list[tuple[str, str]]:
    """A message, which may have several lines, can come between a result and its test's name."""
    results, status = [], ""
    for line in log.split("\n"):
        if not status and (found := _STATUS.match(line)):
            status = _STATUSES[found[1]]
        if status and (name := line.rpartition(" ")[2]) in expected:
            results.append((f"{source}::{name}", status))
            status = ""
    return results


def _examples(log: str, folder: str) -> list[tuple[str, str]]:
    lines = ((_STATUS.match(line), _EXAMPLE.search(line)) for line in log.split("\n"))
    return [
        ("::".join(filter(None, (folder + found[1], found[2]))) + _DOCS, _STATUSES[status[1]])
        for status, found in lines
        if status and found
    ]
