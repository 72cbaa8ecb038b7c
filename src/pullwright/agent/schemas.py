"""Tools' schemas, which a provider's adapter would work out again at every step."""

import json
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

# As JSON, by the class of a tool's arguments, then by its name and description.
_SCHEMAS: WeakKeyDictionary[type, dict[tuple[str, str], str]] = WeakKeyDictionary()


class Schemas:
    def __init__(self) -> None:
        self._schemas: dict[str, dict[str, Any]] = {}

    def of(self, tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
        if not isinstance(tool, BaseTool):
            return tool
        if tool.name not in self._schemas:
            self._schemas[tool.name] = _converted(tool)
        return self._schemas[tool.name]


def _converted(tool: BaseTool) -> dict[str, Any]:
    """Each run has its own tools, but most are described as the last run's were."""
    if type(tool) is not StructuredTool or not isinstance(tool.args_schema, type):
        return convert_to_openai_tool(tool)
    known = _SCHEMAS.setdefault(tool.args_schema, {})
    if (key := (tool.name, tool.description)) not in known:
        known[key] = json.dumps(convert_to_openai_tool(tool))
    return dict(json.loads(known[key]))
