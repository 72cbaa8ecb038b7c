"""Our chat model for Chat Completions, through the real SDK, against each vendor's rules."""

import asyncio
import json
import threading

import openai
import pytest
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from pullwright.core.errors import ModelError
from pullwright.models.failures import classify
from pullwright.models.model import ModelName
from pullwright.models.providers.compatible import server as asking
from pullwright.models.providers.compatible.chat import CompletionsChat
from pullwright.models.replies import flaw
from tests.fakes.model import Reply, error, say, shell, think
from tests.fakes.models.completions import COST, stream
from tests.fakes.models.local_server import LocalServer
from tests.fakes.server import Response

EXECUTE = {"name": "execute", "parameters": {"type": "object", "properties": {"command": {"type": "string"}}}}
TASK = HumanMessage("Look around.")
FOREIGN = AIMessage("", tool_calls=[{"name": "execute", "args": {"command": "ls"}, "id": "abcdefghi"}])
IMAGE = {"type": "image", "base64": "cGljdHVyZQ==", "mime_type": "image/png"}


@pytest.fixture
def server():
    with LocalServer() as fake:
        yield fake


def chat(server, model="small", **options):
    return CompletionsChat(model=model, base_url=f"{server.url}/v1", api_key="none", **options)


def agent(server, model="small", **options):
    return chat(server, model, **options).bind_tools([EXECUTE])


def answered(reply):
    return [reply, *(ToolMessage("ok", tool_call_id=call["id"]) for call in reply.tool_calls)]


def deltas(*each, finish="stop", **last):
    chunks = [{"choices": [{"delta": delta}]} for delta in each]
    return stream([*chunks, {"choices": [{"delta": {}, "finish_reason": finish}], **last}])


def fragment(arguments, name="execute", **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("deepseek-v4-pro", {"reasoning_content"}),
        ("kimi-k2.6", {"reasoning_content"}),
        ("small.gguf", {"reasoning_content"}),
        ("qwen3:8b", {"reasoning"}),
        ("Qwen/Qwen3-8B", {"reasoning"}),
        ("anthropic/claude-sonnet-5.5", {"reasoning", "reasoning_details"}),
        ("claude-sonnet-5-5", {"reasoning_content", "thinking_blocks"}),
        ("devstral-latest", set()),
        ("gpt-6.2-sol", set()),
    ],
)
async def test_reasoning_goes_back_whole_and_only_in_the_field_that_it_came_in(server, model, fields):
    server.play(think("Files first.") + say("Looking.") + shell("ls") + shell("pwd"))
    bound = agent(server, model)
    reply = await bound.ainvoke([TASK])
    await bound.ainvoke([TASK, *answered(reply)])
    assert reply.text == "Looking."
    assert [call["args"] for call in reply.tool_calls] == [{"command": "ls"}, {"command": "pwd"}]
    sent = server.requests[1].json["messages"][1]
    assert sent.keys() - {"role", "content", "tool_calls"} == fields
    for field in fields:
        assert json.dumps(sent[field]).count("Files first.") == 1


async def test_geminis_calls_stay_apart_and_keep_their_signature(server):
    server.play(shell("ls") + shell("pwd"))
    bound = agent(server, "gemini-3-pro")
    await bound.ainvoke([TASK, *answered(await bound.ainvoke([TASK]))])
    first, second = server.requests[1].json["messages"][1]["tool_calls"]
    assert "skip" not in first["extra_content"]["google"]["thought_signature"]
    assert "extra_content" not in second


@pytest.mark.parametrize("model", ["deepseek-v4-pro", "deepseek-flash", "kimi-k2.6", "gemini-3-pro"])
async def test_a_turn_without_reasoning_is_made_acceptable_at_the_first_try(server, model):
    await agent(server, model).ainvoke([TASK, AIMessage("Which?"), TASK, *answered(FOREIGN)])
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("model", "earlier"),
    [
        ("deepseek-next", FOREIGN),
        ("gemini-pro-latest", FOREIGN),
        ("mistral-large-2411", FOREIGN),
        ("devstral-latest", FOREIGN.model_copy(update={"additional_kwargs": {"reasoning_content": "Hm."}})),
        ("gpt-6.2-sol", FOREIGN),
    ],
    ids=["reasoning wanted", "signature wanted", "stream_options", "reasoning refused", "max_tokens"],
)
async def test_a_refusal_teaches_the_servers_dialect_once(server, model, earlier):
    server.expects_refusals = True
    bound = agent(server, model, max_tokens=777)
    for _ in range(2):
        reply = await bound.ainvoke([TASK, *answered(earlier)])
    assert len(server.refused) == 1
    assert reply.usage_metadata["input_tokens"] == 1000
    assert "777" in server.requests[-1].body.decode()


async def test_a_refusal_that_teaches_nothing_more_is_raised(server):
    server.otherwise = error(400, "stream_options")
    with pytest.raises(openai.BadRequestError):
        await chat(server).ainvoke([TASK])
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("model", "messages", "words"),
    [
        ("small", [TASK, FOREIGN, TASK], "did not have response messages"),
        ("small", [TASK, ToolMessage("ok", tool_call_id="x")], "must be a response"),
        ("devstral-latest", [TASK, *answered(FOREIGN), TASK], "Unexpected role 'user' after role 'tool'"),
        ("small", [TASK, FOREIGN, ToolMessage([IMAGE], tool_call_id="abcdefghi")], "only allowed for"),
        ("devstral-latest", [TASK, AIMessage(""), TASK], "but not none"),
        (
            "devstral-latest",
            [TASK, *answered(AIMessage("", tool_calls=[{"name": "execute", "args": {}, "id": "call_1"}]))],
            "length of 9",
        ),
    ],
)
async def test_the_fake_refuses_a_history_that_its_vendor_would(server, model, messages, words):
    server.expects_refusals = True
    with pytest.raises(openai.BadRequestError, match=words):
        await agent(server, model).ainvoke(messages)


async def test_text_is_sent_as_one_string_and_an_image_as_a_part(server):
    system = SystemMessage([{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}])
    await agent(server).ainvoke([system, HumanMessage([IMAGE])])
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,cGljdHVyZQ=="}}
    assert [each["content"] for each in server.requests[0].json["messages"]] == ["One.\n\nTwo.", [image]]


async def test_missing_and_repeated_ids_are_replaced(server):
    ids = None, "abcdefghi", "same", "same"
    server.play(deltas(*(fragment("{}", index=index, id=each) for index, each in enumerate(ids))))
    reply = await agent(server).ainvoke([TASK, *answered(FOREIGN)])
    given = [call["id"] for call in reply.tool_calls]
    assert len({*given, None, "abcdefghi"}) == 6
    assert given[2] == "same"


@pytest.mark.parametrize(
    ("fragments", "arguments"),
    [
        ([fragment('{"a": 1}'), fragment('{"a": 2}')], [{"a": 1}, {"a": 2}]),
        ([fragment('{"a"', id="x", index=0), fragment(": 1}", id="x", index=0)], [{"a": 1}]),
        ([fragment("", id="x", index=0), fragment("", id="y", index=0)], [{}, {}]),
        ([fragment({"a": 1})], [{"a": 1}]),
        (
            [fragment('{"a"', index=0), fragment('{"a": 2}', index=1), fragment(": 1}", None, index=0)],
            [{"a": 1}, {"a": 2}],
        ),
    ],
    ids=["no index", "name repeated", "no arguments", "an object", "interleaved"],
)
async def test_calls_are_put_together_however_they_are_streamed(server, fragments, arguments):
    server.play(deltas(*fragments))
    reply = await agent(server).ainvoke([TASK])
    assert [call["args"] for call in reply.tool_calls] == arguments
    assert not reply.invalid_tool_calls


@pytest.mark.parametrize(
    "reply",
    [
        Reply(calls=[("execute", '{"command": "rm -r build')]),
        Reply(calls=[("execute", "[]")]),
        say('I will run this:\n```json\n{"name": "execute", "arguments": {"command": "ls"}}\n```'),
        say("<think>It never ends"),
    ],
)
async def test_a_reply_that_cannot_be_acted_on_is_a_flaw(server, reply):
    server.play(reply)
    given = await agent(server).ainvoke([TASK])
    assert not given.tool_calls
    assert flaw(given)


@pytest.mark.parametrize("template_shows_calls", [True, False])
async def test_a_call_written_as_text_goes_back_as_a_call(server, template_shows_calls):
    written = '<tool_call>\n{"name": "execute", "arguments": {"command": "ls"}}\n</tool_call>'
    server.as_llama_cpp(8192, template_shows_calls)
    server.play(say(f"<think>Hm.</think>\n{written}"))
    bound = agent(server)
    reply = await bound.ainvoke([TASK])
    await bound.ainvoke([TASK, *answered(reply)])
    sent = server.requests[1].json["messages"][1]
    assert reply.text == ""
    assert sent["tool_calls"][0]["function"] == {"name": "execute", "arguments": '{"command": "ls"}'}
    assert sent["content"] == "<think>Hm.</think>" + ("" if template_shows_calls else f"\n{written}")


async def test_text_and_reasoning_are_streamed_apart(server):
    class Listener(AsyncCallbackHandler):
        async def on_llm_new_token(self, token, *, chunk, **_):
            heard.append((chunk.text, chunk.message.additional_kwargs.get("reasoning_content")))

    heard = []
    texts = ({"content": each} for each in ("<th", "ink>Two.</", "think>It ", "adds."))
    server.play(deltas({"reasoning": "One."}, *texts))
    reply = await chat(server).ainvoke([TASK], {"callbacks": [Listener()]})
    assert heard == [("", "One."), ("", "Two."), ("It ", None), ("adds.", None)]
    assert reply.text == "It adds."


async def test_usage_and_a_reported_cost_are_kept(server):
    cache = {"cached_tokens": 70, "cache_write_tokens": 20}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 130, "prompt_tokens_details": cache}
    own_key = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}
    server.play(say("One."), deltas({"content": "Two."}, usage=usage | own_key), deltas({"content": "Three."}))
    model = chat(server, "anthropic/claude-sonnet-5.5")
    plain, detailed, silent = [await model.ainvoke([TASK]) for _ in range(3)]
    assert plain.response_metadata["cost"] == COST
    assert detailed.response_metadata["cost"] == 5.25
    assert detailed.usage_metadata["output_tokens"] == 30
    assert detailed.usage_metadata["input_token_details"] == {"cache_read": 70, "cache_creation": 20}
    assert silent.usage_metadata is None
    assert "cost" not in silent.response_metadata


def test_a_server_that_does_not_stream_is_understood_without_a_loop(server):
    server.play(Response({"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]}))
    assert chat(server).invoke([TASK]).text == "Whole."


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Half of it", breaks_off=True),
        stream([{"choices": [{"delta": {"content": "Half"}}]}], done=False),
        deltas({"content": "Half"}, finish="error"),
        stream([{"error": {"message": "The vendor hung up."}}]),
        Response("<html>A login page</html>"),
        Reply("Half", stalls=True),
        stream([], done=False, keep_alive=b'data: {"choices": [{"delta": {"content": ""}}]}\n\n'),
    ],
    ids=["cut", "no finish", "finish by error", "error event", "no stream", "comments", "empty chunks"],
)
async def test_a_stream_that_breaks_off_or_stalls_is_a_passing_fault(server, reply):
    server.play(reply)
    with pytest.raises((openai.APIError, ConnectionError, TimeoutError)) as raised:
        await chat(server, timeout=0.5).ainvoke([TASK])
    assert classify(raised.value, ModelName("vllm", "small")).remedy == "wait"


@pytest.mark.parametrize("kind", ["llama_cpp", "vllm", "litellm", "ollama"])
async def test_the_window_is_asked_of_the_server_once(server, kind):
    getattr(server, f"as_{kind}")(8192)
    model = chat(server, profile={"max_input_tokens": 400_000, "image_inputs": True})
    await model.bind_tools([EXECUTE]).ainvoke([TASK])
    server.questions.clear()
    await model.ainvoke([TASK])
    assert model.profile == {"max_input_tokens": 8192, "image_inputs": True}
    assert not server.questions


@pytest.mark.parametrize(
    "page", ["<html>", [], {"data": 5, "models": None}, {"default_generation_settings": {"n_ctx": 0}}]
)
async def test_an_answer_that_gives_no_window_is_ignored(server, page):
    server.pages = dict.fromkeys(["/props", "/v1/models", "/model_group/info", "/api/ps"], page)
    model = chat(server)
    assert (await model.ainvoke([TASK])).text == "Done."
    assert not model.profile


@pytest.mark.parametrize(
    ("model", "provider", "marked"),
    [("claude-sonnet-5-5", "bedrock", [0, 3]), ("coder", "anthropic", [0, 3]), ("coder", "mistral", [])],
)
async def test_litellm_is_told_where_claude_should_cache(server, model, provider, marked):
    server.as_litellm(200_000, model, provider)
    await agent(server, model).ainvoke([SystemMessage("Work."), TASK, *answered(FOREIGN)])
    sent = server.requests[0].json["messages"]
    assert [index for index, each in enumerate(sent) if "cache_control" in each] == marked


async def test_a_server_that_was_down_is_asked_again(server):
    server.play(error(503, "Loading model"))
    model = chat(server)
    with pytest.raises(openai.InternalServerError):
        await model.ainvoke([TASK])
    server.as_llama_cpp(8192)
    await model.ainvoke([TASK])
    assert model.profile["max_input_tokens"] == 8192


async def test_an_unanswered_question_holds_up_nothing_else_and_is_asked_again_later(server, monkeypatch):
    monkeypatch.setattr(asking, "REMEMBERED", 0)
    released, model = threading.Event(), chat(server)
    server.pages["/props"] = lambda: released.wait(60) and None
    with monkeypatch.context() as patched:
        patched.setattr(asking, "PATIENCE", 0.5)
        call = asyncio.create_task(model.ainvoke([TASK]))
        while "/props" not in server.questions:
            await asyncio.sleep(0.01)
        assert not call.done()
        assert (await call).text == "Done."
    released.set()
    server.as_llama_cpp(8192)
    await model.ainvoke([TASK])
    assert model.profile["max_input_tokens"] == 8192


@pytest.mark.parametrize("text", ["word " * 9000, "1234567890" * 900, "🦙" * 3000], ids=["words", "digits", "emoji"])
async def test_ollama_is_never_sent_a_prompt_that_it_would_cut(server, text):
    server.as_ollama(8192)
    with pytest.raises(ContextOverflowError):
        await agent(server).ainvoke([HumanMessage(text)])
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH"):
        await agent(server).ainvoke([SystemMessage(text), TASK])
    assert not server.requests
