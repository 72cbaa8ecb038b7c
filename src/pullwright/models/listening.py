"""The base of the callbacks that follow a reply as it arrives."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler


class ReplyListener(AsyncCallbackHandler):
    run_inline = True

    async def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        """Without this, LangChain turns the whole conversation into text for `on_llm_start`, at every step."""
