"""People's own model keys: they pay for that person's runs, and are kept out of what is stored."""

from dataclasses import dataclass

from pullwright.core.access.identity import Identity
from pullwright.core.settings import Settings
from pullwright.core.text.secrets import Secrets
from pullwright.models.built import with_keys
from pullwright.store.store import Store


@dataclass(frozen=True)
class PersonalKeys:
    settings: Settings
    store: Store
    secrets: Secrets

    async def secrets_of(self, person: Identity) -> Secrets:
        """For what this person writes."""
        keys = await self.store.own_keys.stored(await self.store.choices.owner(person), self.settings)
        return self.secrets.including(key.get_secret_value() for key in keys.values() if key)

    async def without_keys(self, person: Identity, text: str) -> str:
        """Their words, as they may be stored."""
        return (await self.secrets_of(person)).without_ours(text)

    async def keyed_for(self, person: Identity) -> Settings:
        """For checking which models this person can call."""
        owner = await self.store.choices.owner(person)
        return with_keys(self.settings, await self.store.own_keys.of(owner, self.settings))
