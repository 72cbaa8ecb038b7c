"""Finds our tag, and `repo:`, in what a person says: not in what they quote, paste as code or hide."""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt

from pullwright.core.text import visible
from pullwright.engine.channel import Words

LABELS = ("pullwright", "pullwright-auto", "open-swe", "open-swe-auto")
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_SPAN = r"(?<![`\\])(?P<ticks>`{1,20})(?!`)(?:(?!\n\n).){1,2000}?(?<!`)(?P=ticks)(?!`)"
_HIDDEN = re.compile(
    rf"(?P<kept>{_SPAN})"
    r"|<!--.*?(?:-->|\Z)"
    r"|<(?P<tag>script|style|template|noscript)\b.*?(?:</(?P=tag)\s*>|\Z)"
    r"|<(?P<hider>\w+)\b[^<>]{0,500}?(?:\shidden\b|display\s*:\s*none)[^<>]{0,500}>.*?(?:</(?P=hider)\s*>|\Z)"
    r"|<(?P<bare>a|img|source|picture|div|span|p|input|details|summary|table|td|tr|br|sub|sup)\s[^<>]{1,20000}>"
    r"|(?<=!\[)[^\[\]]{1,20000}(?=\][(\[])"  # an image's alternative text
    r"""|(?P<link>\]\([^\s()]{0,2000})\s+(?:"[^"]{0,20000}"|'[^']{0,20000}')\s{0,9}(?=\))"""  # a link's title
    r"""|^\ {0,3}\[[^\]\n]{1,999}\]:[ \t]*(?:\#|<>)(?:\s+["'(][^\n]*)?$"""  # a definition used as a comment
    r"""|(?P<definition>^\ {0,3}\[[^\]\n]{1,999}\]:[ \t]*\S+)[ \t]+["'(][^\n]*["')]$""",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(
    rf"{_SPAN}|<(?P<tag>blockquote|pre|code)\b.*?(?:</(?P=tag)>|\Z)|^[ \t]*(?:[-*+] +|\d+[.)] +)?>[^\n]*",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_SLACK_QUOTED = re.compile(r"```.*?```|`[^`\n]+`|^>>>.*|^>[^\n]*", re.DOTALL | re.MULTILINE)
_REPO = re.compile(
    r"(?i)(?<![\w/.-])repo:(?:(https?://[^\s/]+/[\w.-]+/[\w.-]*\w)"
    r"|[ \t]?([\w-]+/[\w.-]*\w)(?![\w/])|([\w.-]*\w)(?![\w/:]))"
)


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _pieces(markdown: str) -> list[tuple[bool, str]]:
    """The text in order, as (whether it is a code block, its lines)."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", markdown)
    pieces, position = [], 0
    for token in _BLOCKS.parse(markdown):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            pieces += [(False, "".join(lines[position:start])), (True, "".join(lines[start:end]))]
            position = end
    return [*pieces, (False, "".join(lines[position:]))]


def shown(markdown: str | None) -> str:
    """The text without what a reader of the page would not see. Code is seen as it is."""

    def keep(found: re.Match[str]) -> str:
        if tag := found["bare"]:
            address = re.search(r"""\b(?:href|src)=["']?(https?://[^\s"'>]+)""", found[0])
            return f"<{tag} {address[1]}>" if address else f"<{tag}>"
        return found["kept"] or found["link"] or found["definition"] or ""

    return "".join(text if is_code else _HIDDEN.sub(keep, text) for is_code, text in _pieces(visible(markdown or "")))


def named_repositories(text: str) -> list[str]:
    return ["".join(found) for found in _REPO.findall(text)]


class Mentions:
    def __init__(self, tags: Iterable[str]) -> None:
        names = "|".join(re.escape(tag.removeprefix("@")) for tag in tags) or "(?!)"
        # Not within an email address, a path, a package's scope or a longer name.
        self._tag = re.compile(rf"(?i)(?<![^\W_])(?<![@/\\])(?<!\w[.+_-])@(?:{names})(?:\[bot\])?(?![^\W_]|[.@/_-]\w)")

    def in_markdown(self, markdown: str | None, *, direct: bool = False) -> Words:
        text = shown(markdown)
        spoken = "".join(_blank(part) if is_code else _QUOTED.sub(_mask, part) for is_code, part in _pieces(text))
        return self._words(text, spoken, direct)

    def in_slack(self, text: str, *, direct: bool = False) -> Words:
        return self._words(text, _SLACK_QUOTED.sub(_mask, text), direct)

    def _words(self, text: str, spoken: str, direct: bool) -> Words:
        """`spoken` is the text with its quotes and code blanked out."""
        tags = list(self._tag.finditer(spoken))
        if tags and not text[: tags[0].start()].strip():
            text = text[tags[0].end() :].lstrip(",:")
        elif tags and not text[tags[-1].end() :].strip(" \n.!"):
            text = text[: tags[-1].start()].rstrip(", ")
        return Words(text.strip(), direct or bool(tags), named_repositories(spoken))


def _mask(found: re.Match[str]) -> str:
    """`repo:` alone in a code span is how people copy it from our own hint."""
    return found[0] if found[0].startswith("`") and _REPO.fullmatch(found[0].strip("`")) else _blank(found[0])
