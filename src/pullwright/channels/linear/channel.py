"""Who may steer in Linear, what a ticket tells the model, and how we reply."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pullwright.channels.absence import Absence
from pullwright.channels.base import Briefing, Channel, Item, Outcome, Reader, Words
from pullwright.channels.hidden import shown
from pullwright.channels.linear import events, queries
from pullwright.channels.linear.addresses import as_text
from pullwright.channels.linear.client import Client, Repeated, is_own, own_id
from pullwright.channels.linear.images import images_in
from pullwright.channels.linear.named_issues import check_readable, tickets_in
from pullwright.channels.linear.people import is_in_a_private_team, may_steer, with_authors_checked, written_by
from pullwright.channels.linear.settings import LinearSettings
from pullwright.channels.mentions import Mentions
from pullwright.channels.signatures import signed
from pullwright.core.errors import ChannelError, NotAllowed, Unavailable, unless_channel_refuses
from pullwright.core.text.plain import listing
from pullwright.core.threads.channels import Place, Trigger
from pullwright.core.threads.sources import Private
from pullwright.core.threads.thread import Person, Repository, Thread

LOOK_BACK_SECONDS = 300


class LinearChannel(Channel):
    name = "linear"

    def __init__(self, settings: LinearSettings) -> None:
        self._settings, self._client = settings, Client(settings)
        self.looks_back = LOOK_BACK_SECONDS if settings.linear_webhook_secret else 0
        self._mentions = Mentions(settings.mention_tags)

    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        return signed(self._settings.linear_webhook_secret, body, headers.get("linear-signature", ""))

    def fresh(self, payload: Mapping[str, Any]) -> bool:
        stamp, now, window = payload.get("webhookTimestamp"), time.time(), self._settings.linear_replay_seconds
        return isinstance(stamp, int | float) and (now - window) * 1000 <= stamp <= (now + window) * 1000

    def parse(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Trigger | None:
        return events.parse(payload)

    async def read(self, trigger: Trigger) -> Words:
        return await asyncio.to_thread(self._mentions.in_markdown, trigger.text, direct=trigger.direct)

    async def admit(self, trigger: Trigger) -> Person:
        user = (await self._client(queries.USER, id=trigger.person))["user"]
        if user.get("app") or user.get("active") is False:
            raise NotAllowed
        if not may_steer(trigger.person, user, self._settings.linear_allowed_users):
            raise NotAllowed("Only members of this workspace can give me work, unless the operator allows a guest.")
        return Person(name=user["name"], email=user["email"])

    async def verified_email(self, trigger: Trigger, person: Person) -> str | None:
        return person.email  # People sign in to Linear with it.

    async def brief(self, briefing: Briefing) -> None:
        issue_id = briefing.trigger.place.address["issue"]
        issue = (await self._client(queries.ISSUE, id=issue_id))["issue"]
        briefing.check_still_wanted(issue.get("completedAt") or issue.get("canceledAt"))
        briefing.issue = issue["identifier"]
        briefing.title = issue["title"]
        briefing.repository = self._repository(issue)
        briefing.add([await asyncio.to_thread(_ticket, issue)])
        with briefing.reading("The ticket's comments"):
            comments = await self._client.all(queries.COMMENTS, ["issue", "comments"], id=issue_id)
            talk = briefing.add(await asyncio.to_thread(self._items, comments))
            if any(not each.written or each.written.author != briefing.trigger.identity for each in talk):
                briefing.private.append(Private(what="other people's comments in Linear"))
        briefing.items = await with_authors_checked(self._client, briefing.items, self._settings.linear_allowed_users)
        if await is_in_a_private_team(self._client, issue_id):
            briefing.private.append(Private(what="a ticket of a private team"))

    async def issues_in(self, text: str, thread: Thread, place: Place | None) -> list[str]:
        here = thread.issue if place and place.channel == self.name else None
        return [name for name in await tickets_in(self._client, text) if name != here]

    async def issue(self, name: str, thread: Thread, reader: Reader) -> list[Item]:
        await check_readable(self._client, name, reader)
        issue = (await self._client(queries.ISSUE, id=name))["issue"]
        comments = await self._client.all(queries.COMMENTS, ["issue", "comments"], id=name)
        items = await asyncio.to_thread(lambda: [_ticket(issue), *self._items(comments, f"comment on {name}")])
        items = await with_authors_checked(self._client, items, self._settings.linear_allowed_users)
        restricted = await is_in_a_private_team(self._client, name)
        return [replace(each, restricted=restricted) for each in items]

    async def download(self, url: str, limit: int) -> bytes:
        return await self._client.download(url, limit)

    async def react(self, place: Place) -> None:
        kind = "comment" if "comment" in place.address else "issue"
        target = {f"{kind}Id": place.address[kind]}
        with contextlib.suppress(Repeated):
            await self._client(queries.REACT, input={"id": own_id(f"eyes {target}"), "emoji": "👀", **target})

    async def post(self, place: Place, mark: str, markdown: str, *, again: bool) -> str:
        fields = {"id": own_id(mark), "issueId": place.address["issue"], "body": as_text(markdown)}
        parent = place.address.get("parent")
        with contextlib.suppress(Repeated):
            try:
                await self._client(queries.POST, input=fields | ({"parentId": parent} if parent else {}))
            except ChannelError as error:
                if isinstance(error, Unavailable | Repeated) or not parent:
                    raise
                await self._client(queries.POST, input=fields)  # The comment that asked has been deleted.
        return fields["id"]

    async def edit(self, place: Place, receipt: str, mark: str, markdown: str) -> None:
        await self._client(queries.EDIT, id=receipt, input={"body": as_text(markdown)})

    async def find(self, name: str, repository: Repository) -> Place:
        issue = (await self._client(queries.ISSUE, id=name))["issue"]["id"]
        return events.place_of(issue)

    async def route(self, place: Place) -> str | None:
        return self._repository((await self._client(queries.ISSUE, id=place.address["issue"]))["issue"])

    async def conclude(self, place: Place, mark: str, outcome: Outcome, *, again: bool) -> None:
        if address := outcome.result.pull_request:
            title = f"Pull request #{address.rpartition('/')[2]}"
            attachment = {"issueId": place.address["issue"], "url": address, "title": title}
            with unless_channel_refuses():  # The reply still has the link.
                await self._client(queries.ATTACH, input=attachment)  # It replaces one with the same address.

    async def look_back(self, absence: Absence) -> None:
        await events.look_back(self._client, absence)

    async def examine(self) -> str:
        viewer = (await self._client(queries.VIEWER))["viewer"]
        if not self._settings.linear_webhook_secret:
            raise ChannelError("No event can arrive. Set LINEAR_WEBHOOK_SECRET; `pullwright setup linear` shows how.")
        teams = {each.casefold() for team in await self._client.all(queries.TEAMS, ["teams"]) for each in team.values()}
        if unknown := [
            key for key in self._settings.linear_repos if not {key.casefold(), key.casefold().partition("/")[0]} & teams
        ]:
            raise ChannelError(f"LINEAR_REPOS names teams that this key cannot see: {listing(unknown)}. Correct them.")
        known = f"{viewer['name']} in {viewer['organization']['name']}"
        try:
            hooks = await self._client.all(queries.WEBHOOKS, ["webhooks"])
        except ChannelError:
            return f"{known}; only an admin's key can show the webhook"
        ours = [each for each in hooks if (each["url"] or "").endswith("/webhooks/linear") and each["enabled"]]
        if not any("Comment" in each["resourceTypes"] for each in ours):
            raise ChannelError("No enabled webhook sends comments to /webhooks/linear. See Settings, API in Linear.")
        labels = any("Issue" in each["resourceTypes"] for each in ours)
        return f"{known}; the webhook sends comments{' and labels' if labels else ', but needs Issues for labels'}"

    async def aclose(self) -> None:
        await self._client.aclose()

    def _repository(self, issue: Any) -> str | None:
        """A team is known by its key, name or id, and a project by `team/name` or `team/id`."""
        mapped = {key.casefold(): value for key, value in self._settings.linear_repos.items()}
        teams, projects = list(issue["team"].values()), list((issue["project"] or {}).values())
        keys = [*(f"{team}/{project}" for team in teams for project in projects), *teams]
        return next((mapped[key.casefold()] for key in keys if key.casefold() in mapped), None)

    def _items(self, comments: list[Any], noun: str = "comment") -> list[Item]:
        comments.reverse()  # Linear lists the newest first, which decides between those of one millisecond.
        return [
            Item(
                events.comment_key(each["id"]),
                f"{noun} by {(each['user'] or {}).get('name', 'an app')}",
                text := shown(each["body"]),
                bool(each["user"]) and self._mentions.in_markdown(each["body"]).addressed,
                images_in(text),
                written_by(each["user"], "a comment in Linear"),
            )
            for each in sorted(comments, key=lambda each: each["createdAt"])
            if not is_own(each["id"])
        ]


def _ticket(issue: Any) -> Item:
    text = f"{issue['title']}\n\n{shown(issue['description'])}"
    key, written = f"linear issue {issue['id']}", written_by(issue.get("creator"), "a ticket")
    return Item(key, f"ticket {issue['identifier']}", text, images=images_in(text), written=written)
