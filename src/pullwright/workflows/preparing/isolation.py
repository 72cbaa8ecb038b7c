"""A fork's code gets nothing private, whether it is reviewed, verified or changed."""

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.events import Emit
from pullwright.core.threads.thread import Thread
from pullwright.repo.disk import Disk
from pullwright.repo.environments.environments import Environments
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.thread_tree import ThreadTree


def is_on_a_fork(thread: Thread) -> bool:
    return bool(thread.adopted and thread.adopted.fork is not None)


def check_confined(settings: Settings) -> None:
    if settings.sandbox_type == "local":
        raise UsageError("A fork's code would run unconfined with SANDBOX_TYPE=local. Choose a real sandbox.")


def isolated(disk: Disk, environments: Environments) -> Environments:
    nothing = disk.forges.default.sandbox_access(with_read_repos=False)
    return environments.isolated(nothing, disk.egress.for_forks.policy)


def environments_of(disk: Disk, thread: Thread, emit: Emit, *, to_read: bool = False) -> Environments:
    """For all the sandboxes of a thread that makes changes."""
    environments = disk.environments(thread.repository, emit, to_read=to_read)
    return isolated(disk, environments) if is_on_a_fork(thread) else environments


async def renew_sandbox(disk: Disk, thread: Thread, tree: ThreadTree, profile: Profile) -> None:
    """Discard the sandbox if it was made for the other case: only one that is not a fork's has private packages."""
    wanted = is_on_a_fork(thread)
    if wanted != bool(await disk.store.attachments.recall(thread.id, "sealed")):
        await tree.discard(profile)
        await disk.store.attachments.remember(thread.id, "sealed", wanted)
