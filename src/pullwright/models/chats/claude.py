"""Claude, through the Messages API."""

from langchain_anthropic import ChatAnthropic

from pullwright.models.chats.stalls import StallLimited


class ClaudeChat(StallLimited, ChatAnthropic):
    pass
