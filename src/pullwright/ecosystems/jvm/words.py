"""Splits a command of a CI job into the parts that the readers of Maven's and Gradle's commands need."""

import re
from collections.abc import Collection
from dataclasses import dataclass

# Words keep their quotes, so that a variable in one is still expanded.
_WORD = re.compile(r"""(?>(?:[^\s"'\\]|\\.|"(?>(?:[^"\\]|\\.)*)"|'[^']*+')+)""")
_PROGRAM = re.compile(r"(?:.*/)?(?:(mvn)[wd]?|(gradle)w?)")


@dataclass(frozen=True)
class Command:
    variables: list[str]
    tool: str  # mvn or gradle
    arguments: list[str]

    def split(self, with_values: Collection[str]) -> tuple[list[str], list[str]]:
        """Its options, each with its value, and its goals or tasks."""
        options, goals, words = [], [], iter(self.arguments)
        for word in words:
            if plain(word).startswith("-") or re.match(r"\d?[<>]|\"?\$", word):
                takes_one = plain(word) in with_values or re.fullmatch(r"\d?[<>]+", word)
                options.append(f"{word} {next(words, '')}" if takes_one else word)
            else:
                goals.append(plain(word))
        return options, goals


def parse(command: str) -> Command | None:
    words = _WORD.findall(command.replace("\\\n", " "))
    start = next((at for at, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
    variables, words = words[:start], words[start:]
    words = words[1:] if words[:1] in (["sh"], ["bash"]) else words
    program = _PROGRAM.fullmatch(plain(words[0])) if words else None
    return Command(variables, program[1] or program[2], words[1:]) if program else None


def plain(word: str) -> str:
    return re.sub(r"[\"']", "", word)
