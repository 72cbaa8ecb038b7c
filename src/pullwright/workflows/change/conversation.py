"""A run's side of the conversation: what the model is told, and the tools with which it talks back."""

import asyncio
import contextlib
from collections.abc import Collection, Sequence

from pullwright.agent.prompts import render
from pullwright.core.errors import SandboxGone
from pullwright.core.settings.models import Role
from pullwright.core.text.markdown import quoted
from pullwright.core.threads.channels import Post
from pullwright.core.threads.events import Emit, Notice
from pullwright.core.threads.thread import Message, Run, Submission, Thread
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.sandboxes.base import Sandbox
from pullwright.store.store import Store
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.change.briefing.file_map import file_map
from pullwright.workflows.change.briefing.follow_up import follow_up
from pullwright.workflows.change.briefing.pointers import pointers
from pullwright.workflows.change.left_out import about_what_is_left_out
from pullwright.workflows.preparing.agents import Agents, Turn
from pullwright.workflows.publishing.readings import restricted_passages
from pullwright.workflows.reports.template import headings

MOST_LOSSES = 2  # of the sandbox, in one turn


class Conversation:
    def __init__(self, store: Store, mirror: Mirror, run: Run, tree: ThreadTree, agents: Agents, emit: Emit) -> None:
        self._store, self._mirror, self._run, self._tree = store, mirror, run, tree
        self._agents, self._emit = agents, emit
        self._open: tuple[Sandbox, Turn] | None = None
        self._resources = contextlib.AsyncExitStack()
        self._recap: list[Message] | None = None

    async def aclose(self) -> None:
        self._open = None
        await self._resources.aclose()

    async def turn(self, thread: Thread, profile: Profile, ours: Sequence[Message]) -> Submission:
        for losses in range(MOST_LOSSES):
            try:
                return await self._turn(thread, profile, ours, lost=bool(losses))
            except SandboxGone:
                await self._emit(Notice(text="The sandbox is gone. It is being made again from the saved work."))
                with contextlib.suppress(SandboxGone):
                    await self.aclose()
                await self._tree.forget()
        return await self._turn(thread, profile, ours, lost=True)

    async def _turn(self, thread: Thread, profile: Profile, ours: Sequence[Message], *, lost: bool) -> Submission:
        sandbox = await self._tree.for_the_agent(profile, self._emit)
        sandbox.reach.network.refresh()
        if not self._open or self._open[0] is not sandbox:
            await self.aclose()
            agent = await self._agent("code", thread, profile, sandbox)
            self._open = sandbox, await self._resources.enter_async_context(agent)
        if thread.plan and thread.plan.state == "approved":
            ours = [Message(id=f"plan-{thread.plan.run}", text=render("approved", plan=thread.plan)), *ours]
        inputs = [*ours, *await self._inbox(thread, profile, sandbox)]
        if remade := (stored := await self._store.thread(thread.id)).remade:
            # In the middle of a run, as after a restore, the last save may be older than the conversation.
            lost = lost or bool(await self._store.latest_event(thread.id, "tool_started", after="run_finished"))
            inputs.insert(0, Message(id=f"remade-{remade}", text=render("remade", lost=lost, gone=stored.lost)))
        if failure := self._tree.service_failure:
            inputs.append(Message(id=f"{self._run.id}-services", text=render("service", failure=failure)))
        turn = self._open[1]

        async def take(messages: Sequence[Message]) -> Submission:
            submission = await self._take(turn, thread, messages)
            await self._tree.confirm()
            return submission

        return await about_what_is_left_out(self._store, self._tree, thread.id, await take(inputs), take)

    async def plan(self, thread: Thread, profile: Profile) -> Submission:
        """The same conversation, in a sandbox that is thrown away."""
        text = render("planning", earlier=bool(thread.plan and thread.plan.text))
        async with (
            self._tree.copy(profile, thread.work or thread.parent, self._emit) as sandbox,
            await self._agent("plan", thread, profile, sandbox) as turn,
        ):
            inputs = [*await self._inbox(thread, profile, sandbox), Message(id=f"{self._run.id}-plan", text=text)]
            return await self._take(turn, thread, inputs)

    async def _take(self, turn: Turn, thread: Thread, inputs: Sequence[Message]) -> Submission:
        if self._recap is None:
            self._recap = await follow_up(self._store, self._mirror, thread, self._run)
        inputs = [*self._recap, *inputs]
        if thread.ended:
            text = render("restarted", merged=thread.ended[-1].merged, base=thread.base_branch)
            inputs = [Message(id=f"restarted-{len(thread.ended)}", text=text), *inputs]
        if own := self._agents.own_instructions:  # The system prompt is cached for all the repository's threads.
            inputs = [*inputs, Message(id=f"{self._run.id}-own", text=render("own_instructions", text=own))]
        closing = await turn(thread.id, inputs)
        await self._unheard(closing.held)
        return closing.submission

    async def _unheard(self, held: Collection[str | None]) -> list[Message]:
        """A message counts as delivered once the saved conversation holds it."""
        waiting = await self._store.messages(self._run.thread, undelivered=True)
        if heard := [each.id for each in waiting if each.id in held]:
            await self._agents.flush()
            await self._store.mark_delivered(heard)
        return [each for each in waiting if each.id not in held]

    async def _inbox(self, thread: Thread, profile: Profile, sandbox: Sandbox) -> list[Message]:
        """People's messages that may not have reached the model. A thread's first one carries the briefing."""
        waiting = await self._store.messages(thread.id, undelivered=True)
        if not waiting or (first := waiting[0]).id != (await self._store.messages(thread.id))[0].id:
            return waiting
        briefing = render(
            "task",
            profile=profile,
            shape=await asyncio.to_thread(file_map, profile.files.paths),
            pointers=await pointers(self._mirror, thread.base_commit, profile.files, first),
            base=thread.base_branch,
            adopted=thread.adopted,
            workdir=sandbox.workdir,
            setup_failure=self._tree.setup_failure,
            notes=(await self._tree.open(profile)).notes,
            headings=headings(profile.template),
        )
        return [first.model_copy(update={"briefing": f"{briefing}\n\n{first.briefing}".strip()}), *waiting[1:]]

    async def _agent(
        self, role: Role, thread: Thread, profile: Profile, sandbox: Sandbox
    ) -> contextlib.AbstractAsyncContextManager[Turn]:
        await self._agents.load(role)
        from pullwright.agent.kit import Extension
        from pullwright.agent.middleware.autosave import Saving, SavingEachStep
        from pullwright.agent.tools.replies import note_tools, review_tool

        origin = thread.origin
        tree = self._tree
        saver = (
            SavingEachStep(lambda: tree.save_step(self._emit))
            if tree.saves_seconds is None
            else Saving(tree.keep_up, tree.saves_seconds)
        )
        saving = [saver] if role == "code" else []

        async def post(text: str) -> None:
            if origin:
                text = (await restricted_passages(self._store, thread)).left_out_of(text)
                await self._store.outbox.add(
                    Post(id=new_id(), kind="note", place=origin, text=quoted(text, tables=True))
                )

        async def open_reviews() -> set[int]:
            places = [each.place for each in await self._store.messages(thread.id)]
            return {review for place in places if place for review in place.reviews}

        async def unheard(held: Collection[str | None]) -> list[Message]:
            if fresh := await self._unheard(held):
                sandbox.reach.network.refresh()  # One of them may allow a host.
            return fresh

        tools = note_tools(origin.channel, post) if origin else []
        if thread.repository.is_on_a_forge:
            tools.append(review_tool(self._emit, open_reviews))
        return self._agents.open(
            role, thread, profile, sandbox, unheard, Extension(tools), Extension(middleware=saving)
        )
