"""Our parsers against an oracle or a round trip. `FUZZ=50` tries fifty times as many examples, from a new seed."""

import contextlib
import difflib
import json
import os
import re
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dotenv
import httpx
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pullwright.channels.hidden import shown
from pullwright.channels.mentions import Mentions
from pullwright.channels.slack.text import messages, spoken_in_slack, unwrap
from pullwright.cli.configuration import load_settings
from pullwright.cli.terminal.reading import read_env_file
from pullwright.core.errors import UsageError
from pullwright.core.repository.config import Check, Conventions, RepoConfig, Service
from pullwright.core.repository.files import Files
from pullwright.core.settings import variable_name
from pullwright.core.text.secrets import Secrets
from pullwright.core.verdicts.reviews import ReviewRules
from pullwright.ecosystems.reports.findings import parse_findings
from pullwright.forges.github.job_logs import Excerpt
from pullwright.forges.github.proxy.access import GitHubAccess
from pullwright.forges.github.proxy.graphql import check_query
from pullwright.forges.github.proxy.rules import GitHubRules
from pullwright.forges.registry import all_settings
from pullwright.intake.commands import STOP, Said, decision_in
from pullwright.intake.routing import Routing
from pullwright.repo.profile import parts
from pullwright.repo.profile.patterns import matching
from pullwright.sandboxes.egress.addresses import Refused
from pullwright.schedules.cron import firings
from pullwright.web.pages.diffs import files_of
from tests.projects import profile_of

FUZZ = int(os.environ.get("FUZZ", 1))
MENTIONS = Mentions(["@pullwright"])
COMMONMARK = MarkdownIt("commonmark")


def tries(examples):
    return settings(max_examples=examples * FUZZ, derandomize=FUZZ == 1, suppress_health_check=list(HealthCheck))


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def seen(markdown, without="script"):
    page = BeautifulSoup(f"<div>{COMMONMARK.render(markdown)}</div>", "html.parser")
    for element in page.select(without):
        element.extract()
    return page.get_text()


BLOCKS = st.sampled_from(
    [
        *("{}", "# {}", "- {}", "1. a\n2. {}", "**{}**", "[{}](https://a.test)", "a `b` {} `c`", "a\n{}\nb"),
        *("`{}`", "``a ` {}``", "```\n{}\n```", "~~~sh\n```\n{}\n~~~", "````\n```\n{}\n````", "a\n\n    {}", "> {}"),
        *("- a\n  ```\n  {}\n  ```", "> ```\n> {}\n> ```", "<pre>\n{}\n</pre>", "a <code>{}</code>", "- - > {}"),
        *("<!-- {} -->", "<!--\n\n{}\n\n-->", "![{}](a.png)", '[a](b "{}")', '<img alt="{}">', "[//]: # ({})"),
        *("# a\n    {}", "a \\\\`{}`", "![a [b] {}](a.png)", '[a](b(c) "{}")', "[a]: b\n  '{}'", "```sh {}\na\n```"),
    ]
)


@tries(100)
@given(st.lists(BLOCKS, max_size=3), BLOCKS, st.lists(BLOCKS, max_size=2), st.sampled_from(["\n", "\r\n"]))
def test_a_tag_is_kept_and_heard_where_commonmark_shows_it_as_prose(before, block, after, newline):
    def around(blocks):
        return [each.format("word") for each in blocks]

    text = "\n\n".join([*around(before), block.format("@pullwright"), *around(after)]).replace("\n", newline)
    assert ("@pullwright" in shown(text)) == ("@pullwright" in seen(text))
    assert MENTIONS.in_markdown(text).addressed == ("@pullwright" in seen(text, "code, pre, blockquote"))


NAME = st.from_regex(r"[ab1](?:[ab1_.-]{0,5}[ab1])?", fullmatch=True)


@tries(60)
@given(
    st.lists(NAME, min_size=1, max_size=4).map("/".join),
    st.sampled_from(["", "in ", "(", "a\n", "**"]),
    st.sampled_from(["", ".", "/", ", a", ")", "...", "**", ": a", "?", " a/b"]),
)
@example("acme/api-v2/src", "", "")
def test_a_repository_is_named_whole(name, before, after):
    text = f"{before}repo:{name}{after}"
    assert MENTIONS.in_markdown(text).repositories == MENTIONS.in_text(text, spoken_in_slack).repositories == [name]


async def test_a_link_as_slack_shows_it_names_its_repository(open_services):
    services = await open_services(GITHUB_SERVER_URL="https://git.example.com", ALLOWED_GITHUB_ORGS="acme")
    words = MENTIONS.in_text(
        unwrap("repo:<https://git.example.com/acme/api|git.example.com/acme/api>", {}), spoken_in_slack
    )
    assert (await Routing(services.forges).choose(words.repositories, None)).address == "acme/api"


@tries(60)
@given(
    st.sampled_from(["approve", "reject", "revise"]),
    st.integers(1, 999_999),
    made_of("a", " ", "\n", "?", ":", "stop", "plan 2", "*", "é").map(str.strip).filter(bool),
)
def test_a_decision_keeps_its_number_and_its_words(verb, plan, words):
    assert decision_in(text := f"{verb} plan {plan}: {words}") == Said(verb, plan, words)
    assert not STOP.fullmatch(text) and not decision_in(f"do not {text}")


@tries(60)
@given(made_of("&", "<", ">", "amp;", "lt;", "@U1", "!here", "|", "a", " ", "\n", "é", "#"))
def test_what_is_typed_in_slack_arrives_as_it_was(text):
    assert unwrap(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"), {}) == text


@tries(25)
@given(
    st.integers(0, 40),
    made_of("[a b c](https://a.test/x)", "a&b", "a<b ", " ", "\n", "\n\n", "\n- ", "`a b`", "é", most=5),
    st.integers(1, 500),
)
@example(10, "[a b c](https://a.test/x)", 200)
def test_a_reply_of_any_length_reaches_slack_whole_and_within_its_limits(shift, unit, times):
    markdown = "x" * shift + f"{unit}Z" * times
    sent = messages(markdown, "m").values()
    sections = [block["text"]["text"] for each in sent for block in each["blocks"]]
    assert all(len(each["blocks"]) <= 50 and len(each["text"]) < 4000 for each in sent)
    assert all(0 < len(each) <= 3000 for each in sections) and "".join(sections).count("Z") == times
    for section in sections:
        assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", re.sub(r"<https://[^<>]*>", "", section))


LINES = st.lists(st.sampled_from(["a", "b", "", "@@ -1 +1 @@", "diff --git a b", "++ b/x", "-- a/x", "\\", "é"]))


@tries(60)
@given(LINES, LINES)
def test_each_line_of_a_diff_has_its_number_in_the_file(old, new):
    patch = "".join(f"{line}\n" for line in ["diff --git a/f b/f", *difflib.unified_diff(old, new, lineterm="", n=1)])
    [file] = files_of(patch)
    drawn = list(file.lines(0, len(file.body), Secrets()))
    for line in drawn:
        for side, number in ((old, line.old), (new, line.new)):
            assert number is None or side[number - 1] == line.code.striptags()
    numbered = re.findall(r"(?m)^ {0,4}(\d+) [+ ](.*)", "".join(parts._pieces("f", patch, 200)))
    assert [(int(number), text) for number, text in numbered] == [(e.new, new[e.new - 1]) for e in drawn if e.new]
    commentable = [number for number in range(1, len(new) + 2) if parts.within_a_hunk(patch, number, number)]
    assert commentable == [int(number) for number, _ in numbered]


@tries(10)
@given(st.sets(made_of("a", " ", " b", '"', "\\", "é", "\t", "'", "-", most=5).filter(bool), min_size=1, max_size=8))
@example({'a"é', "a\\b"})
def test_a_files_name_is_read_from_gits_own_diff(names):
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            Path(folder, name).write_text("a\n")
        script = "git init -q && git add -A && git -c core.quotePath=false diff --cached"
        patch = subprocess.check_output(script, shell=True, cwd=folder, env={"PATH": os.environ["PATH"]}).decode()
    shown_as = {json.dumps(name, ensure_ascii=False) if set(name) & set('"\\\t') else name for name in names}
    assert {file.path for file in files_of(patch)} == shown_as


@tries(60)
@given(
    made_of("a", "-", "é", "a b", "/", "1", ".", most=4).map("s{}.py".format),
    made_of("a", " ", ":", "'", "`", "[a]", "1", "(", ")", "b.py", most=6).map("E1 x{}x".format),
    st.sampled_from(["{0}:{1}:{1}: {2}", "{0}:{1}: {2}", "{0}({1},{1}): {2}", "{2}\n  --> {0}:{1}:{1}"]),
)
def test_a_lint_finding_is_the_same_wherever_its_line_moves(path, message, form):
    first, moved = (parse_findings(form.format(path, line, message)) for line in (3, 120))
    assert first == moved and path in [each.path for each in first]


LOG = st.sampled_from(["##[group]Run a", "##[error]a", "FAILED é", "a", "", "a\r", "x" * 5000, "Post job cleanup"])


@tries(40)
@given(st.lists(LOG, max_size=20), st.integers(7, 5000))
def test_a_ci_log_reads_the_same_in_any_pieces(lines, size):
    data = "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines).encode()
    whole, pieced = Excerpt(), Excerpt()
    whole.feed(data)
    for start in range(0, len(data), size):
        pieced.feed(data[start : start + size])
    assert pieced.text(str) == whole.text(str) and "2026" not in whole.text(str)


def cron_field(low, high, last=None):
    """Its text, and the values that it stands for."""
    number, every = st.integers(low, high), range(low, (last or high) + 1)
    return st.one_of(
        st.integers(1, 7).map(lambda step: ("*" if step == 1 else f"*/{step}", every[::step])),
        st.lists(number, min_size=1, max_size=3).map(lambda some: (",".join(map(str, some)), some)),
        st.tuples(number, number).map(sorted).map(lambda ends: ("{}-{}".format(*ends), range(ends[0], ends[1] + 1))),
    )


@tries(40)
@given(cron_field(0, 59), cron_field(0, 23), cron_field(1, 28, 31), cron_field(1, 12), cron_field(0, 6))
def test_a_cron_line_fires_when_a_search_of_the_calendar_says(minute, hour, day, month, weekday):
    start = datetime(2026, 12, 31, 23, 59, tzinfo=UTC)
    joined = all if day[0].startswith("*") or weekday[0].startswith("*") else any
    days = (start + timedelta(days=count) for count in range(1, 12_000))
    first = next(e for e in days if e.month in month[1] and joined([e.day in day[1], e.isoweekday() % 7 in weekday[1]]))
    line = " ".join(each[0] for each in (minute, hour, day, month, weekday))
    assert firings(line, "UTC", start) == [first.replace(hour=min(hour[1]), minute=min(minute[1]))]


@tries(100)
@given(made_of("*", "/", "-", ",", "#", "L", "W", "0", "1", "5", "31", "mon", "²", "٣", "?", most=4), st.integers(0, 4))
def test_any_cron_line_fires_or_is_refused(field, position):
    now = datetime(2026, 1, 1, tzinfo=UTC)
    try:
        assert firings(" ".join(field if each == position else "*" for each in range(5)), "UTC", now)[0] > now
    except UsageError as error:
        assert "as in '30 9" in str(error)


ODD = made_of(*'a1 /*{}[]!,.=:~@%\\"é-', "..", "http://", "https://", "nan", "1e999", "on", "{1..9999}", most=4)
KEYS = st.sampled_from(
    [*Check.model_fields, *Service.model_fields, *Conventions.model_fields, *ReviewRules.model_fields, "url", "command"]
)
VALUES = st.recursive(
    ODD.map(json.dumps) | st.sampled_from(["1", "-1", "true", "1.5", "inf", "nan", "2026-01-01", "9" * 400]),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(KEYS, inner, max_size=2).map(lambda d: "{" + ", ".join(map(" = ".join, d.items())) + "}")
    ),
    max_leaves=3,
)


@tries(100)
@given(st.sampled_from([*RepoConfig.model_fields, "checks.a", "checks.a.paths", "review.ignore"]), VALUES)
@example("checks.a.paths", '["{1..9999}"]')
def test_any_repository_setting_is_taken_or_refused_by_name(key, value):
    text = f"{key} = {value}\n" + ('checks.a.run = "a"' if key.endswith("paths") else "")
    try:
        profile = profile_of(Files(frozenset(["a"]), {}), text)
    except UsageError as error:
        assert key.partition(".")[0] in str(error) or "patterns" in str(error)
    else:
        assert all(set(matching(check.paths, ["a"])) <= {"a"} for check in profile.checks.values())


@tries(100)
@given(st.sampled_from(sorted(set(all_settings().model_fields) - {"home"})), VALUES, ODD, st.booleans())
def test_any_operators_setting_is_taken_or_refused_by_name(field, value, variable, in_file):
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(f"{field} = {value}" if in_file else "", "utf-8")
        try:
            found = load_settings({"PULLWRIGHT_HOME": home} | ({} if in_file else {variable_name(field): variable}))
        except UsageError as error:
            assert field in str(error).lower() or variable_name(field) in str(error)
        else:
            assert all(isinstance(each, str) for each in found.secret_values())


@tries(40)
@given(made_of(*"a #='\"$é", "${A}", "\\n", "\\", "export ").filter(bool))
def test_a_value_that_setup_saves_is_read_back(value):
    with tempfile.NamedTemporaryFile() as file:
        dotenv.set_key(file.name, "NAME", value)
        assert read_env_file(Path(file.name), {"NAME"}, {}) == {"NAME": value}


STEPS = ["/repos", "/acme", "/calc", "/other", "/contents", "/keys", "/", "..", ".", "%2e", "%2f", "%25", "?", "#", ";"]


@tries(200)
@given(
    st.sampled_from(["GET", "POST", "DELETE"]),
    st.sampled_from(["", "/api/v3/repos/acme/calc", "/api/v3/repos/acme/calc/contents/", "/acme/calc.git"]),
    made_of(*STEPS, "\\", "@", "/git-upload-pack", "/git-receive-pack", "/info/refs?service=git-upload-pack", most=5),
)
def test_the_token_goes_only_with_a_read_of_the_threads_repository(method, start, rest):
    server = "https://git.example.com"
    rules = GitHubRules(GitHubAccess(server, f"{server}/api/v3", f"{server}/api/graphql", "acme/calc", None, ()))
    with contextlib.suppress(Refused):
        url = httpx.URL(rules.route(method, "git.example.com", start + rest).url)
        assert url.host == "git.example.com" and ".." not in url.path.split("/")
        api = method == "GET" and re.fullmatch(r"/api/v3/repos/acme/calc(/|/contents(/.*)?)?", url.path)
        assert api or re.fullmatch(r"/acme/calc(\.git)?/(info/refs|git-upload-pack)", url.path)


SELECTIONS = st.recursive(
    st.sampled_from(["id", "tempCloneToken", "a: tempCloneToken", "...F"]),
    lambda inner: st.builds(
        "{} {{ {} }}".format,
        st.sampled_from(["issues", "nodes", "owner", "repositories", "issues: repositories", "... on A", "..."]),
        st.lists(inner, min_size=1, max_size=2).map(" ".join),
    ),
    max_leaves=4,
)


@tries(60)
@given(SELECTIONS, SELECTIONS)
def test_no_alias_or_fragment_leads_a_query_out_of_the_repository(selection, fragment):
    query = f'{{ repository(owner: "acme", name: "calc") {{ {selection} }} }} fragment F on A {{ {fragment} }}'
    with contextlib.suppress(Refused):
        assert json.loads(check_query(json.dumps({"query": query}).encode(), "acme/calc"))["query"] == query
        assert not re.search("repositories|tempCloneToken", selection.replace("...F", fragment))
