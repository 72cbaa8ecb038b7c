"""Carries a thread's commits between a mirror and the store, so that any worker can go on with it."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from pullwright.core.errors import GitError
from pullwright.core.threads.thread import Thread
from pullwright.repo.mirrors.lfs_store import Pointer
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.store.store import Store
from pullwright.store.threads.saved_work import Kind, Saved


class SavedWork:
    def __init__(self, store: Store, mirror: Mirror, thread_id: str) -> None:
        self._store, self._files, self._mirror, self._id = store, store.saved_work, mirror, thread_id

    async def keep(self, commit: str) -> None:
        """Call it before anything stored names the commit. With SQLite, the mirror is enough."""
        await self._mirror.kept.keep(self._id, [commit])
        if self._store.is_shared:
            await self._put(commit, "commit")

    async def replace(self, work: str, **changes: object) -> Thread:
        """Make this commit the thread's work. Given the thread's parent, it has none."""
        thread = await self._store.thread(self._id)
        if work == changes.get("parent", thread.parent):
            changes |= {"work": None}
        else:
            await self._mirror.kept.keep_work(self._id, work, thread.work)
            if self._store.is_shared:
                await self._put(work, "work")
            is_empty = await self._mirror.tree(work) == await self._mirror.tree(f"{work}^")
            changes |= {"work": work, "work_is_empty": is_empty}
        thread = await self._store.update_thread(self._id, **changes)
        saved = await self._files.of(self._id)
        kept = {name for name, each in saved.items() if each.kind in ("commit", "aside") or name == work}
        if outdated := saved.keys() - kept - {needed for name in kept for needed in saved[name].needs}:
            await self._files.remove(self._id, outdated)
        return thread

    async def export(self, thread: Thread, also: Iterable[str] = ()) -> None:
        """Put what only this mirror has into the store, with any database. `also` names commits in a run's steps."""
        ours = [each.commit for each in (*thread.published, thread.pushing, thread.awaiting_approval) if each]
        kinds: dict[str, Kind] = {thread.work: "work"} if thread.work else {}
        kinds |= dict.fromkeys((*ours, *also), "commit")
        for commit, kind in kinds.items():
            if await self._mirror.has([commit]):
                await self._put(commit, kind)

    async def restore(self, thread: Thread, also: Iterable[str] = ()) -> None:
        """Give the mirror all that the thread names. It costs one git command if nothing is missing."""
        saved, needed = await self._files.of(self._id), thread.needed_commits
        wanted = [*(name for name, each in saved.items() if each.kind == "commit"), *also, *thread.commits]
        if await self._mirror.has(filter(None, wanted)):
            return
        with contextlib.suppress(GitError):  # It brings the tags too, and nearly all the rest.
            await self._mirror.fetch(thread.base_branch)
        for commit in needed:
            await self._bring(commit, saved)
        for commit in filter(None, wanted):
            with contextlib.suppress(GitError):
                await self._bring(commit, saved)
        await self._mirror.kept.keep(self._id, filter(None, wanted))

    async def _put(self, commit: str, kind: Kind) -> None:
        if commit in (saved := await self._files.of(self._id)):
            return
        parents, lfs = await self._mirror.parents(commit), self._mirror.lfs
        await self._mirror.partial.fill(commit)
        pointers = await lfs.pointers(commit, since=parents[0]) if lfs.has_files else set[Pointer]()
        files = {each.oid: file for each in pointers if each.size and (file := lfs.file(each))}
        for name in files.keys() - saved.keys():
            await self._files.add(self._id, name, Saved("lfs", []), files[name])
        with self._mirror.scratch() as folder:
            pack = await self._mirror.pack(commit, parents, folder)
            await self._files.add(self._id, commit, Saved(kind, [*parents, *files]), pack)

    async def _bring(self, name: str, saved: Mapping[str, Saved]) -> None:
        is_file = name in saved and saved[name].kind == "lfs"
        if not is_file and await self._mirror.has([name]):
            return
        if name not in saved:
            try:
                await self._mirror.fetch_commit(name)
            except GitError as error:
                raise GitError(
                    f"The commit {name[:10]}, which this thread stands on, cannot be fetched: {error} "
                    "Send a follow-up to try again. If a forced push has removed it, start a new thread."
                ) from None
            return
        for needed in saved[name].needs:
            await self._bring(needed, saved)
        with self._mirror.scratch() as folder:
            await self._files.copy(self._id, name, path := Path(folder, "saved.pack"))
            if is_file:
                await self._mirror.lfs.admit(Pointer(name, path.stat().st_size), path)
            else:
                await self._mirror.admit(path, name)
