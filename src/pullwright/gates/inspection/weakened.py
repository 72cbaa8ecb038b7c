"""Finds weakened tests, and those that now expect something else: from their source, and from what ran."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from pullwright.core.repository.change import ChangedFile
from pullwright.core.text.plain import printable
from pullwright.core.verdicts.evidence import Expectation, Weakening
from pullwright.ecosystems import of_source
from pullwright.ecosystems.cases import Case
from pullwright.ecosystems.reports.report import function_of, leaf_of
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.inspection.expectations import asserts_as_much, changed, excerpt, is_loosened
from pullwright.gates.proof.compare import stopped_running
from pullwright.gates.proof.sides import cases_in

_ASSERTING = re.compile(r"(?i)assert|expect|equal|raises|throws|error|^to[A-Z]")
ALIKE = 0.6  # how much of its text a test that was renamed and edited must keep
# What shows two versions to be one test, the surest first.
_SAME_TEST: tuple[Callable[[Case], object], ...] = (
    lambda case: (case.label, case.body),
    lambda case: case.label,
    lambda case: (case.leaf, case.body),
    lambda case: case.body,
    lambda case: case.leaf,
    lambda case: frozenset(case.assertions),
)


class _WithoutTheChange:
    """The failing runs of the change's tests on the base's code."""

    def __init__(self, runs: Sequence[Outcome]) -> None:
        self.unloadable = any(not each.tests or each.tests.broken or not each.tests.failed for each in runs)
        self.failing_leaves = {leaf_of(test) for each in runs if each.tests for test in each.tests.failed}
        self._passing = {function_of(test) for each in runs for test in each.passed_tests}

    def hides(self, test: str) -> bool:
        """Whether it may be among those that did not load."""
        return self.unloadable and function_of(test) not in self._passing


class Weakenings:
    """Collects them, naming each test once."""

    def __init__(self, test_files: Sequence[ChangedFile]) -> None:
        self._files = test_files
        self._old = [case for file in test_files if file.old for case in cases_in(file.old.path, file.old_text)]
        self._new = [case for file in test_files if file.new for case in cases_in(file.new.path, file.new_text)]
        self._rewritten: list[Case] = []  # These count as deleted, unless their expectation is seen to have changed.
        self._successors = self._match()
        self._by_leaf: dict[str, list[tuple[Case, Case | None]]] = {}
        for pair in self._successors:
            self._by_leaf.setdefault(pair[0].leaf, []).append(pair)
        self._changed: dict[str, Expectation] = {}
        self._found: dict[str, Weakening] = {}
        self._read_sources()

    @property
    def found(self) -> list[Weakening]:
        for old in self._rewritten:
            if old.label not in self._changed:
                self._add(old.label, "was deleted", old.source)
        return list(self._found.values())

    @property
    def expectations(self) -> list[Expectation]:
        return [each for test, each in self._changed.items() if test not in self._found]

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
            how = "is skipped" if test in skipped else "runs on the base and not, or not wholly, here"
            self._add_by_name(test, how)

    def from_old_tests(self, name: str, old: Outcome, base: Outcome, head: Outcome, before: Iterable[Outcome]) -> None:
        """`old` is the run of the base's tests on the change's code, and `before` has the opposite ones."""
        if old.passed or old.found_no_tests or not (head.passed or head.comparable):
            return
        without = _WithoutTheChange([each for each in before if each.exit_code is not None and not each.passed])
        broken = set(old.tests.broken if old.tests else ())
        for test in sorted(set(old.failed_tests) - {*head.failed_tests, *head.flaky}):
            is_explained = (
                without.hides(test) and self._edited() if test in broken else self._expects_else(test, without)
            )
            if not is_explained:
                self._add_by_name(test, "fails on this change as the base has it")
        if not old.failed_tests:
            self._from_unnamed_failure(name, old, base, without)

    def _from_unnamed_failure(self, name: str, old: Outcome, base: Outcome, without: _WithoutTheChange) -> None:
        edited = next(((file.old_text, file.new_text) for file in self._files if file.old), ())
        if (base.passed or edited) and not (old.started and without.unloadable and self._edited()):
            why = f" ({old.error})" if old.error else ""
            self._add(name, f"fails on this change with the base's tests{why}", *edited)

    def _expects_else(self, test: str, without: _WithoutTheChange) -> bool:
        """Of an old test that fails on the change: whether its new form fails on the base, and asserts as much."""
        old, new = self._versions(test)
        if old and not (new and asserts_as_much(old, new)):
            return False
        if not without.hides(test) and without.failing_leaves.isdisjoint([leaf_of(test), new and new.leaf]):
            return False
        label = old.label if old else function_of(test)
        versions = [(old.source, new.source)] if old and new and old.source != new.source else self._data_of(old)
        if versions:
            self._changed[label] = changed(label, versions)
        return bool(versions)

    def _data_of(self, old: Case | None) -> list[tuple[str, str]]:
        """Both versions of the edited files that may hold what it expects: a table, a helper or a snapshot."""
        edited = [file for file in self._files if file.old and file.new]
        own = [file for file in edited if old and file.paths[0] == old.path and _loses_lines(file)]
        files = own or [file for file in edited if _loses_lines(file) or not of_source(file.path)]
        return [(each.old_text, each.new_text) for each in files]

    def _edited(self) -> bool:
        """Where neither commit's tests load on the other's code, each edited test has changed what it expects."""
        pairs = [(old, new) for old, new in self._successors if new and old.body != new.body]
        if not all(asserts_as_much(old, new) for old, new in pairs):
            return False
        self._changed |= {old.label: changed(old.label, [(old.source, new.source)]) for old, new in pairs}
        files = [] if pairs else [file for file in self._files if file.old and file.new and _loses_lines(file)]
        self._changed |= {each.path: changed(each.path, [(each.old_text, each.new_text)]) for each in files}
        return bool(pairs or files)

    def _match(self) -> list[tuple[Case, Case | None]]:
        """Pair each old test with what became of it: in place, moved, or renamed."""
        old, spare = dict(enumerate(self._old)), dict(enumerate(self._new))
        successors: dict[int, Case] = {}
        for key in _SAME_TEST:
            successors |= _take_equal(old, spare, key)
        successors |= _take_extended(old, spare.values())
        known = {case.label for case in (*self._old, *successors.values())}
        unknown = [new for new in spare.values() if new.label not in known]
        for index, case in old.items():  # renamed, because its name stated what it expected
            if found := next((new for new in unknown[:50] if _is_like(case, new)), None):
                successors[index] = found
                unknown.remove(found)
                self._rewritten.append(case)
        return [(case, successors.get(index)) for index, case in enumerate(self._old)]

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
            elif is_loosened(old, new) and any(lost[each] for each in old.assertions):
                self._add(old.label, "asserts less exactly", old.source, new.source)
        for file in self._files:
            ecosystem = of_source(file.path)
            if focused := [line for line in file.added_lines if ecosystem and re.search(ecosystem.focus, line)]:
                self._add(file.path, "deselects other tests with `only`", new=focused[0])

    def _versions(self, test: str) -> tuple[Case | None, Case | None]:
        """Runners name tests in their own ways, so the source is looked up by the last part."""
        pairs = self._by_leaf.get(leaf_of(test), [])
        return next((pair for pair in pairs if pair[0].label == function_of(test)), pairs[0] if pairs else (None, None))

    def _add_by_name(self, test: str, how: str) -> None:
        old, new = self._versions(test)
        if not old:
            self._add(function_of(test), how)
        elif new and new.source == old.source:
            self._add(old.label, how, old.source)
        else:
            self._add(old.label, how, old.source, new.source if new else "")

    def _add(self, test: str, how: str, old: str = "", new: str = "") -> None:
        self._found.setdefault(test, Weakening(test=printable(test), how=how, old=excerpt(old), new=excerpt(new)))


def _take_equal(old: dict[int, Case], new: dict[int, Case], key: Callable[[Case], object]) -> dict[int, Case]:
    """Pairs the tests whose keys are equal and not empty, and removes them from both tables."""
    places = defaultdict[object, list[int]](list)
    for place, case in new.items():
        places[key(case)].append(place)
    found = {}
    for index, case in list(old.items()):
        if key(case) and (free := places[key(case)]):
            found[index] = new.pop(free.pop(0))
            del old[index]
    return found


def _take_extended(old: dict[int, Case], new: Iterable[Case]) -> dict[int, Case]:
    """Pairs an old test with a new one that has all its assertions, and removes it from the table."""
    asserting = defaultdict[str, list[Case]](list)
    for case in new:
        for assertion in set(case.assertions):
            asserting[assertion].append(case)
    found = {}
    for index, case in list(old.items()):
        fewest = min((asserting[each] for each in case.assertions), key=len, default=[])
        if wider := next((each for each in fewest if set(case.assertions) <= set(each.assertions)), None):
            found[index] = wider
            del old[index]
    return found


def _is_like(old: Case, new: Case) -> bool:
    """It calls what the old one called, and reads much the same."""
    calls = [
        {name for name in re.findall(r"(\w+)\(", case.source.replace(case.leaf, "", 1)) if not _ASSERTING.search(name)}
        for case in (old, new)
    ]
    if old.path != new.path or not calls[0] <= calls[1] or not asserts_as_much(old, new):
        return False
    words = (re.findall(r"\w+", case.source)[:1000] for case in (old, new))
    return difflib.SequenceMatcher(None, next(words), next(words), autojunk=False).ratio() >= ALIKE


def _loses_lines(file: ChangedFile) -> bool:
    return bool(Counter(file.old_text.splitlines()) - Counter(file.new_text.splitlines()))
