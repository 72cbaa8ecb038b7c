"""Runs each tool call: records it, and hands its error to the model instead of ending the run."""

import asyncio
import contextlib
import json
import posixpath
from collections.abc import Awaitable, Callable
from typing import Any

from deepagents.middleware.filesystem import FsToolName
from langchain.agents.middleware import AgentMiddleware
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from pullwright.agent.offloading import Offloader
from pullwright.agent.subagents import PARENT, within
from pullwright.core.errors import PullwrightError
from pullwright.core.text.plain import clip, printable
from pullwright.core.threads.events import AGENT_TOOLS, Emit, ToolFinished, ToolStarted
from pullwright.monitoring.monitor import watched
from pullwright.sandboxes.base import Sandbox

FILE_TOOLS: tuple[FsToolName, ...] = ("ls", "read_file", "write_file", "edit_file", "glob", "grep")
LONGEST_RESULT = 70_000
# A call is shown by the first of these arguments that it has.
_TELLING = (
    "command",
    "pattern",
    "file_path",
    "path",
    "url",
    "query",
    "title",
    "description",
    "question",
    "message",
    "name",
    "plan",
)

Outcome = ToolMessage | Command[Any]
ToolHandler = Callable[[ToolCallRequest], Awaitable[Outcome]]


class ToolCalls(AgentMiddleware[Any, Any]):
    def __init__(self, sandbox: Sandbox, offloader: Offloader, emit: Emit) -> None:
        self._workdir, self._reach, self._offloader, self._emit = sandbox.workdir, sandbox.reach, offloader, emit
        self._turn = asyncio.Lock()

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> Outcome:
        call = request.tool_call
        name, shown, arguments = call["name"], printable(call["id"] or ""), call["args"]
        detail = next((str(arguments[key]) for key in _TELLING if key in arguments), None) or json.dumps(arguments)
        detail = clip(printable(detail), 4000)
        guarded = bool(request.tool and (request.tool.metadata or {}).get("authorized_only"))
        # A reply that edits a file and runs its test means them in that order. Subagents work side by side.
        async with contextlib.nullcontext() if name == "task" else self._turn:
            await self._emit(
                ToolStarted(
                    call=shown, tool=printable(name), detail=detail, parent=PARENT.get(), authorized_only=guarded
                )
            )
            with within(shown) if name in AGENT_TOOLS else contextlib.nullcontext():
                outcome = await _run(self._with_absolute_paths(request), handler)
            ok, text = True, ""
            if isinstance(outcome, ToolMessage):
                ok, text = outcome.status != "error", await self._finish(outcome, name)
            await self._emit(
                ToolFinished(call=shown, ok=ok, output=clip(printable(text), 4000), authorized_only=guarded)
            )
        return outcome

    def _with_absolute_paths(self, request: ToolCallRequest) -> ToolCallRequest:
        """Deep Agents would read a relative path from the root."""
        call, arguments = request.tool_call, request.tool_call["args"]
        if call["name"] not in FILE_TOOLS:
            return request
        paths = {key: arguments[key] for key in ("path", "file_path") if isinstance(arguments.get(key), str)}
        absolute = {key: posixpath.normpath(posixpath.join(self._workdir, path)) for key, path in paths.items()}
        return request.override(tool_call={**call, "args": {**arguments, **absolute}})

    async def _finish(self, result: ToolMessage, name: str) -> str:
        """Shorten a long result, and add what the network has refused. Returns the tool's own text."""
        if len(text := str(result.text)) > LONGEST_RESULT and name != "read_file":
            text = self._offloader.secrets.redact(text)  # before the cut, which could halve one
            result.content = f"{clip(text, LONGEST_RESULT // 4)}\n[{await self._offloader.put(text)}]"
        if isinstance(result.content, str):
            result.content += self._reach.news()
        return text


async def _run(request: ToolCallRequest, handler: ToolHandler) -> Outcome:
    call = request.tool_call
    try:
        return await watched("tool", call["name"] if request.tool else "unknown", handler(request))
    except (PullwrightError, ContextOverflowError, GraphBubbleUp):
        raise
    except Exception as error:
        text = f"Error: {clip(str(error), 2000) or type(error).__name__}"
        return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status="error")
