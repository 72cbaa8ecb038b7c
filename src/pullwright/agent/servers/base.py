"""What a tool server is, and what a connection to one can do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

CLOSED = "The connection was closed."


@dataclass(frozen=True)
class Server:
    title: str
    fix: str  # what to check when it is down
    kind: Literal["mcp", "langsmith"] = "mcp"
    url: str = ""
    command: tuple[str, ...] = ()
    sent: Mapping[str, str] = field(default_factory=dict, repr=False)  # headers, or the command's variables
    prefix: str = ""  # of its tools' names; empty only where we have chosen the tools
    tools: tuple[str, ...] | None = None  # the allow-list
    repos: tuple[str, ...] | None = None
    authorized_only: bool = False
    read_only: bool = False  # whatever its tools say of themselves
    prompt: str = ""  # the template that says when to use it
    obstacle: str = ""  # why it cannot even be tried


class Offer(NamedTuple):
    """A tool, as its server describes it."""

    name: str
    description: str
    schema: Mapping[str, Any]
    read_only: bool = False


class Answer(NamedTuple):
    text: str
    failed: bool = False


class Down(Exception):
    """The server cannot be used. The message is a sentence of ours."""


class Stumbled(Down):
    """It may work at the next call."""


class Link(Protocol):
    """Any task may call any of these, and `aclose` may be called at any time, more than once."""

    async def open(self) -> list[Offer]: ...

    async def call(self, tool: str, arguments: dict[str, Any]) -> Answer: ...

    async def aclose(self) -> None: ...


def trouble(status: int) -> Down | None:
    """What an HTTP status says about the server, as opposed to one request."""
    if status in (401, 403):
        return (Down if status == 401 else Stumbled)(f"It refused the credentials (HTTP {status}).")
    if 300 <= status < 400:
        return Down(f"It redirects elsewhere (HTTP {status}), where no credential may follow.")
    return Stumbled(f"It answered HTTP {status}.") if status == 429 or status >= 500 else None
