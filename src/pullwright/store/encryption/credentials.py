"""Services' credentials, encrypted at rest."""

from cryptography.fernet import InvalidToken
from pydantic import Field

from pullwright.core.errors import UsageError
from pullwright.core.record import Record
from pullwright.core.settings import Settings
from pullwright.core.text.secrets import Secrets
from pullwright.store.database import schema
from pullwright.store.database.transactions import Transactions
from pullwright.store.encryption.keyring import key_source, keyring

OWN_KEY = "model "  # begins the name of a person's


class Credential(Record):
    keys: dict[str, str] = Field(repr=False)
    place: str = ""  # the site or address that they are for, if it is not the settings'


class Credentials:
    def __init__(self, database: Transactions, secrets: Secrets) -> None:
        self._database, self._secrets = database, secrets

    async def load(self, settings: Settings, prefix: str = "") -> dict[str, Credential | UsageError]:
        """Each by its name, or why it cannot be read. From now on this process redacts the team's keys."""
        found: dict[str, Credential | UsageError] = {}
        wanted = schema.credentials.c.name.startswith(prefix, autoescape=True)
        for name, encrypted in await self._database.read(schema.credentials.select().where(wanted)):
            try:
                found[name] = credential = Credential.model_validate_json(keyring(settings).decrypt(encrypted.encode()))
                self._hide(name, credential)
            except UsageError as error:
                found[name] = error
            except InvalidToken:
                found[name] = UsageError(
                    f"Its stored credentials were encrypted with another key than {key_source(settings)} holds. "
                    f"Add that key to TOKEN_ENCRYPTION_KEY, or run `pullwright setup {name}` again."
                )
        return found

    async def keep(self, name: str, credential: Credential, settings: Settings) -> None:
        self._hide(name, credential)
        encrypted = keyring(settings, create=True).encrypt(credential.model_dump_json().encode()).decode()
        await self._database.write(self._database.upsert(schema.credentials, {"name": name}, {"sealed": encrypted}))

    async def remove(self, name: str) -> bool:
        """Whether there was one."""
        removal = schema.credentials.delete().filter_by(name=name)
        return bool(await self._database.run(lambda connection: connection.execute(removal).rowcount))

    def _hide(self, name: str, credential: Credential) -> None:
        (self._secrets.keep_out_of_logs if name.startswith(OWN_KEY) else self._secrets.learn)(credential.keys.values())
