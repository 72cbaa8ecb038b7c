"""The tests in a source file, as far as reading its lines can tell."""

import re
from dataclasses import dataclass

from pullwright.ecosystems.patterns import NOTHING

_CASE = "\0"  # stands for a new test
# The names that an import binds: its words, but for keywords, strings, and the parts of a path before the last.
_BOUND = re.compile(
    r"""'[^']*+'|"[^"]*+"|\b(?:import|from|as|const|let|var|type|static|pub|use|extern|crate|include|require\w*)\b"""
    r"|\b(\w++)(?![.:\\(])"
)
_CANNOT_FAIL = re.compile(
    r"(?i)^.*\|\| true.*|\bassert\w* (?:true|1)[ ;]*$"
    r"|(?:\b|(?<=_))(?:assert|expect|require|check|t\.)"
    r"(?:[._]?(?:is)?(?:true|ok|is|that|eq|same|(?:strict|deep|are|array){0,2}equals?))?"
    r"""!? ?\((?:t, ?)?(?:true|1|(\w+), ?\1)(?:, ?["'][^"']*["'])?\)(?!\.[\w.]+\((?!(?:true|1)?\)))"""
)


@dataclass(frozen=True)
class Case:
    path: str
    name: str  # with its classes; empty for a script that is one test as a whole
    source: str
    body: str  # the same for two tests that differ only in name, layout or comments
    assertions: tuple[str, ...]
    skips: int
    called: bool = False  # by its own module, as in a script that needs no runner

    @property
    def label(self) -> str:
        return f"{self.path}::{self.name}" if self.name else self.path

    @property
    def leaf(self) -> str:
        return self.name.rpartition("::")[2]


@dataclass(frozen=True)
class CaseReader:
    """For a language in which a test ends at a closing line that is indented no deeper than its first."""

    assertion: str
    skip: str = NOTHING
    start: str = NOTHING  # from the test's first attribute to its name, which is in the group `name`
    closing: str = r"[})]"
    scripts: bool = False  # whether a file with assertions and no test is one test as a whole

    def __call__(self, path: str, text: str) -> list[Case]:
        starts = list(re.finditer(self.start, text, re.MULTILINE))
        if not starts:
            whole = self.case(path, "", text, text)
            return [whole] if whole.assertions and self.scripts else []
        cases = []
        for found, limit in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=True):
            line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
            if line.lstrip().startswith(("//", "*", "/*", "# ")):
                continue
            indent = len(line) - len(line.lstrip())
            closing = re.compile(rf"(?m)^[ \t]{{0,{indent}}}(?:{self.closing}).*").search(text, found.end(), limit)
            end = closing.end() if closing else limit
            cases.append(self.case(path, found["name"], text[found.start() : end], text[found.end() : end]))
        return cases

    def case(self, path: str, name: str, source: str, body: str) -> Case:
        code = re.sub(r"(?s)(?<!\S)/\*.*?(?:(\*/)|\Z)", lambda found: "" if found[1] else found[0], body)
        lines = [" ".join(line.split()) for line in code.splitlines()]
        lines = [line for line in lines if line and not re.match(r"//|#(?!\[)", line)]
        assertions = [line for line in lines for _ in re.finditer(self.assertion, without_trivial(line))]
        skips = len(re.findall(self.skip, source))
        return Case(path, name, source.strip(), "".join("".join(lines).split()), tuple(assertions), skips)


def without_trivial(line: str) -> str:
    """Without assertions that cannot fail, such as `assert(true)` and `assertEquals(x, x)`."""
    return _CANNOT_FAIL.sub("", line)


def only_adds_cases(old_text: str, new_text: str, new_cases: list[Case], imports: str) -> bool:
    """Whether the new text is the old one with only these cases, imports and blank or comment lines put in."""
    for case in new_cases:
        new_text = new_text.replace(case.source, _CASE, 1)
    waiting, added = old_text.splitlines()[::-1], list[str]()
    used = set(re.findall(r"\w+", old_text))
    for line in new_text.splitlines():
        if waiting and line == waiting[-1] and (line.strip() or not added):
            if not _may_be_added(added, imports, used):
                return False
            added.clear()
            waiting.pop()
        elif waiting and not line.strip() and not waiting[-1].strip():
            waiting.pop()
        else:
            added.append(line.strip())
    return not any(map(str.strip, waiting)) and _may_be_added(added, imports, used)


def _may_be_added(lines: list[str], imports: str, used: set[str]) -> bool:
    """A comment or a blank line counts only beside a case or an import: elsewhere it may be inside an expected text."""
    code = [line for line in lines if line and not line.startswith(("//", "# "))]
    # An import of a name that the old tests use would give them something else to test.
    harmless = (line == _CASE or (re.match(imports, line) and used.isdisjoint(_BOUND.findall(line))) for line in code)
    return (bool(code) or not lines) and all(harmless)
