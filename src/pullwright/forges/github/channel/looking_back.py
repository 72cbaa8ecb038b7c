"""Reads from issues and pull requests what no webhook brought, and makes the triggers that one would have."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Iterable
from datetime import UTC, datetime
from typing import Any

import tenacity

from pullwright.channels.absence import SAME_MOMENT, Absence, as_asked, is_rate_limit
from pullwright.channels.mentions import LABELS
from pullwright.core.errors import UsageError, unless_channel_refuses
from pullwright.core.threads.channels import Trigger, issue_place
from pullwright.forges.github.api import GitHubApi
from pullwright.forges.github.channel import events
from pullwright.forges.github.channel.client import Client, Refused, translated
from pullwright.forges.github.channel.signals import review_signals
from pullwright.forges.github.forge import GitHub
from pullwright.forges.github.marks import mark_of

LONGEST_WAIT = 3600  # GitHub counts calls by the hour.
# It allows 5,000, and runs fail without them. So a long look slows down.
QUICK_CALLS, PAUSE_SECONDS = 1000, 2
EDITED = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) { ... on Comment { lastEditedAt } }
  }
}"""


async def look_back(github: GitHub, named: Iterable[str], absence: Absence) -> None:
    """Only where we are known to be wanted: a token may see repositories in which another agent answers."""
    absence.since = int(absence.since)  # GitHub's times are whole seconds.
    host = github.repository("").key
    await github.moves.refresh()
    for key in (each for each in await absence.store.repositories() if each.startswith(host)):
        with contextlib.suppress(UsageError):  # It may have moved meanwhile, and left its name to another.
            await github.followed(github.repository(key.removeprefix(host)))
    heard = [place.removeprefix("github:").partition("#")[0] for place in await absence.store.places("github")]
    worked = [key.removeprefix(host) for key in await absence.store.repositories() if key.startswith(host)]
    since = f"{datetime.fromtimestamp(absence.since, UTC):%Y-%m-%dT%H:%M:%SZ}"
    reader = _Reader(github.api)
    await reader.identify()
    for name in sorted({each.casefold() for each in (*named, *heard, *worked)}):
        try:
            github.check(github.repository(name))
        except UsageError:  # It is no longer allowed.
            continue
        with absence.reading(name):
            # By age, so that an update does not move an issue to a page that has been read.
            route = f"/issues?state=all&sort=created&direction=asc&since={since}"
            for issue in await reader.listed(name, route):
                with absence.reading(f"{name}#{issue['number']}"):
                    await _Subject(reader, name, issue, absence).read()


async def check_unedited(client: Client, trigger: Trigger) -> None:
    """A delivery holds the issue as the person saw it. Here we have today's, which its author may have rewritten."""
    is_their_own = trigger.details["author"].casefold() == trigger.person
    if is_their_own or not (trigger.details.get("reread") and trigger.said_at):
        return
    edits = [trigger.details.get("renamed_at")]
    owner, _, name = client.repository.partition("/")
    with unless_channel_refuses():
        found = await client.query(EDITED, owner=owner, name=name, number=int(trigger.place.address["number"]))
        edits.append(((found.get("repository") or {}).get("issueOrPullRequest") or {}).get("lastEditedAt"))
    if any(datetime.fromisoformat(at) >= trigger.said_at for at in edits if at):
        raise UsageError(
            "I was away when you asked, and the description has been edited since. Read it, and ask again."
        )


class _Reader:
    def __init__(self, api: GitHubApi) -> None:
        self.api, self._calls, self._login = api, itertools.count(), ""

    async def identify(self) -> None:
        with contextlib.suppress(Refused), translated():
            self._login = "" if self.api.is_app else (await self.api.call("", "GET", "/user", once=True))["login"]

    def is_us(self, user: Any) -> bool:
        """Anyone can put a mark like ours into a comment."""
        return bool(user and (user.get("type") == "Bot" if self.api.is_app else user["login"] == self._login))

    @tenacity.retry(retry=is_rate_limit(LONGEST_WAIT), wait=as_asked)
    async def listed(self, repository: str, route: str) -> list[Any]:
        await asyncio.sleep(PAUSE_SECONDS if next(self._calls) >= QUICK_CALLS else 0)
        with translated():
            return await self.api.all(repository, f"/repos/{repository}{route}", once=True)


class _Subject:
    """An issue or a pull request."""

    def __init__(self, reader: _Reader, repository: str, issue: Any, absence: Absence) -> None:
        # One that has moved answers under its old name too, but its deliveries have the new one.
        self._name = issue.get("repository_url", "").partition("/repos/")[2] or repository
        self._reader, self._api, self._absence = reader, reader.api, absence
        self._issue, self._number = issue, int(issue["number"])
        self._place = issue_place("github", self._name, self._number)

    async def read(self) -> None:
        history = await self._all(f"/issues/{self._number}/events")
        found = [each async for each in self._said()]
        found += [await self._label(each) for each in history if each.get("event") == "labeled" and self._is_new(each)]
        if self._issue.get("pull_request") and not self._api.is_app:  # An App has these delivered again.
            found += await self._to_review(history)
        renamed = max((each["created_at"] for each in history if each.get("event") == "renamed"), default=None)
        more = {"reread": True, "renamed_at": renamed, "closed_at": self._issue.get("closed_at")}
        await self._absence.found(each.model_copy(update={"details": each.details | more}) for each in found if each)

    async def _said(self) -> AsyncIterator[Trigger | None]:
        number, issue = self._number, self._issue
        kind = "pull_request" if issue.get("pull_request") else "issue"
        if self._is_new(issue):
            yield self._parse("issues" if kind == "issue" else kind, "opened", issue, {})
        sources = [("issue_comment", "created", "comment", f"/issues/{number}/comments")]
        if kind == "pull_request":
            sources.append(("pull_request_review", "submitted", "review", f"/pulls/{number}/reviews"))
            sources.append(("pull_request_review_comment", "created", "comment", f"/pulls/{number}/comments"))
        submitted = {}
        for event, action, field, route in sources:
            for each in await self._all(route):
                if field == "review":
                    submitted[each["id"]] = each.get("submitted_at")
                elif (review := each.get("pull_request_review_id")) in submitted:  # It is said when its review is.
                    each["created_at"] = submitted[review] and max(submitted[review], each.get("created_at") or "")
                if self._is_new(each) and (mark := mark_of(each)):
                    by_an_outbox = event == "issue_comment" and self._reader.is_us(_person(each))
                    self._absence.saw_ours(self._place.key, _time(each), mark if by_an_outbox else None)
                elif self._is_new(each):
                    yield self._parse(event, action, each, {field: each})

    async def _label(self, change: Any) -> Trigger | None:
        """Its delivery has the issue's time in its key, which can differ from the event's by a second."""
        name, at = change["label"]["name"].casefold(), _time(change)
        if name not in LABELS or name not in [each["name"].casefold() for each in self._issue.get("labels") or ()]:
            return None
        if await self._absence.has_label(f"{events.item_key(self._place, name)} ", at):
            return None
        updated = self._issue.get("updated_at") or change["created_at"]
        is_same = abs((datetime.fromisoformat(updated) - at).total_seconds()) <= SAME_MOMENT
        issue = self._issue | {"updated_at": updated if is_same else change["created_at"]}
        trigger = self._parse("issues", "labeled", change, {"label": change["label"], "issue": issue})
        return trigger and trigger.model_copy(update={"labelled_at": at})

    async def _to_review(self, history: list[Any]) -> list[Trigger]:
        """The latest of what the reviewer acts on unasked. A push leaves no event, and shows by the head."""
        actions = {"closed": "closed", "reopened": "reopened", "ready_for_review": "ready_for_review"}
        changes = [("opened", self._issue), *((actions.get(each.get("event"), ""), each) for each in history)]
        changes = [(action, each) for action, each in changes if action and self._is_new(each)]
        heard = await self._absence.store.heard(f"{self._place.key} review ")
        if not (changes or heard):
            return []
        pull = await Client(self._api, self._name).call("GET", f"/pulls/{self._number}")
        pushed = {"user": self._issue.get("user"), "created_at": pull.get("updated_at")}
        action, change = changes[-1] if changes else ("synchronize", pushed)
        same_head = {key: came for key, came in heard.items() if f" {pull['head'].get('sha')} " in key}
        if action == "synchronize" and (same_head or pull.get("state") != "open" or not self._is_new(change)):
            return []
        if any(came >= _time(change).timestamp() for came in same_head.values()) or not _person(change):
            return []
        payload = self._payload(action, change) | {"pull_request": pull}
        return [each.model_copy(update={"said_at": _time(change)}) for each in review_signals("pull_request", payload)]

    def _parse(self, event: str, action: str, said: Any, fields: dict[str, Any]) -> Trigger | None:
        if not _person(said):  # Their account has been deleted.
            return None
        subject = {"pull_request" if event.startswith("pull_request") else "issue": self._issue}
        trigger = events.parse(event, self._payload(action, said) | subject | fields)
        return trigger and trigger.model_copy(update={"said_at": _time(said)})

    def _payload(self, action: str, said: Any) -> dict[str, Any]:
        return {"action": action, "repository": {"full_name": self._name}, "sender": _person(said)}

    def _is_new(self, said: Any) -> bool:
        is_dated = bool(said.get("created_at") or said.get("submitted_at"))
        return is_dated and _time(said).timestamp() >= self._absence.since

    async def _all(self, route: str) -> list[Any]:
        with contextlib.suppress(Refused):
            return await self._reader.listed(self._name, route)
        return []


def _time(said: Any) -> datetime:
    return datetime.fromisoformat(said.get("created_at") or said["submitted_at"])


def _person(said: Any) -> Any:
    return said.get("user") or said.get("actor")
