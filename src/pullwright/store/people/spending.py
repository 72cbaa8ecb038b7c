"""What each person has spent on each day, in UTC."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from pullwright.core.access.identity import TERMINAL
from pullwright.core.threads.thread import Run
from pullwright.store.database import schema
from pullwright.store.database.transactions import Transactions

_OF_A_DAY = schema.spending.select().where(schema.spending.c.day == sa.bindparam("day"))


def _key(run: Run) -> dict[str, Any]:
    return {"day": datetime.now(UTC).date().isoformat(), "asker": run.request.asker or TERMINAL}


class Spending:
    def __init__(self, database: Transactions) -> None:
        self._database = database
        # As text, since SQLAlchemy would compile an upsert anew at each of the agent's steps.
        self._add = sa.text(
            "INSERT INTO spending (day, asker, usd) VALUES (:day, :asker, :usd) "
            "ON CONFLICT (day, asker) DO UPDATE SET usd = spending.usd + excluded.usd"
        )

    def add(self, connection: sa.Connection, run: Run, usd: float) -> None:
        connection.execute(self._add, {**_key(run), "usd": usd})

    async def today(self, run: Run) -> tuple[float, float]:
        """By whoever started the run, and by everyone."""
        key = _key(run)
        rows = await self._database.read(_OF_A_DAY, day=key["day"])
        return sum(row.usd for row in rows if row.asker == key["asker"]), sum(row.usd for row in rows)
