"""`pullwright verify` on GitHub's pull requests."""

import json

import pytest

from tests import projects
from tests.e2e.verifying import FIXED, PROJECT, PROOF, SOLVED
from tests.fakes.github import TOKEN
from tests.fakes.github_reviews import FakeGitHubReviews
from tests.fakes.server import Response, Server
from tests.projects import commit, git


@pytest.fixture
def github(environ, tmp_path):
    with FakeGitHubReviews(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": TOKEN}
        yield fake


@pytest.fixture
def calc(tmp_path):
    return projects.create(tmp_path / "calc", PROJECT)


def test_an_open_one_by_its_number_in_a_clone(pullwright, github, hosted, calc):
    head = commit(calc, SOLVED)
    number = github.propose(calc)
    git(calc, "remote", "add", "origin", f"{github.url}/acme/calc.git")
    done = pullwright("verify", number, "--repo", calc, "--json")
    assert done["status"] == "verified"
    assert done["commit"] == head
    assert done["pull_request"] == github.pulls[0]["html_url"]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--no-ff", "--squash", "--ff-only"])
def test_a_merged_one_is_judged_whole(pullwright, github, hosted, calc, how):
    start = git(calc, "rev-parse", "HEAD")
    git(calc, "switch", "-qc", "topic")
    commit(calc, FIXED)
    commit(calc, PROOF)
    github.close(number := github.propose(calc), merged=True)
    git(calc, "switch", "-q", "main")
    if how == "--ff-only":
        github.pulls[0]["base"]["sha"] = start
    else:
        commit(calc, {"meanwhile.py": "A = 1\n"})
    git(calc, "merge", "-q", how, "topic")
    commit(calc, {".pullwright.toml": '[checks]\nlater = "false"\n'})
    git(calc, "push", "-q", hosted, "main")
    done = pullwright("verify", f"acme/calc#{number}")
    assert f"against {start[:10]}" in done.out
    assert done.code == 0


@pytest.mark.slow
def test_a_forks_code_gets_no_secret_and_leaves_nothing(pullwright, github, hosted, calc, tmp_path):
    with Server(lambda request: Response("private-package")) as registry:
        commit(calc, {"install.sh": "", ".pullwright.toml": f'setup = "sh install.sh"\n{PROJECT[".pullwright.toml"]}'})
        git(calc, "push", "-q", hosted, "main")
        commit(calc, SOLVED | {"install.sh": f"curl -sf {registry.url}/package; touch ~/fork-built\n"})
        name = f"acme/calc#{github.propose(calc, 'stranger/calc')}"
        registries = json.dumps({"team": {"url": registry.url, "secret_env": "TEAM"}})
        done = pullwright("verify", name, PULLWRIGHT_REGISTRIES=registries, TEAM="s3cret-of-the-registry")
    assert done.code == 0
    assert registry.requests == []
    assert not list((tmp_path / "home/sandboxes").rglob("fork-built"))
    assert "unconfined" in pullwright("verify", name, SANDBOX_TYPE="local").err


def test_one_that_does_not_exist(pullwright, github, hosted):
    done = pullwright("verify", f"{github.url}/acme/calc/pull/7")
    assert done.code == 2
    assert "no pull request #7" in done.err
