import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullwright.core.repository.config import Conventions
from pullwright.core.text.side_effects import prose
from pullwright.core.threads.thread import Submission
from pullwright.repo.conventions import naming
from pullwright.repo.conventions.title_rules import TitleRules
from pullwright.repo.profile.guarded import guarded


@pytest.mark.parametrize(
    ("given_title", "subject"),
    [
        ("Fixed the parser.", "Fix the parser"),
        ("fix(cli): handling empty input", "Handle empty input"),
        ("Simplifies #12\nand more", "Simplify #12 and more"),
        ("Fixes #12", "Fix issue 12"),
        ("naturalsize(1.0) says 1 Byte", "naturalsize(1.0) says 1 Byte"),
        (
            "Return the singular for a size of one byte in the binary format",
            "Return the singular for a size of one byte",
        ),
        ("", "Update the repository"),
    ],
)
def test_subjects(given_title, subject):
    assert naming.title(Submission(title=given_title), None, 50) == subject


@pytest.mark.parametrize(
    ("submission", "rules", "title"),
    [
        ({"kind": "feature"}, {}, "feat: add sums"),
        ({"kind": "hotfix", "scope": "cli"}, {}, "fix(cli): add sums"),
        ({"kind": "docs", "scope": "other"}, {"scopes": ("cli",)}, "chore: add sums"),
        ({}, {"scopes": ("cli", "core"), "scope_required": True}, "fix(core): add sums"),
    ],
)
def test_semantic_titles_stay_within_the_rules(submission, rules, title):
    rules = TitleRules(**{"types": ("fix", "feat", "chore"), "scopes": (), "scope_required": False} | rules)
    assert naming.title(Submission(title="Add sums", **submission), rules, paths=["src/core/sum.py"]) == title


@pytest.mark.parametrize(
    ("kind", "task", "taken", "branch"),
    [
        ("fix", "UTF-8 and SHA-256 break, see CVE-2024-1", [], "bug/dont-crash-on-cafe"),
        ("hotfix", "[OPS-7] now", [], "hotfix/OPS-7-dont-crash-on-cafe"),
        ("docs", "", ["Feature/dont-crash-on-cafe"], "feature/dont-crash-on-cafe-2"),
        ("fix", "", ["bug/dont-crash-on-cafe/old"], "bug/dont-crash-on-cafe-2"),
    ],
)
def test_branches(kind, task, taken, branch):
    assert naming.branch_name(Submission(kind=kind, title="Don't crash on café"), task, Conventions(), taken) == branch


@settings(max_examples=60)
@given(st.text(max_size=200))
def test_any_title_gives_a_valid_branch_and_a_short_subject(text):
    branch = naming.branch_name(Submission(title=text), text, Conventions(), ["main"])
    assert subprocess.run(["git", "check-ref-format", "--branch", branch], capture_output=True).returncode == 0
    assert re.fullmatch(r".{1,50}", naming.title(Submission(title=text), None, 50))


def test_references():
    task = "Fix https://github.com/Acme/calc/issues/3 (#3), like other/lib#4. Not `#333`, &#39; or https://x.test/a/b/issues/5"
    assert naming.references(task, "github.com/acme/calc", Conventions(), closes=True) == [
        "Closes #3",
        "Refs other/lib#4",
    ]
    assert naming.references("other/lib#4", "github.com/acme/calc", Conventions(), closes=True) == [
        "Closes other/lib#4"
    ]


def test_guarded_paths():
    waits = [
        ".github/workflows/ci.yml",
        ".github/actions/x/run.sh",
        ".github",
        "docs/CODEOWNERS",
        ".gitlab-ci.yml",
        "ci/Jenkinsfile",
    ]
    assert guarded([*waits, ".github/ISSUE_TEMPLATE/bug.md", "src/workflows/ci.py"]) == waits


@pytest.mark.parametrize(
    ("task", "lines"),
    [
        ("add() subtracts (#7)", ["Closes #7"]),
        ("Change the colour from #333 to #444", ["Refs #333", "Refs #444"]),
        ("A regression since PR #120: fix the crash reported in #131", ["Refs #120", "Closes #131"]),
        ("Do not touch #12; fix add()", ["Refs #12"]),
    ],
)
def test_an_issue_named_in_passing_is_not_closed(task, lines):
    assert naming.references(task, "github.com/acme/calc", Conventions(), closes=True) == lines


def test_attribution_goes_and_prose_about_models_stays():
    kept = "Requests made with OpenAI keys were sent twice."
    assert prose(f"{kept} This change was written by an AI.\n\n🤖 Generated with [Claude Code](x)") == kept


@pytest.mark.parametrize(
    ("words", "live"),
    [
        ("Done [skip ci]", "[skip ci]"),
        ("Done [CI SKIP]", "[CI SKIP]"),
        ("Done [no ci]", "[no ci]"),
        ("Done [skip actions]", "[skip actions]"),
        ("Done ***NO_CI***", "***NO_CI***"),
        ("Fixes ENG-99", "ENG-99"),
        ("Completes eng-1, eng-2 and eng-3", "eng-3"),
        ("ENG-7 is done #close", "ENG-7"),
        ("Done [skip\nci]", "[skip ci]"),
        ("Closes https://linear.app/acme/issue/ENG-9/x", "Closes http"),
        ("Resolves: https://github.com/acme/calc/pull/3", "Resolves"),
        ("**Closes** [#4](https://github.com/acme/calc/issues/4)", "Closes"),
        ("Thanks to @octocat", "@octocat"),
    ],
)
def test_the_models_words_make_no_forge_tracker_or_ci_act(words, live):
    submission = Submission(title=words, summary=words)
    assert live not in naming.commit_message("Subject", submission, "", [])
    assert live.islower() or live not in naming.title(submission, None)


@pytest.mark.parametrize(
    "words",
    [
        "Fixes UTF-8 in rows[skip]",
        "See ENG-99, or mail a@example.com",
        "A [build] table",
        "Use a fixed https://a.example address",
        "Implement #12 for `@dataclass` and `@types/node`",
        "Fix python-3.12 in src/fixes/issue-42.ts",
    ],
)
def test_ordinary_words_stay(words):
    assert naming.commit_message("S", Submission(summary=words), "", []) == f"S\n\n{words}\n"


def test_a_title_and_a_branch_name_only_the_tasks_own_ticket():
    submission, task = Submission(title="Fix ENG-1 like ENG-2"), "ENG-1: it crashes"
    assert naming.title(submission, None, task=task) == "Fix ENG-1 like ENG\u20112"
    assert naming.branch_name(submission, task, Conventions(), []).endswith("fix-like-eng2")
    assert naming.title(Submission(title="Fix node-18 links"), None) == "Fix node-18 links"


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("Yes, go on.", "Update calc.py and 1 more file"),
        ("Fix it, please", "Update calc.py and 1 more file"),
        ("Yes, and also add a docstring\nto it", "add a docstring"),
    ],
)
def test_work_without_a_title_is_not_named_after_a_mere_answer(request_, title):
    assert naming.untitled(request_, ["a_test.py", "src/calc.py"], is_first=False) == title
