"""Sessions, personal API tokens and single-use links. A copy of the database holds none that works."""

import hashlib
import secrets
import time

import sqlalchemy as sa

from pullwright.core.access.identity import Identity
from pullwright.core.access.people import Token, TokenKind
from pullwright.store.database.schema import passes
from pullwright.store.database.transactions import Transactions
from pullwright.store.threads.ledger import new_id


class Tokens:
    def __init__(self, database: Transactions) -> None:
        self._database = database

    async def issue(self, kind: TokenKind, holder: Identity, seconds: float | None, label: str = "") -> str:
        """Returns the secret, which cannot be had again."""
        secret, now = f"pw{kind}_{secrets.token_hex(24)}", time.time()
        made = Token(id=new_id(), kind=kind, holder=holder, label=label, created=now, expires=seconds and now + seconds)
        await self._database.write(
            passes.delete().where(passes.c.expires < now),
            passes.insert().values(hash=_hashed(secret), **made.model_dump()),
        )
        return secret

    async def find(self, kind: TokenKind, secret: str) -> Token | None:
        rows = await self._database.read(passes.select().where(_valid(kind), passes.c.hash == _hashed(secret)))
        return Token.model_validate(rows[0]._asdict()) if rows else None

    async def spend(self, kind: TokenKind, secret: str) -> Token | None:
        """Of all who try at once, one gets it."""
        removal = passes.delete().where(_valid(kind), passes.c.hash == _hashed(secret)).returning(passes)
        row = await self._database.run(lambda connection: connection.execute(removal).first())
        return Token.model_validate(row._asdict()) if row else None

    async def held_by(self, kind: TokenKind, holder: Identity) -> list[Token]:
        query = passes.select().where(_valid(kind), passes.c.holder == holder).order_by(passes.c.created.desc())
        return [Token.model_validate(row._asdict()) for row in await self._database.read(query)]

    async def revoke(self, holder: Identity, *, id: str | None = None, kind: TokenKind | None = None) -> int:
        """All of the holder's, unless narrowed. Returns how many."""
        narrowed = {name: value for name, value in (("id", id), ("kind", kind)) if value is not None}
        removal = passes.delete().filter_by(holder=holder, **narrowed)
        return await self._database.run(lambda connection: connection.execute(removal).rowcount)


def _valid(kind: TokenKind) -> sa.ColumnElement[bool]:
    return sa.and_(passes.c.kind == kind, sa.or_(passes.c.expires.is_(None), passes.c.expires > time.time()))


def _hashed(secret: str) -> str:
    """The secrets are random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
