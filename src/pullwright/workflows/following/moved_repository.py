"""Keeps a thread with its repository when that moves. A forge says where one has gone; of any other, a person must."""

import contextlib
import os
from pathlib import Path

from pullwright.core.errors import GitError, UsageError
from pullwright.core.threads.thread import ASIDE, Repository, Thread
from pullwright.forges.registry import Forges
from pullwright.repo.disk import Disk
from pullwright.store.store import Store
from pullwright.workflows.team_settings import Team


async def followed(store: Store, forges: Forges, team: Team, thread: Thread, *, to_read: bool = False) -> Thread:
    """The thread, with its repository's present name. Raises `UsageError` if that is gone, or may not be worked in."""
    if not thread.repository.is_on_a_forge:
        return thread
    if not thread.repository.id:
        await forges.identified(thread.repository, unless_known=True)
        thread = await store.thread(thread.id)
    repository = await forges.followed(thread.repository, to_read=to_read)
    if repository.key != thread.repository.key:
        await team.refresh()
        thread = await store.thread(thread.id)
    return thread.model_copy(update={"repository": repository})


async def where_it_is(store: Store, forges: Forges, team: Team, thread_id: str) -> Thread:
    """For a run that begins, or is taken up again."""
    thread = await store.thread(thread_id)
    if _is_gone(thread.repository):
        raise UsageError(f"The folder {thread.repository.address} is gone. {_how_to_go_on(thread)}")
    return await followed(store, forges, team, thread)


async def found_again(disk: Disk, team: Team, thread: Thread, given: str | None) -> Thread:
    """For a follow-up at a terminal, where `given` is what was typed after --repo."""
    store, forges = disk.store, disk.forges
    if thread.repository.is_on_a_forge:
        with contextlib.suppress(UsageError):  # It is raised again below, unless `given` mends it.
            await followed(store, forges, team, thread)
        thread = await store.thread(thread.id)
    old = thread.repository
    if not (trouble := await _trouble(disk, old)):
        thread = await followed(store, forges, team, thread)
        if given and not await _is_named(forges, thread.repository, given):
            raise UsageError(
                f"Thread {thread.id} belongs to {thread.repository.address}, not {given}. "
                "Leave out --repo, or leave out --thread to start a new one."
            )
        return thread
    new = None
    with contextlib.suppress(*[] if given and given != old.address else [UsageError]):
        new = await forges.locate(given or ".") if given or old.forge == "local" else None
    if new and new.address != old.address and await _holds_history(disk, thread, new):
        await forges.move(old, new)
        return await followed(store, forges, team, await store.thread(thread.id))
    if new and given and new.address != old.address:
        raise UsageError(f"Thread {thread.id} belongs to {old.address}, and {new.address} does not hold its history.")
    raise UsageError(f"{trouble} {_how_to_go_on(thread)}")


def _how_to_go_on(thread: Thread) -> str:
    where = {"local": "NEW_PATH", "remote": "NEW_URL"}.get(thread.repository.forge, "OWNER/NAME")
    inside = ", or from inside it with no --repo" if thread.repository.forge == "local" else ""
    return f"If it has moved, go on with `pullwright run TASK --thread {thread.id} --repo {where}`{inside}."


def _is_gone(repository: Repository) -> bool:
    return repository.forge == "local" and not os.path.isdir(repository.address)


async def _trouble(disk: Disk, repository: Repository) -> str:
    """Why it is not where it was. Empty if it is, or if its forge can say where it is."""
    if repository.is_on_a_forge:
        name = repository.address.partition(ASIDE)[0]
        is_lost = repository.is_aside and not repository.id
        return f"{name} is now another repository than the one in which this began." if is_lost else ""
    if _is_gone(repository):
        return f"The folder {repository.address} is gone."
    try:
        await disk.mirror(repository).branches()
    except GitError as error:
        return f"The repository {repository.address} cannot be read: {error}"
    return ""


async def _is_named(forges: Forges, repository: Repository, given: str) -> bool:
    """An earlier name counts, unless another repository has it now."""
    try:
        named = await forges.locate(given)
    except UsageError:
        if os.path.realpath(os.path.expanduser(given)) not in repository.earlier:
            raise
        return True
    if named.key == repository.key or (named.key in repository.earlier and not named.id and named.forge != "local"):
        return True
    return repository.forge == "local" and named.key == os.path.realpath(repository.address)  # A link was left behind.


async def _holds_history(disk: Disk, thread: Thread, new: Repository) -> bool:
    if not thread.base_commit or (thread.repository.is_on_a_forge and not new.is_on_a_forge):
        return False
    if new.forge == "local":
        look = "cat-file", "-e", f"{thread.base_commit}^{{commit}}"
        return await disk.forges.open(new).git.maybe(Path(new.address), *look) is not None
    there = disk.mirror(new)  # Not the thread's own, which must get nothing from a wrong address.
    try:
        branches = await there.branches()
        ours = [each for each in (thread.branch, thread.base_branch) if each in branches.heads]
        for branch in filter(None, dict.fromkeys([*ours, branches.default])):
            if await there.merge_base(await there.fetch(branch), thread.base_commit):
                return True
    except GitError as error:
        raise UsageError(f"The repository {new.address} cannot be read: {error}") from None
    return False
