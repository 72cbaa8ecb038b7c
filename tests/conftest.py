import contextlib
import gc
import json
import os
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import settings as hypothesis_settings

from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from pullwright.cli.main import main
from tests import projects
from tests.fakes import github_talk
from tests.fakes import linear as fake_linear
from tests.fakes import slack as fake_slack
from tests.fakes.github import TOKEN
from tests.fakes.model import FakeModel
from tests.serving import Service

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

gc.set_threshold(50_000, 20, 100)  # as the command sets it

KEY = "sk-ant-" + "M0delKey" * 5
BIN = Path(sys.executable).parent
REAL_ENVIRONMENT = dict(os.environ)


def pytest_collection_finish():
    """Every full collection would otherwise walk all the libraries and tests that are imported."""
    gc.freeze()


@pytest.fixture
def environ(tmp_path):
    """A user with nothing set up. No vendor's client can find a key, or an address other than a fake's."""
    (tmp_path / "user").mkdir()
    (tmp_path / "user/.gitconfig").write_text("[user]\nname = Asker\nemail = asker@example.com\n")
    tools = [Path(found).parent for name in ("node", "go", "cargo", "gh", "uv") if (found := shutil.which(name))]
    # With the plug-ins of our own environment, each pytest in a sandbox would take seconds to start.
    (quick := tmp_path / "quick/python").parent.mkdir()
    quick.write_text(f'#!/bin/sh\nPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {sys.executable} "$@"\n')
    quick.chmod(0o755)
    kept = {name: value for name, value in REAL_ENVIRONMENT.items() if name in ("SSL_CERT_FILE", "RUSTUP_HOME")}
    return {
        "RUSTUP_HOME": str(Path(REAL_ENVIRONMENT["HOME"], ".rustup")),
        **kept,
        "PATH": os.pathsep.join(map(str, [quick.parent, BIN, *tools, "/usr/bin", "/bin"])),
        "HOME": str(tmp_path / "user"),
        "PULLWRIGHT_HOME": str(tmp_path / "home"),
        "PULLWRIGHT_EGRESS_MODE": "listed",
        "PULLWRIGHT_SELF_REVIEW": "off",  # The challenge would ask every script for more replies.
        "DOCKER_HOST": f"unix://{tmp_path}/no-engine",
        "CONTAINER_HOST": f"unix://{tmp_path}/no-engine",
        "LANG": "C.UTF-8",
    }


@pytest.fixture
async def open_services(environ):
    async with contextlib.AsyncExitStack() as stack:

        async def open_with(**variables):
            environment = environ | variables
            return (await stack.enter_async_context(open_app(load_settings(environment), environment))).services

        yield open_with


@pytest.fixture
async def open_sandbox(open_services):
    async with contextlib.AsyncExitStack() as stack:

        async def open_with(name="one", github=None, **variables):
            sandbox = await (await open_services(**variables)).disk.sandboxes.open(name, github)
            return await stack.enter_async_context(contextlib.aclosing(sandbox))

        yield open_with


@pytest.fixture
def model(environ):
    with FakeModel() as fake:
        environ |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": fake.url}
        yield fake


@pytest.fixture
def github(environ, tmp_path):
    with github_talk.FakeGitHubTalk(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": TOKEN}
        yield fake


@pytest.fixture
def slack(environ):
    with fake_slack.FakeSlack() as fake:
        environ |= {"SLACK_API_URL": f"{fake.url}/api/", "SLACK_BOT_TOKEN": fake_slack.BOT_TOKEN}
        environ["SLACK_SIGNING_SECRET"] = fake_slack.SECRET
        yield fake


@pytest.fixture
def linear(environ):
    with fake_linear.FakeLinear() as fake:
        environ |= {"LINEAR_API_URL": fake.url, "LINEAR_API_KEY": fake_linear.KEY}
        environ["LINEAR_WEBHOOK_SECRET"] = fake_linear.SECRET
        yield fake


@pytest.fixture
def hosted(environ, github, calc):
    """The bare repository of acme/calc, whose webhooks the service takes."""
    environ["GITHUB_WEBHOOK_SECRET"] = github_talk.SECRET
    return github.host(calc)


@pytest.fixture
def service(environ, model, tmp_path):
    """Not started yet, so that a test can give it settings."""
    service = Service(environ, tmp_path)
    yield service
    service.end()
    service.http.close()
    log = Path(environ["PULLWRIGHT_HOME"], "pullwright.log")
    print(service.log, log.read_text() if log.exists() else "")
    assert "Traceback" not in service.log


@pytest.fixture
def new_process(environ, model, tmp_path):
    """Makes a `serve` or a `worker` with a home of its own, as on another machine."""
    made = []

    def new(*command, **variables):
        (folder := tmp_path / f"machine-{len(made)}").mkdir()
        made.append(Service(environ | {"PULLWRIGHT_HOME": str(folder / "home")} | variables, folder, command))
        return made[-1]

    yield new
    for each in made:
        each.end()
        each.http.close()
    logs = [*(each.log for each in made), *(each.read_text() for each in tmp_path.glob("machine-*/home/*.log"))]
    print(*logs, sep="\n-----\n")
    assert not any("Traceback" in each.log for each in made)


@pytest.fixture
def calc(tmp_path):
    return projects.create(tmp_path / "calc", projects.CALC)


@pytest.fixture
def postgres():
    """The URL of a new database. `.ci/run` starts the server."""
    if not (server := REAL_ENVIRONMENT.get("TEST_POSTGRES_URL")):
        (pytest.fail if REAL_ENVIRONMENT.get("CI") else pytest.skip)("TEST_POSTGRES_URL is not set")
    url, name = sa.make_url(server).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(sa.text(f"CREATE DATABASE {name}"))
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.execute(sa.text(f"DROP DATABASE {name} WITH (FORCE)"))
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def either_database(request, environ):
    if request.param == "postgres":
        environ["PULLWRIGHT_DATABASE_URL"] = request.getfixturevalue("postgres")


def require(program):
    if not shutil.which(program):
        (pytest.fail if REAL_ENVIRONMENT.get("CI") else pytest.skip)(f"{program} is not installed")


@dataclass
class Done:
    code: int
    out: str
    err: str

    def __getitem__(self, key):
        return json.loads(self.out)[key]

    @property
    def checks(self):
        return {check["name"]: check["status"] for check in self["checks"]}


class Command:
    """Calling it runs `pullwright` in this process, which spares the imports. `start` makes a real one."""

    def __init__(self, environ, capfd, tmp_path):
        self._environ, self._capfd, self._folder = environ, capfd, tmp_path
        self.started = []

    def __call__(self, *arguments, **variables):
        self._capfd.readouterr()
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            for name in list(os.environ):
                patch.delenv(name)
            for name, value in (self._environ | variables).items():
                patch.setenv(name, value)
            patch.setattr(sys, "argv", ["pullwright", *map(str, arguments)])
            main()
        return Done(ended.value.code, *self._capfd.readouterr())

    def run(self, repo, *arguments, task="add() subtracts", **variables):
        return self("run", task, "--repo", repo, "--json", *arguments, **variables)

    def follow_up(self, done, task="Go on", **variables):
        return self("run", task, "--thread", done if isinstance(done, str) else done["thread"], "--json", **variables)

    def start(self, *arguments, **variables):
        process = subprocess.Popen(
            [BIN / "pullwright", *map(str, arguments)],
            env=self._environ | variables,
            cwd=self._folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def wait(self, process):
        out, err = process.communicate(timeout=120)
        return Done(process.returncode, out, err)

    def latest_thread(self):
        return self("threads", "--json")[0]["thread"]


@pytest.fixture
def pullwright(environ, capfd, tmp_path):
    command = Command(environ, capfd, tmp_path)
    yield command
    for process in command.started:
        process.kill()
        process.communicate()


def unique_sleep():
    """A command, and a function that counts the processes which run it."""
    seconds = f"999.{uuid.uuid4().int % 10**9}"

    def running():
        found = 0
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                found += path.read_bytes() == f"sleep\0{seconds}\0".encode()
        return found

    return f"sleep {seconds}", running
