"""Makes other people's words, the model's above all, safe to put into our Markdown."""

import re

from pullwright.core.fences import pieces
from pullwright.core.text import clip, one_line, printable
from pullwright.repo.naming import prose

LONGEST_PROSE = 9000
_TABLE_RULE = re.compile(r"(?m)^(?=[^\n]*-)[ \t|:>-]+$")


def inert(text: str, limit: int = LONGEST_PROSE) -> str:
    """Markdown that pings nobody, loads nothing, opens no section, and leaves no block or comment open.

    Each code block is fenced anew at the margin, where nothing but our own fence can end it.
    """
    written = []
    for piece in pieces(clip(printable(text), limit)):
        if piece.code is not None:
            written.append(block(piece.code, piece.language))
            continue
        in_table = bool(_TABLE_RULE.search(piece.text))
        for line in piece.text.removesuffix("\n").split("\n"):
            # A line of = or - would make the line above a heading.
            written.append(re.sub(r"^([\s>]*)(?=(?:=+|-+)\s*$)", r"\1\\", _defused(line, in_table=in_table)))
    if len(result := "\n".join(written).strip()) > limit + limit // 4:  # Escaping has made it grow.
        return inert(clip(text, min(len(text), limit) // 2), limit)
    return result


def _defused(line: str, *, in_table: bool = True) -> str:
    line = re.sub(r"^[\s>*+\d.)#-]*(?<!\S)#+(?:\s+|$)|^[\s>]*>#+(?:\s+|$)", "", line)  # a heading, however nested
    # Odd parts are code spans, where nothing acts. Any other backtick is escaped, so that it cannot pair up later.
    parts = re.split(rf"((?<![`\\])`[^`{'|' if in_table else ''}]+`(?!`))", line)  # A cell's end cuts a span.
    for index in range(0, len(parts), 2):
        text = re.sub(r"([\\`]|~(?=~))", r"\\\1", parts[index].replace("&", "&amp;").replace("<", "&lt;"))
        parts[index] = re.sub(r"(?<![A-Za-z0-9])@(?=\w)", "@\u200b", text).replace("![", "!\\[")
    return "".join(parts)


def plain(text: str, limit: int = 200) -> str:
    """Names of tests and files come from the change, so they are the model's words too."""
    return _defused(prose(one_line(text, limit)).replace("|", "¦"))


def code(text: str) -> str:
    return f"`{prose(one_line(text)).replace('`', chr(39)).replace('|', '¦')}`"


def block(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
