"""Finds the work that only this machine's sandboxes and mirrors have, for a backup."""

import contextlib
import copy
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from pullwright.core.errors import NotFound, PullwrightError
from pullwright.core.threads.thread import UNFINISHED, Request, Thread
from pullwright.forges.remote import Remote
from pullwright.repo.disk import Disk
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.mirrors.saved_work import SavedWork
from pullwright.store.coordination.locks import Busy
from pullwright.store.database import schema
from pullwright.store.database.rows import Values, read_rows
from pullwright.store.database.transactions import Transactions
from pullwright.store.statistics.vitals import busy_runs
from pullwright.store.threads.saved_work import SavedFiles
from pullwright.workflows.preparing.handover import save_idle


@dataclass
class Unpublished:
    disk: Disk
    problems: list[str] = field(default_factory=list)

    async def save_sandboxes(self) -> None:
        """Into the mirrors. That of a run which is being executed is not ours to open."""
        store = self.disk.store
        for name in await self.disk.sandboxes.names("thread-"):
            thread_id = name.removeprefix("thread-")
            try:
                with contextlib.suppress(Busy, NotFound):
                    if await self._may_be_ahead(thread_id):
                        async with store.leases.hold(name, wait=False):
                            await self._save(await store.thread(thread_id))
            except PullwrightError as error:
                self.problems.append(f"Thread {thread_id} is copied as it was last saved. Its sandbox failed: {error}")

    @contextlib.asynccontextmanager
    async def packed(self, snapshot: sa.Connection) -> AsyncIterator[Iterator[Values]]:
        """The rows of `saved_work` that the snapshot lacks. A mirror loses no commit, so runs may go on meanwhile."""
        rows, stored = schema.saved_work.c, defaultdict[str, set[str]](set)
        for thread_id, name in snapshot.execute(sa.select(rows.thread, rows.name).filter_by(part=0)):
            stored[thread_id].add(name)
        # They go to a database of their own: in the real one, a run's next save would remove them.
        with tempfile.TemporaryDirectory(dir=self.disk.settings.home, prefix="backup-") as folder:
            engine = sa.create_engine(sa.URL.create("sqlite", database=f"{folder}/work.db"), poolclass=sa.StaticPool)
            with engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA synchronous=OFF")
                schema.saved_work.create(connection)
            store = copy.copy(self.disk.store)
            store.saved_work, busy = SavedFiles(Transactions(engine)), _commits_of_busy_runs(snapshot)
            for thread in map(Thread.model_validate, snapshot.scalars(sa.select(schema.threads.c.data))):
                also = busy.get(thread.id, [])
                candidates = [each.commit for each in (thread.pushing, thread.awaiting_approval) if each]
                needed = {*filter(None, [thread.work]), *candidates} - stored[thread.id]
                if needed or {*also, *(each.commit for each in thread.published)} - stored[thread.id]:
                    # With no forge's rules: a repository that is no longer allowed is still backed up.
                    remote = Remote(thread.repository, self.disk.forges.git)
                    mirror = Mirror(self.disk.settings.disk, remote, self.disk.locks)
                    await SavedWork(store, mirror, thread.id).export(thread, also)
                    if thread.id in busy and needed - (await store.saved_work.of(thread.id)).keys():
                        self.problems.append(
                            f"The unpublished work of thread {thread.id} is not in this home's mirror."
                        )
            with engine.connect() as connection:
                found = read_rows(connection, schema.saved_work)
                yield (row for row in found if row["name"] not in stored[row["thread"]])
            engine.dispose()

    async def _may_be_ahead(self, thread_id: str) -> bool:
        """A remote sandbox is saved at each step, and starting one may be billed."""
        if not (run := await self.disk.store.latest_run(thread_id)):
            return False
        return not run.result or (self.disk.sandboxes.is_local and not run.result.settled)

    async def _save(self, thread: Thread) -> None:
        if await self.disk.has_sandbox(thread):
            await save_idle(self.disk, thread)


def _commits_of_busy_runs(snapshot: sa.Connection) -> dict[str, list[str]]:
    """By thread, those of an unfinished run: what it was told to publish, and what it has judged."""
    found, events = {}, schema.events.c
    for run in snapshot.execute(schema.runs.select().where(busy_runs())).all():
        approved = Request.model_validate(run.request).approved
        judged = sa.select(events.data).filter_by(thread=run.thread, type="gates_finished", run=run.id)
        commits = [*(each["commit"] for each in snapshot.scalars(judged)), *([approved.commit] if approved else [])]
        found[run.thread] = commits if run.status in UNFINISHED else []
    return found
