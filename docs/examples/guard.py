"""Middleware: any of LangChain's. This one refuses a kind of command, and tells the model why."""

import re

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage


class NoPipedInstalls(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        call = request.tool_call
        if call["name"] == "execute" and re.search(r"\b(curl|wget)\b.*\|\s*(ba)?sh\b", call["args"].get("command", "")):
            return ToolMessage("Install from a package registry instead.", tool_call_id=call["id"], status="error")
        return handler(request)
