"""A command's words as they are written, so that those which we pass on keep their quotes, patterns and variables."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

_WORD = re.compile(r"""(?>(?:\$\([^()]*+\)|[^\s'"\\]|\\.|'[^']*+'|"(?>(?:[^"\\]|\\.)*)")+)""", re.DOTALL)
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")


def split(command: str) -> list[str]:
    """Nothing if a quote is left open."""
    return [] if _WORD.sub("", command).strip() else _WORD.findall(command)


def plain(word: str) -> str:
    """Without its quotes."""
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def variables_and_rest(words: Sequence[str]) -> tuple[list[str], list[str]]:
    count = next((index for index, word in enumerate(words) if not _VARIABLE.match(word)), len(words))
    return list(words[:count]), list(words[count:])


def around_dashes(words: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """The words before `--`, and those after it without their quotes."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], list(map(plain, words[end + 1 :]))


@dataclass(frozen=True)
class Arguments:
    options: list[tuple[str, str]]  # each with its value as written, or with ""
    rest: list[str]

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [plain(value) for name, value in self.options if name in names]

    def only(self, names: Collection[str]) -> list[str]:
        return [word for option in self.options if option[0] in names for word in option if word]


def parse(words: Sequence[str], with_value: Collection[str], *, until_first: bool = False) -> Arguments:
    """All after `--` is left as it is. With `until_first`, so is all from the first word that is no option."""
    options, rest, waiting = [], list[str](), iter(words)
    for word in waiting:
        text = plain(word)
        name, equals, value = text.partition("=")
        if text == "--":
            rest += waiting
        elif not text.startswith("-"):
            rest += [word, *(waiting if until_first else ())]
        elif text in with_value:
            options.append((text, next(waiting, "")))
        elif text[:2] in with_value:
            options.append((text[:2], _tail(word, text[:2], text[2:].removeprefix("="))))
        else:
            options.append((name, _tail(word, name, value) if equals else ""))
    return Arguments(options, rest)


def _tail(word: str, name: str, value: str) -> str:
    return word[len(name) :].removeprefix("=") if word.startswith(name) else shlex.quote(value)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())
