"""Whole turns with a small model on a local server."""

import json

import pytest

from pullwright.core.errors import ModelError
from pullwright.models.providers.compatible.tokens import estimate
from tests import projects
from tests.fakes.model import call, say
from tests.fakes.models.local_server import LocalServer
from tests.models.talking import Talk, picture

ECHO = '{"name": "echo", "arguments": {"text": "hello"}}'


@pytest.fixture
def server(environ):
    with LocalServer() as fake:
        environ |= {"OPENAI_BASE_URL": f"{fake.url}/v1", "OLLAMA_BASE_URL": f"{fake.url}/v1"}
        yield fake


def test_a_written_call_runs_and_reasoning_stays_out_of_the_commit(pullwright, server, calc):
    written = json.dumps({"name": "execute", "arguments": {"command": projects.SOLVE}})
    server.play(say(written), say("<think>A secret doubt.</think>\nIt adds now."))
    done = pullwright.run(calc, "--model", "vllm:small")
    assert "a + b" in projects.git(calc, "show", f"{done['branch']}:calc.py")
    assert "It adds now." in done.out
    assert "secret doubt" not in done.out + projects.git(calc, "log", "--all")


async def test_a_call_that_stays_unclear_is_never_run_and_fails_the_turn(server, environ):
    server.otherwise = say(f"Here is the call:\n```json\n{ECHO}\n```")
    talk = Talk(server, environ)
    with pytest.raises(ModelError, match="looks like a tool call"):
        await talk.turn("vllm:small")
    assert "make a real call" in server.heard()
    assert not talk.ran


@pytest.mark.parametrize(("model", "is_shown"), [("claude-sonnet-5-5", True), ("gpt-6.2-sol", True), ("small", False)])
async def test_a_large_makers_model_behind_a_gateway_is_shown_images(server, environ, model, is_shown):
    await Talk(server, environ).turn(f"openai-compatible:{model}", images=[picture(8, 8)])
    assert ("image_url" in server.conversation()) == is_shown


async def test_a_long_turn_is_compacted_to_the_window_that_ollama_loaded(server, environ):
    server.as_ollama(8192)
    steps = [call("echo", text=f"{number}, ", times=600) for number in range(8)]
    server.otherwise = lambda request: steps.pop() if steps and "tools" in request.json else say("Done.")
    talk = Talk(server, environ)
    await talk.turn("ollama:small")
    assert len(talk.ran) == 8
    assert "The conversation was compacted." in talk.notices
    assert max(estimate([each.json.get("tools"), each.json["messages"]]) for each in server.requests) < 8192
