"""Finds the tool calls that a model wrote as text, because its server did not parse them.

A call is run if it is the whole reply, or if it ends the reply in call tags, after a sentence that announces it. What
might be a call or a quotation is never run: the model is asked again.
"""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pullwright.models.written.quoting import mask_quotes

Json = dict[str, Any]
Call = tuple[str, Json]  # a tool's name, and its arguments
Schemas = Mapping[str, Json]  # of each tool's arguments

_TAG = re.compile(
    r"<(?:tool_call|function_calls)>(?=\s*(?:[{\[<`]|\Z)|[\w-]*\n|[\w-]+[<({])|<function=|<invoke name="
    r"|\[TOOL_CALLS\](?=\s?\[|[\w-]+[\[{])|<\|python_tag\|>(?=\S)"
)
_WRAPPING = re.compile(
    r"(?:[\s,;\[\]]|```\w*|</?(?:tool_call|function_calls|tools)>|TOOL_CALLS\]|<\|python_tag\|>)*",
)
_BLOCK = re.compile(r"^ {0,3}(?:\[\s*)?[{<]", re.MULTILINE)
_BROKEN_JSON = re.compile(r"""\{\s*["']name["']\s*:\s*["']([\w-]+)["']\s*,\s*["'](?:arguments|parameters)["']""")
_XML_CALL = re.compile(r'<(?:function=|invoke name=")([\w-]+)"?>(.*?)</(?:function|invoke)>', re.DOTALL)
_XML_ARGUMENT = re.compile(r'<parameter(?:=| name=")([\w-]+)"?>\n?(.*?)\n?</parameter>', re.DOTALL)
_INTENT = re.compile(r"\b(?:I'll|I will|I need to|I'm going to|I am going to|let me|let's|we need to)\b", re.IGNORECASE)
_ONLY_TELLS = (
    r"not|never|quote|show|repeat|ignore|copy|paste|cite|explain|describe|mention|say|tell|give|leave|skip|avoid"
)
_LINK = r"(?:(?:now|first|next|then|so|and|also|just),? )*"
# A clause such as "now I will run …", or a whole sentence such as "Running the tests:".
_ANNOUNCEMENT = re.compile(
    rf"(?:^|, ){_LINK}{_INTENT.pattern} (?!{_LINK}(?:{_ONLY_TELLS})\b)\w"
    rf"|^{_LINK}(?:checking|listing|looking|reading|running|searching)(?: the \S+)?[.:]$",
    re.IGNORECASE,
)
# Signs that even an announcement may be part of a quotation, or lead to one.
_DOUBT = re.compile(r"(?i):\s*\n.*\Z|\b(?:quoted|quoting|inject|refus)|(?:n't|not|never) \w+ (?:it|this|that)\b")
_CALL_LIKE = re.compile(r'"(?:name|tool|function)"\s*:\s*"([\w-]+)"\s*,\s*"(?:args|arguments|input|parameters)"')
MOST_BLOCKS = 100  # in a reply, that are looked at
UNCLEAR = (
    "held text that looks like a tool call but could not be run (make a real call of one of your tools, with valid "
    "JSON and no text around it; to quote a call instead, start each of its lines with `> `)"
)
_DECODER = json.JSONDecoder(strict=False)


class UnclearCall(Exception):
    """The text seems to call a tool, but not so that it can be run."""


class UnannouncedCall(UnclearCall):
    """It follows words that do not announce it, so it may be a quotation or an example."""


def read_calls(text: str, tools: Sequence[Json]) -> tuple[str, list[Call]]:
    """The text without its calls, and the calls."""
    schemas = {each["function"]["name"]: each["function"].get("parameters", {}) for each in tools if "function" in each}
    calls, rest = _read(text, schemas)
    if calls and not rest:
        return "", _offered(calls, schemas)
    if calls or _TAG.match(text.lstrip()) or _BROKEN_JSON.match(rest) or _CALL_LIKE.match(rest.lstrip("{ \n")):
        raise UnclearCall  # An example would follow words that introduce it.
    if tag := _TAG.search(mask_quotes(text)):
        before, (calls, rest) = text[: tag.start()], _read(text[tag.start() :], schemas)
        stands_alone = before.rstrip(" ")[-1:] in ("", "\n", ".", "!")
        if stands_alone and _announces_a_call(before):
            if rest or not calls:
                raise UnclearCall
            return before.rstrip(), _offered(calls, schemas)
        if stands_alone or not rest:
            raise UnannouncedCall
    if _has_a_call_in_a_block(text, schemas) or _ends_with_a_call(text, schemas):
        raise UnclearCall
    return text, []


def _has_a_call_in_a_block(text: str, schemas: Schemas) -> bool:
    """One to a tool of ours, which ends the reply or follows words that mean to make it."""
    for block in itertools.islice(_BLOCK.finditer(text), MOST_BLOCKS):
        before, (calls, rest) = text[: block.start()], _read(text[block.start() :], schemas)
        if not calls and (broken := _BROKEN_JSON.match(rest)):
            calls, rest = [(broken[1], {})], ""
        if any(name.rpartition(".")[2] in schemas for name, _ in calls) and (not rest or _INTENT.search(before)):
            return True
    return False


def _ends_with_a_call(text: str, schemas: Schemas) -> bool:
    own = re.sub(r"(?m)^>.*", "", text).rstrip()
    return own.endswith(("}", "}]")) and any(name in schemas for name in _CALL_LIKE.findall(own))


def _announces_a_call(before: str) -> bool:
    """There are too many ways to introduce a quotation to list them, so only known ways to announce a call count."""
    before = before.strip().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    last = re.split(r"(?<=[.!?])\s+|\n", mask_quotes(before))[-1]
    return bool(_ANNOUNCEMENT.search(last)) and not _DOUBT.search(before)


def _offered(calls: list[Call], schemas: Schemas) -> list[Call]:
    if any(name not in schemas for name, _ in calls):
        raise UnclearCall
    return calls


def _read(text: str, schemas: Schemas) -> tuple[list[Call], str]:
    """The calls that the text starts with, and what follows them."""
    calls: list[Call] = []
    while True:
        text = _WRAPPING.sub("", text, count=1)
        if not (found := _json_call(text) or _xml_call(text, schemas)):
            return calls, text
        call, end = found
        calls.append(call)
        text = text[end:]


def _json_call(text: str) -> tuple[Call, int] | None:
    try:
        value, end = _DECODER.raw_decode(text)
        value = value.get("function", value)
        (key,) = value.keys() - {"name", "type", "id"}
        arguments = json.loads(value[key]) if isinstance(value[key], str) else value[key]
    except (ValueError, AttributeError, RecursionError):
        return None
    is_call = key in ("arguments", "parameters") and isinstance(value.get("name"), str) and isinstance(arguments, dict)
    return ((value["name"], arguments), end) if is_call else None


def _xml_call(text: str, schemas: Schemas) -> tuple[Call, int] | None:
    if not (found := _XML_CALL.match(text)):
        return None
    name, inside = found.groups()
    if _XML_ARGUMENT.sub("", inside).strip():  # Llama writes JSON there. Anything else is not understood.
        call = _json_call(f'{{"name": "{name}", "arguments": {inside}}}')
        return (call[0], found.end()) if call else None
    types = schemas.get(name, {}).get("properties", {})
    return (name, {key: _typed(value, types.get(key, {})) for key, value in _XML_ARGUMENT.findall(inside)}), found.end()


def _typed(value: str, schema: Json) -> Any:
    """XML has only text, so the tool's schema says whether `5` is a number."""
    if any(each.get("type") == "string" for each in (schema, *schema.get("anyOf", ()))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value
