"""Starts reviews in the service: on a request, on a reply to a finding, and unasked where that is turned on."""

import asyncio
import contextlib
import itertools
import logging
import re
from collections.abc import Callable

import sqlalchemy as sa

from pullwright.channels.base import Briefing, Channel, Words
from pullwright.core.access.identity import Identity
from pullwright.core.access.sandbox import is_among
from pullwright.core.errors import NotAllowed, NotFound, TooMany, Unavailable, UsageError
from pullwright.core.repository.config import FILE_NAME
from pullwright.core.text.plain import as_data, clip, one_line
from pullwright.core.threads.channels import Post, Trigger
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import (
    BUSY,
    PULLWRIGHT,
    UNFINISHED,
    Message,
    Repository,
    Request,
    Run,
    Sender,
    Thread,
)
from pullwright.core.verdicts.reviews import Reviewing
from pullwright.forges.registry import Forges
from pullwright.intake.commands import STOP, decision_in
from pullwright.intake.limits import check_rate
from pullwright.repo.profile.written import parse_repo_config
from pullwright.store.store import Store
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.personal_keys import PersonalKeys
from pullwright.workflows.preparing.new_thread import clean_task
from pullwright.workflows.review import requests
from pullwright.workflows.review.subjects import review_thread, thread_id

DAY = 24 * 3600
LONGEST_CONTEXT = 10_000
MOST_MENTIONS = 20  # that are tried for our tag

log = logging.getLogger(__name__)


class ReviewIntake:
    def __init__(self, store: Store, forges: Forges, keys: PersonalKeys, channel: Channel) -> None:
        self._store, self._forges, self._keys, self._channel = store, forges, keys, channel
        self._counting = asyncio.Lock()

    async def request_in(self, trigger: Trigger, words: Words) -> str | None:
        """What a person says to the reviewer. None if it is for the agent that makes changes, or for nobody."""
        if not trigger.details.get("is_pull") or trigger.labelled_at or not words.text:
            return None
        asked = await self._after_the_tag(trigger) if words.addressed else ""
        if await self._is_about_a_finding(trigger):
            if not words.addressed or decision_in(words.text):  # "Accepted" is about the finding, not about what waits.
                return words.text
            return None if requests.asks_for_change(asked or words.text) or STOP.fullmatch(words.text) else words.text
        if not words.addressed or requests.asks_for_change(asked):
            return None
        if (said := decision_in(words.text)) and not (said.text or said.plan or said.commit):
            return words.text if await self._waits_alone(trigger) else None
        whole = "" if asked and trigger.details.get("event") == "pull_request" else words.text
        return next(filter(requests.asks_for_review, [asked, whole]), None)

    async def take(self, trigger: Trigger, text: str, handling: Callable[..., sa.Executable]) -> None:
        person, asker = await self._channel.admit(trigger), trigger.identity
        sender, is_reply = Sender(id=asker, email=person.email), await self._is_about_a_finding(trigger)
        message = Message(
            id=new_id(),
            text=await self._keys.without_keys(asker, clean_task(text)),
            author=one_line(person.name, 80),
            sender=sender,
            context=await (self._talk if is_reply else self._description)(trigger),
            place=trigger.place,
        )
        request, thread = Request(author=person, served=True, asker=asker, place=trigger.place), self._id(trigger)
        seen = self._store.outbox.adding(Post(id=f"seen {trigger.key}", kind="seen", place=trigger.place))
        async with self._counting:
            await check_rate(self._store.triggers, self._forges.settings, asker, thread)
            done, decision = (seen, handling(asker=asker, thread=thread)), Decision(by=sender.signed(message.author))
            if is_reply or not (said := decision_in(text)) or said.text or said.commit:
                await self._submit(trigger, request, message, *done)
            elif said.verb == "approve":
                await self._store.change(thread, lambda ledger: ledger.approve(request, decision, sender), *done)
            else:
                await self._store.change(thread, lambda ledger: ledger.reject(decision, trigger.place), *done)

    async def stop(self, trigger: Trigger, name: str) -> Run | None:
        """The review that was under way there, or waited."""
        if not (trigger.details.get("is_pull") and await self._status(self._id(trigger)) in BUSY):
            return None
        return await self._store.change(self._id(trigger), lambda ledger: ledger.stop(Decision(by=name), served=True))

    async def signal(self, trigger: Trigger, handled: sa.Executable) -> None:
        """Nothing here is said on the pull request, since on a public repository anyone could make us post."""
        name, settings, triggers = trigger.place.address["repository"], self._forges.settings, self._store.triggers
        request = Request(author=PULLWRIGHT, served=True, asker=trigger.identity)
        thread = self._id(trigger)
        if trigger.details["closed"]:
            if await self._store.findings.of(thread):
                request = request.model_copy(update={"ending": True})
                await self._submit(trigger, request, Message(id=new_id(), text=requests.ENDED), handled)
            return
        try:
            if not await self._is_turned_on(trigger):
                return
            try:
                await self._channel.admit(trigger)
                asker, limit = request.asker, None
            except NotAllowed:  # They count as one person, since accounts cost nothing.
                asker = Identity.of(self._channel.name, f"strangers in {name.casefold()}")
                limit = settings.review_stranger_limit
            message = Message(id=new_id(), text=requests.REVIEW, context=await self._description(trigger))
            async with self._counting:
                await check_rate(triggers, settings, asker, thread)
                if limit is not None and (await triggers.recent(DAY, asker, None))[0] >= limit:
                    raise TooMany(f"Strangers have had {limit} reviews in a day (PULLWRIGHT_REVIEW_STRANGER_LIMIT).")
                counted = triggers.recording(f"{trigger.key} counted", asker, thread)
                await self._submit(trigger, request.model_copy(update={"asker": asker}), message, handled, counted)
        except UsageError as error:
            log.warning("%s is not reviewed: %s", trigger.place.key, error)

    async def _is_turned_on(self, trigger: Trigger) -> bool:
        settings, forges, repository = self._forges.settings, self._forges, self._repository(trigger)
        if settings.review_auto == "off":
            return False
        forges.open(repository)  # It must be an allowed one.
        config = await forges.reviews(repository).config(trigger.details["base"])
        wanted = parse_repo_config(config, FILE_NAME).review.auto
        names = repository.listed_as(settings.default_forge)
        return any(is_among(each, settings.review_repos) for each in names) if wanted is None else wanted

    async def _submit(self, trigger: Trigger, request: Request, message: Message, *first: sa.Executable) -> None:
        if not await self._thread(trigger):
            subject = Reviewing(number=int(trigger.place.address["number"]), posts=True)
            first = (self._store.adding_thread(review_thread(self._repository(trigger), subject)), *first)
        await self._store.submit(self._id(trigger), request, [message], *first)

    async def _is_about_a_finding(self, trigger: Trigger) -> bool:
        if not (comment := trigger.place.address.get("review")) or not (thread := await self._thread(trigger)):
            return False
        if any(str(each.comment) == comment for each in await self._store.findings.of(thread.id)):
            return True
        if thread.reviewing and thread.reviewing.unposted and await self._status(thread.id) in UNFINISHED:
            raise Unavailable("A review is being posted, and this may be a reply to it.")
        return False

    async def _after_the_tag(self, trigger: Trigger) -> str:
        """In a description, only to the end of the line: the rest describes the change."""
        text = trigger.text
        for mention in itertools.islice(re.finditer(r"(?<!\w)@(?=\w)", text), MOST_MENTIONS):
            before, after = text[: mention.start()], text[mention.end() :]
            if (await self._read(trigger, f"{before.replace('@', '#')}@{after.replace('@', '#')}")).addressed:
                after = after.partition("\n")[0] if trigger.details.get("event") == "pull_request" else after
                return (await self._read(trigger, f"@{after}")).text.strip(".! ")
        return ""

    async def _waits_alone(self, trigger: Trigger) -> bool:
        """Whether the review waits for a person, and no thread that changes this pull request does."""
        if await self._status(self._id(trigger)) != "waiting":
            return False
        number, heard = int(trigger.place.address["number"]), await self._store.triggers.memory(trigger.place.key)
        maker = await self._store.thread_of_pull_request(self._repository(trigger).key, number)
        return "waiting" not in [await self._status(each) for each in (heard.thread, maker and maker.id) if each]

    async def _status(self, thread: str) -> str:
        return run.status if (run := await self._store.latest_run(thread)) else ""

    async def _description(self, trigger: Trigger) -> str:
        text = f"{trigger.details['title']}\n\n{(await self._read(trigger, trigger.details['body'])).text}"
        return as_data("the pull request's title and description", clip(text, LONGEST_CONTEXT))

    async def _talk(self, trigger: Trigger) -> str:
        """What people have said in the finding's own thread."""
        await self._channel.brief(briefing := Briefing(trigger, (), (), patient=False, follows_up=True))
        said = [
            each for each in briefing.items if f"review thread {trigger.place.address['review']} by " in each.source
        ][1:]
        return "\n".join(as_data(item.source, clip(item.text, 2000)) for item in said[-10:])

    async def _read(self, trigger: Trigger, text: str) -> Words:
        return await self._channel.read(trigger.model_copy(update={"text": text}))

    async def _thread(self, trigger: Trigger) -> Thread | None:
        with contextlib.suppress(NotFound):
            return await self._store.thread(self._id(trigger))
        return None

    def _repository(self, trigger: Trigger) -> Repository:
        return self._forges[trigger.place.channel].repository(trigger.place.address["repository"])

    def _id(self, trigger: Trigger) -> str:
        return thread_id(self._repository(trigger), int(trigger.place.address["number"]))
