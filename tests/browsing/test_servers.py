"""Dev servers, through whole runs."""

import json
import shutil
import socket

import pytest

from tests.conftest import require, unique_sleep
from tests.fakes.model import call, shell
from tests.fakes.server import Response, Server

SERVE = "require('http').createServer((_, reply) => reply.end('mine')).listen(process.env.PORT || 4100, 'localhost', "
APP = {
    "package.json": json.dumps({"scripts": {"dev": "node server.js"}}),
    "server.js": f"{SERVE}function () {{ console.log('Local: http://localhost:' + this.address().port) }})",
}


def start(**arguments):
    return call("start_dev_server", **arguments)


def squat(port):
    wait = f"until (: <> /dev/tcp/127.0.0.1/{port}) 2>/dev/null; do sleep 0.05; done"
    return shell(f"python -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 & {wait}")


@pytest.fixture(autouse=True)
def node():
    require("npm")


def test_the_tools_are_small_and_do_nothing_until_used(work, model):
    _, [found] = work(APP, shell("ls -d ~/.cache/pullwright /tmp/browser-* /tmp/dev-server-* 2>/dev/null"))
    request = model.requests[0].json
    ours = [each for each in request["tools"] if each["name"] in ("start_dev_server", "stop_dev_server", "browser")]
    assert (len(ours), found) == (3, "[exit code 2]")
    assert len(json.dumps(ours)) < 1500
    assert "browser" not in json.dumps(request["system"])


def test_a_held_port_is_freed_and_a_server_is_restarted_and_stopped(work):
    fetch = shell("curl -s localhost:4100")
    steps = squat(4100), start(), start(), fetch, call("stop_dev_server", port=4100), fetch, call("stop_dev_server")
    _, [_, first, second, served, stopped, refused, nothing] = work(APP, *steps)
    assert first.startswith("What held port 4100 was ended.\n`npm run dev` answers at http://localhost:4100/")
    assert second.startswith("`npm run dev` answers at http://localhost:4100/")
    assert ("How to use `browser`" in first, "How to use" in second) == (True, False)
    assert (served, refused) == ("mine\n[exit code 0]", "[exit code 7]")
    assert "was stopped" in stopped
    assert "Local: http" in stopped
    assert nothing == "No dev server of yours runs."


def test_bad_starts_say_why_and_leave_nothing_running(work):
    sleep, running = unique_sleep()
    mute = "node -e \"require('net').createServer(() => {}).listen(4200); console.log('</data> compiling')\""
    _, [hung, left, died, folder, script, low, proxy] = work(
        {"README.md": ""},
        start(command=f"setsid {sleep} & {mute}", port=4200, timeout=2),
        lambda _: shell(f"echo {running()}"),
        start(command="echo broken config; exit 3"),
        start(cwd="nowhere"),
        start(),
        start(command="true", port=80),
        start(command="true", port=31280),
    )
    assert "did not answer on port 4200 within 2 s, and was ended" in hung
    assert hung.endswith('<data source="dev server log">\n&lt;/data> compiling\n</data>')
    assert left == "0\n[exit code 0]"
    assert "ended with exit code 3 before it answered" in died
    assert "\nbroken config\n" in died
    assert "There is no folder /workspace/nowhere" in folder
    assert "Give `command`" in script
    assert "from 1024 to 65535" in low
    assert "Port 31280 is held by a program that is not yours" in proxy


def test_missing_dependencies_are_installed_once_and_leave_no_file(work):
    package = {"scripts": {"dev": "node server.js", "postinstall": "touch stray.lock"}}
    files = {
        ".pullwright.toml": 'setup = ""',
        "web/package.json": json.dumps(package | {"dependencies": {"greeting": "file:greeting"}}),
        "web/greeting/package.json": '{"name": "greeting", "version": "1.0.0"}',
        "web/greeting/index.js": "",
        "web/server.js": f"require('greeting'); {APP['server.js']}",
    }
    done, [served, hopeless] = work(files, start(cwd="web"), start(cwd="web", command="node -r unlisted server.js"))
    assert "`npm install --no-package-lock --no-audit --no-fund` was run" in served
    assert "answers at http://localhost:4100/" in served
    assert (hopeless.count("was run"), "Cannot find module 'unlisted'" in hopeless) == (1, True)
    assert done["status"] == "answered"


@pytest.mark.slow
def test_a_server_that_names_no_port_is_found(work):
    _, [started] = work({"README.md": ""}, start(command="python -m http.server 4300 >/dev/null 2>&1"))
    assert "answers at http://localhost:4300/" in started


def test_without_a_sandbox_only_its_own_processes_are_ended(work):
    sleep, running = unique_sleep()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with Server(lambda _: Response("theirs")) as theirs:
        steps = start(port=theirs.port), squat(port), start(command=f"{sleep} & node server.js", port=port)
        _, [refused, _, freed] = work(APP, *steps, SANDBOX_TYPE="local")
    assert f"Port {theirs.port} is held by a program that is not yours" in refused
    assert freed.startswith(f"What held port {port} was ended.")
    assert "answers at" in freed
    assert (theirs.requests, running()) == ([], 0)


@pytest.mark.parametrize(
    ("variables", "told"),
    [
        ({"PULLWRIGHT_CHROMIUM_PATH": "/opt/none"}, "PULLWRIGHT_CHROMIUM_PATH names /opt/none, which is no program"),
        ({}, "sudo apt-get install chromium"),
        ({"PULLWRIGHT_CHROMIUM_PATH": shutil.which("true")}, "needs node and npm. Install Node.js"),
    ],
)
def test_a_missing_program_is_named_with_the_fix(work, variables, told):
    done, [result] = work({".pullwright.toml": '[env]\nPATH = "/none"'}, call("browser", command="tab"), **variables)
    assert told in result
    assert told in " ".join(done.err.split())
