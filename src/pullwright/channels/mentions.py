"""Finds our tag, and `repo:`, in what a person says: not in what they quote, paste as code or hide."""

import re
from collections.abc import Callable, Iterable

from pullwright.channels.base import Words
from pullwright.channels.hidden import shown
from pullwright.core.text.spoken import blank, spoken_in_markdown

LABELS = {
    "pullwright": True,
    "pullwright-auto": False,
    "open-swe": True,
    "open-swe-auto": False,
}  # whether it plans first
# With a space after the colon, it may be prose: "in this repo: src/calc.py is wrong".
_REPO = re.compile(
    r"(?i)(?<![\w/.-])repo:(?:(https?://[^\s/]+/[\w.-]+/[\w./-]*\w)"
    r"|(?<!this repo:)(?<!the repo:)(?<!that repo:)(?<!our repo:)(?<!my repo:)[ \t]"
    r"(?>([\w-]+/[\w.-]*\w))(?![.-]*/)"
    # All of it or nothing: a part of a name is another repository's.
    r"|(?>([\w.-][\w./-]*\w|\w))(?!:[\w/:]))"  # npm run repo:clean:all names none
)


def named_repositories(text: str) -> list[str]:
    return ["".join(found) for found in _REPO.findall(text)]


class Mentions:
    def __init__(self, tags: Iterable[str]) -> None:
        names = "|".join(re.escape(tag.removeprefix("@")) for tag in tags) or "(?!)"
        # Not within an email address, a path, a package's scope or a longer name.
        self._tag = re.compile(rf"(?ai)(?<![^\W_])(?<![@/\\])(?<!\w[.+_-])@(?:{names})(?:\[bot\])?(?![^\W_]|[.@/_-]\w)")

    def in_markdown(self, markdown: str | None, *, direct: bool = False) -> Words:
        return self.in_text(shown(markdown), spoken_in_markdown, direct)

    def in_text(self, text: str, blanking: Callable[[str, Callable[[str], str]], str], direct: bool = False) -> Words:
        """`blanking` masks the quotes and the code of the text's format."""
        spoken = blanking(text, _mask)
        tags = list(self._tag.finditer(spoken))
        if tags and not text[: tags[0].start()].strip():
            text = text[tags[0].end() :].lstrip(",:")
        elif tags and not text[tags[-1].end() :].strip(" \n.!"):
            text = text[: tags[-1].start()].rstrip(", ")
        return Words(text.strip(), direct or bool(tags), named_repositories(spoken), spoken)


def _mask(quoted: str) -> str:
    """`repo:` alone in a code span is how people copy it from our own hint."""
    return quoted if quoted.startswith("`") and _REPO.fullmatch(quoted.strip("`")) else blank(quoted)
