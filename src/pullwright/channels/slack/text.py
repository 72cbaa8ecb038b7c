"""Slack's text format, both ways."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pullwright.core.text.fences import pieces
from pullwright.core.text.plain import quote, visible
from pullwright.core.text.spoken import blank

LONGEST_SECTION = 3000
LONGEST_MESSAGE = 9000  # Slack states no limit for the sum of the blocks, but refuses from about 11,000.
LONGEST_TEXT = 3900  # Past about 4,000 Slack splits a message, and refuses an edit.
_LONGEST_PIECE = LONGEST_SECTION - 10  # with room for a fence
# The parser's rule for quotes can take quadratic time.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("blockquote")
_WRAPS = {"strong": "*", "em": "_", "s": "~"}
_FENCE = "```"
_QUOTE = "&gt; "
_QUOTED = re.compile(r"```.*?```|`[^`\n]+`|^>>>.*|^>[^\n]*", re.DOTALL | re.MULTILINE)


def spoken_in_slack(text: str, mask: Callable[[str], str] = blank) -> str:
    return _QUOTED.sub(lambda found: mask(found[0]), text)


def unwrap(text: str, names: Mapping[str, str]) -> str:
    """What the person typed. `names` gives users' names by id."""

    def typed(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target.startswith("@"):
            # Slack needs no space around a mention, but a name does.
            before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
            name = names.get(target[1:]) or label or target[1:]
            return f"{' ' * (before.isalnum() or before == '/')}@{name}{' ' * (after.isalnum() or after == '/')}"
        if target.startswith(("#", "!")):
            return f"#{label or target[1:]}" if target[0] == "#" else label or f"@{target[1:]}"
        if not label or label == re.sub(r"^(?:https?://|mailto:|tel:)", "", target):
            return label or target
        return target if label == target else f"{label} ({target})"

    text = re.sub(r"<([^<>\n]+)>", typed, text)
    return visible(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))


def messages(markdown: str, mark: str) -> dict[str, dict[str, Any]]:
    """The fields of each message that the text needs, by its own mark."""
    groups: list[list[str]] = [[]]
    for section in _sections(markdown):
        if sum(map(len, groups[-1])) + len(section) > LONGEST_MESSAGE:
            groups.append([])
        groups[-1].append(section)
    marks = [f"{mark}.{index}" if index else mark for index in range(len(groups))]
    return {each: _of_sections(group, each) for each, group in zip(marks, groups, strict=True) if group}


def _of_sections(sections: list[str], mark: str) -> dict[str, Any]:
    """`verbatim` keeps Slack from turning a bare @here into a notification."""
    blocks = [
        {"type": "section", "block_id": f"{mark}-{index}", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        for index, text in enumerate(sections)
    ]
    whole = "\n\n".join(sections)
    return message(mark, whole if len(whole) <= LONGEST_TEXT else sections[0], blocks)


def message(mark: str, text: str, blocks: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    metadata = {"event_type": "pullwright_post", "event_payload": {"mark": mark}}
    return {"text": text, "blocks": blocks, "metadata": metadata}


def has_mark(posted: Any, mark: str) -> bool:
    in_blocks = any(block.get("block_id") == f"{mark}-0" for block in posted.get("blocks") or ())
    return in_blocks or ((posted.get("metadata") or {}).get("event_payload") or {}).get("mark") == mark


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _sections(markdown: str) -> Iterator[str]:
    """A quote has sections of its own, so that no markup that it leaves open reaches our words."""
    for is_quote, text in _quotes(markdown):
        section = ""
        for piece in _blocks(text, is_quote):
            if section and len(section) + len(piece) + 2 > LONGEST_SECTION:
                yield section
                section = ""
            section = f"{section}\n\n{piece}" if section else piece
        if section:
            yield section


def _quotes(markdown: str) -> Iterator[tuple[bool, str]]:
    """The text in parts, each with whether it was a quote at the margin."""
    lines = (
        (piece.code is None and line.startswith(">"), line)
        for piece in pieces(markdown)
        for line in piece.text.removesuffix("\n").split("\n")
    )
    for is_quote, part in itertools.groupby(lines, key=lambda each: each[0]):
        yield is_quote, "\n".join(line[1:].removeprefix(" ") if is_quote else line for _, line in part)


def _blocks(markdown: str, is_quote: bool) -> Iterator[str]:
    """A code block or a quote that is too long for one section is opened again in the next. Slack quotes no code."""
    for node in SyntaxTreeNode(_MARKDOWN.parse(markdown)).children:
        if node.type in ("fence", "code_block"):
            yield from (f"{_FENCE}\n{piece}\n{_FENCE}" for piece in _cut(_code(node), _LONGEST_PIECE))
        elif is_quote:
            text = quote(_without_fences(_render(node)), _QUOTE)
            yield from (_QUOTE + piece.removeprefix(_QUOTE) for piece in _cut(text, _LONGEST_PIECE))
        else:
            yield from _cut(_render(node), _LONGEST_PIECE)


def _cut(text: str, limit: int) -> Iterator[str]:
    while len(text) > limit:
        end = next((found for each in "\n " if (found := text.rfind(each, limit // 2, limit)) > 0), 0)
        # With no space to cut at, at least not within an entity.
        head = text[:end] if end else re.sub(r"&\w*$", "", text[:limit])
        if (link := head.rfind("<")) > head.rfind(">"):  # Nor within a link.
            head, end = text[: link or text.index(">") + 1], 0
        yield from filter(str.strip, [head])
        text = text[len(head) + bool(end) :]
    if text.strip():
        yield text


def _code(node: SyntaxTreeNode) -> str:
    return _without_fences(_escape(node.content.removesuffix("\n")))


def _without_fences(text: str) -> str:
    return re.sub("`(?=``)", "`\u200b", text)  # Slack has no longer fence.


def _render(node: SyntaxTreeNode) -> str:
    inner = [_render(child) for child in node.children]
    match node.type:
        case "text":
            return _escape(node.content)
        case "code_inline":
            return f"`{_escape(node.content)}`"
        case "fence" | "code_block":
            return f"{_FENCE}\n{_code(node)}\n{_FENCE}"
        case "softbreak" | "hardbreak":
            return "\n"
        case "link" if re.match(r"https?://", address := _escape(str(node.attrs["href"]))):
            label = "" if node.markup == "autolink" else re.sub("[<>]", "", "".join(inner))  # An image may hold a link.
            link = f"<{address}|{label}>" if label else f"<{address}>"
            return link if len(link) <= _LONGEST_PIECE else f"{label} {address}".strip()
        case "bullet_list":
            return "\n".join(f"• {item}" for item in inner)
        case "ordered_list":
            return "\n".join(f"{n}. {item}" for n, item in enumerate(inner, int(node.attrs.get("start", 1))))
        case "list_item":
            return "\n".join(inner).replace("\n•", "\n    •")
    wrap = _WRAPS.get(node.type, "")
    return f"{wrap}{''.join(inner)}{wrap}"
