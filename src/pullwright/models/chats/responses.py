"""A model behind the Responses API."""

from typing import Any

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI

from pullwright.models.chats.stalls import StallLimited


class ResponsesChat(StallLimited, ChatOpenAI):
    """OpenAI keeps reasoning summaries, and some models' streams, for verified organizations.

    No API says whether one is verified. So we ask, and after one refusal, which costs nothing, do without.
    """

    async def ainvoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **more: Any) -> AIMessage:
        while True:
            reasoning, streaming = self.reasoning or {}, self.streaming
            try:
                return await super().ainvoke(input, config, **more)
            except openai.BadRequestError as error:
                said = f"{error.param} {error}"  # A gateway passes on only the message.
                if "summary" in reasoning and ("reasoning.summary" in said or "reasoning summaries" in said):
                    self.reasoning = {key: value for key, value in reasoning.items() if key != "summary"} or None
                elif streaming and "verified to stream" in said:
                    self.streaming = False
                else:
                    raise
