"""`pullwright data`."""

import contextlib
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa
from pydantic import SecretStr

from pullwright.app import App, open_app
from pullwright.cli.terminal.reading import warn
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import count, listing, one_line
from pullwright.data import archive, pruning, restoring, rotation
from pullwright.data.backup import back_up
from pullwright.data.databases import Checkpoints, snapshot
from pullwright.repo.disk import Disk
from pullwright.store.coordination.locks import Busy
from pullwright.store.database.connecting import database_url, is_sqlite, shown
from pullwright.store.database.schema import leases
from pullwright.store.encryption.keyring import key_file, key_source
from pullwright.store.encryption.rotation import Reencrypted

MOST_DAYS = 99_999


async def backup(settings: Settings, environ: Mapping[str, str], path: Path, *, with_key: bool) -> int:
    archive.check_target(path)
    async with _existing(settings, environ) as app:
        manifest, missed = await back_up(*_store(app), path, with_key=with_key)
    size = path.stat().st_size / (1 << 20)
    print(f"Backed up {_contents(manifest)} from {shown(app.database)} to {path} ({size:,.2f} MB).")
    if "keys" in manifest.rows:
        print("It holds the encryption key, so keep it as you would a password.")
    elif settings.token_encryption_key or key_file(settings).exists():
        print(f"It does not hold the encryption key. Keep {key_source(settings)} too.")
    return _warn(missed)


async def restore(settings: Settings, environ: Mapping[str, str], path: Path) -> int:
    with archive.reading(path) as file:
        async with _opened(settings, environ) as app, _service_kept_out(app):
            reencrypted = await restoring.restore(*_store(app), path, file)
    print(f"Restored {_contents(file.manifest)}, as of {file.manifest.made:%Y-%m-%d %H:%M} UTC.")
    _warn(_unreadable(reencrypted))  # The restore is done, and a script must not take it for one to repeat.
    return 0


async def move(settings: Settings, environ: Mapping[str, str], url: str) -> int:
    target = settings.model_copy(update={"database_url": SecretStr(url)})
    try:
        if not url or is_sqlite(database_url(target)):
            raise UsageError
    except UsageError:
        raise UsageError("Give the URL of a Postgres database, as in postgresql://user@host/name.") from None
    if not is_sqlite(database_url(settings)):
        raise UsageError("The store is on Postgres already. To change servers, use `data backup` and `data restore`.")
    async with _existing(settings, environ) as source, _service_kept_out(source), open_app(target, environ) as app:
        await _refuse_others(app)
        with tempfile.TemporaryDirectory(dir=settings.home, prefix="moving-") as folder:
            path = Path(folder, "store")
            _, missed = await back_up(*_store(source), path, with_key=False)
            with archive.reading(path) as file:
                reencrypted = await restoring.restore(*_store(app), path, file)
    print(f"Copied {_contents(file.manifest)} to {shown(app.database)}.")
    print("Set PULLWRIGHT_DATABASE_URL to that database before you start anything. The SQLite files are still here.")
    if not settings.token_encryption_key and key_file(settings).exists():
        print(f"Other machines need the key: set TOKEN_ENCRYPTION_KEY to what {key_file(settings)} holds.")
    _warn(_unreadable(reencrypted))
    return _warn(missed)


async def rotate_key(settings: Settings, environ: Mapping[str, str]) -> int:
    async with _existing(settings, environ) as app:
        reencrypted = await rotation.rotate_key(app.services.disk, app.database)
    which = "the first key in TOKEN_ENCRYPTION_KEY" if settings.token_encryption_key else "a new key"
    print(f"Encrypted {count(reencrypted.done, 'credential')} with {which}.")
    if not settings.token_encryption_key:
        print(f"It is in {key_file(settings)}. Make a new backup.")
    elif not reencrypted.unreadable:
        print("The store no longer needs the other keys. Earlier backups do.")
    return _warn(_unreadable(reencrypted))


async def prune(
    settings: Settings, environ: Mapping[str, str], older_than: str, *, dry_run: bool, unpublished: bool
) -> int:
    days = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)d?", older_than.strip())
    if not days or float(days[1]) > MOST_DAYS:
        raise UsageError(f"--older-than takes a number of days, from 0 to {MOST_DAYS}, as in 90.")
    before = datetime.now(UTC) - timedelta(days=float(days[1]))
    async with _existing(settings, environ) as app:
        old = pruning.find_old(app.database, before, unpublished=unpublished)
        ids = [each.thread.id for each in old if not each.kept_because]
        done = None if dry_run else await pruning.prune(*_store(app), ids, before, unpublished=unpublished)
    removed = set(done.threads if done else ids)
    for thread, active, why in old:
        gone, kept = "would go" if dry_run else "removed", f"kept: {why or 'it is in use again'}"
        fate = gone if thread.id in removed else kept
        task = one_line(app.services.secrets.redact(thread.task), 40)
        print(f"{thread.id}  {active:%Y-%m-%d}  {task:<40}  {fate}")
    print(f"{'Would remove' if dry_run else 'Removed'} {count(len(removed), 'thread')}.")
    if done and done.unfinished:
        left = listing(done.unfinished, 5)
        return _warn([f"Files of {left} could not be removed. See pullwright.log, and prune again."])
    return 0


def _store(app: App) -> tuple[Disk, Checkpoints, sa.URL]:
    return app.services.disk, app.services.checkpoints, app.database


def _existing(settings: Settings, environ: Mapping[str, str]) -> contextlib.AbstractAsyncContextManager[App]:
    """Otherwise a mistyped home would give an empty backup in place of a good one."""
    url = database_url(settings)
    if is_sqlite(url) and not Path(url.database or "").exists():
        raise UsageError(f"There is no store at {url.database}. Check PULLWRIGHT_HOME and PULLWRIGHT_DATABASE_URL.")
    return _opened(settings, environ)


@contextlib.asynccontextmanager
async def _opened(settings: Settings, environ: Mapping[str, str]) -> AsyncIterator[App]:
    # Copying does not yield to the event loop, which would put off Ctrl-C until it had ended.
    earlier = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        async with open_app(settings, environ) as app:
            yield app
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextlib.asynccontextmanager
async def _service_kept_out(app: App) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        await _refuse_others(app)
        try:
            await stack.enter_async_context(app.services.disk.locks.hold("service", wait=False))
        except Busy:
            raise _in_use(app) from None
        yield


async def _refuse_others(app: App) -> None:
    running = await app.services.store.leases.services()
    with snapshot(app.database) as databases:
        if running or databases.ours.execute(leases.select().where(leases.c.name.startswith("thread-"))).first():
            raise _in_use(app)


def _in_use(app: App) -> UsageError:
    return UsageError(f"A service, a worker or a run is using {shown(app.database)}. Stop it, and try again.")


def _contents(manifest: archive.Manifest) -> str:
    return " and ".join(count(manifest.rows.get(f"tables/{each}s", 0), each) for each in ("thread", "run"))


def _unreadable(reencrypted: Reencrypted) -> list[str]:
    if not reencrypted.unreadable:
        return []
    return [
        f"No key here opens the credentials of {listing([one_line(each) for each in reencrypted.unreadable], 8)}. "
        "Add their key to TOKEN_ENCRYPTION_KEY, or have them entered again."
    ]


def _warn(problems: list[str]) -> int:
    for each in problems:
        warn(each)
    return int(bool(problems))
