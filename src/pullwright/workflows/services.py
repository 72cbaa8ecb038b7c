"""What a workflow needs from the process that runs it. `app.py` supplies it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pullwright.core.events import Emit
from pullwright.core.plugins import Plugins
from pullwright.core.secrets import Secrets
from pullwright.core.settings import Settings
from pullwright.core.threads import Repository
from pullwright.forges.locate import Forges
from pullwright.models.catalog import Model
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import Mirror
from pullwright.sandboxes.base import Sandboxes
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.store.locks import Locks
from pullwright.store.store import Store


@dataclass(frozen=True)
class Services:
    settings: Settings
    secrets: Secrets
    store: Store
    locks: Locks
    forges: Forges
    sandboxes: Sandboxes
    egress: Egress
    plugins: Plugins
    team_instructions: str
    machine: str  # changes with the host's toolchains
    models: Callable[[str | None], Sequence[Model]]
    checkpoints: Callable[[], Awaitable[Any]]
    # Importing and building an agent hold the interpreter's lock. Many threads at it would starve the event loop.
    building: asyncio.Lock = field(default_factory=asyncio.Lock)

    def mirror(self, repository: Repository) -> Mirror:
        return Mirror(self.settings.home, self.forges.open(repository), self.locks)

    def environments(self, repository: Repository, emit: Emit) -> Environments:
        mirror, timeout = self.mirror(repository), self.settings.setup_timeout
        github = self.forges.dependency_access(repository)
        sandboxes = self.sandboxes.for_repository(repository.key)
        machine = self.machine + sandboxes.image
        return Environments(sandboxes, self.locks, mirror, emit, machine=machine, timeout=timeout, github=github)
