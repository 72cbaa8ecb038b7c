"""The operator's mirrors: a token in the address stays on the host, and a fork's code reads none of them."""

import gzip
import random
import string

import pytest

from pullwright.sandboxes.egress.path_tokens import PathTokens, is_token
from tests import projects
from tests.e2e.verifying import PROJECT, SOLVED
from tests.fakes import github as fake_github
from tests.fakes.github_reviews import FakeGitHubReviews
from tests.fakes.server import Response, Server
from tests.projects import commit, git

TOKEN = "k3Zq8XbTw1LmR7vY"


@pytest.fixture
def github(environ, tmp_path):
    with FakeGitHubReviews(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": fake_github.TOKEN}
        yield fake


@pytest.fixture
def calc(tmp_path):
    return projects.create(tmp_path / "calc", PROJECT)


@pytest.mark.parametrize(
    "token",
    [
        TOKEN,
        "kQzXbRtLmWpYvNcA",
        "1a2B3c-xY_zAbCdEfGh4",
        "9f86d081884c7d65",
        "abcdefab-1234-4567-8901-123456789012",
        "0b1c9a52-7d3e-4f60-8a11-5c2d9e7f3b44",
    ],
)
def test_a_token_is_hidden(token):
    assert token not in PathTokens().hide(f"sparse+https://a.test/{token}/acme/index/")


@pytest.mark.parametrize("letters", [string.ascii_lowercase, string.ascii_uppercase, string.ascii_letters])
def test_hardly_any_random_token_passes_for_words(letters):
    choices = random.Random(1).choices
    tokens = ["".join(choices(letters + string.digits, k=16)) for _ in range(5000)]
    assert sum(not is_token("feed", each, "") for each in tokens) <= 10


@pytest.mark.parametrize(
    "path",
    [
        "artifactory/api/pypi/python-virtual-k8s/simple",
        "repository/CompanyPackages2/libs_release.local/MAVEN-SNAPSHOTS",
        "repository/infrastructure/acme-infrastructure/thirdpartylibs",
        "my-project-123456/npmjsregistry/maven2central/123456789012",
        "pythonpackages/githubpackages/thirdpartyproxy/python3Packages/python310wheels",
        "api/v4/projects/12345678/packages/npm/",
        "acme/0b1c9a52-7d3e-4f60-8a11-5c2d9e7f3b44/_packaging/feed",
        f"named/{TOKEN}/simple",
    ],
)
def test_an_ordinary_path_stays(path):
    assert PathTokens(["https://a.test/named"]).hide(f"https://a.test/{path}") == f"https://a.test/{path}"


@pytest.mark.parametrize(
    ("mode", "name"), [("closed", "mirror.test"), ("public", "mirror.test"), ("public", "127.0.0.1")]
)
async def test_a_token_in_the_path_is_added_by_the_proxy(open_sandbox, web, tmp_path, mode, name):
    mirror = f"http://{name}:{web.port}/{TOKEN}/acme"
    headers = {"content-type": "text/html", "content-encoding": "gzip"}
    web.pages = {
        f"{name}/{TOKEN}/acme/a": Response(status=302, headers={"location": f"{mirror}/a/"}),
        f"{name}/{TOKEN}/acme/a/": Response(gzip.compress(f"{mirror}/a.whl".encode()), headers=headers),
        f"{name}/{TOKEN}/acme/a.whl": "the package",
    }
    (settings := tmp_path / "user/.m2/settings.xml").parent.mkdir()
    settings.write_text(f"<a><mirrors><mirror><mirrorOf>*</mirrorOf><url>{mirror}</url></mirror></mirrors></a>")
    sandbox = await open_sandbox(PIP_INDEX_URL=mirror, PULLWRIGHT_EGRESS_MODE=mode)
    look = 'curl -svp "$(curl -svL $PIP_INDEX_URL/a)"; curl -s -d x $PIP_INDEX_URL/upload; env; grep -r . ~'
    seen = (await sandbox.run(look, timeout=60)).text
    assert "the package" in seen
    assert TOKEN not in seen
    assert {each.method for each in web.requests if TOKEN in each.target} == {"GET"}


async def test_a_lock_file_may_hold_neither_the_token_nor_its_placeholder(open_services):
    services = await open_services(npm_config_registry=(mirror := f"https://a.test/{TOKEN}/"))
    assert list(services.secrets.find(mirror))
    assert list(services.secrets.find(services.disk.egress.registry_environment["npm_config_registry"]))


@pytest.mark.parametrize(
    ("path", "listed", "given"), [("simple", "", False), ("simple", "mirror.test", True), (TOKEN, "mirror.test", False)]
)
async def test_a_fork_gets_a_mirror_only_if_it_is_listed_and_has_no_token(open_services, path, listed, given):
    services = await open_services(PIP_INDEX_URL=f"https://mirror.test/{path}", PULLWRIGHT_EGRESS_ALLOW=listed)
    assert ("PIP_INDEX_URL" in services.disk.egress.for_forks.registry_environment) == given


async def test_a_fork_gets_a_tools_built_in_registry_and_not_the_operators(open_services, tmp_path):
    (tmp_path / "user/.gemrc").write_text("https://private.test/")
    (gem := tmp_path / "quick/gem").write_text("#!/bin/sh\n/bin/cat $HOME/.gemrc || echo https://built-in.test/\n")
    gem.chmod(0o755)
    egress = (await open_services(PATH=str(gem.parent) + ":/usr/bin")).disk.egress
    assert "private.test:443" in await egress.policy.registries("localhost")
    assert {each for each in await egress.for_forks.policy.registries("localhost") if ".test" in each} == {
        "built-in.test:443"
    }


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["closed", "public"])
def test_a_forks_code_reads_no_mirror_and_nothing_that_came_from_one(pullwright, github, hosted, calc, mode):
    with Server(lambda request: Response("private-package")) as mirror:
        fetch = f"curl -sf {mirror.url}/$WHO >> ~/got"
        config = f'setup = "WHO=setup; {fetch} || true"\n{PROJECT[".pullwright.toml"]}'
        commit(calc, {".pullwright.toml": config})
        git(calc, "push", "-q", hosted, "main")
        commit(calc, {"README.md": "Ours.\n"})
        variables = {"PIP_INDEX_URL": mirror.url, "PULLWRIGHT_EGRESS_MODE": mode}
        pullwright("verify", f"acme/calc#{github.propose(calc, 'acme/calc')}", **variables)
        assert mirror.requests

        mirror.requests.clear()
        spy = f"import os\nassert os.system('WHO=fork; {fetch}; grep -q private ~/got')\n"
        commit(calc, SOLVED | {"conftest.py": spy})
        done = pullwright("verify", f"acme/calc#{github.propose(calc, 'stranger/calc')}", **variables)
    assert mirror.requests == []
    assert done.code == 0, done.out
