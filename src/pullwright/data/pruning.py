"""Removes old threads. Their rows go first, at once, and a bookmark makes the next prune finish what a crash leaves."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from pullwright.core.errors import PullwrightError
from pullwright.core.threads import TERMINAL
from pullwright.data.databases import changing, snapshot
from pullwright.engine.step_records import StepRecords
from pullwright.forges.git import Git
from pullwright.store.conversations import Conversations
from pullwright.store.locks import Busy
from pullwright.store.pruning import Old, fully_pruned, half_pruned, old_threads, remove_threads
from pullwright.workflows.services import Services

AT_ONCE = 25  # On SQLite the service cannot write meanwhile.

log = logging.getLogger(__name__)


class Pruned(NamedTuple):
    threads: list[str]
    unfinished: list[str]  # whose sandbox or refs could not be removed


def find_old(database: sa.URL, before: datetime) -> list[Old]:
    with snapshot(database) as databases:
        return old_threads(databases.ours, before)


async def prune(services: Services, database: sa.URL, git: Git, ids: Sequence[str], before: datetime) -> Pruned:
    serde, removed = (await services.checkpoints()).serde, []
    for start in range(0, len(ids), AT_ONCE):
        with changing(database) as databases:
            gone, run_ids = remove_threads(databases.ours, ids[start : start + AT_ONCE], before)
            StepRecords(databases.workflows).remove(run_ids)
            if gone:
                databases.ours.execute(services.store.audit.recording(TERMINAL, "Pruned threads", " ".join(gone)))
        removed += gone
    with snapshot(database) as databases:
        left = half_pruned(databases.ours)
        conversations = Conversations(databases.conversations, serde).of(left)
    sandboxes, unfinished = await services.sandboxes.names("") if left else [], []
    refs = await _refs(services, git) if left else {}
    for thread_id in sorted(left):
        try:
            async with services.store.leases.hold(f"thread-{thread_id}", wait=False):
                with changing(database) as databases:
                    if not half_pruned(databases.ours, thread_id):
                        continue
                    own = [name for name in conversations if name.startswith(thread_id)]
                    Conversations(databases.conversations, serde).remove(own)
                for name in sandboxes:
                    if name.split("-")[1:2] == [thread_id]:
                        await services.sandboxes.remove(name)
                for mirror, ref in refs.get(thread_id, ()):
                    await git(mirror, "update-ref", "-d", ref)
            await services.store.commit(fully_pruned(thread_id))
        except (PullwrightError, OSError, Busy) as error:
            log.warning("Thread %s is not wholly pruned: %r", thread_id, error)
            unfinished.append(thread_id)
    return Pruned(removed, unfinished)


async def _refs(services: Services, git: Git) -> dict[str, list[tuple[Path, str]]]:
    """Each thread's refs in this home's mirrors, as in refs/threads/ID."""
    found, home = defaultdict(list), services.settings.home
    for mirror in (*home.glob("mirrors/*.git"), *home.glob("workers/*/mirrors/*.git")):
        if (mirror / "objects").exists():
            for ref in (await git.text(mirror, "for-each-ref", "--format=%(refname)", "refs/threads")).split():
                found[ref.split("/")[2]].append((mirror, ref))
    return found
