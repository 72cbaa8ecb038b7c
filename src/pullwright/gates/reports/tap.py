"""TAP, as node:test and tape print it, and node:test's spec reporter, which shows the same tree."""

# ruff: noqa: RUF001 (the runners print these very characters)

import re
from collections.abc import Iterator

from pullwright.gates.reports.report import TestReport
from pullwright.gates.reports.tally import Outline, Tally, pattern, relative, sections

_VERSION = pattern(r"^TAP version \d++$")
_PLAN = pattern(r"^1\.\.(\d{1,9})(?: #.*)?$")
_FIRST = pattern(r"^(?:not )?ok 1\b")
_CLOSING = pattern(r"^1\.\.\d++\n# tests \d++\n(?>(?:# .*\n)*)")
_LINE = pattern(r"^( *+)(?:(ok|not ok) \d++(?: -)? ?(.*)(\n ++---$)?|# (.*)|\.\.\.$)")
_DIRECTIVE = re.compile(r"(?:^| )# (skip|todo|time=)", re.IGNORECASE)
_TOTAL = pattern(r"^[#ℹ] (tests|pass|fail|cancelled) ++(\d{1,9})$")
# The list of failures that follows a summary repeats them, each under a line that starts with "test at".
_SPEC = pattern(r"^test at .*\n.*|^( *+)(?:([✔✖﹣⚠▶]) (.*) \(\d++\.\d++ms\)( # .*)?|▶ (.*))$")
_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")


class _Tree:
    """A suite's result follows its tests'. It is named only when it fails for a reason of its own."""

    def __init__(self) -> None:
        self.outline, self.tally = Outline(), Tally()
        self._unclaimed: list[tuple[int, bool]] = []
        self._passed_groups = self._failed_groups = 0

    def add(self, depth: int, title: str, ok: bool, skipped: bool) -> None:
        children = []
        while self._unclaimed and self._unclaimed[-1][0] > depth:
            children.append(self._unclaimed.pop()[1])
        self._unclaimed.append((depth, ok or skipped))
        name = self.outline.name(depth, relative(title))
        if skipped:
            self.tally.skipped.append(name)
        elif ok and children:
            self._passed_groups += 1
        elif ok:
            self.tally.passed.append(name)
        elif not all(children):
            self._failed_groups += 1
        else:
            (self.tally.broken if _FILE.fullmatch(name) and not depth else self.tally.failed).append(name)

    def close(self, summary: str, *, finished: bool) -> TestReport:
        """Node counts a test with subtests but not a suite, and the two look alike, so its totals are only bounds."""
        total, tally = {key: int(number) for key, number in _TOTAL.findall(summary)}, self.tally
        passed, failed = total.get("pass", 0), total.get("fail", 0) + total.get("cancelled", 0)
        if "tests" in total and "cancelled" not in total:  # tape, where a test's own output is not marked
            return tally.close(min(passed, len(tally.passed)), failed, finished=finished)
        return tally.close(
            passed if passed > len(tally.passed) + self._passed_groups else None,
            failed if failed > len(tally.failed) + len(tally.broken) + self._failed_groups else None,
            finished=finished,
        )


def runs(output: str) -> Iterator[TestReport]:
    for text, end in sections(output, _CLOSING):
        before, *streams = _VERSION.split(text + end[0] if end else text)
        if _PLAN.search(before) and _FIRST.search(before):  # the version line is optional
            yield _tap(before)
        yield from map(_tap, streams)


def _tap(text: str) -> TestReport:
    tree, points, details, nested = _Tree(), 0, None, "# Subtest: " in text
    for indent, word, title, opens, comment in _LINE.findall(text):
        if details is not None:  # an error's text can hold anything
            details = None if indent == details and not (word or comment) else details
        elif word:
            directive = _DIRECTIVE.search(title)
            title = re.sub(r"\\([#\\])", r"\1", title[: directive.start()] if directive else title)
            skipped = directive is not None and directive[1] != "time="
            tree.add(len(indent), title, word == "ok", skipped)
            points += not indent
            details = opens[1:-3] if opens else None
        elif nested and comment.startswith("Subtest: "):
            tree.outline.enter(len(indent), relative(re.sub(r"\\([#\\])", r"\1", comment[9:])))
        elif comment and not nested:  # tape gives a test's title as a comment, above its assertions
            tree.outline.enter(-1, comment)
    plans = _PLAN.findall(text)
    return tree.close(text, finished=bool(plans) and points >= sum(map(int, plans)) and "\nBail out!" not in text)


def spec(text: str, summary: str) -> TestReport:
    tree = _Tree()
    for indent, mark, title, remark, heading in _SPEC.findall(text):
        if heading:
            tree.outline.enter(len(indent), heading)
        elif mark:  # older versions close a suite with ▶ whatever its result
            tree.add(len(indent), title, mark in "✔▶", bool(remark) or mark in "﹣⚠")
    return tree.close(summary, finished=True)
