"""The shortcuts through LangChain and Deep Agents change nothing, and still apply after an upgrade."""

import base64
import io
import json
import re

from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.agents import factory
from langchain_core.utils.function_calling import convert_to_openai_tool
from PIL import Image

from pullwright.agent import agent
from tests.fakes.model import call, say, shell

Image.new("RGB", (2, 2)).save(PNG := io.BytesIO(), "png")
IMAGE = f"echo {base64.b64encode(PNG.getvalue()).decode()} | base64 -d > /tmp/é.png"


def test_the_same_requests_are_sent_without_them(pullwright, model, calc, monkeypatch):
    def requests():
        model.play(
            # Both results are the same, since a conversation that is loaded again may have them in another order.
            say("Look.") + shell(IMAGE) + shell("true"),
            call("read_file", file_path="/tmp/é.png"),
            say(""),
            *[shell("echo 2")] * 4,
            say("Done."),
        )
        variables = {"PULLWRIGHT_MODEL": "anthropic:claude-sonnet-4-6", "PULLWRIGHT_TEMPERATURE": "0.5"}
        pullwright.follow_up(pullwright.run(calc, **variables), **variables)
        return [json.loads(re.sub(r"toolu_\w+", "", each.body.decode())) for each in model.requests]

    quick = requests()
    assert (len(quick), quick[-1]["temperature"], '"type": "image"' in json.dumps(quick[-1])) == (9, 0.5, True)
    monkeypatch.setattr("pullwright.agent.tools.making._ARGUMENTS", {})
    monkeypatch.setattr("pullwright.agent.schemas._converted", convert_to_openai_tool)
    monkeypatch.setattr(agent, "FilesystemMiddleware", FilesystemMiddleware)
    assert quick == requests()


def test_a_step_has_no_hook_that_we_do_not_know_and_a_subagent_is_built_when_called(
    pullwright, model, calc, monkeypatch
):
    graphs, hooks = [], set()
    create, traceable = agent.create_agent, factory.traceable

    def noting_the_hook(name, **options):
        hooks.add(name)
        return traceable(name=name, **options)

    monkeypatch.setattr(factory, "traceable", noting_the_hook)
    monkeypatch.setattr(agent, "create_agent", lambda *a, **k: graphs.append(create(*a, **k)) or graphs[-1])
    done = pullwright.run(calc)
    assert [set(each.nodes) for each in graphs] == [
        {"__start__", "PatchToolCallsMiddleware.before_agent", "model", "tools"}
    ]
    assert {name for name in hooks if ".awrap" in name and "+" not in name} == {
        "SubAgentMiddleware.awrap_model_call",
        "AnthropicPromptCachingMiddleware.awrap_model_call",
        "FilesystemMiddleware.awrap_tool_call",
        "ToolCalls.awrap_tool_call",
    }

    look = call("task", description="Look", subagent_type="general-purpose")
    model.play(look + look)
    assert pullwright.follow_up(done)["status"] == "answered"
    assert (len(graphs), len(model.requests)) == (3, 4)
    for request in model.requests[1:3]:
        assert request.json["cache_control"]
        assert "task" not in [tool["name"] for tool in request.json["tools"]]
