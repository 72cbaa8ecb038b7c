"""The Test Anything Protocol, which many runners print as their output. Every pattern runs in linear time."""

import re
from collections.abc import Iterator

from pullwright.ecosystems.reports.report import TestReport, merge, relative

_VERSION = re.compile(r"(?m)^TAP version \d++$")
_PLAN = re.compile(r"(?m)^1\.\.(\d{1,9})(?: #.*)?$")
_FIRST = re.compile(r"(?m)^(?:not )?ok 1\b")
_LINE = re.compile(r"(?m)^( *+)(?:(ok|not ok)(?: (\d++)|(?= - ))(?: -)? ?(.*)(\n ++---$)?|# (.*)|\.\.\.$)")
_DIRECTIVE = re.compile(r"(?:^| )# (skip|todo|time=)", re.IGNORECASE)
_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
_LONGEST_SUITE = 400  # Every test below a suite copies its name.


def read_tap(output: str) -> TestReport | None:
    """Every stream in the output as one report, or None if it has none."""
    reports = list(map(_stream, _streams(output.replace("\r\n", "\n") + "\n")))
    return merge(reports) if reports else None


def _streams(output: str) -> Iterator[str]:
    before, *streams = _VERSION.split(output)
    if _PLAN.search(before) and _FIRST.search(before):  # The version line is optional.
        yield before
    yield from streams


class _Tree:
    """A suite's result follows its tests'. It is named only when it fails for a reason of its own."""

    def __init__(self) -> None:
        self.names: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": [], "broken": []}
        self._suites: list[tuple[int, str]] = []
        self._unclaimed: list[tuple[int, bool]] = []

    def enter(self, depth: int, title: str) -> None:
        name = self._name(depth, title)[:_LONGEST_SUITE]
        self._suites.append((depth, name))

    def add(self, depth: int, title: str, *, ok: bool, skipped: bool) -> None:
        children = []
        while self._unclaimed and self._unclaimed[-1][0] > depth:
            children.append(self._unclaimed.pop()[1])
        self._unclaimed.append((depth, ok or skipped))
        name = self._name(depth, title)
        if skipped:
            self.names["skipped"].append(name)
        elif ok and not children:
            self.names["passed"].append(name)
        elif not ok and all(children):
            self.names["broken" if _FILE.fullmatch(name) and not depth else "failed"].append(name)

    def _name(self, depth: int, title: str) -> str:
        while self._suites and self._suites[-1][0] >= depth:
            self._suites.pop()
        return f"{self._suites[-1][1]}::{title}" if self._suites else title


def _stream(text: str) -> TestReport:
    tree, points, details, nested = _Tree(), 0, None, "# Subtest: " in text
    # tape gives each test's title as a comment above its assertions. For other runners a comment is a diagnostic.
    titled = text.lstrip("\n").startswith("# ")
    for indent, word, number, title, opens, comment in _LINE.findall(text):
        if details is not None:  # An error's text can hold anything.
            details = None if indent == details and not (word or comment) else details
        elif word:
            directive = _DIRECTIVE.search(title)
            skipped = directive is not None and directive[1] != "time="
            title = _title(title[: directive.start()] if directive else title) or f"test {number}"
            tree.add(len(indent), title, ok=word == "ok", skipped=skipped)
            points += not indent
            details = opens[1:-3] if opens else None
        elif nested and comment.startswith("Subtest: "):
            tree.enter(len(indent), _title(comment.removeprefix("Subtest: ")))
        elif comment and not nested and titled:
            tree.enter(-1, comment)
    plans = _PLAN.findall(text)
    complete = bool(plans) and points >= sum(map(int, plans)) and "\nBail out!" not in text
    return TestReport.model_validate({**tree.names, "complete": complete})


def _title(text: str) -> str:
    return relative(re.sub(r"\\([#\\])", r"\1", text))
