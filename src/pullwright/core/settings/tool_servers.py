"""Tools that run on our side: MCP servers, Datadog, LangSmith and Corridor."""

from pullwright.core.record import Config


class ToolServerSettings(Config):
    pass
