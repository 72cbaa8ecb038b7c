"""Reads a Makefile: its rules, and what a target comes to run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pullwright.core.files import Files

NAMES = ("GNUmakefile", "makefile", "Makefile")
LONGEST_EXPANSION = 4000
MOST_TARGETS = 200
# A rule's targets, prerequisites and recipe. The look-ahead rules out `test := value`.
_RULE = re.compile(
    r"(?m)^([^\s:=][^:=\n]*+):(?!:*=):?([^\n;]*+);?(.*+(?>(?:\n++(?:\t|ifn?(?:eq|def)\b|else\b|endif\b).*+)*))"
)
_VARIABLE = re.compile(r"(?m)^(?:export |override )?([\w.-]++)[ \t]*+[:?]{0,2}=[ \t]*+(.*)")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]++)[)}]")


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, files: Files) -> None:
        included = "\n".join(map(files.text, files.matching(r"(?:[^/]+/)?[^/]+\.mk")))
        self.text = re.sub(r"(?m)(?:^|(?<=\s))#.*", "", f"{text_of(files)}\n{included}".replace("\\\n", " "))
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
            recipe = [
                self._expanded(line).replace("$@", target).replace("$*", target).lstrip("@+- ") for line in rule.recipe
            ]
            others = [word for each in rule.prerequisites for word in self._expanded(each).split()]
            others += [
                word for line in recipe for call in re.findall(r"\bmake ([^;&|]*)", line) for word in call.split()
            ]
            fresh = [name for name in dict.fromkeys(others) if name in self.rules and name not in waiting]
            waiting += fresh[: max(0, MOST_TARGETS - len(waiting))]
            lines += filter(None, recipe)
        return lines

    def _expanded(self, text: str) -> str:
        for _ in range(4):
            text = _REFERENCE.sub(lambda found: self._value(found), text[:LONGEST_EXPANSION])
        return text

    def _value(self, reference: re.Match[str]) -> str:
        return self._variables.get(reference[1], "")[:500] if reference[1] else reference[0]


def text_of(files: Files) -> str:
    return files.text(next(filter(files.has, NAMES), "Makefile"))


def rules_behind(commands: str, makefile: str) -> list[str]:
    """The rules and variables that the commands' targets depend on, as written, and what acts on every rule."""
    if not re.search(r"\bmake\b", commands):
        return []
    blocks = [block.strip() for block in re.split(r"\n(?![\t\n])", re.sub(r"(?m)^#.*\n|\\\n", "", makefile))]
    heads = [(set(re.split(r"[:=]", block)[0].rstrip("?+ ").split()), block) for block in blocks if block]
    wanted = {*re.findall(r"[\w./-]+", commands), "SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", "include", "export"}
    for _ in range(MOST_TARGETS):
        rules = [block for names, block in heads if names & wanted or "%" in names]
        # `test` is the name of a folder too, but a list of sources is no part of how the tests are run.
        rules = [rule for rule in rules if not re.match(r"(?i)(?=\w*(?:SRC|SOURCE|OBJ|HEADER))\w++\s*[:+?]?=", rule)]
        if (words := set(re.findall(r"[\w./-]+", " ".join(rules)))) <= wanted:
            break
        wanted |= words
    return rules
