"""Edits a text file and keeps its encoding, byte order mark and line endings.

Only UTF-8 and marked UTF-16 can be told from a file's bytes. In any other file the bytes that we cannot read stay as
they are, and only ASCII can be added.
"""

import codecs
import re
from collections import defaultdict, deque

_MARKED = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_MARK = "\ufeff"
_UNREADABLE = re.compile("[\ud800-\udfff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEWLINE = re.compile(r"\r?\n")


class UnknownEncoding(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "the file is not valid UTF-8, so its encoding is unknown and only ASCII can be written to it. Use "
            "edit_file on a stretch with no \ufffd in it, or find out the encoding and use a command such as `iconv`."
        )


class TextFile:
    def __init__(self, data: bytes) -> None:
        self._encoding = "utf-8" if len(data) % 2 else _MARKED.get(data[:2], "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        text = data.decode(self._encoding, self._errors)
        self._mark, self._text = _MARK * text.startswith(_MARK), text.removeprefix(_MARK)
        self.shown = _UNREADABLE.sub("\ufffd", self._text)  # character for character
        self._is_readable = self.shown == self._text
        self.is_binary = "\0" in text[:8192] or text.startswith("%PDF")

    def matches(self, text: str) -> list[re.Match[str]]:
        pattern = r"\r?\n".join(map(re.escape, _NEWLINE.split(text)))
        return list(re.finditer(pattern, self.shown)) if text else []

    def replaced(self, matches: list[re.Match[str]], text: str) -> bytes:
        parts, at = [], 0
        for match in matches:
            start, end = match.span()
            new = _NEWLINE.sub(self._ending_at(start), text)
            parts += [self._text[at:start], self._edited(self._text[start:end], new)]
            at = end
        return self._saved([*parts, self._text[at:]])

    def rewritten(self, text: str) -> bytes:
        """A line that the file has keeps its bytes. A new one ends like the line before it."""
        old: defaultdict[str, deque[str]] = defaultdict(deque)
        for line in _LINE.findall(self._text):
            old[_UNREADABLE.sub("\ufffd", _NEWLINE.sub("\n", line))].append(line)
        if any(len({each.rstrip("\r\n") for each in lines}) > 1 for lines in old.values()):
            raise UnknownEncoding  # Two lines look the same, and we cannot tell which is meant.
        parts, ending = [], self._ending_at(0)
        for line in _LINE.findall(text.removeprefix(_MARK) if self._mark else text):
            if same := old.get(line):
                parts.append(same.popleft() if len(same) > 1 else same[0])
                ending = "\r\n" if parts[-1].endswith("\r\n") else "\n"
            else:
                parts.append(self._edited("", re.sub(r"(?<!\r)\n", ending, line)))
        return self._saved(parts)

    def _edited(self, old: str, new: str) -> str:
        """What both begin and end with is taken from the old text."""
        shown = _UNREADABLE.sub("\ufffd", old)
        head = _shared_start(shown, new)
        tail = _shared_start(shown[head:][::-1], new[head:][::-1])
        added = new[head : len(new) - tail]
        if not (added.isascii() or self._is_readable):
            raise UnknownEncoding
        return old[:head] + _UNREADABLE.sub("?", added) + old[len(old) - tail :]

    def _ending_at(self, position: int) -> str:
        end = self._text.find("\n", position)
        end = self._text.rfind("\n") if end < 0 else end
        return "\r\n" if end > 0 and self._text[end - 1] == "\r" else "\n"

    def _saved(self, parts: list[str]) -> bytes:
        return (self._mark + "".join(parts)).encode(self._encoding, self._errors)


def _shared_start(one: str, other: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
