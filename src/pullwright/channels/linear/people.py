"""Who in Linear may steer, and who may read a ticket. Where Linear does not say, we assume the worst."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from pullwright.channels.base import Item
from pullwright.channels.linear import queries
from pullwright.channels.linear.client import Client
from pullwright.core.access.identity import Identity
from pullwright.core.errors import ChannelError
from pullwright.core.threads.sources import Written

MOST_AUTHORS = 20  # on one ticket
_OTHERS = "by a guest, an outsider or an app"


def may_steer(user_id: str, user: Any, allowed: Collection[str]) -> bool:
    if user.get("app") or user.get("active") is False:
        return False
    return not user.get("guest") or bool({user_id, user["email"].casefold()} & {each.casefold() for each in allowed})


def written_by(user: Any, what: str) -> Written:
    """What comes through an integration, such as a customer's request, has no user."""
    user_id = (user or {}).get("id")
    return Written(what=what, author=Identity.of("linear", user_id)) if user_id else Written(what=f"{what} {_OTHERS}")


async def with_authors_checked(client: Client, items: Sequence[Item], allowed: Collection[str]) -> list[Item]:
    """An item keeps its author only if they may steer."""
    authors = dict.fromkeys(each.written.author for each in items if each.written and each.written.author)
    members = {each for each in list(authors)[:MOST_AUTHORS] if await _is_member(client, each, allowed)}
    return [
        replace(each, written=written_by(None, each.written.what))
        if each.written and each.written.author in authors.keys() - members
        else each
        for each in items
    ]


async def is_in_a_private_team(client: Client, issue: str) -> bool:
    try:
        return bool((await client(queries.TEAM_OF, id=issue))["issue"]["team"].get("visibility") != "public")
    except ChannelError:
        return True


async def _is_member(client: Client, author: Identity, allowed: Collection[str]) -> bool:
    try:
        return may_steer(author.id, (await client(queries.USER, id=author.id))["user"], allowed)
    except ChannelError:
        return False
