"""Decides which requests get a private registry's secret, and keeps it out of the replies."""

import base64
import html
import json
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from urllib.parse import quote, quote_plus, unquote, urlsplit

from pullwright.core.access import Registry
from pullwright.sandboxes.egress.addresses import Refused

# No header that overrides the method or the path, and no range, which could fetch an echo of the secret in pieces.
_FORWARDED = {b"accept", b"cache-control", b"if-modified-since", b"if-none-match", b"user-agent"}
# A session or a token that the registry hands out is as good as the secret.
_WITHHELD = re.compile(rb"(?i)set-cookie2?|accept-ranges|authentication-info|authorization|.*token")
_NOT_PLAIN = re.compile(r"[\\#;?\x00-\x1f\ufffd]|/[. ]+(?:/|$)|%[\da-fA-F]{2}|%u")

Headers = list[tuple[bytes, bytes]]


def registry_for(registries: Sequence[Registry], method: str, target: str) -> Registry | None:
    """Of one host's registries, the one with the longest prefix that holds the target."""
    path = target.partition("?")[0]
    holding = [each for each in registries if f"{path}/".startswith(f"{urlsplit(each.url).path}/")]
    if not holding:
        return None
    if not path.startswith("/") or "#" in target or _NOT_PLAIN.search(unquote(unquote(path))):
        raise Refused("The path is not in its plain form.")
    if method not in ("GET", "HEAD"):
        raise Refused("The registry is read-only from the sandbox.")
    return max(holding, key=lambda each: len(each.url))


def with_secret(registry: Registry, headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    scheme = "" if registry.header else "Basic " if registry.user else "Bearer "
    credential = (registry.header or "authorization").encode(), f"{scheme}{registry.sent}".encode()
    return [*(each for each in headers if each[0] in _FORWARDED), (b"accept-encoding", b"identity"), credential]


class Mask:
    """Overwrites a secret, in the forms in which servers repeat one. Lengths stay as they are."""

    def __init__(self, registry: Registry) -> None:
        secret = registry.secret.get_secret_value()
        forms = {base64.b64encode(secret.encode()).decode().rstrip("=")}
        for text in (secret, registry.sent.rstrip("=") if registry.user else secret):
            escaped = json.dumps(text)[1:-1]
            forms |= {text, quote(text), quote_plus(text), html.escape(text), escaped, escaped.replace("/", r"\/")}
        self._forms = sorted((each.encode() for each in forms), key=len, reverse=True)

    def __call__(self, data: bytes) -> bytes:
        for form in self._forms:
            data = data.replace(form, b"*" * len(form))
        return data

    def headers(self, headers: Headers) -> Headers:
        return [(self(name), self(value)) for name, value in headers if not _WITHHELD.fullmatch(name)]

    async def stream(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """The end of each chunk waits for the next, since a secret may straddle them."""
        held, longest = b"", len(self._forms[0])
        async for chunk in chunks:
            data = self(held + chunk)
            held = data[-longest:]
            yield data[:-longest]
        yield held
