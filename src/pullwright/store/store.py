"""Reads and writes threads, runs, messages and events."""

import asyncio
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from pullwright.core.errors import UsageError
from pullwright.core.events import Event, MessageReceived, ModelReplied, RunFinished
from pullwright.core.secrets import Secrets
from pullwright.core.text import one_line
from pullwright.core.threads import UNFINISHED, Message, Request, Result, Run, Thread, Usage
from pullwright.store import schema

T = TypeVar("T")
_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class Entry(NamedTuple):
    number: int
    run: str
    at: datetime
    event: Event


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class Store:
    def __init__(self, engine: sa.Engine, secrets: Secrets) -> None:
        self._engine, self._secrets = engine, secrets

    async def add_thread(self, thread: Thread) -> None:
        row = {"id": thread.id, "repository": thread.repository.key, "data": thread.model_dump(mode="json")}
        await self._write(schema.threads.insert().values(row))

    async def thread(self, thread_id: str) -> Thread:
        query = sa.select(schema.threads.c.data).where(schema.threads.c.id == one_line(thread_id))
        if not (rows := await self._read(query)):
            raise UsageError(f"There is no thread '{one_line(thread_id)}'. `pullwright threads` lists them.")
        return Thread.model_validate(rows[0].data)

    async def update_thread(self, thread_id: str, **changes: Any) -> Thread:
        """Only the thread's one run calls this, so nothing writes between the read and the write."""
        thread = (await self.thread(thread_id)).model_copy(update=changes)
        row = schema.threads.update().where(schema.threads.c.id == thread_id)
        await self._write(row.values(data=thread.model_dump(mode="json")))
        return thread

    async def recent_threads(self, limit: int) -> list[tuple[Thread, Run]]:
        """Each with its latest run, the most recently active first."""
        latest = sa.select(sa.func.max(schema.runs.c.number)).group_by(schema.runs.c.thread)
        query = sa.select(schema.runs, schema.threads.c.data).join(schema.threads)
        query = query.where(schema.runs.c.number.in_(latest)).order_by(schema.runs.c.number.desc()).limit(limit)
        return [(Thread.model_validate(row.data), Run.model_validate(row._asdict())) for row in await self._read(query)]

    async def add_run(self, thread_id: str, request: Request, text: str | None = None) -> Run:
        """Store a run together with the message that starts it."""
        run = Run(id=new_id(), thread=thread_id, request=request)
        row = schema.runs.insert().values(run.model_dump(mode="json", exclude={"result"}))
        await self._write(row, *(self._message(run, text) if text else ()))
        return run

    async def run(self, run_id: str) -> Run:
        rows = await self._read(schema.runs.select().where(schema.runs.c.id == run_id))
        return Run.model_validate(rows[0]._asdict())

    async def latest_run(self, thread_id: str) -> Run | None:
        query = schema.runs.select().where(schema.runs.c.thread == thread_id)
        rows = await self._read(query.order_by(schema.runs.c.number.desc()).limit(1))
        return Run.model_validate(rows[0]._asdict()) if rows else None

    async def begin_run(self, run: Run) -> None:
        await self._write(self._unfinished(run).values(status="running", stop_requested=False))

    async def change_model(self, run: Run, model: str | None) -> None:
        await self._write(self._unfinished(run).values(request=run.request.model_dump(mode="json") | {"model": model}))

    async def finish_run(self, run: Run, result: Result) -> Result:
        """Store the result and its event, once."""
        data = self._secrets.redact_all(result.model_dump(mode="json"))

        def finish(connection: sa.Connection) -> None:
            if connection.execute(self._unfinished(run).values(status=result.status, result=data)).rowcount:
                connection.execute(schema.events.insert(), self._event_row(run, RunFinished(result=result)))

        await self._transaction(finish)
        return Result.model_validate(data)

    async def request_stop(self, run: Run) -> None:
        await self._write(self._unfinished(run).values(stop_requested=True))

    async def stop_requested(self, run: Run) -> bool:
        return bool((await self._read(sa.select(schema.runs.c.stop_requested).where(schema.runs.c.id == run.id)))[0][0])

    async def add_message(self, run: Run, text: str) -> None:
        await self._write(*self._message(run, text))

    async def messages(self, thread_id: str, *, undelivered: bool = False) -> list[Message]:
        query = schema.messages.select().where(schema.messages.c.thread == thread_id)
        query = query.where(~schema.messages.c.delivered) if undelivered else query
        return [Message(id=row.id, text=row.text) for row in await self._read(query.order_by("number"))]

    async def mark_delivered(self, message_ids: list[str]) -> None:
        await self._write(schema.messages.update().where(schema.messages.c.id.in_(message_ids)).values(delivered=True))

    async def append(self, run: Run, event: Event) -> Event:
        """Add an event to the thread's history. Returns it as stored: redacted."""
        row = self._event_row(run, event)
        await self._transaction(lambda connection: connection.execute(schema.events.insert(), row))
        return _EVENT.validate_python(row["data"])

    async def history(self, thread_id: str) -> list[Entry]:
        rows = await self._read(schema.events.select().where(schema.events.c.thread == thread_id).order_by("number"))
        return [
            Entry(row.number, row.run, row.at.replace(tzinfo=row.at.tzinfo or UTC), _EVENT.validate_python(row.data))
            for row in rows
        ]

    async def usage(self, run: Run) -> Usage:
        replies = sa.select(schema.events.c.data).filter_by(thread=run.thread, run=run.id, type="model_replied")
        return sum((ModelReplied.model_validate(row.data).usage for row in await self._read(replies)), Usage())

    async def base_result(self, key: str) -> Any | None:
        rows = await self._read(schema.base_results.select().where(schema.base_results.c.key == key))
        return rows[0].data if rows else None

    async def keep_base_result(self, key: str, data: Any) -> None:
        try:
            await self._write(schema.base_results.insert().values(key=key, data=data))
        except sa.exc.IntegrityError:
            return  # Another thread ran the same check on the same base.

    def _unfinished(self, run: Run) -> sa.Update:
        return schema.runs.update().where(schema.runs.c.id == run.id, schema.runs.c.status.in_(UNFINISHED))

    def _message(self, run: Run, text: str) -> list[sa.Executable]:
        return [
            schema.messages.insert().values(id=new_id(), thread=run.thread, text=self._secrets.without_ours(text)),
            schema.events.insert().values(self._event_row(run, MessageReceived(text=text))),
        ]

    def _event_row(self, run: Run, event: Event) -> dict[str, Any]:
        data = self._secrets.redact_all(event.model_dump())
        return {"thread": run.thread, "run": run.id, "type": event.type, "at": datetime.now(UTC), "data": data}

    async def _read(self, query: sa.Select[*tuple[Any, ...]]) -> list[sa.Row[*tuple[Any, ...]]]:
        return await self._transaction(lambda connection: list(connection.execute(query)))

    async def _write(self, *statements: sa.Executable) -> None:
        await self._transaction(lambda connection: [connection.execute(each) for each in statements])

    async def _transaction(self, work: Callable[[sa.Connection], T]) -> T:
        def transact() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        return await asyncio.to_thread(transact)
