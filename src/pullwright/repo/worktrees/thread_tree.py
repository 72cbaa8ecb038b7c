"""A thread's own sandbox, kept in step with the thread's record."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from pullwright.core.errors import DiskFull, SandboxError, SandboxGone
from pullwright.core.text.plain import named
from pullwright.core.threads.events import Emit, Notice
from pullwright.core.threads.thread import Thread
from pullwright.core.threads.upkeep import Brought
from pullwright.repo.environments.environments import Environments, Prepared
from pullwright.repo.environments.variables import Failure, WithVariables, start_services
from pullwright.repo.left_out.keeper import Keeper
from pullwright.repo.left_out.reasons import LeftOut
from pullwright.repo.mirrors.saved_work import SavedWork
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.workspace import KEPT_OF_NEW_FILES, Workspace
from pullwright.sandboxes.base import Sandbox
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.store.store import Store


class ThreadTree:
    """A marked sandbox holds the thread's current work. One without a mark is made again from the mirror."""

    def __init__(self, thread_id: str, store: Store, environments: Environments, forge: ForgeAccess | None) -> None:
        self._id, self._store, self._environments, self._forge = thread_id, store, environments, forge
        self._name, self._sandboxes = f"thread-{thread_id}", environments.sandboxes
        self._workspace: Workspace | None = None
        self.forge_advice = forge.advice if forge and not self._sandboxes.why_no_forge(forge) else ""
        self._profile: Profile | None = None
        self.setup_failure: str | None = None
        self.service_failure: Failure | None = None
        self._working: Sandbox | None = None
        self._offered: tuple[str, str] | None = None
        self._saved = SavedWork(store, environments.mirror, thread_id)
        self.keeper = Keeper(store, environments.mirror, thread_id)
        self.left = LeftOut()  # at the last look
        self.just_looked = False  # The agent's turn has ended with a look, which the gates may use once.
        self.asked_about_git = False  # in this run: about a stash, a branch or a linked work tree
        # Between saves while the agent works. None asks for one before each result joins the conversation.
        self.saves_seconds = None if store.is_shared else 60 if self._sandboxes.is_local else 0
        self._saving = asyncio.Lock()
        self.conflicts: list[str] = []  # from laying saved work into a new sandbox

    async def open(self, profile: Profile) -> Workspace:
        if self._workspace:
            return self._workspace
        thread = await self._store.thread(self._id)
        mark = await self._sandboxes.marked(self._name)
        # The agent is told that its sandbox is new, except just after a plan, whose approval says so already.
        if not mark and await self._store.latest_event(self._id, "tool_started", after="plan_decided"):
            await self._store.update_thread(self._id, remade=thread.remade + 1)
        prepared = Prepared.model_validate_json(mark) if mark else await self._environments.create(self._name, profile)
        workspace = Workspace(
            await self._sandboxes.open(self._name, self._forge or self._environments.forge),
            self._environments.mirror,
            prepared.commit or profile.commit,
        )
        try:
            if mark:
                await workspace.stand_on(thread.parent, thread.work)
            else:
                if thread.brought:
                    await self._store.update_thread(self._id, brought=_in_the_files(thread))
                self.conflicts = await workspace.lay(thread.work, on=thread.parent)
                await self.keeper.bring_back(workspace, is_new=True)
                await self._sandboxes.mark(self._name, prepared.model_dump_json())
        except BaseException:
            await workspace.sandbox.aclose()
            raise
        self._workspace, self._profile, self.setup_failure = workspace, profile, prepared.failure
        return workspace

    async def for_the_agent(self, profile: Profile, emit: Emit) -> Sandbox:
        """The sandbox with the repository's variables, and its services running."""
        workspace = await self.open(profile)
        thread = await self._store.thread(self._id)
        if self._offered != (base := (thread.base_branch, thread.latest_base)):
            await workspace.offer_base(*base)
            self._offered = base
        if not self._working:
            self._working = WithVariables(workspace.sandbox, profile.env)
            self.service_failure = await start_services(self._working, profile.services, emit)
        return self._working

    @contextlib.asynccontextmanager
    async def copy(self, profile: Profile, commit: str, emit: Emit) -> AsyncIterator[Sandbox]:
        """Another sandbox for an agent, at this commit. Nothing is ever taken out of it."""
        fresh = self._environments.fresh(f"copy-{self._id}", profile, commit, self._forge, installs=True)
        async with fresh as (workspace, _):
            sandbox = WithVariables(workspace.sandbox, profile.env)
            await start_services(sandbox, profile.services, emit)
            yield sandbox

    async def save(self) -> Thread:
        """Copy the work, if the sandbox is open, to the mirror. If it is gone, the work is what was last saved."""
        async with self._saving:
            try:
                return await self._save()
            except SandboxGone:
                await self.forget()
                return await self._store.thread(self._id)
            except DiskFull:  # Its files are still there, and are taking others' room.
                await self.aclose()
                if self._profile:
                    workspace = await self.open(self._profile)
                    await self.keeper.note_loss(*(named(each, 80) for each in await workspace.shed()))
                    await self.keeper.keep(workspace, await self._save(), self._profile, room=KEPT_OF_NEW_FILES)
                    await self.forget()
                raise

    async def look(self, *, must_keep: bool = False) -> LeftOut:
        """Save the work, and keep beside it what its commit leaves out."""
        thread, self.left = await self.save(), LeftOut()
        if self._workspace and self._profile and not thread.reviewing:
            async with self._saving:
                self.left = await self.keeper.keep(self._workspace, thread, self._profile, must=must_keep)
        return self.left

    async def confirm(self) -> None:
        """Raises `SandboxGone` unless all that the agent has done is saved, or is where the run will go on."""
        if self._store.is_shared or not self._sandboxes.is_local or not await self._sandboxes.marked(self._name):
            async with self._saving:
                await self._save()

    async def keep_up(self) -> None:
        """Save while the agent works. Whatever is wrong with the sandbox, its next command will meet."""
        async with self._saving:
            with contextlib.suppress(SandboxError):
                await self._save_midway()

    async def save_step(self, emit: Emit) -> str:
        """Returns what the agent must know, if the save fails and it can go on all the same."""
        async with self._saving:
            try:
                await self._save_midway()
            except (SandboxGone, DiskFull):
                raise
            except SandboxError as error:
                await emit(Notice(text=f"The work was not saved. {error}"))
                return f"Your files could not be saved, and would be lost with this sandbox. {error}"
        return ""

    async def _save_midway(self) -> None:
        thread = await self._save()
        if self._workspace and self._profile and self.keeper.is_due(self._workspace):
            await self.keeper.keep(self._workspace, thread, self._profile)

    async def _save(self) -> Thread:
        thread = await self._store.thread(self._id)
        if not self._workspace:
            return thread
        if self._sandboxes.is_local and not await self._sandboxes.marked(self._name):
            raise SandboxGone("The sandbox's folder was deleted. Send a follow-up to make it anew.")
        work = await self._workspace.save(thread.parent, self._id, thread.merging.head if thread.merging else None)
        brought = _with_earlier(self._workspace.brought, thread)
        is_same = (work, brought) == (thread.work or thread.parent, thread.brought)
        return thread if is_same else await self._saved.replace(work, brought=brought)

    async def move_onto(self, parent: str, profile: Profile, **changes: object) -> list[str]:
        """Carry the work over to the branch's new head, and store it with `changes`. Returns what conflicts."""
        workspace = await self.open(profile)
        large = [each.path for each in (await self.look(must_keep=True)).files if each.reason == "large"]
        thread = await self._store.thread(self._id)
        mark = await self._sandboxes.marked(self._name)
        await self._sandboxes.mark(self._name, "")
        try:
            conflicts = await workspace.lay(thread.work, on=parent, spare=large)
            await self.keeper.bring_back(workspace, is_new=False)
            work = await workspace.save(parent, self._id)
        except BaseException:
            await self.aclose()
            raise
        await self._saved.replace(work, parent=parent, brought=_in_the_files(thread), **changes)
        await self._sandboxes.mark(self._name, mark or "")
        return conflicts

    async def discard(self, profile: Profile, *, only_if_whole: bool = False) -> None:
        """Save the work, and have the next `open` make a new sandbox."""
        if await self._sandboxes.marked(self._name):  # After a crash, it alone has the work.
            await self.open(profile)
        await self.look(must_keep=True)
        await self.keeper.store_commits(leaving=True)
        if not (only_if_whole and (await self._store.thread(self._id)).unkept_work):
            await self.forget()

    async def forget(self) -> None:
        """Remove the sandbox, with whatever has not been saved."""
        await self.aclose()
        await self._sandboxes.remove(self._name)

    async def aclose(self) -> None:
        workspace, self._workspace, self._working, self._offered = self._workspace, None, None, None
        if workspace:
            await workspace.sandbox.aclose()


def _in_the_files(thread: Thread) -> Brought | None:
    return thread.brought and thread.brought.model_copy(update={"only_files": True})


def _with_earlier(seen: Brought | None, thread: Thread) -> Brought | None:
    """What the sandbox's git history shows now, and what an earlier sandbox's did."""
    earlier = thread.brought
    if seen:
        is_same = earlier and seen.commits == earlier.commits
        seen = seen.model_copy(update={"offered": earlier.offered if earlier and is_same else thread.latest_base})
    if not (earlier and earlier.only_files):
        return seen
    commits = tuple(dict.fromkeys((*(seen.commits if seen else ()), *earlier.commits)))
    return earlier.model_copy(update={"commits": commits})
