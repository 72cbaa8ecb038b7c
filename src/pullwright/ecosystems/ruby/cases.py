"""The tests in a Ruby file, named as the hooks name them."""

import re
from dataclasses import replace

from pullwright.ecosystems.cases import Case, CaseReader

_READER = CaseReader(
    start=r"(?<![^ \t\n])(?P<name>def test_\w*+[?!]?"
    r"|(?:[xf]?(?:it|specify|example|scenario)|test)[ (]\s?(?P<q>['\"]).{1,300}?(?<!\\)(?P=q)"
    r"|[xf]?(?:it|specify) (?=\{|do\b))",
    assertion=r"\b(?:assert|refute|flunk)|\bexpect\b|\bis_expected\b|\bshould(?:_not)?\b(?! \w+ \w)|\.(?:must|wont)_\w",
    skip=r"(?m)^[ \t]*+(?:skip|pending|pend|omit(?:_if|_unless)?)\b(?!\s*[=.])|\Ax(?:it|specify|example|scenario)\b"
    r"|, (?::(?:skip|pending)\b|(?:skip|pending): )",
    closing=r"end\b|\}",
)


def read(path: str, text: str) -> list[Case]:
    return [_named(_one_line(case)) for case in _READER(path, text)]


def _one_line(case: Case) -> Case:
    """An example that ends on its first line has no closing line, and would take in what follows it."""
    first = case.source.partition("\n")[0].rstrip()
    if not re.search(r"(?:\}|\bend)$", first):
        return case
    return _READER.case(case.path, case.name, first, first.removeprefix(case.name.strip()))


def _named(case: Case) -> Case:
    word, title = re.split(r"[ (]\s?", case.name, maxsplit=1)
    if word == "def":
        return replace(case, name=title)
    if not title:
        first, _, rest = case.source.partition("\n")
        title = rest.partition("\n")[0] if re.search(r"(?:\bdo|\{)\s*$", first) else first
        return replace(case, name=" ".join(title.split()))
    words = re.sub(r"\\(['\"])", r"\1", title[1:-1]).split()
    return replace(case, name="_".join(["test", *words]) if word == "test" else " ".join(words))
