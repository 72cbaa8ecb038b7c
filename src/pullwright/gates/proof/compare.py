"""Compares the runs of one check on the base and on the change."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from pullwright.core.repository.config import Check
from pullwright.core.text.plain import count
from pullwright.core.verdicts.evidence import CheckResult
from pullwright.ecosystems.reports.report import TestReport, function_of, leaf_of
from pullwright.gates.checks.outcome import Outcome


def new_failures(head: Outcome, base: Outcome, moved: Mapping[str, str]) -> list[str]:
    """`moved` maps the paths of renamed files to their new ones."""
    known: Counter[str] = Counter()
    for failure in base.failures.elements():
        path, colon, rest = failure.partition(":")
        known[moved.get(path, path) + colon + rest] += 1
    return list(head.failures - known)


def fails_only_as_the_base(head: Outcome, base: Outcome, moved: Mapping[str, str]) -> bool:
    # Some scripts exit with their number of findings. But where the base exits with 0, another step has failed anew.
    counts_fewer = bool(base.exit_code) and head.failures.total() < base.failures.total()
    same_ending = (head.exit_code in (0, base.exit_code) or counts_fewer) and head.crashes <= base.crashes
    return head.comparable and base.comparable and same_ending and not new_failures(head, base, moved)


def is_environments_fault(head: Outcome, base: Outcome) -> bool:
    """Whether the check works on neither commit, so that its failure says nothing about the change."""
    if head.passed or not base.is_hopeless:
        return False
    if base.passed_tests and not head.passed_tests:
        return False  # It broke off on the base, but the change has stopped the tests that ran there.
    return not (head.passed_tests and (head.comparable or new_failures(head, base, {})))


def judge(name: str, check: Check, head: Outcome, base: Outcome, moved: Mapping[str, str]) -> CheckResult:
    result = partial(CheckResult, name=name, command=check.run, flaky=head.flaky)
    if head.exit_code is None:
        return result(status="failed" if head.started or base.started else "not_run", detail=head.error, log=head.log)
    if head.tests and head.found_no_tests and (head.passed or _is_as_empty(head, base)):
        skipped = len(head.tests.skipped)
        detail = f"it ran no test, and skipped {skipped:,}" if skipped else "it found no test to run"
        return result(status="not_run", detail=detail)
    if head.passed:
        return result(status="passed", detail=head.counts)
    if fails_only_as_the_base(head, base, moved):
        failing = f"{count(head.failures.total(), 'test' if head.tests else 'finding')} failing as on the base"
        return result(status="already_failing", detail=", ".join(filter(None, [head.counts, failing])))
    new = new_failures(head, base, moved)
    return result(status="failed", detail=_how_it_fails(head, base, len(new)), failures=tuple(new[:50]), log=head.log)


def _how_it_fails(head: Outcome, base: Outcome, new: int) -> str:
    ending = f"exit code {head.exit_code}" if head.exit_code else head.why_partial or "it reports failures"
    if not (base.passed or base.found_no_tests or (new and base.comparable)):
        why = head.why_partial or base.why_partial or ending
        return f"it does not pass on the base either, and the two cannot be compared: {why}"
    return count(new, "new failing test" if head.tests else "new finding") if new else ending


def _is_as_empty(head: Outcome, base: Outcome) -> bool:
    """Some runners fail when they find no test. That excuses no failure which may be of another step."""
    return head.whole and base.found_no_tests and not base.passed and head.exit_code == base.exit_code


def tests_passed(head: Outcome, base: Outcome) -> bool:
    """Of a runner that gives no report, the exit code is all that is known."""
    return bool(head.passed_tests) if head.tests else head.passed and not base.tests


def stopped_running(base: TestReport, head: TestReport | None, renamed: Mapping[str, str]) -> list[str]:
    """The base's tests that ran there and do not run on the change."""
    head = head or TestReport()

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
