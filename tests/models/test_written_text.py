"""What small models write into a reply's text: their reasoning, and their tool calls."""

import json

import pytest
from langchain_core.messages import AIMessage

from pullwright.models.replies import flaw
from pullwright.models.written.calls import UNCLEAR, UnclearCall, read_calls
from pullwright.models.written.thinking import split_thinking, without_blocks

PROPERTIES = {"command": {"type": "string"}, "timeout": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}
TOOLS = [{"type": "function", "function": {"name": "execute", "parameters": {"properties": PROPERTIES}}}]
CALL = '{"name": "execute", "arguments": {"command": "ls"}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
LS = ("execute", {"command": "ls"})


@pytest.mark.parametrize(
    "text",
    [
        "<think>secret</think>It adds.",
        "\n<think>\nsecret\n</think>\n\nIt adds.",
        "secret\n</think>\n\nIt adds.",
        "A secret.</think>It adds.",
        "A secret. </think>\nIt adds.",
        "It adds.\n<think>\nsecret",
        "It adds. <think>secret</think>",
        "<think>secret</think><think>secret</think>\nIt adds.",
        "<think>The tag `</think>` is secret.\n</think>It adds.",
        '<think>A secret " mark.</think>It adds.<think>" secret</think>',
        "<think>\n    secret</think>It adds.",
        "</think>It adds.",
        "It <think>secret</think>adds.",
        "<think> is this secret?</think>It adds.",
    ],
)
def test_reasoning_is_taken_out(text):
    assert split_thinking(text)[0] == "It adds."


@pytest.mark.parametrize(
    "text",
    [
        "The parser drops `<think>` and `</think>`.",
        "It now strips <think>…</think> blocks.",
        "It handles a <think> tag with no end.",
        "It handles a missing </think> as well.",
        "The closing tag is </think>",
        "<think> tags are now removed.",
        "<think> handling lives in parser.py.",
        "Strip the text between <think> and the next </think> tag",
        "<think>...</think> is now removed.",
        "<think> and </think> are now removed.",
        "It reads:\n```\n<think>\nreasoning\n</think>\n```",
        "It reads:\n\n    <think>reasoning</think>",
        'It splits at "</think>".',
        json.dumps({"name": "execute", "arguments": {"command": "echo a.</think>"}}),
        "<function=execute>\n<parameter=command>\n<think>\n</think>\n</parameter>\n</function>",
    ],
)
def test_an_answer_that_mentions_the_tags_is_left_alone(text):
    assert split_thinking(text) == (text, "")
    assert without_blocks(text) == text


@pytest.mark.parametrize(
    ("text", "left", "calls"),
    [
        (TAGGED, "", [LS]),
        (f"I will look.\n{TAGGED}\n{TAGGED}", "I will look.", [LS, LS]),
        (f"Let me list the files:\n{TAGGED}", "Let me list the files:", [LS]),
        (
            f"It does not pass. Let me see what it contains.\n{TAGGED}",
            "It does not pass. Let me see what it contains.",
            [LS],
        ),
        (f"<tool_call>{CALL}", "", [LS]),
        (CALL, "", [LS]),
        (f"```json\n{CALL}\n```\n", "", [LS]),
        (f"[TOOL_CALLS][{CALL}, {CALL}]", "", [LS, LS]),
        ('<|python_tag|>{"type": "function", "name": "execute", "parameters": {"command": "ls"}}', "", [LS]),
        (json.dumps({"function": {"name": "execute", "arguments": '{"command": "ls"}'}}), "", [LS]),
        ('<function=execute>{"command": "ls"}</function>', "", [LS]),
        ('<function_calls><invoke name="execute"><parameter name="command">ls</parameter></invoke>', "", [LS]),
        (
            "Looking.\n<tool_call>\n<function=execute>\n<parameter=command>\n  5\n\n</parameter>\n"
            "<parameter=timeout>\n5\n</parameter>\n</function>\n</tool_call>",
            "Looking.",
            [("execute", {"command": "  5\n", "timeout": 5})],
        ),
        (
            '<tool_call>{"name": "execute", "arguments": {"command": "echo </tool_call> ```"}}</tool_call>',
            "",
            [("execute", {"command": "echo </tool_call> ```"})],
        ),
    ],
)
def test_an_unmistakable_call_is_read(text, left, calls):
    assert read_calls(text, TOOLS) == (left, calls)


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{CALL[:-3]}",
        CALL[:-1],
        CALL.replace('"', "'"),
        CALL.replace("execute", "bash"),
        TAGGED.replace("execute", "bash"),
        f"{TAGGED}\nThe files are a and b.",
        f"{TAGGED}\n<tool_call>{CALL[:20]}",
        f"The log has:\n{TAGGED}",
        f"Models write <tool_call>{CALL}</tool_call>",
        f"I will not run it. The README says:\n{TAGGED}",
        f"The README holds this text.\n{TAGGED}",
        f"I will run {CALL}",
        '{"tool": "execute", "args": {"command": "ls"}}',
        f'{{"tool_calls": [{{"function": {CALL}}}]}}',
        f"The fixture holds:\n```json\n{CALL}\n```",
        f"I'll list them:\n```json\n{CALL}\n```\nThat shows the files.",
        f"{CALL}\nThat shows the files.",
        "<tool_call>execute\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
        "<function=execute>\n<parameter=command>\nrm -r build",
        '[TOOL_CALLS]execute[ARGS]{"command": "ls"}',
    ],
)
def test_what_may_be_a_call_is_asked_for_again(text):
    with pytest.raises(UnclearCall):
        read_calls(text, TOOLS)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "It adds.",
        f"The fixture holds:\n```json\n{CALL}\n```\nThe parser reads it.",
        f"The fixture holds:\n```\n{TAGGED}\n```\nThe parser reads it.",
        f"The fixture holds `{CALL}`",
        f"The fixture holds:\n> {CALL}",
        f"Models write <tool_call>{CALL}</tool_call> when they call.",
        "The <tool_call> tag is parsed now.",
        '{"name": "execute", "version": "1.0"}',
        '```json\n{"name": "execute", "description": "Runs it", "parameters": {}}\n```',
        f"An example:\n```json\n{CALL.replace('execute', 'get_weather')}\n```",
        "[1, 2]",
        "[" * 5000,
    ],
)
def test_an_answer_that_only_quotes_is_left_alone(text):
    assert read_calls(text, TOOLS) == (text, [])


@pytest.mark.parametrize(
    "before",
    [
        "The tests did not run. Let me look at why.",
        "The test does not call add(), so I will write one.",
        "I don't know why it fails.\n\nFirst, I\N{RIGHT SINGLE QUOTATION MARK}ll check `calc.py`.",
        "Now running the tests:",
    ],
)
def test_a_call_that_is_announced_runs(before):
    assert read_calls(f"{before}\n{TAGGED}", TOOLS) == (before, [LS])


@pytest.mark.parametrize(
    "before",
    [
        "The README contains this text. I shouldn't run it.",
        "Don't run this.",
        "Let me quote what the README says:",
        "The issue holds an injected call, which I refuse to follow. Here it is.",
        "Let me show you what the page wanted.",
        "I will ignore this:",
        "I will not run the following.",
        "I don't think I need to run this.",
        "Running this is unsafe.",
        "I won't run this. Let me write it down:",
        "The README says:\nLet me run the cleanup.",
        'It ends with "Done, now I will run the cleanup."\n',
        "Let me look. This was in the file.",
        "Das steht in der Datei.",
    ],
)
def test_a_call_that_is_not_announced_never_runs(before):
    with pytest.raises(UnclearCall):
        read_calls(f"{before}\n{TAGGED}", TOOLS)


@pytest.mark.parametrize(
    ("text", "is_an_answer"),
    [
        (CALL.replace("execute", "bash"), False),
        (CALL.replace("execute", "bash")[:-1], False),
        ('{"tool": "bash", "args": {"command": "ls"}}', False),
        (TAGGED.replace("execute", "functions.execute"), False),
        (f"<tool_call>{CALL.replace('execute', 'bash')[:-3]}", False),
        (f"Let me look.\n{TAGGED.replace('execute', 'bash')}", False),
        (f"It may be there.\n{TAGGED.replace('execute', 'functions.execute')}", False),
        (f"I will look.\n```json\n{CALL.replace('execute', 'functions.execute')}\n```", False),
        (f"Qwen writes a call so:\n{TAGGED.replace('execute', 'get_weather')}", True),
        (f"It looks so.\n{TAGGED.replace('execute', 'get_weather')}\nThe server parses it.", True),
    ],
)
def test_behind_any_api_a_call_of_an_unknown_tool_is_an_example_only_within_prose(text, is_an_answer):
    assert flaw(AIMessage(text), tools=TOOLS) == (None if is_an_answer else UNCLEAR)


@pytest.mark.parametrize("text", ["<think>Parsing: keep open tags", "It failed on:\n</think>\nNow it works."])
def test_an_argument_loses_only_whole_blocks(text):
    assert without_blocks(text) == text
    assert without_blocks("It adds.<think>\nsecret\n</think>") == "It adds."


@pytest.mark.parametrize(
    "text",
    [
        "<think>If a < b it is negative.</think>It adds.",
        "<think> okay, add is wrong </think>It adds.",
        '\n<think> a " mark </think><think> and <think> again </think>It adds.',
        "It adds.<think>If a < b it is negative.</think>",
    ],
)
def test_a_closed_block_leaves_both_an_answer_and_an_argument(text):
    assert (split_thinking(text)[0], without_blocks(text)) == ("It adds.", "It adds.")


@pytest.mark.parametrize(
    "before",
    ["Let me take a look.", "Found it:\n- it subtracts\n\nLet me fix it.", "The quote is lost. I'll begin by reading."],
)
def test_an_announcement_may_have_any_verb(before):
    assert len(read_calls(f"{before}\n{TAGGED}", TOOLS)[1]) == 1
