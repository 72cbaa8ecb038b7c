"""Keeps what a thread's sandbox holds beside its commit, and the record of what could not be kept."""

import asyncio
import logging
import time

from pullwright.core.errors import DiskFull, SandboxError, SandboxGone
from pullwright.core.threads.events import ToolStarted
from pullwright.core.threads.thread import Thread
from pullwright.repo.left_out.archive import ROOM_FOR_FILES, Aside, Unkept
from pullwright.repo.left_out.reasons import LeftOut
from pullwright.repo.left_out.written import Written
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.mirrors.saved_work import SavedWork
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.workspace import Workspace
from pullwright.store.store import Store

EVERY = 60  # seconds, while the agent works
MOST_NAMES = 50
_SOME = "some of what the commit had left out"

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, store: Store, mirror: Mirror, thread_id: str) -> None:
        self._store, self._id = store, thread_id
        self._aside, self._saved = Aside(store.saved_work, mirror, thread_id), SavedWork(store, mirror, thread_id)
        self._at, self._git_state = time.monotonic(), ""

    def is_due(self, workspace: Workspace) -> bool:
        """A stash, or another branch, takes work out of the files, and so out of the next save. That cannot wait."""
        return workspace.git_state != self._git_state or time.monotonic() - self._at > EVERY

    async def keep(
        self, workspace: Workspace, thread: Thread, profile: Profile, *, must: bool = False, room: int = ROOM_FOR_FILES
    ) -> LeftOut:
        """Call it just after a save. `must` is for a sandbox that is about to go: then a failure is an error."""
        calls = [each.event for each in await self._store.history(self._id, types=["tool_started"])]
        written = await asyncio.to_thread(
            Written, [each for each in calls if isinstance(each, ToolStarted)], workspace.sandbox.workdir
        )
        caches = [cache for each in profile.ecosystems for cache in each.caches]
        theirs = [thread.base_commit, thread.head, *(each.commit for each in thread.published[-20:])]
        left = await workspace.left_out(thread.parent, theirs, caches, written)
        try:
            await self._aside.put(workspace, left, room, self._record)
        except SandboxError as error:
            if must or isinstance(error, SandboxGone | DiskFull):
                raise
            log.warning("Thread %s: what its commit leaves out is only in its sandbox: %s", self._id, error)
            await self._record(Unkept([_SOME], has_work=True))
        self._at, self._git_state = time.monotonic(), workspace.git_state
        return left

    async def _record(self, unkept: Unkept) -> None:
        thread, names = await self._store.thread(self._id), tuple(unkept.names[:MOST_NAMES])
        if (names, unkept.has_work) != (thread.unkept, thread.unkept_work):
            await self._store.update_thread(self._id, unkept=names, unkept_work=unkept.has_work)

    async def store_commits(self, *, leaving: bool = False) -> None:
        """With SQLite, only the mirror has them while a run lasts. Someone may delete it while the thread waits.

        Published ones are stored only when the sandbox, which has a copy, is `leaving`.
        """
        thread = await self._store.thread(self._id)
        if thread.work or thread.awaiting_approval or thread.pushing or (leaving and thread.published):
            await self._saved.export(thread)

    async def bring_back(self, workspace: Workspace, *, is_new: bool) -> None:
        """The thread goes on whether or not this works. `is_new` is False for the sandbox that it was taken from."""
        lost = (await self._store.thread(self._id)).unkept if is_new else ()
        try:
            await self._aside.bring_back(workspace)
        except (SandboxGone, DiskFull):
            raise
        except SandboxError as error:
            log.warning("Thread %s: what its commit left out was not all put back: %s", self._id, error)
            lost += (_SOME,)
        await self.note_loss(*lost)

    async def note_loss(self, *names: str) -> None:
        if names:
            lost = tuple(dict.fromkeys((*(await self._store.thread(self._id)).lost, *names)))
            await self._store.update_thread(self._id, lost=lost[:MOST_NAMES], unkept=(), unkept_work=False)
