"""docs/limits.md: its figures are the source's, and each limit is tried just past its value."""

import asyncio
import importlib
import json
import re
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pullwright.agent.backend import SandboxFiles
from pullwright.agent.tools.replies import note_tools
from pullwright.agent.tools.shell import execute_tool
from pullwright.agent.tools.web import web_tools
from pullwright.channels.base import Briefing, Item
from pullwright.channels.linear.client import Client as LinearClient
from pullwright.channels.quoting import as_context
from pullwright.channels.slack.channel import SlackChannel
from pullwright.channels.slack.client import Client as SlackClient
from pullwright.channels.slack.text import messages
from pullwright.cli.configuration import load_settings
from pullwright.core.errors import ApiError, SandboxError, UsageError
from pullwright.core.repository.config import Check
from pullwright.core.repository.files import Files
from pullwright.core.threads.channels import Place
from pullwright.core.threads.events import unheard
from pullwright.detection.reading import to_read
from pullwright.ecosystems.python.cases import parse_python
from pullwright.forges.github.channel.channel import GitHubChannel
from pullwright.forges.github.channel.client import Client as GitHubClient
from pullwright.forges.github.proxy.graphql import check_query
from pullwright.forges.registry import all_settings
from pullwright.gates.checks import runner
from pullwright.gates.inspection.contents import added_credentials
from pullwright.gates.proof.sides import cases_in
from pullwright.repo.profile.patterns import matching
from pullwright.repo.profile.skills import find_skills
from pullwright.repo.profile.written import parse_repo_config
from pullwright.sandboxes.egress.addresses import Refused
from pullwright.sandboxes.egress.reach import Network
from pullwright.schedules.cron import firings
from pullwright.workflows.preparing.new_thread import clean_task
from tests import projects
from tests.ci.conftest import github as github
from tests.ci.conftest import watched as watched
from tests.fakes import linear as fake_linear
from tests.fakes import slack as fake_slack
from tests.fakes.model import call, say
from tests.fakes.server import Response, Server
from tests.fakes.tool_server import ToolServer
from tests.repo.workspaces import checked_out as checked_out
from tests.repo.workspaces import run, with_lfs
from tests.review.scripts import BASE, claim, finish, regress

ROOT = Path(__file__).parents[1]
MB = 1 << 20
# How a row of the page starts: where its figures come from, and the test that tries it. A bare name is a setting.
ROWS = {
    "A task,": ("workflows.preparing.new_thread.LONGEST_TASK", "test_texts"),
    "`config.toml`": ("core.text.documents.LARGEST_DOCUMENT", "test_documents"),
    "Nesting in TOML": ("core.text.documents.DEEPEST", "test_nesting"),
    "Patterns": ("repo.profile.patterns.MOST_PATTERNS", "test_texts"),
    "The repository's `AGENTS": ("repo.profile.profile.LONGEST_INSTRUCTIONS", "test_a_repositorys_texts"),
    "A folder's `AGENTS": ("agent.middleware.guides.LONGEST_GUIDE", "test_what_the_agent_is_given"),
    "The pull request template": ("repo.profile.profile.LONGEST_TEMPLATE", "test_a_repositorys_texts"),
    "Skills": ("repo.profile.skills.MOST_SKILLS", "test_skills"),
    "A skill's text": ("agent.tools.skills.LONGEST_SKILL", "test_what_the_agent_is_given"),
    "A skill's files": ("repo.profile.skills.MOST_FILES repo.profile.skills.LARGEST_FILE", "test_skills"),
    "A review style": ("store.repositories.reviews.LONGEST_STYLE", "test_a_terminal_follows_them_too"),
    "A person's own": ("service.preferences.LONGEST_INSTRUCTIONS", "test_model_effort_instructions_and_key"),
    "A setting typed": ("service.preferences.LONGEST_VALUE", "test_requests"),
    "A cron line": ("schedules.cron.LONGEST_LINE", "test_texts"),
    "Runs at once": ("max_runs", "test_threads_run_side_by_side_up_to_the_limit"),
    "Requests by": ("person_rate_limit intake.limits.WINDOW/60", "test_each_thread_and_person_has_a_rate_limit"),
    "Requests to": ("thread_rate_limit intake.limits.WINDOW/60", "test_each_thread_and_person_has_a_rate_limit"),
    "Reviews that": ("review_stranger_limit", "test_who_can_start_a_review_unasked"),
    "A webhook's": ("web.guard.LARGEST_FROM_A_FORGE web.guard.LARGEST_WEBHOOK", "test_requests"),
    "Any other request's": ("web.guard.LARGEST_REQUEST", "test_requests"),
    "A Slack delivery's": ("channels.slack.channel.REPLAY_SECONDS", "test_requests"),
    "A Linear delivery's": ("linear_replay_seconds", "test_requests"),
    "A person's API": ("web.account.MOST_TOKENS", "test_requests"),
    "A schedule's": ("schedules.schedules.MOST_FAILURES", "test_one_that_keeps_failing_pauses_and_says_so_once"),
    "Other people's": ("channels.quoting.LONGEST_CONTEXT channels.quoting.LONGEST_ITEM", "test_context"),
    "Comments read from GitHub": ("forges.github.channel.client.MOST_PAGES*100", "test_pages"),
    "Messages read": ("channels.slack.client.MOST_PAGES", "test_pages"),
    "Comments read from Linear": ("channels.linear.client.MOST_PAGES", "test_pages"),
    "Files from Slack": ("channels.slack.context.MOST_FILES", "test_slacks_files"),
    "A text file": ("channels.slack.context.LARGEST_TEXT", "test_slacks_files"),
    "An image from": ("channels.slack.context.LARGEST_IMAGE channels.slack.context.LONGEST_SIDE", "test_slacks_files"),
    "Images from": ("channels.linked_images.MOST_IMAGES", "test_images_are_bounded_in_number_and_size"),
    "Their size": (
        "channels.linked_images.LARGEST_IMAGE channels.linked_images.LARGEST_TOTAL",
        "test_images_are_bounded_in_number_and_size",
    ),
    "Issues that": (
        "intake.named_issues.MOST_ISSUES intake.named_issues.LONGEST_ISSUE",
        "test_issues_are_bounded_in_number_and_length",
    ),
    "Our comment": ("forges.github.channel.channel.LONGEST_COMMENT", "test_what_we_post"),
    "Our message": ("channels.slack.text.LONGEST_MESSAGE", "test_what_we_post"),
    "The agent's own remarks": ("agent.tools.replies.MOST_NOTES", "test_what_we_post"),
    "Waiting out": ("forges.github.api.LONGEST_WAIT", "test_a_long_rate_limit"),
    "Dollars": ("budget_usd", "test_a_spent_budget_asks_and_an_approval_goes_on"),
    "Model calls": ("max_steps", "test_limits_hold_inside_a_subagent_too"),
    "The search for the task's": (
        " ".join(f"workflows.change.briefing.pointers.{each}" for each in ("MOST_FILES", "MOST_SEARCHED", "SECONDS")),
        "test_a_name_is_found_in_more_than_can_be_read",
    ),
    "Rounds": ("agent.middleware.loops.STOP_AT", "test_a_loop_gets_a_nudge_then_a_stop"),
    "One of the agent's": ("command_timeout agent.tools.shell.LONGEST_TIMEOUT", "test_commands"),
    "A command's output": ("sandboxes.base.OUTPUT_LIMIT", "test_commands"),
    "That file": ("sandboxes.process.LARGEST_LOG", "test_commands"),
    "Any other tool's": ("agent.middleware.tool_calls.LONGEST_RESULT", "test_what_the_agent_is_given"),
    "A file for": ("agent.backend.LARGEST_FILE", "test_file_tools"),
    "An image for": ("models.images.MOST_PIXELS", "test_what_is_no_usable_image_is_refused"),
    "Images in": (
        "models.history.MOST_IMAGES models.history.MOST_IMAGE_BYTES",
        "test_the_oldest_images_leave_in_batches",
    ),
    "Paths from": ("agent.backend.MOST_PATHS", "test_file_tools"),
    "A web page": ("agent.tools.web.LARGEST_PAGE agent.tools.web.PAGE_LENGTH", "test_web_pages"),
    "Files for the advisor": ("agent.tools.advisor.MOST_FILES", "test_what_the_agent_is_given"),
    "Screenshots": ("agent.browsing.screenshots.MOST_KEPT", "test_screenshots_are_bounded_in_number"),
    "An image's size": (
        "models.images.LARGEST models.images.LONGEST_SIDE",
        "test_an_image_is_made_small_enough_for_every_provider",
    ),
    "A wake-up": ("agent.tools.wake.LONGEST_DELAY agent.tools.wake.LONGEST_NOTE", "test_wake_ups"),
    "Wake-ups": ("agent.tools.wake.MOST_IN_A_ROW", "test_the_agent_is_woken_with_its_own_note"),
    "Claude Code's": ("delegate_timeout", "test_a_hung_delegate_is_ended_at_its_time_limit"),
    "Tools from": ("agent.servers.toolbox.MOST_TOOLS", "test_mcp_servers"),
    "An MCP tool's schema": ("agent.servers.connection.LARGEST_SCHEMA", "test_mcp_servers"),
    "An MCP tool's result": ("agent.servers.connection.LONGEST_ANSWER", "test_mcp_servers"),
    "An MCP call": ("mcp_call_timeout", "test_a_call_that_hangs_is_ended_and_the_next_works"),
    "Memory": ("sandbox_memory_mb", "test_memory_and_processes_are_limited"),
    "Processes": ("sandbox_processes", "test_memory_and_processes_are_limited"),
    "Disk": ("sandbox_disk_mb", "test_a_sandbox_past_its_cap_fails_its_run_and_keeps_the_work"),
    "A request that": ("sandboxes.egress.connections.LARGEST_REQUEST", "test_the_proxy"),
    "Connections": ("sandboxes.egress.proxy.MOST_CONNECTIONS", "test_the_proxy"),
    "Fields": ("forges.github.proxy.graphql._MOST_FIELDS", "test_texts"),
    "A new file": ("repo.worktrees.workspace.LARGEST_NEW_FILE", "test_changes"),
    "Files that stay out": (
        "repo.left_out.archive.ROOM_FOR_FILES repo.left_out.archive.ROOM_FOR_THE_REST",
        "test_build_output_past_the_limit_does_not_keep_the_sandbox",
    ),
    "Stashes, branches": (
        "repo.left_out.archive.ROOM_FOR_GIT",
        "test_work_past_the_limit_keeps_its_sandbox_until_the_disk_fills",
    ),
    "A changed file": ("gates.inspection.contents.LARGEST_FILE", "test_changes"),
    "The whole change": ("repo.worktrees.workspace.LARGEST_BUNDLE", "test_changes"),
    "Git LFS": ("repo.worktrees.lfs.LARGEST_CHANGE", "test_changes"),
    "A check's time": ("check", "test_what_cannot_run_ends_in_time_with_its_name_and_its_log"),
    "A check's output": ("gates.checks.runner.LARGEST_OUTPUT", "test_checks"),
    "A check's JUnit": ("gates.checks.runner.MOST_REPORTS gates.checks.runner.LARGEST_REPORT", "test_checks"),
    "Nesting in a Python": ("ecosystems.python.cases.DEEPEST", "test_nesting"),
    "A Python file": (
        "ecosystems.python.cases.LONGEST",
        "test_a_python_file_that_is_too_long_to_parse_is_read_by_its_lines",
    ),
    "Files that detection": ("detection.reading._MOST_READ", "test_detection"),
    "Projects": ("ecosystems.projects.MOST_PROJECTS", "test_detection"),
    "Environments": ("ecosystems.projects.MOST_ENVIRONMENTS", "test_detection"),
    "Failed CI": ("ci_repair.watching.MOST_LOGS ci_repair.watching.LONGEST_LOGS", "test_ci_logs"),
    "A review's parts": ("review_parts review_part_size", "test_a_huge_pull_request_is_read_in_parts"),
    "Commit messages": (
        "workflows.review.reader.MOST_COMMITS workflows.review.reader.LONGEST_COMMITS",
        "test_the_reviewer_gets_the_commit_messages",
    ),
    "A review's findings": ("workflows.review.steps.MOST_FINDINGS", "test_findings"),
    "Days for": ("cli.data.commands.MOST_DAYS", "test_only_what_nobody_needs_is_pruned_and_the_totals_stay"),
    "Models,": ("monitoring.metrics.MOST_NAMES", "test_names_that_people_choose_are_bounded"),
    "`pullwright.log`": ("monitoring.logs.LARGEST_FILE", "test_the_log_is_rotated_and_one_earlier_file_is_kept"),
    "A mined fix": ("evals.mining.LARGEST_CHANGE", "test_a_mined_fix_and_its_text"),
    "A mined task's text": ("evals.issues.LONGEST_TEXT", "test_a_mined_fix_and_its_text"),
    "Links": ("evals.issues.MOST_LINKS", "test_links_to_issues"),
    "Branches searched": ("evals.source.MOST_BRANCHES", "test_branches_searched"),
    "Malformed records": ("evals.reading.MOST_FAULTS", "test_malformed_records_and_names"),
    "Tasks named": ("cli.eval.reports.MOST_NAMED", "test_malformed_records_and_names"),
    "Plans and questions": ("evals.attempt.MOST_WAITS", "test_questions_answered"),
    "The search for a leaked": ("evals.leaks.MOST_FILES evals.leaks.MOST_LINES", "test_the_search_for_a_leak"),
}


def value_of(name):
    if "." not in name:
        return Check(run="a").timeout if name == "check" else all_settings().model_fields[name].default
    module, constant, sign, factor = re.fullmatch(r"([\w.]+)\.(\w+)([*/]?)(\d*)", name).groups()
    value = getattr(importlib.import_module(f"pullwright.{module}"), constant)
    return value / int(factor) if sign == "/" else value * int(factor or 1)


def test_the_page_has_the_sources_figures_and_a_test_for_each():
    rows = re.findall(r"(?m)^\| (?!What \|)(.+?) \| (.+?) \| .+ \|$", (ROOT / "docs/limits.md").read_text())
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert len(rows) == len(ROWS)
    for (what, limit), (start, (names, test)) in zip(rows, ROWS.items(), strict=True):
        figures = re.findall(r"\b(\d(?:,?\d)*)(?: ([MG])B)?", limit)
        stated = [int(number.replace(",", "")) << {"": 0, "M": 20, "G": 30}[unit] for number, unit in figures]
        assert what.startswith(start) and stated == [*map(value_of, names.split())], what
        assert f"def {test}(" in tests


def stops_after(limit, attempt, message, error=UsageError):
    attempt(limit)
    with pytest.raises(error, match=message):
        attempt(limit + 1)


def test_texts():
    def query(fields):
        check_query(json.dumps({"query": "{" + "__typename " * fields + "}"}).encode(), "a/b")

    stops_after(100_000, lambda size: clean_task("x" * size), "over 100,000")
    stops_after(500, lambda size: firings("* * * * *".ljust(size), "UTC", datetime.now(UTC)), "five short")
    stops_after(500, lambda count: matching([f"a{{1..{count}}}"], ["a1"]), "over 500")
    stops_after(5000, query, "proxy can read", Refused)


@pytest.mark.slow
async def test_documents(open_services, tmp_path, pullwright):
    def settings(name):
        def load(size):
            (home := tmp_path / name.strip(".")).mkdir(exist_ok=True)
            (home / name).write_text("#" * size)
            load_settings({"PULLWRIGHT_HOME": str(home)})

        return load

    for name in ("config.toml", ".env"):
        stops_after(2 * MB, settings(name), f"{name} is over 2 MB")
    (prompt := tmp_path / "prompt.md").write_text("x" * (2 * MB + 1))
    with pytest.raises(UsageError, match=r"prompt\.md is over 2 MB"):
        await open_services(DEFAULT_PROMPT_PATH=str(prompt))
    repo = projects.create(tmp_path / "repo", {".pullwright.toml": "#" * (2 * MB + 1)})
    for more, source in (([], ".pullwright.toml"), (["--config", "/dev/zero"], "/dev/zero")):
        done = await asyncio.to_thread(pullwright.wait, pullwright.start("doctor", "--repo", repo, *more))
        assert done.code == 2 and f"{source} is over 2 MB" in done.err


def test_nesting(tmp_path):
    def refusal(attempt, text):
        with pytest.raises(UsageError) as raised:
            attempt(text)
        return str(raised.value)

    def toml(text):
        parse_repo_config(text.encode(), "file")

    def setting(text):
        load_settings({"PULLWRIGHT_HOME": str(tmp_path), "PULLWRIGHT_PROMPT": text})

    for depth in (100, 101, 50_000):
        lists = "[" * (depth - 1) + "]" * (depth - 1)
        refusals = [refusal(toml, f"a = {lists}"), refusal(toml, "a." * (depth - 1) + "a = 1")]
        refusals += [refusal(setting, f'{{"a": {lists}}}')]
        assert ["more than 100 deep" in each for each in refusals] == [depth > 100] * 3
        assert bool(Files(frozenset(), {"a": f"a = {lists}".encode()}).toml("a")) == (depth == 100)
    sums = ["def test_a():\n    assert 1" + " + 1" * terms for terms in (146, 147, 900)]
    assert [bool(parse_python(each)) for each in sums] == [True, False, False]
    assert [[len(case.assertions) for case in cases_in("t.py", each)] for each in sums] == [[1]] * 3


def profile_of(tree):
    files = Files(frozenset(tree), {path: tree[path].encode() for path in to_read(tree)})
    return projects.profile_of(files)


def test_a_repositorys_texts():
    fits, over = (profile_of({"AGENTS.md": "x" * size}) for size in (32_000, 32_001))
    assert (fits.instructions[1], fits.warnings) == ("x" * 32_000, [])
    assert "1 characters left out" in over.instructions[1] and "over 32,000" in over.warnings[0]
    unread = projects.profile_of(Files(frozenset(["AGENTS.md"]), {}))
    assert unread.instructions is None and "AGENTS.md is over 2 MB" in unread.warnings[0]
    assert profile_of({"pull_request_template.md": "<!-- Say why. -->" + "x" * 8000}).template == "x" * 8000
    assert profile_of({"pull_request_template.md": "x" * 8000 + "y"}).template.startswith("x" * 8000 + "\n\nThe rest")


def test_detection():
    def tests_found(count, **root):
        member = {"scripts": {"test": "jest"}}
        tree = {f"p/m{n}/package.json": json.dumps(member | {"name": f"m{n}"}) for n in range(count)}
        tree |= {"package.json": json.dumps(root)} if root else {}
        return len(profile_of(tree).checks)

    assert [tests_found(count, workspaces=["p/*"]) for count in (299, 300)] == [299, 0]
    assert [tests_found(count) for count in (20, 21)] == [20, 0]
    paths = [f"p{n}/package.json" for n in range(2000)]
    assert to_read(["a/b/package.json", *paths]) == set(paths)


def skill(name, body=""):
    return f"---\nname: {name}\ndescription: Any\n---\n{body}"


async def test_skills(tmp_path):
    for number in range(102):
        (folder := tmp_path / f"s{number:03}").mkdir()
        (folder / "SKILL.md").write_text(skill(folder.name).ljust({0: MB, 1: MB + 1}.get(number, 0)))
    for number in range(200):
        (tmp_path / f"s000/f{number:03}").write_bytes(b"x" * (MB + 1) * (number == 0))
    found, broken = await find_skills(None, "", Files(frozenset(), {}), [tmp_path])
    assert len(found) == 100 and "s001/SKILL.md is skipped" in broken[0] and "first 100" in broken[1]
    assert set(await found[0].contents()) == {"SKILL.md", *(f"f{number:03}" for number in range(1, 199))}


@pytest.mark.slow
def test_what_the_agent_is_given(pullwright, model, tmp_path, environ):
    files = {"a/AGENTS.md": "x" * 16_001, ".agents/skills/long/SKILL.md": skill("long", "x" * 40_001)}
    repo = projects.create(tmp_path / "repo", projects.CALC | files)
    (plugins := Path(environ["PULLWRIGHT_HOME"], "plugins")).mkdir(parents=True)
    (plugins / "limit_tools.py").write_text("def flood(size: int) -> str:\n    'Text.'\n    return 'x' * size\n")
    model.play(
        call("ls", path="a"),
        call("load_skill", name="long"),
        call("ask_advisor", question="Why?", paths=["calc.py"] * 9),
        *(call("flood", size=size) for size in (70_000, 70_001)),
    )
    pullwright.run(repo, PULLWRIGHT_PLUGINS='{"tools": ["limit_tools:flood"]}')
    assert all("[… 1 characters left out …]" in model.heard(step) for step in (1, 2))
    assert "at most 8 files" in model.heard(3)
    assert ["characters left out" in model.heard(step) for step in (4, 5)] == [False, True]


@pytest.mark.slow
def test_mcp_servers(pullwright, model, calc):
    wide = {"type": "object", "properties": {f"p{n:04}": {"type": "string"} for n in range(1380)}}
    with ToolServer({f"t{n:02}": {"type": "object"} for n in range(97)} | {"wide": wide}) as server:
        model.play(*(call("mcp__it__t00", a="x" * (size - len('t00 got {"a": ""}'))) for size in (30_000, 30_001)))
        done = pullwright.run(calc, PULLWRIGHT_MCP_SERVERS=json.dumps({"it": {"url": server.url}}))
    assert len([name for name in model.tools() if name.startswith("mcp__")]) == 96
    assert 40_000 < len(json.dumps(wide)) < 40_100
    assert "no room for 1 tool" in done.err and "schema is over 40,000" in done.err
    assert ["left out" in model.heard(step) for step in (1, 2)] == [False, True]


@pytest.mark.slow
def test_findings(pullwright, model, tmp_path):
    regress(repo := projects.create(tmp_path / "repo", BASE), {f"m{n}.py": f"A = {n}\n" for n in range(21)})
    model.otherwise = finish(*(claim(f"Fault {n}", 1, path=f"m{n}.py") for n in range(21)))
    assert len(pullwright("review", "--repo", repo, "--json")["findings"]) == 20


@pytest.mark.slow
def test_wake_ups(service, model, calc):
    asked = [(10_081, 1), (1, 2001), (10_080, 2000)]
    model.play(*(call("wake_me", minutes=minutes, note="x" * size) for minutes, size in asked), say("Later."))
    service.result(service.start().begin(calc))
    for step, words in enumerate(["to 10080 minutes", "up to 2000 characters", "You will be woken"], 1):
        assert words in model.heard(step)


@pytest.mark.slow
def test_requests(service, hosted, slack, linear):
    service.start()
    for path, limit in (("/webhooks/github", 25 * MB), ("/webhooks/slack", 5 * MB), ("/webhooks/linear", 5 * MB)):
        assert [service.http.post(path, content=b" " * size).status_code for size in (limit, limit + 1)] == [401, 413]
    browser = service.log_in()
    assert [browser.post("/api/v1/threads", content=b" " * n).status_code == 413 for n in (MB, MB + 1)] == [False, True]
    assert [service.deliver(fake_slack.signed("{}", time.time() - age)) for age in (290, 301)] == [200, 401]
    stamps = ({"webhookTimestamp": (time.time() - age) * 1000} for age in (50, 61))
    assert [service.deliver(fake_linear.signed(each)) for each in stamps] == [200, 401]
    nested = ('{"a":' * depth + "1" + "}" * depth for depth in (100, 101))
    assert [service.deliver(fake_slack.signed(each)) for each in nested] == [200, 400]
    made = [browser.post("/settings/tokens", data={"name": "CI"}).status_code for _ in range(51)]
    assert made == [200] * 50 + [400]
    typed = (browser.post("/settings/budgets", data={"budget_usd": "1" * size}).text for size in (20_000, 20_001))
    assert ["over 20,000" in each for each in typed] == [False, True]


def test_context():
    def context(*sizes):
        return as_context([Item(str(index), "a", "x" * size) for index, size in enumerate(sizes)])

    assert ["left out" in context(size) for size in (30_000, 30_001)] == [False, True]
    last = 10_000 - 4 * (len(context(1)) - 1)
    assert ["[1 message left out]" in context(*[30_000] * 3, last + more) for more in (0, 1)] == [False, True]


async def test_pages(open_services):
    def endless(request):
        page = {"nodes": [1], "pageInfo": {"hasNextPage": True, "endCursor": "a"}}
        thread = {"ok": True, "messages": [{"ts": len(server.requests)}], "response_metadata": {"next_cursor": "a"}}
        if "/repos/" in request.path:
            return Response([{}] * 100, headers={"link": f'<{server.url}/?page=2>; rel="next"'})
        return Response({"data": {"comments": page}} if request.path == "/" else thread)

    with Server(endless) as server:
        addresses = dict.fromkeys(("GITHUB_SERVER_URL", "SLACK_API_URL", "LINEAR_API_URL"), server.url)
        keys = dict.fromkeys(("GITHUB_TOKEN", "SLACK_BOT_TOKEN", "LINEAR_API_KEY"), "key")
        services = await open_services(**addresses, **keys)
        slack, linear = SlackClient(services.settings), LinearClient(services.settings)
        assert len(await GitHubClient(services.forges["github"].api, "a/b").all("/issues/1/comments")) == 3000
        assert (len(await slack.thread("C", "1")), len(await linear.all("query", ["comments"]))) == (25, 50)
        await asyncio.gather(slack.aclose(), linear.aclose())


async def test_slacks_files(slack, environ):
    def image(name, size, **more):
        return slack.upload(name, "image/png", b"\x89PNG".ljust(size)) | more

    files = [slack.upload(f"{size}.txt", "text/plain", b"x" * size) for size in (*range(1, 5), 2 * MB, 2 * MB + 1)]
    files += [image("fits", 3_700_000, original_w=8000), image("heavy", 3_700_001), image("wide", 9, original_w=8001)]
    files += [image("previewed", 3_700_001, thumb_1024=image("preview", 9)["url_private"]), image("small", 9)]
    channel = SlackChannel(load_settings(environ))
    trigger = channel.parse({}, slack.envelope(slack.say(fake_slack.BOT, files=files)))
    await channel.brief(briefing := Briefing(trigger, (), (), patient=False, follows_up=True))
    await channel.aclose()
    assert [len(item.text) for item in briefing.items] == [2, 3, 4, 2 * MB]
    assert [each.name for each in briefing.images] == ["fits", "previewed", "small"]
    assert "latest 10 of 11" in briefing.unread[0] and sum("too large" in each for each in briefing.unread) == 3


async def test_what_we_post(github, hosted, open_services):
    services, number = await open_services(), github.open_issue()
    channel = GitHubChannel(services.forges["github"], services.store.bookmarks)
    place = Place(channel="github", key="k", address={"repository": "acme/calc", "number": str(number)})
    receipt = await channel.post(place, "mark", too_long := "x" * 65_000 + "\nx", again=False)
    await channel.edit(place, receipt, "mark", too_long)
    assert [each.json["body"].count("x") for each in github.requests[-2:]] == [65_000] * 2

    assert [len(messages("\n\n".join("x" * n for n in (*[2250] * 3, last)), "m")) for last in (2250, 2251)] == [1, 2]

    [remark] = note_tools("slack", (posted := asyncio.Queue()).put)
    with pytest.raises(ValueError, match="10 times"):
        for _ in range(11):
            await remark.ainvoke({"message": "Found it."})
    assert posted.qsize() == 10


async def test_a_long_rate_limit(github, open_services):
    github.intercept = lambda *_: Response({"message": "Slow down"}, 429, {"retry-after": 121})
    with pytest.raises(ApiError, match="again in 2m 01s"):
        await (await open_services()).forges["github"].api.call("acme/calc", "GET", "/user")
    assert len(github.requests) == 1


async def test_commands(open_sandbox, monkeypatch):
    execute = execute_tool(await open_sandbox(), 1).ainvoke
    monkeypatch.setattr("pullwright.agent.tools.shell.LONGEST_TIMEOUT", 1)
    monkeypatch.setattr("pullwright.sandboxes.process.LARGEST_LOG", MB)
    ended = await asyncio.gather(*(execute({"command": "sleep 60", "timeout": asked}) for asked in (None, 2)))
    assert all("timed out after 1 s" in each for each in ended)
    said = [await execute({"command": f"yes | head -c {size}"}) for size in (20_000, 20_001, MB, MB + 1)]
    assert "left out" not in said[0] and "… 1 bytes left out" in said[1]
    assert "The whole output is in" in said[2] and "The first 1 MB are in" in said[3]


async def test_file_tools(open_sandbox):
    files = SandboxFiles(sandbox := await open_sandbox(), images=True)
    script = f"truncate -s {32 * MB} fits; truncate -s {32 * MB + 1} over; mkdir d; touch d/{{1..500}}.a d/b"
    assert (await sandbox.run(script, timeout=60)).ok
    assert ["32 MB" in (await files.aread(name)).error for name in ("fits", "over")] == [False, True]
    found = [await files.aglob(pattern, f"{sandbox.workdir}/d") for pattern in ("*.a", "*")]
    assert [(len(each.matches), each.truncated) for each in found] == [(500, False), (500, True)]


async def test_web_pages(open_services):
    with Server(lambda request: Response("x" * int(request.path[1:]))) as site:
        services = await open_services(PULLWRIGHT_EGRESS_ALLOW=f"127.0.0.1:{site.port}")
        fetch = web_tools(services.disk.egress, services.settings, Network(services.disk.egress.policy).reach(), None)[
            0
        ].ainvoke
        pages = [await fetch({"url": f"{site.url}/{size}"}) for size in (20_000, 20_001, 5 * MB, 5 * MB + 1)]
    assert [each.rpartition("\n")[2] for each in pages] == [
        "</data>",
        "[Characters 0 to 20,000 of 20,001.]",
        *["[Characters 0 to 20,000 of 5,242,880.]"] * 2,
    ]


CROWD = """
import os, socket, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
held = [socket.create_connection((proxy.hostname, proxy.port), 30) for _ in range(257)]
print(held[256].recv(1))
held[255].sendall(b"nonsense\\r\\n\\r\\n")
print(held[255].recv(12))
"""


async def test_the_proxy(open_sandbox):
    with Server(lambda request: Response(str(len(request.body)))) as site:
        sandbox = await open_sandbox(PULLWRIGHT_EGRESS_ALLOW="localhost")
        await sandbox.upload("crowd.py", CROWD.encode())
        post = f"curl -s --noproxy '' -x $http_proxy --data-binary @- http://localhost:{site.port}"
        said = [(await sandbox.run(f"head -c {32 * MB + more} /dev/zero | {post}", timeout=60)).text for more in (0, 1)]
    assert said[0] == str(32 * MB) and "larger than 32 MB" in said[1]
    assert (await sandbox.run("python crowd.py", timeout=60)).text == "b''\nb'HTTP/1.1 400'\n"


@pytest.mark.slow
async def test_changes(checked_out, open_services, tmp_path, monkeypatch):
    workspace, mirror, base = await checked_out(with_lfs(tmp_path / "repo", {"kept.txt": "a"}))
    await workspace.lay(None, on=base)  # As in a thread's sandbox, it notes from when files are the agent's.
    await run(workspace, f"truncate -s {10 * MB} fits; truncate -s {10 * MB + 1} over; printf 12345 > a.bin")
    change = await mirror.change(base, await workspace.save(base, "t"))
    assert change.paths == ["a.bin", "fits"]
    assert [each.path for each in (await workspace.left_out(base)).files] == ["over"]

    secrets = (await open_services()).secrets
    for limit, problems in ((10 * MB, 0), (10 * MB - 1, 1)):
        monkeypatch.setattr("pullwright.gates.inspection.contents.LARGEST_FILE", limit)
        assert len(await added_credentials(change, mirror, secrets)) == problems

    monkeypatch.setattr("pullwright.repo.worktrees.lfs.LARGEST_CHANGE", 5)
    await run(workspace, "rm fits over; printf 123456 > a.bin")
    with pytest.raises(SandboxError, match="LFS files are over"):
        await workspace.save(base, "t")

    monkeypatch.setattr("pullwright.repo.worktrees.workspace.LARGEST_BUNDLE", MB)
    await run(workspace, f"rm a.bin; head -c {MB} /dev/urandom > noise")
    with pytest.raises(SandboxError, match="1 MB"):
        await workspace.save(base, "t")


@pytest.mark.slow
async def test_checks(open_sandbox):
    sandbox = await open_sandbox()

    async def outcome(command, **more):
        profile = replace(projects.profile_of(Files(frozenset(), {})), checks={"test": Check(run=command, **more)})
        return await runner.Bench(sandbox, profile, "the base", None, unheard).run("test")

    assert [(await outcome(f"head -c {8 * MB + more} /dev/zero | tr '\\0' ,; false")).whole for more in (0, 1)] == [
        True,
        False,
    ]
    report = "'<testsuite><testcase name=\"a\"/></testsuite>'"
    many = await outcome(f"for n in {{0..10000}}; do echo {report} > $n.xml; done", junit="*.xml")
    large = await outcome(f"(printf %s {report}; yes '') | head -c {32 * MB + 1} > large", junit="large")
    assert (len(many.tests.passed), many.passed, large.tests) == (10_000, False, None)


@pytest.mark.slow
def test_ci_logs(watched, model, github):
    head, jobs = watched.open(), {f"job{n}": "failure" for n in range(7)}
    logs = {f"job{n}": ("x" * 99 + "\n") * 39 + "x" * (100 + (n == 1)) for n in range(7)}
    for _ in range(2):  # Failed jobs are first run again.
        watched.settle(*github.workflow(head, logs, **jobs))
    heard = model.heard(0)
    assert (heard.count('source="failed CI job'), heard.count("[… 1 characters left out")) == (6, 1)
    assert '"more failed CI jobs">\nCI / job6' in heard
