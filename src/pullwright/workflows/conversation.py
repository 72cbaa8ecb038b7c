"""A run's side of the conversation: what the model is told, and the tools with which it talks back."""

import asyncio
import contextlib
import importlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from pullwright.agent.prompts import render
from pullwright.core.channels import Post
from pullwright.core.events import Emit
from pullwright.core.threads import Message, Run, Submission, Thread
from pullwright.repo.profile import Profile
from pullwright.repo.thread_tree import ThreadTree
from pullwright.sandboxes.base import Sandbox
from pullwright.store.ledger import new_id
from pullwright.workflows.markdown import inert
from pullwright.workflows.services import Services
from pullwright.workflows.template import headings

if TYPE_CHECKING:
    from pullwright.agent.agent import Agent


class Conversation:
    """The model libraries are imported late: a run that only publishes, or fails early, should not wait for them."""

    def __init__(self, services: Services, run: Run, tree: ThreadTree, emit: Emit, *, github: bool) -> None:
        self._services, self._store, self._run, self._tree = services, services.store, run, tree
        self._emit, self._github = emit, github
        self._open: tuple[Sandbox, Agent] | None = None
        self.resources = contextlib.AsyncExitStack()

    async def load(self) -> None:
        """The libraries take seconds to import, which set-up can hide."""
        async with self._services.building:
            await asyncio.to_thread(importlib.import_module, "pullwright.agent.turn")
            await asyncio.to_thread(self._services.models, self._run.request.model)

    async def turn(self, thread: Thread, profile: Profile, ours: Sequence[Message]) -> Submission:
        sandbox = await self._tree.for_the_agent(profile, self._emit)
        if not self._open or self._open[0] is not sandbox:
            self._open = sandbox, await self._agent(thread, profile, sandbox)
        from pullwright.agent.turn import take_turn

        if thread.ended:
            text = render("restarted", merged=thread.ended[-1].merged, base=thread.base_branch)
            ours = [Message(id=f"restarted-{len(thread.ended)}", text=text), *ours]
        inputs = [*ours, *await self._inbox(thread, profile, sandbox)]
        if failure := self._tree.service_failure:
            inputs.append(Message(id=f"{self._run.id}-services", text=render("service", failure=failure)))
        images = self._services.models(self._run.request.model)[0].sees_images
        submission, held = await take_turn(self._open[1], thread.id, inputs, images=images)
        await self._unheard(held)
        return submission

    async def _unheard(self, held: Collection[str | None]) -> list[Message]:
        """A message counts as delivered once the saved conversation holds it."""
        waiting = await self._store.messages(self._run.thread, undelivered=True)
        if heard := [each.id for each in waiting if each.id in held]:
            await self._store.mark_delivered(heard)
        return [each for each in waiting if each.id not in held]

    async def _inbox(self, thread: Thread, profile: Profile, sandbox: Sandbox) -> list[Message]:
        """People's messages that may not have reached the model. A thread's first one carries the briefing."""
        first = (await self._store.messages(thread.id))[0]
        briefing = render(
            "task",
            task=first.text,
            profile=profile,
            base=thread.base_branch,
            adopted=thread.adopted,
            workdir=sandbox.workdir,
            setup_failure=self._tree.setup_failure,
            notes=(await self._tree.open(profile)).notes,
            headings=headings(profile.template),
        )
        waiting = await self._store.messages(thread.id, undelivered=True)
        return [each.model_copy(update={"text": briefing}) if each.id == first.id else each for each in waiting]

    async def _agent(self, thread: Thread, profile: Profile, sandbox: Sandbox) -> "Agent":
        await self.load()
        from pullwright.agent.agent import get_agent
        from pullwright.agent.extensions import extend
        from pullwright.agent.kit import Kit
        from pullwright.agent.meter import Meter
        from pullwright.agent.tools.replies import note_tools, review_tool

        services, origin = self._services, thread.origin

        async def post(text: str) -> None:
            if origin:
                await self._store.outbox.add(Post(id=new_id(), kind="note", place=origin, text=inert(text)))

        async def open_reviews() -> set[int]:
            places = [each.place for each in await self._store.messages(thread.id)]
            return {review for place in places if place for review in place.reviews}

        tools = note_tools(origin.channel, post) if origin else []
        if thread.pull_request and (self._run.request.served or origin):
            tools.append(review_tool(self._emit, open_reviews))
        checkpoints, used = await services.checkpoints(), await self._store.usage(self._run)

        async def diff() -> str:
            saved = await self._tree.save()
            patch = await services.mirror(thread.repository).patch(saved.parent, saved.work or saved.parent)
            return patch.decode(errors="replace")

        meter, images = (
            Meter(services.settings, used, self._emit),
            services.models(self._run.request.model)[0].sees_images,
        )
        kit = Kit(
            services.settings,
            services.secrets,
            self._store,
            thread,
            self._run,
            profile,
            sandbox,
            meter,
            self._emit,
            images,
            diff,
            self.resources,
        )
        extensions = await extend(kit)
        async with services.building:
            return await asyncio.to_thread(
                get_agent,
                models=services.models(self._run.request.model),
                sandbox=sandbox,
                egress=services.egress,
                checkpoints=checkpoints,
                settings=services.settings,
                meter=meter,
                emit=self._emit,
                instructions=profile.instructions,
                team_instructions=services.team_instructions,
                github=self._github,
                inbox=self._unheard,
                channel_tools=tools,
                extensions=extensions,
            )
