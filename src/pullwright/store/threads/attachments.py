"""Files that a thread keeps: its evidence, and what its prompt must go on saying."""

import json
from typing import Any, NamedTuple

from pullwright.core.errors import NotFound
from pullwright.core.text.plain import one_line
from pullwright.store.database import schema
from pullwright.store.database.transactions import Transactions
from pullwright.store.threads.ledger import new_id

_INTERNAL = "application/json"  # `get` serves readers of the thread, and hands them none of these.


class Attachment(NamedTuple):
    media_type: str
    content: bytes


class Attachments:
    def __init__(self, database: Transactions) -> None:
        self._database = database

    async def add(self, thread_id: str, attachment: Attachment) -> str:
        name = new_id()
        await self._database.write(
            schema.attachments.insert().values(id=name, thread=thread_id, **attachment._asdict())
        )
        return name

    async def get(self, thread_id: str, name: str) -> Attachment:
        query = schema.attachments.select().filter_by(thread=thread_id, id=name)
        query = query.where(schema.attachments.c.media_type != _INTERNAL)
        if not (thread_id + name).isprintable() or not (rows := await self._database.read(query)):
            raise NotFound(f"Thread {one_line(thread_id)} has no attachment '{one_line(name)}'.")
        return Attachment(rows[0].media_type, rows[0].content)

    async def remember(self, thread_id: str, name: str, value: Any) -> None:
        """Keep a JSON value under a name, in place of the last."""
        key, content = {"id": f"{thread_id} {name}"}, {"content": json.dumps(value).encode()}
        upsert = self._database.upsert(schema.attachments, key, content, thread=thread_id, media_type=_INTERNAL)
        await self._database.write(upsert)

    async def recall(self, thread_id: str, name: str) -> Any | None:
        rows = await self._database.read(schema.attachments.select().filter_by(id=f"{thread_id} {name}"))
        return json.loads(rows[0].content) if rows else None

    async def recall_all(self, thread_id: str, prefix: str) -> list[Any]:
        """The values whose names start so."""
        named = schema.attachments.c.id.startswith(f"{thread_id} {prefix}", autoescape=True)
        query = schema.attachments.select().filter_by(thread=thread_id).where(named).order_by("id")
        return [json.loads(row.content) for row in await self._database.read(query)]
