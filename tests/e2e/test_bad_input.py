"""Each gives one clear message and exit 2, before any model call."""

import shutil

import pytest

from tests import projects
from tests.projects import CALC, git


@pytest.fixture
def refused(model):
    def check(done, *parts):
        assert (done.code, done.out, model.requests) == (2, "", [])
        assert len(done.err.splitlines()) == 1
        for part in parts:
            assert part in done.err

    return check


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        ([], {"ANTHROPIC_API_KEY": ""}, "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_API_KEY"),
        (["--model", "openai:gpt-5"], {}, "Set OPENAI_API_KEY"),
        (["--model", "gpt-5"], {}, "must be provider:model"),
        (["--model", "vllm:qwen"], {}, "Set OPENAI_BASE_URL"),
        ([], {"PULLWRIGHT_FALLBACK_MODEL": "google:gemini"}, "Set GOOGLE_API_KEY"),
        (["--base", "nope"], {}, "has no base branch 'nope'. Give --base one of: main."),
        (["--base=--upload-pack=x"], {}, "has no base branch"),
        (["--thread", "nope"], {}, "`pullwright threads` lists them"),
        (["--config", "/absent.toml"], {}, "/absent.toml cannot be read"),
        ([], {"SANDBOX_TYPE": "chroot"}, "bubblewrap, local"),
        ([], {"PULLWRIGHT_MAX_STEPS": "many"}, "PULLWRIGHT_MAX_STEPS"),
        ([], {"GITHUB_SERVER_URL": "http://git.corp.test"}, "use https://"),
        ([], {"PULLWRIGHT_DATABASE_URL": "mysql://x/y"}, "must look like postgresql://"),
        ([], {"PULLWRIGHT_HOME": "/dev/null/home"}, "Set PULLWRIGHT_HOME"),
    ],
)
def test_wrong_options_and_settings(pullwright, calc, refused, arguments, variables, message):
    refused(pullwright.run(calc, *arguments, **variables), message)


@pytest.mark.parametrize(
    ("task", "message"), [("", "empty"), (" \n\t", "empty"), ("x" * 100_001, "100,000")], ids=range(3)
)
def test_a_wrong_task(pullwright, calc, refused, task, message):
    refused(pullwright.run(calc, task=task), message)


def test_a_missing_sandbox_is_never_replaced_by_the_host(pullwright, calc, refused, tmp_path):
    (tmp_path / "only-git").mkdir()
    (tmp_path / "only-git/git").symlink_to(shutil.which("git"))
    refused(pullwright.run(calc, PATH=str(tmp_path / "only-git")), "apt-get install bubblewrap")


def test_a_sandbox_that_cannot_start(pullwright, calc, refused, tmp_path, environ):
    (broken := tmp_path / "quick/bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    broken.chmod(0o755)
    refused(pullwright.run(calc), "No permissions", "user namespaces")


def test_a_missing_repository(pullwright, refused, tmp_path):
    refused(pullwright.run(tmp_path / "absent"), "does not exist")
    refused(pullwright.run((tmp_path / "absent").as_uri()), "cannot be read")
    refused(pullwright.run(tmp_path / "user"), "not a git repository")
    refused(pullwright.run("acme/calc"), "GITHUB_TOKEN")
    refused(done := pullwright.run("https://me:hunter2@git.corp.test/a.git"), "credential")
    assert "hunter2" not in done.err
    git(tmp_path / "user", "init")
    refused(pullwright.run(tmp_path / "user"), "no commits yet")


def test_github_refuses(pullwright, github, calc, refused):
    github.host(calc)
    refused(pullwright.run("acme/absent"), "does not exist on GitHub")
    refused(pullwright.run("acme/calc", GITHUB_TOKEN="expired"), "does not accept GITHUB_TOKEN")
    refused(pullwright.run("acme/calc", ALLOWED_GITHUB_ORGS="other"), "ALLOWED_GITHUB_ORGS")
    refused(pullwright.run("acme/calc", GITHUB_APP_ID="1", GITHUB_APP_PRIVATE_KEY="junk"), ".pem")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[checks\n", "line 1"),
        ('[check]\ntest = "pytest"', "unknown key 'check'; did you mean 'checks'?"),
        (
            '[checks]\ntest = { run = "pytest", timeuot = 5 }',
            "checks.test: unknown key 'timeuot'; did you mean 'timeout'?",
        ),
        ("[checks]\ntest = 5", "a check is a command in quotes"),
        ('[checks]\ntest = " "', "the command is empty"),
        ('[checks]\ntest = { run = "x", cwd = "../.." }', "inside the repository"),
        ('[checks]\ntest = "x"\nsetup = "y"', "move it to the top"),
        ('[checks]\ntest = { run = "x", cwd = "nope" }', "no folder 'nope'"),
        ('egress_allow = ["10.0.0.1"]', "unknown key 'egress_allow'"),
        ('[conventions]\nbranch = "main"', "use {description}"),
    ],
)
def test_a_broken_or_misspelt_config(pullwright, refused, tmp_path, text, message):
    repo = projects.create(tmp_path / "repo", CALC | {".pullwright.toml": text})
    refused(pullwright.run(repo), ".pullwright.toml", message)
