"""Puts the agent together from Deep Agents' parts and ours."""

from collections.abc import Sequence
from typing import Any

from deepagents import create_deep_agent
from deepagents.graph import DeepAgentState
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph

from pullwright.agent.backend import SandboxFiles
from pullwright.agent.kit import Extension
from pullwright.agent.meter import Meter
from pullwright.agent.middleware.inbox import Fetch, Inbox
from pullwright.agent.middleware.loops import LoopDetector
from pullwright.agent.middleware.model_calls import ModelCalls
from pullwright.agent.middleware.savings import ConvertOnce, NoContentFilter, trace_without_threads
from pullwright.agent.middleware.summaries import Summaries
from pullwright.agent.middleware.tool_calls import FILE_TOOLS, ToolCalls
from pullwright.agent.prompts import render
from pullwright.agent.tools.shell import execute_tool
from pullwright.agent.tools.submit import ask, submit
from pullwright.agent.tools.todos import write_todos
from pullwright.agent.tools.web import web_tools
from pullwright.core.events import Emit
from pullwright.core.settings import Settings
from pullwright.models.catalog import Model
from pullwright.sandboxes.base import Sandbox
from pullwright.sandboxes.egress.proxy import Egress

Agent = CompiledStateGraph[Any, Any, Any, Any]

# Deep Agents' own descriptions are longer, and promise what our backend does not do.
_FILE_TOOL_DESCRIPTIONS = {
    "ls": "List a folder.",
    "read_file": "Read a text file, 100 lines unless you give `limit`, or look at an image. "
    "The `@@ … @@` line above the text is not part of the file.",
    "write_file": "Create a file, or replace all of it.",
    "edit_file": "Replace exact text in a file. The file's encoding and line endings are kept.",
    "glob": "Find files by a pattern such as `*.py` or `src/**/*.{js,ts}`. One without `/` matches at any depth.",
    "grep": "Search files for literal text. For a regular expression or the lines around a match, run `rg`.",
}


def get_agent(
    *,
    models: Sequence[Model],
    sandbox: Sandbox,
    egress: Egress,
    checkpoints: BaseCheckpointSaver[Any],
    settings: Settings,
    meter: Meter,
    emit: Emit,
    instructions: tuple[str, str] | None,
    team_instructions: str,
    github: bool,
    inbox: Fetch,
    channel_tools: Sequence[BaseTool],
    extensions: Sequence[Extension],
) -> Agent:
    trace_without_threads()
    model = models[0]
    files = SandboxFiles(sandbox, images=model.sees_images)
    prompt = {"instructions": instructions, "team_instructions": team_instructions, "github": github}
    tools = [execute_tool(sandbox, settings.command_timeout), write_todos, *web_tools(egress, settings)]
    model_calls = ModelCalls(models, meter, settings.model_retries, emit)

    def middleware(*own: AgentMiddleware[Any, Any]) -> list[AgentMiddleware[Any, Any, Any]]:
        """A subagent inherits none of it, so it is given the same, with the same meter and limits."""
        return [
            FilesystemMiddleware(
                backend=files,
                tools=list(FILE_TOOLS),
                custom_tool_descriptions=_FILE_TOOL_DESCRIPTIONS,
                human_message_token_limit_before_evict=None,
            ),
            Summaries(model, files, sandbox.scratch, meter),
            *own,
            LoopDetector(),
            model_calls,
            ToolCalls(sandbox.workdir, emit),
            ConvertOnce(),
            NoContentFilter(),
        ]

    return create_deep_agent(
        model.chat,
        tools=[*tools, submit, ask, *channel_tools, *(tool for each in extensions for tool in each.tools)],
        system_prompt="\n\n".join(
            [render("system", subagent=False, **prompt), *(each.prompt for each in extensions if each.prompt)]
        ),
        middleware=middleware(
            Inbox(inbox, images=model.sees_images), *(part for each in extensions for part in each.middleware)
        ),
        subagents=[
            {
                "name": "general-purpose",
                "description": "Works in the same files, with the shell and the web. Use it for a wide search.",
                "system_prompt": render("system", subagent=True, **prompt),
                "tools": tools,
                "middleware": middleware(),
            }
        ],
        backend=files,
        state_schema=DeepAgentState,
        checkpointer=checkpoints,
    )
