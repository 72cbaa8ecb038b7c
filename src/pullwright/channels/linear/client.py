"""Linear's GraphQL API: one try for each call, since the engine decides when to try again."""

import hashlib
import time
import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import httpx

from pullwright.channels.linear.images import storage
from pullwright.channels.linear.settings import LinearSettings
from pullwright.core.errors import ChannelError, Unavailable
from pullwright.core.execution.ownership import confirm_ownership
from pullwright.network.causes import why

MOST_PAGES = 50


class Repeated(ChannelError):
    """Something with this id exists."""


def own_id(mark: str) -> str:
    """A version 4 UUID that follows from the mark, so that Linear refuses a repeat. Its last digits are a checksum."""
    start = uuid.UUID(hashlib.sha256(mark.encode()).hexdigest()[:32], version=4).hex[:24]
    return str(uuid.UUID(start + _signature(start)))


def is_own(comment_id: str) -> bool:
    """An API key acts as its owner, so the author does not tell our comments from theirs."""
    digits = comment_id.replace("-", "")
    return digits[24:] == _signature(digits[:24])


def _signature(start: str) -> str:
    return hashlib.sha256(f"pullwright {start}".encode()).hexdigest()[:8]


class Client:
    def __init__(self, settings: LinearSettings) -> None:
        key = settings.linear_api_key.get_secret_value() if settings.linear_api_key else ""
        self._url = settings.linear_api_url
        self._authorization = f"Bearer {key}" if key.startswith("lin_oauth_") else key
        self._limited_until = 0.0

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        hooks = {"request": [confirm_ownership]}
        return httpx.AsyncClient(headers={"authorization": self._authorization}, timeout=30, event_hooks=hooks)

    async def aclose(self) -> None:
        if "_http" in self.__dict__:
            await self._http.aclose()

    async def __call__(self, query: str, **variables: Any) -> Any:
        if not self._authorization:
            raise Unavailable("LINEAR_API_KEY is not set.")
        if (wait := self._limited_until - time.time()) > 0:
            raise Unavailable("Linear's rate limit is spent.", wait)
        try:
            response = await self._http.post(self._url, json={"query": query, "variables": variables})
        except httpx.HTTPError as error:
            raise Unavailable(f"Linear gave no usable answer ({why(error)}).") from None
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        self._check(response, answer)
        return answer["data"]

    def _check(self, response: httpx.Response, answer: Any) -> None:
        errors, status = answer.get("errors") or [], response.status_code
        codes = {(each.get("extensions") or {}).get("code") for each in errors}
        if status == 429 or "RATELIMITED" in codes:
            self._limited_until = time.time() + (wait := _rate_limit_wait(response.headers))
            raise Unavailable("Linear's rate limit is spent.", wait)
        if any(map(_is_repeat, errors)):
            raise Repeated
        if status == 401 or "AUTHENTICATION_ERROR" in codes:
            raise Unavailable("Linear does not accept LINEAR_API_KEY.")
        is_empty = not (errors or answer.get("data") or status >= 400)
        if status >= 500 or codes & {"INTERNAL_ERROR", "INTERNAL_SERVER_ERROR"} or is_empty:
            raise Unavailable(f"Linear failed ({status}).")
        if errors or status >= 400:
            raise ChannelError(f"Linear refused the request ({status}).")
        if any(isinstance(each, dict) and each.get("success") is False for each in answer["data"].values()):
            raise ChannelError("Linear did not carry out the request.")

    async def download(self, url: str, limit: int) -> bytes:
        return await storage(self._url).download(url, limit, self._authorization)

    async def all(self, query: str, path: Sequence[str], pages: int = MOST_PAGES, **variables: Any) -> list[Any]:
        """The nodes of the connection at `path`. The query takes `$after`."""
        nodes, after = [], None
        for _ in range(pages):
            page = await self(query, after=after, **variables)
            for key in path:
                page = page[key]
            nodes += page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                break
            after = page["pageInfo"]["endCursor"]
        return nodes


def _is_repeat(error: Any) -> bool:
    """The rest of an error can echo what we sent, which may hold the same words."""
    said = f"{error.get('message')} {(error.get('extensions') or {}).get('userPresentableMessage')}".lower()
    return not said.startswith("variable ") and any(words in said for words in ("conflict on insert", "already exists"))


def _rate_limit_wait(headers: httpx.Headers) -> float:
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    resets = {kind: headers.get(f"x-ratelimit-{kind}-reset", "") for kind in ("requests", "complexity")}
    spent = [kind for kind in resets if headers.get(f"x-ratelimit-{kind}-remaining") == "0"]
    waits = [int(resets[kind]) / 1000 - time.time() for kind in spent or resets if resets[kind].isdigit()]
    wait = max(waits, default=10) if spent else min(waits, default=10)
    return min(max(wait, 1), 3600)
