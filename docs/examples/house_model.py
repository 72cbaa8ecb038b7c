"""A model: any of LangChain's chat models that can call tools, set up as you need it."""

import os

from langchain_anthropic import ChatAnthropic

gateway = ChatAnthropic(
    model="claude-sonnet-5-5",
    base_url=os.environ["GATEWAY_URL"],
    default_headers={"x-team": "platform"},
    streaming=True,
    max_retries=0,  # Pullwright retries.
)
