"""The GitHub Action's and the GitLab job's own scripts, on clones laid out as each service makes them."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests import projects
from tests.conftest import BIN, REAL_ENVIRONMENT, require
from tests.e2e.verifying import FIXED, PROJECT, PROOF
from tests.projects import commit, git

ROOT = Path(__file__).parents[2]
STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
JOB = yaml.safe_load((ROOT / "deploy/ci/gitlab.yml").read_text())["pullwright-verify"]


@pytest.fixture
def origin(tmp_path):
    """main has moved on since topic left it. `merge` is the commit that a forge makes of the two."""
    repo = projects.create(tmp_path / "origin", PROJECT)
    git(repo, "switch", "-qc", "topic")
    commit(repo, FIXED)
    commit(repo, PROOF)
    git(repo, "switch", "-q", "main")
    commit(repo, {"meanwhile.py": "A = 1\n"})
    git(repo, "switch", "-qc", "merge")
    git(repo, "merge", "-q", "topic")
    return repo


def check_out(origin, name):
    """One commit, detached, with no branch."""
    git(origin.parent, "init", "-q", clone := origin.with_name("clone"))
    git(clone, "remote", "add", "origin", f"file://{origin}")
    git(clone, "fetch", "-q", "--no-tags", "--depth=1", "origin", f"+{name}:refs/remotes/pull/1/merge")
    git(clone, "checkout", "-q", "--detach", "refs/remotes/pull/1/merge")
    return clone


def bash(script, folder, variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done


@pytest.fixture
def action(environ, origin, tmp_path):
    """Runs a step, with Pullwright installed already."""
    (tmp_path / "pullwright/bin").mkdir(parents=True)
    (tmp_path / "pullwright/bin/pullwright").symlink_to(BIN / "pullwright")
    clone = check_out(origin, "merge")
    given = {
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_SHA": git(clone, "rev-parse", "HEAD"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "RUNNER_TEMP": str(tmp_path),
        "BASE": "",
    }
    return lambda step, **variables: bash(step["run"], clone, environ | given | variables)


@pytest.mark.slow
def test_the_action_verifies_the_merge_and_writes_the_summary(action, tmp_path):
    assert action(STEPS[1]).returncode == 0
    summary = (tmp_path / "summary.md").read_text()
    assert "\n**Verified.**\n" in summary
    assert "<details><summary>Checks: 1 passed." in summary


def test_the_action_fails_with_the_reason_in_the_summary(action, tmp_path):
    assert action(STEPS[1], BASE="f" * 40).returncode == 2
    assert "    Error: The revision" in (tmp_path / "summary.md").read_text()


def test_the_action_refuses_an_event_that_holds_secrets(action):
    assert action(STEPS[0], GITHUB_EVENT_NAME="pull_request_target").returncode == 2


def test_no_value_is_pasted_into_a_script():
    assert not [step["name"] for step in STEPS if "${{" in step["run"]]


@pytest.mark.slow
def test_the_linters_accept_them(tmp_path):
    require("actionlint")
    require("shellcheck")
    # actionlint reads an action only through a workflow that uses it from the same repository.
    workflow = (ROOT / "deploy/ci/github.yml").read_text()
    files = {"action.yml": (ROOT / "action.yml").read_text(), ".github/workflows/example.yml": workflow}
    files[".github/workflows/local.yml"] = workflow.replace("OWNER/pullwright@main", "./")
    subprocess.run(["actionlint"], cwd=projects.create(tmp_path / "linted", files), check=True)
    subprocess.run(["shellcheck", ROOT / "deploy/ci/install", ROOT / "deploy/ci/verify"], check=True)
    inline = "\n".join([*(step["run"] for step in STEPS), *JOB["script"]])
    subprocess.run(["shellcheck", "--shell=bash", "--exclude=SC2153", "-"], input=inline, text=True, check=True)


@pytest.fixture
def with_registries(environ):
    """The real settings of pip and uv, without our own environment on the PATH."""
    path = [each for each in REAL_ENVIRONMENT["PATH"].split(":") if Path(each) != BIN]
    real = {name: value for name, value in REAL_ENVIRONMENT.items() if name.startswith(("UV_", "PIP_", "HOME"))}
    return environ | real | {"PATH": ":".join(path)}


@pytest.mark.slow
def test_the_action_installs_pullwright(action, with_registries, tmp_path):
    shutil.rmtree(tmp_path / "pullwright")
    assert [action(step, **with_registries).returncode for step in STEPS] == [0, 0]


@pytest.mark.slow
def test_the_gitlab_job_installs_pullwright_and_verifies_the_merge_request(with_registries, origin, tmp_path):
    clone = check_out(origin, "topic")
    variables = JOB["variables"] | {
        "VERIFY_SOURCE": f"file://{ROOT}",
        "VERIFY_REF": "HEAD",
        "VERIFY_FOLDER": str(tmp_path / "pullwright"),
        "CI_COMMIT_SHA": git(clone, "rev-parse", "HEAD"),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": git(origin, "merge-base", "main", "topic"),
    }
    assert bash("\n".join(JOB["script"]), clone, with_registries | variables).returncode == 0
    assert "\n**Verified.**\n" in (clone / JOB["artifacts"]["paths"][0]).read_text()
