"""The shell's `test` command. None means that it cannot be told by reading."""

from collections.abc import Callable, Sequence

from pullwright.detection.shell.words import is_plain, late

Exists = Callable[[str], bool | None]


def holds(words: Sequence[str], exists: Exists) -> bool | None:
    for operators, decisive in ((("||", "-o"), True), (("&&", "-a"), False)):
        if at := next((at for at, word in enumerate(words[:40]) if word in operators), 0):
            both = (holds(words[:at], exists), holds(words[at + 1 : 40], exists))
            return decisive if decisive in both else None if None in both else not decisive
    match words:
        case ["!", *rest] if len(rest) < 4:
            return None if (found := holds(rest, exists)) is None else not found
        case [left, "=" | "==" | "!=" | "-eq" | "-ne" as operator, right]:
            same = matches(left, right)
            return None if same is None else same == (operator not in ("!=", "-ne"))
        case _ if not all(map(is_plain, words)):
            return None
        case []:
            return False
        case [word] | ["-n", word]:
            return bool(word)
        case ["-z", word]:
            return not word
        case ["-e" | "-f" | "-d" | "-x" | "-r" | "-s", path]:
            return exists(path)
    return None


def matches(value: str, pattern: str) -> bool | None:
    """Of a pattern's signs, only `*` is understood."""
    first, *rest = parts = pattern.split(late("*"))
    if not all(map(is_plain, [value, *parts])):
        return None
    if not rest or not value.startswith(first):
        return value == pattern
    value = value.removeprefix(first)
    for part in filter(None, rest[:-1]):
        _, found, value = value.partition(part)
        if not found:
            return False
    return value.endswith(rest[-1])
