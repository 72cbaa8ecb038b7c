"""Which provider and which image, and the settings that cannot be."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys

import pytest
from deepagents.backends import LocalShellBackend

from pullwright.cli.configuration import load_settings
from pullwright.core.errors import UsageError
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes import kinds
from tests.fakes.model import say, shell
from tests.providers.conftest import CLOUDS, ENGINES, on, said, visit


@pytest.mark.parametrize(
    ("system", "programs", "asked", "chosen"),
    [
        ("linux", {"bwrap": 0, "docker": 0}, "", "bubblewrap"),
        ("linux", {"bwrap": 1, "docker": 0, "podman": 0}, "", "docker"),
        ("linux", {"docker": 1, "podman": 0}, "", "podman"),
        ("linux", {"bwrap": 1, "docker": 1}, "", "bubblewrap"),
        ("linux", {}, "", "bubblewrap"),
        ("linux", {"docker": 0}, "bubblewrap", "bubblewrap"),
        ("darwin", {"docker": 0}, "", "docker"),
        ("darwin", {"podman": 1}, "", "podman"),
        ("darwin", {}, "", "docker"),
    ],
)
def test_the_default_is_what_can_run_and_never_the_host(tmp_path, monkeypatch, system, programs, asked, chosen):
    for name, code in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {code}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(sys, "platform", system)
    environ = {"PATH": str(tmp_path), "PULLWRIGHT_HOME": str(tmp_path), "SANDBOX_TYPE": asked}
    assert kinds.with_sandbox_type(load_settings(environ), environ).sandbox_type == chosen


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SANDBOX_TYPE": "fly"}, "bubblewrap, local, docker, podman, daytona, e2b, langsmith, modal, runloop"),
        ({"SANDBOX_TYPE": "podman", "PATH": "/absent"}, "`podman` is not on PATH. Install it"),
        ({"SANDBOX_TYPE": "docker", "PULLWRIGHT_SANDBOX_MOUNTS": "/opt"}, "cannot apply PULLWRIGHT_SANDBOX_MOUNTS"),
        ({"PULLWRIGHT_EGRESS_MODE": "listed"}, "cannot apply PULLWRIGHT_EGRESS_MODE"),
        ({"PULLWRIGHT_EGRESS_ALLOW": "localhost:5432"}, "cannot apply PULLWRIGHT_EGRESS_ALLOW"),
        ({"PULLWRIGHT_READ_REPOS": "acme/*"}, "cannot apply PULLWRIGHT_READ_REPOS"),
        (
            {"PULLWRIGHT_REGISTRIES": '{"a": {"url": "https://a.test", "secret_env": "A"}}', "A": "a" * 20},
            "cannot apply PULLWRIGHT_REGISTRIES",
        ),
        ({"SANDBOX_TYPE": "daytona", "DAYTONA_API_URL": "https://own.test/api"}, "ignores DAYTONA_API_URL"),
        ({"PULLWRIGHT_SANDBOX_IMAGE": "--privileged"}, "PULLWRIGHT_SANDBOX_IMAGE: write it as a name"),
        ({"PULLWRIGHT_SANDBOX_REPOS": '{"api": {}}'}, "PULLWRIGHT_SANDBOX_REPOS: write each as owner/name"),
    ],
)
async def test_a_setting_that_cannot_hold_is_refused(open_services, variables, message):
    with pytest.raises(UsageError, match=message):
        services = await open_services(**{"SANDBOX_TYPE": "e2b", "PULLWRIGHT_EGRESS_MODE": "public", **variables})
        await services.disk.sandboxes.check()


async def test_a_missing_extra_gives_the_install_command(open_services, monkeypatch):
    monkeypatch.delitem(sys.modules, "pullwright.sandboxes.providers.e2b", raising=False)
    monkeypatch.setitem(sys.modules, "e2b", None)
    services = await open_services(SANDBOX_TYPE="e2b", PULLWRIGHT_EGRESS_MODE="public")
    with pytest.raises(UsageError, match=r"uv pip install --python \S+ 'e2b[<>]"):
        await services.disk.sandboxes.check()


def test_no_sdk_is_imported_until_it_is_used():
    sdks = {"daytona", "e2b", "modal", "runloop_api_client", "langsmith"}
    script = f"import sys, pullwright.sandboxes.kinds; print(*{sdks} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "\n"


@on(*ENGINES, quick=["docker"])
async def test_an_engine_that_is_down_or_lacks_the_image(provider):
    async with provider.sandboxes(PULLWRIGHT_SANDBOX_IMAGE="images.test/absent:1") as sandboxes:
        provider.fake.failures.append(500)
        with pytest.raises(UsageError, match=r"does not answer. Start it"):
            await sandboxes.check()
        with pytest.raises(UsageError, match=r"pull images.test/absent:1` to see why"):
            await sandboxes.check()


@on(*ENGINES, *CLOUDS)
async def test_the_teams_image_and_a_repositorys(provider):
    fake, has_templates, has_images = provider.fake, provider.kind in CLOUDS, provider.kind not in ("e2b", "runloop")
    own = {"acme/*": {"image": "images.test/acme:1"}, "Acme/Web": {"template": "web"}}
    team = (
        {"DEFAULT_SANDBOX_TEMPLATE_NAME": "team"}
        if has_templates
        else {"DEFAULT_SANDBOX_TEMPLATE_IMAGE": "images.test/team:1"}
    )
    cases = {
        "/acme/web": next(iter(team.values())),
        "github.com/acme/api": has_images and "images.test/acme:1",
        "github.com/acme/web": has_templates and "web",
    }
    async with provider.sandboxes(PULLWRIGHT_SANDBOX_REPOS=json.dumps(own), **team) as sandboxes:
        assert len({sandboxes.for_repository(key).image for key in cases}) == 3
        for key, source in cases.items():
            with contextlib.nullcontext() if source else pytest.raises(UsageError, match="PULLWRIGHT_SANDBOX_"):
                await visit(sandboxes.for_repository(key), key, "true")
                assert fake.made[-1].source == source


@on("e2b")
def test_a_prepared_environment_is_reused_until_the_image_changes(provider, pullwright, model, calc):
    for template in ("old", "old", "new"):
        model.play(shell("ls"), say("Nothing to change."))
        assert pullwright.run(calc, PULLWRIGHT_SANDBOX_TEMPLATE=template)["status"] == "answered"
    assert [box.source for box in provider.fake.made if box.source not in provider.fake.snapshots] == ["old", "new"]


async def test_deep_agents_own_backend_as_a_plug_in(environ, tmp_path):
    (root := tmp_path / "root").mkdir()
    settings = load_settings(environ | {"SANDBOX_TYPE": "mine", "PULLWRIGHT_EGRESS_MODE": "public"})
    content, variables = os.urandom(100_000), {"PATH": environ["PATH"]}
    sandboxes = kinds.plugged_in(settings, ECOSYSTEMS, lambda sandbox_id=None: LocalShellBackend(root, env=variables))
    async with contextlib.aclosing(sandboxes), contextlib.aclosing(await sandboxes.open("a")) as sandbox:
        await sandbox.upload("data", content)
        assert await sandbox.download("data", limit=len(content)) == content
        await said(sandbox, "sleep 986 & echo $! > job")
        assert await visit(sandboxes, "b", "ls") == ""
        await sandboxes.remove("b")
        assert await said(sandbox, "kill -0 $(cat job) && ls") == "data\njob\n"
    assert len(list(root.iterdir())) == 1

    with pytest.raises(UsageError, match="The plug-in mine returned a str"):
        await kinds.plugged_in(settings, ECOSYSTEMS, lambda sandbox_id=None: asyncio.sleep(0, "text")).open("c")
