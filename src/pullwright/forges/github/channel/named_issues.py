"""Finds the GitHub issues that a request names, and reads them for a person who may."""

import asyncio
import contextlib
import re
from typing import Any
from urllib.parse import urlsplit

from pullwright.channels.base import MISSING_OR_HIDDEN, ONLY_PUBLIC, Item, Reader
from pullwright.channels.hidden import shown
from pullwright.core.errors import ChannelError, UsageError
from pullwright.core.text.plain import printable
from pullwright.core.threads.channels import Place
from pullwright.core.threads.thread import Thread
from pullwright.forges.github.channel.client import Client, Refused, translated
from pullwright.forges.github.channel.context import written_by
from pullwright.forges.github.channel.images import WITH_HTML, images_in
from pullwright.forges.github.forge import GitHub
from pullwright.forges.github.marks import is_chatter
from pullwright.forges.local import plain_remote

_NAME = r"[A-Za-z0-9][\w-]{0,38}/(?!\.+(?![\w.-]))[\w.-]{1,100}"
_NAMED = re.compile(
    rf"(?:https?://(?P<host>[^/\s]+)/(?P<linked>{_NAME})/(?:issues|pull)/|(?<![\w&/.-])(?P<named>{_NAME})?#)"
    r"(?P<number>[1-9]\d{0,9})\b",
    re.ASCII,
)


async def issues_in(github: GitHub, text: str, thread: Thread, place: Place | None) -> list[str]:
    """Each as owner/name#12, but for the one in which we are asked. One that may be a colour stays as #333."""
    host, home = github.host, await _home(github, thread)
    names: dict[str, str] = {}
    for found in _NAMED.finditer(text):
        written = found["linked"] or found["named"]
        if (found["host"] or host).casefold() == host and (written or home):
            name = f"{written or home}#{found['number']}".lower()
            names[name] = name if written or len(found["number"]) not in (3, 6) else names.get(name, found[0])
    here = f"{place.address['repository']}#{place.address['number']}" if place and place.channel == "github" else ""
    return [given for name, given in names.items() if name != here.lower()]


async def read_issue(github: GitHub, name: str, thread: Thread, reader: Reader) -> list[Item]:
    written, _, number = name.partition("#")
    repository = written or (await _home(github, thread)).lower()
    hidden = ChannelError(f"{ONLY_PUBLIC} We found none of that name." if reader.in_public else MISSING_OR_HIDDEN)
    opened = None
    with contextlib.suppress(Refused):
        opened = await _opened(github, repository, thread, reader)
    if not opened:
        raise hidden
    client, about = opened
    try:
        issue = await client.call("GET", f"/issues/{number}", accept=WITH_HTML)
        # An issue that has been moved redirects, perhaps to a repository that they may not read.
        if not issue["repository_url"].lower().endswith(f"/repos/{about['full_name']}".lower()):
            raise hidden
        comments = await client.all(f"/issues/{number}/comments", accept=WITH_HTML)
    except Refused as refusal:
        if refusal.status == 404 and not written:  # more likely a colour
            return []
        raise
    is_home = repository == (await _home(github, thread)).lower()
    restricted = not is_home and about.get("private") is not False
    own_number = int(number) if is_home else 0
    return await asyncio.to_thread(_items, f"{repository}#{number}", issue, comments, own_number, restricted)


async def _home(github: GitHub, thread: Thread) -> str:
    """The repository that a bare #12 is in. For a folder, that is its origin."""
    if thread.repository.forge == "github":
        return thread.repository.address
    host = re.escape(urlsplit(github.api.server_url).hostname or "")
    origin = await plain_remote(thread.repository, github.git).origin()
    found = re.fullmatch(
        rf"(?i)(?:\w+://)?(?:[^/@]+@)?{host}(?::\d+)?[:/]({_NAME})", re.sub(r"(\.git)?/?$", "", origin)
    )
    return found[1] if found else ""


async def _opened(github: GitHub, repository: str, thread: Thread, reader: Reader) -> tuple[Client, Any] | None:
    """A client for the repository, and what GitHub says of it, if it is the thread's own, public, or theirs to read."""
    own = thread.repository.address if thread.repository.forge == "github" else None
    if own:  # An App's token for one repository reads all public ones, where the App need not be installed.
        client = Client(github.api, repository, token_of=own)
        with contextlib.suppress(Refused):
            about = await client.call("GET", "")
            if (repository == own.lower() and not reader.in_public) or about.get("private") is False:
                return client, about
    about = await (client := Client(github.api, repository)).call("GET", "")
    if about.get("private") is False:
        return client, about
    if reader.in_public:
        return None
    with contextlib.suppress(UsageError):
        github.check(github.repository(about["full_name"].casefold()), to_read=True)
        if reader.is_operator or await _may_read(github, repository, reader):
            return client, about
    return None


async def _may_read(github: GitHub, repository: str, reader: Reader) -> bool:
    with translated():
        for login in reader.known_in("github"):
            if await github.api.permission(repository, login, reader.forge_number, once=True) != "none":
                return True
    return False


def _items(name: str, issue: Any, comments: list[Any], own_number: int, restricted: bool) -> list[Item]:
    def item(source: str, text: str, said: Any) -> Item:
        author = (said.get("user") or {}).get("login", "someone")
        written = written_by(author, noun, own_number) if said is issue else written_by(author, "comment")
        source = f"{source} by {author}"
        return Item(name, source, printable(text), images=images_in(said), written=written, restricted=restricted)

    noun = "pull request" if issue.get("pull_request") else "issue"
    return [
        item(f"{noun} {name}", f"{issue['title']}\n\n{shown(issue.get('body'))}", issue),
        *(item(f"comment on {name}", shown(each.get("body")), each) for each in comments if not is_chatter(each)),
    ]
