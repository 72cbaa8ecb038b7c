"""What a sandbox may read on GitHub. A forge grants it, and the egress proxy enforces it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class GitHubAccess:
    server_url: str
    api_url: str
    graphql_url: str
    repository: str  # owner/name
    token: Callable[[], Awaitable[str]]
