"""Reads a Slack thread: its messages, text files and images."""

import base64
import contextlib
import re
from typing import Any

from pullwright.channels.base import Briefing, Item
from pullwright.channels.linked_images import IMAGE_TYPES, image_type
from pullwright.channels.mentions import Mentions
from pullwright.channels.slack.client import Client
from pullwright.channels.slack.people import People
from pullwright.channels.slack.text import spoken_in_slack, unwrap
from pullwright.core.access.identity import Identity
from pullwright.core.errors import ChannelError
from pullwright.core.text.plain import decode, one_line
from pullwright.core.threads.channels import Place
from pullwright.core.threads.sources import Private, Written
from pullwright.core.threads.thread import Image

MOST_FILES = 10  # the latest
MOST_NAMES = 20
LARGEST_TEXT = 2 << 20
LARGEST_IMAGE = 3_700_000  # In base64 that is the 5 MB which Anthropic takes.
LONGEST_SIDE = 8000  # pixels
_NOT_TEXT = re.compile(r"(?:image|audio|video)/(?!svg)|application/(?:pdf|zip|gzip|vnd\.)")
_SHARED = Written(what="a message or a link's preview that was shared in Slack")


def team_of(message: Any) -> str | None:
    team: str | None = message.get("user_team") or message.get("team")
    return team


def message_key(channel: str, ts: str) -> str:
    return f"slack:{channel}:{ts}"


def place_of(channel: str, thread: str, ts: str) -> Place:
    address = {"channel": channel, "thread": thread, "ts": ts}
    return Place(channel="slack", key=message_key(channel, thread), address=address)


def text_of(message: Any) -> str:
    """Alerts and shared messages keep their words in attachments or blocks. A person's blocks repeat their text."""
    typed = not message.get("bot_id") and message.get("text")
    parts = [message.get("text") or ""]
    parts += [_words(each) for each in message.get("blocks") or () if not (typed and each.get("type") == "rich_text")]
    parts += [_words(each) or each.get("fallback") or "" for each in message.get("attachments") or ()]
    return "\n".join(dict.fromkeys(filter(None, parts)))


def _words(value: Any) -> str:
    if isinstance(value, dict):
        joint = "" if value.get("type") in ("rich_text_section", "rich_text_preformatted", "rich_text_quote") else "\n"
        keys = () if value.get("type") == "actions" else ("pretext", "title", "text", "value", "fields", "blocks")
        parts = [*(value.get(key) for key in keys), *((value.get("elements") or ()) if keys else ())]
        return joint.join(filter(None, map(_words, parts))) or (value.get("type") == "link" and value.get("url")) or ""
    if isinstance(value, list):
        return "\n".join(filter(None, map(_words, value)))
    return value if isinstance(value, str) else ""


class Context:
    def __init__(self, client: Client, mentions: Mentions, briefing: Briefing, people: People) -> None:
        self._client, self._mentions, self._briefing, self._people = client, mentions, briefing, people
        self._own_id, self._user = people.us["user_id"], people.user

    async def read(self, own_name: str) -> None:
        briefing, trigger = self._briefing, self._briefing.trigger
        address, messages = trigger.place.address, []
        if address["thread"] != address["ts"]:
            with briefing.reading("The Slack thread"):
                thread = await self._client.thread(address["channel"], address["thread"])
                messages = [each for each in thread if each.get("user") != self._own_id]
        users = await self._users(messages)
        names = {key: each.get("real_name") or each.get("name") or key for key, each in users.items()}
        names[self._own_id] = own_name
        by_key = {message_key(address["channel"], each["ts"]): each for each in messages}
        items = []
        for key, each in by_key.items():
            text = unwrap(text_of(each), names)
            author = names.get(each.get("user")) or (each.get("bot_profile") or {}).get("name") or each.get("username")
            addressed = (
                not each.get("bot_id") and self._mentions.in_text(text, spoken_in_slack, trigger.direct).addressed
            )
            source = f"Slack message by {author or each.get('user') or 'an app'}"
            items.append(Item(key, source, text, addressed, written=self._written(each, users)))
        news = briefing.add(items)
        files = [file for item in news for file in by_key[item.key].get("files") or ()]
        briefing.written += [each.written for each in news if each.written]  # One may hold nothing but a file.
        if shared := trigger.details.get("shared"):
            item = Item(f"{trigger.key} shared", "shared in Slack", unwrap(shared, names), written=_SHARED)
            news += briefing.add([item])
        # Even an open channel is not public, and only the person who asks has chosen where their words go.
        if any(not each.written or each.written.author != trigger.identity for each in news):
            briefing.private.append(Private(what="other people's talk in Slack"))
        await self._note_if_private()
        files += trigger.details.get("files") or ()
        if len(files) > MOST_FILES:
            briefing.unread.append(f"Only the latest {MOST_FILES} of {len(files)} files were read.")
        for file in files[-MOST_FILES:]:
            name = one_line(file.get("name") or file.get("title") or "with no name", 80)
            with briefing.reading(f"The file {name}"):
                await self._file(name, file)

    def _written(self, message: Any, users: dict[str, Any]) -> Written:
        user = users.get(message.get("user", ""))
        if message.get("bot_id") or not user or not self._people.may_steer(message["user"], user, team_of(message)):
            return Written(what="a Slack message by a guest, an outsider or an app")
        if text_of({"attachments": message.get("attachments")}):
            return _SHARED
        return Written(what="a Slack message", author=Identity.of("slack", message["user"]))

    async def _note_if_private(self) -> None:
        trigger, what = self._briefing.trigger, "a private conversation in Slack"
        channel = trigger.place.address["channel"]
        if not (channel.startswith("D") or trigger.details.get("private")):
            try:
                about = await self._client.conversation(channel)
            except ChannelError:
                what = "a conversation in Slack that may be private"
            else:
                if not any(map(about.get, ("is_private", "is_group", "is_im", "is_mpim"))):
                    return
        self._briefing.private.append(Private(what=what))

    async def _users(self, messages: list[Any]) -> dict[str, Any]:
        users = {}
        for user in list(dict.fromkeys(each["user"] for each in messages if each.get("user")))[:MOST_NAMES]:
            with contextlib.suppress(ChannelError):
                users[user] = await self._user(user)
        return users

    async def _file(self, name: str, file: Any) -> None:
        declared = file.get("mimetype") or ""
        is_image = declared in IMAGE_TYPES.values()
        if not is_image and _NOT_TEXT.match(declared):
            raise ChannelError("It is neither text nor an image.")
        limit = LARGEST_IMAGE if is_image else LARGEST_TEXT
        too_wide = any(int(file.get(side) or 0) > LONGEST_SIDE for side in ("original_w", "original_h"))
        smaller = file.get("thumb_1024") if is_image and (too_wide or (file.get("size") or 0) > limit) else None
        url = smaller or file.get("url_private") or file.get("url_private_download") or ""
        data, served = await self._client.download(url, limit)
        if served == "text/html" and declared != "text/html":
            raise ChannelError("Slack sent its login page. The app needs the scope files:read.")
        if len(data) > limit or (too_wide and not smaller):
            raise ChannelError("It is too large.")
        if media_type := is_image and image_type(data):
            image = Image(name=name, media_type=media_type, base64=base64.b64encode(data).decode())
            self._briefing.images.append(image)
        elif is_image or "\0" in (text := decode(data)):
            raise ChannelError("It is neither text nor an image.")
        else:
            self._briefing.items.append(Item(f"slack file {file.get('id')}", f"the file {name}", text, written=None))
