"""Which Slack events are triggers, who may steer, and how we reply."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pullwright.channels.absence import MISSHAPEN, Absence
from pullwright.channels.base import Accept, Briefing, Channel, Words
from pullwright.channels.mentions import Mentions, named_repositories
from pullwright.channels.signatures import signed
from pullwright.channels.slack import buttons, socket_mode
from pullwright.channels.slack.client import Client, Refused
from pullwright.channels.slack.context import Context, message_key, place_of, team_of, text_of
from pullwright.channels.slack.looking_back import LookingBack
from pullwright.channels.slack.manifest import NEEDED, SCOPES
from pullwright.channels.slack.people import People
from pullwright.channels.slack.settings import SlackSettings
from pullwright.channels.slack.text import has_mark, messages, spoken_in_slack, unwrap
from pullwright.core.errors import ChannelError, NotAllowed
from pullwright.core.text.plain import listing, printable
from pullwright.core.threads.channels import Place, Trigger
from pullwright.core.threads.thread import Person, Repository, Result

REPLAY_SECONDS = 300
LOOK_BACK_SECONDS = 1800  # A look takes a call for each conversation, and Slack itself retries for five minutes.
PAGES_BACK = 5  # of a channel's history, when we look for a post whose answer was lost
USER_KEPT_SECONDS = 60  # A burst of requests must not spend the rate limit of users.info.
_FROM_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
_OWN_NAME = "pullwright-bot"  # stands for <@our id>, whatever the tags are

log = logging.getLogger(__name__)


class SlackChannel(Channel):
    name = "slack"

    def __init__(self, settings: SlackSettings) -> None:
        self._settings, self._client = settings, Client(settings)
        self._mentions = Mentions([*settings.mention_tags, _OWN_NAME])
        self._identity: Any = None
        self.looks_back = LOOK_BACK_SECONDS if settings.slack_signing_secret or settings.slack_app_token else 0
        self._users: dict[str, tuple[float, Any]] = {}

    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        stamp = headers.get("x-slack-request-timestamp", "")
        is_a_time = stamp.isascii() and stamp.isdigit() and len(stamp) < 12
        if not is_a_time or abs(time.time() - int(stamp)) > REPLAY_SECONDS:
            return False
        message, signature = f"v0:{stamp}:".encode() + body, headers.get("x-slack-signature", "")
        return signed(self._settings.slack_signing_secret, message, signature, "v0=")

    def handshake(self, payload: Mapping[str, Any]) -> dict[str, Any] | None:
        return {"challenge": payload.get("challenge")} if payload.get("type") == "url_verification" else None

    def parse(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Trigger | None:
        if payload.get("type") == "block_actions":
            return buttons.pressed(payload)
        event = payload.get("event") or {}
        if event.get("type") not in ("app_mention", "message") or event.get("subtype") not in _FROM_PEOPLE:
            return None
        if event.get("bot_id") or not event.get("user"):
            return None
        channel, ts, text = event["channel"], event["ts"], printable(event.get("text") or "")
        direct, thread = event.get("channel_type") == "im", event.get("thread_ts") or ts
        if not (direct or thread != ts or "@" in text):
            return None
        details = {
            "team": team_of(event),
            "private": event.get("channel_type") in ("im", "mpim", "group"),
            "files": [_plain_fields(each) for each in event.get("files") or ()],
            "shared": printable(text_of({"attachments": event.get("attachments")})),
        }
        return Trigger(
            key=message_key(channel, ts),
            place=place_of(channel, thread, ts),
            person=event["user"],
            text=text,
            said_at=datetime.fromtimestamp(float(ts), UTC),
            direct=direct,
            details=details,
        )

    async def read(self, trigger: Trigger) -> Words:
        own = (await self._us())["user_id"]
        words = self._mentions.in_text(unwrap(trigger.text, {own: _OWN_NAME}), spoken_in_slack, trigger.direct)
        return Words("", False) if trigger.person == own else words

    async def admit(self, trigger: Trigger) -> Person:
        user = await self._user(trigger.person)
        if user.get("is_bot") or user.get("deleted"):
            raise NotAllowed
        if not (await self._people()).may_steer(trigger.person, user, trigger.details["team"]):
            raise NotAllowed("Only full members of this workspace can give me work, unless the operator allows others.")
        profile = user.get("profile") or {}
        name = user.get("real_name") or profile.get("real_name") or user.get("name") or trigger.person
        return Person(name=name, email=profile.get("email") or f"{trigger.person}@slack.invalid")

    async def verified_email(self, trigger: Trigger, person: Person) -> str | None:
        """Someone let in from another workspace has whatever address that workspace gives them."""
        user = await self._user(trigger.person)
        if trigger.person in self._settings.slack_allowed_users or user.get("is_email_confirmed") is False:
            return None
        return (user.get("profile") or {}).get("email") or None

    async def brief(self, briefing: Briefing) -> None:
        if not briefing.follows_up:
            briefing.repository = await self._default_of(briefing.trigger.place.address["channel"])
        await Context(self._client, self._mentions, briefing, await self._people()).read(_OWN_NAME)

    def is_with_one_person(self, place: Place) -> bool:
        return place.address.get("channel", "").startswith("D")

    async def react(self, place: Place) -> None:
        try:
            await self._client.post(
                "reactions.add", channel=place.address["channel"], timestamp=place.address["ts"], name="eyes"
            )
        except Refused as error:
            if error.code != "already_reacted":
                raise

    async def post(self, place: Place, mark: str, markdown: str, *, again: bool) -> str:
        return await self._post(place, messages(markdown, mark), again=again)

    async def offer_buttons(self, place: Place, mark: str, result: Result, *, again: bool) -> None:
        if result.plan:
            await self._post(place, {mark: buttons.choices(mark, result.plan)}, again=again)
        elif result.status == "checked" and result.commit and result.verdict and result.verdict.awaits_acceptance:
            await self._post(place, {mark: buttons.acceptance(mark, result.commit)}, again=again)

    async def _post(self, place: Place, by_mark: Mapping[str, dict[str, Any]], *, again: bool) -> str:
        """With no thread, the first message begins one, and the rest go under it."""
        if email := place.address.get("email"):  # for a direct message
            channel = (await self._client.get("users.lookupByEmail", email=email))["user"]["id"]
        else:
            channel = place.address["channel"]
        thread, receipts = place.address.get("thread"), []
        for own_mark, fields in by_mark.items():
            # Slack would fetch a link to unfurl it, and a link can carry data out.
            fields |= {"channel": channel, "unfurl_links": False, "unfurl_media": False}
            fields |= {"thread_ts": thread} if thread else {}
            posted = await self._earlier(channel, thread, own_mark) if again else None
            receipts.append(str((posted or await self._client.post("chat.postMessage", **fields))["ts"]))
            thread = thread or receipts[0]
        return receipts[0] if receipts else ""

    async def _earlier(self, channel: str, thread: str | None, mark: str) -> Any:
        with contextlib.suppress(Refused):  # If we cannot look, a second reply is better than none.
            if thread:
                return next((each for each in await self._client.thread(channel, thread) if has_mark(each, mark)), None)
            where = {"channel": channel, "include_all_metadata": "true"}
            async for each in self._client.listed("conversations.history", "messages", where, PAGES_BACK):
                if has_mark(each, mark):
                    return each
        return None

    async def find(self, name: str, repository: Repository) -> Place:
        kinds = {"types": "public_channel,private_channel", "exclude_archived": "true"}
        async for each in self._client.listed("users.conversations", "channels", kinds):
            if name == each["id"] or name.casefold() == each.get("name"):
                return Place(channel="slack", key=f"slack:{each['id']}", address={"channel": each["id"]})
        raise ChannelError("The app is in no such channel: invite it there.")

    async def route(self, place: Place) -> str | None:
        about = await self._client.conversation(place.address["channel"])
        return self._mapped(place.address["channel"]) or self._mapped(about.get("name", ""))

    def under(self, place: Place, receipt: str) -> Place:
        return place_of(place.address["channel"], place.address.get("thread", receipt), receipt)

    async def edit(self, place: Place, receipt: str, mark: str, markdown: str) -> None:
        fields = messages(markdown, mark)[mark]
        await self._client.post("chat.update", channel=place.address["channel"], ts=receipt, **fields)

    async def listen(self, accept: Accept) -> None:
        async def store(payload: Any) -> None:
            try:
                trigger = self.parse({}, payload)
            except MISSHAPEN:
                log.warning("An event from Slack has a shape that we do not know", exc_info=True)
                return
            if trigger:
                await accept(trigger)

        while token := self._settings.slack_app_token:
            await socket_mode.receive(self._client, token.get_secret_value(), store)
            await asyncio.sleep(0.2)

    async def look_back(self, absence: Absence) -> None:
        own = (await self._us())["user_id"]
        await LookingBack(self._client, absence, own, functools.partial(self.parse, {})).read()

    async def examine(self) -> str:
        settings, us = self._settings, await self._us()
        lacks = [each for each in SCOPES if self._client.scopes is not None and each not in self._client.scopes]
        if set(lacks) & set(NEEDED):
            raise ChannelError(f"The app lacks the scopes {listing(lacks, 20)}. Add them, and install it again.")
        if settings.slack_app_token:
            await self._client.post("apps.connections.open", token=settings.slack_app_token.get_secret_value())
        elif not settings.slack_signing_secret:
            raise ChannelError("No event can arrive. Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET.")
        # Slack's reference says that a bot token may not read a channel's threads. In practice it may.
        joined = await self._client.get("users.conversations", types="public_channel,private_channel", limit=1)
        threads = "invite it to a channel, then run this again to try reading a thread"
        for channel in joined.get("channels") or ():
            for latest in (await self._client.get("conversations.history", channel=channel["id"], limit=1))["messages"]:
                await self._client.thread(channel["id"], latest["ts"])
                threads = "it can read threads"
        route = "Socket Mode" if settings.slack_app_token else "webhook"
        off = f"; a first direct message during an outage is missed until it has {listing(lacks)}" if lacks else ""
        return f"@{us.get('user')} in {us.get('team')}, by {route}; {threads}{off}"

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _us(self) -> Any:
        self._identity = self._identity or await self._client.post("auth.test")
        return self._identity

    async def _people(self) -> People:
        return People(await self._us(), self._user, self._settings.slack_allowed_users)

    async def _user(self, user_id: str) -> Any:
        now = time.monotonic()
        self._users = {key: kept for key, kept in self._users.items() if kept[0] > now}
        if not (kept := self._users.get(user_id)):
            user = (await self._client.get("users.info", user=user_id))["user"]
            kept = self._users[user_id] = now + USER_KEPT_SECONDS, user
        return kept[1]

    async def _default_of(self, channel: str) -> str | None:
        """The operator's entry for its id or name, else `repo:` in its topic or description, else Slack's default."""
        if mapped := self._mapped(channel):
            return mapped
        about: Any = {}
        with contextlib.suppress(Refused):  # An outage is waited out: a guess could send work to the wrong repository.
            about = {} if channel.startswith("D") else await self._client.conversation(channel)
        notes = " ".join((about.get(key) or {}).get("value") or "" for key in ("topic", "purpose"))
        named = named_repositories(unwrap(notes, {}))
        return self._mapped(about.get("name") or "") or next(iter(named), self._settings.slack_repo)

    def _mapped(self, id_or_name: str) -> str | None:
        routes = self._settings.slack_channel_repos
        return {key.removeprefix("#").casefold(): value for key, value in routes.items()}.get(id_or_name.casefold())


def _plain_fields(file: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in file.items() if isinstance(value, str | int)}
    return {key: printable(value) if isinstance(value, str) else value for key, value in kept.items()}
