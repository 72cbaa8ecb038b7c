"""A failure names its cause, and is tried again only where waiting can help."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from pullwright.agent.tools.review import finish_review
from pullwright.core.errors import ModelError
from tests.fakes.model import call, error, say, submit
from tests.fakes.models import anthropic, completions, responses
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
        (GPT, responses.rate_limited("2h0m3.5s"), "rate limited for another 120 minutes"),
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


@pytest.fixture
def waits(monkeypatch):
    async def sleep(seconds):
        asked.append(seconds)

    asked = []
    monkeypatch.setattr("pullwright.agent.caller.asyncio", SimpleNamespace(sleep=sleep))
    return asked


async def test_a_rate_limit_within_a_stream_is_waited_out_and_costs_nothing(talk, model, waits):
    model.play(responses.rate_limited("34.337s"), responses.rate_limited("20ms"), call("echo", text="a"))
    model.script += [responses.rate_limited("7m12s"), responses.rate_limited("17 seconds")]
    await talk.turn(GPT)
    assert waits == [34.337, pytest.approx(1.75, abs=0.25), 432, 17]  # 20 ms is less than our own pause.
    assert all("it is rate limited (429)" in each for each in talk.notices)
    assert [each.estimated for each in talk.used] == [False, False]


HALF_A_CALL = {"choices": [{"delta": {"tool_calls": [{"function": {"name": "echo", "arguments": '{"te'}}]}}]}
DOWN = {"error": {"code": 502, "message": "Provider disconnected"}}


@pytest.mark.parametrize(
    ("name", "answer", "counted"),
    [
        (CLAUDE, replace(say("Half"), breaks_off=True), True),
        (CLAUDE, anthropic.overloaded(), False),
        (CLAUDE, anthropic.overloaded(say("Half"), after=1), False),
        (CLAUDE, anthropic.overloaded(say("Half"), after=6), True),
        (DEEPSEEK, completions.stream([DOWN]), False),
        (DEEPSEEK, completions.stream([{"error": {"message": "Try later"}}]), False),
        (DEEPSEEK, completions.stream([HALF_A_CALL, DOWN]), True),
        (DEEPSEEK, completions.stream([], done=False), True),  # No error says that it was not answered.
    ],
)
async def test_a_failed_call_is_counted_if_the_model_may_have_answered(talk, model, waits, name, answer, counted):
    model.play(answer)
    await talk.turn(name)
    assert (len(waits), len(talk.used)) == (1, 1 + counted)
    assert not counted or (talk.used[0].estimated and talk.used[0].cost_usd > 0)


async def test_behind_any_api_a_written_call_is_no_answer_and_thoughts_are_not_published(talk, model):
    written = say('{"name": "echo", "arguments": {"text": "a"}}')
    model.play(written, say("<think>Hm.</think>Done."), submit(summary="<think>Hm.</think>It subtracted."))
    assert (await talk.turn(GPT)).text == "Done."
    assert (await talk.turn(GPT)).arguments["summary"] == "It subtracted."


async def test_thoughts_leave_the_prose_within_an_argument_and_its_code_stays(talk, model):
    thought = "<think> so: a < b </think>"
    finding = {"severity": "high", "title": thought, "path": "a", "line": 1, "scenario": f"{thought}It fails."}
    model.play(
        submit(sections=[f"Why: {thought}It subtracted.", f"{thought}Link\nhttp://a.invalid"]),
        call("finish_review", summary="Fine.", findings=[finding | {"suggestion": f"  {thought}\n"}]),
    )
    assert (await talk.turn(GPT)).arguments["sections"] == ["Why: It subtracted.", "Link\nhttp://a.invalid"]
    [found] = (await talk.turn(GPT, tools=[finish_review])).arguments["findings"]
    assert found == finding | {"title": "…", "scenario": "It fails.", "suggestion": f"  {thought}\n"}
