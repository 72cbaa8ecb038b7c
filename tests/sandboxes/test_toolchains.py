"""Each Node here is the machine's real one, behind a script that gives another version."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pullwright.ecosystems import TOOLS
from pullwright.repo.environments.variables import WithVariables
from tests.conftest import KEY, REAL_ENVIRONMENT, require
from tests.fakes.server import Response, Server


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def node(home, version):
    require("node")
    return script(home / "bin/node", f'[ "$1" = --version ] && echo v{version} || exec {shutil.which("node")} "$@"')


@pytest.fixture
def user(environ, tmp_path):
    """The home of a user whose default Node is 120, which no real machine has, and who has no version manager."""
    environ["PATH"] = f"{node(tmp_path / 'default', '120.1.0').parent}:{tmp_path}/managers:/usr/bin:/bin"
    return Path(environ["HOME"])


@pytest.fixture
def manager(user, tmp_path):
    """Makes a stand-in for a version manager. `copy FOLDER` installs Node 118.2.0. Returns what it was asked."""
    node(tmp_path / "download", "118.2.0")

    def make(name, does='while [ "$1" != --prefix ]; do shift; done; copy "$2"'):
        calls = tmp_path / f"{name}.calls"
        calls.touch()
        copy = f'copy() {{ mkdir -p "$1"; cp -r {tmp_path}/download/. "$1"; }}'
        script(tmp_path / "managers" / name, f'echo "$*" >> {calls}\n{copy}\n{does}')
        return lambda: calls.read_text().splitlines()

    return make


@pytest.fixture
def provide(open_services):
    """Each call is as a new process. Returns the notes, and what the command printed in a sandbox."""

    async def provide_and_run(command="", settings=(), **tools):
        sandboxes = (await open_services(**dict(settings))).disk.sandboxes
        provided = await sandboxes.provide(tools)
        if not command:
            return " ".join(provided.notes), ""
        async with contextlib.aclosing(await sandboxes.open("one")) as sandbox:
            output = await WithVariables(sandbox, provided.variables).run(command, timeout=120)
        return " ".join(provided.notes), output.text.strip()

    return provide_and_run


async def test_a_default_that_fits_changes_nothing(user, open_services):
    node(user / ".nvm/versions/node/v122.0.0", "122.0.0")
    provided = await (await open_services()).disk.sandboxes.provide({"node": ">=118"})
    assert provided.variables == {}
    assert provided.notes == ()


@pytest.mark.parametrize(
    "home",
    [
        ".nvm/versions/node/v118.2.0",
        ".asdf/installs/nodejs/118.2.0",
        ".local/share/mise/installs/node/118.2.0",
        ".local/share/fnm/node-versions/v118.2.0/installation",
        ".volta/tools/image/node/118.2.0",
    ],
)
async def test_an_installed_version_is_chosen(user, provide, home):
    node(user / home, "118.2.0")
    assert await provide("node --version; node -p 6*7", node="118") == ("", "v118.2.0\n42")


async def test_a_chosen_version_is_read_only_and_brings_no_token(user, provide):
    home = node(user / ".nvm/versions/node/v118.2.0", "118.2.0").parents[1]
    (home / "etc").mkdir()
    (home / "etc/npmrc").write_text("_authToken=hunter2")
    _, said = await provide(f"ls {home}; touch {home}/bin/x", node="118")
    assert said.splitlines()[0] == "bin"
    assert "etc" not in said.splitlines()
    assert "Read-only file system" in said


async def test_a_version_among_the_users_own_files_brings_none_of_them(user, provide):
    link = user / ".nvm/versions/node/v118.2.0/bin/node"
    link.parent.mkdir(parents=True)
    link.symlink_to(node(user / ".local", "118.2.0"))
    token = script(user / ".local/share/token", "hunter2")
    assert await provide(f"node --version; cat {token} 2>/dev/null", node="118") == ("", "v118.2.0")


async def test_the_projects_own_programs_stay_first(user, provide):
    node(user / ".nvm/versions/node/v118.2.0", "118.2.0")
    command = "mkdir -p node_modules/.bin; cp /bin/true node_modules/.bin/node; command -v node"
    assert (await provide(command, node="118"))[1] == "/workspace/node_modules/.bin/node"


async def test_add_ons_get_the_chosen_nodes_headers(user, provide):
    home = node(user / ".nvm/versions/node/v118.2.0", "118.2.0").parents[1]
    script(home / "include/node/node.h", "")
    assert (await provide("ls $npm_config_nodedir/include/node/*", node="118"))[1] == f"{home}/include/node/node.h"


async def test_the_same_minor_version_is_good_enough(user, manager, provide):
    calls = manager("micromamba")
    node(user / ".nvm/versions/node/v118.2.5", "118.2.5")
    assert (await provide(node="118.2.0"))[0] == "The repository asks for Node 118.2.0, and Node 118.2.5 is used."
    assert calls() == []


async def test_a_missing_version_names_itself_and_its_fix(user, provide):
    notes, _ = await provide(node="130")
    assert "asks for Node 130, which this machine lacks" in notes
    assert "Node 120.1.0 is used instead" in notes
    assert "put one of mise, fnm, nvm, micromamba, conda on PATH" in notes


async def test_what_names_no_version_reaches_no_manager(manager, provide):
    calls = manager("micromamba")
    assert "`ref:main` is not a version" in (await provide(node="ref:main"))[0]
    assert calls() == []


async def test_a_missing_version_is_installed_once(manager, provide, open_services):
    calls, machine = manager("micromamba"), (await open_services()).disk.machine
    await asyncio.gather(provide(node="118"), provide(node="^118.1"))
    assert await provide("node --version", node="118") == ("", "v118.2.0")
    assert len(calls()) == 1
    assert "--override-channels --channel conda-forge" in calls()[0]
    assert (await open_services()).disk.machine == machine


async def test_an_installation_is_announced(manager, open_services):
    manager("micromamba")
    await (await open_services()).disk.sandboxes.provide({"node": "118"}, (events := asyncio.Queue()).put)
    assert events.get_nowait().text.startswith("Installing Node 118 with micromamba")


@pytest.mark.parametrize(
    ("name", "does", "asked"),
    [
        ("mise", 'copy "$MISE_DATA_DIR/installs/node/118.2.0"', "install node@118"),
        ("fnm", 'copy "$FNM_DIR/node-versions/v118.2.0/installation"', "install 118"),
        ("nvm", 'copy "$NVM_DIR/versions/node/v118.2.0"', "install -b 118"),
    ],
)
async def test_each_manager_of_node(user, manager, provide, tmp_path, name, does, asked):
    calls = manager(name, does)
    if name == "nvm":
        script(user / ".nvm/nvm.sh", f'nvm() {{ {tmp_path}/managers/nvm "$@"; }}')
    assert await provide(node="118") == ("", "")
    assert calls() == [asked]


async def test_uv_installs_python(manager, provide, tmp_path):
    script(tmp_path / "download/bin/python3", "echo Python 3.99.1")
    calls = manager("uv", 'copy "$UV_PYTHON_INSTALL_DIR/cpython-3.99.1"')
    assert await provide("python -V; python3 -V", python="3.99") == ("", "Python 3.99.1\nPython 3.99.1")
    assert calls() == ["python install --no-cache cpython@3.99"]


async def test_rustup_installs_a_dated_nightly(manager, provide, tmp_path):
    script(tmp_path / "download/bin/rustc", "echo rustc 1.77.0-nightly")
    calls = manager("rustup", 'copy "$RUSTUP_HOME/toolchains/$3-x86_64"')
    assert await provide("rustc -V", rust="nightly-2024-01-01") == ("", "rustc 1.77.0-nightly")
    assert calls()[0].startswith("toolchain install nightly-2024-01-01 --no-self-update")


async def test_the_next_manager_is_tried(manager, provide):
    manager("mise", "exit 1")
    manager("micromamba")
    assert await provide(node="118") == ("", "")


async def test_a_failure_is_not_repeated_for_a_while(manager, provide, monkeypatch):
    calls = manager("micromamba", "exit 1")
    first = await provide(node="118")
    assert "micromamba could not install it" in first[0]
    assert await provide(node="118") == first
    assert len(calls()) == 1
    monkeypatch.setattr("pullwright.sandboxes.toolchains.installing.RETRY_AFTER", 0)
    await provide(node="118")
    assert len(calls()) == 2


async def test_a_manager_that_hangs_is_ended_and_not_asked_for_another_version(manager, provide, monkeypatch):
    monkeypatch.setattr("pullwright.sandboxes.toolchains.installing.INSTALL_TIMEOUT", 1)
    calls = manager("micromamba", "sleep 60")
    assert "could not install it" in (await provide(node="116 || 118"))[0]
    assert len(calls()) == 1


async def test_the_same_major_of_node_stands_in_for_a_patch_that_cannot_be_had(manager, provide):
    manager("fnm", '[ "$2" = 118 ] && copy "$FNM_DIR/node-versions/v118.2.0/installation"')
    assert "Node 118.2.0 is used instead" in (await provide(node="118.9.9"))[0]


async def test_a_manager_gets_no_key_and_runs_outside_any_repository(manager, provide, tmp_path):
    manager("micromamba", f"env > {tmp_path}/seen")
    await provide(node="118", settings={"ANTHROPIC_API_KEY": KEY})
    assert KEY not in (seen := (tmp_path / "seen").read_text())
    assert "PWD=/" in seen.splitlines()


async def test_a_manager_reaches_only_listed_hosts(manager, provide):
    require("curl")
    with Server(lambda _: Response("here")) as site:
        fetch = f"curl -sf --noproxy '' -x $http_proxy {site.url}"
        manager("fnm", f'{fetch} && copy "$FNM_DIR/node-versions/v118.2.0/installation"')
        assert "PULLWRIGHT_EGRESS_ALLOW" in (await provide(node="118"))[0]
        assert not site.requests
        assert await provide(node="118", settings={"PULLWRIGHT_EGRESS_ALLOW": f"127.0.0.1:{site.port}"}) == ("", "")


KILLED = """
import asyncio, os
from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
async def main():
    async with open_app(load_settings(os.environ), os.environ) as app:
        await app.services.disk.sandboxes.provide({"node": "118"})
asyncio.run(main())
"""


async def test_half_an_installation_is_never_used(manager, provide, environ):
    manager("fnm", 'copy "$FNM_DIR/node-versions/v118.2.0/installation"; kill -9 $PPID')
    killed = await asyncio.to_thread(subprocess.run, [sys.executable, "-c", KILLED], env=environ)
    assert killed.returncode == -signal.SIGKILL
    calls = manager("fnm", 'copy "$FNM_DIR/node-versions/v118.2.0/installation"')
    assert await provide(node="118") == ("", "")
    assert len(calls()) == 2
    assert len(os.listdir(f"{environ['PULLWRIGHT_HOME']}/toolchains/installed/node")) == 1


@pytest.mark.parametrize(
    ("tool", "asked", "first"),
    [
        ("python", ">=3.9", "3.13"),
        ("python", "3.9 || 3.10 || 3.14", "3.14"),
        ("python", "<3.8", "3.7"),
        ("node", ">=22.13", "24"),
        ("node", "^22.13", ">=22.13 <23.0"),
        ("java", "[17,)", "21"),
        ("go", ">=1.99.2", ">=1.99.2 <1.100"),
    ],
)
def test_a_mature_version_is_installed_first(tool, asked, first):
    assert str(TOOLS[tool].to_install(TOOLS[tool].parse(asked))[0]) == first


async def test_pyenv_does_not_refuse_a_version_that_it_lacks(provide, environ):
    root = Path(REAL_ENVIRONMENT.get("PYENV_ROOT", "/nowhere"))
    if not (found := sorted(root.glob("versions/3.12.*"))):
        pytest.skip("pyenv has no Python 3.12")
    environ |= {"PYENV_ROOT": str(root), "PATH": f"{root}/shims:{root}/bin:/usr/bin:/bin"}
    command = "echo 3.12.99 > .python-version; python -V; python3 -V; python3 -m venv --without-pip v; v/bin/python -V"
    assert (await provide(command, python="3.12.99"))[1].splitlines() == [f"Python {found[-1].name}"] * 3
    assert (await provide("python -c 'print(42)'"))[1] == "42"


async def test_rustup_does_not_refuse_a_toolchain_that_it_lacks(provide):
    require("rustup")
    assert (await provide("echo 1.2.3 > rust-toolchain; cargo --version"))[1].startswith("cargo 1.")


async def test_java_home_follows_the_choice(user, provide):
    home = script(user / ".sdkman/candidates/java/7/bin/javac", "echo javac 1.7.0_80 >&2").parents[1]
    assert await provide("echo $JAVA_HOME; javac -version", java="1.7") == ("", f"{home}\njavac 1.7.0_80")


async def test_an_image_says_that_a_pin_may_not_be_met(user, provide):
    notes, _ = await provide(settings={"SANDBOX_TYPE": "docker"}, node="18", python=">=3.9")
    assert notes.startswith("The repository asks for Node 18, but a docker sandbox has only its image's versions")


@pytest.mark.slow
async def test_micromamba_installs_a_real_node(user, provide, tmp_path):
    require("micromamba")
    (tmp_path / "managers").mkdir()
    (tmp_path / "managers/micromamba").symlink_to(shutil.which("micromamba"))
    command = "node -p 'parseInt(process.versions.node)'; npm --version > /dev/null; ls $npm_config_nodedir/*/node/uv.h"
    notes, said = await provide(command, {"PULLWRIGHT_EGRESS_MODE": "public"}, node="^18.18")
    assert notes == ""
    assert said.splitlines()[0] == "18"
    assert said.endswith("/include/node/uv.h")
