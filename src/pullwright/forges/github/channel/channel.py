"""Who may steer on GitHub, and how we reply there."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pullwright.channels.absence import Absence
from pullwright.channels.base import Accept, Briefing, Channel, Item, Outcome, Reader, Words
from pullwright.channels.mentions import Mentions
from pullwright.channels.signatures import signed
from pullwright.core.errors import ChannelError, NotAllowed, Remark, UsageError
from pullwright.core.text.markdown import quoted
from pullwright.core.text.plain import listing, whole_lines
from pullwright.core.threads.channels import Place, Trigger, issue_place
from pullwright.core.threads.thread import Person, Repository, Thread
from pullwright.forges.github.api import MAY_WRITE
from pullwright.forges.github.channel import events, images, looking_back, named_issues, signals
from pullwright.forges.github.channel.client import Client, Refused, translated
from pullwright.forges.github.channel.context import Context
from pullwright.forges.github.channel.missed import ask_for_missed
from pullwright.forges.github.channel.signals import what_is_off
from pullwright.forges.github.forge import GitHub
from pullwright.forges.github.marks import mark_of, marked
from pullwright.forges.moves import Lost
from pullwright.store.coordination.bookmarks import Bookmarks

PERMISSIONS = {"contents": "write", "issues": "write", "pull_requests": "write", "metadata": "read"}
CATCH_UP_SECONDS = 300
LOOK_BACK_SECONDS = 900  # A look takes a call for each repository, and a few for each issue that has changed.
LONGEST_COMMENT = 65_000
REACT = "mutation($id: ID!) { addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId } }"

log = logging.getLogger(__name__)


class GitHubChannel(Channel):
    name = "github"
    shows_evidence = True

    def __init__(self, github: GitHub, bookmarks: Bookmarks) -> None:
        self._settings, self._github, self._api, self._bookmarks = github.settings, github, github.api, bookmarks
        self._mentions: Mentions | None = None
        self.looks_back = LOOK_BACK_SECONDS if github.takes_webhooks and github.configured else 0

    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        return signed(self._settings.github_webhook_secret, body, headers.get("x-hub-signature-256", ""), "sha256=")

    def parse(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Trigger | None:
        said = events.parse(headers.get("x-github-event", ""), payload)
        return said and signals.with_id(said, payload)

    def signals(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Sequence[Trigger]:
        return signals.in_delivery(headers.get("x-github-event", ""), payload)

    async def read(self, trigger: Trigger) -> Words:
        return await asyncio.to_thread((await self._tags()).in_markdown, trigger.text, direct=trigger.direct)

    async def admit(self, trigger: Trigger) -> Person:
        """A refusal gets no reply: on a public repository anyone could make us post."""
        user, name = trigger.details["user"], trigger.place.address["repository"]
        try:
            self._github.check(self._github.repository(name))
            with translated():
                permission = await self._api.permission(name, user["login"], once=True)
        except (UsageError, Refused) as error:
            log.warning("%s: %s", trigger.place.key, error)
            raise NotAllowed from None
        if permission not in MAY_WRITE:
            raise NotAllowed
        return self._api.person(user)

    async def brief(self, briefing: Briefing) -> None:
        briefing.check_still_wanted(briefing.trigger.details.get("closed_at"))
        if not briefing.follows_up:
            await looking_back.check_unedited(self._client(briefing.trigger.place), briefing.trigger)
        await Context(self._client(briefing.trigger.place), await self._tags(), briefing).read()

    async def issues_in(self, text: str, thread: Thread, place: Place | None) -> list[str]:
        return await named_issues.issues_in(self._github, text, thread, place)

    async def issue(self, name: str, thread: Thread, reader: Reader) -> list[Item]:
        return await named_issues.read_issue(self._github, name, thread, reader)

    async def download(self, url: str, limit: int) -> bytes:
        return await images.storage(self._api.server_url).download(url, limit)

    async def react(self, place: Place) -> None:
        if route := place.address["reaction"]:
            await self._client(place).call("POST", f"{route}/reactions", json={"content": "eyes"})
        elif node := place.address.get("reaction_node"):
            await self._client(place).query(REACT, id=node)

    async def post(self, place: Place, mark: str, markdown: str, *, again: bool) -> str:
        client, route = await self._writer(place), f"/issues/{place.address['number']}/comments"
        earlier = [each for each in await client.all(route) if mark_of(each) == mark] if again else []
        body = {"body": marked(whole_lines(markdown, LONGEST_COMMENT), mark)}
        return str((earlier[0] if earlier else await client.call("POST", route, json=body))["id"])

    async def edit(self, place: Place, receipt: str, mark: str, markdown: str) -> None:
        body = {"body": marked(whole_lines(markdown, LONGEST_COMMENT), mark)}
        await self._client(place).call("PATCH", f"/issues/comments/{receipt}", json=body)

    async def find(self, name: str, repository: Repository) -> Place:
        if repository.forge != "github" or not re.fullmatch(r"[1-9][0-9]{0,9}", name):
            raise UsageError("To report on GitHub, give a repository there, and one of its issues, as in github:#12.")
        place = issue_place("github", repository.address, name)
        await self._client(place).call("GET", f"/issues/{name}/comments")
        return place

    async def conclude(self, place: Place, mark: str, outcome: Outcome, *, again: bool) -> None:
        if not (answers := {review: text for review in place.reviews if (text := _answer(place, review, outcome))}):
            return
        client, route = await self._writer(place), f"/pulls/{place.address['number']}/comments"
        with contextlib.suppress(Refused):
            posted = {mark_of(each) for each in await client.all(route)} if again else set()
            for review, text in answers.items():
                if f"{mark}-{review}" not in posted:
                    with contextlib.suppress(Refused):  # The thread has been deleted.
                        body = {"body": marked(text, f"{mark}-{review}")}
                        await client.call("POST", f"{route}/{review}/replies", json=body)

    async def listen(self, accept: Accept) -> None:
        while self._api.is_app and self._settings.github_webhook_secret:
            await ask_for_missed(self._api, self._bookmarks)
            await asyncio.sleep(CATCH_UP_SECONDS)

    async def look_back(self, absence: Absence) -> None:
        named = self._whole_names(*self._settings.enabled_repos, *self._settings.review_repos)
        await looking_back.look_back(self._github, named, absence)

    async def examine(self) -> str:
        if not self._github.takes_webhooks:
            raise Remark("Without GITHUB_WEBHOOK_SECRET, the service takes no mention from GitHub.")
        if not self._api.is_app:
            return await self._examine_token()
        with translated():
            app = await self._api.call(None, "GET", "/app")
            installations = await self._api.all(None, "/app/installations")
        if not installations:
            raise ChannelError(f"The App is not installed anywhere. Install it at {app.get('html_url')}.")
        for holder, what in [(app, "The App"), *((each, "An installation") for each in installations)]:
            granted = holder.get("permissions") or {}
            lacks = [
                f"{name}: {level}" for name, level in PERMISSIONS.items() if granted.get(name) not in (level, "write")
            ]
            lacks += [f"the event {name}" for name in events.EVENTS if name not in (holder.get("events") or ())]
            if lacks:
                raise ChannelError(f"{what} lacks {listing(lacks, 10)}. Grant that in its settings on GitHub.")
        address = "/webhooks/github"
        with contextlib.suppress(Refused), translated():
            address = (await self._api.call(None, "GET", "/app/hook/config")).get("url") or ""
        if not address.endswith("/webhooks/github"):
            raise ChannelError("The App's webhook URL must end in /webhooks/github. Correct it in its settings.")
        off = what_is_off([app, *installations])
        return f"the App has its permissions and events, and answers to @{app['slug']}{off}"

    async def _examine_token(self) -> str:
        """GitHub does not list a fine-grained token's scopes, so the call that admits people is tried."""
        login, names = await self._api.identity(), self._whole_names()
        for name in names[:20]:
            try:
                await Client(self._api, name).call("GET", f"/collaborators/{login}/permission")
            except Refused:
                raise ChannelError(
                    f"GITHUB_TOKEN cannot see who may write to {name}. It needs write access there."
                ) from None
        return (
            f"the token can admit people in {listing(names)}" if names else "list a repository to have the token tried"
        )

    def _whole_names(self, *more: str) -> list[str]:
        """The repositories that the operator has named, but no folder or pattern."""
        names = (self._settings.team_repo, *self._settings.allowed_github_repos, *more)
        return [each for each in names if each and re.fullmatch(r"[\w-]+/[\w.-]+", each)]

    async def _tags(self) -> Mentions:
        if not self._mentions:
            own = None
            with contextlib.suppress(Refused), translated():
                own = await self._api.slug()
            self._mentions = Mentions([*self._settings.mention_tags, *filter(None, [own])])
        return self._mentions

    async def _writer(self, place: Place) -> Client:
        """Since the words were written, the repository may have moved, and another may have taken its name."""
        moves = self._github.moves
        await moves.refresh()
        with translated():
            try:
                return Client(self._api, (await moves.follow(moves.last_called(place.address["repository"]))).address)
            except Lost as error:
                raise ChannelError(str(error)) from None

    def _client(self, place: Place) -> Client:
        return Client(self._api, place.address["repository"])


def _answer(place: Place, review: int, outcome: Outcome) -> str:
    """The model's words are posted only beside what really happened to the branch."""
    result, words = outcome.result, quoted(outcome.answers.get(review, ""), 4000)
    if result.pushed:
        words = words or "The agent gave no answer of its own to this thread. Its summary is in the conversation."
        return f"Pushed {result.commit} ({result.status}).\n\n{words}"
    asked_here = place.address.get("review") == str(review)
    if result.settled and (words or asked_here):
        return f"No file changed.\n\n{words or quoted(result.summary, 4000)}".strip()
    return "Nothing was pushed. The reason is in the conversation." if asked_here else ""
