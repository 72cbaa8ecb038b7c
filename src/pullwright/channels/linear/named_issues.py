"""Finds the tickets that a request or a commit names, and who may read one. Our key may see more than they do."""

import re

from pullwright.channels.base import MISSING_OR_HIDDEN, ONLY_PUBLIC, Reader
from pullwright.channels.hidden import shown
from pullwright.channels.linear import queries
from pullwright.channels.linear.client import Client
from pullwright.core.errors import ChannelError, unless_channel_refuses

# In capitals, as Linear writes one in its links too, and not as part of a longer name.
_KEY = re.compile(r"(?<![\w-])([A-Z][A-Z0-9]{0,9})-[1-9]\d{0,8}(?![\w-])", re.ASCII)


async def tickets_in(client: Client, text: str) -> list[str]:
    """Only a team's key makes one, so UTF-8 is none."""
    if not (found := list(_KEY.finditer(text))):
        return []
    keys = {team["key"] for team in await client.all(queries.TEAMS, ["teams"])}
    return list(dict.fromkeys(each[0] for each in found if each[1] in keys))


async def check_readable(client: Client, name: str, reader: Reader) -> None:
    if reader.in_public:
        raise ChannelError(ONLY_PUBLIC)
    team = None
    with unless_channel_refuses():
        team = (await client(queries.TEAM_OF, id=name))["issue"]["team"]
    if not team:
        raise ChannelError(MISSING_OR_HIDDEN)
    if reader.is_operator:
        return
    ways = [
        *({"id": {"eq": each}} for each in reader.known_in("linear")),
        *({"email": {"eqIgnoreCase": each}} for each in reader.emails if each.isascii()),
    ]
    users = (await client(queries.READERS, who={"or": ways}, team=team["id"]))["users"]["nodes"] if ways else []
    is_open = team["visibility"] == "public"
    if not any(each["active"] and (each["teams"]["nodes"] or (is_open and not each["guest"])) for each in users):
        raise ChannelError(MISSING_OR_HIDDEN)


async def linked_ticket(client: Client, message: str) -> str | None:
    """Its title and description. Only a team's key counts, since UTF-8 looks like a ticket too."""
    if not (named := re.findall(r"\b([A-Za-z][A-Za-z0-9]{0,9})-(\d{1,9})\b", message)):
        return None
    keys = {team["key"] for team in await client.all(queries.TEAMS, ["teams"])}
    if not (ticket := next((f"{key.upper()}-{number}" for key, number in named if key.upper() in keys), None)):
        return None
    issue = (await client(queries.ISSUE, id=ticket))["issue"]
    return shown(f"{issue['title']}\n\n{issue['description'] or ''}").strip()
