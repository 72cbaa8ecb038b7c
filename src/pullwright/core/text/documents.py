"""Files that a person wrote for us. Each reads as it was meant, or is refused with the line and the fix."""

import re
import tomllib
from collections.abc import Callable
from typing import Any

from pullwright.core.errors import UsageError
from pullwright.core.text.plain import decode

LARGEST_DOCUMENT = 2 << 20
DEEPEST = 100  # tables and lists within each other
TOO_DEEP = f"it is nested more than {DEEPEST} deep"
# tomllib takes quadratic time and memory over the parts of a key.
_DEEP_KEY = re.compile(rf"""(?>\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{DEEPEST}}}""")
_TOML_HINTS = {
    "[\u201c\u201d\u2018\u2019]": 'Write its curly quotes as plain ones (").',
    "[\u00a0\u200b\u3000\ufeff]": "It holds a no-break or invisible space. Type the line again.",
    "^```": "Remove the lines of backticks that were copied with it.",
    r'"[^"]*\\': "Within double quotes, write a backslash twice.",
}


def document(data: bytes, source: str) -> str:
    """Bytes that are not UTF-8 are replaced, which does no harm in a comment. See `check_encoding`."""
    if len(data) > LARGEST_DOCUMENT:
        raise too_large(source)
    text = decode(data).replace("\r", "\n").lstrip("\ufeff")
    if "\0" in text:
        raise UsageError(f"{source} is not text, or is UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8.")
    return text


def too_large(source: str) -> UsageError:
    return UsageError(f"{source} is over {LARGEST_DOCUMENT >> 20} MB. Shorten it.")


def check_encoding(data: bytes, source: str) -> None:
    try:
        decode(data, "strict")
    except UnicodeDecodeError as error:
        line = decode(error.object[: error.start]).replace("\r", "\n").count("\n") + 1
        encoding = error.encoding.upper()
        raise UsageError(f"{source}, line {line}: a character is not {encoding}. Save it as UTF-8.") from None


def prose_document(data: bytes, source: str) -> str:
    text = document(data, source)
    check_encoding(data, source)
    return text


def lenient_prose(data: bytes, source: str, warn: Callable[[str], object]) -> str:
    """For text that a program may supply, such as a task with a log in it: a stray byte must not stop that."""
    if len(data) > LARGEST_DOCUMENT:
        raise too_large(source)
    try:
        return prose_document(data, source)
    except UsageError as error:
        warn(f"{error} It is used as far as it can be read.")
    return decode(data)


def toml_document(data: bytes, source: str) -> dict[str, Any]:
    text = document(data, source)
    try:
        found = parse_toml(text)
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else ""
        if "\ufffd" in line:
            check_encoding(data, source)
        hint = next((hint for sign, hint in _TOML_HINTS.items() if re.search(sign, line)), "Correct that line.")
        raise UsageError(f"{source} is not valid TOML: {error}. {hint}") from None
    if any(isinstance(each, str) and "\ufffd" in each for level in _levels(found) for each in level):
        check_encoding(data, source)
    return found


def parse_toml(text: str) -> dict[str, Any]:
    """Raises only `ValueError`."""
    if _DEEP_KEY.search(text):
        raise ValueError(TOO_DEEP)
    try:
        found = tomllib.loads(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        raise ValueError("a number has thousands of digits") from None
    if is_too_deep(found):
        raise ValueError(TOO_DEEP)
    return found


def is_too_deep(value: object) -> bool:
    """Nesting that the parser only just survives would overflow the stack of the code that walks the result."""
    return any(isinstance(each, dict | list) for level in _levels(value)[DEEPEST:] for each in level)


def _levels(value: object) -> list[list[object]]:
    """The keys and values at each depth, to one past the limit."""
    levels = [[value]]
    while levels[-1] and len(levels) <= DEEPEST:
        levels.append([])
        for each in levels[-2]:
            levels[-1] += [*each, *each.values()] if isinstance(each, dict) else each if isinstance(each, list) else ()
    return levels
