"""Turns a stored trigger into a message for a thread, a command, or a reply that says why not.

Handling ends in one transaction, which also marks the trigger. Until then a crash leaves it to be handled again.
"""

import asyncio
import functools
import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pullwright.channels.base import Briefing, Channel, Words
from pullwright.channels.linked_images import with_images
from pullwright.channels.quoting import as_context
from pullwright.channels.registry import CHANNELS, has_members
from pullwright.core.errors import ChannelError, ForgeError, NotAllowed, NotFound, TooMany, Unavailable, UsageError
from pullwright.core.text.plain import one_line
from pullwright.core.threads.channels import Place, Post, Trigger
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import UNFINISHED, Message, Person, Repository, Request, Run, Sender, Thread
from pullwright.core.verdicts.acceptance import is_about_the_verdict
from pullwright.engine.lanes import age
from pullwright.engine.outbox import replies
from pullwright.forges.registry import forge_title
from pullwright.identity.linking import HOLD_SECONDS, Linking
from pullwright.intake import hosts
from pullwright.intake.commands import STOP, Said, decision_in, may_be_stop
from pullwright.intake.limits import WINDOW, check_rate
from pullwright.intake.named_issues import NamedIssues
from pullwright.intake.reviews import ReviewIntake
from pullwright.intake.routing import Routing
from pullwright.intake.steering import Steering, is_decision
from pullwright.repo.disk import Disk
from pullwright.store.database.transactions import Row
from pullwright.store.messaging.triggers import Memory
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.following.moved_repository import followed
from pullwright.workflows.personal_keys import PersonalKeys
from pullwright.workflows.preparing.new_thread import clean_task, commit_author
from pullwright.workflows.team_settings import Team

PATIENCE = 4  # failures before we go on without part of the context
GIVE_UP_AFTER = 24 * 3600
_BARE_TAG = "Do what the talk here asks for."

log = logging.getLogger(__name__)


class Intake:
    """For one channel. It holds the parts that the handling of each trigger uses."""

    def __init__(self, disk: Disk, team: Team, keys: PersonalKeys, channel: Channel, issues: NamedIssues) -> None:
        self.disk, self.team, self.keys, self.channel, self.issues = disk, team, keys, channel, issues
        self.counting, self.reviews = asyncio.Lock(), ReviewIntake(disk.store, disk.forges, keys, channel)

    async def take(self, row: Row) -> None:
        handling = _Handling(self, row)
        try:
            await handling.handle()
        except NotAllowed as refusal:
            log.warning("%s may not steer in %s", handling.asker, row.lane)
            await handling.refuse(str(refusal), once_for=handling.asker)
        except TooMany as refusal:
            await handling.refuse(str(refusal), once_for=f"rate {time.time() // WINDOW}")
        except (Unavailable, ForgeError) as error:
            if age(row) < GIVE_UP_AFTER:
                raise error if isinstance(error, Unavailable) else Unavailable(str(error)) from None
            await handling.refuse(f"This could not be started for a whole day. {error}")
        except (UsageError, ChannelError) as error:
            if isinstance(error, NotFound) and not row.failures:  # If its thread was just pruned, it begins another.
                raise Unavailable(str(error), 0) from None
            log.warning("A trigger in %s was refused: %s", row.lane, error)
            await handling.refuse(str(error))
        except Exception:
            if row.failures < PATIENCE:
                raise
            log.exception("A trigger in %s cannot be handled", row.lane)
            await handling.refuse("This could not be started, because of an unexpected failure. See pullwright.log.")


class _Speaker(NamedTuple):
    person: Person
    name: str
    sender: Sender

    @property
    def signature(self) -> str:
        return self.sender.signed(self.name)


class _Handling:
    def __init__(self, intake: Intake, row: Row) -> None:
        self._intake, self._row, self._trigger = intake, row, Trigger.model_validate(row.data)
        self._settings, self._store, self._forges = intake.disk.settings, intake.disk.store, intake.disk.forges
        self._channel, self._reviews, self._triggers = intake.channel, intake.reviews, self._store.triggers
        self._place, self._identity = self._trigger.place, self._trigger.identity
        self.asker = self._identity  # A linked person asks as who they are on the forge.
        self._linking, self._routing = Linking(self._store, self._forges), Routing(self._forges)
        self._steering, self._for_us = Steering(intake.disk, intake.keys, row, self._trigger, intake.reviews), False

    async def handle(self) -> None:
        """Finds out whom the words are for: the reviewer, a thread, or nobody."""
        trigger, number = self._trigger, self._row.number
        if (await self._triggers.handled(trigger.key))[0]:
            return await self._triggers.discard(number)
        words, memory = await self._channel.read(trigger), await self._triggers.memory(self._place.key)
        if asked := await self._reviews.request_in(trigger, words):
            self._for_us = True
            return await self._reviews.take(trigger, asked, functools.partial(self._triggers.handling, number))
        thread = await self._store.thread(memory.thread) if memory.thread else None
        run = await self._store.latest_run(thread.id) if thread else None
        self.asker = await self._linking.known_as(self._identity)
        expected = self._is_expected(words, memory, run) and not await self._steering.predates_the_question(run)
        if not (words.addressed or expected) or self._steering.is_overtaken(words, memory):
            return await self._triggers.discard(number)
        self._for_us = True
        return await self._check_the_person(words, memory, thread, run)

    async def _check_the_person(self, words: Words, memory: Memory, thread: Thread | None, run: Run | None) -> None:
        """They must be admitted, within their rate, linked where that is needed, and allowed in the repository."""
        stop = bool(STOP.fullmatch(words.text))
        person = await self._admit(decision_in(words.text), thread, run)
        speaker = _Speaker(person, one_line(person.name, 80), await self._sender(person))
        self.asker = await self._linking.recognise(self._channel, self._trigger, person)
        if not stop:
            await check_rate(self._triggers, self._settings, self.asker, memory.thread)
        if has_members(self._channel.name):
            if self._linking.is_asked_for(words.text):
                return await self._invite(person, "", hold=False)
            if self._forges.needs_linking and self.asker == self._identity:
                why = f"I take work only from linked {self._linking.titles} accounts. "
                return await self._invite(person, why, hold=not stop)
        if thread and not stop:
            thread = await followed(self._store, self._forges, self._intake.team, thread)
        if thread:
            await self._check_permission(thread.repository, speaker.sender)
        await self._store.outbox.add(Post(id=f"seen {self._trigger.key}", kind="seen", place=self._place))
        if self._is_repeated_label(memory, run):
            return await self._note_the_label(memory, thread)
        return await self._act_on(words, speaker, memory, thread)

    async def _act_on(self, words: Words, speaker: _Speaker, memory: Memory, thread: Thread | None) -> None:
        """A command needs no context, unless only the context tells which thread is meant."""
        stop = bool(STOP.fullmatch(words.text))
        if thread and stop:
            return await self._steering.stop(thread, speaker.signature)
        if thread and await hosts.is_about_hosts(self._store, thread, words.text):
            return await hosts.answer(self._store, self._row, thread, words.text, speaker.name)
        briefing = await self._brief(memory)
        if thread and (pull := briefing.pull_request) and pull.is_open and pull.address != thread.pull_request:
            thread, memory = None, Memory()  # It has been reopened, and its thread has moved on to another.
            briefing = await self._brief(memory)
        thread = thread or await self._maker_of(briefing)
        if stop:
            return await self._steering.stop(thread, speaker.signature)
        if thread:
            await self._check_binding(thread, words, briefing)
        return await self._decide_or_submit(words, speaker, memory, thread, briefing)

    async def _decide_or_submit(
        self, words: Words, speaker: _Speaker, memory: Memory, thread: Thread | None, briefing: Briefing
    ) -> None:
        said, (person, name, sender) = decision_in(words.text), speaker
        plan = memory.plan or (memory.plan if self._trigger.plan is None else self._trigger.plan)
        place = self._place.model_copy(update={"reviews": tuple(briefing.reviews)})
        request = await self._request(person, briefing, place, plan)
        if thread and (latest := await self._store.latest_run(thread.id)):
            request = request.model_copy(update={"model": latest.request.model})
            if said and said.verb == "revise" and thread.plan:  # It goes on as a message, unless its plan is outdated.
                await self._store.change(thread.id, lambda ledger: ledger.awaited(Decision(by=name, plan=said.plan)))
            elif said and is_decision(said, thread, latest):
                return await self._steering.decide(thread, latest, request, said, speaker.signature, sender)
        if said and said.commit:
            raise UsageError("There is nothing to approve here. Say that on the pull request, or where its task began.")
        message = Message(
            id=new_id(),
            text=await self._intake.keys.without_keys(self._identity, clean_task(words.text or _BARE_TAG)),
            author=name,
            sender=sender,
            context=as_context(briefing.items),
            images=tuple(briefing.images),
            unread=tuple(briefing.unread),
            sources=briefing.sources(),
            place=place,
        )
        message = await with_images(message, self._channel, [*briefing.items, *briefing.own])
        return await self._submit(thread, request, message, words, briefing, memory)

    async def refuse(self, reason: str, once_for: str | None = None) -> None:
        if not self._for_us:
            return await self._triggers.discard(self._row.number)
        notes = [self._steering.note(replies.ours(reason), once_for)] if reason else []
        return await self._store.commit(self._triggers.handling(self._row.number), *notes)

    async def _sender(self, person: Person) -> Sender:
        """An address can make someone an admin, so one that a chat or a tracker does not vouch for is left out."""
        if self._channel.name not in CHANNELS:
            return Sender(id=self._identity, email=person.email)
        email = await self._channel.verified_email(self._trigger, person)
        return Sender(id=self._identity, email=email or "", email_verified=bool(email))

    async def _request(self, person: Person, briefing: Briefing, place: Place, plan: bool | None) -> Request:
        link = await self._store.people.link(self._identity)
        proven = bool(link and link.proven and link.person == self.asker)
        account = await self._store.people.account(self.asker) if proven else None
        pull = briefing.pull_request
        return Request(
            author=commit_author(self._settings, account.author if account else person),
            served=True,
            asker=self.asker,
            mapped=self.asker != self._identity and not proven,
            place=place,
            plan=plan,
            obstacle=pull.adopted.obstacle if pull and pull.is_open else None,
        )

    async def _submit(
        self,
        thread: Thread | None,
        request: Request,
        message: Message,
        words: Words,
        briefing: Briefing,
        memory: Memory,
    ) -> None:
        """With no thread, this makes one, or holds the message until a repository is named."""
        trigger, settings = self._trigger, self._settings
        answer = self._routing.answer(words.text) if memory.held else None
        messages = [*memory.held, *([] if answer and not (message.context or message.images) else [message])]
        heard_now = (*memory.heard, trigger.key, *(item.key for item in briefing.items))
        labelled_at = datetime.now(UTC) if trigger.labelled_at else memory.labelled_at
        memory = Memory(heard=heard_now, labelled_at=labelled_at, plan=request.plan)
        creating = []
        if not thread:
            try:
                repository = await self._repository([answer] if answer else words.repositories, briefing)
            except UsageError as error:
                if briefing.bound:
                    raise
                return await self._hold(memory, messages, f"{replies.ours(str(error))} {replies.WHICH_REPOSITORY}")
            if not repository:
                return await self._hold(memory, messages, replies.WHICH_REPOSITORY)
            await self._check_permission(repository, message.sender)
            thread = self._new_thread(repository, messages[0].text, briefing)
            creating.append(self._store.adding_thread(thread))

        messages = [
            await self._intake.issues.add_to(
                each, thread, spoken=words.spoken if each is message else None, patient=briefing.patient
            )
            for each in messages
        ]
        async with self._intake.counting:  # Requests in many places at once must not all pass the same count.
            await check_rate(self._triggers, settings, self.asker, thread.id)
            await self._store.submit(
                thread.id,
                request,
                messages,
                *creating,
                self._triggers.remembering(
                    self._place.key, memory.model_copy(update={"thread": thread.id, "plan": None})
                ),
                self._triggers.handling(self._row.number, asker=self.asker, thread=thread.id),
            )
        return None

    async def _brief(self, memory: Memory) -> Briefing:
        waiting = await self._triggers.waiting(self._place.key)
        patient = self._row.failures < PATIENCE and not any(map(may_be_stop, waiting))
        keys = {each.key for each in waiting}
        briefing = Briefing(self._trigger, set(memory.heard), keys, patient=patient, follows_up=bool(memory.thread))
        await self._channel.brief(briefing)
        return briefing

    async def _admit(self, said: Said | None, thread: Thread | None, run: Run | None) -> Person:
        try:
            return await self._channel.admit(self._trigger)
        except NotAllowed as refusal:
            waits = run and (run.status == "waiting" or (thread and is_about_the_verdict(thread, run)))
            if said and waits:  # They must not think that it counted.
                raise NotAllowed(f"That decision does not count. {str(refusal) or replies.WHO_DECIDES}") from None
            raise

    async def _check_permission(self, repository: Repository, sender: Sender | None) -> None:
        email = sender.email if sender and sender.email_verified else ""
        if self.asker != self._identity and not await self._linking.may_write(self.asker, repository, email):
            forge = forge_title(repository)
            raise NotAllowed(f"Your {forge} account needs write permission on {repository.address}. Ask its admins.")

    async def _invite(self, person: Person, why: str, *, hold: bool) -> None:
        if hold and age(self._row) >= HOLD_SECONDS:
            raise UsageError(
                f"This has waited a day for a linked {self._linking.titles} account, and is dropped. Ask again."
            )
        how, private = await self._linking.invitation(self._channel, self._trigger, person)
        then = " Once you are linked, this goes on by itself." if hold else ""
        posts = [
            self._steering.note(why + how + then, f"link {self._trigger.key}"),
            *map(self._store.outbox.adding, private),
        ]
        if not hold:
            return await self._store.commit(self._triggers.handling(self._row.number, asker=self.asker), *posts)
        until = self._row.created + HOLD_SECONDS
        await self._store.commit(self._triggers.holding(self._row.number, self._place.key, until), *posts)
        if await self._linking.recognise(self._channel, self._trigger, person) != self._identity:
            await self._triggers.release()  # They were linked a moment ago.
        return None

    def _is_expected(self, words: Words, memory: Memory, run: Run | None) -> bool:
        """With no tag, only the person who asked is heard: when they answer our question, decide, or say stop."""
        if memory.held:
            return memory.held_for == self._identity and bool(words.repositories or self._routing.answer(words.text))
        if not run or run.request.asker not in (self.asker, self._identity):
            return False
        if run.result and run.result.waits_for in ("plan", "budget"):
            return bool(decision_in(words.text))
        if run.result:
            return run.result.waits_for == "answer" and bool(words.text)
        return bool(STOP.fullmatch(words.text))

    def _is_repeated_label(self, memory: Memory, run: Run | None) -> bool:
        """A label adds nothing to work that is under way, and one labelling can reach us by two routes."""
        if not (at := self._trigger.labelled_at):
            return False
        return bool(run and run.status in UNFINISHED) or bool(memory.labelled_at and at <= memory.labelled_at)

    async def _note_the_label(self, memory: Memory, thread: Thread | None) -> None:
        """It starts nothing. But if it is new and asks for a plan, the run under way must not publish without one."""
        at, done = self._trigger.labelled_at, self._triggers.handling(self._row.number)
        noted = self._triggers.remembering(
            self._place.key, memory.model_copy(update={"labelled_at": datetime.now(UTC)})
        )
        again = at and memory.labelled_at and at <= memory.labelled_at
        if thread and self._trigger.plan and not again and not (thread.plan and thread.plan.state == "approved"):
            return await self._store.change(thread.id, lambda ledger: ledger.want_plan(), done, noted)
        return await self._store.commit(done, noted)

    async def _maker_of(self, briefing: Briefing) -> Thread | None:
        """The thread that opened this pull request. It is known by the number that we stored, never by the branch."""
        if not (briefing.pull_request and briefing.repository):
            return None
        key = self._forges[self._place.channel].repository(briefing.repository).key
        running = await self._store.running_threads(key)
        thread = await self._store.thread_of_pull_request(key, briefing.pull_request.adopted.number)
        if not thread and any(
            each.branch == briefing.pull_request.branch and not each.pull_request for each in running
        ):
            raise Unavailable("A thread is opening its pull request, which may be this one.")
        return thread

    async def _check_binding(self, thread: Thread, words: Words, briefing: Briefing) -> None:
        if briefing.bound and briefing.repository:
            named: Repository | None = self._forges[self._place.channel].repository(briefing.repository)
        else:
            await self._routing.check(thread.repository)
            named = await self._routing.choose(words.repositories, None) if words.repositories else None
        default = self._settings.default_forge
        if named and named.key != thread.repository.key and (named.id or named.key not in thread.repository.earlier):
            raise UsageError(
                f"This conversation is about {thread.repository.spelled(default)}, and stays so. "
                f"Start a new one for {named.spelled(default)}."
            )

    async def _repository(self, named: Sequence[str], briefing: Briefing) -> Repository | None:
        if briefing.bound and briefing.repository:
            return self._forges[self._place.channel].repository(briefing.repository)
        if repository := await self._routing.choose(named, briefing.repository):
            await self._forges.open(repository).check()
        return repository

    async def _hold(self, memory: Memory, messages: Sequence[Message], question: str) -> None:
        memory = memory.model_copy(update={"held": tuple(messages), "held_for": self._identity})
        await self._store.commit(
            self._triggers.remembering(self._place.key, memory),
            self._triggers.handling(self._row.number, asker=self.asker),
            self._steering.note(question),
        )

    def _new_thread(self, repository: Repository, task: str, briefing: Briefing) -> Thread:
        pull = briefing.pull_request
        return Thread(
            id=new_id(),
            repository=repository,
            task=self._intake.keys.secrets.redact(f"{one_line(briefing.title)}\n\n{task}".strip()),
            base_branch=pull.base if pull else "",
            branch=pull.branch if pull else None,
            pull_request=pull.address if pull else None,
            adopted=pull.adopted if pull else None,
            origin=self._place,
            issue=briefing.issue,
            created_at=datetime.now(UTC),
        )
