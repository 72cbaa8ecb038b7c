"""Makes other people's words, the model's above all, safe to put into our Markdown."""

import re

from pullwright.core.text import clip, one_line
from pullwright.repo.naming import prose

LONGEST_PROSE = 9000
_FENCE = re.compile(r"( {0,8})(`{3,}|~{3,}) ?([\w+#.-]*)\s*")


def inert(text: str, limit: int = LONGEST_PROSE) -> str:
    """Markdown that pings nobody, loads nothing, opens no section, and leaves no block or comment open."""
    lines, fence, indent = [], "", ""
    room = limit
    for line in clip(prose(text), limit).split("\n"):
        # A block within a list is moved to the margin, where nothing but its own fence can end it.
        line = line.removeprefix(indent) if fence else line
        if fence and re.fullmatch(rf" {{0,3}}{fence}{fence[0]}*\s*", line):
            fence = ""
        elif not fence and (marker := _FENCE.fullmatch(line)):
            indent, fence, line = marker[1], marker[2], marker[2] + marker[3]
        elif not fence:
            line = _defused(line)
            line = re.sub(r"^([\s>]*)(?=(?:=+|-+)\s*$)", r"\1\\", line)  # These would make the line above a heading.
        if (room := room - len(line)) < -limit // 4:  # Escaping has made it grow.
            return inert(clip(text, min(len(text), limit) // 2), limit)
        lines.append(line)
    return "\n".join([*lines, fence]).strip()


def _defused(line: str) -> str:
    line = re.sub(r"^[\s>*+\d.)#-]*(?<!\S)#+(?:\s+|$)|^[\s>]*>#+(?:\s+|$)", "", line)  # a heading, however nested
    # Odd parts are code spans, where nothing acts. Any other backtick is escaped, so that it cannot pair up later.
    parts = re.split(r"((?<![`\\])`[^`|]+`(?!`))", line)
    for index in range(0, len(parts), 2):
        text = re.sub(r"([\\`]|~(?=~))", r"\\\1", parts[index].replace("&", "&amp;").replace("<", "&lt;"))
        parts[index] = re.sub(r"(?<!\w)@(?=\w)", "@\u200b", text).replace("![", "!\\[")
    return "".join(parts)


def plain(text: str, limit: int = 200) -> str:
    """Names of tests and files come from the change, so they are the model's words too."""
    return _defused(prose(one_line(text, limit)).replace("|", "¦"))


def code(text: str) -> str:
    return f"`{prose(one_line(text)).replace('`', chr(39)).replace('|', '¦')}`"


def block(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
