"""The tests in a Java, Kotlin, Groovy or Scala file: JUnit 3 to 5, TestNG, Spock, Kotest, ScalaTest and MUnit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pullwright.ecosystems.cases import Case, CaseReader

_SKIP = (
    r"@(?:[\w.]{0,100}\.)?(?:Disabled\w*|Enabled(?:On|If|For|In)\w*|Ignore\w*|PendingFeature|Requires)\b"
    r"|\benabled ?= ?false|\b[aA]ssum(?:e(?:[A-Z]\w*)?|ingThat) ?\(|\bSkipException\b|\bAssumptions\.abort\b"
    r"|\A(?:ignore|xtest|xit|xshould) ?\(|\"\.ignore\b"
)
_READER = CaseReader(
    assertion=r"\b(?:assert\w*|fail|verify\w*|expectThrows|should[A-Z]\w*|must[A-Z]\w*) ?[(<{]|\.andExpect\("
    r"|\bassert |\b(?:should|must)\w* |[(,] ?expected(?:Exceptions)? ?=|\bthrown\(|^(?:then|expect):",
    skip=_SKIP,
)
_TEST = re.compile(r"@(?:\w+\.)*(?:\w*Test|TestFactory|TestTemplate|Theory|Property|Example)")
_TEXT = re.compile(
    r'''(?s)//[^\n]*+|/\*.*?(?:\*/|\Z)|""".*?(?:"""|\Z)|"(?>(?:[^"\\\n]|\\.)*)"?|`[^`\n]*+`?'''
    r"|'(?>(?:[^'\\\n]|\\.){0,200})'"
)
_TOKEN = re.compile(r"""@[\w.]++|[\w$]++|"_*+"|`_*+`|'_*+'|[(){};=\n]""")
_TITLED = ("test", "it", "should", "scenario", "property", "ignore", "xtest", "xit", "xshould")
_DEEPEST = 20


@dataclass(frozen=True)
class _Owner:
    """A class, with what its annotations say of all its tests."""

    name: str = ""
    skips: int = 0
    all_public: bool = False  # TestNG's @Test on a class
    depth: int = 0


def cases(path: str, text: str) -> list[Case]:
    source = _Source(path, text)
    return list(source.members(0, len(source.words), _Owner()))


def _blank(found: re.Match[str]) -> str:
    """Comments and the insides of strings hold no code. Every position stays as it is."""
    text = found[0]
    return " " * len(text) if text[0] == "/" or len(text) < 2 else text[0] + "_" * (len(text) - 2) + text[0]


class _Source:
    def __init__(self, path: str, text: str) -> None:
        self._path, self._text, self._code = path, text, _TEXT.sub(_blank, text)
        self._tokens = list(_TOKEN.finditer(self._code))
        self.words = [*(token[0] for token in self._tokens)]
        self._closing: dict[int, int] = {}
        opened = []
        for index, word in enumerate(self.words):
            if word in ("(", "{"):
                opened.append(index)
            elif word in (")", "}") and opened:
                self._closing[opened.pop()] = index

    def members(self, at: int, end: int, owner: _Owner) -> Iterator[Case]:
        """Those among the tokens from `at` to `end`."""
        first, marked, declared = None, False, ""  # of the declaration that is being read
        while at < end and owner.depth < _DEEPEST:
            word, last = self.words[at], self._closing.get(at, at)
            first = at if first is None and word != "\n" else first
            ended = word in (";", "=", "{") or (word == "\n" and self._ends_a_statement(first, at, declared))
            if word[0] == "@":
                marked = marked or bool(_TEST.fullmatch(word))
            elif word in ("class", "object", "interface", "trait"):
                declared = self._word(at + 1)
            elif first is not None and not declared and (test := self._test_at(first, at, marked, owner)):
                name, last = test
                yield self._case(first, at, last, name, owner)
                ended = True
            elif first is not None and word in ("(", "{") and (declared or not self._path.endswith(".java")):
                # Kotest's tests are in the argument of a constructor.
                yield from self.members(at + 1, last, self._inner(owner, declared, first, at, marked))
            if ended:
                first, marked, declared = None, False, ""
            at = last + 1

    def _ends_a_statement(self, first: int | None, at: int, declared: str) -> bool:
        """Outside Java, imports and calls have no semicolon."""
        return first is not None and not (declared or self._path.endswith(".java") or self.words[first][0] == "@")

    def _inner(self, owner: _Owner, declared: str, first: int, at: int, marked: bool) -> _Owner:
        if not declared:
            return replace(owner, depth=owner.depth + 1)
        header = self._code[self._tokens[first].start() : self._tokens[at].start()][:2000]
        name = f"{owner.name}::{declared}" if owner.name else declared
        testng = marked and bool(re.search(r"@(?:org\.testng\.annotations\.)?Test\b", header))
        return _Owner(name, owner.skips + len(re.findall(_SKIP, header)), testng, owner.depth + 1)

    def _test_at(self, first: int, at: int, marked: bool, owner: _Owner) -> tuple[str, int] | None:
        """The name and the last token of the test that is named by the token `at`."""
        word, following, before = self.words[at], self._word(at + 1), self._word(at - 1)
        if word[0] in "({;=\n)}":
            return None
        if self._path.endswith((".kt", ".scala")) and not marked and at == first:
            if word in _TITLED and following == "(" and self._word(at + 2)[:1] == '"':
                return self._title(at + 2), self._end(at + 1)
            if word[0] == '"' and following in ("{", "in", "ignore"):
                return self._title(at), self._end(at + 1)
        if following != "(":
            return None
        public = before == "void" and self._word(at - 2) == "public"
        junit3 = public and word.startswith("test") and self._word(at + 2) == ")"
        testng = public and owner.all_public and self.words[first][0] != "@"
        spock = before in ("def", "void") and word[0] in "\"'"
        return (self._title(at), self._end(at + 1)) if marked or junit3 or testng or spock else None

    def _end(self, at: int) -> int:
        """The last token of a body: a block, or Kotlin's expression after `=`."""
        is_expression = False
        while at < len(self.words) - 1:
            word, at = self.words[at], self._closing.get(at, at)
            if word in (";", "}") or (word == "{" and not is_expression):
                return at - (word == "}")
            if word == "\n" and is_expression and self._word(at - 1) != "=":
                return at - 1
            is_expression = is_expression or word == "="
            at += 1
        return len(self.words) - 1

    def _case(self, first: int, at: int, last: int, name: str, owner: _Owner) -> Case:
        start, end = self._tokens[first].start(), self._tokens[last].end()
        source = self._text[start:end]
        # An annotation's arguments, such as the exception that it expects or its cases, belong to the test.
        body = source.replace(name, "", 1) if self.words[at] in _TITLED else self._without(at, start, end)
        case = _READER.case(self._path, f"{owner.name}::{name}" if owner.name else name, source, body)
        return replace(case, skips=case.skips + owner.skips)

    def _without(self, at: int, start: int, end: int) -> str:
        return f"{self._text[start : self._tokens[at].start()]} {self._text[self._tokens[at].end() : end]}"

    def _title(self, at: int) -> str:
        return self._text[self._tokens[at].start() : self._tokens[at].end()].strip("\"'`")

    def _word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""
