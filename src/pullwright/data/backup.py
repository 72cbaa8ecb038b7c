"""Writes the whole store to one file, in a form that either database can take."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from pullwright.data import archive
from pullwright.data.databases import Checkpoints, snapshot
from pullwright.data.rotation import KEY_LOCK
from pullwright.data.unpublished import Unpublished
from pullwright.repo.disk import Disk
from pullwright.store.conversations.copying import Conversations
from pullwright.store.database import schema
from pullwright.store.database.rows import Values, read_rows, reflect
from pullwright.store.encryption.keyring import file_keys, key_file

# These tell of processes that are running now, and would mislead those that run later.
PASSING = ("processes", "leases", "drafts")


class Backup(NamedTuple):
    manifest: archive.Manifest
    problems: list[str]  # work that it lacks


async def back_up(disk: Disk, checkpoints: Checkpoints, database: sa.URL, path: Path, *, with_key: bool) -> Backup:
    settings, work = disk.settings, Unpublished(disk)
    with archive.writing(path) as file:
        serde = (await checkpoints()).serde
        await work.save_sandboxes()
        async with disk.locks.hold(KEY_LOCK):
            with snapshot(database) as (ours, theirs):
                async with work.packed(ours) as packs:
                    for table in (each for each in schema.metadata.sorted_tables if each.name not in PASSING):
                        rows = _lasting_rows(ours, table.name)
                        rows = itertools.chain(rows, packs) if table is schema.saved_work else rows
                        file.add(f"tables/{table.name}", rows)
                conversations = Conversations(theirs, serde)
                names = conversations.of(set(ours.scalars(sa.select(schema.threads.c.id))))
                file.add("conversations/checkpoints", conversations.checkpoints(names))
                file.add("conversations/writes", conversations.writes(names))
                # If the variable is set, the file's key is outdated, or is the one that must stay out of backups.
                if with_key and key_file(settings).exists() and not settings.token_encryption_key:
                    file.add("keys", ({"key": key} for key in file_keys(settings)))
                revision = ours.execute(sa.text("SELECT version_num FROM alembic_version")).scalar_one()
                return Backup(file.finish(revision), work.problems)


def _lasting_rows(connection: sa.Connection, name: str) -> Iterator[Values]:
    """A copy that knew the original's workers would take them for gone, and remove their remote sandboxes."""
    table = reflect(connection, name)
    of_this_home = [~table.c.key.startswith("orphans")] if name == "bookmarks" else []
    return read_rows(connection, table, *of_this_home)
