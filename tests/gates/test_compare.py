"""Whose fault a failing check is."""

from pullwright.core.repo_config import Check
from pullwright.ecosystems.reports.report import TestReport
from pullwright.gates.compare import is_environments_fault
from pullwright.gates.health import why_unusable
from pullwright.gates.outcome import Outcome

BROKE_OFF = Outcome(exit_code=1, whole=False, tests=TestReport(passed=("a", "b"), failed=("c",)))


def test_a_chain_that_breaks_off_alike_is_the_environments():
    assert is_environments_fault(BROKE_OFF, BROKE_OFF)


def test_stopping_the_tests_that_ran_on_the_base_is_the_changes():
    assert not is_environments_fault(Outcome(exit_code=2, whole=False, tests=TestReport(broken=("a.py",))), BROKE_OFF)


def test_a_failed_set_up_names_what_it_could_not_fetch():
    log = "npm error 403 Forbidden - GET https://files.invalid/a.tgz\nnpm error In most cases, you\nsee\nthe log"
    assert "files.invalid/a.tgz" in why_unusable(Outcome(error="set-up failed", unprepared=True, log=log))


def test_a_check_with_no_time_limit_can_be_stored():
    check = Check(run="a", timeout=float("inf"))
    assert Check.model_validate_json(check.model_dump_json()) == check
