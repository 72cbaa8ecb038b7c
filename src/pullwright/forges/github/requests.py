"""Sends requests to GitHub through githubkit, with our rules for retries, redirects and rate limits."""

import time
from collections.abc import AsyncGenerator
from datetime import timedelta
from typing import Any

import httpx
import jwt
from githubkit import GitHub
from githubkit.auth.app import AppAuth
from githubkit.cache import MemCacheStrategy
from githubkit.exception import GitHubException, RequestError, RequestFailed
from githubkit.typing import RetryDecisionFunc, RetryOption

from pullwright.core.errors import ApiError, UsageError
from pullwright.core.execution.ownership import confirm_ownership
from pullwright.core.text.plain import duration
from pullwright.forges.github.api import LONGEST_WAIT, parsed
from pullwright.forges.github.settings import GitHubSettings
from pullwright.network.causes import why
from pullwright.network.transport import Transport
from pullwright.network.way_out import way_out

ATTEMPTS = 4
MOST_REDIRECTS = 3


class _SharedTransport(Transport):
    """githubkit closes its client after each request. The connections are to outlast that."""

    async def aclose(self) -> None:
        return

    async def close(self) -> None:
        await super().aclose()


class Requests:
    """An `account` is whom GitHub counts a call against: the App, an installation or a person."""

    def __init__(self, settings: GitHubSettings, api_url: str) -> None:
        self._settings, self._api_url = settings, api_url
        self.transport, self._cache = _SharedTransport(way_out(settings)), MemCacheStrategy()
        self._limited_until: dict[str, float] = {}  # by account

    def app_token(self) -> str:
        key = self._settings.github_app_private_key
        pem = key.get_secret_value().replace("\\n", "\n") if key else ""
        try:
            return AppAuth(self._client(), self._settings.github_app_id, pem).get_jwt()
        except (jwt.PyJWTError, ValueError, TypeError):
            raise UsageError("GITHUB_APP_PRIVATE_KEY must hold the text of the App's .pem file.") from None

    async def send(
        self,
        token: str,
        account: str,
        method: str,
        path: str,
        *,
        patient: bool = False,
        once: bool = False,
        accept: str = "application/vnd.github+json",
        **options: Any,
    ) -> httpx.Response:
        """Unless it is `once`, this repeats a request that may have worked, so a write must be safe to repeat.

        `patient` is for a new token, which GitHub may refuse for its first seconds.
        """

        def retry(error: GitHubException, retries: int) -> RetryOption:
            failure = self._explain(error, account, method, path)
            wait = 2.0**retries if failure.wait is None else failure.wait
            may_pass = not 400 <= failure.status < 500 or (patient and failure.status == 401)
            if once or not may_pass or retries + 1 == ATTEMPTS or wait > LONGEST_WAIT:
                raise failure from None
            return RetryOption(True, timedelta(seconds=max(wait, 0.01)))  # To githubkit, 0 means a minute.

        client, url = self._client(account, retry), httpx.URL(path)
        headers = {"authorization": f"Bearer {token}", "accept": accept}
        for _ in range(MOST_REDIRECTS + 1):  # as for a repository that has moved. A write stays a write.
            response = (await client.arequest(method, url, headers=headers, **options)).raw_response
            if response.is_success:
                return response
            if not (moved := response.next_request) or _origin(moved.url) != _origin(response.url):
                break  # Another host gets neither the token nor what we write.
            url, options = moved.url, {"json": options.get("json")}
        raise _refusal(response, method, path)

    async def download(self, token: str, account: str, path: str) -> AsyncGenerator[bytes]:
        """A file of any size, in pieces. The token does not follow a redirect, even to the same host."""
        self._check_rate(account)
        url, credential = path, {"authorization": f"Bearer {token}"}
        try:
            for _ in range(MOST_REDIRECTS + 1):
                headers = {"accept-encoding": "identity", **credential}
                async with (
                    self._client().get_async_client() as http,
                    http.stream("GET", url, headers=headers) as response,
                ):
                    if response.is_success:
                        async for chunk in response.aiter_bytes(1 << 18):
                            yield chunk
                        return
                    if not response.next_request:
                        if credential:
                            await response.aread()
                            self._check_rate(account, response)
                        break
                    url, credential = str(response.next_request.url), {}
        except httpx.HTTPError as error:
            raise ApiError(f"The download of {path} broke off ({why(error)}).") from None
        raise ApiError(f"GitHub answered {response.status_code} to GET {path}.", response.status_code)

    def _client(self, account: str = "", retry: RetryDecisionFunc | bool = False) -> GitHub[Any]:
        async def wait_for_the_limit(_: httpx.Request) -> None:
            self._check_rate(account)

        return GitHub(
            base_url=self._api_url,
            user_agent="pullwright",
            timeout=30,
            follow_redirects=False,
            async_transport=self.transport,
            async_event_hooks={"request": [wait_for_the_limit, _fence], "response": [_check_json] if retry else []},
            cache_strategy=self._cache,
            http_cache=False,
            auto_retry=retry,
        )

    def _explain(self, error: GitHubException, account: str, method: str, path: str) -> ApiError:
        if isinstance(error, RequestFailed):
            try:
                self._check_rate(account, error.response.raw_response)
            except ApiError as limited:
                return limited
            return _refusal(error.response.raw_response, method, path)
        cause = error.exc if isinstance(error, RequestError) else error
        if isinstance(cause, ApiError):
            return cause
        if not isinstance(cause, httpx.HTTPError | ValueError):
            raise cause from None
        return ApiError(f"GitHub at {self._settings.github_server_url} gave no usable answer ({why(cause)}).")

    def _check_rate(self, account: str, refusal: httpx.Response | None = None) -> None:
        """GitHub may ban a client that goes on calling while it is limited."""
        if refusal is None:
            if (wait := self._limited_until.get(account, 0) - time.monotonic()) <= 0:
                return
        elif (asked := _rate_limit_wait(refusal)) is None:
            return
        else:
            wait, self._limited_until[account] = asked, time.monotonic() + asked
        raise ApiError(f"GitHub's rate limit is spent. Try again in {duration(wait)}.", wait=wait)


def _refusal(response: httpx.Response, method: str, path: str) -> ApiError:
    status = response.status_code
    return ApiError(f"GitHub answered {status} to {method} {path.partition('?')[0]}.", status, response.text)


async def _check_json(response: httpx.Response) -> None:
    """A proxy's error page may come with the status 200."""
    if response.is_success:
        await response.aread()
        parsed(response)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _rate_limit_wait(response: httpx.Response) -> float | None:
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    spent = headers.get("x-ratelimit-remaining") == "0"
    if spent and headers.get("x-ratelimit-reset", "").isdigit():
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 1)
    return 60 if spent or response.status_code == 429 or "rate limit" in response.text.lower() else None


async def _fence(request: httpx.Request) -> None:
    """Ownership is confirmed as late as it can be: once connected, before the headers and the body are written."""

    async def trace(event: str, _: object) -> None:
        if event.endswith(("send_request_headers.started", "send_request_body.started")):
            await confirm_ownership()

    request.extensions["trace"] = trace
