"""Prepares a repository's environment again when its base moves, so that the next thread does not wait for it."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from pullwright.core.errors import PullwrightError
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import unheard
from pullwright.core.threads.thread import Thread
from pullwright.repo.disk import Disk
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.preparing.checking import open_gates

IN_USE_FOR = timedelta(days=7)
MOST_REPOSITORIES = 20

log = logging.getLogger(__name__)


async def keep_warm(disk: Disk, secrets: Secrets) -> None:
    """One repository at a time, each by the base of its latest thread."""
    seen: dict[str, str] = {}
    while (pause := disk.settings.refresh_seconds) and disk.sandboxes.copies_work:
        await asyncio.sleep(pause)
        latest: dict[str, Thread] = {}
        for thread, run in await disk.store.recent_threads(200):
            if thread.base_commit and run.request.served and datetime.now(UTC) - thread.created_at < IN_USE_FOR:
                latest.setdefault(thread.repository.key, thread)
        for key, thread in list(latest.items())[:MOST_REPOSITORIES]:
            try:
                seen[key] = await _refresh(disk, secrets, thread, seen.get(key, thread.base_commit))
            except PullwrightError as error:
                log.debug("%s was not refreshed: %s", key, error)


async def _refresh(disk: Disk, secrets: Secrets, thread: Thread, seen: str) -> str:
    environments = disk.environments(thread.repository, unheard)
    mirror = environments.mirror
    if (await mirror.branches()).heads.get(thread.base_branch, seen) == seen:
        return seen
    commit = await mirror.fetch(thread.base_branch)
    gates = await open_gates(
        disk.settings,
        disk.store,
        secrets,
        environments,
        new_id(),
        unheard,
        branch=thread.base_branch,
        base=commit,
        config=thread.config,
    )
    await gates.baseline.try_out()
    environments.expect_copies(gates.profile)
    log.info("Prepared %s at %s.", thread.repository.address, commit[:10])
    return commit
