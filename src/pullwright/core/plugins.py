"""What plug-ins are given, and what they give. `Change`, `Channel` and `Incoming` are public."""

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Change:
    """What a check judges: all that the branch would change. It is the model's work, so never execute it."""

    repository: str
    paths: tuple[str, ...]
    patch: str
    files: Mapping[str, bytes]  # the new content of each file that is added or changed, unless it is very large


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """Something that a person said in a channel."""

    id: str  # the same in every delivery of it
    conversation: str  # a ticket, say. Each has one thread
    person: str  # their id in the channel
    text: str  # their own words. Only those with the tag start work
    name: str = ""
    email: str = ""  # only one that the channel has verified: it may make them an admin
    title: str = ""
    context: str = ""  # other people's words, such as the ticket's description. The model gets them as data
    repository: str | None = None  # where the text names none


class Channel(ABC):
    """A place that work comes from, by `POST /webhooks/{name}`. Pullwright stores, orders and retries everything."""

    name: str
    secrets: Sequence[str] = ()  # to keep out of logs, replies and commits

    @abstractmethod
    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        """Whether the delivery is signed. The headers' names are in lower case."""

    @abstractmethod
    def parse(self, payload: Mapping[str, Any]) -> Incoming | None:
        """None for our own replies, for bots, and for people who may not steer. It must not wait for anything."""

    @abstractmethod
    async def post(self, conversation: str, markdown: str, mark: str) -> None:
        """Reply, and keep the mark with the reply. If this raises, it is tried again for three days."""

    @abstractmethod
    async def has_posted(self, conversation: str, mark: str) -> bool:
        """Asked before a second try, since a write can work and its answer be lost."""


@dataclass(frozen=True)
class Plugins:
    """Each kind by name, as loaded."""

    sandboxes: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    tools: Mapping[str, Any] = field(default_factory=dict)
    middleware: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    models: Mapping[str, Any] = field(default_factory=dict)
    checks: Mapping[str, Callable[[Change], Any]] = field(default_factory=dict)
    channels: Mapping[str, Channel] = field(default_factory=dict)


async def call_plugin(function: Callable[..., Any], *arguments: Any) -> Any:
    """One that blocks runs in a thread."""
    result = await asyncio.to_thread(function, *arguments)
    return await result if inspect.isawaitable(result) else result
