"""The fakes refuse what their vendors refuse, and no test can overlook it."""

import base64
import io

import httpx
import pytest
from PIL import Image

from tests.fakes.model import FakeModel, call, say, think
from tests.fakes.models import anthropic, gemini, responses
from tests.fakes.models.caching import PromptCache
from tests.models.bodies import SCHEMA, result, text, to_claude, to_gemini, to_gpt, use
from tests.models.talking import picture

MARK = {"cache_control": {"type": "ephemeral"}}
LS = call("ls")
MISMATCH = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
GO = [{"text": "Go"}]
LIST = {"type": "object", "properties": {"names": {"type": "array"}}}


def said(refusal):
    return refusal and refusal.body["error"]["message"]


def test_a_refused_request_takes_no_reply_and_fails_the_test():
    with pytest.raises(AssertionError, match="would refuse 1 requests"), FakeModel() as fake:
        fake.play(say("Kept."))
        answer = httpx.post(f"{fake.url}/v1/messages", content=to_claude(" ").body)
    assert (answer.status_code, answer.json()["error"]["type"]) == (400, "invalid_request_error")
    assert fake.script == [say("Kept.")]


def image(data, kind="png"):
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{kind}", "data": data}}


CLAUDE = {
    "Input tag 'reasoning'": to_claude("Go", [{"type": "reasoning", "summary": []}], "Go on"),
    "text.extras: Extra inputs": to_claude("Go", [text(extras={})], "Go on"),
    "signature: Field required": to_claude("Go", [{"type": "thinking", "thinking": "Hm."}, text()], "Go on"),
    "Invalid `signature`": to_claude("Go", [{"type": "thinking", "thinking": "", "signature": "Zm9y"}], "Go on"),
    "size: 8000 pixels": to_claude("Go", [use()], [result(content=[image(picture(1, 8001))])]),
    "many-image requests: 2000": to_claude([image(picture(2001, 1))] * 21),
    "601 images": to_claude([image(picture(1, 1))] * 601),
    "appears to be a image/jpeg": to_claude([image(picture(1, 1, "jpeg"))]),
    "Could not process": to_claude([image(picture(9, 9)[:60])]),
    "seed: Extra inputs": to_claude("Go", seed=1),
    "`temperature` is deprecated": to_claude("Go", temperature=0),
    "only be set to 1": to_claude("Go", temperature=0, model="claude-opus-4-6", thinking={"type": "adaptive"}),
    "effort level 'xhigh'": to_claude("Go", model="claude-sonnet-4-6", output_config={"effort": "xhigh"}),
    "the effort parameter": to_claude("Go", model="claude-haiku-4-5-20251001", output_config={"effort": "low"}),
    "adaptive thinking is not": to_claude("Go", model="claude-haiku-4-5", thinking={"type": "adaptive"}),
    "thinking.type.disabled": to_claude("Go", thinking={"type": "disabled"}),
    "tool_choice": to_claude("Go", tool_choice={"type": "any"}),
    "must be unique.": to_claude("Go", tools=[{"name": "ls", "input_schema": SCHEMA}] * 2),
    "name: String should match": to_claude("Go", tools=[{"name": "a.b", "input_schema": SCHEMA}]),
    "at the top level": to_claude("Go", tools=[{"name": "ls", "input_schema": SCHEMA | {"anyOf": [SCHEMA]}}]),
    "schema is invalid": to_claude("Go", tools=[{"name": "ls", "input_schema": SCHEMA | {"required": True}}]),
    "prefill": to_claude("Go", "Well"),
    "non-empty content": to_claude("Go", [], "Go on"),
    "non-whitespace": to_claude("Go", [use()], [result(content=[text("\n")])]),
    "`is_error`": to_claude("Go", [use()], [result(content="", is_error=True)]),
    "immediately after: a": to_claude("Go", [use()], [text(), result()]),
    "unexpected `tool_use_id`": to_claude([result()]),
    "single result": to_claude("Go", [use()], [result(), result()]),
    "id: String should match": to_claude("Go", [use("ls:0")], [result("ls:0")]),
    "ids must be unique": to_claude("Go", [use()], [result()], [use()], [result()]),
    "Found 5": to_claude([*[text(**MARK)] * 4, text()], **MARK),
}


@pytest.mark.parametrize("words", CLAUDE)
def test_what_anthropic_refuses(words):
    assert words in said(anthropic.refusal(CLAUDE[words]))


def thoughtful(steps=3):
    """The turns of a conversation in which Claude has thought before each call."""
    turns = ["Go"]
    for _ in range(steps):
        request = to_claude(*turns, system="Work.", thinking={"type": "adaptive", "display": "summarized"})
        content = anthropic.answer(think("Hm.") + LS, request).body["content"]
        turns += [content, [result(content[-1]["id"])]]
    return turns


@pytest.mark.parametrize(
    ("first", "more"),
    [("Stop", {}), ("Go", {"system": "Play."}), ("Go", {"tools": [{"name": "ls", "input_schema": SCHEMA}]})],
)
def test_claudes_thinking_is_bound_to_all_that_came_before(first, more):
    turns, more = [first, *thoughtful()[1:]], {"system": "Work."} | more
    assert said(anthropic.refusal(to_claude(*turns, **more))).startswith(f"messages.1.content.0: {MISMATCH}")
    assert not anthropic.refusal(to_claude(*turns, model="claude-opus-5", **more))


def test_cache_marks_and_parameters_are_no_change():
    turns = [[text(**MARK)], *thoughtful()[1:]]
    assert not anthropic.refusal(to_claude(*turns, system=[text("Work.", **MARK)], output_config={"effort": "low"}))


@pytest.mark.parametrize(("left_out", "refused"), [([1], False), ([5], False), ([1, 3, 5], False), ([3], True)])
def test_only_the_oldest_and_the_newest_thinking_may_be_left_out(left_out, refused):
    turns = [turn[1:] if at in left_out else turn for at, turn in enumerate(thoughtful())]
    assert bool(anthropic.refusal(to_claude(*turns, system="Work."))) == refused


def test_thinking_may_not_be_edited():
    turns = thoughtful(1)
    turns[1][0]["thinking"] = "Ha."
    assert "cannot be modified" in said(anthropic.refusal(to_claude(*turns, system="Work.")))


@pytest.mark.parametrize(("name", "thoughts"), [("claude-sonnet-5-5", [""]), ("claude-sonnet-4-6", [])])
def test_by_default_a_new_claude_thinks_unseen_and_an_old_one_not_at_all(name, thoughts):
    content = anthropic.answer(think("Hm.") + LS, to_claude("Go", model=name)).body["content"]
    assert [block["thinking"] for block in content[:-1]] == thoughts


def test_a_request_over_the_limit():
    assert "exceeds 10 MB" in said(anthropic.refusal(to_claude([image("a" * 11_000_000)])))
    assert anthropic.refusal(to_claude("a" * 2**25)).status == 413
    assert "payload size" in said(gemini.refusal(to_gemini([{"text": "a" * 21_000_000}])))


def function_call(call="a", **more):
    return {"type": "function_call", "call_id": call, "name": "ls", "arguments": "{}"} | more


def output(call="a"):
    return {"type": "function_call_output", "call_id": call, "output": "Done."}


def showing(data):
    return to_gpt({"role": "user", "content": [{"type": "input_image", "image_url": f"data:image/png;base64,{data}"}]})


def encoded(first, kind, **options):
    first.save(file := io.BytesIO(), kind, **options)
    return base64.b64encode(file.getvalue()).decode()


ANIMATED = encoded(Image.new("1", (1, 1)), "gif", append_images=[Image.new("1", (1, 1), 1)])
GPT = {
    "Invalid value: 'thinking'": to_gpt({"role": "assistant", "content": [{"type": "thinking"}]}),
    "'input[1].index'": to_gpt(function_call(index=0), output()),
    "not persisted": to_gpt({"type": "reasoning", "id": "rs_1", "summary": []}),
    "not be verified": to_gpt({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "Zm9y"}),
    "a valid image": showing(ANIMATED),
    "30001 patches": showing(encoded(Image.new("1", (1, 32 * 30_001)), "png")),
    "Unknown parameter: 'cache_control'": to_gpt(**MARK),
    "'minimal' is not supported": to_gpt(reasoning={"effort": "minimal"}),
    "'temperature'": to_gpt(temperature=0),
    "Encrypted content is not": to_gpt(model="gpt-4.1"),
    "below minimum": to_gpt(max_output_tokens=1),
    "does not match pattern": to_gpt(tools=[{"type": "function", "name": "a.b"}]),
    "missing items": to_gpt(tools=[{"type": "function", "name": "ls", "parameters": LIST}]),
    "No tool output": to_gpt(function_call()),
    "No tool call": to_gpt(output()),
    "maximum length 64": to_gpt(function_call("a" * 65), output("a" * 65)),
    "Duplicate item": to_gpt(function_call(id="fc_1"), function_call("b", id="fc_1")),
}


@pytest.mark.parametrize("words", GPT)
def test_what_openai_refuses(words):
    assert words in said(responses.refusal(GPT[words]))


def test_openais_reasoning_and_its_call_go_back_together():
    reasoning, called = responses.answer(LS, to_gpt()).body["output"]
    answered, nameless = output(called["call_id"]), function_call(called["call_id"])
    assert not responses.refusal(to_gpt(reasoning, called, answered))
    assert not responses.refusal(to_gpt(nameless, answered))
    assert "required 'reasoning' item" in said(responses.refusal(to_gpt(called, answered)))
    assert "required following item" in said(responses.refusal(to_gpt(reasoning)))


def declaring(*functions):
    return to_gemini(GO, tools=[{"functionDeclarations": functions}])


CALL, RESULT = {"functionCall": {"name": "ls"}}, {"functionResponse": {"name": "ls", "response": {}}}
GEMINI = {
    "MIME type: image/gif": to_gemini([{"inlineData": {"mimeType": "image/gif", "data": picture(1, 1, "gif")}}]),
    "Unable to process": to_gemini([{"inlineData": {"mimeType": "image/png", "data": "bm8="}}]),
    'Unknown name "cache_control"': to_gemini([GO[0] | MARK]),
    "MINIMAL is not": to_gemini(GO, generationConfig={"thinkingConfig": {"thinkingLevel": "MINIMAL"}}),
    "Invalid function name": declaring({"name": "1st"}),
    "Duplicate function": declaring({"name": "ls"}, {"name": "ls"}),
    "items: missing": declaring({"name": "ls", "parameters": LIST}),
    "must not be empty": to_gemini(GO, [], GO),
    "number of function response parts": to_gemini(GO, [CALL, CALL], [RESULT]),
    "response turn comes": to_gemini([RESULT]),
    "call turn comes": to_gemini([CALL], [RESULT]),
    "missing a thought_signature": to_gemini(GO, [CALL], [RESULT]),
    "Corrupted": to_gemini(GO, [CALL | {"thoughtSignature": "Zm9yZ2Vk"}], [RESULT]),
}


@pytest.mark.parametrize("words", GEMINI)
def test_what_google_refuses(words):
    assert words in said(gemini.refusal(GEMINI[words]))


def test_gemini_asks_no_signature_of_an_earlier_turn_or_of_a_call_marked_as_not_its_own():
    marked = CALL | {"thoughtSignature": "skip_thought_signature_validator"}
    assert not gemini.refusal(to_gemini(GO, [CALL], [RESULT], GO, GO, [marked], [RESULT]))


def test_gemini_answers_with_nothing_to_a_result_without_its_id():
    [part] = gemini.answer(LS, to_gemini(GO)).body["candidates"][0]["content"]["parts"]
    [candidate] = gemini.refusal(to_gemini(GO, [part | CALL], [RESULT])).body["candidates"]
    assert candidate == {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}


LONG = "word " * 4000
TOOLS = [{"name": "ls", "description": LONG, "input_schema": SCHEMA}]


def cached(protocol, first, second):
    """The share of the first request that the second found in the cache."""
    cache = PromptCache()
    stored = cache.use(protocol.prompt(first)).input_bytes
    return round(cache.use(protocol.prompt(second)).cached_bytes / stored, 1)


@pytest.mark.parametrize(
    ("first", "second", "share"),
    [
        (to_claude(LONG, **MARK), to_claude(LONG, "Yes", "Go on", **MARK), 1),
        (to_claude([text(LONG, **MARK)]), to_claude(LONG, "Yes", [text(**MARK)]), 1),
        (to_claude(LONG), to_claude(LONG, "Yes", "Go on"), 0),
        (to_claude("Short", **MARK), to_claude("Short", **MARK), 0),
        (to_claude(LONG, **MARK), to_claude(LONG, "Yes", [text()] * 18, **MARK), 1),
        (to_claude(LONG, **MARK), to_claude(LONG, "Yes", [text()] * 19, **MARK), 0),
        (to_claude(LONG, **MARK), to_claude(LONG, model="claude-opus-5-5", **MARK), 0),
        (to_claude(LONG, **MARK), to_claude(LONG, output_config={"effort": "low"}, **MARK), 0),
        (to_claude(LONG, system=[text(LONG, **MARK)], **MARK), to_claude("Other", system=LONG, **MARK), 0.5),
        (to_claude(LONG, system=LONG, **MARK), to_claude("Other", system=LONG, **MARK), 0),
        (to_claude("Go", system=[text(LONG, **MARK)]), to_claude("Go", system=[text(LONG, **MARK)], tools=TOOLS), 0),
    ],
)
def test_anthropic_caches_only_at_breakpoints(first, second, share):
    assert cached(anthropic, first, second) == share


@pytest.mark.parametrize(("name", "share"), [("gpt-5.5", 0.5), ("gpt-6.2-sol", 0)])
def test_only_older_gpts_find_a_prefix_at_which_no_request_ended(name, share):
    first, second = (to_gpt({"role": "user", "content": each}, instructions=LONG, model=name) for each in (LONG, "No"))
    assert cached(responses, first, second) == share


def test_gemini_finds_any_prefix():
    long = [{"text": LONG}]
    assert cached(gemini, to_gemini(long, GO, long), to_gemini(long, GO, GO)) == 0.5
