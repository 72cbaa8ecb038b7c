"""What the reviewer reads and writes on GitHub."""

import base64
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import tenacity

from pullwright.channels.absence import as_asked
from pullwright.core.errors import ApiError, ForgeError, UsageError, unless_refused
from pullwright.core.repository.config import FILE_NAME
from pullwright.core.text.plain import printable
from pullwright.forges.github.api import LONGEST_WAIT, GitHubApi, ending_of
from pullwright.forges.github.marks import mark_of, marked
from pullwright.forges.reviews import Inline, Pull, Reviews

ATTEMPTS = 6
THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id resolvedBy { login } isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}
"""
RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"


def as_pull(pull: Any, repository: str) -> Pull:
    home, ended = (pull["head"].get("repo") or {}).get("full_name", ""), pull.get("merged_at") or pull.get("closed_at")
    return Pull(
        address=pull["html_url"],
        title=printable(pull["title"]),
        body=printable(pull.get("body") or ""),
        base=pull["base"]["ref"],
        head=pull["head"].get("sha", ""),
        from_fork=home.casefold() != repository.casefold(),
        ending=ending_of(pull),
        ended_at=datetime.fromisoformat(ended) if ended else None,
        base_commit=pull["base"].get("sha") or "",
        draft=bool(pull.get("draft")),
        mergeable=pull.get("mergeable", True),
    )


async def review_threads(
    query: Callable[..., Awaitable[Any]], repository: str, number: int
) -> AsyncIterator[tuple[int, Any]]:
    """Each after the REST API's id of its first comment."""
    owner, _, name = repository.partition("/")
    info = {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        found = await query(THREADS, owner=owner, name=name, number=number, after=info["endCursor"])
        page = found["repository"]["pullRequest"]["reviewThreads"]
        for each in page["nodes"]:
            for first in each["comments"]["nodes"]:
                if first["fullDatabaseId"]:
                    yield int(first["fullDatabaseId"]), each
        info = page["pageInfo"]


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, ApiError) and not 400 <= error.status < 500 and (error.wait or 0) <= LONGEST_WAIT


class GitHubReviews(Reviews):
    def __init__(self, api: GitHubApi, repository: str) -> None:
        self._api, self._name, self._root = api, repository, f"/repos/{repository}"

    async def pull(self, number: int) -> Pull:
        try:
            pull = await self._api.call(self._name, "GET", f"{self._root}/pulls/{number}")
        except ApiError as error:
            if error.status not in (401, 403, 404):
                raise
            raise UsageError(
                f"{self._name} has no pull request #{number}, or the GitHub credentials cannot read it "
                f"({error.status}). Check the number, the name and the token."
            ) from None
        return as_pull(pull, self._name)

    async def config(self, branch: str) -> bytes:
        with unless_refused(404):
            route = f"/contents/{FILE_NAME}"
            found = await self._api.in_repository(self._name, "GET", route, params={"ref": branch}, once=True)
            return base64.b64decode(found.get("content") or "") if isinstance(found, dict) else b""
        return b""

    async def review(self, number: int, mark: str, markdown: str, commit: str | None, inline: Sequence[Inline]) -> None:
        comments = [
            {"path": each.path, "line": each.last, "side": "RIGHT", "body": marked(each.markdown, each.mark)}
            | ({"start_line": each.first, "start_side": "RIGHT"} if each.first < each.last else {})
            for each in inline
        ]
        body = {"event": "COMMENT", "body": marked(markdown, mark), "comments": comments}
        route = f"/pulls/{number}/reviews"
        await self._once(route, route, mark, body | ({"commit_id": commit} if commit else {}))

    async def reply(self, number: int, comment: int, mark: str, markdown: str) -> None:
        route = f"/pulls/{number}/comments"
        with unless_refused(404, 422):  # The thread has been deleted.
            await self._once(route, f"{route}/{comment}/replies", mark, {"body": marked(markdown, mark)})

    async def marks(self, number: int) -> dict[str | None, int]:
        """The oldest counts, since anyone can copy a mark."""
        comments = sorted(await self._all(f"/pulls/{number}/comments"), key=lambda each: -each["id"])
        return {mark_of(each): each["id"] for each in comments}

    async def threads(self, number: int) -> dict[int, tuple[str, bool]]:
        threads, writes = dict[int, tuple[str, bool]](), dict[Any, bool]()
        async for comment, each in review_threads(self._query, self._name, number):
            if (login := each["isResolved"] and (each["resolvedBy"] or {}).get("login")) and login not in writes:
                writes[login] = await self._api.may_write(self._name, login)
            threads[comment] = each["id"], writes.get(login, False)
        return threads

    async def resolve(self, thread: str) -> None:
        await self._query(RESOLVE, id=thread)

    async def by_maintainers(self, most: int) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        pages, seen = self._api.pages(self._name, f"{self._root}/pulls/comments?sort=created&direction=desc"), 0
        async for page in pages:
            found += [
                (each["path"], each["body"])
                for each in page
                if each.get("author_association") in ("OWNER", "MEMBER", "COLLABORATOR")
                and (each.get("user") or {}).get("type") == "User"
                and not (each.get("in_reply_to_id") or mark_of(each))
            ]
            if len(found) >= most or (seen := seen + len(page)) >= 10 * most:
                break
        return found[:most]

    @tenacity.retry(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=as_asked,
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        reraise=True,
    )
    async def _once(self, listed: str, route: str, mark: str, body: Mapping[str, Any]) -> None:
        """A write can land and its answer be lost, so each try first looks for the mark."""
        if mark not in map(mark_of, await self._all(listed)):
            await self._api.in_repository(self._name, "POST", route, json=body, once=True)

    async def _all(self, route: str) -> list[Any]:
        return await self._api.all(self._name, self._root + route)

    async def _query(self, query: str, **variables: Any) -> Any:
        answer = await self._api.query(self._name, query, **variables)
        if answer.get("errors") or not answer.get("data"):
            raise ForgeError("GitHub refused a query about review threads.")
        return answer["data"]
