"""The agent's own checklist. It lives in the conversation, so it costs no graph node and no state."""

from typing import Literal

from langchain_core.tools import tool
from typing_extensions import TypedDict


class Todo(TypedDict):
    content: str
    status: Literal["pending", "in_progress", "completed"]


@tool
async def write_todos(todos: list[Todo]) -> str:
    """Keep a checklist for a task of many steps. Each call replaces the whole list. Skip it for a small task."""
    return f"{sum(each['status'] == 'completed' for each in todos)} of {len(todos)} done."
