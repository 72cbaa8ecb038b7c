"""Reads a simple shell command, and writes those that formatters share."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

_VARIABLES = re.compile(r"""\s*+(?:env\s++)?(?>(?:\w++=(?>(?:"[^"]*+"|'[^']*+'|[^\s"'])*)\s++)*)""")
_SUBSTITUTION = r"\$\((?>(?:[^()]|\([^()]*+\))*)\)|`[^`]*+`"
_WORD = re.compile(
    rf"""(?s)\s*+((?>(?:{_SUBSTITUTION}|[^\s'"\\]|\\.|'[^']*+'|"(?>(?:{_SUBSTITUTION}|[^"\\]|\\.)*)")+))"""
)
_SIMPLE = re.compile(r"""(?>(?:'[^']*+'|"[^"]*+"|[<>]&|[^;&|()\n])+)""")
_BEFORE_THE_PROGRAM = re.compile(r"(?>(?:(?:if|then|else|elif|do|exec|sudo|time|env|[!{]|\w+=\S*)\s+)*)")


def simple_commands(script: str) -> list[str]:
    """Roughly: those of every branch and subshell, each from its program's name on."""
    found = (each.strip() for each in _SIMPLE.findall(script.replace("\\\n", " ")))
    return list(filter(None, (_BEFORE_THE_PROGRAM.sub("", each, count=1) for each in found)))


def without_variables(command: str) -> str:
    return re.sub(r"""^(?>(?:\w+=(?>(?:'[^']*+'|"[^"]*+"|[^\s'"])*) +)+)""", "", command)


class _Expanding(str):
    """A word with a variable, a substitution or a glob, whose meaning would be lost if it were quoted anew."""

    written: str


def joined(words: Iterable[str]) -> str:
    """As a command. Each word is quoted, but for those of an `Invocation` that the shell was meant to expand."""
    return " ".join(word.written if isinstance(word, _Expanding) else shlex.quote(word) for word in words)


def _split(text: str) -> list[str]:
    """Raises ValueError if a quote is left open."""
    words, at = list[str](), 0
    while found := _WORD.match(text, at):
        word, at = " ".join(shlex.split(found[1])), found.end()
        if re.search(r"[$`*?]", found[1]) and found[1] != shlex.quote(word):
            words.append(expanding := _Expanding(word))
            expanding.written = found[1]
        else:
            words.append(word)
    if text[at:].strip():
        raise ValueError("a quote is left open")
    return words


@dataclass(frozen=True)
class Invocation:
    variables: str  # as they were written before it, with a space after them
    words: tuple[str, ...]  # without their quotes. There are none if it cannot be read.

    @classmethod
    def of(cls, command: str) -> "Invocation":
        start = found.end() if (found := _VARIABLES.match(command)) else 0
        try:
            return cls(command[:start].lstrip(), tuple(_split(command[start:])))
        except ValueError:
            return cls("", ())

    @classmethod
    def of_literal(cls, text: str) -> "Invocation":
        """For text that no shell would have read, such as an action's input. Nothing in it will be expanded."""
        return cls("", tuple(map(str, cls.of(text).words)))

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
