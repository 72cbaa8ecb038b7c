"""docs/install.md's way from a wheel to a pull request from Slack. It installs from the machine's registries."""

import html
import json
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest

from tests import projects
from tests.conftest import REAL_ENVIRONMENT
from tests.fakes.model import shell, submit
from tests.fakes.slack import APP_TOKEN, BOT, BOT_TOKEN
from tests.fakes.trial import passing
from tests.postgres_server import PostgresServer
from tests.serving import eventually, finals

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
ROOT = Path(__file__).parents[2]
PROJECT = {
    "calc.py": projects.CALC["calc.py"],
    "test_calc.py": "import unittest\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
    ".pullwright.toml": 'setup = ""\n[checks]\ntest = "python3 -m unittest"\n',
}


class User:
    """Has the wheel, an empty home and the fakes' addresses. Under root, it is `nobody`."""

    def __init__(self, folder, environ):
        self._folder, self.started, self._account = folder, [], {}
        (home := folder / "home").mkdir()
        folder.chmod(0o755)
        python = sys.executable
        if os.getuid() == 0:
            nobody, python = pwd.getpwnam("nobody"), "/usr/bin/python3"  # Root's own may be out of its reach.
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
        given = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "GITHUB_SERVER_URL", "SLACK_API_URL", "LANG")
        given += ("PULLWRIGHT_EGRESS_MODE", "DOCKER_HOST", "CONTAINER_HOST", "PULLWRIGHT_SELF_REVIEW")
        self._environ = {name: environ[name] for name in given} | {"HOME": str(home), "PATH": os.defpath}

        self.install("uv", "build", "--wheel", "--out-dir", folder, ROOT)
        (wheel,) = folder.glob("*.whl")
        self.install("uv", "tool", "install", "--python", python, "--constraints", ROOT / "constraints.txt", wheel)

    def install(self, *command):
        folders = {"UV_TOOL_DIR": str(self._folder / "tools"), "UV_TOOL_BIN_DIR": str(self._folder / "bin")}
        variables = folders | {"UV_LINK_MODE": "copy", "UV_COMPILE_BYTECODE": "1"}
        subprocess.run(command, env=REAL_ENVIRONMENT | variables, cwd=self._folder, check=True, umask=0o022)

    def start(self, *arguments, answers="", **variables):
        process = subprocess.Popen(
            [self._folder / "bin/pullwright", *arguments],
            env=self._environ | variables,
            cwd=self._environ["HOME"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **self._account,
        )
        self.started.append(process)
        with process.stdin:
            process.stdin.write(answers)
        return process


def line_with(pattern, process):
    seen = []
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found[1]
        seen.append(line)
    pytest.fail("".join(seen))


def succeeds(process):
    output = process.stdout.read()
    assert process.wait() == 0, output


@pytest.fixture
def user(environ, model, github, slack):
    folder = Path(tempfile.mkdtemp(prefix="new-user-"))  # Only pytest's user may enter `tmp_path`.
    yield (user := User(folder, environ))
    for process in user.started:
        process.kill()
        process.wait()
        process.stdout.close()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def postgres():
    """One whose socket any user may reach."""
    with PostgresServer() as server:
        Path(server.url.partition("?host=")[2]).chmod(0o711)
        yield server.url


def test_from_a_wheel_to_a_pull_request_from_slack(user, model, github, slack, postgres, tmp_path):
    hosted = github.host(projects.create(tmp_path / "calc", PROJECT))
    setup = user.start("setup", "github", "slack", answers=f"\nacme\n{BOT_TOKEN}\n{APP_TOKEN}\nacme/calc\n")
    with httpx.Client(trust_env=False) as browser:
        page = browser.get(line_with(r"Open (http://127\S+)", setup)).text
        action, manifest = map(html.unescape, re.findall(r'(?:action|value)="(.*?)"', page))
        answer = {"code": "the-code", "state": action.partition("?state=")[2]}
        browser.get(json.loads(manifest)["redirect_url"], params=answer)
        succeeds(setup)
        slack.say("Hello")
        model.play(*[passing] * 4)
        succeeds(user.start("doctor"))

        model.play(shell(projects.FIX), submit())
        serve = user.start("serve", "--port", "0")
        dashboard = browser.get(line_with(r"within an hour: (\S+)", serve), follow_redirects=True).raise_for_status()
        browser.get(dashboard.url.join(re.search(r'"(/static/[^"]+)"', dashboard.text)[1])).raise_for_status()

    asked = slack.say(f"{BOT} add() subtracts")
    envelope = {"type": "events_api", "envelope_id": "1", "payload": slack.envelope(asked)}
    slack.sockets.get(timeout=60).send(json.dumps(envelope))
    (reply,) = eventually(lambda: finals(slack.ours(asked)), 180)
    assert reply.startswith("*Verified.*"), reply
    (pull,) = github.pulls
    assert pull["html_url"] in reply and "a + b" in projects.git(hosted, "show", "bug/make-add-add:calc.py")
    serve.terminate()
    succeeds(serve)

    refusal = line_with("(.*)", user.start("worker", PULLWRIGHT_DATABASE_URL=postgres))
    assert "Install the `postgres` extra" in refusal
    user.install(*shlex.split(refusal.split("`")[-2]))
    worker = user.start("worker", PULLWRIGHT_DATABASE_URL=postgres)
    line_with("(Working on)", worker)
    worker.terminate()
    succeeds(worker)
