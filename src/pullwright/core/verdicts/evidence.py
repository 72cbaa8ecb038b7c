"""What the gates found. Only our own code writes these values."""

from typing import Literal

from pullwright.core.record import Record
from pullwright.core.text.plain import listing, named, one_line
from pullwright.core.verdicts.protection import Protection

CheckStatus = Literal["passed", "failed", "already_failing", "not_run"]
Grade = Literal["verified", "checked", "unverified"]
UNTOUCHED = "none of its paths changed"
AWAITS_CI = "awaiting the forge's CI"
EXCUSED = "it does not work here, on the base either"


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


class Expectation(Record):
    """An old test that now expects something else, and still asserts as much."""

    test: str
    old: str = ""  # only the lines that differ
    new: str = ""
    reason: str = ""  # the author's words, which nobody has checked
    accepted_by: str = ""
    digest: str = ""  # of the whole edit. A reason and an acceptance hold for as long as it stays the same.


class Problem(Record):
    """One thing that makes a change `unverified`."""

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
    left_out: tuple[str, ...] = ()  # whole sentences on what looks like work, and is not in the commit
    source: str = ""  # where the set-up and the checks came from, unless they were written for us
    environment: tuple[str, ...] = ()  # whole sentences: how ours differs from what the repository asks for
    configuration: str = ""  # as TOML, if a model worked it out
    skipped_tests: tuple[str, ...] = ()  # of those that the change adds
    stopped_early: bool = False  # A check failed, so nothing more was run.
    protection: Protection | None = None  # None if the code was not broken on purpose
    expectations: tuple[Expectation, ...] = ()
    special_cases: tuple[str, ...] = ()  # as path:line, where the code compares against a new test's own inputs
    disputed: tuple[str, ...] = ()  # the challenge's tests that showed a change of behaviour, and were then withdrawn
    accepted_doubts: tuple[str, ...] = ()  # those of the last two that a person has judged to be right
    accepted_by: str = ""
    unproven: str = ""  # why the tests that fail before do not vouch for all of it
    missed_pins: tuple[str, ...] = ()  # the toolchains, as in "Node 18", that were asked for and could not be given
    unjudged: tuple[str, ...] = ()  # the paths whose edits are not in the commit that was checked

    @property
    def left_to_ci(self) -> list[str]:
        """What CI will try, and we could not."""
        return [*(named(each.name) for each in self.checks if each.detail in (AWAITS_CI, EXCUSED)), *self.missed_pins]

    @property
    def remarks(self) -> list[str]:
        """What a reader should know besides the gaps, in whole sentences."""
        tests = listing([named(each) for each in self.skipped_tests])
        skipped = (
            [f"Of the new tests, these were skipped and show nothing: {tests}."] if tests and self.fails_before else []
        )
        source = [f"The set-up and checks are from {self.source}."] if self.source else []
        doubts = listing([named(each) for each in self.accepted_doubts])
        accepted = [f"{one_line(self.accepted_by, 80)} accepted {doubts}."] if doubts else []
        return [*accepted, *skipped, *source, *self.environment, *self.notes]

    @property
    def gaps(self) -> list[str]:
        """Everything that is missing, in words."""
        weakened = [f"a test was weakened: {named(each.test)} {each.how}" for each in self.weakened]
        return [problem.text for problem in self.problems] + weakened

    @property
    def shortfall(self) -> str:
        """The first gaps, as a sentence."""
        gaps = self.gaps
        return "; ".join(gaps[:5]) + (f"; and {len(gaps) - 5} more." if len(gaps) > 5 else ".")

    @property
    def unaccepted(self) -> list[Expectation]:
        return [each for each in self.expectations if not each.accepted_by]

    @property
    def to_accept(self) -> list[str]:
        """What holds the pull request back until a person approves it, in words."""
        tests = listing([named(each.test) for each in self.unaccepted])
        points = [f"it changes what an existing test expects ({tests})"] if tests else []
        if places := listing([named(each) for each in self.special_cases if each not in self.accepted_doubts]):
            points.append(f"the code compares against its new test's own inputs ({places})")
        if tests := listing([named(each) for each in self.disputed if each not in self.accepted_doubts]):
            points.append(f"it changes behaviour that a withdrawn test of the challenge relied on ({tests})")
        return points

    @property
    def to_judge(self) -> list[str]:
        """What only a person can decide, in words."""
        points = self.to_accept
        if self.unjudged:
            points.append(f"it was judged without the edits to {listing([named(each) for each in self.unjudged])}")
        if self.unproven:
            points.append(self.unproven)
        elif not self.fails_before:
            points.append("no test shows a difference")
        elif not self.needs_proof:
            points.append("it is not submitted as a fix or a feature")
        return points

    @property
    def status(self) -> Grade:
        return "unverified" if self.gaps else "checked" if self.to_judge else "verified"

    @property
    def verified(self) -> bool:
        return self.status == "verified"

    @property
    def ready(self) -> bool:
        """Whether its pull request may stop being a draft. That no test shows a difference does not hold it back."""
        return not (self.gaps or self.to_accept)

    @property
    def awaits_acceptance(self) -> bool:
        """Whether a person's `approve` would make it ready."""
        return bool(self.to_accept) and not self.gaps

    @property
    def headline(self) -> str:
        """The first line of a result, where its status needs one."""
        if self.gaps:
            return f"Unverified: {self.shortfall}"
        return f"Checked, and a person must judge it: {'; '.join(self.to_judge)}." if self.to_judge else ""

    def accepted(self, person: str) -> "Verdict":
        expectations = (
            each.model_copy(update={"accepted_by": each.accepted_by or person}) for each in self.expectations
        )
        doubts = (*self.special_cases, *self.disputed)
        by = self.accepted_by if set(doubts) <= set(self.accepted_doubts) else person
        update = {"expectations": tuple(expectations), "accepted_doubts": doubts, "accepted_by": by}
        return self.model_copy(update=update)

    def keeping_acceptance(self, earlier: "Verdict") -> "Verdict":
        """For a commit that leaves the doubted code as it was."""
        return self.model_copy(update={"accepted_doubts": earlier.accepted_doubts, "accepted_by": earlier.accepted_by})
