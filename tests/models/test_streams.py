"""The three native protocols' streams, each through its vendor's SDK."""

import asyncio
import contextlib
import json
import types

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from pullwright.agent.drafting import drafting
from pullwright.cli.configuration import load_settings
from pullwright.core.errors import UsageError
from pullwright.models.catalog import build_model, choose_models
from pullwright.models.failures import classify
from pullwright.models.progress import progress_of
from pullwright.models.replies import flaw, is_declined
from tests.conftest import KEY
from tests.fakes.model import Reply, say, shell, think
from tests.fakes.models import gemini, responses
from tests.fakes.models.caching import PromptCache

CLAUDE, GPT, GEMINI = DEFAULTS = ("anthropic:claude-sonnet-5-5", "openai:gpt-6.2-sol", "google:gemini-3.1-pro-preview")
COMMAND = {"type": "object", "properties": {"command": {"type": "string"}}}
EXECUTE = {"type": "function", "function": {"name": "execute", "description": "Runs it.", "parameters": COMMAND}}
each_protocol = pytest.mark.parametrize("name", DEFAULTS)


@pytest.fixture
def build(model, environ):
    def build(name, **variables):
        addresses = {"OPENAI_BASE_URL": f"{model.url}/v1", "GOOGLE_BASE_URL": model.url, "GOOGLE_API_KEY": KEY}
        settings = load_settings(environ | addresses | variables)
        return build_model(choose_models(settings, name)[0], settings, {})

    return build


async def converse(built, steps, task="Go"):
    """The replies, each of whose calls is answered."""
    messages, chat = [HumanMessage(task)], built.chat.bind_tools([EXECUTE])
    for _ in range(steps):
        reply = await chat.ainvoke(messages)
        results = [ToolMessage("Done.", tool_call_id=call["id"]) for call in reply.tool_calls]
        messages += [reply, *(results or [HumanMessage("Go on")])]
    return [each for each in messages if isinstance(each, AIMessage)]


@each_protocol
async def test_thinking_is_shown_as_progress_but_is_not_the_replys_text(build, model, name):
    model.play(
        think("I will look.") + shell("ls") + shell("pwd"), think("Found it.") + say("It subtracts."), shell("ls")
    )
    replies = await converse(build(name), 4)
    assert [progress_of(each) for each in replies] == ["I will look.", "It subtracts.", "", "Done."]
    assert [each.text for each in replies] == ["", "It subtracts.", "", "Done."]
    assert [call["args"] for call in replies[0].tool_calls] == [{"command": "ls"}, {"command": "pwd"}]
    assert {each.usage_metadata["total_tokens"] for each in replies} == {1050}


@each_protocol
@pytest.mark.parametrize(
    ("reply", "shown"),
    [(think("I will look."), "I will look."), (think("Hm.") + say("It subtracts."), "It subtracts.")],
)
async def test_the_draft_has_what_has_arrived(build, model, name, reply, shown):
    parts = []
    drafts = types.SimpleNamespace(watched=lambda _: True, writing=lambda _: contextlib.nullcontext(parts))
    model.play(Reply(reply.text, thinking=reply.thinking, stalls=True))
    with drafting(drafts, "thread"):
        call = asyncio.ensure_future(converse(build(name), 1))
    async with asyncio.timeout(60):
        while "".join(parts) != shown and not call.done():
            await asyncio.sleep(0.01)
    assert not call.done()
    call.cancel()
    await asyncio.wait([call])


@each_protocol
async def test_a_stream_of_nothing_but_pings_times_out(build, model, name):
    built = build(name, PULLWRIGHT_MODEL_TIMEOUT="0.4")
    model.play(Reply("Half of", stalls=True))
    await asyncio.wait([call := asyncio.ensure_future(converse(built, 1))], timeout=60)
    failure = classify(call.exception(), built.name)
    assert failure.remedy == "wait"
    assert "PULLWRIGHT_MODEL_TIMEOUT" in failure.message


async def test_a_slow_stream_that_keeps_coming_does_not_time_out():
    from langchain_core.language_models import GenericFakeChatModel

    from pullwright.models.chats.stalls import StallLimited

    class Slow(StallLimited, GenericFakeChatModel):
        async def _astream(self, *arguments, **options):
            async for chunk in super()._astream(*arguments, **options):
                clock[0] += 400
                await asyncio.sleep(0)
                yield chunk

    loop, clock = asyncio.get_running_loop(), [0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "time", lambda: clock[0])
        assert (await Slow(messages=iter(["One two three"])).ainvoke("Go", stream=True)).text == "One two three"
    assert clock[0] > Slow.model_fields["stall_timeout"].default


@each_protocol
async def test_a_stream_that_ends_early_is_a_passing_fault(build, model, name):
    model.play(Reply("Half of", breaks_off=True))
    with pytest.raises(Exception, match="finish") as raised:
        await converse(built := build(name), 1)
    assert classify(raised.value, built.name).remedy == "wait"


@each_protocol
async def test_arguments_that_break_off_are_not_mended(build, model, name):
    model.play(Reply(calls=[("execute", '{"command": "rm -r /tmp')]))
    assert "not valid JSON" in flaw(*await converse(build(name), 1))


@each_protocol
async def test_a_declined_reply_says_so(build, model, name):
    model.play(Reply(declined=True))
    [reply] = await converse(build(name), 1)
    assert is_declined(reply)


async def test_a_prompt_that_gemini_blocks_is_a_refusal_and_no_broken_stream(build, model):
    model.play(gemini.blocked())
    [reply] = await converse(build(GEMINI), 1)
    assert is_declined(reply)


@pytest.mark.parametrize(("name", "sent"), [(GEMINI, 4), ("google:gemini-2.5-pro", 0)])
async def test_gemini_gets_back_the_ids_that_it_gave_and_no_others(build, model, name, sent):
    model.play(shell("ls") + shell("pwd"))
    await converse(build(name), 2)
    assert json.dumps(model.requests[1].json["contents"]).count('"id"') == sent


async def test_an_unverified_organization_does_without_summaries_and_streams(build, model):
    model.play(responses.unverified("reasoning.summary"), responses.unverified("stream"), shell("ls"))
    assert (await converse(build(GPT, PULLWRIGHT_EFFORT="low"), 2))[-1].text == "Done."
    assert [(each.json["reasoning"], bool(each.json.get("stream"))) for each in model.requests] == [
        ({"effort": "low", "summary": "auto"}, True),
        ({"effort": "low"}, True),
        *[({"effort": "low"}, False)] * 2,
    ]


@each_protocol
async def test_a_growing_conversation_is_read_from_the_cache(build, model, name):
    model.cache, built = PromptCache(), build(name)
    if name == CLAUDE:
        built.chat.model_kwargs["cache_control"] = {"type": "ephemeral"}
    model.play(shell("ls"))
    _, reply = await converse(built, 2, "word " * 4000)
    first, second = model.cache.uses
    assert (first.cached_bytes, second.cached_bytes) == (0, first.input_bytes)
    assert reply.usage_metadata["input_token_details"]["cache_read"] == first.input_bytes // 4


@pytest.mark.parametrize(
    ("name", "variables", "said"),
    [
        (CLAUDE, {"PULLWRIGHT_TEMPERATURE": "0"}, "takes no temperature. Unset PULLWRIGHT_TEMPERATURE"),
        (CLAUDE, {"PULLWRIGHT_MAX_OUTPUT_TOKENS": "200000"}, "at most 128,000 tokens"),
        ("anthropic:claude-sonnet-4-6", {"PULLWRIGHT_TEMPERATURE": "1.5"}, "at most 1"),
        ("anthropic:claude-sonnet-4-6", {"PULLWRIGHT_EFFORT": "xhigh"}, "one of: low, medium, high, max"),
        ("anthropic:claude-haiku-4-5", {"PULLWRIGHT_EFFORT": "low"}, "takes no effort"),
        (GPT, {"PULLWRIGHT_EFFORT": "minimal"}, "no effort 'minimal'"),
        (GPT, {"PULLWRIGHT_TEMPERATURE": "0.2"}, "takes no temperature"),
        ("openai:gpt-6-sol", {"PULLWRIGHT_TEMPERATURE": "0.2"}, "takes no temperature"),
        ("openai:gpt-4.1", {"PULLWRIGHT_EFFORT": "low"}, "takes no effort"),
        (GEMINI, {"PULLWRIGHT_EFFORT": "minimal"}, "no effort 'minimal'"),
    ],
)
def test_a_setting_that_the_model_refuses_fails_before_any_call(build, name, variables, said):
    with pytest.raises(UsageError, match=said):
        build(name, **variables)


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        (CLAUDE, {"PULLWRIGHT_TEMPERATURE": "1", "PULLWRIGHT_EFFORT": "max"}),
        ("anthropic:claude-haiku-4-5", {"PULLWRIGHT_TEMPERATURE": "0"}),
        ("anthropic:claude-opus-4-8", {"PULLWRIGHT_EFFORT": "xhigh"}),
        ("openai:gpt-4.1", {"PULLWRIGHT_TEMPERATURE": "0"}),
        ("openai:gpt-5.5", {"PULLWRIGHT_TEMPERATURE": "0"}),
        ("openai:not-known-yet", {"PULLWRIGHT_EFFORT": "high"}),
    ],
)
async def test_other_settings_and_models_are_accepted(build, model, name, variables):
    model.play(shell("ls"))
    assert (await converse(build(name, **variables), 2))[-1].text == "Done."
