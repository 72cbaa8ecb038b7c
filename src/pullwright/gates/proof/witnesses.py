"""A witness is a test that fails without the change, passes with it, and asserts something."""

import asyncio
import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from pullwright.core.repository.change import Version
from pullwright.ecosystems import grammar_of, is_import, of_source, syntax
from pullwright.ecosystems.cases import Case, without_trivial
from pullwright.ecosystems.reports.report import leaf_of
from pullwright.gates.proof.sides import Sides, cases_in
from pullwright.repo.mirrors.mirror import Mirror

MOST_NAMES = 100
MOST_HELPERS = 20  # files
_DEFINES = "def|function|fn|func|fun|void|const|macro_rules!|define"
# Wider than any ecosystem's own pattern, since a right test must not be refused for an unusual way to assert.
_ASSERTS = re.compile(
    r"(?i)assert|expect(?!ed|ation)|expected ?= ?\w+\.class|expectedexception|should(?!skip|_(?!panic)\w+\b(?!\())"
    r"|refute|\b(?:require|must)\w*\.|\b(?:check|verify|ensure|compare|snapshot|golden)\w*!?\s?\("
    r"|\b(?:(?:t|st|tt)\.|(?:s|suite)\.(?=(?-i:[A-Z])))(?!test|end|plan|log|skip|pass|run|parallel|helper|cleanup|setenv|tempdir)\w+\("
    r"|\bs\.(?:(?:not|deep|strict)*equals?|same|ok|notok|throws)\("
    r"|(?:(?<!\.)\b\w+|\b(?:tc|tt|test)\.\w+|\.(?-i:[A-Z])\w*)\(t,"
    r"|\b(?:fail(?:now|f|_?with|_?if|_?unless)?|panic\w*)(?:!?\(| (?!=))|(?-i:\b(?:raise|throw)\b)"
    r"|\.(?:raises|warns|match_snapshot|unwrap_err)\b|\bfind(?:All)?By\w+\("
)
_READS = re.compile(r"(?i)open\b|read|include_|file_get|\b(?:cat|grep)\b")
_NOT_CODE = re.compile(
    r"""(?m)(?s:("{3}|'{3}|`).*?\1|(?<!\S)/\*.*?(?:\*/|\Z))"""  # strings and comments of several lines
    r"""|"[^"\n]*"|'[^'\n]*'|(?<!\S)(?:#(?![\[\w])|//).*|^[ \t]*\* .*"""
)


class Assertions:
    """Tells which of a change's tests assert something, themselves or through the tests' own functions."""

    def __init__(self, sides: Sides, helpers: Iterable[Version] = ()) -> None:
        """`helpers` are further test files, whose functions the tests may call."""
        self._sides = sides
        self._shared = {name: body for each in helpers for name, body in _functions(each).items()}
        self._own = {file.path: _functions(self._half(file.new, tests=True)) for file in sides.tests if file.new}

    def asserting(self, tests: Sequence[str]) -> list[str]:
        """Those of the tests that are not known to assert nothing."""
        changed = {case.leaf for case in self._sides.changed_cases}
        empty = changed - {case.leaf for case in self._sides.changed_cases if self.asserts(case)}
        if not any(leaf_of(test) in changed for test in tests) and self._only_gain_empty_tests():
            return []  # Their runner names a whole file or program as one test.
        return [test for test in tests if leaf_of(test) not in empty]

    def asserts(self, case: Case) -> bool:
        is_example = "// Output:" in case.source  # Its runner compares what it prints.
        return bool(case.assertions) or is_example or self._in(case.source.replace(case.leaf, "", 1), case.path)

    @cached_property
    def _under_test(self) -> set[str]:
        """The changed files' own functions. To call one is no assertion, though it is named `check_input`."""
        names = (name for file in self._sides.code[:MOST_HELPERS] for name in _functions(self._half(file.new)))
        return {name for name in names if not re.match("(?i)assert|expect", name)}

    def _half(self, version: Version | None, *, tests: bool = False) -> Version | None:
        """Only the code, or only the tests, of a file that holds both."""
        if not (version and version.content and (ecosystem := of_source(version.path))):
            return version
        halves = ecosystem.halves(version.content)
        return version if self._sides.is_test(version.path) else replace(version, content=halves[tests])

    def _only_gain_empty_tests(self) -> bool:
        sources = [file for file in self._sides.tests if file.new and grammar_of(file.path)]
        gains = (self._own[file.path].keys() - _functions(file.old).keys() for file in sources)
        if len(sources) < len(self._sides.tests) or not any(gains):
            return False
        had = sum(len(case.assertions) for file in sources for case in cases_in(file.path, file.old_text))
        have = sum(len(case.assertions) for file in sources for case in cases_in(file.path, file.new_text))
        return have <= had and not any(self._in("\n".join(file.added_lines), file.path) for file in sources)

    def _in(self, text: str, path: str) -> bool:
        functions, waiting, seen = ChainMap(self._own[path], self._shared), [text], set[str]()
        while waiting:
            lines = _NOT_CODE.sub("", waiting.pop()).splitlines()
            code = "\n".join(map(without_trivial, lines))
            if _ASSERTS.search(re.sub(r"\w+", lambda word: "" if word[0] in self._under_test else word[0], code)):
                return True
            called = {name for name in re.findall(r"\w+", code) if name in functions} - seen
            seen |= called
            waiting += [functions[name] for name in called]
        return False


async def read_assertions(sides: Sides, mirror: Mirror) -> Assertions:
    """With the other test files that define what a test calls, if it has no assertion in its own file."""
    alone = await asyncio.to_thread(Assertions, sides)
    unclear = (case for case in sides.changed_cases if not alone.asserts(case))
    called = (name for case in unclear for name in re.findall(r"(\w{3,80})!?\(", case.source, re.ASCII))
    if not (names := await asyncio.to_thread(set[str], called)):
        return alone
    pattern = rf"\b({_DEFINES}) +\*?({'|'.join(sorted(names)[:MOST_NAMES])})\b"
    paths = list(dict.fromkeys(path for path, _ in await mirror.grep(sides.commit, pattern) if sides.is_test(path)))
    contents = (await mirror.files(sides.commit, also=paths[:MOST_HELPERS])).contents if paths else {}
    helpers = [Version(path, "", "", contents[path]) for path in paths if path in contents]
    return await asyncio.to_thread(Assertions, sides, helpers)


def read_the_source(sides: Sides) -> bool:
    """Whether the new lines of a test file open a changed source file by its name."""
    names = [file.path.rpartition("/")[2] for file in sides.code if of_source(file.path)][:100]
    added = ([line for line in file.added_lines if not is_import(file.path, line)] for file in sides.tests)
    return any(_READS.search(text) and any(name in text for name in names) for text in map("\n".join, added))


def _functions(version: Version | None) -> dict[str, str]:
    """The body of each, by its name."""
    grammar = grammar_of(version.path) if version else None
    if not (version and version.content and grammar and len(version.content) <= syntax.LARGEST_PARSED):
        return {}
    source, found = syntax.Source(grammar, version.content), dict[str, str]()
    for node in source.within(source.root):
        is_macro = node.type in ("macro_definition", "preproc_function_def")
        if (syntax.is_function(node) or is_macro) and (name := syntax.name_of(node)):
            body = source.text(node.child_by_field_name("body") or node)
            found[source.text(name)] = f"{found.get(source.text(name), '')}\n{body}"
    return found
