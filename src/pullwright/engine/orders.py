"""What the API does to threads. Each order is stored by the time that it returns."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

import sqlalchemy as sa

from pullwright.core.errors import UsageError
from pullwright.core.plans import Decision
from pullwright.core.threads import Message, Person, Request, Run, Sender, Thread
from pullwright.engine.limits import check_rate
from pullwright.models.catalog import choose_models
from pullwright.store.ledger import new_id
from pullwright.workflows.intake import clean_task, commit_author
from pullwright.workflows.services import Services
from pullwright.workflows.tracking import track

ASKER = "api:token"
BY = "the API's user"
_NOBODY = Person(name="Pullwright", email="pullwright@localhost")


class Orders:
    """`key` is the client's idempotency key: an order that repeats one is answered, and not carried out."""

    def __init__(self, services: Services) -> None:
        self._services, self._store, self._settings = services, services.store, services.settings
        self._turn = asyncio.Lock()

    async def start(
        self,
        task: str,
        repo: str | None,
        base: str | None,
        model: str | None,
        key: str | None,
        plan: bool | None = None,
    ) -> Run:
        message = Message(id=new_id(), text=clean_task(task), sender=Sender(id=ASKER))
        if not (repo := repo or self._settings.team_repo):
            raise UsageError("Give `repo`, or set PULLWRIGHT_DEFAULT_REPO.")
        if model:
            choose_models(self._settings, model)
        await check_rate(self._store.triggers, self._settings, ASKER, None)
        repository = await self._services.forges.locate(repo)
        forge = self._services.forges.open(repository)
        await forge.check()
        author = commit_author(self._settings, await forge.person() or _NOBODY)
        task = self._services.secrets.redact(message.text)
        thread = Thread(
            id=new_id(), repository=repository, task=task, base_branch=base or "", created_at=datetime.now(UTC)
        )
        request, adding = (
            Request(author=author, model=model, served=True, asker=ASKER, plan=plan),
            self._store.adding_thread(thread),
        )
        return await self._once(
            key and f"api start {key}",
            thread.id,
            lambda done: self._store.submit(thread.id, request, [message], adding, done),
        )

    async def say(self, thread_id: str, text: str, key: str | None = None) -> Run:
        message, request = (
            Message(id=new_id(), text=clean_task(text), sender=Sender(id=ASKER)),
            await self._request(thread_id),
        )
        return await self._once(
            key and f"api {thread_id} {key}",
            thread_id,
            lambda done: self._store.submit(thread_id, request, [message], done),
        )

    async def cancel(self, thread_id: str) -> Run:
        await self._store.thread(thread_id)
        await self._store.change(thread_id, lambda ledger: ledger.stop(Decision(by=BY), served=True))
        await track(self._services, thread_id)
        return await self.latest(thread_id)

    async def approve(self, thread_id: str, decision: Decision) -> Run:
        request = await self._request(thread_id)
        return await self._store.change(thread_id, lambda ledger: ledger.approve(request, decision, Sender(id=ASKER)))

    async def reject(self, thread_id: str, decision: Decision) -> Run:
        await self._store.thread(thread_id)
        await self._store.change(thread_id, lambda ledger: ledger.reject(decision))
        await track(self._services, thread_id)
        return await self.latest(thread_id)

    async def revise(self, thread_id: str, decision: Decision) -> Run:
        await self._store.thread(thread_id)
        await self._store.change(thread_id, lambda ledger: ledger.awaited(decision))
        return await self.say(thread_id, decision.text)

    async def latest(self, thread_id: str) -> Run:
        thread = await self._store.thread(thread_id)
        # A terminal stores its thread a moment before the run.
        return await self._store.latest_run(thread.id) or Run(id="", thread=thread.id, request=Request(author=_NOBODY))

    async def _request(self, thread_id: str) -> Request:
        earlier = (await self.latest(thread_id)).request
        return Request(author=earlier.author, model=earlier.model, served=True, asker=ASKER)

    async def _once(self, key: str | None, thread_id: str, store: Callable[[sa.Executable], Awaitable[Run]]) -> Run:
        triggers = self._store.triggers
        async with self._turn:
            if key and (earlier := (await triggers.handled(key))[1]):
                return await self.latest(earlier)
            await check_rate(triggers, self._settings, ASKER, thread_id)
            return await store(triggers.recording(key or f"api {new_id()}", ASKER, thread_id))
