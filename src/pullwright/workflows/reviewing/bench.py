"""Where a change's code runs, under the base's rules. Only the base's own code builds what is kept for later runs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from pullwright.core.errors import UsageError
from pullwright.core.events import Emit
from pullwright.core.evidence import Verdict
from pullwright.core.threads import Thread
from pullwright.gates.gates import Gates
from pullwright.gates.reproduction import Reproducer
from pullwright.gates.runner import Runner
from pullwright.gates.trials import Trials
from pullwright.repo.change import Change
from pullwright.repo.environments import Environments
from pullwright.repo.profile import Profile, load_profile
from pullwright.repo.setup_inputs import inputs
from pullwright.repo.thread_tree import ThreadTree
from pullwright.sandboxes.base import Sandbox
from pullwright.workflows.reviewing.records import Scope
from pullwright.workflows.services import Services


@dataclass(frozen=True)
class Bench:
    services: Services
    name: str
    environments: Environments
    tree: ThreadTree
    profile: Profile
    change: Change
    emit: Emit

    @classmethod
    async def open(cls, services: Services, thread: Thread, scope: Scope, emit: Emit) -> "Bench":
        settings, environments = services.settings, services.environments(thread.repository, emit)
        github = services.forges.open(thread.repository).sandbox_access()
        if scope.sealed:
            if settings.sandbox_type == "local":
                raise UsageError("A fork's code would run unconfined with SANDBOX_TYPE=local. Choose a real sandbox.")
            nothing = replace(services.forges.github.sandbox_access(), read_repos=(), sealed=True)
            private = bool(settings.read_repos or settings.registries)
            environments, github = environments.sealed(nothing, apart=private), None
        mirror = environments.mirror
        profile = await load_profile(mirror, scope.base_branch, scope.base, settings.conventions, thread.config)
        if scope.start != scope.base:
            profile = await asyncio.to_thread(profile.on_branch, scope.start, await mirror.files(scope.start))
        tree = ThreadTree(thread.id, services.store, environments, github)
        change = await mirror.change(scope.start, scope.head)
        return cls(services, f"gates-{thread.id}", environments, tree, profile, change, emit)

    @property
    def reproducer(self) -> Reproducer:
        timeout = self.services.settings.review_timeout
        return Reproducer(self.name, self.environments, self.profile, self.emit, set_up=self._set_up, timeout=timeout)

    async def judge(self) -> Verdict:
        """As a chore, since nobody has told us that the change needs a failing test."""
        services, profile = self.services, self.profile
        runner = Runner(self.name, self.environments, profile, self.emit)
        trials = Trials(profile, runner, self.environments, services.store, services.secrets)
        gates = Gates(profile, trials, self.environments.mirror, services.secrets)
        verdict = await gates.judge(self.change.commit, self.change.base, "chore", ())
        if verdict.publishable:  # The other problems are advice for an agent of ours, or repeat the checks.
            verdict = verdict.model_copy(update={"problems": ()})
        return Verdict.model_validate(services.secrets.redact_all(verdict.model_dump()))

    @contextlib.asynccontextmanager
    async def sandbox(self) -> AsyncIterator[tuple[Sandbox, str | None]]:
        """For the model, and set-up's log if that failed on the head."""
        async with self.tree.copy(self.profile, self.change.commit, self.emit) as sandbox:
            bare = replace(self.profile, env={})  # This sandbox has the variables already.
            yield sandbox, await self.environments.set_up(sandbox, bare) if self._set_up else None

    @property
    def _set_up(self) -> bool:
        profile = self.profile
        return profile.builds or bool(inputs(profile.setup, profile.files, self.change.paths, profile.setup_inputs))
