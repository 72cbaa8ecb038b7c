import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.toolchains.machine import find_toolchains
from tests.conftest import KEY
from tests.fakes.github import TOKEN
from tests.fakes.server import Response, Server


async def test_home_data_and_other_threads_are_out_of_reach(open_sandbox, environ):
    Path(environ["HOME"], "diary").write_text("private")
    other = await open_sandbox("other")
    await other.run("echo theirs | tee their-file ~/their-file /tmp/their-file", timeout=10)
    sandbox = await open_sandbox("mine")
    for path in (environ["HOME"], environ["PULLWRIGHT_HOME"], "/etc/shadow", "/etc/ssl/private", __file__):
        assert not (await sandbox.run(f"test -e {path}", timeout=10)).ok, path
    assert (await sandbox.run("find /workspace /home /tmp /var /run -name their-file", timeout=60)).text == ""


async def test_no_credential_is_in_its_environment_or_processes(open_sandbox):
    sandbox = await open_sandbox(
        ANTHROPIC_API_KEY=KEY, GITHUB_TOKEN=TOKEN, PIP_INDEX_URL="https://me:hunter2@mirror.test/simple"
    )
    seen = (
        await sandbox.run("env; cat /proc/*/environ /proc/*/cmdline /run/pullwright/*", timeout=10, limit=1 << 22)
    ).text
    assert "PIP_INDEX_URL=https://mirror.test/simple" in seen
    for secret in (KEY, TOKEN, "hunter2", "PRIVATE KEY"):
        assert secret not in seen


async def test_it_is_unprivileged_and_the_system_is_read_only(open_sandbox):
    sandbox = await open_sandbox()
    assert (await sandbox.run("id -u; grep CapEff /proc/self/status", timeout=10)).text.split() == [
        "1000",
        "CapEff:",
        "0" * 16,
    ]
    for path in ("/", "/usr", "/etc", "/dev", "/proc/sys/kernel/core_pattern", f"{sys.prefix}/lib", "/run/pullwright"):
        assert not (await sandbox.run(f"test -w {path}", timeout=10)).ok, path


async def test_the_hosts_loopback_cannot_be_reached(open_sandbox):
    with Server(lambda _: Response("private")) as server:
        sandbox = await open_sandbox(PULLWRIGHT_EGRESS_MODE="public", PATH="/usr/bin:/bin")
        assert (await sandbox.run(f"curl -s {server.url}", timeout=10)).exit_code == 7
        for how in ("", "--proxytunnel"):
            proxied = await sandbox.run(f"curl -si --noproxy '' {how} {server.url}", timeout=30)
            assert "403" in proxied.text
            assert "PULLWRIGHT_EGRESS_ALLOW" in proxied.text
        assert server.requests == []


@pytest.mark.parametrize("entry", ["127.0.0.1", "127.0.0.1:{port}"])
async def test_a_listed_host_is_reached_whatever_its_address(open_sandbox, entry):
    with Server(lambda request: Response(b"got " + request.body)) as server:
        sandbox = await open_sandbox(PULLWRIGHT_EGRESS_ALLOW=entry.format(port=server.port))
        for how in ("", "--noproxy ''", "--noproxy '' --proxytunnel"):
            assert (await sandbox.run(f"curl -s {how} -d parcel {server.url}", timeout=10)).text == "got parcel"


async def test_the_operators_own_mirror_is_allowed_and_used(open_sandbox, environ):
    with Server(lambda _: Response("index")) as mirror:
        Path(environ["HOME"], ".npmrc").write_text(f"registry={mirror.url}/\n//127.0.0.1/:_authToken=hunter2\n")
        sandbox = await open_sandbox(PULLWRIGHT_EGRESS_MODE="public")
        assert (await sandbox.run("curl -s $npm_config_registry; env | grep -c hunter2", timeout=10)).text == "index0\n"


async def test_memory_and_processes_are_limited(open_sandbox):
    sandbox = await open_sandbox(PULLWRIGHT_SANDBOX_MEMORY_MB="256", PULLWRIGHT_SANDBOX_PROCESSES="32")
    assert "MemoryError" in (await sandbox.run("python -c 'bytearray(400 << 20)'", timeout=30)).text
    spawn = "import subprocess; [subprocess.Popen(['sleep', '2']) for _ in range(64)]"
    assert "Resource temporarily unavailable" in (await sandbox.run(f'python -c "{spawn}"', timeout=30)).text


async def test_commands_cannot_end_the_command_server(open_sandbox):
    sandbox = await open_sandbox()
    await sandbox.run("kill -INT 1; kill -TERM 1; kill -STOP 1; kill -KILL 1", timeout=10)
    assert (await sandbox.run("echo alive; ls /proc/1/fd", timeout=10)).text.startswith("alive\nls: cannot open")


async def test_copying_and_removing_follow_no_link(open_services, tmp_path):
    (precious := tmp_path / "precious").mkdir()
    (precious / "file").write_text("mine")
    sandboxes = (await open_services()).disk.sandboxes
    sandbox = await sandboxes.open("one")
    await sandbox.run(f"ln -s {precious} link; ln -s {precious} /tmp/link; mkdir -p a/b; chmod 0 a", timeout=10)
    await sandbox.run("chmod 500 a", timeout=10)
    await sandbox.aclose()
    await sandboxes.copy("one", "two")
    copy = await sandboxes.open("two")
    assert (await copy.run("readlink link; cat link/file 2>/dev/null", timeout=10)).text == f"{precious}\n"
    await copy.aclose()
    for name in ("one", "two"):
        await sandboxes.remove(name)
    assert await sandboxes.names("") == []
    assert (precious / "file").read_text() == "mine"


def test_toolchains_bring_nothing_else_of_the_home(tmp_path):
    programs = [
        ".local/bin/uv",
        "bin/rg",
        ".cargo/bin/cargo",
        ".cargo/bin/rustup",
        ".pyenv/shims/python3",
        "conda/bin/node",
    ]
    others = [".local/share/keys", "bin/deploy", ".cargo/credentials.toml", ".pyenv/versions/3/bin/x", "conda/.condarc"]
    programs += ["app/bin/python", ".asdf/shims/go"]
    others += ["app/pyvenv.cfg", "app/src/private.py", ".asdf/installs/go/1.9/bin/go", ".asdf/installs/go/1.22/bin/go"]
    for name in [*programs, *others, "conda/conda-meta/x", "conda/lib/x", ".rustup/toolchains/stable/x"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
    path = os.pathsep.join(str((tmp_path / name).parent) for name in programs)
    mounts = [Path(each) for each in find_toolchains(ECOSYSTEMS, {"HOME": str(tmp_path), "PATH": path}).mounts]
    assert {str(each.relative_to(tmp_path)) for each in mounts if each.is_relative_to(tmp_path)} == {
        *(".local/bin/uv", "bin/rg", ".cargo/bin", ".rustup/toolchains"),
        *(".pyenv/shims", ".pyenv/versions", "conda/bin", "conda/lib"),
        *("app/bin", "app/pyvenv.cfg", ".asdf/installs/go/1.22/bin/go"),
    }


def test_the_demo_works_for_an_ordinary_user(pullwright):
    """As root, the rest of the suite takes the other path into bubblewrap."""
    if os.geteuid():
        assert pullwright("demo", "--json")["status"] == "verified"
        return
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, 4321, 4321)
        # Root's home, which may hold the interpreter and the checkout, is closed to others. Show those alone.
        needed = [sys.base_prefix, sys.prefix, str(Path(__file__).parents[2] / "src")]
        shown = [word for path in needed for word in ("--perms", "755", "--dir", path, "--ro-bind", path, path)]
        as_user = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
        done = subprocess.run(
            [
                "bwrap",
                "--dev-bind",
                "/",
                "/",
                "--tmpfs",
                "/root",
                *shown,
                *as_user,
                sys.executable,
                "-m",
                "pullwright",
                "demo",
            ],
            env={"HOME": home, "PATH": "/usr/bin:/bin"},
            cwd=home,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert "Verified" in done.stdout
