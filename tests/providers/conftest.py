"""Each test that asks for `provider` runs against every kind of sandbox.

With PULLWRIGHT_TEST_LIVE=docker,e2b (for example), those named run against the real engine or service, with the keys
and addresses of the environment, in place of their stand-ins.
"""

import contextlib
import importlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from pullwright import app
from pullwright.cli.configuration import load_settings
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes import kinds
from pullwright.sandboxes.remote import calls
from tests.conftest import REAL_ENVIRONMENT, require

STAND_INS = {
    "docker": "FakeDocker",
    "podman": "FakePodman",
    "daytona": "FakeDaytona",
    "e2b": "FakeE2B",
    "langsmith": "FakeLangSmith",
    "modal": "FakeModal",
    "runloop": "FakeRunloop",
    "plugin": "FakePlugin",
}
REMOTE = list(STAND_INS)
EVERY = ["bubblewrap", "local", *REMOTE]
ENGINES = ["docker", "podman"]
CLOUDS = [kind for kind in REMOTE if kind not in (*ENGINES, "plugin")]
LIVE = REAL_ENVIRONMENT.get("PULLWRIGHT_TEST_LIVE", "").split(",")
_VENDORS = ("DOCKER_", "CONTAINER", "DAYTONA_", "E2B_", "LANGSMITH_", "LANGCHAIN_", "MODAL_", "RUNLOOP_", "OTEL_")


def on(*names, slow=True, quick=()):
    """`quick` are those that run by default."""
    marks = {name: [pytest.mark.slow] if slow and name not in quick else [] for name in names}
    return pytest.mark.parametrize("provider", [pytest.param(n, marks=m) for n, m in marks.items()], indirect=True)


@dataclass
class Provider:
    kind: str
    environ: dict
    stand_in: object

    @property
    def fake(self):
        return self.stand_in or pytest.skip("This needs the stand-in.")

    @contextlib.asynccontextmanager
    async def sandboxes(self, **variables):
        environ = self.environ | variables
        async with app.open_app(load_settings(environ), environ) as opened:
            yield opened.services.disk.sandboxes


@contextlib.contextmanager
def provide(kind, environ, folder):
    """Changes `environ` to use this kind."""
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        fake = None
        environ |= {
            "SANDBOX_TYPE": kind,
            "PULLWRIGHT_EGRESS_MODE": "public" if kind in (*CLOUDS, "plugin") else "listed",
        }
        if kind in ENGINES:
            require(kind)
            (folder / "engine").mkdir()
            (folder / "engine" / kind).symlink_to(shutil.which(kind))
            environ["PATH"] += f":{folder / 'engine'}"
        if kind in LIVE:
            for name in [name for name in environ if name.startswith(_VENDORS)]:
                del environ[name]
            own = (*_VENDORS, "HOME", "PATH", "XDG_", "PULLWRIGHT_SANDBOX_")
            environ |= {name: value for name, value in REAL_ENVIRONMENT.items() if name.startswith(own)}
        elif kind in STAND_INS:
            for name in [name for name in os.environ if name.startswith(_VENDORS) or name.lower().endswith("_proxy")]:
                patch.delenv(name)
            patch.setenv("HOME", environ["HOME"])  # so that no SDK finds a profile
            module = importlib.import_module(f"tests.fakes.providers.{kind}")
            fake = stack.enter_context(getattr(module, STAND_INS[kind])(folder / "provider", environ))
            environ |= fake.variables
            for name, value in fake.variables.items():
                patch.setenv(name, value)
            patch.setattr(calls, "PAUSES", (0.01, 0.01, 0.01))
        if kind == "plugin":
            patch.setattr(
                app, "choose_sandboxes", lambda settings, *_: kinds.plugged_in(settings, ECOSYSTEMS, fake.factory)
            )
        yield Provider(kind, environ, fake)


def bare_environ(folder):
    """As the `environ` fixture, for one that outlives a test."""
    return {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "HOME": str(folder),
        "PULLWRIGHT_HOME": str(folder / "home"),
    }


@pytest.fixture
def provider(request, environ, tmp_path):
    with provide(request.param, environ, tmp_path) as provided:
        yield provided


@pytest.fixture
async def sandboxes(provider):
    async with provider.sandboxes() as opened:
        yield opened
        if provider.kind in LIVE:
            for name in await opened.names(""):
                await opened.remove(name)
            await opened.sweep_orphans(grace=0)


@pytest.fixture
async def sandbox(sandboxes):
    async with contextlib.aclosing(await sandboxes.open("one")) as opened:
        yield opened


async def said(sandbox, command, **options):
    output = await sandbox.run(command, timeout=60, **options)
    assert output.ok, output.text
    return output.text


async def visit(sandboxes, name, command):
    async with contextlib.aclosing(await sandboxes.open(name)) as sandbox:
        return await said(sandbox, command)
