"""The log of what admins do. Nothing changes or removes an entry."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from pullwright.core.access.identity import Identity
from pullwright.core.text.plain import printable
from pullwright.core.text.secrets import Secrets
from pullwright.store.database.schema import audit
from pullwright.store.database.transactions import Transactions


class Action(NamedTuple):
    number: int
    at: datetime
    who: str
    what: str
    old: str
    new: str


class Audit:
    def __init__(self, database: Transactions, secrets: Secrets) -> None:
        self._database, self._secrets = database, secrets

    async def record(self, who: Identity, what: str, old: str = "", new: str = "") -> None:
        """Pass no secret: redaction knows only ours, and the usual shapes."""
        await self._database.write(self.recording(who, what, old, new))

    def recording(self, who: Identity, what: str, old: str = "", new: str = "") -> sa.Executable:
        """The same, for the transaction that makes the change."""
        what, old, new = (self._secrets.redact(printable(each)) for each in (what, old, new))
        return audit.insert().values(at=time.time(), who=who, what=what, old=old, new=new)

    async def latest(self, limit: int, before: int | None = None) -> list[Action]:
        query = audit.select().order_by(audit.c.number.desc()).limit(limit)
        rows = await self._database.read(query.where(audit.c.number < before) if before else query)
        return [Action(number, datetime.fromtimestamp(at, UTC), *rest) for number, at, *rest in rows]
