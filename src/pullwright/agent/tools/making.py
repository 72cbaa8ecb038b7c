"""LangChain's `@tool`, for a tool that is made anew for each run."""

from collections.abc import Callable
from types import CodeType
from typing import Any, Literal, overload

from langchain_core import tools
from langchain_core.tools import BaseTool

Function = Callable[..., Any]
# Working out a function's arguments makes three Pydantic classes. Our source has only so many functions.
_ARGUMENTS: dict[CodeType, Any] = {}


@overload
def tool(function: Function, /) -> BaseTool: ...
@overload
def tool(
    *, description: str | None = None, response_format: Literal["content", "content_and_artifact"] = "content"
) -> Callable[[Function], BaseTool]: ...
def tool(function: Function | None = None, /, **options: Any) -> BaseTool | Callable[[Function], BaseTool]:
    """The arguments' types and defaults must be the same each time. The description need not be."""

    def make(function: Function) -> BaseTool:
        made: BaseTool = tools.tool(args_schema=_ARGUMENTS.get(function.__code__), **options)(function)
        _ARGUMENTS[function.__code__] = made.args_schema
        return made

    return make(function) if function else make
