"""A model's words, where a forge, a tracker, a bot, a terminal or a CI's runner would act on them."""

import io
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.text import Text

from pullwright.channels.linear.addresses import as_text
from pullwright.cli.terminal.screen import Screen, json_line
from pullwright.core.repository.config import Conventions
from pullwright.core.text.markdown import block, inert, plain, quoted
from pullwright.core.text.plain import whole_lines
from pullwright.core.threads.thread import Submission
from pullwright.forges.github.channel import events
from pullwright.repo.conventions import naming


@pytest.mark.parametrize(
    "live",
    [
        "/merge",
        "- /deploy production",
        "@dependabot merge",
        "@acme/security",
        "@[Ada](1234)",
        "Closes #1",
        "**Fixes:** acme/calc#1",
        "resolves eng-99",
        "Completes https://linear.app/acme/issue/ENG-99",
    ],
)
def test_an_order_reads_the_same_and_is_none(live):
    assert live not in quoted(live)
    assert inert(live).replace("\u200b", "") == live


@pytest.mark.parametrize(
    "text",
    [
        "/usr/bin/env is called with GET /health, as `/merge` would be.",
        "See [the docs](https://example.com/a?b=1), #12 and ENG-99. It fixes the sum.",
        "```sh\n/deploy now\n@dependabot merge\nCloses #1\n```",
    ],
)
def test_an_ordinary_answer_and_code_stay_as_they_were(text):
    assert inert(text) == text


@pytest.mark.parametrize("words", ["Ask @acme/security", "Run `cc @acme/security`", "Run:\n```\n@acme/security\n```"])
def test_no_commit_or_title_mentions_a_team(words):
    submission = Submission(title=words, summary=words)
    message = naming.commit_message(naming.title(submission, None), submission, "", [])
    assert ("@acme" in message, message.count("acme/security")) == (False, 2)


def test_a_name_at_a_lines_start_is_no_command():
    assert not plain("/merge now").startswith("/merge")


@pytest.mark.parametrize("language", ["suggestion", "Mermaid", "geojson"])
def test_a_block_is_neither_drawn_nor_offered_as_a_commit(language):
    assert inert(f"```{language}\nx\n```") == "```\nx\n```"


@pytest.mark.parametrize("line", ["/merge", "  /lgtm cancel", "@dependabot merge", "bors r+"])
def test_a_command_in_a_log_starts_no_line_and_is_copied_whole(line):
    written = block(log := f"FAILED\n{line}\n\n    indented")
    assert not re.search(rf"(?m)^\s*{re.escape(line.strip())}", written)
    assert [each.content for each in MarkdownIt().parse(written) if each.type == "fence"] == [f"{log}\n"]


def test_ordinary_code_is_not_quoted():
    assert block("@cache\n/usr/bin/env\n// why").startswith("```")


def test_a_cut_opens_no_code_span():
    assert whole_lines("Fixed:\n- `@team and more`", 18) == "Fixed:"


@pytest.mark.parametrize(
    "address",
    [
        "https://linear.app/acme/profiles/ada",
        "https://LINEAR.app/acme/%70rofiles/ada",
        "https://www.youtube.com/watch?v=the-source",
    ],
)
def test_linear_neither_mentions_nor_embeds(address):
    assert address not in as_text(address)


def test_linear_keeps_other_links():
    assert as_text(text := "https://linear.app/acme/issue/ENG-1/x https://github.com/acme/calc/pull/1") == text


@pytest.mark.parametrize("title", ["Fix eng-99 crash", "Fix Eng-99-crash", "Fix a/eng-99", "Fix eng 99", "Fix ENG_99"])
def test_another_ticket_is_in_no_title_and_no_branch(title):
    submission = Submission(title=title)
    assert "eng-99" not in naming.title(submission, None).lower()
    assert "eng-99" not in naming.branch_name(submission, "", Conventions(), ()).lower()


def test_the_tasks_own_ticket_and_ordinary_numbers_stay():
    submission = Submission(title="Handle 404 in utf-8 for eng-7")
    assert naming.title(submission, None, task="ENG-7") == submission.title
    assert naming.branch_name(submission, "ENG-7", Conventions(), ()) == "bug/ENG-7-handle-404-in-utf-8-for"


@pytest.mark.parametrize("title", ["Add agent-0.md", "Add tour-2.md", "Return a non-0 code", "Pin amqp-1.2"])
def test_a_changed_file_and_what_no_ticket_is_called_stay_in_a_title(title):
    assert naming.title(Submission(title=title), None, paths=["docs/tour-2.md"]) == title


@pytest.mark.parametrize(
    ("title", "branch"),
    [
        ("Release 0.7.2", "release-0.7.2"),
        ("Pin pytest 5.3.5.", "pin-pytest-5.3.5"),
        ("Add agent-0.md", "add-agent-0-md"),
        ("Fix years 2013 2014", "fix-years2013-2014"),
    ],
)
def test_numbers_in_a_branchs_name_do_not_run_together(title, branch):
    assert naming.branch_name(Submission(title=title), "", Conventions(), ()) == f"bug/{branch}"


def test_our_own_pull_request_is_no_request_of_its_author():
    def opened(body):
        pull = {"number": 1, "id": 1, "title": "\\`@pullwright approve`", "body": body, "user": {"login": "ada"}}
        return events.parse(
            "pull_request", {"action": "opened", "pull_request": pull, "repository": {"full_name": "acme/calc"}}
        )

    assert opened("**Verified.**\n\nMore") is None
    assert opened("Please look")


@pytest.mark.parametrize("live", ["\x1b]52;c;eA==\x07", "\x9b2J", "::add-mask::x", "##[error]x", "##vso[task.x]"])
def test_neither_a_terminal_nor_a_runner_is_given_a_command(live):
    Screen(file=(out := io.StringIO())).print(Text(f"Check\n  {live}"))
    assert live[:4] not in out.getvalue()


def test_json_hides_a_runners_command_and_loses_nothing():
    line = json_line(value := {"summary": "\\##[error]x ###vso[a]"})
    assert not re.search(r"##\w*\[", line)
    assert json.loads(line) == value
