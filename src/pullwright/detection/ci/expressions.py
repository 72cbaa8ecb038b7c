"""GitHub's `${{ }}`. What only the forge knows is `UNKNOWN`, and so is whatever depends on it."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from pullwright.detection.shell.words import UNKNOWN, bounded

_TOKEN = re.compile(r"'(?>(?:[^']|'')*)'|\d[\d.]*|[\w-]+|[=!<>]=|&&|\|\||\S")
_MOST_TOKENS = 200
_LITERALS = {"true": True, "false": False, "null": None}
_STATUS = {"success": True, "always": True, "failure": False, "cancelled": False}


class Partial(dict[str, Any]):
    """A context of which we know only some keys."""


def evaluate(expression: str, contexts: Mapping[str, Any]) -> Any:
    tokens = _TOKEN.findall(bounded(expression))
    try:
        return _Evaluator(tokens, contexts).whole() if len(tokens) <= _MOST_TOKENS else UNKNOWN
    except (ValueError, IndexError, RecursionError):
        return UNKNOWN


def resolved(value: Any, contexts: Mapping[str, Any]) -> Any:
    """A value that is one expression keeps that expression's type."""
    if not isinstance(value, str) or "${{" not in value:
        return value
    first, *rest = value.split("${{")
    parts = [(evaluate(code, contexts), after) for code, _, after in (each.partition("}}") for each in rest)]
    if len(parts) == 1 and not (first + parts[0][1]).strip():
        return parts[0][0]
    return first + "".join(bounded(_text(found)) + after for found, after in parts[:_MOST_TOKENS])


def interpolate(value: Any, contexts: Mapping[str, Any]) -> str:
    return _text(resolved(value, contexts))


def may_hold(condition: Any, contexts: Mapping[str, Any]) -> bool:
    """An `if`. A missing one holds, and so may one that we cannot tell."""
    if isinstance(condition, str):
        return bool(resolved(condition, contexts) if "${{" in condition else evaluate(condition, contexts))
    return condition is not False


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return UNKNOWN
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _is_unknown(value: Any) -> bool:
    return isinstance(value, str) and UNKNOWN in value


class _Evaluator:
    def __init__(self, tokens: list[str], contexts: Mapping[str, Any]) -> None:
        self._tokens, self._contexts = ["", *reversed(tokens)], Partial(contexts)

    def whole(self) -> Any:
        value = self._either()
        return value if self._tokens == [""] else UNKNOWN

    def _accept(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in tokens else ""

    def _closed(self, value: Any, end: str) -> Any:
        if not self._accept(end):
            raise ValueError(end)
        return value

    def _either(self) -> Any:
        value = self._both()
        while self._accept("||"):
            other = self._both()
            # Of `secrets.URL || 'default'`, the default is what we can use.
            value = other if not value or (_is_unknown(value) and other) else value
        return value

    def _both(self) -> Any:
        value = self._comparison()
        while self._accept("&&"):
            other = self._comparison()
            value = value if not value or (_is_unknown(value) and other) else other
        return value

    def _comparison(self) -> Any:
        value = self._operand()
        while operator := self._accept("==", "!=", "<", "<=", ">", ">="):
            value = _compare(value, operator, self._operand())
        return value

    def _operand(self) -> Any:
        if self._accept("!"):
            return UNKNOWN if _is_unknown(value := self._operand()) else not value
        value = self._atom()
        while mark := self._accept(".", "["):
            value = _member(value, self._tokens.pop() if mark == "." else _text(self._closed(self._either(), "]")))
        return value

    def _atom(self) -> Any:
        token = self._tokens.pop()
        if token == "(":
            return self._closed(self._either(), ")")
        if token[0] == "'":
            return token[1:-1].replace("''", "'")
        if token[0].isdigit() or token in _LITERALS:
            return _LITERALS.get(token, token)
        if not self._accept("("):
            return _member(self._contexts, token)
        arguments = []
        while not self._accept(")"):
            arguments.append(self._either())
            self._accept(",")
        return UNKNOWN if any(map(_is_unknown, arguments)) else _call(token.lower(), arguments)


def _member(value: Any, key: str) -> Any:
    if key == "cache-hit":  # We restore no cache, so the steps that fill one are needed.
        return ""
    if not isinstance(value, dict):
        return None if value is None else UNKNOWN
    found = (item for name, item in value.items() if name.lower() == key.lower())
    return next(found, UNKNOWN if isinstance(value, Partial) else None)


def _compare(left: Any, operator: str, right: Any) -> Any:
    if _is_unknown(left) or _is_unknown(right):
        return UNKNOWN
    if operator in ("==", "!="):
        same = _text(left).lower() == _text(right).lower() or not (left or right)
        return same == (operator == "==")
    difference = float(_text(left) or 0) - float(_text(right) or 0)
    return "=" in operator if difference == 0 else (difference < 0) == ("<" in operator)


def _call(name: str, arguments: list[Any]) -> Any:
    texts = [_text(each) for each in arguments]
    tests: dict[str, Callable[[str, str], bool]] = {
        "contains": str.__contains__,
        "startswith": str.startswith,
        "endswith": str.endswith,
    }
    if name == "contains" and isinstance(arguments[0], list):
        return texts[1].lower() in [_text(each).lower() for each in arguments[0]]
    if name in tests:
        return tests[name](texts[0].lower(), texts[1].lower())
    if name == "format":
        return bounded(re.sub(r"\{(\d)\}", lambda found: texts[int(found[1]) + 1], texts[0]))
    if name == "join" and isinstance(arguments[0], list):
        return bounded((texts[1] if texts[1:] else ",").join(map(_text, arguments[0])))
    if name == "fromjson" and texts[0].count("[") + texts[0].count("{") <= _MOST_TOKENS:  # or it may nest too deep
        return json.loads(texts[0], parse_int=str, parse_float=str)
    return _STATUS.get(name, UNKNOWN)
