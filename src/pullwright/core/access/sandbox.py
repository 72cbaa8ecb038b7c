"""What a sandbox may read with the operator's credentials. The egress proxy enforces it."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from pullwright.core.record import Config

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_OWNER, _PATH = r"[A-Za-z0-9][A-Za-z0-9_-]*", r"(?:/[A-Za-z0-9_.-]+)+"
REPOSITORY = rf"(?:[A-Za-z0-9][A-Za-z0-9.:-]*/)?{_OWNER}{_PATH}"  # It may have a host, and lie in nested groups.


def repository_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(REPOSITORY, re.sub(r"/\*$", "/any", each)) for each in patterns):
        raise ValueError("write each as owner/name or owner/*")
    return tuple(each.casefold().removesuffix(".git") for each in patterns)


def is_among(repository: str, patterns: Iterable[str]) -> bool:
    """`owner/*` covers the groups inside that owner too."""
    name = repository.casefold()
    found = any(name == each or (each.endswith("/*") and name.startswith(each[:-1])) for each in patterns)
    return found and bool(re.fullmatch(REPOSITORY, repository))


@dataclass(frozen=True)
class ModelCall:
    """One call with a lent credential, as the API itself answered it."""

    status: int
    model: str
    tokens: Mapping[str, int]  # by the names of Anthropic's `usage`


class ModelWatcher(Protocol):
    async def admit(self) -> bool:
        """Whether one more call may be paid for."""

    async def saw(self, call: ModelCall) -> None: ...


@dataclass(frozen=True)
class ModelAccess:
    """The operator's credential for a model's API, which a delegated agent uses without holding it."""

    url: str  # the API's base
    header: str
    value: SecretStr
    watcher: ModelWatcher | None = None  # Only our own proxy can serve it.


class Registry(Config):
    """A private package registry, as the operator names it."""

    url: str
    secret_env: str
    user: str | None = Field(default=None, pattern=r"^[^:\x00-\x1f]+$")
    header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")
    repos: tuple[str, ...] | None = None  # those whose sandboxes get it; by default, all
    secret: SecretStr = SecretStr("")  # `cli/configuration.py` fills it in from `secret_env`

    @field_validator("url")
    @classmethod
    def _safe_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::[1-9]\d*)?(?:/[\w.~%@+/-]*)?", url, re.ASCII):
            raise ValueError("write it as https://host[:port][/path], with no user, password or wildcard")
        parts = urlsplit(url)
        if (parts.port or 0) < 1024 and parts.hostname in LOOPBACK_NAMES:
            raise ValueError("a sandbox reaches a registry on loopback only at a port from 1024 up")
        if parts.scheme == "http" and parts.hostname not in LOOPBACK_NAMES:
            raise ValueError("plain HTTP would expose the secret, so it is allowed on loopback alone; use https://")
        return url.rstrip("/")

    @field_validator("secret_env")
    @classmethod
    def _a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of the variable that holds the secret, in capitals, as in REGISTRY_TOKEN")
        return name

    @field_validator("repos")
    @classmethod
    def _patterns(cls, repos: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return repos and repository_patterns(repos)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.user and self.header:
            raise ValueError("give `user` for Basic or `header` for a named header, not both")
        if self.secret.get_secret_value():
            raise ValueError("put the secret in the variable that `secret_env` names, and remove `secret`")
        return self

    @property
    def origin(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return (parts.hostname or "").rstrip("."), parts.port or 443

    @property
    def sent(self) -> str:
        """The secret as it travels."""
        secret = self.secret.get_secret_value()
        return base64.b64encode(f"{self.user}:{secret}".encode()).decode() if self.user else secret
