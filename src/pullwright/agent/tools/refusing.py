"""A thread's tools never change, so one that does not apply at the moment is still offered."""

from typing import Any, NoReturn

from langchain_core.tools import BaseTool


def refusing(tool: BaseTool, why: str) -> BaseTool:
    """Looks the same to the model, but only answers with this error. It does nothing, and never ends a turn."""

    async def refuse(**_: Any) -> NoReturn:
        raise ValueError(why)

    return tool.model_copy(update={"coroutine": refuse, "return_direct": False})
