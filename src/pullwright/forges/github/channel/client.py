"""GitHub's API as a channel uses it: one try for each call, since the engine decides when to try again."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pullwright.core.errors import ApiError, ChannelError, Unavailable, UsageError
from pullwright.forges.github.api import GitHubApi

MOST_PAGES = 30


class Refused(ChannelError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if 400 <= error.status < 500 and error.status not in (401, 408, 409):
            raise Refused(str(error), error.status) from None
        raise Unavailable(str(error), error.wait) from None
    except UsageError as error:  # The operator can mend the credentials.
        raise Unavailable(str(error)) from None


class Client:
    def __init__(self, api: GitHubApi, repository: str, *, token_of: str | None = None) -> None:
        self._api, self.repository, self._token_of = api, repository, token_of or repository

    async def call(self, method: str, path: str, **options: Any) -> Any:
        with translated():
            return await self._api.call(self._token_of, method, f"/repos/{self.repository}{path}", once=True, **options)

    async def all(self, path: str, **options: Any) -> list[Any]:
        with translated():
            route = f"/repos/{self.repository}{path}"
            return await self._api.all(self._token_of, route, MOST_PAGES * 100, once=True, **options)

    async def query(self, query: str, **variables: Any) -> Any:
        with translated():
            answer = await self._api.query(self._token_of, query, once=True, **variables)
        if any(error.get("type") == "RATE_LIMITED" for error in answer.get("errors") or ()):
            raise Unavailable("GitHub's rate limit is spent.", 60)
        if answer.get("errors") or not answer.get("data"):
            raise ChannelError("GitHub refused a query.")
        return answer["data"]
