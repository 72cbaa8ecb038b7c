"""Whatever has happened in a conversation, the provider that gets it accepts it."""

import asyncio
import contextlib
import itertools
import json
import random
import struct

import pytest
from langchain_core.tools import tool

from pullwright.core.errors import ModelError
from tests.fakes.model import Reply, call, error, say, submit, think
from tests.models.talking import CLAUDE, DEEPSEEK, GEMINI, GPT, MISTRAL, Talk, picture

MODELS = [CLAUDE, "anthropic:claude-opus-5-5", GPT, GEMINI, MISTRAL, DEEPSEEK]


@pytest.fixture
def talk(model, environ):
    return Talk(model, environ)


def echo(text="a", times=1):
    return think("Hm.") + call("echo", text=text, times=times)


def blocks(request, kind):
    return json.dumps(request.json["messages"]).count(f'"type": "{kind}"')


def a_step(chance):
    return chance.choice(
        [
            echo(),
            echo(""),
            echo("a long result ", 400),
            say("First this.") + echo("a") + echo("b") + call("look", width=30, height=30),
            call("look", width=99, height=9000),
            call("look", width=20, height=20, kind=chance.choice(["gif", "jpeg", "webp"])),
            call("look", width=0, height=0),
            call("invented"),
            say(""),
        ]
    )


def with_tools(script):
    """A compaction's call has none, and takes nothing from the script."""
    return lambda request: script.pop(0) if request.json.get("tools") and script else say("So far, so good.")


async def a_random_thread(talk, model, seed):
    chance, name, tools = random.Random(seed), MODELS[seed % len(MODELS)], None
    for _ in range(8):
        event = chance.choice(["plan", "submit", "answer", "stop", "crash", "compact", "images", "model", "withdraw"])
        name = chance.choice(MODELS) if event == "model" else name
        tools = (None if tools else talk.tools[:-1]) if event == "withdraw" else tools
        ending = {
            "plan": call("propose_plan", plan="1. Add."),
            "answer": say("Done."),
            "stop": echo() + call("hang"),
            "crash": error(401),
        }.get(event, submit())
        model.otherwise = with_tools([*(a_step(chance) for _ in range(chance.randint(0, 3))), ending])
        talk.hanging.clear()
        images = [picture(2100, 40), picture(8, 8, "gif")] * 11 if event == "images" else []
        turn = talk.turn(name, images=images, window=4000 if event == "compact" else None, tools=tools)
        running = asyncio.ensure_future(turn)
        await asyncio.wait([running, hung := asyncio.ensure_future(talk.hanging.wait())], return_when="FIRST_COMPLETED")
        running.cancel(), hung.cancel()
        with contextlib.suppress(*{"stop": [asyncio.CancelledError], "crash": [ModelError]}.get(event, [])):
            await running
        assert not model.refused, (event, name, model.refused[0].body)


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 60))])
async def test_no_provider_refuses_a_random_thread(talk, model, seed):
    await a_random_thread(talk, model, seed)
    assert len(model.requests) >= 8
    assert not [each for each in talk.notices if "refused the conversation" in each]


async def test_a_conversation_only_grows_and_keeps_its_reasoning(talk, model):
    model.play(echo("a") + echo("b") + echo("c"), call("look", width=99, height=9000), submit(), echo(), say("Done."))
    await talk.turn(CLAUDE)
    await talk.turn(CLAUDE)
    sent = [each.json["messages"] for each in model.requests]
    assert all(later[: len(earlier) - 1] == earlier[:-1] for earlier, later in itertools.pairwise(sent))
    assert [blocks(each, "thinking") for each in model.requests] == [0, 1, 2, 3, 4]


async def test_a_withdrawn_tool_costs_the_earlier_reasoning_once(talk, model):
    model.play(echo(), submit(), echo(), echo(), say("Done."))
    await talk.turn(CLAUDE)
    await talk.turn(CLAUDE, tools=talk.tools[:-1])
    assert [blocks(each, "thinking") for each in model.requests] == [0, 1, 0, 1, 2]


async def test_the_oldest_images_leave_in_batches(talk, model):
    model.play(*[call("look", width=9, height=9)] * 3, say("Done."))
    await talk.turn(CLAUDE, images=[picture(9, 9)] * 39)
    assert [blocks(each, "image") for each in model.requests] == [39, 40, 20, 21]


async def test_large_images_are_scaled_until_the_request_fits(talk, model):
    await talk.turn(GEMINI, images=[picture(1100, 1100, noisy=True)] * 10)
    assert json.dumps(model.requests[0].json).count("image/jpeg") == 10
    assert len(model.requests[0].body) < 16 << 20


@pytest.mark.parametrize(
    ("status", "culprit", "left_out"),
    [
        (400, '"signature"', "reasoning"),
        (413, '"image"', "images"),
        (400, '"image"', "images"),
        (400, "oddodd", "latest results"),
        (422, '"odd"', "earlier steps"),
    ],
)
async def test_what_a_provider_refuses_is_left_out_for_good(talk, model, status, culprit, left_out):
    model.play(call("look", width=9, height=9), echo("odd", 2), error(401))
    with pytest.raises(ModelError):
        await talk.turn(CLAUDE, text="The task")
    model.otherwise = lambda request: error(status) if culprit in json.dumps(request.json["messages"]) else Reply("Ok.")
    assert (await talk.turn(CLAUDE)).text == "Ok."
    assert talk.notices == [f"The provider refused the conversation. It goes on without its {left_out}."]

    repaired = next(each for each in reversed(model.requests) if culprit not in json.dumps(each.json["messages"]))
    model.play(say("Done."))
    await talk.turn(CLAUDE)
    (later,) = model.requests
    assert later.json["messages"][: len(repaired.json["messages"]) - 1] == repaired.json["messages"][:-1]
    assert blocks(later, "thinking") == blocks(repaired, "thinking") + 1
    assert "The task" in model.conversation()


async def test_a_refusal_that_no_repair_mends_loses_nothing(talk, model):
    model.play(echo("kept", 2), *[error(400)] * 4)
    with pytest.raises(ModelError, match="the request was rejected"):
        await talk.turn(CLAUDE)
    await talk.turn(CLAUDE)
    assert "keptkept" in model.conversation()
    assert blocks(model.requests[-1], "thinking") == 1


async def test_refusals_that_pass_cost_no_step(talk, model):
    model.play(echo("kept", 2), *[error(400, "Provider returned error")] * 3, say("Lost."), say("Done."))
    assert ((await talk.turn(CLAUDE)).text, talk.notices) == ("Done.", [])
    assert "keptkept" in model.conversation()


PASSING = [echo("kept", 2), *[error(400, "Provider returned error")] * 3, say("Lost.")]


async def test_a_rate_limit_on_the_last_try_of_the_whole_is_waited_out(talk, model):
    model.play(*PASSING, error(429), say("Done."))
    assert (await talk.turn(CLAUDE)).text == "Done."
    assert "keptkept" in model.conversation()


async def test_an_outage_on_the_last_try_of_the_whole_costs_no_step(talk, model):
    model.play(*PASSING, *[error(503)] * 3)
    with pytest.raises(ModelError, match="overloaded or down"):
        await talk.turn(CLAUDE)
    await talk.turn(CLAUDE)
    assert "keptkept" in model.conversation()


async def test_a_refusal_that_only_mentions_images_skips_no_repair(talk, model):
    words = "Input tag 'thinking' does not match any of the expected tags: 'text', 'image', 'tool_use'"
    model.play(echo() + call("look", width=9, height=9))
    model.otherwise = lambda request: error(400, words) if blocks(request, "thinking") else say("Done.")
    await talk.turn(CLAUDE)
    assert talk.notices == ["The provider refused the conversation. It goes on without its reasoning."]
    assert blocks(model.requests[-1], "image") == 1


@pytest.mark.parametrize("words", ["content_filter", "No."])
async def test_what_came_with_the_first_message_cannot_end_a_thread(talk, model, words):
    model.otherwise = lambda request: error(400, words) if b"oddodd" in request.body else say("Done.")
    assert (await talk.turn(DEEPSEEK, text="Fix #12", context="A comment: oddodd")).text == "Done."
    assert "Fix #12\\n\\n[The rest of this message was left out" in model.conversation(-2)
    model.play()
    assert ((await talk.turn(DEEPSEEK)).text, len(model.requests)) == ("Done.", 1)


async def test_a_compaction_does_not_bring_back_what_was_refused(talk, model):
    answering = with_tools([say("Long. " * 500), *(echo(f"{n} ", 2000) for n in range(2)), say("Done.")])
    model.otherwise = lambda request: error(400) if b"oddodd" in request.body else answering(request)
    await talk.turn(DEEPSEEK, text="Fix #12", context="oddodd")
    await talk.turn(DEEPSEEK, window=4000)
    assert set(talk.notices[1:]) == {"The conversation was compacted."}
    assert "So far, so good." in model.conversation()


async def test_a_first_message_with_nothing_to_leave_out_is_sent_once(talk, model):
    model.play(error(400))
    with pytest.raises(ModelError, match="rejected"):
        await talk.turn(DEEPSEEK)


@pytest.mark.parametrize(
    ("words", "odd", "compactions"),
    [
        ("content_filter", call("echo", text="odd", times=2), 0),
        ("No.", call("echo", text="odd", times=2), 1),
        ("No.", call("long"), 1),  # The compaction cuts what is refused out of its middle, and so seems to have helped.
    ],
)
async def test_results_that_are_refused_for_their_content_leave_the_room_as_it_was(
    talk, model, words, odd, compactions
):
    @tool
    def long() -> str:
        """Has something odd in its middle."""
        return "a " * 1000 + "oddodd" + " b" * 1000

    answering = with_tools([odd, odd, *(echo(f"{n} ", 2500) for n in range(3)), say("Done.")])
    model.otherwise = lambda request: error(400, words) if b"oddodd" in request.body else answering(request)
    assert (await talk.turn(DEEPSEEK, tools=[talk.tools[0], long])).text == "Done."
    assert talk.notices.count("The conversation was compacted.") == compactions


@pytest.mark.parametrize("status", [413, 400])
async def test_a_request_that_is_too_large_in_any_words_is_compacted(talk, model, status):
    answering = with_tools([*(echo(f"{n} ", 2500) for n in range(16)), say("Done.")])
    model.otherwise = lambda request: error(status) if len(request.body) > 25_000 else answering(request)
    assert (await talk.turn(DEEPSEEK)).text == "Done."
    assert "The conversation was compacted." in talk.notices
    assert sum("latest results" in each for each in talk.notices) == (2 if status == 400 else 0)


async def test_what_a_summary_quotes_cannot_end_a_thread(talk, model):
    answering = with_tools([echo("odd"), *[echo("long ", 700 + n) for n in range(3)], say("Done.")])
    model.otherwise = lambda request: (
        error(400) if "odd" in json.dumps(request.json["messages"]) else answering(request)
    )
    assert (await talk.turn(CLAUDE, text="The task", window=4000)).text == "Done."
    assert "The task" in model.conversation(-2)


async def test_a_block_that_is_no_image_becomes_a_remark(talk, model):
    @tool
    def read() -> list:
        """Takes a text file for what its name says."""
        return [{"type": "file", "base64": "version 1, not base64", "mime_type": "application/pdf"}]

    model.play(call("read"))
    assert (await talk.turn(GEMINI, tools=[read])).text == "Done."
    assert "Inspect it with a command" in model.requests[-1].body.decode()


async def test_an_image_with_broken_exif_data_is_shown(talk, model, monkeypatch):
    monkeypatch.setattr("PIL.ImageOps.exif_transpose", lambda _: struct.pack("H", "a"))
    await talk.turn(CLAUDE, images=[picture(2100, 40, "jpeg")])
    assert blocks(model.requests[0], "image") == 1


async def test_gemini_by_a_gateway_takes_over_within_a_turn(talk, model):
    model.play(echo(), error(401), echo())
    assert (await talk.turn(CLAUDE, "openai-compatible:google/gemini-3-pro")).text == "Done."
