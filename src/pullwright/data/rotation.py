"""Changes the key that credentials are encrypted with. At every moment, each can be read with a key that is kept."""

import asyncio

import sqlalchemy as sa
from cryptography.fernet import Fernet

from pullwright.core.access.identity import TERMINAL
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import listing
from pullwright.data.databases import changing, snapshot
from pullwright.repo.disk import Disk
from pullwright.store.database import schema
from pullwright.store.encryption.keyring import file_keys, key_file, key_lease, key_source, ring, write_file_keys
from pullwright.store.encryption.rotation import Reencrypted, reencrypt
from pullwright.store.store import Store

KEY_LOCK = "encryption-key"
TRIES = 20


def known_keys(settings: Settings) -> list[str]:
    """The variable's, and then the file's, which they may have taken over from."""
    in_file = file_keys(settings) if key_file(settings).exists() else []
    return [*(each.get_secret_value() for each in settings.token_encryption_key), *in_file]


async def rotate_key(disk: Disk, database: sa.URL) -> Reencrypted:
    settings, store = disk.settings, disk.store
    async with disk.locks.hold(KEY_LOCK):
        keys = known_keys(settings)
        if settings.token_encryption_key and len(keys) == 1:
            raise UsageError(
                "TOKEN_ENCRYPTION_KEY holds one key, so there is none to change to. Make one with "
                "`openssl rand -base64 32`, set the variable to NEW,OLD for every process, and run this again."
            )
        await _check_that_all_follow(settings, store, database)
        if not settings.token_encryption_key:
            keys = [Fernet.generate_key().decode(), *file_keys(settings, create=True)]
            write_file_keys(settings, keys)
        with changing(database) as databases:
            reencrypted = reencrypt(databases.ours, ring(keys))
            databases.ours.execute(store.audit.recording(TERMINAL, "Rotated the encryption key"))
        if not settings.token_encryption_key:
            # The last key stays: a process may have read the file just before we changed it, and store with it yet.
            write_file_keys(settings, keys[:2])
        return reencrypted


async def _check_that_all_follow(settings: Settings, store: Store, database: sa.URL) -> None:
    for _ in range(TRIES):  # One that has just started may not have shown its key yet.
        running, leases = await store.leases.services(), schema.leases.c
        with snapshot(database) as databases:
            keys = sa.select(leases.process, leases.name).where(leases.name.startswith("key-"))
            shown = dict(databases.ours.execute(keys).all())
        if all(each.id in shown for each in running):
            break
        await asyncio.sleep(0.25)
    if others := [each.id for each in running if not shown.get(each.id, "").startswith(key_lease(settings))]:
        raise UsageError(
            f"Running processes ({listing(others, 5)}) encrypt with another key than {key_source(settings)} "
            "begins with here, so nothing was changed. Restart them with the same TOKEN_ENCRYPTION_KEY, or stop them."
        )
