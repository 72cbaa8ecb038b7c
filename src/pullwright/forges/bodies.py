"""Finds what people have written around our text in a pull request's body."""

import re
from collections.abc import Sequence

_OPENING = re.compile(r"\*\*(?:Verified\.|Checked,|Unverified:|Warning:)\*\*")


def added_by_people(present: str, earlier: Sequence[str]) -> str:
    """`earlier` holds what we may have written there, as it would be written today."""
    if whole := next((each for each in earlier if each and each in present), None):
        return present.replace(whole, "", 1).strip()
    return next(filter(None, (_around(present, each) for each in earlier)), "")


def _around(present: str, ours: str) -> str:
    """Another version laid our text out, or someone has edited it. It still ends with the same words."""
    own = [line for line in map(_words, ours.split("\n")) if line and line != "</details>"]
    lines = present.split("\n")
    ends = [index for index, line in enumerate(lines) if own and _words(line) == own[-1]]
    if not ends:
        return ""
    known = set(own)
    start = next(index for index, line in enumerate(lines) if _words(line) in known or _OPENING.match(line))
    after = "\n".join(lines[ends[-1] + 1 :]).strip().removeprefix("</details>")
    return "\n\n".join(filter(None, ["\n".join(lines[:start]).strip(), after.strip()]))


def _words(line: str) -> str:
    return line.removeprefix(">").strip()
