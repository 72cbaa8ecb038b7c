"""Which tests fail without the change and pass with it, and why there are none when there are none."""

import re

from pullwright.core.text.plain import listing, named
from pullwright.core.verdicts.evidence import Problem
from pullwright.ecosystems import in_any
from pullwright.ecosystems.reports.report import function_of, leaf_of
from pullwright.gates.checks.outcome import Outcome, Outcomes
from pullwright.gates.checks.selection import new_tests
from pullwright.gates.proof.sides import Sides


def proving_tests(
    name: str, sides: Sides, before: Outcome, head: Outcome, base: Outcome, alone: Outcome | None, *, set_up: bool
) -> list[str]:
    """The tests that fail in `before` and pass on the change. The check's name stands for those that have no names.

    If `before` is a part of the suite, `alone` is the same part on the change.
    """
    after = alone or head
    if not _fails(before, head, base) or (set_up and _lacks_a_package(before, base, sides)):
        return []
    # Tests that merely cannot load prove something only if they do more than import what is new, and then run.
    runs_new_code = sides.adds_test_code and not _all_new_tests_skipped(head, base)
    gains = not after.tests or bool(new_tests(after, before))
    if not before.failed_tests:
        holds = after.passed or (not alone and bool(new_tests(head, base)))
        return [name] if (runs_new_code or not base.passed) and holds and gains else []
    was_broken = bool(base.tests and base.tests.broken)
    return _mended(before, head, after, with_files=gains and (runs_new_code or was_broken))


def _fails(before: Outcome, head: Outcome, base: Outcome) -> bool:
    """A run with no exit code counts only if it hung, or lacked a program that only the new tests need."""
    if before.passed or before.found_no_tests:
        return False
    return before.exit_code is not None or (before.seconds > 2 * head.seconds if before.started else base.started)


def _mended(before: Outcome, head: Outcome, after: Outcome, *, with_files: bool) -> list[str]:
    """`with_files` adds the files that did not load before."""
    if not (before.tests and head.tests and after.tests):
        return []
    unproven = {*head.failed_tests, *head.tests.skipped, *head.flaky, *after.failed_tests}
    passing = set(map(function_of, head.tests.passed)) & set(map(function_of, after.tests.passed))
    tests = [test for test in before.tests.failed if function_of(test) in passing]
    files = before.tests.broken if with_files else ()
    return [each for each in dict.fromkeys([*tests, *files]) if each not in unproven]


def skipped_new_tests(head: Outcomes, base: Outcomes) -> list[str]:
    """Those that no check ran."""
    known = {test for each in base.values() if each.tests for test in each.tests.names}
    ran = {test for each in head.values() for test in (*each.passed_tests, *each.failed_tests)}
    skipped = (test for each in head.values() if each.tests for test in each.tests.skipped)
    return list(dict.fromkeys(test for test in skipped if test not in known and test not in ran))


def unrun_tests(sides: Sides, head: Outcomes, base: Outcomes) -> Problem | None:
    """For a change with no proof: its new tests did not even run."""
    if skipped := skipped_new_tests(head, base):
        return Problem(
            text=f"{_the_new(skipped)} skipped here, so nothing shows that the change works",
            advice="Add a test that runs in this environment, and fails without your change.",
        )
    reports = [each.tests for each in head.values() if each.tests and each.tests.complete]
    if not reports or any(new_tests(head[name], base[name]) for name in head):
        return None
    leaves = {leaf_of(test) for report in reports for test in report.names}
    if unseen := [case.label for case in sides.added_cases if case.leaf not in leaves]:
        return Problem(
            text=f"{_the_new(unseen)} not collected by any check, so nothing shows that the change works",
            advice="Put your test where the repository's test command finds it, under a name that it takes for a test.",
        )
    return None


def no_proof(sides: Sides, before: Outcomes) -> Problem:
    if error := next((outcome.error for outcome in before.values() if outcome.error), None):
        return Problem(text=f"the new tests could not be run without the change ({error})")
    situation = "None of your tests fails for want of your change" if sides.tests else "You changed no test"
    return Problem(
        text="no test fails before the change",
        advice=f"{situation}, so nothing shows that it works. Add a test that fails without it and passes now.",
    )


def _the_new(tests: list[str]) -> str:
    names = listing([named(each) for each in tests])
    return f"the new test {names} was" if len(tests) == 1 else f"the new tests {names} were"


def _all_new_tests_skipped(head: Outcome, base: Outcome) -> bool:
    return bool(skipped_new_tests({"": head}, {"": base})) and not new_tests(head, base)


def _lacks_a_package(before: Outcome, base: Outcome, sides: Sides) -> bool:
    """A test that fails on the base only for want of a package that the change installs proves nothing."""
    if not before.tests or set(before.tests.failed) - set(base.failed_tests):
        return False
    own = {part.partition(".")[0] for path in sides.paths for part in path.split("/")}
    missing = _missing_packages(before.log) - _missing_packages(base.log)
    return bool(missing) and not missing & own


def _missing_packages(log: str) -> set[str]:
    return {"".join(filter(None, found.groups())) for found in re.finditer(in_any("missing_package"), log)}
