"""One round of the challenge, on one commit: the earlier tests, tests from the task alone, then tests from the diff."""

from collections.abc import Iterable

from pullwright.core.errors import BudgetSpent, GitError, LimitReached, ModelError, SandboxError
from pullwright.core.repository.change import Change
from pullwright.core.text.plain import one_line
from pullwright.core.threads.thread import Candidate, Thread
from pullwright.core.verdicts.challenge import Challenge, ChallengeTest, Finding
from pullwright.core.verdicts.challenge_report import HandIn
from pullwright.core.verdicts.evidence import Verdict
from pullwright.gates.model_tests.challenge_rules import tries_other_inputs
from pullwright.gates.model_tests.challenge_trials import Trials
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.workflows.change.challenge.challenger import Challenger
from pullwright.workflows.change.challenge.vetting import Task, Vetting, as_test, opinions

NO_REPORT = "The challenger ended without a report."


def carried(earlier: Challenge | None, thread: Thread, *, same_task: bool) -> list[ChallengeTest]:
    """The earlier tests that apply to the next commit. Open and withdrawn ones always do, even after a follow-up."""
    if not earlier:
        return []
    tests = list(earlier.tests)
    if any(each.commit == earlier.commit for each in thread.published):
        # Once a test has been published in the suite, a person may ask for it to be changed like any other.
        settled = {"state": "passes", "found_in": "", "in_suite": False}
        tests = [each.model_copy(update=settled) if each.in_suite else each for each in tests]
    return [each for each in tests if each.found_in or (each.stands and same_task)]


class Round:
    def __init__(
        self, challenger: Challenger, trials: Trials, mirror: Mirror, change: Change, task: Task, candidate: Candidate
    ) -> None:
        self._challenger, self._trials, self._mirror = challenger, trials, mirror
        self._change, self._task, self._candidate = change, task, candidate
        self._tests: dict[str, ChallengeTest] = {}
        self._findings: tuple[Finding, ...] = ()

    async def play(self, tests: Iterable[ChallengeTest], *, blind: bool, attacks: bool) -> Challenge:
        """The change has the gates' evidence, and is not lost because the challenge cannot finish."""
        tests, unfinished, failed = list(tests), "", False
        for is_last in (False, True):  # A sandbox may die with its machine, or because this process is being ended.
            self._tests = {each.path: _not_run_yet(each) for each in tests}
            try:
                unfinished, failed = await self._play(tests, blind=blind, attacks=attacks), False
            except BudgetSpent:
                raise
            except (ModelError, LimitReached, SandboxError, GitError) as error:
                unfinished, failed = str(error), True
                if isinstance(error, SandboxError | GitError) and not is_last:
                    continue
            break
        commit = self._change.commit
        tests = [
            each.model_copy(update={"found_in": each.found_in or commit}) if each.state == "open" else each
            for each in self._tests.values()
        ]
        return Challenge(
            commit=commit,
            tests=tuple(tests),
            findings=self._findings,
            unfinished=unfinished,
            repairable=not failed and any(each.state == "open" for each in tests),
        )

    def verdict_after(self, challenge: Challenge) -> Verdict:
        """A special case is cleared by a test of other inputs that needs the change, and never by a model's word."""
        verdict = self._candidate.verdict
        sources = {file.path: file for file in self._change.files}

        def is_cleared(place: str) -> bool:
            path, _, number = place.rpartition(":")
            lines = sources[path].new_text.split("\n") if path in sources else []
            line = "".join(lines[int(number) - 1 : int(number)])
            return bool(line) and not challenge.open and tries_other_inputs(challenge.tests, line)

        special_cases = tuple(each for each in verdict.special_cases if not is_cleared(each))
        return challenge.applied_to(verdict.model_copy(update={"special_cases": special_cases}))

    async def _play(self, earlier: list[ChallengeTest], *, blind: bool, attacks: bool) -> str:
        """Returns why it is unfinished, if it is."""
        for test in earlier:
            if test.state != "withdrawn":
                self._tests[test.path] = await self._trials.run(test)
        if not attacks:
            return ""
        if blind:
            base = self._change.base
            vetting = Vetting(self._mirror, self._task, base, (await self._mirror.files(base)).paths)
            await self._try(await self._challenger.write_blind(self._task, vetting) or HandIn())
        vetting = await self._vetting()
        given = await self._challenger.attack(self._task, self._candidate, vetting.earlier, vetting)
        if not given:
            return NO_REPORT
        self._findings = opinions(given)
        reasons = {each.path: one_line(each.reason, 300) for each in given.withdrawn}
        for test in self._tests.values():
            if test.path in reasons and test.state not in ("passes", "mended", "withdrawn"):
                self._tests[test.path] = test.model_copy(update={"state": "withdrawn", "reason": reasons[test.path]})
        await self._try(given)
        fix, _ = await vetting.fixed(given.fix)
        for test in self._tests.values():
            if fix and test.state == "suspected":
                self._tests[test.path] = await self._trials.with_fix(test, fix)
        return ""

    async def _try(self, given: HandIn) -> None:
        vetting = await self._vetting()
        for test in map(as_test, given.tests):
            if not (why := vetting.why_refused(test)):
                self._tests[test.path] = await self._trials.run(test)
            elif test.path not in self._tests:  # It was written without the diff, which may have taken its path.
                self._tests[test.path] = test.model_copy(update={"why": why})

    async def _vetting(self) -> Vetting:
        commit = self._change.commit
        taken = (await self._mirror.files(commit)).paths
        return Vetting(self._mirror, self._task, commit, taken, self._change.paths, list(self._tests.values()))


def _not_run_yet(test: ChallengeTest) -> ChallengeTest:
    """What holds of an earlier test if it cannot be run on this commit."""
    if test.state == "withdrawn":
        return test
    if test.found_in:
        why = "showed a fault in an earlier commit, and could not be run on this one"
        return test.model_copy(update={"state": "open", "why": why, "in_suite": False})
    return test.model_copy(update={"state": "set_aside", "why": "could not be run on this commit"})
