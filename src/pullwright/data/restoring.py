"""Fills an empty store from a backup: all of it, or nothing."""

import logging
import time
from pathlib import Path

import sqlalchemy as sa
from alembic import command, config, script

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import one_line
from pullwright.data import archive
from pullwright.data.backup import PASSING
from pullwright.data.databases import Checkpoints, changing
from pullwright.data.rotation import KEY_LOCK, known_keys
from pullwright.repo.disk import Disk
from pullwright.store.conversations.copying import Conversations
from pullwright.store.database import schema
from pullwright.store.database.connecting import shown
from pullwright.store.database.rows import write_rows
from pullwright.store.encryption.keyring import ring, write_file_keys
from pullwright.store.encryption.rotation import Reencrypted, reencrypt
from pullwright.store.messaging.missed import RESTORED

_DISPOSABLE = (*PASSING, "bookmarks", "base_results")  # A service that has only been started leaves these.

log = logging.getLogger(__name__)


async def restore(
    disk: Disk, checkpoints: Checkpoints, database: sa.URL, path: Path, file: archive.Reader
) -> Reencrypted:
    """The tables are made as the backup's release had them, filled, and then migrated, like any older store."""
    options = config.Config()
    options.set_main_option("script_location", "pullwright.store.database:migrations")
    known = [each.revision for each in script.ScriptDirectory.from_config(options).walk_revisions()]
    if file.manifest.revision < min(known):
        raise UsageError(f"{path} is from before the first release. Restore it with release c0161c3.")
    if file.manifest.revision not in known:
        raise UsageError(f"{path} is from a newer Pullwright. Upgrade this one to restore it.")
    serde = (await checkpoints()).serde
    try:
        async with disk.locks.hold(KEY_LOCK):
            with changing(database) as (ours, theirs):
                _empty(ours, database)
                options.attributes["connection"] = ours
                command.upgrade(options, file.manifest.revision)
                _fill(ours, file)
                command.upgrade(options, "head")
                ours.execute(schema.bookmarks.delete().filter_by(key=RESTORED))
                ours.execute(schema.bookmarks.insert().values(key=RESTORED, at=time.time()))
                conversations = Conversations(theirs, serde)
                conversations.remove(conversations.of(set(ours.scalars(sa.select(schema.threads.c.id)))))
                conversations.add(file.rows("conversations/checkpoints"), file.rows("conversations/writes"))
                return _take_keys(ours, disk.settings, [row["key"] for row in file.rows("keys")])
    except sa.exc.ProgrammingError as error:
        raise UsageError(
            f"The database refused: {one_line(str(error.orig))}. Nothing was restored. Its user must own the tables."
        ) from None
    except (KeyError, TypeError, ValueError, sa.exc.StatementError, sa.exc.InvalidRequestError) as error:
        log.exception("The backup cannot be restored")
        raise archive.damaged(path, error) from None


def _empty(connection: sa.Connection, database: sa.URL) -> None:
    tables = schema.metadata.sorted_tables
    if connection.dialect.name != "sqlite":  # so that nothing arrives between the look and the drop
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(each.name for each in tables)}")
    for table in tables:
        query = table.select().limit(1)
        query = query.where(table.c.kind == "token") if table is schema.passes else query
        query = query.where(table.c.pending | table.c.handled.is_not(None)) if table is schema.triggers else query
        if table.name not in _DISPOSABLE and connection.execute(query).first():
            raise UsageError(
                f"The database {shown(database)} is not empty: it has {table.name}. Nothing was changed. "
                "Use a new PULLWRIGHT_HOME, or a new Postgres database."
            )
    schema.metadata.drop_all(connection)
    connection.exec_driver_sql("DROP TABLE alembic_version")


def _fill(connection: sa.Connection, file: archive.Reader) -> None:
    then = sa.MetaData()
    names = [name.removeprefix("tables/") for name in file.manifest.rows if name.startswith("tables/")]
    then.reflect(connection, only=names)
    for table in then.sorted_tables:
        connection.execute(table.delete())  # A migration may have put rows there.
        write_rows(connection, table, file.rows(f"tables/{table.name}"))


def _take_keys(connection: sa.Connection, settings: Settings, brought: list[str]) -> Reencrypted:
    """A key that is here already is never replaced: the credentials are encrypted with it instead."""
    keys = [*(own := known_keys(settings)), *brought]
    reencrypted = reencrypt(connection, ring(keys) if keys else None)
    if brought and not own:
        write_file_keys(settings, brought)
    return reencrypted
