"""What a sandbox may read from its forge. The credential is added outside: by our proxy, or by a cloud's."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

import httpx

from pullwright.core.access.sandbox import LOOPBACK_NAMES
from pullwright.core.threads.sources import Sources

Reads = Callable[[Sources], Awaitable[None]]


@dataclass(frozen=True)
class Injection:
    """A header that a cloud provider adds, outside the sandbox, to HTTPS requests."""

    url: str
    header: str
    scheme: str  # what precedes the secret, as in "Bearer "
    secret: str = field(repr=False)

    @property
    def host(self) -> str:
        return httpx.URL(self.url).host


@dataclass(frozen=True)
class Forwarded:
    request: httpx.Request
    # Takes credentials out of an answer that is JSON. None if the request has none, and goes out as any other would.
    screen: Callable[[bytes], Awaitable[bytes]] | None = None


class ProxyRules(ABC):
    """For one sandbox."""

    @abstractmethod
    def covers(self, host: str, port: int) -> bool: ...

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables with which git and the forge's own tool work inside."""

    @abstractmethod
    async def forward(
        self, method: str, host: str, target: str, headers: list[tuple[bytes, bytes]], body: bytes
    ) -> Forwarded:
        """What to send in this request's place. Raises `Refused` unless it only reads what the sandbox may."""


class ForgeAccess(ABC):
    program: str  # the forge's own, for the command line
    advice: str  # how to use it, for the system prompt
    repository: str  # the thread's name; empty if it lives elsewhere, or may not be read
    granted_as: tuple[str, ...]  # `Repository.listed_as`: its names in the operator's lists

    @abstractmethod
    def watched(self, reads: Reads) -> Self:
        """The same, but `reads` hears whose words the sandbox is about to get."""

    @abstractmethod
    def rules(self) -> ProxyRules: ...

    @abstractmethod
    def why_not_in_a_cloud(self) -> str | None:
        """A cloud applies no rules of ours, so the forge itself must have narrowed the token."""

    @abstractmethod
    async def injections(self) -> dict[str, Injection]:
        """For a cloud, by name. It is asked again every minute, since a token expires."""

    @abstractmethod
    def cloud_environment(self, placeholders: Mapping[str, str]) -> dict[str, str]:
        """`placeholders` has what to send in the place of each injection's secret."""


def injectable(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and parts.port in (None, 443) and parts.hostname not in LOOPBACK_NAMES
