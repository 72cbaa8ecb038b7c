"""What llama.cpp and `transformers serve` were seen to do, played by a fake to the real client."""

import pytest
from langchain_openai import ChatOpenAI

from pullwright.models.failures import classify
from pullwright.models.model import ModelName
from pullwright.models.providers.compatible.chat import CompletionsChat
from pullwright.models.replies import flaw
from tests.fakes.server import Response


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 400, "message": "request (12031 tokens) exceeds the available context size (2048 tokens)"}},
        {"detail": "The prompt has 12031 tokens, but the model takes at most 8192 (`--max-model-len`)."},
    ],
)
def test_a_full_window_is_known_by_their_words(model, body):
    model.play(Response(body, 400))
    with pytest.raises(Exception, match="400") as caught:
        CompletionsChat(model="small", base_url=model.url, api_key="none").invoke("Hello")
    assert classify(caught.value, ModelName("vllm", "small")).remedy == "compact"


def test_a_reply_that_fills_its_limit_was_cut_though_they_call_it_complete(model):
    reply = ChatOpenAI(model="small", base_url=model.url, api_key="none", use_responses_api=True).invoke("Hello")
    assert (flaw(reply, 50), flaw(reply, 51), flaw(reply)) == ("was cut off at the output token limit", None, None)
