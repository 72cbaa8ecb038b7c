"""Compares the runs of one check on different commits."""

from collections import Counter
from collections.abc import Mapping

from pullwright.core.evidence import CheckResult
from pullwright.core.repo_config import Check
from pullwright.core.text import count
from pullwright.gates.outcome import Outcome, function_of, leaf_of
from pullwright.gates.reports import TestReport


def new_failures(head: Outcome, base: Outcome, moved: Mapping[str, str]) -> list[str]:
    """`moved` maps the paths of renamed files to their new ones."""
    known: Counter[str] = Counter()
    for failure in base.failures.elements():
        path, colon, rest = failure.partition(":")
        known[moved.get(path, path) + colon + rest] += 1
    return list(head.failures - known)


def fails_only_as_the_base(head: Outcome, base: Outcome, moved: Mapping[str, str]) -> bool:
    # Some scripts exit with their number of findings.
    same_ending = head.exit_code == base.exit_code or head.failures.total() < base.failures.total()
    same_ending = same_ending and head.tracebacks <= base.tracebacks
    return head.comparable and base.comparable and same_ending and not new_failures(head, base, moved)


def judge(name: str, check: Check, head: Outcome, base: Outcome | None, moved: Mapping[str, str]) -> CheckResult:
    result = CheckResult(name=name, command=check.run, status="failed", flaky=head.flaky)
    noun = "test" if head.tests else "finding"
    passed = f"{head.tests.passed_count:,} passed" if head.tests else ""
    if head.exit_code is None:
        never_ran = not head.started and not (base and base.started)
        update = {"status": "not_run" if never_ran else "failed", "detail": head.error, "log": head.log}
        return result.model_copy(update=update)
    if head.found_no_tests and (head.passed or not base or base.found_no_tests):
        return result.model_copy(update={"status": "not_run", "detail": "it found no test to run"})
    if head.passed:
        return result.model_copy(update={"status": "passed", "detail": passed})
    if base and fails_only_as_the_base(head, base, moved):
        detail = ", ".join(filter(None, [passed, f"{count(head.failures.total(), noun)} failing as on the base"]))
        return result.model_copy(update={"status": "already_failing", "detail": detail})
    new = new_failures(head, base or Outcome(), moved)
    detail = (
        count(len(new), f"new failing {noun}" if head.tests else f"new {noun}")
        if new
        else f"exit code {head.exit_code}"
    )
    if base and not (base.passed or base.found_no_tests) and not (new and base.comparable):
        detail = f"exit code {head.exit_code}; it does not pass on the base either, and the two cannot be compared"
    return result.model_copy(update={"detail": detail, "failures": tuple(new[:50]), "log": head.log})


def tests_passed(head: Outcome, base: Outcome | None) -> bool:
    """Of a runner whose output we cannot read, the exit code is all that is known."""
    if head.tests:
        return head.tests.passed_count > 0
    return head.passed and not (base and base.tests)


def gained_tests(head: Outcome, base: Outcome) -> bool:
    return bool(head.tests and base.tests and head.tests.passed_count > base.tests.passed_count)


def proving_tests(name: str, before: Outcome, head: Outcome, base: Outcome, *, new_tests: bool) -> list[str]:
    """The tests that fail without the change and pass with it. The check's name stands for some that are not named."""
    if before.passed or before.found_no_tests:
        return []
    if before.exit_code is None:
        hangs = before.started and before.seconds > 2 * head.seconds
        lacks_a_new_program = not before.started and base.started
        if not (hangs or lacks_a_new_program):
            return []
    # Tests that merely cannot load prove something only if they do more than import what is new.
    if not before.failed_tests:
        return [name] if (new_tests or not base.passed) and (head.passed or gained_tests(head, base)) else []
    if not (before.tests and head.tests and (head.passed or head.comparable)):
        return []
    unproven = {*head.failed_tests, *head.tests.skipped, *head.flaky}
    passing = set(map(function_of, head.tests.passed))
    proving = [
        test
        for test in before.tests.failed
        if test not in unproven and (function_of(test) in passing or not head.tests.names_every_test)
    ]
    if gained_tests(head, before) and (new_tests or (base.tests and base.tests.broken)):
        proving += [file for file in before.tests.broken if file not in unproven]
    return list(dict.fromkeys(proving))


def stopped_running(base: TestReport, head: TestReport | None, renamed: Mapping[str, str]) -> list[str] | None:
    """The base's tests that ran there and do not run on the change. None stands for some whose names are unknown."""
    head = head or TestReport()
    if not (base.names_every_test and head.names_every_test):
        return None if head.passed_count + head.failed_count < base.passed_count + base.failed_count else []

    def ran(report: TestReport) -> Counter[str]:
        return Counter(map(function_of, report.passed + report.failed))

    # A failing subtest may be listed beside its test, so only the cases that pass are counted one by one.
    before = Counter(map(function_of, base.passed)) | Counter(set(map(function_of, base.failed)))
    after = ran(head)
    arrived = Counter(map(leaf_of, (after - ran(base)).elements()))
    missing = []
    for test, lost in (before - after).items():
        leaf = leaf_of(test)
        successor = next((name for name in (leaf, renamed.get(leaf)) if name and arrived[name] >= lost), None)
        if successor:
            arrived[successor] -= lost
        else:
            missing.append(test)
    return missing
