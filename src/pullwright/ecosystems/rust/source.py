"""Reads Rust source, which keeps unit tests in the file that they test."""

import re

from pullwright.ecosystems.cases import CaseReader

_ATTRIBUTES = r"(?:#\[[^\]\n]{0,200}\]\s*+){0,4}"
cases = CaseReader(
    start=rf"{_ATTRIBUTES}#\[(?:\w+::)?(?:test|rstest)\b[^\]\n]{{0,200}}\]\s*+{_ATTRIBUTES}"
    r"(?:pub )?(?:async )?fn (?P<name>\w+)",
    assertion=r"\b(?:\w{1,30}_)?assert|\bexpect\b|\bpanic!",
    skip=r"#\[(?:cfg_attr\([^\]\n]{0,200})?ignore",
)

# The start of an item at the top level that only tests compile: a module, a helper, an import, or a test.
_TEST_ITEM = re.compile(
    rb"(?m)^(?:(?:#\[|///).{0,300}+\n){0,20}?#\[(?:cfg\(test\)|cfg\(all\(test\b[^\]\n]*+|(?:\w++::)?test\b[^\]\n]*+)\]"
    rb"\s*+(?:#\[[^\]\n]*+\]\s*+){0,20}(?:pub(?:\(\w+\))? )?(?:async )?(?:mod|fn|use) "
)
# Brackets and semicolons, and the strings, characters and comments in which they mean nothing.
_TOKEN = re.compile(
    rb"""(?s)\bb?r(\#{0,9})".*?(?:"\1|\Z)|"(?>(?:[^"\\]|\\.)*)"?|'(?:[^'\\]|\\.)'"""
    rb"""|//[^\n]*+|/\*.*?(?:\*/|\Z)|[][{};]"""
)
_REST_OF_LINE = re.compile(rb";?[ \t\r]*+\n?")
_COMMENT = re.compile(r"\s*+(?://|/\*.*\*/\s*$|$)")


def halves(content: bytes) -> tuple[bytes, bytes]:
    code, tests, at = list[bytes](), list[bytes](), 0
    while (found := _TEST_ITEM.search(content, at)) and (end := _end_of_item(content, found.end())):
        code.append(content[at : found.start()])
        # Macros are known only below their definition, so a module of them must stay where it is.
        (code if b"macro_use" in found[0] else tests).append(content[found.start() : end])
        at = end
    return b"".join([*code, content[at:]]), b"".join(tests)


def _end_of_item(content: bytes, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(content, start):
        depth += (token[0] in (b"{", b"[")) - (token[0] in (b"}", b"]"))
        if depth == 0 and token[0] in (b"}", b";") and (rest := _REST_OF_LINE.match(content, token.end())):
            return rest.end()
    return None


def without_comments(text: str) -> list[list[str]]:
    """A line that starts with a star is a dereference."""
    return [line.split() for line in text.splitlines() if not _COMMENT.match(line)]
