"""The reviewer's findings with their fates, and each repository's review style. A repository is named by its key."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from pullwright.core.errors import UsageError
from pullwright.core.text.plain import one_line, printable
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.thread import Thread
from pullwright.core.verdicts.reviews import Finding
from pullwright.store.database import schema
from pullwright.store.database.transactions import Transactions

LONGEST_STYLE = 16_000


class Style(NamedTuple):
    text: str
    author: str
    updated: float


class Findings:
    def __init__(self, database: Transactions) -> None:
        self._database = database

    async def keep(self, thread: Thread, findings: Iterable[Finding]) -> None:
        """Add or replace them. Only the thread's one run calls this."""
        statements = []
        for each in findings:
            row = {"posted": each.posted, "reproduced": each.reproduced, "fate": each.fate, "data": each.model_dump()}
            where = {"thread": thread.id, "repository": thread.repository.key}
            statements.append(
                self._database.upsert(schema.findings, {"id": each.id}, row, created=time.time(), **where)
            )
        await self._database.write(*statements)

    async def of(self, thread_id: str) -> list[Finding]:
        """The oldest first."""
        rows = await self._database.read(schema.findings.select().filter_by(thread=thread_id).order_by("number"))
        return [Finding.model_validate(row.data) for row in rows]


class ReviewStyles:
    def __init__(self, database: Transactions, secrets: Secrets) -> None:
        self._database, self._secrets = database, secrets

    async def get(self, repository: str) -> Style | None:
        rows = await self._database.read(schema.review_styles.select().filter_by(repository=repository))
        return Style(rows[0].text, rows[0].author, rows[0].updated) if rows else None

    async def all(self) -> dict[str, Style]:
        rows = await self._database.read(schema.review_styles.select().order_by("repository"))
        return {row.repository: Style(row.text, row.author, row.updated) for row in rows}

    async def set(self, repository: str, text: str, author: str) -> None:
        """An empty text removes it."""
        if len(text := self._secrets.redact(printable(text).strip())) > LONGEST_STYLE:
            raise UsageError(f"The review style is over {LONGEST_STYLE:,} characters. Shorten it.")
        row = {"text": text, "author": one_line(author), "updated": time.time()}
        upsert = self._database.upsert(schema.review_styles, {"repository": repository}, row)
        await self._database.write(upsert if text else schema.review_styles.delete().filter_by(repository=repository))
