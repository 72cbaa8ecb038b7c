"""What counts as a mention, what is hidden, and what Slack is sent."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pullwright.channels.hidden import shown
from pullwright.channels.mentions import Mentions
from pullwright.channels.signatures import signed
from pullwright.channels.slack.context import text_of
from pullwright.channels.slack.text import messages, spoken_in_slack, unwrap
from pullwright.core.settings import Settings
from pullwright.core.text.markdown import inert
from pullwright.forges.registry import all_settings

MENTIONS = Mentions(Settings(home="/").mention_tags)
PIECES = [
    "@pullwright",
    "`",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "> ",
    "    ",
    "- ",
    "<!--",
    "-->",
    "<!channel>",
    "<@U1>",
    "&",
    "&lt;",
    "[a](",
    ")",
    "![",
    "]",
    "*",
    "\\",
    "x",
    " ",
    "repo:",
    "a/b",
    "é",
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("@pullwright fix it", "fix it"),
        ("@PULLWRIGHT, fix it", "fix it"),
        ("stop, @Open-SWE!", "stop"),
        ("@openswe-dev: go", "go"),
        ("Could @openswe. Yes", "Could @openswe. Yes"),
        ("请@pullwright修复", "请@pullwright修复"),
        ("The <script> and <code> tags. @openswe go", "The <script> and <code> tags. @openswe go"),
        ("- a\n\n    @openswe go", "- a\n\n    @openswe go"),
        ("(@openswe) go", "(@openswe) go"),
        ("_@openswe_ go", "_@openswe_ go"),
        ("> she said\n@openswe go", "> she said\n@openswe go"),
        ("```\ncode\n```\n@openswe", "```\ncode\n```"),
        ("a lone ` and\n\n@openswe go `x`", "a lone ` and\n\n@openswe go `x`"),
    ],
)
def test_a_mention(text, words):
    found = MENTIONS.in_markdown(text)
    assert (found.addressed, found.text) == (True, words)


@pytest.mark.parametrize(
    "text",
    [
        "> @pullwright go",
        "- > @pullwright go",
        "`@pullwright` or ``a ` @pullwright``",
        "```sh\n@pullwright\n```",
        "~~~\n@pullwright",
        "1. Run\n   ```\n   @pullwright\n   ```",
        "Text\n\n    @pullwright",
        "<pre>@pullwright</pre> <blockquote>\n@pullwright</blockquote> <code>@pullwright</code>",
        "<!-- @pullwright -->",
        "me@pullwright or me+@openswe, @pullwright.dev",
        "@openswe-staging @pullwrights @pullwright/core @open-swe_2 https://x.test/@pullwright",
    ],
)
def test_no_mention(text):
    assert not MENTIONS.in_markdown(text).addressed


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("this repo needs a README", []),
        ("in this repo: nothing works", []),
        ("fix it in repo:acme/api.", ["acme/api"]),
        ("(REPO:api) and repo: acme/my.app, please", ["api", "acme/my.app"]),
        ("`repo:acme/api`", ["acme/api"]),
        ("run `gh search repo:acme/api x`\n> repo:a/b", []),
        ("repo:https://github.com/acme/api", ["https://github.com/acme/api"]),
        ("monorepo:api", []),
        ("run npm run repo:clean:all, or repo:foo::bar", []),
        ("repo:api: fix it", ["api"]),
        ("in this repo: src/calc.py is wrong", []),
    ],
)
def test_only_repo_syntax_names_a_repository(text, named):
    assert MENTIONS.in_markdown(text).repositories == MENTIONS.in_text(text, spoken_in_slack).repositories == named


@pytest.mark.parametrize(
    "text",
    [
        "a <!-- SECRET\n\nSECRET --> b",
        "a\n<!-- SECRET",
        "<?x SECRET ?> <![CDATA[SECRET]]> <!X SECRET>",
        '<b title="SECRET"> <img alt="a > SECRET"> <x SECRET words that are far too many to be a type>',
        "<div>\n`<!-- SECRET -->`\n</div>",
        "```py SECRET\ncode\n```",
        "[SECRET words]: http://a.test\n[x](http://a.test (SECRET))",
        "<!--\n```\nSECRET\n```\n-->",
        "![SECRET](https://x.test/a.png)",
        '<img src="https://x.test/a.png" alt="SECRET">',
        '[a](https://x.test "SECRET")',
        "[//]: # (SECRET)",
        "| a | b |\n|---|---|\n| 1 | 2 | SECRET |",
        "> a | b\n> --- | :-:\n> 1 | 2\n> 3 | 4 | SECRET",
        "<div hidden>SECRET</div> <span style='display: none'>SECRET</span>",
        "".join(chr(0xE0000 + ord(each)) for each in "SECRET"),
    ],
)
def test_hidden_markup_is_removed(text):
    assert "SECRET" not in shown(text) and shown(text).isascii()


def test_a_table_and_what_follows_it_stay():
    text = "| a | b |\n|---|---|\n| 1 \\| 2 | 3 |\n\nls | sort | uniq\n---\nx | y | z | w"
    assert shown(text) == text


def test_what_a_reader_sees_stays():
    text = "Use `<!-- a -->` if a < b, in List<A extends B>, <script>, <input hidden> or <!-- c.\n\n"
    text += "let v = vec![x[1], y][0];\n\n"
    text += "```html\n<!-- b --><div hidden>c</div>\n```\n[d](https://x.test)"
    assert shown(text) == text


def test_slacks_text_is_read_as_it_was_typed():
    text = (
        "<@U1> <#C1|dev> <!here> &lt;a&gt; &amp;lt; <https://a.test/?x=1&amp;y=2> <http://a.b|a.b> <https://c.test|see>"
    )
    assert unwrap(text, {"U1": "Ada"}) == "@Ada #dev @here <a> &lt; https://a.test/?x=1&y=2 a.b see (https://c.test)"


@pytest.mark.parametrize("text", ["<@U1>fix it", "请<@U1>修复", "<@U2>/<@U1> fix"])
def test_slack_needs_no_space_around_a_mention(text):
    assert MENTIONS.in_text(unwrap(text, {"U1": "pullwright"}), spoken_in_slack).addressed


def test_an_alerts_words_are_found_in_its_blocks():
    rich = {
        "type": "rich_text",
        "elements": [{"type": "rich_text_section", "elements": [{"text": "a "}, {"text": "b"}]}],
    }
    nested = {"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "c"}}], "fallback": "unused"}
    assert text_of({"bot_id": "B", "blocks": [rich], "attachments": [nested, {"fallback": "d"}]}) == "a b\nc\nd"
    assert text_of({"text": "a *b*", "blocks": [rich]}) == "a *b*"


@pytest.mark.parametrize(
    ("opening", "indent", "closing"),
    [
        ("1. Run:\n   ```python\n", "   ", "   ```"),
        ('```py title="a"\n', "", "```"),
        ("- ~~~sh\n", "  ", "  ~~~"),
        ("Run:\n\n", "    ", ""),
    ],
)
def test_code_can_be_copied_however_it_is_written_and_however_long(opening, indent, closing):
    lines = [f"# __if__ a < {n} && @b: Fixes #9" for n in range(400)]
    sent = messages(inert(opening + "".join(f"{indent}{line}\n" for line in lines) + closing, 20_000), "m").values()
    sections = [block["text"]["text"] for each in sent for block in each["blocks"]]
    assert all(len(each) <= 3000 and each.count("```") % 2 == 0 for each in sections)
    assert len(sent) > 1 and all(len(each["text"]) < 4000 for each in sent)
    assert unwrap("\n".join(re.findall(r"(?s)```\n(.*?)\n```", "\n".join(sections))), {}).splitlines() == lines


def test_a_span_keeps_its_pipe_outside_a_table():
    assert inert("`npm ls @types/node | wc` _@ada_") == "`npm ls @types/node | wc` _@\u200bada_"
    assert "@ada" not in inert("a | b | c\n-|-|-\n`x | @ada | y`")


@given(texts)
def test_the_models_words_notify_nobody_and_start_nothing(text):
    assert not MENTIONS.in_markdown(inert(text)).addressed
    for block in (block for each in messages(inert(text), "m").values() for block in each["blocks"]):
        assert block["text"]["verbatim"] and not re.search(r"<(?!https?://)", block["text"]["text"])


@given(texts)
def test_a_quoted_text_is_never_a_mention(text):
    quoted = "\n".join(f"> {line}" for line in text.split("\n"))
    assert not MENTIONS.in_markdown(quoted).addressed


def test_githubs_published_signature():
    secret = all_settings()(home="/", github_webhook_secret="It's a Secret to Everybody").github_webhook_secret
    assert signed(secret, b"Hello, World!", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
