"""Sends what the outbox holds for one channel."""

import logging

from pullwright.channels.base import Channel, Outcome
from pullwright.core.errors import ChannelError, Unavailable
from pullwright.core.threads.channels import Post
from pullwright.core.threads.events import ReviewAnswered, RunFinished, StepStarted
from pullwright.core.threads.thread import Result, Run
from pullwright.engine.lanes import age
from pullwright.engine.outbox import replies, schedule_reports
from pullwright.engine.outbox.discretion import fit_for
from pullwright.identity.linking import link_message
from pullwright.store.database.transactions import Row
from pullwright.store.messaging.outbox import mark_for
from pullwright.store.store import Store

GIVE_UP_AFTER = 3 * 24 * 3600
BETWEEN_EDITS = 1  # seconds

log = logging.getLogger(__name__)


class Delivery:
    def __init__(self, store: Store, channel: Channel, tag: str) -> None:
        self._store, self._channel, self._tag = store, channel, tag

    async def send(self, row: Row) -> None:
        post, receipt = Post.model_validate(row.data), row.receipt
        try:
            receipt = await self._send(post, row)
        except Exception as error:
            refused = isinstance(error, ChannelError) and not isinstance(error, Unavailable)
            if not refused and age(row) < GIVE_UP_AFTER:
                raise
            log.error("A %s for %s was dropped: %s", post.kind, post.place.key, error)
        await self._store.outbox.settle(row.number, row.version, receipt, rest=BETWEEN_EDITS)

    async def _send(self, post: Post, row: Row) -> str | None:
        """Returns the message's id, if there is a message."""
        if post.kind == "seen":
            await self._channel.react(post.place)
            return None
        if post.kind == "link":
            return await self._channel.post(post.place, "link", await link_message(self._store, post), again=False)
        if post.run and post.kind == "status":
            return await self._send_status(post, row, await self._store.run(post.run))
        if post.run and post.kind == "result" and (run := await self._store.run(post.run)).result:
            return await self._send_result(post, row, run, run.result)
        return await self._post_once(post, row, post.text)

    async def _post_once(self, post: Post, row: Row, text: str) -> str:
        if row.receipt:
            return str(row.receipt)
        await self._store.outbox.trying(row.number)
        return await self._channel.post(post.place, mark_for(post.id), text, again=row.tried)

    async def _send_status(self, post: Post, row: Row, run: Run) -> str | None:
        answers_a_finding = "review" in post.place.address and (await self._store.thread(run.thread)).reviewing
        if not self._channel.shows_status or (run.result and not row.tried) or answers_a_finding:
            return None  # The final reply says it all.
        receipt = await self._post_once(post, row, text := await self._status(run))
        if row.tried:  # What an earlier try posted is outdated too.
            await self._channel.edit(post.place, receipt, mark_for(post.id), text)
        return receipt

    async def _send_result(self, post: Post, row: Row, run: Run, result: Result) -> str | None:
        channel, place, mark = self._channel, post.place, mark_for(post.id)
        if (thread := await self._store.thread(run.thread)).reviewing:
            shown, text = result, replies.after_review(result, self._tag)
        else:
            outcome = await fit_for(place, channel, self._store, thread, Outcome(result, await self._answers(run)))
            shown, evidence = outcome.result, channel.shows_evidence and bool(thread.adopted)
            text = replies.final(thread, shown, post.text, self._tag, evidence=evidence, channel=channel.name)
            text = schedule_reports.introduced(text, run, place)
            await self._store.outbox.trying(row.number)
            await channel.conclude(place, mark, outcome, again=row.tried)
        if not text:
            return None
        try:
            receipt = await self._post_once(post, row, text)
        except Unavailable:
            raise
        except ChannelError as error:
            log.warning("A reply for %s was refused, and is sent without its details: %s", place.key, error)
            receipt = await channel.post(place, f"{mark}-short", replies.short(shown, self._tag), again=row.tried)
            await schedule_reports.take_replies(self._store, channel, run, place, receipt)
            return receipt
        place = await schedule_reports.take_replies(self._store, channel, run, place, receipt)
        await channel.offer_buttons(place, f"{mark}-choices", result, again=row.tried)
        return receipt

    async def _status(self, run: Run) -> str:
        steps = await self._store.history(run.thread, types=["step_started"])
        step = next(
            (e.event.step for e in reversed(steps) if e.run == run.id and isinstance(e.event, StepStarted)), None
        )
        return replies.status(await self._store.thread(run.thread), run, step, await self._store.usage(run), self._tag)

    async def _answers(self, run: Run) -> dict[int, str]:
        """Those of this run, and of the runs just before it that could not publish."""
        answers: dict[int, str] = {}
        for entry in await self._store.history(run.thread, types=["review_answered", "run_finished"]):
            if isinstance(entry.event, ReviewAnswered):
                answers[entry.event.review] = entry.event.text
            elif entry.run == run.id:
                break
            elif isinstance(entry.event, RunFinished) and entry.event.result.settled:
                answers.clear()
        return answers
