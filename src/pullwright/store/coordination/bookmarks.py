"""Times by name, in seconds since 1970: how far a channel has caught up, or when a chore was last done."""

from pullwright.store.database.schema import bookmarks
from pullwright.store.database.transactions import Transactions


class Bookmarks:
    def __init__(self, database: Transactions) -> None:
        self._database = database

    async def get(self, key: str) -> float | None:
        rows = await self._database.read(bookmarks.select().where(bookmarks.c.key == key))
        return float(rows[0].at) if rows else None

    async def starting_with(self, prefix: str) -> dict[str, float]:
        query = bookmarks.select().where(bookmarks.c.key.startswith(prefix, autoescape=True))
        return {row.key: row.at for row in await self._database.read(query)}

    async def set(self, key: str, at: float) -> None:
        await self._database.write(self._database.upsert(bookmarks, {"key": key}, {"at": at}))

    async def remove(self, key: str) -> None:
        await self._database.write(bookmarks.delete().filter_by(key=key))
