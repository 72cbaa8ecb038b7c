"""Files that a thread keeps as evidence."""

from typing import NamedTuple

from pullwright.core.errors import NotFound
from pullwright.core.text import one_line
from pullwright.store import schema
from pullwright.store.ledger import new_id
from pullwright.store.transactions import Transactions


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
        if not (thread_id + name).isprintable() or not (rows := await self._database.read(query)):
            raise NotFound(f"Thread {one_line(thread_id)} has no attachment '{one_line(name)}'.")
        return Attachment(rows[0].media_type, rows[0].content)
