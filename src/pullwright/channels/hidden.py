"""Removes from Markdown what a reader of the page would not see. Every search here takes linear time."""

import re

from pullwright.core.text.fences import SPAN, Piece, pieces
from pullwright.core.text.plain import visible

LONGEST_GENERIC = 40  # `List<A extends B>` is a tag too, but more likely meant as text.
_MARKUP = re.compile(
    rf"(?P<span>{SPAN})"
    r"|(?P<opener><!--|<\?|<!\[CDATA\[|<!(?=[A-Z]))"
    r"""|<(?P<tag>[A-Z][A-Z0-9-]*)(?P<attributes>\s(?:[^<>"']|"[^"]{0,5000}"|'[^']{0,5000}'){0,5000}?)?>"""
    # An image's alternative text. With brackets in it, and no address after it, it is more likely a Rust macro.
    r"|(?<=!\[)(?:(?>(?:[^\[\]]++|\[[^\[\]]*+\])+)(?=\]\()|[^\[\]]++(?=\]\[))"
    r"""|(?P<link>\]\((?>(?:[^\s()]++|\([^\s()]*+\))*))"""  # a link's title
    r"""\s{1,9}(?:"[^"]*"|'[^']*'|\([^()]*\))\s{0,9}(?=\))"""
    r"""|^\ {0,3}\[[^\[\]\n]{1,999}\]:[ \t]*(?P<address>\S+)"""  # a definition
    r"""(?:(?:[ \t]*+\n[ \t]*+|[ \t]++)["'(][^\n]*["')])?[ \t]*$""",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_FENCE = re.compile(r"[^`~]*(?:`+|~+) ?[\w+#.-]{0,20}")
_CELL = re.compile(r"(?<!\\)\|")
_UNDER_A_HEADER = re.compile(r"[ \t>]*+(?=[^-]*+-)[-:| \t\r]++")
_ENDS_A_TABLE = re.compile(r"[ \t>]*+(?:$|(?:#{1,6}|[-*+]|\d{1,9}[.)])[ \t])")
_CLOSERS = {"<!--": "-->", "<?": "?>", "<![cdata[": "]]>", "<!": ">"}
_HIDING_TAGS = ("script", "style", "template", "noscript")
_HIDING_ATTRIBUTES = re.compile(r"(?i)\shidden\b|display\s*:\s*none")


def shown(markdown: str | None) -> str:
    parts = pieces(visible(markdown or ""))
    return "".join(_without_surplus_cells(_prose(each.text)) if each.code is None else _code(each) for each in parts)


def _without_surplus_cells(text: str) -> str:
    """A table's row shows only as many cells as its header has."""
    lines, width = text.split("\n"), 0
    for at, line in enumerate(lines):
        if _ENDS_A_TABLE.match(line.rstrip()) and not _UNDER_A_HEADER.fullmatch(line):
            width = 0
        elif width:
            if len(ends := _cell_ends(line)) > width:
                lines[at] = line[: ends[width - 1]]
        elif at and _UNDER_A_HEADER.fullmatch(line) and re.search("[|:]", line):
            cells = len(_cell_ends(line))
            width = cells if cells == len(_cell_ends(lines[at - 1])) else 0
    return "\n".join(lines)


def _cell_ends(row: str) -> list[int]:
    """The bars at a row's two ends are optional."""
    ends = [bar.end() for bar in _CELL.finditer(row, len(row) - len(row.lstrip(" \t>")) + 1)]
    return [*ends, len(row)] if row[max(ends, default=0) :].strip() else ends


def _code(piece: Piece) -> str:
    """Code is seen as it is, but not what follows the language on its fence."""
    first, newline, rest = piece.text.partition("\n")
    if not (found := _FENCE.match(first)) or first.strip() == (piece.code or "").partition("\n")[0].strip():
        return piece.text
    return found[0] + newline + rest


def _prose(text: str) -> str:
    kept, position, absent = [], 0, set[str]()

    def end_of(closer: str, start: int) -> int:
        found = None if closer in absent else re.compile(re.escape(closer), re.IGNORECASE).search(text, start)
        absent.update(() if found else [closer])
        return found.end() if found else 0

    while found := _MARKUP.search(text, position):
        kept.append(text[position : found.start()])
        start, position = found.span()
        if found["span"]:
            # Within a block of HTML, backticks are only characters.
            if "<" in found[0] and text[text.rfind("\n\n", 0, start) + 1 : start].lstrip().startswith("<"):
                position = found.end("ticks")
            kept.append(text[start:position])
        elif opener := found["opener"]:
            if end := end_of(_CLOSERS[opener.lower()], start + 2):
                position = end
            elif opener == "<!--" and not text[max(start - 4, 0) : start].rpartition("\n")[2].strip():
                position = len(text)  # At the start of a line, it needs no end.
            else:
                kept.append(opener)
        elif tag := found["tag"]:
            attributes = found["attributes"] or ""
            hides = tag.lower() in _HIDING_TAGS or _HIDING_ATTRIBUTES.search(attributes)
            if hides and (end := end_of(f"</{tag.lower()}>", position)):
                position = end
            else:
                kept.append(_without_attributes(found[0], tag, attributes))
        else:
            target = found["address"] or ""
            kept.append(found["link"] or (target if target.startswith("http") else ""))
    return "".join([*kept, text[position:]])


def _without_attributes(whole: str, tag: str, attributes: str) -> str:
    """Only an address is kept."""
    if "=" not in attributes and len(attributes) <= LONGEST_GENERIC:
        return whole
    address = re.search(r"""\b(?:href|src)=["']?(https?://[^\s"'>]+)""", attributes)
    return f"<{tag} {address[1]}>" if address else f"<{tag}>"
