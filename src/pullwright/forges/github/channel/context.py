"""Reads an issue or a pull request, with its comments and its open review threads."""

import asyncio
import contextlib
from typing import Any

from pullwright.channels.base import Briefing, Item, PullRequestHead
from pullwright.channels.hidden import shown
from pullwright.channels.mentions import Mentions
from pullwright.core.access.identity import NOBODY, Identity
from pullwright.core.errors import ChannelError, unless_channel_refuses
from pullwright.core.text.plain import printable
from pullwright.core.threads.sources import Written
from pullwright.core.threads.thread import Adopted
from pullwright.forges.github.channel.client import Client
from pullwright.forges.github.channel.events import item_key
from pullwright.forges.github.channel.images import WITH_HTML, images_in, may_show_images
from pullwright.forges.github.marks import is_chatter
from pullwright.forges.github.reviews import review_threads


def written_by(login: str | None, noun: str, number: int = 0) -> Written:
    """`someone` stands in for an account that has been deleted."""
    author = Identity.of("github", login.casefold()) if login and login != "someone" else NOBODY
    return Written(what=f"{'an' if noun == 'issue' else 'a'} {noun}", author=author, number=number)


class Context:
    def __init__(self, client: Client, mentions: Mentions, briefing: Briefing) -> None:
        self._client, self._mentions, self._briefing = client, mentions, briefing
        self._place, self._details = briefing.trigger.place, briefing.trigger.details
        self._number = int(self._place.address["number"])

    async def read(self) -> None:
        briefing, details, number = self._briefing, self._details, self._number
        briefing.repository, briefing.bound, briefing.title = self._client.repository, True, details["title"]
        noun = "pull request" if details["is_pull"] else "issue"
        text = f"{details['title']}\n\n{await asyncio.to_thread(shown, details['body'])}"
        key, source = item_key(self._place, "body"), f"{noun} #{number} by {details['author']}"
        images = [] if key in briefing.heard else await self._images(noun)
        briefing.add([Item(key, source, text, images=images, written=written_by(details["author"], noun, number))])
        if details["is_pull"]:
            briefing.pull_request = self._head(await self._client.call("GET", f"/pulls/{number}"))
            if briefing.pull_request.adopted.fork is not None:
                briefing.written.append(Written(what="a fork's code"))
        else:
            briefing.issue = f"#{number}"
        with briefing.reading(f"The {noun}'s comments"):
            await self._add("issue_comment", "comment", await self._all(f"/issues/{number}/comments"))
        if details["is_pull"]:
            with briefing.reading("The reviews"):
                reviews = await self._all(f"/pulls/{number}/reviews")
                await self._add("pull_request_review", "review", [x for x in reviews if x.get("state") != "PENDING"])
            await self._review_threads()

    async def _all(self, path: str) -> list[Any]:
        return await self._client.all(path, accept=WITH_HTML)

    async def _images(self, noun: str) -> list[str]:
        """Those of the body as the person saw it. Its author can edit it after a label has been put on."""
        if may_show_images(self._details["body"]):
            with self._briefing.reading(f"The {noun}'s images"):
                issue = await self._client.call("GET", f"/issues/{self._number}", accept=WITH_HTML)
                if printable(issue.get("body") or "") != self._details["body"]:
                    raise ChannelError("It has been edited since.")
                return images_in(issue)
        return []

    def _head(self, pull: Any) -> PullRequestHead:
        head, base = pull["head"], pull["base"]
        home = (head.get("repo") or {}).get("full_name", "") if "repo" in head else self._client.repository
        fork = None if home.casefold() == self._client.repository.casefold() else home
        obstacle = ""
        if fork == "":
            obstacle = "the fork that this pull request came from has been deleted"
        elif fork and not pull.get("maintainer_can_modify"):
            obstacle = f"this pull request comes from the fork {fork}, where we may not push"
        elif not fork and head["ref"] == (base.get("repo") or {}).get("default_branch"):
            obstacle = "this pull request's branch is the repository's default branch"
        adopted = Adopted(number=self._number, fork=fork, obstacle=obstacle)
        return PullRequestHead(pull["html_url"], head["ref"], base["ref"], pull.get("state") != "closed", adopted)

    async def _add(self, event: str, noun: str, comments: list[Any]) -> None:
        self._briefing.add(await asyncio.to_thread(self._items, event, noun, comments))

    def _items(self, event: str, noun: str, comments: list[Any]) -> list[Item]:
        return [
            Item(
                item_key(self._place, event, each["id"]),
                f"{noun} by {(each.get('user') or {}).get('login', 'someone')}",
                shown(each.get("body")),
                self._mentions.in_markdown(each.get("body")).addressed,
                images_in(each),
                written_by((each.get("user") or {}).get("login"), "review" if noun == "review" else "comment"),
            )
            for each in comments
            if not is_chatter(each)
        ]

    async def _review_threads(self) -> None:
        """The thread in which we were asked counts as open, whatever its state."""
        briefing, threads = self._briefing, dict[int, list[Any]]()
        asked_in = int(self._place.address.get("review", 0))
        resolved: set[int] = set()
        with briefing.reading("The review threads"):
            for comment in await self._all(f"/pulls/{self._number}/comments"):
                threads.setdefault(comment.get("in_reply_to_id") or comment["id"], []).append(comment)
            resolved = await self._resolved() - {asked_in} if threads else set()
        if asked_in and asked_in not in threads:
            briefing.reviews.append(asked_in)
            briefing.add([self._heading(asked_in, self._details["inline"])])
        for first, comments in threads.items():
            if first in resolved:
                continue
            briefing.add([self._heading(first, comments[0])])
            await self._add("pull_request_review_comment", f"comment in review thread {first}", comments)
            if first == asked_in or not is_chatter(comments[-1]):
                briefing.reviews.append(first)

    def _heading(self, first: int, comment: Any) -> Item:
        line = comment.get("line") or comment.get("original_line")
        text = f"{comment.get('path')}{f':{line}' if line else ''}\n{(comment.get('diff_hunk') or '')[-2000:]}"
        return Item(item_key(self._place, "thread", first), f"where review thread {first} is", text, written=None)

    async def _resolved(self) -> set[int]:
        """REST does not tell. If GraphQL will not either, every thread counts as open."""
        resolved = set[int]()
        with contextlib.suppress(KeyError, TypeError), unless_channel_refuses():
            async for first, each in review_threads(self._client.query, self._client.repository, self._number):
                resolved.update([first] if each["isResolved"] else [])
        return resolved
