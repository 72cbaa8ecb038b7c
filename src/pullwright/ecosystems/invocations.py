"""Reads a simple shell command, and writes those that formatters share."""

import re
import shlex
from dataclasses import dataclass

_VARIABLES = re.compile(r"""\s*+(?:env\s++)?(?>(?:\w++=(?>(?:"[^"]*+"|'[^']*+'|[^\s"'])*)\s++)*)""")


@dataclass(frozen=True)
class Invocation:
    variables: str  # as they were written before it, with a space after them
    words: tuple[str, ...]  # without their quotes. There are none if it cannot be read.

    @classmethod
    def of(cls, command: str) -> "Invocation":
        start = found.end() if (found := _VARIABLES.match(command)) else 0
        try:
            return cls(command[:start].lstrip(), tuple(shlex.split(command[start:])))
        except ValueError:
            return cls("", ())

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> list[str]:
        """Its arguments that are not options. An option's value is among them when it is a word of its own."""
        return [word for word in self.words[1:] if not word.startswith("-")]

    def has(self, *options: str) -> bool:
        return any(word.partition("=")[0] in options for word in self.words[1:])

    def after(self, count: int) -> "Invocation":
        """The command that its first words start, as `bundle exec` does."""
        return Invocation(self.variables, self.words[count:])


def on_own_files(program: str, patterns: str, command: str) -> str:
    """Runs the command, if the program is installed, with those files in "$@" that match the shell's patterns."""
    pick = f'own=(); for each in "$@"; do case $each in {patterns}) own+=("./${{each#./}}");; esac; done'
    return f'{pick}; if [ ${{#own[@]}} -gt 0 ] && {program} >/dev/null 2>&1; then {command} "${{own[@]}}"; fi'
