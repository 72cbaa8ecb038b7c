"""What the gates found. Only our own code writes these values."""

from typing import Literal

from pullwright.core.record import Record
from pullwright.core.text import listing, one_line

CheckStatus = Literal["passed", "failed", "already_failing", "not_run"]
UNTOUCHED = "none of its paths changed"
AWAITS_CI = "awaiting the forge's CI"


class CheckRun(Record):
    """How a check went on one tree, before any comparison."""

    status: Literal["passed", "failed", "not_run"]
    summary: str
    log: str


class CheckResult(Record):
    name: str
    command: str
    status: CheckStatus
    detail: str = ""
    failures: tuple[str, ...] = ()  # the tests or findings that are new
    flaky: tuple[str, ...] = ()
    log: str = ""
    narrowed: bool = False  # Without the change, only the tests that it adds or edits were run.
    before: CheckRun | None = None  # on the base
    with_new_tests: CheckRun | None = None  # the change's tests on the base's code
    after: CheckRun | None = None


class Weakening(Record):
    test: str
    how: str
    old: str = ""
    new: str = ""


class Problem(Record):
    """One thing that stands between a change and `verified`."""

    text: str  # for people
    advice: str = ""  # for the agent; empty when it can do nothing about it


class DiffSize(Record):
    files: int = 0
    added: int = 0
    removed: int = 0


class Verdict(Record):
    checks: tuple[CheckResult, ...] = ()
    fails_before: bool = False
    proving_tests: tuple[str, ...] = ()
    needs_proof: bool = True
    changes_code: bool = True  # of the latest commit; False for docs, comments and tests alone
    weakened: tuple[Weakening, ...] = ()
    problems: tuple[Problem, ...] = ()
    publishable: bool = True
    changed_tests: tuple[str, ...] = ()
    size: DiffSize = DiffSize()
    warning: str = ""  # what limits all the rest; a report leads with it
    notes: tuple[str, ...] = ()  # ours, on how the commit was made
    source: str = ""  # where the set-up and the checks came from, unless they were written for us
    environment: tuple[str, ...] = ()  # whole sentences: how ours differs from what the repository asks for
    configuration: str = ""  # as TOML, if a model worked it out
    skipped_tests: tuple[str, ...] = ()  # of those that the change adds
    stopped_early: bool = False  # A check failed, so nothing more was run.

    @property
    def remarks(self) -> list[str]:
        """What a reader should know besides the gaps, in whole sentences."""
        tests = listing([one_line(each, 120) for each in self.skipped_tests])
        skipped = (
            [f"Of the new tests, these were skipped and show nothing: {tests}."] if tests and self.fails_before else []
        )
        source = [f"The set-up and checks are from {self.source}."] if self.source else []
        return [*skipped, *source, *self.environment, *self.notes]

    @property
    def gaps(self) -> list[str]:
        """Everything that is missing, in words."""
        weakened = [f"a test was weakened: {each.test} {each.how}" for each in self.weakened]
        return [problem.text for problem in self.problems] + weakened

    @property
    def shortfall(self) -> str:
        """The first gaps, as a sentence."""
        gaps = self.gaps
        return "; ".join(gaps[:5]) + (f"; and {len(gaps) - 5} more." if len(gaps) > 5 else ".")

    @property
    def verified(self) -> bool:
        return not self.gaps
