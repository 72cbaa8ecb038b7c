"""Reads and writes threads, runs, messages and events."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from pullwright.core.errors import NotFound
from pullwright.core.text.plain import one_line
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Event, ModelReplied, StepStarted
from pullwright.core.threads.thread import UNFINISHED, Message, Request, Result, Run, Thread, Usage
from pullwright.store.coordination.bookmarks import Bookmarks
from pullwright.store.coordination.leases import Leases
from pullwright.store.coordination.locks import Locks
from pullwright.store.database import schema
from pullwright.store.database.transactions import Transactions
from pullwright.store.encryption.credentials import Credentials
from pullwright.store.encryption.own_keys import OwnKeys
from pullwright.store.messaging.outbox import Outbox
from pullwright.store.messaging.triggers import Triggers
from pullwright.store.people.accounts import People
from pullwright.store.people.audit import Audit
from pullwright.store.people.choices import Choices
from pullwright.store.people.spending import Spending
from pullwright.store.repositories.configurations import Configurations
from pullwright.store.repositories.hosts import AllowedHosts
from pullwright.store.repositories.pull_requests import Outcomes
from pullwright.store.repositories.register import Repositories
from pullwright.store.repositories.reviews import Findings, ReviewStyles
from pullwright.store.scheduling.schedules import Schedules
from pullwright.store.scheduling.wakes import Wakes
from pullwright.store.statistics.insight import Insight
from pullwright.store.threads.attachments import Attachments
from pullwright.store.threads.drafts import Drafts
from pullwright.store.threads.ledger import Enqueue, Ledger, as_message, event_row, holding, latest_run
from pullwright.store.threads.listing import Listing
from pullwright.store.threads.saved_work import SavedFiles
from pullwright.store.threads.timeline import EVENT, Moment, Timeline

T = TypeVar("T")
# These run at each of the agent's steps, and building a statement costs more than running it.
_MESSAGES = schema.messages.select().where(schema.messages.c.thread == sa.bindparam("thread")).order_by("number")
_UNDELIVERED = _MESSAGES.where(~schema.messages.c.delivered)
_THREAD = sa.select(schema.threads.c.data).where(schema.threads.c.id == sa.bindparam("thread"))
_ADD_EVENT = schema.events.insert()


class UnfinishedRun(NamedTuple):
    id: str
    served: bool  # The service executes it, and not a terminal.
    stopped: bool
    priority: int
    holder: str | None  # the process that has its thread's lease


class Store:
    def __init__(self, engine: sa.Engine, secrets: Secrets, locks: Locks) -> None:
        self._database, self._secrets = Transactions(engine), secrets
        self._read, self._write = self._database.read, self._database.write
        self.is_shared = not self._database.is_sqlite  # by processes that may have no disk in common
        self.leases, self.saved_work = Leases(self._database, locks), SavedFiles(self._database)
        self.triggers, self.outbox = Triggers(self._database), Outbox(self._database, secrets)
        self.attachments, self.spending = Attachments(self._database), Spending(self._database)
        self.credentials = Credentials(self._database, secrets)
        self.people = People(self._database, secrets)
        self.listing, self.timeline = Listing(self._database), Timeline(self._database)
        self.repositories = Repositories(self._database, self.listing)
        self.drafts = Drafts(self._database, secrets)
        self.audit = Audit(self._database, secrets)
        self.choices, self.own_keys = Choices(self._database, self.people), OwnKeys(self.credentials)
        self.hosts = AllowedHosts(self._database)
        self.configurations = Configurations(self.choices)
        self.insight, self.bookmarks = Insight(self._database), Bookmarks(self._database)
        self.schedules, self.wakes = Schedules(self._database, self._ledger), Wakes(self._database, self._ledger)
        self.outcomes = Outcomes(self._database)
        self.findings, self.styles = Findings(self._database), ReviewStyles(self._database, secrets)
        self.runs_changed = asyncio.Event()  # by this process
        # The service sets it. A short command does not load DBOS, and a worker queues the runs that it makes.
        self.enqueue: Enqueue = lambda *_: None
        self.engine = engine

    def conversations(self) -> AbstractAsyncContextManager[Any]:
        """LangGraph's checkpoints, whose library is slow to import."""
        from pullwright.store.conversations.checkpoints import open_checkpoints

        return open_checkpoints(self._database)

    async def add_thread(self, thread: Thread) -> None:
        await self._write(self.adding_thread(thread))

    def adding_thread(self, thread: Thread) -> sa.Executable:
        row = {"id": thread.id, "repository": thread.repository.key, "data": thread.model_dump(mode="json")}
        return schema.threads.insert().values(row)

    async def thread(self, thread_id: str) -> Thread:
        if not thread_id.isprintable() or not (rows := await self._read(_THREAD, thread=thread_id)):
            raise NotFound(f"There is no thread '{one_line(thread_id)}'. `pullwright threads` lists them.")
        return Thread.model_validate(rows[0].data)

    async def thread_of_pull_request(self, repository_key: str, number: int) -> Thread | None:
        address = schema.threads.c.data["pull_request"].as_string()
        query = sa.select(schema.threads.c.data).filter_by(repository=repository_key)
        rows = await self._read(query.where(address.endswith(f"/{number}")).limit(1))
        return Thread.model_validate(rows[0].data) if rows else None

    async def running_threads(self, repository_key: str) -> list[Thread]:
        query = sa.select(schema.threads.c.data).join(schema.runs)
        query = query.where(schema.threads.c.repository == repository_key, schema.runs.c.status == "running")
        return [Thread.model_validate(row.data) for row in await self._read(query)]

    async def update_thread(self, thread_id: str, **changes: Any) -> Thread:
        def update(connection: sa.Connection) -> Thread:
            stored = connection.execute(holding(thread_id).returning(schema.threads.c.data)).scalar_one()
            thread = Thread.model_validate(stored).model_copy(update=changes)
            connection.execute(holding(thread_id).values(data=thread.model_dump(mode="json")))
            return thread

        return await self._database.run(update)

    async def recent_threads(
        self, limit: int, offset: int = 0, within: Collection[str] | None = None
    ) -> list[tuple[Thread, Run]]:
        """Each with its latest run, the most recently active first."""
        latest = sa.select(sa.func.max(schema.runs.c.number)).group_by(schema.runs.c.thread)
        query = sa.select(schema.runs, schema.threads.c.data).join(schema.threads)
        query = query.where(schema.runs.c.number.in_(latest)).order_by(schema.runs.c.number.desc())
        query = query if within is None else query.where(schema.threads.c.repository.in_(within))
        rows = await self._read(query.limit(limit).offset(offset))
        parsed = ((Thread.model_validate(row.data), Run.model_validate(row._asdict())) for row in rows)
        return await asyncio.to_thread(lambda: list(parsed))  # A verdict grows with its change.

    async def change(self, thread_id: str, work: Callable[[Ledger], T], *first: sa.Executable) -> T:
        """Change a thread's runs, in one transaction with the statements in `first`."""

        def change(connection: sa.Connection) -> T:
            for statement in first:
                connection.execute(statement)
            return work(self._ledger(connection, thread_id))

        outcome = await self._database.run(change)
        self.runs_changed.set()
        self.outbox.notify()
        return outcome

    async def commit(self, *statements: sa.Executable) -> None:
        await self._write(*statements)
        self.outbox.notify()

    async def submit(self, thread_id: str, request: Request, messages: Sequence[Message], *first: sa.Executable) -> Run:
        """The messages join the thread's unfinished run, or else start one."""
        return await self.change(thread_id, lambda ledger: ledger.submit(request, messages), *first)

    async def finish_run(self, run: Run, result: Result) -> Result:
        """Returns the result as stored: the first that was given, redacted."""
        await self.change(run.thread, lambda ledger: ledger.finish(run, result))
        return (await self.run(run.id)).result or result

    async def run(self, run_id: str) -> Run:
        rows = await self._read(schema.runs.select().where(schema.runs.c.id == run_id))
        return Run.model_validate(rows[0]._asdict())

    async def latest_run(self, thread_id: str) -> Run | None:
        rows = await self._read(latest_run(thread_id))
        return Run.model_validate(rows[0]._asdict()) if rows else None

    async def unfinished_runs(self) -> list[UnfinishedRun]:
        """The oldest first."""
        runs, leases = schema.runs.c, schema.leases.c
        query = sa.select(runs.id, runs.served, runs.stop_requested, runs.priority, leases.process)
        query = query.outerjoin(schema.leases, leases.name == "thread-" + runs.thread)
        rows = await self._read(query.where(runs.status.in_(UNFINISHED)).order_by(runs.number))
        return [UnfinishedRun(*row) for row in rows]

    async def enqueue_run(self, run: UnfinishedRun) -> None:
        await self._database.run(lambda connection: self.enqueue(connection, run.id, run.priority))

    async def begin_run(self, run: Run) -> None:
        await self._write(self._unfinished(run).values(status="running"))

    async def resume_run(self, run: Run, model: str | None) -> None:
        """A person has asked for it, which outweighs an earlier stop."""
        request = run.request.model_dump(mode="json") | {"model": model}
        await self._write(self._unfinished(run).values(request=request, stop_requested=False))

    async def asked_to_stop(self, run_ids: Collection[str]) -> list[str]:
        query = sa.select(schema.runs.c.id).where(schema.runs.c.id.in_(run_ids), schema.runs.c.stop_requested)
        return [row.id for row in await self._read(query)]

    async def messages(self, thread_id: str, *, undelivered: bool = False) -> list[Message]:
        rows = await self._read(_UNDELIVERED if undelivered else _MESSAGES, thread=thread_id)
        return [as_message(row) for row in rows]

    async def mark_delivered(self, message_ids: list[str]) -> None:
        await self._write(schema.messages.update().where(schema.messages.c.id.in_(message_ids)).values(delivered=True))

    async def append(self, run: Run, event: Event, secrets: Secrets | None = None) -> Event:
        """Add an event to the thread's history. Returns it as stored: redacted."""
        row = event_row(run, event, secrets or self._secrets)

        def append(connection: sa.Connection) -> None:
            if not self._database.is_sqlite:  # A stream resumes by number, so a thread's events must commit in order.
                connection.execute(holding(run.thread))
            connection.execute(_ADD_EVENT, row)
            if isinstance(event, ModelReplied) and event.usage.cost_usd:
                self.spending.add(connection, run, event.usage.cost_usd)
            if isinstance(event, StepStarted):
                connection.execute(self.outbox.outdating_status(run.id))

        await self._database.briefly(append)
        if isinstance(event, StepStarted):
            self.outbox.notify()
        return EVENT.validate_python(row["data"])

    async def history(
        self, thread_id: str, *, after: int = 0, limit: int | None = None, types: Collection[str] = ()
    ) -> list[Moment[Event]]:
        return await self.timeline.after(thread_id, after, limit, types)

    async def latest_event(self, thread_id: str, kind: str, *, after: str = "") -> Event | None:
        """None too if one of the type `after` has come since."""
        events = schema.events.c
        query = sa.select(events.type, events.data).where(events.thread == thread_id, events.type.in_([kind, after]))
        rows = await self._read(query.order_by(events.number.desc()).limit(1))
        return EVENT.validate_python(rows[0].data) if rows and rows[0].type == kind else None

    async def last_active(self, thread_id: str) -> datetime | None:
        query = sa.select(schema.events.c.at).filter_by(thread=thread_id).order_by(schema.events.c.number.desc())
        rows = await self._read(query.limit(1))
        return rows[0].at if rows else None

    async def usage(self, run: Run) -> Usage:
        return sum(await self.calls(run), Usage())

    async def calls(self, run: Run) -> list[Usage]:
        replies = sa.select(schema.events.c.data).filter_by(thread=run.thread, run=run.id, type="model_replied")
        return [ModelReplied.model_validate(row.data).usage for row in await self._read(replies)]

    async def base_result(self, key: str) -> Any | None:
        rows = await self._read(schema.base_results.select().where(schema.base_results.c.key == key))
        return rows[0].data if rows else None

    async def keep_base_result(self, key: str, data: Any) -> None:
        """Another thread may have run the same check on the same base."""
        await self._write(
            self._database.insert(schema.base_results).values(key=key, data=data).on_conflict_do_nothing()
        )

    async def is_first(self, claim: str, thread_id: str) -> bool:
        """Of the threads that make this claim at about the same time, one is."""
        await self.keep_base_result(claim, thread_id)
        return bool(await self.base_result(claim) == thread_id)

    def _ledger(self, connection: sa.Connection, thread_id: str) -> Ledger:
        return Ledger(connection, thread_id, self.outbox, self._secrets, self.enqueue)

    def _unfinished(self, run: Run) -> sa.Update:
        return schema.runs.update().where(schema.runs.c.id == run.id, schema.runs.c.status.in_(UNFINISHED))
