"""A failure names its cause, and is tried again only where waiting can help."""

from dataclasses import replace

import pytest

from pullwright.core.errors import ModelError
from tests.fakes.model import call, error, say, submit
from tests.fakes.server import Response
from tests.models.talking import CLAUDE, DEEPSEEK, GEMINI, GPT, Talk, picture


@pytest.fixture
def talk(model, environ):
    return Talk(model, environ)


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        (CLAUDE, error(429, "enforced_spend_limit_reached"), "spending limit"),
        (CLAUDE, error(400, "You have reached your specified API usage limits."), "spending limit"),
        (CLAUDE, error(400, "Your credit balance is too low"), "no credit"),
        (CLAUDE, error(400, "`temperature` is deprecated for this model."), "PULLWRIGHT_TEMPERATURE"),
        (CLAUDE, error(429, **{"retry-after": 7200}), "for another 120 minutes"),
        (CLAUDE, error(400, "with on-demand throughput isn't supported"), "inference profile"),
        (GPT, error(429, "insufficient_quota"), "no credit"),
        (GPT, error(400, "Unsupported value for 'reasoning.effort'"), "PULLWRIGHT_EFFORT"),
        (GPT, error(403), "may not use this model"),
        (GEMINI, error(429, "GenerateRequestsPerDayPerProjectPerModel"), "spent for today"),
        (DEEPSEEK, error(402, "Insufficient Balance"), "no credit"),
        (DEEPSEEK, error(400, "requires --enable-auto-tool-choice"), "cannot call tools"),
    ],
)
async def test_what_waiting_cannot_mend_is_named_at_once(talk, model, name, answer, cause):
    model.play(call("echo", text="a"), answer)
    with pytest.raises(ModelError, match=cause):
        await talk.turn(name)
    assert (len(model.requests), talk.notices) == (2, [])


@pytest.mark.parametrize("name", [CLAUDE, GPT, GEMINI, DEEPSEEK])
async def test_a_refusal_goes_to_the_fallback_and_its_calls_never_run(talk, model, name):
    model.play(replace(say("Well.") + call("echo", text="a"), declined=True), say("Done."))
    assert (await talk.turn(name, "anthropic:claude-opus-5-5")).text == "Done."
    assert (talk.ran, model.requests[-1].json["model"]) == ([], "claude-opus-5-5")
    assert "safeguards declined" in talk.notices[0]


async def test_a_server_that_takes_no_image_gets_none(talk, model):
    model.play(error(404, "No endpoints found that support image input"))
    assert (await talk.turn(CLAUDE, images=[picture(9, 9)])).text == "Done."
    assert "An image was left out" in model.conversation()


async def test_with_no_fallback_a_refusal_is_not_asked_for_again(talk, model):
    model.play(replace(say("No."), declined=True))
    with pytest.raises(ModelError, match="PULLWRIGHT_FALLBACK_MODEL"):
        await talk.turn(CLAUDE)
    assert len(model.requests) == 1


async def test_words_that_an_error_echoes_name_no_cause(talk, model):
    echoing = Response({"detail": [{"msg": "bad", "input": "the temperature"}]}, 422)
    model.play(call("echo", text="the ", times=2))
    model.otherwise = lambda request: echoing if "the the " in request.body.decode() else say("Done.")
    assert (await talk.turn(DEEPSEEK)).text == "Done."


async def test_a_reply_that_breaks_off_is_counted(talk, model, monkeypatch):
    monkeypatch.setattr("pullwright.agent.caller.LONGEST_WAIT", 0)
    model.play(replace(say("Half"), breaks_off=True))
    await talk.turn(CLAUDE)
    assert [(each.estimated, each.cost_usd > 0) for each in talk.used] == [(True, True), (False, True)]


async def test_behind_any_api_a_written_call_is_no_answer_and_thoughts_are_not_published(talk, model):
    written = say('{"name": "echo", "arguments": {"text": "a"}}')
    model.play(written, say("<think>Hm.</think>Done."), submit(summary="<think>Hm.</think>It subtracted."))
    assert (await talk.turn(GPT)).text == "Done."
    assert (await talk.turn(GPT)).arguments["summary"] == "It subtracted."
