"""Builds a run's agents, which share one meter.

The model libraries are imported late: a run that only publishes, or fails early, should not wait for them.
"""

import asyncio
import contextlib
import functools
import importlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from pullwright.core.settings.models import Role
from pullwright.core.threads.events import CommandStarted, Emit, Event, ToolFinished, ToolStarted
from pullwright.core.threads.thread import Message, Repository, Run, Thread
from pullwright.models.roles import model_for
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.sandboxes.base import Sandbox
from pullwright.workflows.publishing.strangers import Strangers
from pullwright.workflows.services import Services

if TYPE_CHECKING:
    from pullwright.agent.caller import Caller
    from pullwright.agent.kit import Extension
    from pullwright.agent.meter import Meter
    from pullwright.agent.middleware.inbox import Fetch
    from pullwright.agent.turn import Closing

Turn = Callable[[str, Sequence[Message]], Awaitable["Closing"]]  # in this conversation, on these messages


async def load_libraries(services: Services, model: str | None) -> None:
    async with services.building:
        for module in ("pullwright.agent.turn", "pullwright.agent.extensions"):
            await asyncio.to_thread(importlib.import_module, module)
        await asyncio.to_thread(services.models, model)


class Agents:
    def __init__(self, services: Services, run: Run, repository: Repository, tree: ThreadTree, emit: Emit) -> None:
        self._services, self._run, self._repository, self._tree, self._emit = services, run, repository, tree, emit
        self._meter: Meter | None = None
        self._callers: dict[str | None, Caller] = {}

    async def load(self, role: Role) -> None:
        """The libraries take seconds to import, which set-up can hide."""
        await load_libraries(self._services, self._name(role))

    @contextlib.asynccontextmanager
    async def open(
        self,
        role: Role,
        thread: Thread,
        profile: Profile,
        sandbox: Sandbox,
        inbox: "Fetch | None" = None,
        *more: "Extension",
        job: str | None = None,
    ) -> AsyncIterator[Turn]:
        """An agent for a `job` of its own gets only the extensions that are given here."""
        caller, services = await self._caller(role), self._services
        from pullwright.agent.agent import get_agent
        from pullwright.agent.extensions import extend
        from pullwright.agent.kit import Kit
        from pullwright.agent.pinned import pin
        from pullwright.agent.turn import take_turn

        instructions: Sequence[str] = profile.instructions or ()
        team: Sequence[str] = [services.team_instructions] if services.team_instructions else []
        changes: list[Message] = []
        # Only the thread's own conversation outlasts a change. The operator may have replaced either section.
        if role != "review" and not job:
            if "repository" not in services.settings.prompt:
                instructions, told = await pin(services.store.attachments, thread.id, "instructions", instructions)
                changes += told
            if "team" not in services.settings.prompt:
                team, told = await pin(services.store.attachments, thread.id, "team_instructions", team)
                changes += told
        async with contextlib.AsyncExitStack() as resources:
            kit = Kit(
                settings=services.settings,
                secrets=services.secrets,
                plugins=services.plugins,
                store=services.store,
                thread=thread,
                run=self._run,
                profile=profile,
                instructions=instructions,
                team_instructions="".join(team),
                sandbox=sandbox,
                mirror=services.disk.mirror(self._repository),
                egress=services.disk.egress,
                may_steer=Strangers(services.store, services.forges, thread).is_a_person_who_steers,
                role=role,
                caller=self._caller,
                meter=caller.meter,
                emit=self._as_commands if job else self._emit,
                sees_images=caller.model.sees_images,
                diff=self._diff,
                resources=resources,
            )
            extensions, checkpoints = [*([] if job else await extend(kit)), *more], await services.checkpoints()
            async with services.building:
                agent = await asyncio.to_thread(
                    get_agent,
                    kit,
                    caller,
                    checkpoints=checkpoints,
                    extensions=extensions,
                    inbox=inbox,
                    team_instructions=services.team_instructions,
                    forge_advice="" if job else self._tree.forge_advice,
                    job=job,
                )
            ours = [*changes, *(message for each in extensions for message in each.messages)]
            yield lambda conversation, inputs: take_turn(
                agent, conversation, [*inputs, *ours], images=kit.sees_images, steps=services.settings.max_steps
            )

    @contextlib.asynccontextmanager
    async def open_for_setup(
        self, thread: Thread, profile: Profile, sandbox: Sandbox, *, calls: int, dollars: float
    ) -> AsyncIterator[Turn]:
        """A turn raises `AllowanceSpent` past these limits. What it uses counts towards the run's too."""
        meter = (await self._caller("code")).meter
        from pullwright.agent.kit import Extension
        from pullwright.agent.middleware.allowance import Allowance
        from pullwright.agent.middleware.tool_calls import FILE_TOOLS
        from pullwright.agent.tools.configuration import propose_configuration

        allowance = Allowance(meter, calls=calls, dollars=dollars)
        own = Extension([propose_configuration], [allowance], leaves=("execute", *FILE_TOOLS))
        async with self.open("code", thread, profile, sandbox, None, own, job="setup") as turn:
            yield turn

    async def _as_commands(self, event: Event) -> None:
        """A tool call in a thread's history stands for work in its own sandbox, which such an agent never touches."""
        if isinstance(event, ToolStarted):
            await self._emit(CommandStarted(purpose="configure", command=event.detail or event.tool))
        elif not isinstance(event, ToolFinished):
            await self._emit(event)

    def _name(self, role: Role) -> str | None:
        return model_for(self._services.settings, role, self._run.request, self._repository)

    async def _caller(self, role: Role) -> "Caller":
        if (name := self._name(role)) not in self._callers:
            await self.load(role)
            from pullwright.agent.caller import Caller
            from pullwright.agent.meter import Meter

            settings, store, emit = self._services.settings, self._services.store, self._emit
            today = functools.partial(store.spending.today, self._run)
            self._meter = self._meter or Meter(settings, await store.calls(self._run), today, emit)
            self._callers[name] = Caller(self._services.models(name), self._meter, settings.model_retries, emit)
        return self._callers[name]

    async def _diff(self) -> str:
        saved = await self._tree.save()
        patch = await self._services.disk.mirror(self._repository).patch(
            saved.parent, saved.work or saved.parent, binary=False
        )
        return patch.decode(errors="replace")
