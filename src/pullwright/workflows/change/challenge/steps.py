"""What the change workflow asks of the challenge."""

import contextlib
import shlex
from collections.abc import Sequence

from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Emit, GatesFinished, SelfReviewed, StepStarted
from pullwright.core.threads.thread import Candidate, Thread
from pullwright.core.verdicts.challenge import Challenge, ChallengeTest
from pullwright.core.verdicts.evidence import Verdict
from pullwright.gates.model_tests.challenge_trials import Trials
from pullwright.gates.model_tests.reproduction import Reproducer
from pullwright.repo.disk import Disk
from pullwright.repo.environments.environments import Environments
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.workflows.change.challenge.challenger import Challenger
from pullwright.workflows.change.challenge.round import Round, carried
from pullwright.workflows.change.challenge.vetting import Task
from pullwright.workflows.preparing.agents import Agents


class Challenges:
    def __init__(
        self, disk: Disk, secrets: Secrets, environments: Environments, tree: ThreadTree, agents: Agents, emit: Emit
    ) -> None:
        self._disk, self._secrets, self._store, self._emit = disk, secrets, disk.store, emit
        self._environments, self._mirror, self._tree, self._agents = environments, environments.mirror, tree, agents

    async def challenge(
        self, thread: Thread, profile: Profile, candidate: Candidate, earlier: Challenge | None, *, is_new: bool
    ) -> Candidate:
        """Unless the agent's work `is_new` since the `earlier` challenge, only that one's tests are run."""
        unheard = {each.id for each in await self._store.messages(thread.id, undelivered=True)}  # by the agent, as yet
        messages = [each for each in await self._store.messages(thread.id) if each.text and each.id not in unheard]
        task = Task([each for each in messages if not (each.ours or each.upkeep)], candidate.plan)
        playing = await self._round(thread, profile, candidate, task)
        stored = None if earlier else await self._latest(thread)
        if stored and stored.commit == candidate.commit:  # A crash came between its event and the end of the step.
            challenge = stored
        else:
            await self._emit(StepStarted(step="challenge"))
            is_upkeep = candidate.update == "alone" or any(each.upkeep for each in messages[-1:])
            earlier = _of_this_branch(earlier or stored, thread)
            skipped = why_skipped(candidate.verdict, thread.published, upkeep=is_upkeep)
            challenge = await _play(playing, thread, candidate, task, earlier, skipped, is_new=is_new)
            repairable = {"repairable": challenge.repairable and not is_upkeep}
            challenge = Challenge.model_validate(self._secrets.redact_all(challenge.model_dump() | repairable))
            await self._emit(SelfReviewed(commit=candidate.commit, review=challenge))
        if (verdict := playing.verdict_after(challenge)) != candidate.verdict:
            await self._emit(GatesFinished(commit=candidate.commit, verdict=verdict))  # Views show the last of these.
        return candidate.model_copy(update={"review": challenge, "verdict": verdict})

    async def add_to_the_work(self, profile: Profile, tests: Sequence[ChallengeTest]) -> None:
        """A file that does not arrive is noticed as missing from the next commit."""
        sandbox = (await self._tree.open(profile)).sandbox
        for test in tests:
            with contextlib.suppress(OSError):
                await sandbox.upload(test.path, test.content.encode())
            path = shlex.quote(test.path)
            await sandbox.run(f"! git check-ignore -q -- {path} || git add -f -- {path}", timeout=60)
        await self._tree.save()

    async def _round(self, thread: Thread, profile: Profile, candidate: Candidate, task: Task) -> Round:
        change = await self._mirror.change(thread.start, candidate.commit)
        set_up = profile.needs_setup(change.paths)
        reproducer = Reproducer(f"gates-{thread.id}", self._environments, profile, self._emit, set_up=set_up)
        trials = Trials(reproducer, self._mirror, profile.checks, change, task.text)
        challenger = Challenger(self._disk, self._secrets, self._tree, self._agents, self._emit, thread, profile)
        return Round(challenger, trials, self._mirror, change, task, candidate)

    async def _latest(self, thread: Thread) -> Challenge | None:
        """Of an earlier run, which may have stopped in the middle of a repair."""
        event = await self._store.latest_event(thread.id, "self_reviewed")
        return event.review if isinstance(event, SelfReviewed) else None


def _of_this_branch(challenge: Challenge | None, thread: Thread) -> Challenge | None:
    return challenge if challenge and challenge.restarts == len(thread.ended) else None


async def _play(
    playing: Round,
    thread: Thread,
    candidate: Candidate,
    task: Task,
    earlier: Challenge | None,
    skipped: str,
    *,
    is_new: bool,
) -> Challenge:
    """Only new work is attacked. Otherwise the earlier tests are run again, and the earlier findings stand."""
    attacks, written_for = is_new and not skipped, earlier.task if earlier else ""
    tests = carried(earlier, thread, same_task=written_for == task.id or not candidate.verdict.changes_code)
    challenge = await playing.play(tests, blind=written_for != task.id, attacks=attacks)
    is_done = attacks and not challenge.unfinished
    facts = {"skipped": skipped, "task": task.id if is_done else written_for, "restarts": len(thread.ended)}
    if earlier and not is_new:
        unfinished = challenge.unfinished or earlier.unfinished
        facts |= {"skipped": earlier.skipped, "findings": earlier.findings, "unfinished": unfinished}
    return challenge.model_copy(update=facts)


def why_skipped(verdict: Verdict, published: Sequence[Candidate], *, upkeep: bool) -> str:
    if verdict.gaps:
        return "the change is unverified already"
    if _is_overdue(published):
        return ""
    if upkeep:
        return "this commit only keeps the pull request up to date"
    return "" if verdict.changes_code else "no code changed"


def _is_overdue(published: Sequence[Candidate]) -> bool:
    """Whether the branch has code that went unchallenged because it was unverified."""
    for each in reversed(published):
        if not each.verdict.gaps or (each.review and not each.review.skipped):
            return False
        if each.verdict.changes_code:
            return True
    return False
