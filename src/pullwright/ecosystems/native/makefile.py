"""Reads a Makefile: its rules, and what a target comes to run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Edit

NAMES = ("GNUmakefile", "makefile", "Makefile")
LONGEST_EXPANSION = 4000
MOST_TARGETS = 200
# A rule's targets, prerequisites and recipe. The look-ahead rules out `test := value`.
_RULE = re.compile(
    r"(?m)^([^\s:=][^:=\n]*+):(?!:*=):?([^\n;]*+);?(.*+(?>(?:\n++(?:\t|ifn?(?:eq|def)\b|else\b|endif\b).*+)*))"
)
_VARIABLE = re.compile(r"(?m)^(?:export |override )?([\w.-]++)[ \t]*+[:?]{0,2}=[ \t]*+(.*)")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]++)[)}]")
_COMPILER = re.compile(r"\$[({](?:CC|CXX|AR)[)}]")


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, files: Files) -> None:
        self.text = re.sub(r"(?m)(?:^|(?<=\s))#.*", "", with_included(files).replace("\\\n", " "))
        self._variables = {"MAKE": "make", "CARGO": "cargo", "GO": "go"} | dict(_VARIABLE.findall(self.text)[::-1])
        self.rules: dict[str, Rule] = {}
        for targets, prerequisites, recipe in _RULE.findall(self.text):
            for target in targets.split()[:MOST_TARGETS]:
                rule = self.rules.setdefault(target, Rule())
                rule.prerequisites += [] if "=" in prerequisites else prerequisites.split()[:MOST_TARGETS]
                rule.recipe += [line.strip() for line in re.findall(r"(?m)(?:\A|^\t)(.+)", recipe)[:MOST_TARGETS]]

    @property
    def default(self) -> str:
        first = next((name for name in self.rules if not name.startswith(".") and "%" not in name), "")
        return self._variables.get(".DEFAULT_GOAL", first).strip()

    def commands(self, targets: Iterable[str]) -> list[str]:
        """The recipes of the targets and of all that they lead to, with plain variables expanded."""
        waiting, lines = list(targets), list[str]()
        for target in waiting:
            rule = self.rules.get(target) or self.rules.get("%") or Rule()
            expanded = map(self._expanded, rule.recipe)
            recipe = [line.replace("$@", target).replace("$*", target).lstrip("@+- ") for line in expanded]
            others = [word for each in rule.prerequisites for word in self._expanded(each).split()]
            calls = (call for line in recipe for call in re.findall(r"\bmake ([^;&|]*)", line))
            others += " ".join(calls).split()
            fresh = [name for name in dict.fromkeys(others) if name in self.rules and name not in waiting]
            waiting += fresh[: max(0, MOST_TARGETS - len(waiting))]
            lines += filter(None, recipe)
        return lines

    def in_turn(self, goals: Iterable[str]) -> list[str] | None:
        """The recipes' lines in the order in which they run, less those of prerequisites that build a file.

        None if a goal has no rule, or if one of make's functions may stand for more lines.
        """
        lines: list[str] = []
        seen: set[str] = set()

        def visit(target: str, *, is_goal: bool) -> bool:
            if target in seen or target not in self.rules:
                return target in seen or not is_goal
            seen.add(target)
            rule = self.rules[target]
            if not is_goal and any(re.search(r"-o ?\$[({]?@", each) for each in rule.recipe):
                return True
            needed = " ".join(map(self._expanded, rule.prerequisites))
            if len(seen) > MOST_TARGETS or not all(visit(each, is_goal=False) for each in needed.split()):
                return False
            recipe = [self._expanded(_COMPILER.sub("cc", line)).lstrip("@+- ") for line in rule.recipe]
            lines.extend(line.replace("$$", "$") for line in recipe)
            return not any(re.search(r"(?<!\$)\$[({](?:foreach|call|eval) ", each) for each in [needed, *recipe])

        return lines if all(visit(goal, is_goal=True) for goal in goals) else None

    def _expanded(self, text: str) -> str:
        for _ in range(4):
            text = _REFERENCE.sub(lambda found: self._value(found), text[:LONGEST_EXPANSION])
        return text

    def _value(self, reference: re.Match[str]) -> str:
        return self._variables.get(reference[1], "")[:500] if reference[1] else reference[0]


def with_included(files: Files) -> str:
    """The Makefile's text, and that of the files that it is likely to include."""
    names = [files.first(NAMES) or "Makefile", *files.matching(r"(?:[^/]+/)?[^/]+\.mk")]
    return "\n".join(map(files.text, names))


def changes_a_rule(edit: Edit) -> bool:
    """An included file may define what a rule in another file uses, so the words of all reached rules count."""
    includes = " ".join(re.findall(r"(?m)^[-s]?include .*", edit.reached))
    # One may be included through a variable, a pattern or another.
    may_be_included = bool(includes) and edit.name.endswith((".mk", ".make", ".mak"))
    is_named = edit.name in re.split(r"[\s/]", f"{includes} {_given(edit.commands)}")
    if not (edit.name in NAMES or may_be_included or is_named):
        return False
    old, new = (rules_behind(edit.reached, text) for text in (edit.file.old_text, edit.file.new_text))
    return old != new


def _given(commands: str) -> str:
    return " ".join(re.findall(r"(?<= )(?:-f |--(?:make)?file[ =])(\S+)", commands))


def rules_behind(commands: str, makefile: str) -> list[str]:
    """The rules and variables that the commands' targets depend on, as written, and what acts on every rule."""
    if not re.search(r"\bmake\b", commands):
        return []
    blocks = [block.strip() for block in re.split(r"\n(?![\t\n])", re.sub(r"(?m)^#.*\n|\\\n", "", makefile))]
    heads = [(set(re.split(r"[:=]", block)[0].rstrip("?+ ").split()), block) for block in blocks if block]
    wanted = {*re.findall(r"[\w./-]+", commands), "SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", "export"}
    wanted |= {"include", "-include", "sinclude"}
    for _ in range(MOST_TARGETS):
        rules = [block for names, block in heads if names & wanted or "%" in names]
        # `test` is the name of a folder too, but a list of sources is no part of how the tests are run.
        rules = [rule for rule in rules if not re.match(r"(?i)(?=\w*(?:SRC|SOURCE|OBJ|HEADER))\w++\s*[:+?]?=", rule)]
        if (words := set(re.findall(r"[\w./-]+", " ".join(rules)))) <= wanted:
            break
        wanted |= words
    return rules
