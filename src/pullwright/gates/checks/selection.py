"""Which part of a suite is worth running on the trees that mix one commit's code with the other's tests.

A selection only saves time. Where it shows less than is needed, or anything unexpected, the whole suite runs.
"""

import re
from collections.abc import Sequence

from pullwright.core.repository.change import ChangedFile
from pullwright.ecosystems import in_any, of_source
from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.report import leaf_of
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.proof.sides import Sides

WORTH_IT_FROM = 1.5  # seconds; a quicker suite runs whole, which shows a little more
MOST_TESTS = 300


def is_slow(outcome: Outcome) -> bool:
    return bool(outcome.tests) and outcome.seconds >= WORTH_IT_FROM


def new_tests(head: Outcome, base: Outcome) -> list[str]:
    """Those that pass on the change, and did not on the base."""
    known = set(base.passed_tests)
    return [test for test in dict.fromkeys(head.passed_tests) if test not in known]


def for_the_proof(sides: Sides, head: Outcome, base: Outcome) -> Selection | None:
    """The tests that are likely to fail without the change: the new, the mended and the edited."""
    if not is_slow(head):
        return None
    edited = {case.leaf for case in sides.changed_cases}
    tests = list(dict.fromkeys([*new_tests(head, base), *(t for t in head.passed_tests if leaf_of(t) in edited)]))
    files = tuple(file.path for file in sides.tests if file.new and _is_module(sides, file))
    if tests:
        return Selection(tests=tuple(tests[:MOST_TESTS]), files=files)
    return Selection(files=files, whole_files=True) if len(files) == len(sides.tests) else None


def for_the_old_tests(sides: Sides, head: Outcome) -> Selection | None:
    """The files in which an existing test was edited. Empty means run nothing, and None means run everything."""
    if not is_slow(head) or not all(_stands_alone(sides, file) for file in sides.tests):
        return None  # A helper, a fixture or a snapshot may bear on any test.
    edited = [file.old.path for file in sides.tests if file.old and not _only_adds_tests(file)]
    return Selection(files=tuple(edited), whole_files=True)


def for_repeating(outcome: Outcome, failures: Sequence[str]) -> Selection | None:
    named = outcome.tests and outcome.comparable and 0 < len(failures) <= MOST_TESTS
    if not (is_slow(outcome) and named and outcome.tests and set(failures) <= set(outcome.tests.failed)):
        return None
    return Selection(tests=tuple(dict.fromkeys(failures)))


def _is_module(sides: Sides, file: ChangedFile) -> bool:
    return not sides.is_test(file.path) or all(map(in_any("test_modules").fullmatch, file.paths))


def _stands_alone(sides: Sides, file: ChangedFile) -> bool:
    ecosystem = of_source(file.path)
    patches = ecosystem and any(re.search(ecosystem.patches, line) for line in file.added_lines)
    return _is_module(sides, file) and not patches


def _only_adds_tests(file: ChangedFile) -> bool:
    ecosystem = of_source(file.path)
    return bool(ecosystem and file.new and len(file.paths) == 1 and ecosystem.only_adds_tests(file))
