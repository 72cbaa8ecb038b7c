"""Rewrites our text in a pull request's body, and keeps what people have done there."""

import difflib
import re
from collections.abc import Sequence

from pullwright.forges.remote import PullRequest

_TICKED = re.compile(r"(?m)^( *[-*+] )\[[xX]\](.*)$")
_REFERENCE = re.compile(r"(?m)\n*^[A-Za-z ]{1,40}:? (\S*#\d+|[A-Z][A-Z0-9]*-\d+)$")
_OPENING = re.compile(r"\*\*(?:Verified\.|Checked,|Unverified:|Warning:)\*\*")


def revised(present: str, request: PullRequest) -> str | None:
    """None if the body already says what it should."""
    present = present.replace("\r\n", "\n")
    texts = [each.strip() for each in (request.body, request.last_body, *request.earlier_bodies)]
    for start, rest in _TICKED.findall(present):  # A template's boxes stay as people have ticked them.
        line = re.compile(rf"(?m)^{re.escape(start)}\[ \]{re.escape(rest)}$")
        ticked = next(each for mark in "xX" if (each := f"{start}[{mark}]{rest}") in present).replace("\\", r"\\")
        texts = [line.sub(ticked, each) for each in texts]
    # Whoever takes `Closes #1` out wants the issue to stay open.
    lines = set(map(str.strip, present.split("\n")))
    removed = {found[1] for found in _REFERENCE.finditer(request.last_body) if found[0].strip() not in lines}
    texts = [_REFERENCE.sub(lambda found: "" if found[1] in removed else found[0], each) for each in texts]
    body, *earlier = filter(None, texts)
    if body in present and not any(body in each and each != body and each in present for each in earlier):
        return None
    return f"{body}\n\n{added_by_people(present, [*earlier, body], on_record=bool(request.last_body))}"


def added_by_people(present: str, ours: Sequence[str], *, on_record: bool = False) -> str:
    """`ours` holds what we may have written there. Unless it is on record, another release may have laid that out."""
    if whole := next((each for each in ours if each in present), None):
        return present.replace(whole, "", 1).strip()
    around = [found for each in ours if (found := _around(present, each)) is not None]
    if around and not on_record:
        return next(filter(None, around), "")
    return min((_inserted(present, each) for each in ours), key=len)


def _inserted(present: str, ours: str) -> str:
    """The passages that people have put into our text, or in its place."""
    own, lines, passages, start = ours.split("\n"), present.split("\n"), [], 0
    for _, at, size in difflib.SequenceMatcher(None, own, lines, autojunk=False).get_matching_blocks():
        if not size or re.search(r"\w", "".join(lines[at : at + size])):  # A fence or a blank line may be anybody's.
            passages.append(lines[start:at])
            start = at + size
    if own[0] not in lines:
        passages = [[_without_our_verdict(line, own[0]) for line in each] for each in passages]
    return "\n\n".join(text.strip("\n") for text in map("\n".join, passages) if text.strip())


def _without_our_verdict(line: str, first: str) -> str:
    """`first` is our first line. Someone has edited it, and it must not keep an old verdict on the page."""
    if first in line:
        return line.replace(first, "").strip()
    verdict = _OPENING.match(first)
    return line.replace(verdict[0], "Of an earlier version:") if verdict else line


def _around(present: str, ours: str) -> str | None:
    """In any layout, our text ends with the same words. None if they are gone."""
    own = [line for line in map(_words, ours.split("\n")) if line and line != "</details>"]
    lines = present.split("\n")
    ends = [index for index, line in enumerate(lines) if own and _words(line) == own[-1]]
    if not ends:
        return None
    known = set(own)
    start = next(index for index, line in enumerate(lines) if _words(line) in known or _OPENING.match(line))
    after = "\n".join(lines[ends[-1] + 1 :]).strip().removeprefix("</details>")
    return "\n\n".join(filter(None, ["\n".join(lines[:start]).strip(), after.strip()]))


def _words(line: str) -> str:
    return line.removeprefix(">").strip()
