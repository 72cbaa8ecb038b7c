"""Expands a shell's words as far as that can be done by reading.

A value is text with two kinds of marks: `UNKNOWN` stands for what only the forge knows, and `late` wraps shell code
that is left for the sandbox to expand, such as `$HOME`.
"""

import re
import shlex
from collections.abc import Mapping

from pullwright.detection.shell.syntax import Unreadable, end_of_quote

UNKNOWN, _OPEN, _CLOSE, _SPLIT = "\ue000", "\ue001", "\ue002", "\ue003"
ROOT = "\ue004"  # the repository's folder
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL | re.ASCII)
LONGEST_VALUE = 10_000
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # Escapes in YAML and JSON can make these.
_LATE = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!]", re.ASCII)
_PARAMETER = re.compile(r"(\w+|[@*])(?:\[[@*0]\])?(?:(:?)([-=+?])(.*))?", re.DOTALL)
_OWN_FOLDER = re.compile(r"""\$\(\s*(?:dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?)\s*\)""")


def late(code: str) -> str:
    return f"{_OPEN}{code}{_CLOSE}"


def is_plain(value: str) -> bool:
    return UNKNOWN not in value and _OPEN not in value


def fields(word: str, variables: Mapping[str, str]) -> list[str]:
    """The arguments that one word becomes."""
    found = [each for each in _expand(word, variables, quoted=False, split=True).split(_SPLIT) if each]
    return found or [""] * (word[:1] in "'\"" and "@" not in word)


def value_of(word: str, variables: Mapping[str, str]) -> str:
    """The same where nothing is split, as in an assignment."""
    return _expand(word, variables, quoted=False, split=False).replace(_SPLIT, " ")


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """For text that is not shell code, and in which only variables have a meaning."""
    pattern = r"\$(?:(\w+)|\{(\w+)\})"
    return bounded(re.sub(pattern, lambda found: variables.get(found[1] or found[2], UNKNOWN), text, count=50))


def bounded(value: str) -> str:
    """`UNKNOWN` if no command could hold it."""
    return value if len(value) <= LONGEST_VALUE and not _NOT_TEXT.search(value) else UNKNOWN


def quote(value: str, root: str) -> str:
    """As one word of a command. `root` is the way from where it runs to the repository's folder."""
    value = value.replace(ROOT, late('"$PWD"') + f"/{root}".removesuffix("/."))
    parts = _LATE.split(value)  # Text and code take turns.
    return "".join(part if at % 2 or not part else shlex.quote(part) for at, part in enumerate(parts)) or "''"


def as_setting(value: str) -> str | None:
    """As `[env]` holds it, if it can."""
    value = _LATE.sub(lambda found: found[1].strip('"') if re.fullmatch(r'"\$\w+"', found[1]) else UNKNOWN, value)
    return value.replace(ROOT, "$PWD") if is_plain(value) and "\0" not in value else None


def _expand(word: str, variables: Mapping[str, str], *, quoted: bool, split: bool) -> str:
    found, at = "", 0
    while at < len(word) and len(found) <= LONGEST_VALUE:
        start, at = at, _end_of_piece(word, at, quoted=quoted)
        mark, piece = word[start], word[start:at]
        if mark == "\\":
            piece = piece if quoted and piece[1:] not in '$`"\\' else piece[1:]
        elif len(piece) == 1:
            piece = piece if quoted else _unquoted(mark, is_first=start == 0, globs=split)
        elif mark in "$`":
            piece = _substitution(piece, variables, quoted=quoted)
            piece = _split_at_blanks(piece) if split and not quoted else piece
        else:
            piece = piece[1:-1] if mark == "'" else _expand(piece[1:-1], variables, quoted=True, split=False)
        found += piece
    return bounded(found)


def _end_of_piece(word: str, at: int, *, quoted: bool) -> int:
    """A piece is a variable, a substitution, an escape, a quoted string or one plain character."""
    if word[at] == "$" and (name := _NAME.match(word, at + 1)):
        return name.end()
    return end_of_quote(word, at) if word[at] in ("$`\\" if quoted else "$`\\'\"") else at + 1


def _unquoted(character: str, *, is_first: bool, globs: bool) -> str:
    if character == "~" and is_first:
        return late('"$HOME"')
    return late(character) if globs and character in "*?" else character


def _split_at_blanks(value: str) -> str:
    parts = _LATE.split(value)  # Text and code take turns.
    return "".join(late(each) if at % 2 else re.sub(r"\s+", _SPLIT, each) for at, each in enumerate(parts))


def _substitution(piece: str, variables: Mapping[str, str], *, quoted: bool) -> str:
    if piece in ("$(pwd)", "`pwd`"):
        return variables.get("PWD", UNKNOWN)
    if piece == "$(git rev-parse --show-toplevel)":
        return ROOT
    if _OWN_FOLDER.fullmatch(piece):
        return variables.get("0", UNKNOWN).rpartition("/")[0] or UNKNOWN
    if piece.startswith(("$(", "`")):
        # Its variables would be unset by the time that it runs.
        is_whole = "$" not in piece[1:] and is_plain(piece) and ROOT not in piece
        return late(f'"{piece}"' if quoted else piece) if is_whole else UNKNOWN
    if not (parameter := _PARAMETER.fullmatch(piece[2:-1] if piece[1] == "{" else piece[1:])):
        return UNKNOWN
    name, colon, operator, word = parameter.groups()
    value = variables.get(name)
    is_set = bool(value) if colon else value is not None
    if (operator == "+" and is_set) or (operator in ("-", "=") and not is_set):
        try:
            return value_of(word, variables)
        except Unreadable:
            return UNKNOWN
    return "" if operator == "+" else value or ""


def as_list(values: list[str]) -> str:
    """The value of an array, or of `$@`."""
    return bounded(_SPLIT.join(values))
