"""Sees our own pull requests through: records what becomes of them, and starts a run on failing CI or a conflict.

A signal, the end of a run and the service's start only make a pull request due. A look then reads how things stand, so
it can be repeated, and one look serves any number of signals.
"""

import contextlib
import itertools
import logging
import time
from collections.abc import Sequence

import sqlalchemy as sa

from pullwright.agent.prompts import render
from pullwright.ci_repair import notes
from pullwright.ci_repair.triage import fail_alike, is_green, triage
from pullwright.core.errors import ApiError, ForgeError, GitError, Unavailable, UsageError
from pullwright.core.record import Record
from pullwright.core.text.plain import as_data, clip
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.channels import Post, Trigger, issue_place
from pullwright.core.threads.thread import ForgeId, Message, Request, Run, Thread
from pullwright.core.threads.upkeep import Upkeep
from pullwright.engine.lanes import work_through
from pullwright.forges.ci import Job
from pullwright.forges.reviews import Pull
from pullwright.repo.disk import Disk
from pullwright.repo.mirrors.mirror import digest
from pullwright.store.coordination.locks import Busy
from pullwright.store.database.transactions import Row
from pullwright.store.repositories.pull_requests import CHANNEL
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.following.descriptions import describe_again
from pullwright.workflows.following.moved_repository import followed
from pullwright.workflows.team_settings import Team

LOOKS_AT_ONCE = 4
PATIENCE = 3  # failures before we go on without a log
MOST_FAILURES = 20  # before a pull request is left until its next signal
MOST_ASKINGS = 8  # whether it can be merged
MOST_LOGS = 6
LONGEST_LOGS = 24_000

log = logging.getLogger(__name__)


class Seen(Record):
    """What earlier looks found on one commit."""

    commit: str
    jobs: str = ""  # a digest of their states
    since: float = 0  # when that last changed
    suspects: tuple[str, ...] = ()  # the jobs that we meant to run again
    reruns: tuple[ForgeId, ...] = ()  # the workflow runs for which the forge agreed to
    askings: int = 0
    readied: bool = False


class Watcher:
    def __init__(self, disk: Disk, team: Team, secrets: Secrets) -> None:
        self._disk, self._team, self._secrets = disk, team, secrets
        self._store, self._outcomes = disk.store, disk.store.outcomes

    async def signal(self, trigger: Trigger, _: sa.Executable) -> None:
        repository = self._disk.forges[trigger.place.channel].repository(trigger.place.address["repository"])
        await self._outcomes.wake(repository=repository.key, **trigger.details)

    async def watch(self) -> None:
        if any(each.takes_webhooks for each in self._disk.forges):
            await self._outcomes.wake()  # Deliveries may have been missed.
            await work_through(self._outcomes, CHANNEL, self._look, LOOKS_AT_ONCE)

    async def _look(self, row: Row) -> None:
        again_in = None
        try:
            thread = await self._store.thread(row.thread)
            thread = await followed(self._store, self._disk.forges, self._team, thread, to_read=True)
            if thread.repository.key != row.repository:
                return  # It has moved. Its row is stored anew, and still due.
            again_in = await _Look(self._disk, self._secrets, row, thread).take()
        except (ForgeError, GitError, UsageError) as error:
            refused = isinstance(error, UsageError) or (isinstance(error, ApiError) and error.refused)
            if not refused and row.failures < MOST_FAILURES:
                raise Unavailable(str(error), getattr(error, "wait", None)) from None
            log.warning("%s cannot be watched: %s", row.lane, error)
        await self._outcomes.looked(row, again_in)


class _Look:
    def __init__(self, disk: Disk, secrets: Secrets, row: Row, thread: Thread) -> None:
        self._disk, self._secrets, self._store, self._settings = disk, secrets, disk.store, disk.settings
        self._row, self._thread, self._mirror = row, thread, disk.mirror(thread.repository, to_read=True)
        name, number = thread.repository.address, row.lane.rpartition("/")[2]
        self._ci = disk.forges[thread.repository.forge].ci(name)
        self._place = issue_place(thread.repository.forge, name, number)
        self._seen = Seen.model_validate(row.seen or {"commit": ""})
        self._is_rewritten = False

    async def take(self) -> float | None:
        """Returns the seconds after which to look again, even with no signal."""
        pull = await self._ci.pull(self._row.lane)
        # In this order: the thread then knows any commit of ours that the forge has shown, and all that the run did.
        run = await self._store.latest_run(self._thread.id)
        thread = self._thread = await self._store.thread(self._thread.id)
        await self._record(pull)
        if not self._disk.forges.is_enabled(thread.repository):
            return None
        is_current = thread.pull_request == self._row.lane
        if pull.ending and is_current and run and run.status == "waiting":
            await self._end_wait(run)
        is_ours = is_current and [each.commit for each in thread.published[-1:]] == [pull.head]
        is_touched = not is_ours or self._row.changed  # They may also have put our commit back.
        if not pull.ending and is_touched and is_current and run and run.result:
            await self._describe_again(pull)
        # A run that waits, has failed or was stopped leaves the next move to a person. An unfinished one wakes us.
        if pull.ending or not (is_ours and run and run.result and run.result.settled):
            return None
        if await self._store.asked_to_stop([run.id]):
            return None
        if self._seen.commit != pull.head:
            self._seen = Seen(commit=pull.head)
        if pull.base != thread.base_branch:  # It has been renamed, or a person has chosen another.
            self._thread = thread.model_copy(update={"base_branch": pull.base})
            await self._store.outcomes.pushed(self._thread, self._row.lane)
        if await self._needs_an_update(pull):
            await self._mend(run, Upkeep(duty="merge", commit=pull.head), self._settings.conflict_rounds)
            return None
        waits = [await self._follow_ci(run, pull), await self._ask_again(pull)]
        return min((each for each in waits if each is not None), default=None)

    async def _record(self, pull: Pull) -> None:
        thread, outcomes = self._thread, self._store.outcomes
        await outcomes.set_state(self._row.lane, pull.ending or "open", pull.ended_at)
        ours = {self._row.head, *(each.commit for each in (*thread.published, thread.pushing) if each)}
        if pull.head and pull.head not in ours:
            await outcomes.changed_by_person(self._row.lane)

    async def _end_wait(self, waiting: Run) -> None:
        """Upkeep that is taken up again finds that its pull request has ended, and drops its work with no model."""
        last = [each for each in await self._store.messages(self._thread.id) if each.text][-1]
        if last.upkeep and not last.id.startswith("ended-"):
            await self._start(waiting, last.model_copy(update={"id": f"ended-{last.id}", "context": ""}))

    async def _describe_again(self, pull: Pull) -> None:
        """Once for each head. A run that has begun meanwhile does it itself."""
        if pull.head and self._seen.commit != pull.head:
            with contextlib.suppress(Busy):
                async with self._store.leases.hold(f"thread-{self._thread.id}", wait=False):
                    await describe_again(self._disk, await self._store.thread(self._thread.id))
            await self._remember(**Seen(commit=pull.head).model_dump())

    async def _needs_an_update(self, pull: Pull) -> bool:
        """It conflicts, or merging it would bring back commits that a forced push took off the base."""
        if not self._settings.conflict_rounds:
            return False
        await self._disk.mirror_of(self._thread)
        tip = await self._mirror.fetch(pull.base)
        self._is_rewritten = not await self._mirror.contains(tip, self._thread.base_commit)
        # Just after our merge, the forge may still answer for the commit before it.
        return self._is_rewritten or (pull.mergeable is False and not await self._mirror.contains(pull.head, tip))

    async def _ask_again(self, pull: Pull) -> float | None:
        """The forge finds a conflict only once it is asked, and sends no event when it has."""
        askings = self._seen.askings + 1 if pull.mergeable is None and self._seen.askings < MOST_ASKINGS else 0
        await self._remember(askings=askings)
        return 2.0 ** (askings - 1) if askings else None

    async def _follow_ci(self, run: Run, pull: Pull) -> float | None:
        settings = self._settings
        if not (settings.ci_rounds or settings.mark_ready):
            return None
        jobs = await self._ci.jobs(pull.head)
        if (states := digest(*((each.id, each.state, each.attempt) for each in jobs))) != self._seen.jobs:
            await self._remember(jobs=states, since=time.time())
        failing = bool(settings.ci_rounds) and any(each.state == "failed" for each in jobs)
        ready = self._may_leave_draft(pull) and is_green(jobs)
        if not (failing or ready or self._seen.suspects):
            return None
        quiet = settings.ci_wait_seconds if self._is_running(jobs) else settings.ci_settle_seconds
        if (left := self._seen.since + quiet - time.time()) > 0:
            return left
        ours = await self._our_failures(pull, jobs, failing=failing)
        if ready:
            if not await self._disk.forges.open(self._thread.repository).mark_ready(self._row.lane):
                raise ForgeError("The forge did not mark the pull request as ready for review.")
            await self._remember(readied=True)
        return await self._rerun_or_repair(run, pull, jobs, ours) if failing and ours else None

    def _may_leave_draft(self, pull: Pull) -> bool:
        is_wanted = self._settings.mark_ready and pull.draft and not self._seen.readied
        return bool(is_wanted and not self._ci.blind and pull.mergeable and self._thread.published[-1].verdict.ready)

    def _is_running(self, jobs: Sequence[Job]) -> bool:
        """A job that we have asked to run again may not show that yet."""
        return any(each.state == "running" or (each.run in self._seen.reruns and each.attempt == 1) for each in jobs)

    async def _our_failures(self, pull: Pull, jobs: Sequence[Job], *, failing: bool) -> list[Job]:
        """The others, which are flaky or fail on the base too, are only reported."""
        broken = await fail_alike(jobs, await self._on_the_base() if failing else (), self._log_of)
        found = triage(jobs, broken, self._seen.suspects)
        if found.flaky:
            await self._say(notes.flaky(found.flaky, pull.head), "flaky", *found.flaky)
        if found.inherited:
            await self._say(notes.inherited(found.inherited, pull.base), "inherited", *found.inherited)
        return found.ours

    async def _rerun_or_repair(self, run: Run, pull: Pull, jobs: Sequence[Job], ours: Sequence[Job]) -> float | None:
        names = tuple(each.name for each in ours)
        failed = [each for each in jobs if each.state == "failed" and each.name in names]
        if not self._is_running(jobs) and await self._rerun(failed):
            return self._settings.ci_wait_seconds
        await self._mend(run, Upkeep(duty="ci", commit=pull.head, jobs=names), self._settings.ci_rounds, ours)
        return None

    async def _on_the_base(self) -> list[Job]:
        """Where the branch left it, and where it is now: CI often runs on a merge with that."""
        now = (await self._mirror.branches()).heads.get(self._thread.base_branch)
        return [job for commit in {self._thread.base_commit, now} if commit for job in await self._ci.jobs(commit)]

    async def _log_of(self, job: Job) -> str | None:
        try:
            return await self._ci.report(job, self._secrets.redact)
        except ApiError as error:
            if not error.refused and self._row.failures < PATIENCE:
                raise
            return None

    async def _rerun(self, failed: Sequence[Job]) -> bool:
        """The forge's count of attempts keeps this to once, even if we die before we have noted it."""
        first = [each for each in failed if self._settings.ci_rerun and each.run and each.attempt == 1]
        await self._remember(suspects=tuple(sorted({*self._seen.suspects, *(each.name for each in first)})))
        earlier = self._seen.reruns
        for run in sorted({each.run for each in first if each.run}, key=str):
            if await self._ci.rerun(run):
                await self._remember(reruns=(*self._seen.reruns, run), since=time.time())
        return self._seen.reruns != earlier

    async def _mend(self, after: Run, needed: Upkeep, rounds: int, failed: Sequence[Job] = ()) -> None:
        """The rounds so far are counted from our own messages since a person last wrote."""
        thread, messages = self._thread, await self._store.messages(self._thread.id)
        unasked = list(itertools.takewhile(lambda each: each.unasked, reversed(messages)))[::-1]
        tried = [each.upkeep for each in unasked if each.upkeep and each.upkeep.duty == needed.duty]
        if len(tried) >= rounds or any(each.commit == needed.commit for each in tried):
            text = notes.given_up(thread, needed, tried)
            return await self._say(text, needed.duty, len(messages) - len(unasked), everywhere=True)
        is_last = len(tried) + 1 == rounds
        text = render(f"mend_{needed.duty}", base=thread.base_branch, rewritten=self._is_rewritten, last=is_last)
        context = await self._reports(failed)
        return await self._start(
            after, Message(id=new_id(), text=text, author="Pullwright", context=context, upkeep=needed)
        )

    async def _start(self, after: Run, message: Message) -> None:
        earlier = after.request
        request = Request(
            author=earlier.author, model=earlier.model, asker=earlier.asker, served=True, place=self._place
        )
        await self._store.change(self._thread.id, lambda ledger: ledger.submit_unasked(after, request, message))

    async def _reports(self, failed: Sequence[Job]) -> str:
        redact, blocks = self._secrets.redact, []
        for job in failed[:MOST_LOGS]:
            try:
                text = await self._ci.report(job, redact)
            except ApiError as error:
                if not error.refused and self._row.failures < PATIENCE:
                    raise
                text = f"Its log could not be read. {error}"
            room = LONGEST_LOGS // min(len(failed), MOST_LOGS)
            blocks.append(
                as_data(redact(f"failed CI job {job.name}"), clip(text.strip(), room) or "It gave no reason.")
            )
        if rest := "\n".join(each.name for each in failed[MOST_LOGS:]):
            blocks.append(as_data("more failed CI jobs", clip(redact(rest), 2000)))
        return "\n".join(blocks)

    async def _say(self, markdown: str, *about: object, everywhere: bool = False) -> None:
        """Once for each pull request and matter."""
        for place in filter(None, [self._place, self._thread.origin if everywhere else None]):
            name = f"watch {place.key} {digest(self._row.lane, *about)}"
            await self._store.outbox.add(Post(id=name, kind="note", place=place, text=markdown))

    async def _remember(self, **changes: object) -> None:
        if (seen := self._seen.model_copy(update=changes)) != self._seen:
            await self._store.outcomes.remember(self._row, seen)
            self._seen = seen
