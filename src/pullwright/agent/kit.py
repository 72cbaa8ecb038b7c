"""What a tool may use during a run, and what a part of the agent adds to it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool

from pullwright.agent.caller import Caller
from pullwright.agent.meter import Meter
from pullwright.core.access.identity import Identity
from pullwright.core.plugins import Plugins
from pullwright.core.settings import Settings
from pullwright.core.settings.models import Role
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Emit
from pullwright.core.threads.thread import Message, Run, Thread
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.profile import Profile
from pullwright.sandboxes.base import Sandbox
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.store.store import Store


@dataclass(frozen=True)
class Kit:
    settings: Settings
    secrets: Secrets
    plugins: Plugins
    store: Store
    thread: Thread  # as it was when the agent was built
    run: Run
    profile: Profile
    instructions: Sequence[str]  # the name and text of the guide that the conversation began with, if there was one
    team_instructions: str  # likewise, those that it began with
    sandbox: Sandbox
    mirror: Mirror
    egress: Egress
    may_steer: Callable[[Identity], Awaitable[bool]]  # of the author of something in a request's context
    role: Role
    caller: Callable[[Role], Awaitable[Caller]]
    meter: Meter
    emit: Emit
    sees_images: bool
    diff: Callable[[], Awaitable[str]]  # the unpublished work, as the host's git sees it
    resources: AsyncExitStack  # closed when the agent is done, perhaps by another task


@dataclass(frozen=True)
class Extension:
    tools: Sequence[BaseTool] = ()
    middleware: Sequence[AgentMiddleware[Any, Any]] = ()
    prompt: str = ""  # a section of the system prompt
    for_subagents: bool = False  # whether they get it too
    leaves: Collection[str] | None = None  # the only other tools that the agent keeps, besides those that end a turn
    messages: Sequence[Message] = ()  # what varies during a thread, and so cannot be in `prompt`; each id is sent once
