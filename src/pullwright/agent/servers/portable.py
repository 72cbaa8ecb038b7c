"""Puts a server's tool names and schemas into the form that every provider takes. The server checks the arguments."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

LONGEST_NAME = 64
DEEPEST = 8
MOST_PARTS = 500  # References can make a small schema stand for a huge one.
_TYPES = ("string", "number", "integer", "boolean", "array", "object")
_HINTS = ("default", "format", "pattern", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")

Schema = dict[str, Any]


def portable_name(name: str, prefix: str = "") -> str:
    """A name that has to change gets a digest, so that it stays apart from the others."""
    if re.fullmatch(r"[A-Za-z_][\w-]*", prefix + name, re.ASCII) and len(prefix + name) <= LONGEST_NAME:
        return prefix + name
    plain = re.sub(r"^(?![A-Za-z_])|[^\w-]", "_", prefix + name, flags=re.ASCII)
    return f"{plain[: LONGEST_NAME - 7]}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def portable_schema(schema: Mapping[str, Any]) -> tuple[Schema, dict[str, str]]:
    """An object with no references or choices at its top. Also returns each argument's name on the server."""
    top = _Rewriter(schema).rewrite({**schema, "type": "object"}, 0)
    properties: Schema = top.get("properties", {})
    for choice in top.get("anyOf", ()):
        properties = choice.get("properties", {}) | properties
    result: Schema = {"type": "object", "properties": {portable_name(name): each for name, each in properties.items()}}
    if required := top.get("required"):
        result["required"] = list(map(portable_name, required))
    return result, {portable_name(name): name for name in properties}


class _Rewriter:
    """Keeps types, descriptions and structure. Whatever it cannot express is left open, or told in the description."""

    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root, self._left = root, MOST_PARTS

    def rewrite(self, given: Any, depth: int) -> Schema:
        node = self._flat(given, 0)
        options, result = self._options(node, depth), self._typed(node, depth)
        if options and not depth:
            result["anyOf"] = options
        elif options and "properties" not in result:
            result = options[0] if len(options) == 1 else {"anyOf": options}
        values = _allowed_values(node)
        if values and depth and all(isinstance(each, str) and each for each in values):
            result, values = {"type": "string", "enum": values}, []
        return result | _description(node, values)

    def _options(self, node: Schema, depth: int) -> list[Schema]:
        """The types that the node may have, but for null."""
        if depth >= DEEPEST:
            return []
        choices = _listed(node.get("anyOf") or node.get("oneOf"))
        if not choices:
            choices = [
                {**node, "type": kind, "description": ""} for kind in _listed(node.get("type")) if kind in _TYPES
            ]
        options = [self.rewrite(each, depth + 1) for each in choices if _table(each).get("type") != "null"]
        return [each for each in options if "type" in each]

    def _typed(self, node: Schema, depth: int) -> Schema:
        kind = node.get("type", "object" if "properties" in node else "array" if "items" in node else None)
        if kind not in _TYPES:
            return {}
        if kind == "array":
            return {"type": kind, "items": self.rewrite(node.get("items"), depth + 1) if depth < DEEPEST else {}}
        if kind != "object" or depth >= DEEPEST or not (given := _table(node.get("properties"))):
            return {"type": kind}
        # LangChain would take a nested property called $ref for a reference.
        properties = {
            name: self.rewrite(each, depth + 1) for name, each in given.items() if name != "$ref" or not depth
        }
        required = [name for name in properties if name in _listed(node.get("required"))]
        return {"type": kind, "properties": properties, **({"required": required} if required else {})}

    def _flat(self, given: Any, hops: int) -> Schema:
        """With its reference and the parts of `allOf` merged into it."""
        self._left -= 1
        node = _table(given)
        if self._left < 0 or hops > DEEPEST:
            return {"type": node["type"]} if node.get("type") in _TYPES else {}
        for part in filter(None, [self._target(node.get("$ref")), *_listed(node.get("allOf"))]):
            other = self._flat(part, hops + 1)
            properties = _table(other.get("properties")) | _table(node.get("properties"))
            required = [*_listed(other.get("required")), *_listed(node.get("required"))]
            node = other | node | ({"properties": properties, "required": required} if properties else {})
        return node

    def _target(self, reference: Any) -> Any:
        """Only within the schema: nothing is fetched."""
        if not (isinstance(reference, str) and reference.startswith("#")):
            return None
        found: Any = self._root
        for step in reference.split("/")[1:]:
            table = {str(index): each for index, each in enumerate(_listed(found))} or _table(found)
            found = table.get(step.replace("~1", "/").replace("~0", "~"))
        return found


def _allowed_values(node: Schema) -> list[Any]:
    return [node["const"]] if "const" in node else [each for each in _listed(node.get("enum")) if each is not None]


def _description(node: Schema, values: list[Any]) -> Schema:
    """The node's own, with the limits that not every provider takes in a schema."""
    hints = {key: node[key] for key in _HINTS if node.get(key) not in (None, "")}
    if values:
        hints["one of"] = values
    words = [node["description"]] if isinstance(node.get("description"), str) else []
    words += [f"({key}: {json.dumps(value, ensure_ascii=False)})" for key, value in hints.items()]
    return {"description": text} if (text := " ".join(words).strip()) else {}


def _table(value: Any) -> Schema:
    return dict(value) if isinstance(value, Mapping) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
