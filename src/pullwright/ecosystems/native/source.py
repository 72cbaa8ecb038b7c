"""Reads the tests in C, C++ and shell source."""

import re

from pullwright.ecosystems.cases import Case, CaseReader

_SHELL = CaseReader(
    start=r"""^@test ["'](?P<name>.{1,300}?)["'] \{""",
    assertion=r"\bassert|\bexpect\b|exit\(? ?1|^\[\[? |^(?:test|grep|diff|cmp|check\w*|expect\w*|verify\w*) ",
    skip=r"(?m)^[ \t]*+skip\b",
    scripts=True,
)
_ASSERTION = r"\b(?:\w{1,20}_)?assert|\b(?:[A-Z]{1,20}_){0,3}(?:ASSERT|EXPECT|REQUIRE|CHECK)\w*+ ?\("
_SKIP = r"\bDISABLED_|\b(?:GTEST_SKIP|SKIP|TEST_IGNORE\w*)\("
_GOOGLETEST = CaseReader(
    start=r"^(?:TYPED_)?TEST(?:_[FP])?\((?P<name>\w++, ?\w++)\)", assertion=_ASSERTION, skip=_SKIP, closing=r"\}"
)
# Catch2 and doctest. A file with a `main` of its own is one test as a whole.
_OTHERS = CaseReader(
    start=r'^(?:TEST_CASE|SCENARIO)\("(?P<name>[^"\n]{1,300})"',
    assertion=_ASSERTION,
    skip=_SKIP,
    closing=r"\}",
    scripts=True,
)


def is_shell(path: str) -> bool:
    return path.endswith((".sh", ".bash", ".bats"))


def cases(path: str, text: str) -> list[Case]:
    if is_shell(path):
        return _SHELL(path, text)
    # As GoogleTest and CTest name them: Suite.Name.
    found = [
        Case(path, re.sub(r", ?(?:DISABLED_)?", ".", case.name), case.source, case.body, case.assertions, case.skips)
        for case in _GOOGLETEST(path, text)
    ]
    return found or _OTHERS(path, text)


def without_comments(path: str, text: str) -> list[list[str]]:
    """In C, `# define` and `*pointer` are code. In a script, so is a pattern such as `*)`."""
    if is_shell(path):
        code = re.sub(r"(?m)^[ \t]*+#(?!!).*", "", text)
    else:
        code = re.sub(r"(?ms)^[ \t]*+(?://[^\n]*|/\*.*?(?:\*/|\Z))", "", text)
    return [line.split() for line in code.splitlines() if line.strip()]
