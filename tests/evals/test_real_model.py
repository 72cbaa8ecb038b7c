"""A small open model behind a real llama.cpp. It shows that real tool calls pass through, and measures no ability.

`scripts/test-real-model` starts the server. Any other will do, with REAL_MODEL_URL and REAL_MODEL.
"""

import openai
import pytest

from pullwright.models.failures import classify
from pullwright.models.model import ModelName
from pullwright.models.providers.compatible.chat import CompletionsChat
from tests.conftest import REAL_ENVIRONMENT

URL, MODEL = REAL_ENVIRONMENT.get("REAL_MODEL_URL"), REAL_ENVIRONMENT.get("REAL_MODEL")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(not URL, reason="run scripts/test-real-model"),
]


@pytest.fixture(autouse=True)
def served(environ):
    environ |= {
        "OPENAI_BASE_URL": URL,
        "PULLWRIGHT_MODEL": f"openai-compatible:{MODEL}",
        "PULLWRIGHT_MODEL_PRICES": '{"openai-compatible:*": 0}',
        "PULLWRIGHT_MODEL_RETRIES": "0",
        "PULLWRIGHT_MODEL_TIMEOUT": "1800",  # A CPU takes minutes to read the first prompt.
        "PULLWRIGHT_TEMPERATURE": "0",
        "PULLWRIGHT_MAX_OUTPUT_TOKENS": "120",
        "PULLWRIGHT_MAX_STEPS": "4",
        "PULLWRIGHT_CHANNEL_TOOLS": '{"terminal": ["execute", "edit_file"]}',  # Fewer tools make a shorter prompt.
    }


def test_it_calls_tools_in_a_task_and_in_its_follow_up(pullwright, calc):
    first = pullwright.run(calc, task="Call edit_file to replace `a - b` with `a + b` in calc.py. Be very brief.")
    asked = "Reply with only a <tool_call> of the function execute, with the command `cat calc.py`."
    second = pullwright.follow_up(first, asked, PULLWRIGHT_MAX_STEPS="1")

    diff = pullwright("show", first["thread"], "--diff").out
    print(first.err, first.out, second.err, second.out, sep="\n")  # A later command would capture it.
    assert "+    return a + b" in diff
    assert "  $ cat calc.py" in second.err.splitlines()


async def test_its_window_is_learnt_and_a_prompt_beyond_it_asks_for_compaction():
    chat = CompletionsChat(model=MODEL, base_url=URL, api_key="none")
    with pytest.raises(openai.BadRequestError) as raised:
        await chat.ainvoke("word " * 70_000)
    assert classify(raised.value, ModelName("openai-compatible", MODEL)).remedy == "compact"
    assert 0 < chat.profile["max_input_tokens"] < 70_000
