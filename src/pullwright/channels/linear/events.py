"""Makes triggers from Linear's webhooks, and from what its API says that we missed."""

import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from pullwright.channels.linear import queries
from pullwright.channels.linear.client import Client, is_own
from pullwright.channels.mentions import LABELS, Mentions
from pullwright.core.channels import Place, Trigger
from pullwright.core.text import printable
from pullwright.engine.channel import Accept
from pullwright.store.bookmarks import Bookmarks

OVERLAP = 600  # seconds, for clocks that differ
LONGEST_ABSENCE = 7 * 24 * 3600


def comment_key(comment_id: str) -> str:
    return f"linear comment {comment_id}"


def parse(payload: Mapping[str, Any]) -> Trigger | None:
    kind, action, data = payload.get("type"), payload.get("action"), payload.get("data") or {}
    if (kind, action) == ("Comment", "create"):
        issue = data.get("issueId") or (data.get("issue") or {}).get("id")
        user = data.get("userId") or (data.get("user") or {}).get("id")
        return _comment(data, issue, user, data.get("parentId"))
    changed = {"labelIds": None} if action == "create" else payload.get("updatedFrom") or {}
    before = changed.get("labelIds") or ()
    actor = payload.get("actor") or {}
    user = actor.get("id") if actor else data.get("creatorId") if action == "create" else None
    if (
        kind != "Issue"
        or action not in ("create", "update")
        or "labelIds" not in changed
        or not user
        or actor.get("type", "user") != "user"
    ):
        return None
    added = [
        each["name"]
        for each in data.get("labels") or ()
        if each["id"] not in before and each["name"].casefold() in LABELS
    ]
    return _label(data["id"], user, data.get("updatedAt") or payload["createdAt"], added) if added else None


async def catch_up(client: Client, bookmarks: Bookmarks, mentions: Mentions, accept: Accept) -> None:
    """Nothing from before the first start counts as missed: another agent may have done that work."""
    now = time.time()
    if (first := await bookmarks.get("linear first")) is None:
        return await bookmarks.set("linear first", now)
    latest = await bookmarks.get("linear") or first
    since = datetime.fromtimestamp(max(first, latest - OVERLAP, now - LONGEST_ABSENCE), UTC)
    stamp = since.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    for each in sorted(
        await client.all(queries.COMMENTS_SINCE, ["comments"], since=stamp), key=lambda each: each["createdAt"]
    ):
        issue, user, parent = ((each.get(key) or {}).get("id") for key in ("issue", "user", "parent"))
        if (trigger := _comment(each, issue, user, parent)) and mentions.in_markdown(trigger.text).addressed:
            await accept(trigger)
    for issue in await client.all(queries.LABELLED_SINCE, ["issues"], since=stamp):
        ours = {each["id"]: each["name"] for each in issue["labels"]["nodes"] if each["name"].casefold() in LABELS}
        changes = [
            (each["createdAt"], each["actorId"])
            for each in issue["history"]["nodes"]
            if ours.keys() & set(each["addedLabelIds"] or ())
        ]
        # With no record of who added the label, only an untouched ticket shows that its author did.
        untouched = [] if issue["history"]["nodes"] else [(issue["createdAt"], (issue["creator"] or {}).get("id"))]
        for at, user in sorted(changes or untouched, key=lambda change: change[0])[-1:]:
            if ours and user and datetime.fromisoformat(at) >= since:
                await accept(_label(issue["id"], user, at, ours.values()))
    return await bookmarks.set("linear", now)


def _comment(data: Any, issue: str | None, user: str | None, parent: str | None) -> Trigger | None:
    if not issue or not user or data.get("botActor") or is_own(data["id"]):
        return None
    # Replies nest one level deep.
    address = {"issue": issue, "comment": data["id"], "parent": parent or data["id"]}
    place = Place(channel="linear", key=f"linear:{issue}", address=address)
    return Trigger(
        key=comment_key(data["id"]),
        place=place,
        person=user,
        text=printable(data["body"]),
        said_at=data.get("createdAt"),
    )


def _label(issue: str, user: str, at: str, names: Iterable[str]) -> Trigger:
    return Trigger(
        key=f"linear label {issue} {at}",
        place=Place(channel="linear", key=f"linear:{issue}", address={"issue": issue}),
        person=user,
        text="Resolve this ticket.",
        direct=True,
        plan=any(LABELS[name.casefold()] for name in names),
        labelled_at=datetime.fromisoformat(at).astimezone(UTC),
    )
