"""Removes old threads. Their rows go first, at once, and a bookmark makes the next prune finish what a crash leaves."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from pullwright.core.access.identity import TERMINAL
from pullwright.core.errors import PullwrightError
from pullwright.core.settings import Settings
from pullwright.data.databases import Checkpoints, changing, snapshot
from pullwright.forges.git import Git
from pullwright.repo.disk import Disk
from pullwright.repo.mirrors.kept_commits import KeptCommits
from pullwright.store.conversations.copying import Conversations
from pullwright.store.coordination.locks import Busy
from pullwright.store.threads.named_commits import PRUNED
from pullwright.store.threads.pruning import Old, fully_pruned, half_pruned, old_threads, remove_threads

AT_ONCE = 25  # On SQLite the service cannot write meanwhile.
PAUSE_SECONDS = 0.1  # A writer that waits for SQLite tries again only this often.

log = logging.getLogger(__name__)


class Pruned(NamedTuple):
    threads: list[str]
    unfinished: list[str]  # whose sandbox or refs could not be removed


def find_old(database: sa.URL, before: datetime, *, unpublished: bool = False) -> list[Old]:
    with snapshot(database) as databases:
        return old_threads(databases.ours, before, unpublished=unpublished)


async def prune(
    disk: Disk,
    checkpoints: Checkpoints,
    database: sa.URL,
    ids: Sequence[str],
    before: datetime,
    *,
    unpublished: bool = False,
) -> Pruned:
    """The long transactions run off the event loop, or other processes would take this one for dead."""
    serde, removed = (await checkpoints()).serde, []

    def remove_rows(batch: Sequence[str]) -> list[str]:
        with changing(database) as databases:
            gone = remove_threads(databases.ours, batch, before, unpublished)
            if gone:
                databases.ours.execute(disk.store.audit.recording(TERMINAL, PRUNED, " ".join(gone)))
        return gone

    for start in range(0, len(ids), AT_ONCE):
        if start and not disk.store.is_shared:
            await asyncio.sleep(PAUSE_SECONDS)
        removed += await asyncio.to_thread(remove_rows, ids[start : start + AT_ONCE])
    return Pruned(removed, await _remove_the_rest(disk, database, serde))


async def _remove_the_rest(disk: Disk, database: sa.URL, serde: Any) -> list[str]:
    """The conversations, sandboxes and refs of threads whose rows are gone. Returns those for which that failed."""
    if not (left := await asyncio.to_thread(_conversations_left, database, serde)):
        return []
    git, unfinished = disk.forges.git, []
    sandboxes, refs = await disk.sandboxes.names(""), await _refs(disk.settings, git)
    for thread_id in sorted(left):
        try:
            async with disk.store.leases.hold(f"thread-{thread_id}", wait=False):
                with changing(database) as databases:
                    if not half_pruned(databases.ours, thread_id):
                        continue
                    Conversations(databases.conversations, serde).remove(left[thread_id])
                for name in (each for each in sandboxes if each.split("-")[1:2] == [thread_id]):
                    await disk.sandboxes.remove(name)
                for mirror, its in refs.get(thread_id, ()):
                    await KeptCommits(mirror, git).remove(its)
            await disk.store.commit(fully_pruned(thread_id))
        except (PullwrightError, OSError, Busy) as error:
            log.warning("Thread %s is not wholly pruned: %r", thread_id, error)
            unfinished.append(thread_id)
    return unfinished


def _conversations_left(database: sa.URL, serde: Any) -> dict[str, list[str]]:
    with snapshot(database) as databases:
        found: dict[str, list[str]] = {thread_id: [] for thread_id in half_pruned(databases.ours)}
        for name in Conversations(databases.conversations, serde).of(found):
            found[name.partition("-")[0]].append(name)
    return found


async def _refs(settings: Settings, git: Git) -> dict[str, list[tuple[Path, list[str]]]]:
    """Each thread's refs in this home's mirrors."""
    found, home = defaultdict(list), settings.home
    for mirror in (*home.glob("mirrors/*.git"), *home.glob("workers/*/mirrors/*.git")):
        if (mirror / "objects").exists():
            for thread_id, refs in (await KeptCommits(mirror, git).by_thread()).items():
                found[thread_id].append((mirror, refs))
    return found
