"""Some mirrors take a token in their address's path. A sandbox gets a placeholder, which the proxy replaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import httpx

from pullwright.core.text.secrets import SHORTEST_SECRET
from pullwright.sandboxes.egress.go_modules import CACHED_ONLY
from pullwright.sandboxes.egress.masks import Mask
from pullwright.sandboxes.egress.places import origin
from pullwright.sandboxes.egress.registry_secrets import FORWARDED

# As in `CompanyFeed`, `RELEASES`, `python311`, `123456` or `k8s`.
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,12}(?:[A-Z][a-z]{2,12})*|[A-Z]{2,12})\d{0,4}|\d{1,15}|.{0,5}")
# As in `infrastructure` or `maven2central`. A token can have this shape too, so its letters must be common ones.
_RUN_TOGETHER = re.compile(r"[A-Z]?[a-z]{2,24}(?:\d[a-z]{2,24})?|[A-Z]{2,24}")
_USUAL = re.compile(r"(?i)python\d*|github|gitlab|maven|packages?|proxy|wheels|thirdparty|registry|mirror|virtual")
_COMMON_LETTERS = "etaoinsrlcdmpu"
_HEX = re.compile(r"(?i)[\da-f]{20,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_ANNOUNCES = re.compile(r"(?i)auth|key|t|token")


def is_token(before: str, segment: str, after: str) -> bool:
    """Whether a segment of a path is one: it is long and not made of words, or the one before it says so."""
    if len(segment) < SHORTEST_SECRET or after == "_packaging" or "${" in segment:  # a project's id, or a variable
        return False
    if _ANNOUNCES.fullmatch(before) or _HEX.fullmatch(segment):
        return True
    return not all(map(_is_words, re.split(r"[-_.]|%20", segment)))


def _is_words(part: str) -> bool:
    if (rest := _USUAL.sub("", part)) != part and _is_words(rest):
        return True
    common = sum(each in _COMMON_LETTERS for each in part.lower())
    return bool(_WORDS.fullmatch(part) or (_RUN_TOGETHER.fullmatch(part) and common >= 0.75 * len(part)))


@dataclass(frozen=True)
class PathToken:
    shown: httpx.URL  # the mirror's address as far as the placeholder
    path: bytes  # the same part of its real path
    secret: str
    placeholder: str  # as long as the secret, so that a reply keeps its length


class PathTokens:
    def __init__(self, named: Sequence[str] = ()) -> None:
        """`named` are the URLs of the operator's private registries, which log in with a secret of their own."""
        self._named = tuple(f"{each}/" for each in named)
        self._tokens: list[PathToken] = []

    @property
    def values(self) -> list[str]:
        """Neither belongs in a commit: a lock file with the placeholder would work nowhere else."""
        return [value for each in self._tokens for value in (each.secret, each.placeholder)]

    def hide(self, url: str) -> str:
        if f"{url}/".removeprefix("sparse+").startswith(self._named):
            return url
        real, shown = url.split("/"), url.split("/")
        for at in range(3, len(real)):
            if is_token(real[at - 1], secret := real[at], "".join(real[at + 1 : at + 2])):
                number = list(dict.fromkeys([*(each.secret for each in self._tokens), secret])).index(secret)
                shown[at] = f"withheld{number}".ljust(len(secret), "x")
                start = httpx.URL("/".join(shown[: at + 1]).removeprefix("sparse+"))
                self._tokens.append(PathToken(start, "/".join(["", *real[3 : at + 1]]).encode(), secret, shown[at]))
        return "/".join(shown)

    def at(self, host: str, port: int) -> list[PathToken]:
        return [each for each in self._tokens if origin(each.shown) == (host, port)]


class WithPathTokens(httpx.AsyncBaseTransport):
    """Puts the token into a read of its mirror, and takes it out of the reply, whose links repeat it."""

    def __init__(self, tokens: PathTokens, inner: httpx.AsyncBaseTransport) -> None:
        self._tokens, self._inner = tokens, inner

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, tokens = request.url, self._tokens.at(*origin(request.url))
        below = [each for each in tokens if (url.raw_path + b"/").startswith(each.shown.raw_path + b"/")]
        if not below or request.method not in ("GET", "HEAD"):
            return await self._inner.handle_async_request(request)
        token = max(below, key=lambda each: len(each.path))
        real = token.shown.copy_with(raw_path=token.path + url.raw_path[len(token.shown.raw_path) :])
        headers = [each for each in request.headers.raw if each[0].lower() in {*FORWARDED, CACHED_ONLY[0]}]
        response = await self._inner.handle_async_request(
            httpx.Request(request.method, real, headers=headers, extensions=request.extensions)
        )
        for each in below:
            mask = Mask(each.secret, each.secret, each.placeholder)
            body = mask.stream(response.aiter_bytes())
            response = httpx.Response(response.status_code, headers=mask.headers_of(response), content=body)
        return response

    async def aclose(self) -> None:
        await self._inner.aclose()
