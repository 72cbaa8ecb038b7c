"""The chats and trackers that there are. A forge brings a channel of its own, and so may a plug-in."""

import re
from collections.abc import Sequence
from typing import Any

from pullwright.channels.kind import ChannelKind
from pullwright.channels.linear import Linear
from pullwright.channels.slack import Slack
from pullwright.core.access.identity import Identity

CHANNELS: dict[str, ChannelKind[Any]] = {each.name: each for each in (Slack(), Linear())}


def has_members(channel: str) -> bool:
    return channel in CHANNELS and bool(CHANNELS[channel].member_id)


def is_member(person: Identity) -> bool:
    """Whether it has the form of someone's id in one of these."""
    return has_members(person.service) and bool(re.fullmatch(CHANNELS[person.service].member_id, person.id))


def titles(conjunction: str) -> str:
    return joined([each.title for each in CHANNELS.values() if each.member_id], conjunction)


def member_form() -> str:
    return joined([f"{name}:" for name in CHANNELS if has_members(name)], "or")


def member_example() -> str:
    return next(Identity.of(name, each.member_example) for name, each in CHANNELS.items() if each.member_example)


def place_examples() -> list[str]:
    return [f"{name}:{each.place_example}" for name, each in CHANNELS.items() if each.place_example]


def joined(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
