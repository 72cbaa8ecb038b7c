"""Finds weakened tests: from their source, and from what ran."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from pullwright.core.change import ChangedFile
from pullwright.core.evidence import Weakening
from pullwright.core.text import clip, printable
from pullwright.ecosystems import of_source
from pullwright.ecosystems.cases import Case
from pullwright.ecosystems.reports.report import function_of, leaf_of
from pullwright.gates.compare import stopped_running
from pullwright.gates.outcome import Outcome
from pullwright.gates.sides import cases_in

SHOWN_LENGTH = 1500


def excerpt(text: str) -> str:
    return clip(printable(text), SHOWN_LENGTH).strip("\n")


class Weakenings:
    """Collects them, naming each test once."""

    def __init__(self, test_files: Sequence[ChangedFile]) -> None:
        self._files = test_files
        self._old = [case for file in test_files if file.old for case in cases_in(file.old.path, file.old_text)]
        self._new = [case for file in test_files if file.new for case in cases_in(file.new.path, file.new_text)]
        self._successors = self._match()
        self._found: dict[str, Weakening] = {}
        self._read_sources()

    @property
    def found(self) -> list[Weakening]:
        return list(self._found.values())

    def from_head(self, base: Outcome, head: Outcome, moved: Mapping[str, str]) -> None:
        """Tests that ran on the base and do not run on the change."""
        if not base.tests or head.exit_code is None or (not head.passed and not head.comparable):
            return  # A check that broke off is a failure already, and its missing tests say nothing.
        if head.tests and set(head.tests.broken) - set(base.tests.broken):
            return
        renamed = {old.leaf: new.leaf for old, new in self._successors if new and new.leaf != old.leaf}
        # Some runners name a test by its file alone.
        renamed |= {root + old: root + new for old, new in moved.items() for root in ("", "/workspace/")}
        missing = stopped_running(base.tests, head.tests, renamed)
        skipped = set(map(function_of, head.tests.skipped)) if head.tests else set()
        for test in missing:
            self._add_by_name(
                test, "is skipped" if test in skipped else "runs on the base and not, or not wholly, here"
            )

    def from_old_tests(self, name: str, old: Outcome, base: Outcome, head: Outcome) -> None:
        """`old` is the run of the base's tests on the change's code."""
        if old.passed or old.found_no_tests or not (head.passed or head.comparable):
            return
        for test in sorted(set(old.failed_tests) - {*head.failed_tests, *head.flaky}):
            self._add_by_name(test, "fails on this change as the base has it")
        edited = [file for file in self._files if file.old]
        if not old.failed_tests and (base.passed or edited):
            how = f"fails on this change with the base's tests{f' ({old.error})' if old.error else ''}"
            self._add(name, how, *((edited[0].old_text, edited[0].new_text) if edited else ()))

    def _match(self) -> list[tuple[Case, Case | None]]:
        """Pair each old test with what became of it: in place, moved, or renamed."""
        spare: list[Case | None] = list(self._new)
        successors: dict[int, Case] = {}
        for key in (
            lambda case: (case.label, case.body),
            lambda case: case.label,
            lambda case: (case.leaf, case.body),
            lambda case: case.body,
            lambda case: case.leaf or None,
            lambda case: frozenset(case.assertions) or None,
        ):
            places: dict[object, list[int]] = {}
            for place, new in enumerate(spare):
                if new and key(new):
                    places.setdefault(key(new), []).append(place)
            for index, old in enumerate(self._old):
                if index not in successors and (free := places.get(key(old))):
                    successors[index], spare[place] = self._new[(place := free.pop(0))], None
        for index, old in enumerate(self._old):  # renamed, and extended too
            if index not in successors and old.assertions:
                wider = (new for new in spare if new and set(old.assertions) <= set(new.assertions))
                successors |= {index: found} if (found := next(wider, None)) else {}
        return [(old, successors.get(index)) for index, old in enumerate(self._old)]

    def _read_sources(self) -> None:
        # An assertion that went to another test is not lost.
        gained = Counter(each for case in self._new for each in case.assertions)
        lost = Counter(each for case in self._old for each in case.assertions) - gained
        for old, new in self._successors:
            if not new:
                self._add(old.label, "was deleted", old.source)
            elif old.called and not new.called:
                self._add(old.label, "is not called any more", old.source)
            elif new.skips > old.skips:
                self._add(old.label, "is skipped", old.source, new.source)
            elif len(new.assertions) < len(old.assertions) and any(lost[each] for each in old.assertions):
                self._add(old.label, "lost assertions", old.source, new.source)
        for file in self._files:
            ecosystem = of_source(file.path)
            if focused := [line for line in file.added_lines if ecosystem and re.search(ecosystem.focus, line)]:
                self._add(file.path, "deselects other tests with `only`", new=focused[0])

    def _add_by_name(self, test: str, how: str) -> None:
        """Runners name tests in their own ways, so the source is looked up by the last part."""
        leaf = leaf_of(test)
        pairs = [(old, new) for old, new in self._successors if old.leaf == leaf]
        old, new = next(
            (pair for pair in pairs if pair[0].label == function_of(test)), pairs[0] if pairs else (None, None)
        )
        if not old:
            self._add(function_of(test), how)
        elif new and new.source == old.source:
            self._add(old.label, how, old.source)
        else:
            self._add(old.label, how, old.source, new.source if new else "")

    def _add(self, test: str, how: str, old: str = "", new: str = "") -> None:
        self._found.setdefault(test, Weakening(test=printable(test), how=how, old=excerpt(old), new=excerpt(new)))
