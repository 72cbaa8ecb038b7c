"""What a tool may use during a run, and what a part of the agent adds to it."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool

from pullwright.agent.meter import Meter
from pullwright.core.events import Emit
from pullwright.core.secrets import Secrets
from pullwright.core.settings import Settings
from pullwright.core.threads import Run, Thread
from pullwright.repo.profile import Profile
from pullwright.sandboxes.base import Sandbox
from pullwright.store.store import Store


@dataclass(frozen=True)
class Kit:
    settings: Settings
    secrets: Secrets
    store: Store
    thread: Thread  # as it was when the agent was built
    run: Run
    profile: Profile
    sandbox: Sandbox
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
