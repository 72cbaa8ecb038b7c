"""Prepares a repository's environment once for each state of its set-up and lock files, and hands out copies of it."""

import asyncio
import contextlib
import copy
import re
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable

from pullwright.core.record import Record
from pullwright.core.text.plain import clip, one_line, printable
from pullwright.core.threads.events import CommandStarted, Emit, Notice
from pullwright.repo.environments.base_registries import base_registries
from pullwright.repo.environments.setup_inputs import before_setup
from pullwright.repo.environments.variables import WithVariables
from pullwright.repo.mirrors.mirror import Mirror, digest
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.workspace import Workspace
from pullwright.sandboxes.base import Sandbox, Sandboxes
from pullwright.sandboxes.egress.reach import Network, Policy
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.store.coordination.locks import Busy, Locks

KEPT_FOR_EACH_REPOSITORY = 3
# In an environment of its own, unless the project has it, so that it displaces none of the project's packages.
_INSTALL_PRE_COMMIT = """
pre-commit --version >/dev/null 2>&1 || {
    python3 -m venv ~/.pre-commit && ~/.pre-commit/bin/pip install -q pre-commit &&
    mkdir -p ~/.local/bin && ln -sf ~/.pre-commit/bin/pre-commit ~/.local/bin/
} && hash -r && pre-commit install-hooks
"""


FirstUse = Callable[[Sandbox], Awaitable[None]]


class Prepared(Record):
    id: str  # differs each time the environment is built
    failure: str | None = None  # the end of set-up's log
    commit: str | None = None  # the one that its files are at
    built_at: float = 0
    hooks_failure: str = ""  # why pre-commit's hooks are not in it
    registries: tuple[str, ...] = ()  # those that the base and its tools name, for a closed network


class Environments:
    def __init__(
        self,
        sandboxes: Sandboxes,
        locks: Locks,
        mirror: Mirror,
        emit: Emit,
        *,
        machine: str,
        timeout: float,
        network: Network,
        forge: ForgeAccess | None = None,
    ) -> None:
        """`machine` changes with the host's toolchains, which an environment links to."""
        self.sandboxes, self.mirror, self.forge, self.network = sandboxes.within(network), mirror, forge, network
        self._locks, self._emit, self.machine, self._timeout = locks, emit, machine, timeout
        self._since = time.time()
        self.overlays = True  # until a check turns out not to work on one

    def isolated(self, access: ForgeAccess, policy: Policy) -> "Environments":
        """For a stranger's code. They are prepared anew, since the usual ones may hold private packages."""
        isolated = copy.copy(self)
        isolated.forge, isolated.machine, isolated.network = access, f"{self.machine} fork", self.network.under(policy)
        isolated.sandboxes = self.sandboxes.within(isolated.network)
        return isolated

    @property
    def side_by_side(self) -> bool:
        """Whether two sandboxes can run at once: each has ports of its own, and needs no set-up of its own."""
        return self.sandboxes.copies_work

    def alone_on(self, profile: Profile | None) -> contextlib.AbstractAsyncContextManager[None]:
        """Keeps others on this machine from repeating work on this base, or with None on the whole repository."""
        return self._locks.hold(f"trial-{self.mirror.name}" + (f"-{digest(profile.commit)[:2]}" if profile else ""))

    async def create(self, name: str, profile: Profile) -> Prepared:
        """Give the sandbox `name` a copy of the environment. No agent has touched what it gets."""
        if not self.sandboxes.copies_work:
            return await self._build(name, profile, self._name(profile))
        while True:
            async with self._locks.hold(source := self._name(profile), shared=True):
                if prepared := await self._usable(source):
                    await self.sandboxes.mark(source, prepared.model_dump_json())  # The least used is removed first.
                    await self.sandboxes.copy(source, name)
                    return prepared
            await self.prepare(profile)

    @contextlib.asynccontextmanager
    async def fresh(
        self, name: str, profile: Profile, commit: str, forge: ForgeAccess | None = None, *, installs: bool = False
    ) -> AsyncIterator[tuple[Workspace, str | None]]:
        """A sandbox at this commit that is removed afterwards, and set-up's log if that failed.

        One in which something `installs` is a real copy, since package managers rename folders.
        """
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self.sandboxes.remove, name)
            laid = await self._lay(name, profile, stack) if self.overlays and not installs else None
            prepared = laid or await self.create(name, profile)
            sandbox = await self.sandboxes.open(name, forge or self.forge)
            stack.push_async_callback(sandbox.aclose)
            workspace = Workspace(sandbox, self.mirror, prepared.commit or profile.commit)
            await workspace.check_out(commit)
            yield workspace, prepared.failure

    async def _lay(self, name: str, profile: Profile, stack: contextlib.AsyncExitStack) -> Prepared | None:
        """The lock keeps the environment from being removed while the sandbox stands on it."""
        await self.prepare(profile)
        async with contextlib.AsyncExitStack() as lock:
            await lock.enter_async_context(self._locks.hold(source := self._name(profile), shared=True))
            prepared = await self._usable(source)
            if not prepared or prepared.failure or not await self.sandboxes.lay(source, name):
                return None
            await self.sandboxes.mark(source, prepared.model_dump_json())
            stack.push_async_exit(lock.pop_all())
            return prepared

    async def prepare(self, profile: Profile, first_use: FirstUse | None = None) -> None:
        """If several callers ask at once, one builds it and runs its `first_use`, whose caches are kept."""
        name = self._name(profile)
        while self.sandboxes.copies_work and not await self._usable(name):
            with contextlib.suppress(Busy):
                async with self._locks.hold(name, wait=False):
                    if not await self._usable(name):
                        try:
                            prepared = await self._build(name, profile, uuid.uuid4().hex)
                            if first_use and not (prepared.failure or await self._use_first(name, profile, first_use)):
                                prepared = await self._build(name, profile, prepared.id)
                        except asyncio.CancelledError:
                            await self.sandboxes.remove(name)  # Half of an environment is of no use.
                            raise
                        await self.sandboxes.mark(name, prepared.model_dump_json())
                    return await self._remove_unused()
            await asyncio.sleep(0.05)
        return None

    def expect_copies(self, profile: Profile) -> None:
        self.sandboxes.expect_copies(self._name(profile))

    async def discard(self, profile: Profile) -> None:
        """For one that was tried and not chosen, and would take the place of one in use."""
        with contextlib.suppress(Busy):
            async with self._locks.hold(name := self._name(profile), wait=False):
                await self.sandboxes.remove(name)

    async def hooks_failure(self, profile: Profile) -> str:
        return prepared.hooks_failure if (prepared := await self._kept(self._name(profile))) else ""

    async def works(self, profile: Profile) -> bool:
        """Whether it has been prepared, and set-up went well."""
        return bool((prepared := await self._kept(self._name(profile))) and not prepared.failure)

    async def recall_registries(self, profile: Profile) -> None:
        """Call it before the first sandbox is opened, so that all of a run's sandboxes reach the same registries."""
        if self.network.is_closed:
            await self._kept(self._name(profile))

    async def identity(self, profile: Profile) -> str:
        """Names the environment, for what is cached about it."""
        return prepared.id if (prepared := await self._kept(self._name(profile))) else self._name(profile)

    async def set_up(self, sandbox: Sandbox, profile: Profile) -> str | None:
        """Returns the end of the log if it fails."""
        if not profile.setup:
            return None
        await self._emit(CommandStarted(purpose="set-up", command=profile.setup))
        command = f"set -e\n{await asyncio.to_thread(before_setup, profile.setup, profile.files)}{profile.setup}"
        output = await WithVariables(sandbox, profile.env).run(command, timeout=self._timeout, env={"CI": "true"})
        ending = f"exit code {output.exit_code}" if output.exit_code else f"stopped after {self._timeout:g} s"
        refused = sandbox.reach.news()
        return None if output.ok else f"{clip(printable(output.text), 3000).strip()}{refused}\n[{ending}]"

    def _name(self, profile: Profile) -> str:
        return f"prepared-{self.mirror.name}-{digest(profile.prepared_key, profile.branch, self.machine)}"

    async def _kept(self, name: str) -> Prepared | None:
        if not (mark := await self.sandboxes.marked(name)):
            return None
        self.network.registries.add((prepared := Prepared.model_validate_json(mark)).registries)
        return prepared

    async def _usable(self, name: str) -> Prepared | None:
        """A failed set-up is reused by the runs that began before it failed. A later run tries it again."""
        prepared = await self._kept(name)
        return None if prepared and prepared.failure and prepared.built_at < self._since else prepared

    async def _remove_unused(self) -> None:
        for unused in (await self.sandboxes.names(f"prepared-{self.mirror.name}-"))[KEPT_FOR_EACH_REPOSITORY:]:
            with contextlib.suppress(Busy):
                async with self._locks.hold(unused, wait=False):
                    await self.sandboxes.remove(unused)

    async def _build(self, name: str, profile: Profile, identity: str) -> Prepared:
        """Only here may a closed network be open: in a new sandbox, for the base's own set-up of its own code."""
        public = profile.is_of_the_base and not profile.configuration.by_model
        await self.sandboxes.remove(name)
        async with contextlib.aclosing(await self.sandboxes.open(name, self.forge, public=public)) as sandbox:
            workspace = Workspace(sandbox, self.mirror, profile.prepared_at)
            await workspace.check_out(profile.prepared_at)
            for note in workspace.notes:
                await self._emit(Notice(text=note))
            # Found before a model's set-up, which could add a host, but after the base's, which may install tools.
            registries = await self._registries(sandbox, profile) if profile.is_of_the_base and not public else ()
            if failure := await self.set_up(sandbox, profile):
                failure = "\n".join([failure, *workspace.notes])  # They may be why.
            wanted = profile.pre_commit and not failure
            hooks = await self._install_hooks(WithVariables(sandbox, profile.env)) if wanted else ""
            if public:
                registries = await self._registries(sandbox, profile)
            await workspace.forget_setup(_caches(profile))
        built_at = max(time.time(), self._since)
        return Prepared(
            id=identity,
            failure=failure,
            commit=profile.prepared_at,
            built_at=built_at,
            hooks_failure=hooks,
            registries=registries,
        )

    async def _registries(self, sandbox: Sandbox, profile: Profile) -> tuple[str, ...]:
        if not self.network.is_closed:
            return ()
        # A model may have written the variables too.
        variables = {} if profile.configuration.by_model else profile.env
        self.network.registries.add(found := await base_registries(WithVariables(sandbox, variables)))
        return found

    async def _use_first(self, name: str, profile: Profile, first_use: FirstUse) -> bool:
        """False if the environment must be rebuilt, because the use has changed files that set-up made."""
        async with contextlib.aclosing(await self.sandboxes.open(name, self.forge)) as sandbox:
            await Workspace(sandbox, self.mirror, profile.prepared_at).remember_files(_caches(profile))
            await first_use(sandbox)
        async with contextlib.aclosing(await self.sandboxes.open(name, self.forge)) as sandbox:  # Services have ended.
            return await Workspace(sandbox, self.mirror, profile.prepared_at).restore_files(_caches(profile))

    async def _install_hooks(self, sandbox: Sandbox) -> str:
        """The checks do not need them, so this cannot fail set-up. Returns why they are missing, if they are."""
        await self._emit(CommandStarted(purpose="set-up", command="pre-commit install-hooks"))
        if (output := await sandbox.run(_INSTALL_PRE_COMMIT, timeout=self._timeout)).ok:
            return ""
        if host := re.search(r"unable to access '\w+://([^/']{1,100})", output.text):
            return f"{one_line(host[1])} could not be reached"
        return f"`pre-commit install-hooks` {'failed' if output.exit_code else 'took too long'}"


def _caches(profile: Profile) -> list[str]:
    return [cache for each in profile.ecosystems for cache in each.caches]
