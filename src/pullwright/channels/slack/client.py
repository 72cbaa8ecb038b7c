"""Slack's Web API, through its own SDK: one try for each call, since the engine decides when to try again."""

import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from pullwright.channels.slack.settings import SlackSettings
from pullwright.core.errors import ChannelError, Unavailable
from pullwright.core.execution.ownership import confirm_ownership
from pullwright.network.causes import why

Get = Callable[..., Awaitable[Any]]
TIMEOUT = 30
MOST_PAGES = 25
_FILES = ("https", "files.slack.com")
# Slack's own trouble, and a token that the operator can replace.
_PASSING = re.compile(
    r"ratelimited|rate_limited|internal_error|fatal_error|service_unavailable|request_timeout|invalid_auth|not_authed|token_\w+"
)


class Refused(ChannelError):
    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method} ({code}).")
        self.code = code


class Client:
    def __init__(self, settings: SlackSettings) -> None:
        self._url = settings.slack_api_url
        self._token = settings.slack_bot_token.get_secret_value() if settings.slack_bot_token else ""
        self._limited_until: dict[str, float] = {}  # by method, as Slack counts
        self.scopes: set[str] | None = None

    @cached_property
    def web(self) -> AsyncWebClient:
        fence = aiohttp.TraceConfig()  # Despite their names, these are called just before the write.
        fence.on_request_headers_sent.append(confirm_ownership)
        fence.on_request_chunk_sent.append(confirm_ownership)
        timeout = aiohttp.ClientTimeout(total=TIMEOUT)
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context())  # Its own was made before we set the bundle.
        session = aiohttp.ClientSession(connector=connector, timeout=timeout, trust_env=True, trace_configs=[fence])
        # The SDK's default handler would repeat a post whose connection broke.
        return AsyncWebClient(self._token, base_url=f"{self._url}/", session=session, retry_handlers=[])

    async def aclose(self) -> None:
        if "web" in self.__dict__ and self.web.session:
            await self.web.session.close()

    async def get(self, method: str, **params: Any) -> Any:
        return await self._call(method, http_verb="GET", params=params)

    async def post(self, method: str, token: str | None = None, **fields: Any) -> Any:
        return await self._call(method, json=fields | ({"token": token} if token else {}))

    async def listed(
        self, method: str, field: str, params: Mapping[str, str], pages: int = MOST_PAGES, get: Get | None = None
    ) -> AsyncIterator[Any]:
        """`get` takes the place of ours, for each page."""
        cursor: dict[str, str] = {}
        for _ in range(pages):
            page = await (get or self.get)(method, limit=200, **params, **cursor)
            for each in page.get(field) or ():
                yield each
            if not (following := (page.get("response_metadata") or {}).get("next_cursor")):
                break
            cursor = {"cursor": following}

    async def conversation(self, channel: str) -> Any:
        return (await self.get("conversations.info", channel=channel))["channel"]

    async def thread(self, channel: str, ts: str) -> list[Any]:
        """Every page begins with the first message."""
        params = {"channel": channel, "ts": ts, "include_all_metadata": "true"}
        found = {each["ts"]: each async for each in self.listed("conversations.replies", "messages", params)}
        return list(found.values())

    async def download(self, url: str, limit: int) -> tuple[bytes, str]:
        """At most `limit` bytes and one more, and the media type. The token goes to Slack's file server alone."""
        if urlsplit(url)[:2] not in (_FILES, urlsplit(self._url)[:2]) or not self.web.session:
            raise ChannelError("It is not stored in Slack.")
        headers, data = {"authorization": f"Bearer {self._token}"}, b""
        try:
            async with self.web.session.get(url, headers=headers, allow_redirects=False) as response:
                if response.status == 429 or response.status >= 500:
                    raise Unavailable(f"Slack answered {response.status}.", _retry_after(response.headers))
                if response.status != 200:
                    raise ChannelError(f"Slack answered {response.status}. The app needs the scope files:read.")
                while len(data) <= limit and (chunk := await response.content.read(limit + 1 - len(data))):
                    data += chunk
                return data, response.content_type
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"Slack gave no usable answer ({why(error, url)}).") from None

    async def _call(self, method: str, **options: Any) -> Any:
        if not self._token:
            raise Unavailable("SLACK_BOT_TOKEN is not set.")
        if (wait := self._limited_until.get(method, 0) - time.monotonic()) > 0:
            raise Unavailable(f"Slack's rate limit for {method} is spent.", wait)
        try:
            response = await self.web.api_call(method, **options)
        except SlackApiError as error:
            raise self._failure(method, error.response) from None
        except (TimeoutError, SlackClientError, aiohttp.ClientError, ValueError) as error:
            raise Unavailable(f"Slack gave no usable answer ({why(error, self._url)}).") from None
        if scopes := _header(response.headers, "x-oauth-scopes"):
            self.scopes = {each.strip() for each in scopes.split(",")}
        return response.data

    def _failure(self, method: str, response: Any) -> ChannelError:
        status = getattr(response, "status_code", None) or getattr(response, "status", 0)
        data = getattr(response, "data", None)
        code = str(data.get("error", "")) if isinstance(data, dict) else ""
        code = code if re.fullmatch(r"[a-z_]{1,60}", code) else ""  # Only a known form goes into a message.
        if status == 429 or code == "ratelimited":
            wait = _retry_after(response.headers) or 1
            self._limited_until[method] = time.monotonic() + wait
            return Unavailable(f"Slack's rate limit for {method} is spent.", wait)
        if status >= 500 or _PASSING.fullmatch(code) or (not code and status < 400):
            return Unavailable(f"Slack could not do {method} ({code or status}).")
        return Refused(method, code or str(status))


def _header(headers: Mapping[str, Any], name: str) -> str:
    return next((str(value) for key, value in headers.items() if key.lower() == name), "")


def _retry_after(headers: Mapping[str, Any]) -> float | None:
    return float(value) if (value := _header(headers, "retry-after")).isdigit() else None
