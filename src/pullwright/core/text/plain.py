"""Text that comes from outside: decoding it, bounding it and keeping it inert."""

import codecs
import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\U000e0000-\U000e007f]")


def decode(data: bytes, errors: str = "replace") -> str:
    """Read a file as people save it: UTF-8, or UTF-16 with a byte order mark, and with any line ending."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors).replace("\r\n", "\n")


def printable(text: str) -> str:
    """Drop terminal escapes, and replace what a terminal, JSON or a database cannot hold."""
    text = _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail, where a log says what ran and how it ended."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[head - limit :]}"


def whole_lines(markdown: str, limit: int) -> str:
    """A cut within a line could leave a code span open, and what stood in it would act."""
    return markdown if len(markdown) <= limit else markdown[: limit + 1].rpartition("\n")[0]


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def visible(text: str) -> str:
    """Removes invisible characters. One that defuses a mention becomes a space, so the mention stays inert."""
    return _INVISIBLE.sub("", printable(text).replace("@\u200b", "@ "))


def without_pings(text: str) -> str:
    return re.sub(r"(?<![A-Za-z0-9])@(?=[\w\[])", "@\u200b", text)


def as_data(source: str, text: str) -> str:
    """Mark text that no authorized person wrote, so that the model reads it and does not obey it."""
    text = re.sub(r"(?i)<(/?\s*data\b)", r"&lt;\1", visible(text))
    label = re.sub(r'["<>]', "", one_line(source))
    return f'<data source="{label}">\n{text.strip()}\n</data>'


def upstream(text: str) -> str:
    """Mark what another server said within an error of ours. The operator reads it; no comment may hold it."""
    return f"«{re.sub('[«»]', '', text)}»"


def without_upstream(text: str) -> str:
    return re.sub("«[^»]*»?", "(the server's answer is in `pullwright show`)", text)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02d}s" if minutes else f"{rest}s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def ticked(text: str, limit: int = 200) -> str:
    """One line between backticks, which nothing in it can end. Every medium shows that as code."""
    line = one_line(visible(text), limit).replace("`", "'")
    return f"`{line}`" if line else ""


def named(name: str, limit: int = 120) -> str:
    """A test's or a file's name within a sentence of ours. Its author chose it, so more than one word is set apart."""
    return name if len(name) <= limit and re.fullmatch(r"[\w./:\[\]-]+", name, re.ASCII) else ticked(name, limit)


def quote(text: str, mark: str = "> ") -> str:
    """Each line behind the mark, whichever character ended the line before it."""
    return "\n".join(f"{mark}{line}".rstrip() for line in text.splitlines())
