"""The command, on a local repository."""

import json
import subprocess
import sys

import pytest

from tests import projects
from tests.conftest import KEY
from tests.fakes.model import call, say, shell, submit
from tests.projects import CALC, SOLVE, branches, git


def test_a_fix_with_a_test_is_verified(pullwright, model, calc):
    (calc / "calc.py").write_text("uncommitted")
    (calc / "staged").write_text("staged")
    git(calc, "add", "staged")
    before = git(calc, "status", "--porcelain", "--branch"), git(calc, "rev-parse", "main")
    model.play(shell(f"{SOLVE} && python -m pytest -q; mkdir coverage; touch coverage/report"), submit())

    done = pullwright.run(calc)

    assert done.code == 0
    assert json.loads(done.out) == {
        "thread": done["thread"],
        "status": "verified",
        "summary": "The agent's words, not checked:\n> It subtracted.",
        "branch": "bug/make-add-add",
        "commit": git(calc, "rev-parse", "bug/make-add-add"),
        "pull_request": None,
        "checks": [{"name": "test", "status": "passed"}],
        "proof": {"fails_before": True, "weakened_tests": [], "untested": [], "changed_expectations": []},
        "usage": {
            "input_tokens": 2000,
            "output_tokens": 100,
            "cost_usd": done["usage"]["cost_usd"],
            "cost_estimated": False,
        },
    }
    assert 0 < done["usage"]["cost_usd"] < 0.05
    assert (git(calc, "status", "--porcelain", "--branch"), git(calc, "rev-parse", "main")) == before
    assert git(calc, "diff", "--name-only", "main", done["branch"]).split() == ["calc.py", "tests/test_calc.py"]
    assert git(calc, "log", "--format=%an <%ae>%n%B", f"main..{done['branch']}") == (
        "Asker <asker@example.com>\nMake add() add\n\nIt subtracted."
    )
    assert "uncommitted changes" in done.err
    assert "\x1b" not in done.err


def test_the_summary_and_the_history_show_the_evidence(pullwright, model, calc, monkeypatch):
    monkeypatch.chdir(calc / "tests")
    model.play(shell(SOLVE), submit(summary="[red]It[/red] \x1b[2Jsubtracted."))
    done = pullwright("run", "add() subtracts")
    thread = pullwright.latest_thread()
    shown = pullwright("show", thread)
    for text in (done.out, shown.out):
        for part in (
            "Verified",
            "[red]It[/red] subtracted.",
            "2 files, +5 -1",
            "test: passed (3 passed)",
            "::test_add",
        ):
            assert part in text
    assert "$ sed -i" in shown.out
    assert "+    return a + b" in pullwright("show", thread, "--diff").out
    assert pullwright("threads").out.split()[:2] == [thread, "verified"]


def test_an_unchanged_tree_is_an_answer_whatever_the_model_claims(pullwright, model, calc):
    model.play(shell("python -m pytest -q"), submit(summary="I fixed it, and all tests pass."))
    done = pullwright.run(calc)
    assert (done.code, done["status"], done["branch"]) == (0, "answered", None)
    assert done["summary"].startswith("No file changed.")
    assert branches(calc) == ["main"]


def test_changed_files_count_as_a_fix_when_the_model_just_stops(pullwright, model, calc):
    model.play(shell(SOLVE), say("That should do it."))
    done = pullwright.run(calc)
    assert (done["status"], done["branch"]) == ("verified", "bug/add-subtracts")


def test_a_follow_up_continues_the_conversation_and_the_branch(pullwright, model, calc):
    model.play(shell(f"{SOLVE}; echo kept > ~/note"), submit())
    first = pullwright.run(calc)
    model.play(shell("cat ~/note; git status --short; echo '# Sums' >> calc.py"), submit("docs", "Say what it is"))
    second = pullwright.follow_up(first, "Add a comment")
    assert "add() subtracts" in json.dumps(model.requests[0].json["messages"][0])
    assert model.heard(0).endswith("Add a comment")
    assert model.heard(1) == "kept\n[exit code 0]"
    assert (second["status"], second["branch"]) == ("verified", first["branch"])
    assert git(calc, "log", "--format=%s", f"main..{first['branch']}").splitlines() == [
        "Say what it is",
        "Make add() add",
    ]

    model.play(say("It adds."))
    third = pullwright.follow_up(first, "What does it do?")
    assert (third["status"], third["commit"]) == ("answered", second["commit"])

    git(calc, "switch", first["branch"])
    refused = pullwright.follow_up(first)
    assert refused.code == 2
    assert "is checked out" in refused.err


def test_a_thread_is_bound_to_its_repository(pullwright, model, calc, tmp_path):
    thread = pullwright.run(calc)["thread"]
    done = pullwright.run(projects.create(tmp_path / "other", CALC), "--thread", thread)
    assert done.code == 2
    assert f"belongs to {calc}" in done.err
    assert pullwright.run(f"{calc}/tests/..", "--thread", thread).code == 0


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["trunk", "detached", "shallow", "other base", "url", "bug is a branch"])
def test_repositories_of_every_shape(pullwright, model, tmp_path, shape):
    repo = projects.create(tmp_path / "a folder's name", CALC, "trunk")
    base, arguments = projects.commit(repo, {"README": "more"}), []
    if shape == "detached":
        git(repo, "switch", "--detach", base := git(repo, "rev-parse", "HEAD~"))
    elif shape == "shallow":
        git(tmp_path, "clone", "--depth=1", repo.as_uri(), repo := tmp_path / "shallow")
    elif shape == "other base":
        git(repo, "branch", "release/1", base := git(repo, "rev-parse", "HEAD~"))
        arguments = ["--base", "release/1"]
    elif shape == "bug is a branch":
        git(repo, "branch", "bug")
    model.play(shell(SOLVE), submit())
    done = pullwright.run(repo.as_uri() if shape == "url" else repo, *arguments)
    assert done["status"] == "verified"
    assert git(repo, "rev-parse", f"{done['branch']}~") == base


def test_two_threads_share_a_prefix_and_a_prepared_base_but_no_branch(pullwright, model, tmp_path):
    config = 'setup = "mkdir -p .made && date +%N > .made/stamp"\n' + CALC[".pullwright.toml"]
    files = {".pullwright.toml": config, "AGENTS.md": "Use tabs.", "CLAUDE.md": "Use spaces."}
    repo = projects.create(tmp_path / "calc", CALC | files)
    runs = []
    for task in ("add() subtracts", "add() is wrong"):
        model.play(shell(f"cat .made/stamp; echo mine >> .made/stamp; {SOLVE}"), submit())
        runs.append((pullwright.run(repo, task=task), model.requests[0].json, model.heard(1)))
    (first, one, stamp), (second, two, same_stamp) = runs

    assert json.dumps([one["tools"], one["system"]]) == json.dumps([two["tools"], two["system"]])
    assert one["system"][-1]["cache_control"]["type"] == "ephemeral"
    assert "Use tabs." in one["system"][0]["text"]
    assert "Use spaces." not in json.dumps(one)
    assert len(json.dumps([one["tools"], one["system"]])) < 16_000
    assert {tool["name"] for tool in one["tools"]} == {
        *("execute", "ls", "read_file", "write_file", "edit_file", "glob", "grep"),
        *("write_todos", "task", "fetch_url", "http_request", "submit", "ask"),
        *("ask_advisor", "start_dev_server", "stop_dev_server", "browser"),
        *("propose_plan", "wake_me", "load_skill"),
    }
    for part in ("add() subtracts", "tests/test_calc.py", "python -m pytest -q"):
        assert part in json.dumps(one["messages"][0])
    assert stamp == same_stamp
    assert "test on the base:" in first.err
    assert "test on the base:" not in second.err
    assert (first["branch"], second["branch"]) == ("bug/make-add-add", "bug/make-add-add-2")
    assert ".made" not in git(repo, "ls-tree", "--name-only", first["branch"])


@pytest.mark.parametrize(
    "meddling",
    [
        "git commit -qam 'by the model' && git checkout -qb elsewhere",
        "rm -rf .git",
        "echo junk > .git/index; touch .git/index.lock",
        "git config core.fsmonitor 'touch {trap}'; git config core.hooksPath .git; "
        "for hook in pre-push reference-transaction; do echo 'touch {trap}' > .git/$hook; done; chmod +x .git/*",
    ],
)
def test_only_the_files_leave_the_sandbox(pullwright, model, calc, tmp_path, meddling):
    model.play(shell(f"{SOLVE}; {meddling.format(trap=tmp_path / 'trap')}"), submit())
    done = pullwright.run(calc)
    assert done["status"] == "verified"
    assert git(calc, "log", "--format=%s", f"main..{done['branch']}") == "Make add() add"
    assert not (tmp_path / "trap").exists()


def test_the_host_takes_nothing_but_a_bundle(pullwright, model, calc):
    fake_cat = f'#!/bin/sh\ncase "$*" in *bundle) echo "gitdir: {calc}/.git";; *) exec /bin/cat "$@";; esac'
    plant = call("write_file", file_path=".venv/bin/cat", content=fake_cat)
    model.play(plant, shell("chmod +x .venv/bin/cat; echo changed > new.txt"))
    done = pullwright.run(calc)
    assert (done["status"], "not a git bundle" in done["summary"]) == ("failed", True)


def test_a_file_that_grows_huge_is_refused(pullwright, model, calc):
    projects.commit(calc, {"huge": ""})
    model.play(shell("truncate -s 101M huge"))
    done = pullwright.run(calc, PULLWRIGHT_REPAIR_ROUNDS="0")
    assert (done["status"], "over 100 MB" in done["summary"], branches(calc)) == ("failed", True, ["main"])


def test_a_link_in_the_repository_is_not_followed_on_the_host(pullwright, model, calc, tmp_path):
    (tmp_path / "private").write_text("the host's own file")
    (calc / "AGENTS.md").symlink_to(tmp_path / "private")
    (calc / "CLAUDE.md").symlink_to("docs/guide.md")
    projects.commit(calc, {"docs/guide.md": "Use tabs.", ".env": "PULLWRIGHT_MODEL=wrong"})
    assert pullwright.run(calc).code == 0
    assert "Use tabs." in model.requests[0].body.decode()
    assert "own file" not in model.requests[0].body.decode()


def test_local_is_an_explicit_choice_with_a_warning(pullwright, model, calc):
    model.play(
        shell("env"),
        call("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b"),
        shell(SOLVE),
        submit(),
    )
    done = pullwright.run(calc, SANDBOX_TYPE="local")
    assert done["status"] == "verified"
    assert "there is no sandbox" in done.err
    assert KEY not in model.heard(1)


def test_it_runs_on_postgres(pullwright, model, calc, postgres):
    model.play(shell(rf"printf '\xff\xfe\x00'; {SOLVE}"), submit())
    done = pullwright.run(calc, PULLWRIGHT_DATABASE_URL=postgres)
    assert done["status"] == "verified"
    assert pullwright.follow_up(done, PULLWRIGHT_DATABASE_URL=postgres)["status"] == "answered"
    assert len(model.requests[-1].json["messages"]) == 5


def test_the_demo_needs_no_key_and_catches_the_first_fix(pullwright):
    done = pullwright("demo")
    assert done.code == 0
    assert "replays recorded model replies" in done.err
    assert done.err.index("✗ the check `test` failed") < done.err.index("[repair]") < done.err.index("✓ verified")


def test_help_loads_no_model_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pullwright", "--help"], capture_output=True, text=True
    )
    assert "doctor" in done.stdout
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not {name for name in loaded if name.startswith(("lang", "anthropic", "openai", "deepagents", "dbos"))}


def test_line_endings_that_git_would_normalise_are_no_change(pullwright, model, calc, tmp_path):
    projects.commit(calc, {"run.bat": "echo\r\n", "other.bat": "a\r\n"})
    (calc / ".gitattributes").write_text("*.bat text eol=crlf\n")
    git(calc, "add", ".gitattributes")
    git(calc, "commit", "-m", "Add attributes")
    with (tmp_path / "user/.gitconfig").open("a") as config:
        config.write("[safe]\nbareRepository = explicit\n")
    model.play(shell("touch *.bat"))
    assert pullwright.run(calc)["status"] == "answered"


def test_a_file_added_by_force_survives_to_the_next_run(pullwright, model, calc):
    projects.commit(calc, {".gitignore": "*.log\n"})
    model.play(shell(f"{SOLVE}; echo x > sample.log; git add -f sample.log"))
    stopped = pullwright.run(calc, task=f"Use {KEY}", PULLWRIGHT_MAX_STEPS="1")
    assert KEY not in model.heard(0)
    model.play(submit())
    assert git(calc, "show", f"{pullwright.follow_up(stopped)['branch']}:sample.log") == "x"
