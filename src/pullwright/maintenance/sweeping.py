"""Removes the sandboxes of idle threads, once their work is saved, and those that a crash has left behind."""

import asyncio
import contextlib
import logging
import re
import time
from datetime import UTC, datetime

from pullwright.core.errors import DatabaseDown, LeaseLost, NotFound, PullwrightError
from pullwright.core.threads.thread import UNFINISHED, Thread
from pullwright.repo.disk import Disk
from pullwright.sandboxes.disk import is_nearly_full
from pullwright.store.coordination.locks import Busy
from pullwright.workflows.preparing.handover import idle_tree

LONGEST_PAUSE = 300
PREPARED_KEPT = 14 * 24 * 3600  # since it was last used
ORPHANS_EVERY = 3600  # Listing them costs calls to the provider.
GONE_AFTER = 3 * 24 * 3600
_ORPHANS = "orphans"
RETRY_AFTER = 24 * 3600  # Each try to save a sandbox starts it, which may be billed.
_OF_A_THREAD = re.compile(r"[a-z]+-([0-9a-f]{12})(?:-.*)?")

log = logging.getLogger(__name__)


async def keep_sweeping(disk: Disk) -> None:
    pause = min(max(disk.settings.sandbox_idle_seconds / 4, 0.5), LONGEST_PAUSE)
    while True:
        await asyncio.sleep(pause)
        await sweep(disk)


async def sweep(disk: Disk) -> None:
    """A sandbox that cannot be saved stays. One that alone has some work goes last, and only to make room."""
    await _sweep_all(disk, crowded=_is_crowded(disk), spares_work=True)
    if _is_crowded(disk):
        await _sweep_all(disk, crowded=True, spares_work=False)
    if not disk.sandboxes.is_local:
        await _sweep_orphans(disk, f"{_ORPHANS}{disk.store.leases.disk}")


def _is_crowded(disk: Disk) -> bool:
    return disk.sandboxes.is_local and is_nearly_full(disk.settings.disk, reserves=4)


async def _sweep_all(disk: Disk, *, crowded: bool, spares_work: bool) -> None:
    bookmarks, here = disk.store.bookmarks, disk.store.leases.disk
    idle_seconds = 0 if crowded else disk.settings.sandbox_idle_seconds
    for name in reversed(await disk.sandboxes.names("")):
        if not (spares_work or _is_crowded(disk)):
            return
        try:
            if time.time() - (await bookmarks.get(f"unswept {name}{here}") or 0) < RETRY_AFTER:
                continue
            with contextlib.suppress(Busy):
                if name.startswith("prepared-"):
                    await _sweep_prepared(disk, name, 24 * 3600 if crowded else PREPARED_KEPT)
                elif found := _OF_A_THREAD.fullmatch(name):
                    await _sweep_threads(disk, name, found[1], idle_seconds, spares_work=spares_work)
        except (DatabaseDown, LeaseLost):
            raise
        except (PullwrightError, OSError) as error:
            log.warning("The sandbox %s was not removed: %s", name, error)
            await bookmarks.set(f"unswept {name}{here}", time.time())


async def _sweep_orphans(disk: Disk, ours: str) -> None:
    """Each worker looks for its own, and for all those of a worker that has not looked for days: it is gone."""
    bookmarks = disk.store.bookmarks
    if time.time() - (await bookmarks.get(ours) or 0) <= ORPHANS_EVERY:
        return
    await disk.sandboxes.sweep_orphans()
    await bookmarks.set(ours, time.time())
    looked = await bookmarks.starting_with(_ORPHANS) if disk.store.is_shared else {}
    gone = [key for key, at in looked.items() if time.time() - at > GONE_AFTER and key != _ORPHANS]
    # A disk that has moved to another host keeps its installation.
    alive = {key.rpartition("/")[2] for key in looked.keys() - gone}
    for key in gone:
        if (installation := key.rpartition("/")[2]) not in alive:
            await disk.sandboxes.sweep_orphans(of=installation)
        await bookmarks.remove(key)


async def _sweep_prepared(disk: Disk, name: str, seconds: float) -> None:
    if await disk.sandboxes.unused_for(name) >= seconds:
        async with disk.locks.hold(name, wait=False):
            await disk.sandboxes.remove(name)


async def _sweep_threads(disk: Disk, name: str, thread_id: str, seconds: float, *, spares_work: bool) -> None:
    own, store = name == f"thread-{thread_id}", disk.store

    async def in_use() -> bool:
        """An interrupted run of a terminal's may never go on, but the service's will."""
        run, active = await store.latest_run(thread_id), await store.last_active(thread_id)
        lately = own and active and (datetime.now(UTC) - active).total_seconds() < seconds
        return bool(lately or (run and run.status in UNFINISHED and run.request.served))

    try:
        await store.thread(thread_id)
    except NotFound:  # Another database's, or `doctor`'s, which takes no lock.
        if disk.sandboxes.is_local and await disk.sandboxes.unused_for(name) >= PREPARED_KEPT:
            await disk.sandboxes.remove(name)
        return
    if await in_use():  # Before the lock too, which would turn a terminal away.
        return
    async with store.leases.hold(f"thread-{thread_id}", wait=False):
        if await in_use():
            return
        if own and await disk.has_sandbox(thread := await store.thread(thread_id)):
            spares_work = spares_work and not await _has_ended(disk, thread)
            if not (spares_work and thread.unkept_work):
                async with idle_tree(disk, thread) as (tree, profile):
                    await tree.discard(profile, only_if_whole=spares_work)
        else:
            await disk.sandboxes.remove(name)


async def _has_ended(disk: Disk, thread: Thread) -> bool:
    pulls = await disk.store.outcomes.find(thread=thread.id)
    return any(each.pull_request == thread.pull_request and each.state != "open" for each in pulls)
