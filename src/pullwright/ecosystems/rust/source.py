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

# An item at the top level that only tests compile: a module, a helper, an import, or a test outside any module.
_TEST_ITEM = re.compile(
    rb"(?m)^(?:#\[(?!cfg\((?:all\()?test\b|(?:\w+::)?test\b).*+\n){0,8}"
    rb"#\[(?:cfg\(test\)|cfg\(all\(test\b[^\]\n]*+|(?:\w+::)?test\b[^\]\n]*+)\]\s*+(?:#\[[^\]\n]*+\]\s*+){0,20}"
    rb"(?:(?:pub(?:\(\w+\))? )?(?:async )?(?:mod|fn) .*\{[ \t\r]*+\n"
    rb"(?:(?!#\[(?:cfg\((?:all\()?|\w+::)?test\b).*+\n)*?\}|(?:pub )?(?:mod|use) .*;)[ \t\r]*+$\n?"
)
_COMMENT = re.compile(r"\s*(?://|/\*.*\*/\s*$|$)")


def halves(content: bytes) -> tuple[bytes, bytes]:
    return _TEST_ITEM.sub(b"", content), b"".join(_TEST_ITEM.findall(content))


def without_comments(text: str) -> list[list[str]]:
    """A line that starts with a star is a dereference."""
    return [line.split() for line in text.splitlines() if not _COMMENT.match(line)]
