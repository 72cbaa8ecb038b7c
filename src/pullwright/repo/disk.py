"""What one process keeps on its disk: mirrors, prepared environments and threads' sandboxes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pullwright.core.settings import Settings
from pullwright.core.threads.events import Emit
from pullwright.core.threads.thread import Repository, Thread
from pullwright.forges.registry import Forges
from pullwright.repo.environments.environments import Environments
from pullwright.repo.mirrors.memo import Memo
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.mirrors.saved_work import SavedWork
from pullwright.sandboxes.base import Sandboxes
from pullwright.sandboxes.egress.mirrors import urls_in
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.egress.reach import Network
from pullwright.store.coordination.locks import Locks
from pullwright.store.store import Store


@dataclass(frozen=True)
class Disk:
    settings: Settings
    store: Store
    forges: Forges
    locks: Locks
    sandboxes: Sandboxes
    egress: Egress
    machine: str  # changes with the host's toolchains
    thread: str | None = None  # during a run
    memo: Memo = field(default_factory=Memo)

    def mirror(self, repository: Repository, *, to_read: bool = False) -> Mirror:
        return Mirror(self.settings.disk, self.forges.open(repository, to_read=to_read), self.locks, self.memo)

    async def mirror_of(self, thread: Thread, also: Iterable[str] = ()) -> Mirror:
        """To read, with the thread's commits, wherever they were made."""
        mirror = self.mirror(thread.repository, to_read=True)
        await SavedWork(self.store, mirror, thread.id).restore(thread, also)
        return mirror

    def is_elsewhere(self, thread: Thread) -> bool:
        """Whether a sandbox that this disk has for the thread is out of date."""
        return thread.disk not in (None, self.store.leases.disk)

    async def has_sandbox(self, thread: Thread) -> bool:
        """Whether this disk has a sandbox whose files are the thread's work."""
        return not self.is_elsewhere(thread) and bool(await self.sandboxes.marked(f"thread-{thread.id}"))

    def environments(self, repository: Repository, emit: Emit, *, to_read: bool = False) -> Environments:
        """They reach the hosts that are allowed for the repository, and in a run for its thread."""

        async def allowed() -> list[str]:
            own = (await self.store.thread(self.thread)).allowed_hosts if self.thread else ()
            return [*own, *await self.store.hosts.of(repository.storage)]

        network = Network(self.egress.policy, allowed, emit)
        network.forge.add(urls_in(repository.address) if repository.forge == "remote" else ())
        mirror, timeout = self.mirror(repository, to_read=to_read), self.settings.setup_timeout
        access = self.forges.dependency_access(repository)
        sandboxes = self.sandboxes.for_repository(repository.key)
        machine = self.machine + sandboxes.image
        return Environments(
            sandboxes, self.locks, mirror, emit, machine=machine, timeout=timeout, network=network, forge=access
        )
