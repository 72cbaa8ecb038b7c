"""Makes triggers from Linear's webhooks, and from what its API says that we missed."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from pullwright.channels.absence import Absence
from pullwright.channels.linear import queries
from pullwright.channels.linear.client import Client, is_own, own_id
from pullwright.channels.mentions import LABELS
from pullwright.core.text.plain import printable
from pullwright.core.threads.channels import Place, Trigger

MOST_PAGES = 1000  # of a look back


def comment_key(comment_id: str) -> str:
    return f"linear comment {comment_id}"


def place_of(issue: str, **address: str) -> Place:
    return Place(channel="linear", key=f"linear:{issue}", address={"issue": issue, **address})


def parse(payload: Mapping[str, Any]) -> Trigger | None:
    kind, action, data = payload.get("type"), payload.get("action"), payload.get("data") or {}
    if (kind, action) == ("Comment", "create"):
        issue = data.get("issueId") or (data.get("issue") or {}).get("id")
        user = data.get("userId") or (data.get("user") or {}).get("id")
        return _comment(data, issue, user, data.get("parentId"))
    return _labelling(payload, data) if kind == "Issue" and action in ("create", "update") else None


def _labelling(payload: Mapping[str, Any], issue: Any) -> Trigger | None:
    is_new, actor = payload["action"] == "create", payload.get("actor") or {}
    changed = {"labelIds": None} if is_new else payload.get("updatedFrom") or {}
    user = actor.get("id") if actor else issue.get("creatorId") if is_new else None
    if "labelIds" not in changed or not user or actor.get("type", "user") != "user":
        return None
    added = [each["name"] for each in issue.get("labels") or () if each["id"] not in (changed["labelIds"] or ())]
    ours = [name for name in added if name.casefold() in LABELS]
    return _label(issue["id"], user, issue.get("updatedAt") or payload["createdAt"], ours) if ours else None


async def look_back(client: Client, absence: Absence) -> None:
    stamp = datetime.fromtimestamp(absence.since, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    found: list[Trigger | None] = []
    with absence.reading("Linear's labelled tickets"):
        for ticket in await client.all(queries.LABELLED_SINCE, ["issues"], MOST_PAGES, since=stamp):
            found.append(await _undelivered_label(ticket, absence))
    with absence.reading("Linear's comments"):
        # Linear lists the newest first, which decides between those of one millisecond.
        for each in reversed(await client.all(queries.COMMENTS_SINCE, ["comments"], MOST_PAGES, since=stamp)):
            issue, user, parent = ((each.get(key) or {}).get("id") for key in ("issue", "user", "parent"))
            if is_own(each["id"]):
                absence.saw_ours(f"linear:{issue}", datetime.fromisoformat(each["createdAt"]), each["id"])
            found.append(_comment(each, issue, user, parent))
    if not absence.failure:  # With only a part, a ticket's triggers would be out of order.
        await absence.found(found, own_id)


async def _undelivered_label(issue: Any, absence: Absence) -> Trigger | None:
    ours = {each["id"]: each["name"] for each in issue["labels"]["nodes"] if each["name"].casefold() in LABELS}
    changes = [
        (each["createdAt"], each["actorId"])
        for each in issue["history"]["nodes"]
        if ours.keys() & set(each["addedLabelIds"] or ())
    ]
    if not changes and len(issue["history"]["nodes"]) < queries.MOST_CHANGES:  # The ticket was made with the label.
        changes = [(issue["createdAt"], (issue["creator"] or {}).get("id"))]
    at, user = max(changes, key=lambda change: change[0], default=("", None))
    if not (ours and user) or await absence.has_label(f"linear label {issue['id']} ", datetime.fromisoformat(at)):
        return None
    label = _label(issue["id"], user, at, ours.values())
    return label.model_copy(update={"said_at": label.labelled_at})


def _comment(data: Any, issue: str | None, user: str | None, parent: str | None) -> Trigger | None:
    if not issue or not user or data.get("botActor") or is_own(data["id"]):
        return None
    place = place_of(issue, comment=data["id"], parent=parent or data["id"])  # Replies nest one level deep.
    text = printable(data["body"])
    return Trigger(key=comment_key(data["id"]), place=place, person=user, text=text, said_at=data.get("createdAt"))


def _label(issue: str, user: str, at: str, names: Iterable[str]) -> Trigger:
    return Trigger(
        key=f"linear label {issue} {at}",
        place=place_of(issue),
        person=user,
        text="Resolve this ticket.",
        direct=True,
        plan=any(LABELS[name.casefold()] for name in names),
        labelled_at=datetime.fromisoformat(at).astimezone(UTC),
    )
