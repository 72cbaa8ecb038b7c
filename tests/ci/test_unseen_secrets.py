"""A stranger's text also waits for secrets that no file of CI shows."""

import pytest

from pullwright.core.threads.thread import Candidate, Submission
from pullwright.core.verdicts.evidence import Verdict
from pullwright.workflows.preparing.new_thread import new_thread
from pullwright.workflows.publishing.approval import secrets_in_ci
from tests.fakes.github import TOKEN
from tests.fakes.github_ci import FakeGitHubCi
from tests.projects import commit, git

PLAIN = "on: pull_request\njobs:\n  test:\n    steps:\n      - run: make\n"


@pytest.fixture
def github(environ, tmp_path):
    with FakeGitHubCi(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": TOKEN}
        yield fake


@pytest.fixture
def secrets(open_services, hosted):
    async def found(branch=None):
        services = await open_services()
        thread = await new_thread(services, await services.forges.locate("acme/calc"), "Fix add()", None, None)
        if branch:
            head = await services.disk.mirror(thread.repository).fetch(branch)
            thread = thread.model_copy(update={"parent": head, "branch": branch})
        candidate = Candidate(commit=thread.parent, submission=Submission(), verdict=Verdict())
        return await secrets_in_ci(services.disk, thread, candidate)

    return found


@pytest.mark.parametrize(
    ("setting", "workflow", "waits"),
    [
        ("read", PLAIN, False),
        ("write", PLAIN, True),
        (None, PLAIN, True),
        ("write", f"permissions: {{contents: read}}\n{PLAIN}", False),
    ],
)
async def test_a_token_that_may_write_by_default(secrets, github, hosted, calc, setting, workflow, waits):
    commit(calc, {".github/workflows/ci.yml": workflow})
    git(calc, "push", "-q", hosted, "main")
    github.workflow_token = setting
    assert ("names no `permissions`" in await secrets()) == waits


@pytest.mark.parametrize(
    ("name", "builder"), [("Vercel", "Vercel"), ("continuous-integration/x", "continuous"), ("codecov/patch", "")]
)
async def test_a_system_that_has_no_file(secrets, github, hosted, name, builder):
    github.status(git(hosted, "rev-parse", "main"), name, "success")
    found = await secrets()
    assert found.startswith(builder) if builder else not found


async def test_a_tip_that_has_not_been_built(secrets, github, hosted, calc):
    github.status(git(hosted, "rev-parse", "main"), "Vercel", "success")
    commit(calc, {"VERSION": "2"}, "Release 2 [skip ci]")
    git(calc, "push", "-q", hosted, "main")
    assert (await secrets()).startswith("Vercel")


async def test_a_system_that_has_built_only_our_branch(secrets, github, hosted, calc):
    github.status(commit(calc, {"a.md": "1"}), "netlify/site/deploy-preview", "success")
    git(calc, "push", "-q", hosted, "HEAD:refs/heads/ours")
    assert (await secrets(), (await secrets("ours")).split()[0]) == ("", "netlify")


async def test_checks_that_we_may_not_read(secrets, github):
    github.may_read_checks = False
    assert "may not read the checks" in await secrets()


async def test_an_apps_check(secrets, github, hosted):
    github.check(git(hosted, "rev-parse", "main"), "Cloudflare Pages", "success")
    assert await secrets() == "Cloudflare builds this repository, and keeps them in its own settings"
