"""Puts the agent together from Deep Agents' parts and ours."""

import asyncio
import functools
from collections.abc import Iterable, Sequence
from typing import Any, get_args, get_type_hints

from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware
from deepagents.middleware.subagents import CompiledSubAgent, SubAgentMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph

from pullwright.agent.backend import SandboxFiles
from pullwright.agent.caller import Caller
from pullwright.agent.drafting import drafting
from pullwright.agent.kit import Extension, Kit
from pullwright.agent.middleware.caching import FilesystemMiddleware, fused, trace_without_threads
from pullwright.agent.middleware.compactor import Compactor
from pullwright.agent.middleware.inbox import Fetch, Inbox
from pullwright.agent.middleware.loops import LoopDetector
from pullwright.agent.middleware.model_calls import ModelCalls
from pullwright.agent.middleware.tool_calls import FILE_TOOLS, ToolCalls
from pullwright.agent.offloading import Offloader
from pullwright.agent.prompts import system_prompt
from pullwright.agent.state import State
from pullwright.agent.tools.given_addresses import GivenAddresses
from pullwright.agent.tools.shell import execute_tool
from pullwright.agent.tools.submit import ENDINGS
from pullwright.agent.tools.todos import todos_tool
from pullwright.agent.tools.web import web_tools

Agent = CompiledStateGraph[Any, Any, Any, Any]
Middleware = AgentMiddleware[Any, Any, Any]


# Deep Agents' own descriptions are longer, and promise what our backend does not do.
_FILE_TOOL_DESCRIPTIONS = {
    "ls": "List a folder.",
    "read_file": "Read a text file, 100 lines unless you give `limit`, or look at an image. "
    "The `@@ … @@` line above the text is not part of the file.",
    "write_file": "Create a file, or replace all of it. Its encoding and line endings are kept.",
    "edit_file": "Replace exact text in a file. The file's encoding and line endings are kept.",
    "glob": "Find files by a pattern such as `*.py` or `src/**/*.{js,ts}`. One without `/` matches at any depth.",
    "grep": "Search files for literal text. For a regular expression or the lines around a match, run `rg`.",
}


def _private_keys(middleware: Iterable[Middleware]) -> frozenset[str]:
    """What a plug-in keeps in the state for one agent alone."""
    schemas = {each.state_schema for each in middleware}
    hints = (pair for each in schemas for pair in get_type_hints(each, include_extras=True).items())
    # The mark may lie inside `NotRequired`.
    marks = ((name, each) for name, hint in hints for each in (hint, *get_args(hint)))
    return frozenset(name for name, each in marks if PrivateStateAttr in getattr(each, "__metadata__", ()))


def get_agent(
    kit: Kit,
    caller: Caller,
    *,
    checkpoints: BaseCheckpointSaver[Any],
    extensions: Sequence[Extension],
    inbox: Fetch | None,
    team_instructions: str,
    forge_advice: str,
    job: str | None = None,
) -> Agent:
    trace_without_threads()
    sandbox, settings, emit = kit.sandbox, kit.settings, kit.emit
    files, offloader = SandboxFiles(sandbox, images=kit.sees_images), Offloader(sandbox, kit.secrets)
    web = web_tools(kit.egress, settings, sandbox.reach, GivenAddresses(kit.store, kit.thread.id, kit.may_steer))
    basics = [execute_tool(sandbox, settings.command_timeout), todos_tool(emit), *web]

    def offered(name: str) -> bool:
        return settings.offers(name, kit.run.request.channel) and (
            name in ENDINGS
            or all(
                each.leaves is None or name in each.leaves or name in (own.name for own in each.tools)
                for each in extensions
            )
        )

    def build(job: str, given: Sequence[Extension], *own: Middleware, **options: Any) -> Agent:
        """A subagent inherits nothing, so it is given the same, with the same meter and limits."""
        is_pinned = job == "change"  # Only that conversation is told of changes in messages.
        instructions = kit.instructions if is_pinned else kit.profile.instructions
        team = kit.team_instructions if is_pinned else team_instructions
        values = {
            "instructions": instructions,
            "team_instructions": team,
            "forge_advice": forge_advice,
            "network": settings.egress_mode,
        }
        sections = [
            system_prompt(settings.prompt, job=job, **values),
            *(each.prompt for each in given if not each.tools or any(offered(tool.name) for tool in each.tools)),
        ]
        tools = [*basics, *(tool for each in given for tool in each.tools)]
        return create_agent(
            caller.model.chat,
            system_prompt="\n\n".join(filter(None, sections)),
            tools=[tool for tool in tools if offered(tool.name)],
            middleware=fused(
                [
                    FilesystemMiddleware(
                        backend=files,
                        tools=list(filter(offered, FILE_TOOLS)),
                        custom_tool_descriptions=_FILE_TOOL_DESCRIPTIONS,
                        human_message_token_limit_before_evict=None,
                    ),
                    PatchToolCallsMiddleware(),
                    *own,
                    LoopDetector(),
                    Compactor(caller, settings.context_tokens, offloader, emit),
                    *(part for each in given for part in each.middleware),
                    ModelCalls(caller, emit, lambda: drafting(kit.store.drafts, kit.thread.id)),
                    ToolCalls(sandbox, offloader, emit),
                    AnthropicPromptCachingMiddleware(unsupported_model_behavior="ignore"),
                ]
            ),
            state_schema=State,
            **options,
        )

    @functools.cache
    def build_subagent() -> Agent:
        given = [each for each in extensions if each.for_subagents]
        return build("subagent", given, name=subagent["name"])

    async def when_needed(_: Any) -> Agent:
        """Most runs never call it. LangChain runs what this returns."""
        async with building:
            return await asyncio.to_thread(build_subagent)

    building = asyncio.Lock()
    subagent: CompiledSubAgent = {
        "name": "general-purpose",
        "description": "Works in the same files, with the shell and the web. Use it for a wide search.",
        "runnable": RunnableLambda(when_needed),
    }
    own: list[Middleware] = []
    if offered("task"):
        private = _private_keys(part for each in extensions for part in each.middleware)
        own.append(SubAgentMiddleware(backend=files, subagents=[subagent], private_state_keys=private))
    own += [Inbox(inbox, images=kit.sees_images)] if inbox else []
    usual = "reviewer" if kit.thread.reviewing else "review" if kit.role == "review" else "change"
    return build(job or usual, extensions, *own, checkpointer=checkpoints)
