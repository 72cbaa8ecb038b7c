"""Slack's text format, both ways."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pullwright.core.text import visible

LONGEST_SECTION = 3000
MOST_BLOCKS = 50
LONGEST_TEXT = 3900  # Past about 4,000 Slack splits a message, and refuses an edit.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_WRAPS = {"strong": "*", "em": "_", "s": "~"}
_FENCE = "```"


def unwrap(text: str, names: Mapping[str, str]) -> str:
    """What the person typed. `names` gives users' names by id."""

    def typed(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target.startswith("@"):
            return f"@{names.get(target[1:]) or label or target[1:]}"
        if target.startswith(("#", "!")):
            return f"#{label or target[1:]}" if target[0] == "#" else label or f"@{target[1:]}"
        if not label or label == re.sub(r"^(?:https?://|mailto:|tel:)", "", target):
            return label or target
        return target if label == target else f"{label} ({target})"

    text = re.sub(r"<([^<>\n]+)>", typed, text)
    return visible(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))


def message(markdown: str, mark: str) -> dict[str, Any]:
    """The fields of a message. `verbatim` keeps Slack from turning a bare @here into a notification."""
    sections = list(_sections(SyntaxTreeNode(_MARKDOWN.parse(markdown)).children))[:MOST_BLOCKS]
    blocks = [
        {"type": "section", "block_id": f"{mark}-{index}", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        for index, text in enumerate(sections)
    ]
    shown = [
        text
        for index, text in enumerate(sections)
        if sum(len(each) + 2 for each in sections[: index + 1]) <= LONGEST_TEXT
    ]
    metadata = {"event_type": "pullwright_post", "event_payload": {"mark": mark}}
    return {"text": "\n\n".join(shown), "blocks": blocks, "metadata": metadata}


def has_mark(posted: Any, mark: str) -> bool:
    in_blocks = any(block.get("block_id") == f"{mark}-0" for block in posted.get("blocks") or ())
    return in_blocks or ((posted.get("metadata") or {}).get("event_payload") or {}).get("mark") == mark


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _sections(nodes: Sequence[SyntaxTreeNode]) -> Iterator[str]:
    """A code block that is too long for one section is closed, and opened again in the next."""
    section = ""
    for node in nodes:
        is_code = node.type in ("fence", "code_block")
        for piece in _cut(_code(node) if is_code else _render(node), LONGEST_SECTION - 10):
            piece = f"{_FENCE}\n{piece}\n{_FENCE}" if is_code else piece
            if section and len(section) + len(piece) + 2 > LONGEST_SECTION:
                yield section
                section = ""
            section = f"{section}\n\n{piece}" if section else piece
    if section:
        yield section


def _cut(text: str, limit: int) -> Iterator[str]:
    while len(text) > limit:
        end = next((found for each in "\n " if (found := text.rfind(each, limit // 2, limit)) > 0), 0)
        # With no space to cut at, at least not within an entity.
        head = text[:end] if end else re.sub(r"&\w*$", "", text[:limit])
        yield head
        text = text[len(head) + bool(end) :]
    if text.strip():
        yield text


def _code(node: SyntaxTreeNode) -> str:
    return _escape(node.content.removesuffix("\n")).replace(_FENCE, "`\u200b``")  # Slack has no longer fence.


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
            return f"<{address}>" if node.markup == "autolink" else f"<{address}|{''.join(inner)}>"
        case "bullet_list":
            return "\n".join(f"• {item}" for item in inner)
        case "ordered_list":
            return "\n".join(f"{n}. {item}" for n, item in enumerate(inner, int(node.attrs.get("start", 1))))
        case "list_item":
            return "\n".join(inner).replace("\n•", "\n    •")
        case "blockquote":
            return "\n".join(f"> {line}" for line in "\n".join(inner).split("\n"))
    wrap = _WRAPS.get(node.type, "")
    return f"{wrap}{''.join(inner)}{wrap}"
