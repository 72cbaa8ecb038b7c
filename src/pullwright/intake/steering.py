"""Carries out what a person says about a run, rather than to the model: stop, approve or reject."""

import sqlalchemy as sa

from pullwright.channels.base import Words
from pullwright.channels.registry import CHANNELS
from pullwright.core.access.admins import is_admin
from pullwright.core.errors import UsageError
from pullwright.core.threads.channels import Post, Trigger
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import BUSY, Request, Run, Sender, Thread
from pullwright.core.verdicts.acceptance import is_about_the_verdict
from pullwright.engine.outbox import replies
from pullwright.forges.registry import forge_title
from pullwright.intake.commands import STOP, Said
from pullwright.intake.reviews import ReviewIntake
from pullwright.repo.disk import Disk
from pullwright.store.database.transactions import Row
from pullwright.store.messaging.triggers import Memory
from pullwright.workflows.accept.workflow import with_commit
from pullwright.workflows.change.tracking import track
from pullwright.workflows.personal_keys import PersonalKeys
from pullwright.workflows.preparing.new_thread import clean_task

CLOCKS_DIFFER = 2  # seconds


class Steering:
    """For one trigger, from someone who may steer."""

    def __init__(self, disk: Disk, keys: PersonalKeys, row: Row, trigger: Trigger, reviews: ReviewIntake) -> None:
        self._disk, self._keys, self._store, self._triggers = disk, keys, disk.store, disk.store.triggers
        self._row, self._trigger, self._place, self._reviews = row, trigger, trigger.place, reviews

    async def stop(self, thread: Thread | None, name: str) -> None:
        memory = await self._triggers.memory(self._place.key) if thread else Memory()
        memory = memory.model_copy(update={"stopped_at": self._trigger.said_at})
        await self._store.commit(self._triggers.remembering(self._place.key, memory))
        done, review = self._triggers.handling(self._row.number), await self._reviews.stop(self._trigger, name)
        run = await self._store.latest_run(thread.id) if thread else None
        if thread and run and (run.status in BUSY or await self._store.wakes.pending(thread.id)):
            hear = {place.key for place in (thread.origin, run.request.place) if place}
            notes = [] if run.result or self._place.key in hear else [self.note(replies.STOPPING)]
            await self._store.change(
                thread.id, lambda ledger: ledger.stop(Decision(by=name), served=True, place=self._place), done, *notes
            )
            await track(self._store, self._disk.forges, thread.id)
        elif thread and thread.pull_request and not thread.adopted:
            note = self.note(f"{replies.STOPPING_REVIEW} {replies.NO_UPKEEP}" if review else replies.NOT_WATCHING)
            await self._store.change(thread.id, lambda ledger: ledger.stop(Decision(by=name), served=True), done, note)
        elif review:
            await self._store.commit(done, *([] if review.request.place else [self.note(replies.STOPPING_REVIEW)]))
        else:
            await self._store.commit(done, self.note(replies.NOTHING_RUNS))

    async def decide(
        self, thread: Thread, latest: Run, request: Request, said: Said, name: str, sender: Sender
    ) -> None:
        if latest.status == "waiting":
            await self._check_timely(thread, "approval" if said.verb == "approve" else "rejection")
        text = said.text and await self._keys.without_keys(sender.id, clean_task(said.text))
        decision = Decision(by=name, plan=said.plan, commit=said.commit, text=text)
        if said.verb == "approve":
            decision = await with_commit(self._disk, thread, latest, decision)
        if decision.commit:
            self._check_linked(thread, request, sender)
        elif said.verb == "approve" and latest.result and latest.result.waits_for == "approval":
            self._check_writer(thread, request, sender)
        if decision.commit and not said.commit:
            await self._check_timely(thread, "approval")
        done = self._triggers.handling(self._row.number, asker=request.asker, thread=thread.id)
        if said.verb == "approve":
            await self._store.change(thread.id, lambda ledger: ledger.approve(request, decision, sender), done)
        else:
            await self._store.change(thread.id, lambda ledger: ledger.reject(decision, self._place), done)
            await track(self._store, self._disk.forges, thread.id)

    def is_overtaken(self, words: Words, memory: Memory) -> bool:
        """Whether a missed trigger is outdated: a request that was stopped since, or a stop before a later request."""
        trigger = self._trigger
        if not (trigger.late and trigger.said_at):
            return False
        if STOP.fullmatch(words.text):
            return words.addressed and trigger.key in memory.heard  # It came as the context of that request.
        return bool(memory.stopped_at and trigger.said_at < memory.stopped_at)

    async def predates_the_question(self, run: Run | None) -> bool:
        """Whether a missed message was written before we asked, and so cannot be the answer."""
        if not (self._trigger.late and run and run.result and run.result.waits_for == "answer"):
            return False
        return await self._is_older_than_the_result(run.thread)

    def note(self, markdown: str, once_for: str | None = None) -> sa.Executable:
        name = f"note {self._place.key} {once_for or self._trigger.key}"
        return self._store.outbox.adding(Post(id=name, kind="note", place=self._place, text=markdown))

    def _check_linked(self, thread: Thread, request: Request, sender: Sender) -> None:
        """An acceptance turns our commit status green, which membership of a workspace must not be enough for.

        Intake has checked the write permission of whoever is linked. No other forge can be asked for it.
        """
        if thread.repository.is_on_a_forge and self._place.channel in CHANNELS and request.asker == sender.id:
            link = f"`{self._disk.settings.tag} link`"
            raise _not_linked(thread, f"Approve on the pull request, or say {link} and then approve again.")

    async def _is_older_than_the_result(self, thread_id: str) -> bool:
        shown = (await self._store.history(thread_id, types=["run_finished"]))[-1].at.timestamp()
        said = self._trigger.said_at.timestamp() + CLOCKS_DIFFER if self._trigger.said_at else shown
        return bool(min(said, self._row.created) < shown)

    def _check_writer(self, thread: Thread, request: Request, sender: Sender) -> None:
        """Intake has checked the write permission of whoever is linked."""
        settings, is_linked = self._disk.settings, request.asker != sender.id
        if replies.takes_a_link(thread, self._place.channel) and not (is_linked or is_admin(sender, settings)):
            again = f"Say `{settings.tag} link` and then approve again."
            raise _not_linked(thread, f"{again} {replies.ways_to_approve(thread)}")

    async def _check_timely(self, thread: Thread, what: str) -> None:
        """A delivery can be late, and by then something else may be waiting."""
        if await self._is_older_than_the_result(thread.id):
            raise UsageError(f"That {what} is older than what waits now, so it is outdated. Read it, and decide again.")


def _not_linked(thread: Thread, fix: str) -> UsageError:
    return UsageError(
        f"That approval does not count. It takes write permission on {thread.repository.address}, and you are "
        f"not linked to a {forge_title(thread.repository)} account. {fix}"
    )


def is_decision(said: Said, thread: Thread, latest: Run) -> bool:
    """Otherwise the words are for the model, as in "reject: any name over 80 characters"."""
    wait = latest.result.waits_for if latest.result else None
    if wait == "plan" or (said.plan and thread.plan) or said.commit:
        return True
    if not (said.text or said.plan) and is_about_the_verdict(thread, latest):
        return True
    late = thread.plan and thread.plan.text and wait != "answer"  # It gets the reason why it is too late.
    return not said.text and bool(late or wait == "budget" or (latest.status == "waiting" and thread.awaiting_approval))
