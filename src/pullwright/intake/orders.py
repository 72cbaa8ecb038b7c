"""What the API and the dashboard do to threads. Each order is stored by the time that it returns."""

import asyncio
import contextlib
from datetime import UTC, datetime

import sqlalchemy as sa

from pullwright.core.access.identity import API_TOKEN
from pullwright.core.errors import NotFound
from pullwright.core.text.plain import one_line
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import PULLWRIGHT, Message, Request, Run, Thread
from pullwright.identity.access import Viewer
from pullwright.intake.limits import check_rate
from pullwright.intake.named_issues import NamedIssues
from pullwright.models.catalog import choose_models
from pullwright.repo.disk import Disk
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.accept.workflow import with_commit
from pullwright.workflows.change.tracking import track
from pullwright.workflows.personal_keys import PersonalKeys
from pullwright.workflows.preparing.new_thread import clean_task, commit_author


class Orders:
    """Each checks what the viewer may do. An order that repeats their idempotency `key` is only answered."""

    def __init__(self, disk: Disk, keys: PersonalKeys, issues: NamedIssues) -> None:
        self._disk, self._keys, self._store, self._settings = disk, keys, disk.store, disk.settings
        self._issues, self._turn = issues, asyncio.Lock()

    async def thread(self, viewer: Viewer, thread_id: str, *, steer: bool = False) -> Thread:
        """One that they may not read is one that does not exist."""
        with contextlib.suppress(NotFound):
            if await viewer.may_read((thread := await self._store.thread(thread_id)).repository):
                if steer:
                    await viewer.check_steers(thread.repository)
                return thread
        raise NotFound(f"There is no thread '{one_line(thread_id)}' that you can see. Check its id.")

    async def latest(self, viewer: Viewer, thread_id: str, *, steer: bool = False) -> Run:
        thread = await self.thread(viewer, thread_id, steer=steer)
        # A terminal stores its thread a moment before the run.
        return await self._store.latest_run(thread.id) or Run(
            id="", thread=thread.id, request=Request(author=PULLWRIGHT)
        )

    async def start(
        self,
        viewer: Viewer,
        task: str,
        repo: str | None,
        base: str | None,
        model: str | None,
        key: str | None,
        plan: bool | None = None,
    ) -> Run:
        message, key = await self._message(viewer, task), _own_key(viewer, "start", key)
        if earlier := await self._repeated(viewer, key, None):
            return earlier
        if model:
            choose_models(await self._keys.keyed_for(viewer.id), model)
        repository = await viewer.locate(repo)
        forge = self._disk.forges.open(repository)
        await forge.check()
        author = commit_author(self._settings, viewer.author or await forge.person() or PULLWRIGHT)
        task = self._keys.secrets.redact(message.text)
        thread = Thread(
            id=new_id(), repository=repository, task=task, base_branch=base or "", created_at=datetime.now(UTC)
        )
        message = await self._issues.add_to(message, thread)
        request = Request(author=author, model=model, served=True, asker=viewer.id, plan=plan)
        adding = self._store.adding_thread(thread)
        return await self._submit(viewer, key, thread.id, request, message, adding)

    async def say(self, viewer: Viewer, thread_id: str, text: str, key: str | None = None) -> Run:
        request, message = await self._request(viewer, thread_id), await self._message(viewer, text)
        key = _own_key(viewer, thread_id, key)
        if earlier := await self._repeated(viewer, key, thread_id):
            return earlier
        message = await self._issues.add_to(message, await self._store.thread(thread_id))
        return await self._submit(viewer, key, thread_id, request, message)

    async def cancel(self, viewer: Viewer, thread_id: str) -> Run:
        await self.thread(viewer, thread_id, steer=True)
        await self._store.change(thread_id, lambda ledger: ledger.stop(Decision(by=viewer.signature), served=True))
        await track(self._store, self._disk.forges, thread_id)
        return await self.latest(viewer, thread_id)

    async def approve(self, viewer: Viewer, thread_id: str, decision: Decision) -> Run:
        request, decision = await self._request(viewer, thread_id), await self._storable(viewer, decision)
        latest = await self.latest(viewer, thread_id)
        decision = await with_commit(self._disk, await self._store.thread(thread_id), latest, decision)
        return await self._store.change(thread_id, lambda ledger: ledger.approve(request, decision, viewer.sender))

    async def reject(self, viewer: Viewer, thread_id: str, decision: Decision) -> Run:
        await self.thread(viewer, thread_id, steer=True)
        decision = await self._storable(viewer, decision)
        await self._store.change(thread_id, lambda ledger: ledger.reject(decision))
        await track(self._store, self._disk.forges, thread_id)
        return await self.latest(viewer, thread_id)

    async def revise(self, viewer: Viewer, thread_id: str, decision: Decision) -> Run:
        await self.thread(viewer, thread_id, steer=True)
        await self._store.change(thread_id, lambda ledger: ledger.awaited(decision))
        return await self.say(viewer, thread_id, decision.text)

    async def _request(self, viewer: Viewer, thread_id: str) -> Request:
        earlier = (await self.latest(viewer, thread_id, steer=True)).request
        author = commit_author(self._settings, viewer.author) if viewer.author else earlier.author
        return Request(author=author, model=earlier.model, served=True, asker=viewer.id)

    async def _submit(
        self, viewer: Viewer, key: str | None, thread_id: str, request: Request, message: Message, *first: sa.Executable
    ) -> Run:
        async with self._turn:
            if earlier := await self._repeated(viewer, key, thread_id):
                return earlier
            done = self._store.triggers.recording(key or f"api {new_id()}", viewer.id, thread_id)
            try:
                return await self._store.submit(thread_id, request, [message], *first, done)
            except sa.exc.IntegrityError:  # Another process has taken the same key meanwhile.
                if earlier := await self._repeated(viewer, key, thread_id):
                    return earlier
                raise

    async def _repeated(self, viewer: Viewer, key: str | None, thread_id: str | None) -> Run | None:
        """The answer to an order that repeats a key. Any other must be within the rate limits."""
        if key and (earlier := (await self._store.triggers.handled(key))[1]):
            return await self.latest(viewer, earlier)
        await check_rate(self._store.triggers, self._settings, viewer.id, thread_id)
        return None

    async def _storable(self, viewer: Viewer, decision: Decision) -> Decision:
        return decision.model_copy(update={"text": await self._keys.without_keys(viewer.id, decision.text)})

    async def _message(self, viewer: Viewer, text: str) -> Message:
        text = await self._keys.without_keys(viewer.id, clean_task(text))
        return Message(id=new_id(), text=text, author="" if viewer.is_operator else viewer.name, sender=viewer.sender)


def _own_key(viewer: Viewer, scope: str, key: str | None) -> str | None:
    """Each person has their own idempotency keys."""
    return key and (f"api {scope} {key}" if viewer.id == API_TOKEN else f"api {viewer.id} {scope} {key}")
