"""The events of `go test -json`, to which our wrapper adds its exit code."""

import json
import posixpath
import re
from dataclasses import dataclass, field

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.report import TestReport, function_of, merge

_STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
# Before Go 1.24, this one result is not an event.
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")


@dataclass
class _Package:
    name: str
    results: dict[str, list[str]] = field(default_factory=lambda: {status: [] for status in _STATUSES.values()})
    running: dict[str, None] = field(default_factory=dict)
    ran_to_the_end: bool = False
    ending: str = ""

    def add(self, action: str, test: str, output: object) -> None:
        if not test:
            self.ran_to_the_end |= output in ("PASS\n", "FAIL\n")  # A binary that panics prints neither.
            self.ending = action if action in _STATUSES else self.ending
        elif not test.startswith("Benchmark"):
            function, _, case = test.partition("/")
            name = f"{self.name}::{function}" + (f"[{case}]" if case else "")
            if action == "run":
                self.running[name] = None
            elif action in _STATUSES:
                self.running.pop(name, None)
                self.results[_STATUSES[action]].append(name)

    def report(self) -> TestReport:
        if self.ending == "fail" and not (self.running or any(self.results.values())):
            return TestReport(broken=(self.name,))
        explained = self.ending != "fail" or (self.ran_to_the_end and bool(self.results["failed"]))
        complete = bool(self.ending) and explained and not self.running
        # A test that never ended is the one that crashed or hung, unless another's panic took it along.
        failed = self.results["failed"] or list(self.running)
        return TestReport.model_validate({**self.results, "failed": failed, "complete": complete})


def read(file: str, data: bytes) -> TestReport:
    packages: dict[str, _Package] = {}
    code = None
    for line in data.decode(errors="replace").split("\n"):
        event = {"Action": "fail", "Package": found[1]} if (found := _NOT_BUILT.match(line)) else _parsed(line)
        action, name, test = (str(event.get(key, "")) for key in ("Action", "Package", "Test"))
        if action == "exit":
            code = event.get("Code")
        elif name:
            if name not in packages:
                packages[name] = _Package(name)
            packages[name].add(action, test, event.get("Output"))
    report = merge(package.report() for package in packages.values())
    explained = code == 0 or (code == 1 and bool(report.failed or report.broken))
    return report.model_copy(update={"complete": report.complete and explained})


def selection(wanted: Selection) -> bytes | None:
    """The files of a package share their helpers, so a file stands for its whole package."""
    tests = (re.fullmatch(r"(\S+)::((?:Test|Example|Fuzz)\w*)", function_of(test)) for test in wanted.tests)
    lines = [f"test {found[1]} {found[2]}\n" for found in tests if found]
    if wanted.whole_files:
        folders = (posixpath.dirname(f"./{path}") for path in wanted.files if path.endswith("_test.go"))
        lines += [f"folder {folder}\n" for folder in folders]
    return "".join(dict.fromkeys(lines)).encode() or None


def _parsed(line: str) -> dict[str, object]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}
