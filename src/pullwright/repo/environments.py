"""Prepares a repository's environment once for each base commit, and hands out copies of it."""

import contextlib
import uuid

from pullwright.core.events import CommandStarted, Emit
from pullwright.core.record import Record
from pullwright.core.text import clip, printable
from pullwright.repo.mirror import Mirror, digest
from pullwright.repo.profile import Profile
from pullwright.repo.workspace import Workspace
from pullwright.sandboxes.base import Sandbox, Sandboxes
from pullwright.store.locks import Busy, Locks

KEPT_FOR_EACH_REPOSITORY = 3


class Prepared(Record):
    id: str  # differs each time the environment is built
    failure: str | None = None  # the end of set-up's log


class Environments:
    def __init__(
        self, sandboxes: Sandboxes, locks: Locks, mirror: Mirror, emit: Emit, *, machine: str, timeout: float
    ) -> None:
        """`machine` changes with the host's toolchains, which an environment links to."""
        self.sandboxes, self.mirror = sandboxes, mirror
        self._locks, self._emit, self._machine, self._timeout = locks, emit, machine, timeout
        self._tried: set[str] = set()

    async def create(self, name: str, profile: Profile) -> Prepared:
        """Give the sandbox `name` the base commit, set up. No agent has touched what it gets."""
        if not self.sandboxes.copies_work:
            return await self._build(name, profile, self._name(profile))
        async with self._locks.hold(source := self._name(profile)):
            prepared = await self._prepare(source, profile)
            await self.sandboxes.copy(source, name)
        return prepared

    async def identity(self, profile: Profile) -> str:
        """Names the environment, for what is cached about it."""
        mark = await self.sandboxes.marked(self._name(profile))
        return Prepared.model_validate_json(mark).id if mark else self._name(profile)

    async def set_up(self, sandbox: Sandbox, command: str) -> str | None:
        """Returns the end of the log if it fails."""
        await self._emit(CommandStarted(purpose="set-up", command=command))
        output = await sandbox.run(f"set -e\n{command}", timeout=self._timeout, env={"CI": "true"})
        ending = f"exit code {output.exit_code}" if output.exit_code else f"stopped after {self._timeout:g} s"
        return None if output.ok else f"{clip(printable(output.text), 3000).strip()}\n[{ending}]"

    def _name(self, profile: Profile) -> str:
        return f"prepared-{self.mirror.name}-{digest(profile.commit, profile.setup, self._machine)}"

    async def _prepare(self, name: str, profile: Profile) -> Prepared:
        mark = await self.sandboxes.marked(name)
        prepared = Prepared.model_validate_json(mark) if mark else None
        if not prepared or (prepared.failure and name not in self._tried):  # A failure lasts for one run.
            prepared = await self._build(name, profile, uuid.uuid4().hex)
            self._tried.add(name)
        await self.sandboxes.mark(name, prepared.model_dump_json())
        for unused in (await self.sandboxes.names(f"prepared-{self.mirror.name}-"))[KEPT_FOR_EACH_REPOSITORY:]:
            with contextlib.suppress(Busy):
                async with self._locks.hold(unused, wait=False):
                    await self.sandboxes.remove(unused)
        return prepared

    async def _build(self, name: str, profile: Profile, identity: str) -> Prepared:
        await self.sandboxes.remove(name)
        async with contextlib.aclosing(await self.sandboxes.open(name)) as sandbox:
            workspace = Workspace(sandbox, self.mirror, profile.commit)
            await workspace.check_out(profile.commit)
            failure = await self.set_up(sandbox, profile.setup) if profile.setup else None
            await workspace.forget_setup()
        return Prepared(id=identity, failure=failure)
