"""Works out whose words a sandbox gets from GitHub, as with `gh issue view`."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from pullwright.core.access.identity import NOBODY, Identity
from pullwright.core.threads.sources import Private, Sources, Written
from pullwright.forges.github.proxy.rules import Route

WHAT = "text on GitHub"
_TALK = re.compile(r"/(?:issues|pulls?|comments|discussions|search)(?:/|$)")
_OF_THE_CODE = re.compile(r"/repos/[^/]+/[^/]+/(?:contents|git|branches|compare|releases)/|/(?:blob|raw|tree)/")
_NUMBERED = re.compile(r"/(?:issues|pulls)/(\d+)(?:/files|/commits)?/?$")
_PULL_REF = re.compile(r"(?:refs/|\b)pull/(\d+|\*)/(?:head|merge|\*)")
_TEXTS = {"title", "titleHTML", "body", "bodyText", "bodyHTML", "body_text", "body_html"}
_RENAMED = re.compile(rf"\w\s*:\s*(?:{'|'.join(_TEXTS)})\b|\b(?:author|login)\s*:")
# Only people who may write make these. A pull request's commits are its author's.
_OF_WRITERS = {"milestone", "milestones", "release", "releases", "latestRelease", "projectItems", "commits", "output"}


def asked_for(route: Route, body: bytes, repository: str) -> Sources:
    """What the request alone shows. `repository` is the thread's."""
    if route.kind == "anonymous":
        return Sources(written=(Written(what=WHAT),) * is_talk(route.url))
    if route.repository.casefold() != repository.casefold():
        return Sources(private=(Private(what="another private repository", repository=route.repository),))
    if route.kind == "graphql":
        return Sources(written=(Written(what=WHAT),) * bool(_RENAMED.search(json.loads(body)["query"])))
    path = unquote(urlsplit(route.url).path)
    numbers = _PULL_REF.findall(f"{unquote(route.url)} {body.decode(errors='replace')}")
    numbers += _NUMBERED.findall(path) if is_talk(route.url) else []
    return Sources(written=tuple(Written(what=WHAT, number=int(each) if each != "*" else 0) for each in numbers))


def answered_with(route: Route, body: bytes, answer: bytes) -> Sources:
    """The authors in an answer that is JSON."""
    if not (route.kind == "graphql" or is_talk(route.url) or "/actions/" in route.url):
        return Sources()
    try:
        number = (json.loads(body)["variables"] if route.kind == "graphql" else {}).get("number")
        found = list(_written(json.loads(answer), number if isinstance(number, int) else 0))
    except (ValueError, RecursionError):
        found = [Written(what=WHAT)]
    return Sources(written=tuple(dict.fromkeys(found)))


def is_talk(url: str) -> bool:
    """Whether it is the address of issues, pull requests or comments, in the API or as a page."""
    path = unquote(urlsplit(url).path)
    return bool(_TALK.search(path)) and not _OF_THE_CODE.search(path)


def _written(value: Any, asked: int, key: str = "") -> Iterator[Written]:
    """`gh` asks only for the fields that it prints. An issue with no author is known by its number."""
    if isinstance(value, list):
        for each in value:
            yield from _written(each, asked, key)
    if not isinstance(value, dict):
        return
    if any(value.get(each) for each in _TEXTS):
        who, number = value.get("user") or value.get("author"), value.get("number")
        login = who.get("login") if isinstance(who, dict) else None
        if not isinstance(number, int):
            number = asked if key in ("issue", "pullRequest", "issueOrPullRequest") else 0
        yield Written(
            what=WHAT, author=Identity.of("github", str(login).casefold()) if login else NOBODY, number=number
        )
    head, home = value.get("head_repository"), value.get("repository")
    if isinstance(head, dict) and isinstance(home, dict) and head.get("full_name") != home.get("full_name"):
        yield Written(what="a CI run of a fork")
    for name, each in value.items():
        if name not in _OF_WRITERS:
            yield from _written(each, asked, name)
