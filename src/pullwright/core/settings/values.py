"""The kinds of value that settings have."""

import json
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from pullwright.core.access.sandbox import LOOPBACK_NAMES
from pullwright.core.text.documents import TOO_DEEP, is_too_deep


class Named:
    """In a setting's annotation: its variables, where its own name would not give them. The first that is set wins."""

    def __init__(self, *variables: str) -> None:
        self.variables = variables


@dataclass(frozen=True)
class RouteForm:
    """In the annotation of a channel's `Routes`: their field in the dashboard."""

    label: str
    place: str  # what stands before the =
    example: str


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [pair.partition("=") for pair in value.split(",") if pair.strip()]
    if not all(key.strip() and repository.strip() for key, _, repository in pairs):
        raise ValueError("write it as name=owner/repository, with commas between the pairs")
    return {key.strip(): repository.strip() for key, _, repository in pairs}


def tables(value: Any) -> Any:
    try:
        found = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("write it as a JSON object, or as tables in config.toml") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if is_too_deep(found):
        raise ValueError(TOO_DEEP)
    return found


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL that starts with https:// or http://")
    return url.rstrip("/")


def _encrypted(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme == "http" and parts.hostname not in LOOPBACK_NAMES:
        raise ValueError("plain HTTP would expose the token, so it is allowed on loopback alone; use https://")
    return url


def _header_safe(key: SecretStr) -> SecretStr:
    value = key.get_secret_value().strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError("it holds a line break or a character that no key has; copy it again")
    return SecretStr(value)


Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
Routes = Annotated[dict[str, str], BeforeValidator(_pairs), Field(default_factory=dict)]
Url = Annotated[str, AfterValidator(_http_url)]
SecureUrl = Annotated[Url, AfterValidator(_encrypted)]
Key = Annotated[SecretStr, AfterValidator(_header_safe)]
