"""What the team and each person have chosen in the dashboard, as text by name."""

from collections.abc import Mapping

import sqlalchemy as sa

from pullwright.core.access.identity import TERMINAL, Identity
from pullwright.core.threads.thread import Run
from pullwright.store.database import schema
from pullwright.store.database.schema import choices
from pullwright.store.database.transactions import Transactions
from pullwright.store.people.accounts import People
from pullwright.store.threads.ledger import as_message


class Choices:
    def __init__(self, database: Transactions, people: People) -> None:
        self._database, self._people = database, people

    async def owner(self, sender: Identity) -> str:
        """Whose choices hold for this sender. A person's go by their number on the forge, since a login can pass on."""
        link = await self._people.link(sender)
        account = await self._people.account(link.person if link and link.person and link.proven else sender)
        return account.key if account else sender

    async def of(self, owner: str) -> dict[str, str]:
        return {row.name: row.value for row in await self._database.read(choices.select().filter_by(owner=owner))}

    async def keep(self, owner: str, texts: Mapping[str, str], *also: sa.Executable) -> None:
        """An empty text removes the choice."""
        statements: list[sa.Executable] = []
        for name, value in texts.items():
            upsert = self._database.upsert(choices, {"owner": owner, "name": name}, {"value": value})
            statements.append(upsert if value else choices.delete().filter_by(owner=owner, name=name))
        await self._database.write(*statements, *also)

    async def starter(self, run: Run) -> str | None:
        """The owner who began the run, with a message or an approval of their own.

        The asker may only be whose budget pays, as for a schedule, a wake-up, or a review that a push set off.
        """
        request = run.request
        if request.firing or request.mapped:
            return None
        if not request.served:
            return TERMINAL
        rows = await self._database.read(schema.messages.select().filter_by(thread=run.thread, run=run.id))
        senders = {each.sender.id for each in map(as_message, rows) if each.sender and not each.ours}
        owner = await self.owner(request.asker)
        return owner if request.decided or owner in [await self.owner(each) for each in senders] else None
