"""People's accounts, their forges' tokens, encrypted, and their identities in other channels."""

import sqlalchemy as sa
from cryptography.fernet import InvalidToken

from pullwright.core.access.identity import Identity
from pullwright.core.access.people import Account, Grant, Link
from pullwright.core.settings import Settings
from pullwright.core.text.secrets import Secrets
from pullwright.store.database.schema import emails, links, passes, people
from pullwright.store.database.transactions import Transactions
from pullwright.store.encryption.keyring import keyring
from pullwright.store.people.sessions import Tokens


class People:
    def __init__(self, database: Transactions, secrets: Secrets) -> None:
        self._database, self._secrets, self.tokens = database, secrets, Tokens(database)

    async def keep(self, account: Account, grant: Grant, settings: Settings) -> None:
        row = {"key": account.key, "data": account.model_dump(mode="json"), "sealed": self._encrypt(grant, settings)}

        def keep(connection: sa.Connection) -> None:
            run = connection.execute
            # Whoever had this login before leaves nothing to its new owner. A renamed person keeps their links.
            if run(people.delete().where(people.c.id == account.id, people.c.key != account.key)).rowcount:
                run(passes.delete().filter_by(holder=account.id))
                run(links.delete().filter_by(person=account.id))
            renamed = people.delete().where(people.c.id != account.id, people.c.key == account.key)
            if former := run(renamed.returning(people.c.id)).scalar():
                run(passes.delete().filter_by(holder=former))
                run(links.update().filter_by(person=former).values(person=account.id))
            run(self._database.upsert(people, {"id": account.id}, row))
            run(emails.delete().where(emails.c.person.in_([account.id, former or ""])))
            for email in account.emails:
                run(self._database.upsert(emails, {"email": email}, {"person": account.id}))

        await self._database.run(keep)

    async def account(self, person: Identity) -> Account | None:
        rows = await self._database.read(sa.select(people.c.data).filter_by(id=person))
        return Account.model_validate(rows[0].data) if rows else None

    async def accounts(self) -> list[Account]:
        rows = await self._database.read(sa.select(people.c.data).order_by(people.c.id))
        return [Account.model_validate(row.data) for row in rows]

    async def with_email(self, email: str) -> Identity | None:
        rows = await self._database.read(sa.select(emails.c.person).filter_by(email=email))
        return Identity(rows[0].person) if rows else None

    async def grant(self, person: Identity, settings: Settings) -> Grant | None:
        """None too if it was encrypted with a key that we no longer have. Signing in again mends that."""
        rows = await self._database.read(sa.select(people.c.sealed).filter_by(id=person))
        if not rows or not rows[0].sealed:
            return None
        try:
            grant = Grant.model_validate_json(keyring(settings, create=True).decrypt(rows[0].sealed.encode()))
        except InvalidToken:
            return None
        self._hide(grant)
        return grant

    async def set_grant(self, person: Identity, grant: Grant | None, settings: Settings) -> None:
        encrypted = self._encrypt(grant, settings) if grant else None
        await self._database.write(people.update().filter_by(id=person).values(sealed=encrypted))

    async def link(self, identity: Identity) -> Link | None:
        rows = await self._database.read(links.select().filter_by(identity=identity))
        return Link.model_validate(rows[0]._asdict()) if rows else None

    async def links(self, person: Identity | None = None) -> list[Link]:
        whose = links.c.person == person if person else links.c.person.is_not(None)
        rows = await self._database.read(links.select().where(whose).order_by(links.c.person, links.c.identity))
        return [Link.model_validate(row._asdict()) for row in rows]

    async def set_link(self, link: Link) -> None:
        await self._database.write(self._database.upsert(links, {"identity": link.identity}, link.model_dump()))

    def _encrypt(self, grant: Grant, settings: Settings) -> str:
        self._hide(grant)
        return keyring(settings, create=True).encrypt(grant.model_dump_json().encode()).decode()

    def _hide(self, grant: Grant) -> None:
        """Only tokens that no pattern redacts are remembered, or the list would grow with each refresh."""
        self._secrets.learn(each for each in (grant.token, grant.refresh) if self._secrets.redact(each) == each)
