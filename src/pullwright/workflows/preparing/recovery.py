"""Lets a thread go on when its mirror was deleted, and neither the store nor the remote has all of its commits."""

import contextlib
import shlex
from pathlib import Path

from pullwright.core.errors import DiskFull, GitError, SandboxError
from pullwright.core.threads.events import unheard
from pullwright.core.threads.thread import UNFINISHED, Thread
from pullwright.repo.disk import Disk
from pullwright.repo.left_out.keeper import Keeper
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.mirrors.saved_work import SavedWork
from pullwright.repo.worktrees.workspace import LARGEST_BUNDLE, Workspace
from pullwright.workflows.preparing.isolation import environments_of


async def recover(disk: Disk, thread: Thread) -> None:
    """The caller holds the thread's lease, and has seen that the remote answers."""
    store, mirror = disk.store, disk.mirror(thread.repository, to_read=True)
    stored = await store.saved_work.of(thread.id)
    missing = [each for each in thread.needed_commits if each not in stored and not await mirror.has([each])]
    own = {"work": thread.work} | {
        name: each.commit
        for name, each in (("pushing", thread.pushing), ("awaiting_approval", thread.awaiting_approval))
        if each
    }
    gone = dict.fromkeys(name for name, commit in own.items() if commit in missing)
    if await disk.has_sandbox(thread):
        sandboxes = environments_of(disk, thread, unheard, to_read=True).sandboxes
        async with contextlib.aclosing(await sandboxes.open(f"thread-{thread.id}")) as sandbox:
            workspace = Workspace(sandbox, mirror, thread.base_commit)
            for commit in (each for each in missing if each not in own.values()):
                await _take_commit(workspace, mirror, commit, thread.base_commit)
            await disk.mirror_of(thread.model_copy(update=gone))
            work = await workspace.save(thread.parent, thread.id, thread.merging.head if thread.merging else None)
        await SavedWork(store, mirror, thread.id).replace(work, **dict.fromkeys(gone.keys() - {"work"}))
    elif store.is_shared or not gone:  # A shared store has the saved work too.
        await disk.mirror_of(thread)
        return
    else:
        await disk.mirror_of(thread.model_copy(update=gone))
        await Keeper(store, mirror, thread.id).note_loss("its unpublished edits, since the mirror was deleted too")
        await store.update_thread(thread.id, **gone)
    run = await store.latest_run(thread.id)
    if "awaiting_approval" in gone and run and run.status in UNFINISHED and run.request.approved:
        raise GitError(
            "The commit that waited for approval was deleted with the folder `mirrors`, so nothing was pushed. "
            "Send a follow-up to have it made and checked again."
        )


async def _take_commit(workspace: Workspace, mirror: Mirror, commit: str, base: str) -> None:
    """From the remote, or else from the sandbox. That is safe, since a commit's hash proves its content."""
    with contextlib.suppress(GitError):
        return await mirror.fetch_commit(commit)
    wanted, pack = [commit, *[f"^{base}"] * await mirror.has([base])], f"{workspace.sandbox.scratch}/lost.pack"
    try:
        await workspace.git(
            f"git rev-list --objects --missing=allow-any {' '.join(wanted)} -- | "
            f"git pack-objects -q --stdout > {shlex.quote(pack)}"
        )
        with mirror.scratch() as folder:
            await workspace.sandbox.download(pack, limit=LARGEST_BUNDLE, to=Path(folder, "lost.pack"))
            await mirror.admit(Path(folder, "lost.pack"), commit)
    except DiskFull:
        raise
    except (SandboxError, GitError, OSError):
        return None  # The caller's next look at the mirror says which commit is missing.
