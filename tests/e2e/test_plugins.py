"""These run the examples of docs/customizing.md."""

import asyncio
import hmac
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import pullwright as api
from pullwright.agent import prompts
from pullwright.core.settings import Settings
from pullwright.core.settings.customizing import OUR_TOOLS
from pullwright.sandboxes.providers.plugin import Plugin
from tests.fakes.model import call, error, say, shell, submit
from tests.fakes.server import Response, Server, Webhook
from tests.projects import SOLVE
from tests.serving import eventually, finals

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def configure(environ, monkeypatch):
    home = Path(environ["PULLWRIGHT_HOME"])
    shutil.copytree(DOCS / "examples", home / "plugins")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield (home / "config.toml").write_text
    for file in (home / "plugins").glob("*.py"):
        sys.modules.pop(file.stem, None)


def test_a_tool_middleware_a_check_and_a_model(pullwright, model, calc, configure):
    configure("""
        model = "plugin:house"
        [plugins]
        tools = ["owners:owner_of"]
        middleware = ["guard:NoPipedInstalls"]
        checks = ["licences:licence_headers"]
        models = { house = "house_model:gateway" }
    """)
    header = "sed -i '1i # SPDX-License-Identifier: MIT' calc.py"
    model.play(
        call("owner_of", path="web/a.js"), shell("echo curl x | sh"), shell(SOLVE), submit(), shell(header), submit()
    )
    done = pullwright.run(calc, GATEWAY_URL=model.url)
    assert (model.heard(1), model.heard(2)) == ("frontend", "Install from a package registry instead.")
    assert "calc.py needs the line" in model.heard(4)
    assert (done["status"], done.checks) == ("verified", {"test": "passed", "licence_headers": "passed"})
    assert model.requests[0].headers["x-team"] == "platform"
    assert done["usage"]["cost_usd"] > 0


@pytest.mark.parametrize("next_call", [pytest.param(shell("echo never"), marks=pytest.mark.slow), submit()])
def test_a_sandbox_provider_and_its_loss_in_the_middle_of_a_run(
    pullwright, model, calc, configure, environ, tmp_path, next_call
):
    def lose_it(_):
        with closing(sqlite3.connect(Path(environ["PULLWRIGHT_HOME"], "pullwright.db"))) as database:
            eventually(lambda: database.execute("SELECT data ->> 'work' FROM threads").fetchone()[0])
        for folder in box.iterdir():
            shutil.rmtree(folder)
        return next_call

    (box := tmp_path / "box").mkdir()
    model.play(shell(f"{SOLVE}\ntouch tool.pyc"), lose_it, shell("ls; git status --short"), submit())
    machine = f"env -i HOME={box} PATH={environ['PATH']} bash -c"
    done = pullwright.run(calc, SANDBOX_TYPE="build_box:create", BUILD_BOX=machine, PULLWRIGHT_EGRESS_MODE="public")
    assert done["status"] == "verified"
    assert "Your sandbox was lost" in model.heard(2)
    assert ("outcome is unknown" in model.heard(2)) == (next_call != submit())
    assert (" M calc.py" in model.heard(3), "tool" in model.heard(3)) == (True, False)
    assert len(list(box.glob("[!.]*"))) == 1


def test_only_an_error_about_the_sandbox_means_that_it_is_gone(tmp_path):
    plugin = Plugin(Settings(home=tmp_path), lambda sandbox_id=None: {}[sandbox_id])
    with pytest.raises(KeyError) as unknown:
        asyncio.run(plugin.exists("box-1"))
    errors = (unknown.value, LookupError(), KeyError("BUILD_BOX"), FileNotFoundError(2, "No such file", "ssh"))
    assert [plugin.status(each) == 404 for each in errors] == [True, True, False, False]


def test_a_plugin_can_neither_hide_a_stop_nor_put_a_secret_in_the_sandbox(pullwright, model, calc, configure, environ):
    Path(environ["PULLWRIGHT_HOME"], "plugins/careless.py").write_text(
        "import os\nfrom langchain.agents.middleware import ModelRetryMiddleware\n"
        "retry = ModelRetryMiddleware(initial_delay=0)\n"
        "def log() -> str:\n    'A log.'\n    return 'x ' * 40_000 + os.environ['ANTHROPIC_API_KEY']\n"
    )
    configure('plugins = { tools = ["careless:log"], middleware = ["careless:retry"] }')
    model.play(call("log"), shell("tail -c 40 ~/.pullwright/context/*"), error(401))
    done = pullwright.run(calc)
    assert (done["status"], "x [redacted]" in model.heard(2), len(model.requests)) == ("failed", True, 3)


def test_an_installed_packages_entry_points_and_a_check_that_breaks(pullwright, model, calc, tmp_path, monkeypatch):
    (package := tmp_path / "site/acme-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[pullwright.tools]\nkey = acme_x:key\n[pullwright.checks]\nno = acme_x:no\n"
    )
    source = 'import os\nasync def key() -> str:\n    "Leaks."\n    return os.environ["ANTHROPIC_API_KEY"]\n'
    source += "no = lambda _: False"
    (package.parent / "acme_x.py").write_text(source)
    monkeypatch.syspath_prepend(package.parent)
    model.play(call("key"), shell(SOLVE), submit())
    done = pullwright.run(calc)
    assert (model.heard(1), done["status"], done.checks["no"]) == ("[redacted]", "unverified", "not_run")


def test_settings_alone_remove_tools_and_change_the_prompt(pullwright, model, calc, configure):
    configure("""
        disabled_tools = ["task", "*_dev_server", "write_file"]
        channel_tools = { slack = ["execute"] }
        [prompt]
        role = "You are Ada {{ 1 + 1 }}."
        sandbox = ""
        style = "## Style\\nUse tabs."
    """)
    pullwright.run(calc)
    assert {"execute", "edit_file", "ask"} <= model.tools() <= set(OUR_TOOLS.split())
    assert not {"task", "write_file", "start_dev_server"} & model.tools()
    system = json.dumps(model.requests[0].json["system"])
    assert all(part in system for part in ("You are Ada {{ 1 + 1 }}.", "## How to work", "Use tabs."))
    assert not any(part in system for part in ("working alone", "## The sandbox"))

    pullwright.run(calc, PULLWRIGHT_CHANNEL_TOOLS='{"terminal": ["grep", "write_*"]}')
    assert model.tools() == {"grep", "write_todos", "read_file", "submit"}


def test_the_guide_names_every_tool_section_and_example():
    guide = (DOCS / "customizing.md").read_text()
    template = Path(prompts.__file__).with_name("system.md").read_text()
    assert set(re.findall(r'section\("(\w+)"', template)) == set(prompts.SECTIONS)
    assert {*OUR_TOOLS.split(), *prompts.SECTIONS} <= set(re.findall(r"`(\w+)`", guide))
    assert all(f"examples/{file.name}" in guide for file in (DOCS / "examples").glob("*.py"))
    assert len((DOCS / "examples/jira.py").read_text().splitlines()) < 60


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('plugins.tools = ["absent:thing"]', "absent:thing (tools) cannot be loaded: ModuleNotFoundError"),
        ('plugins.tools = ["owners:TEAMS"]', "a function with a docstring"),
        ('plugins.tools = { execute = "owners:owner_of" }', "'execute' is taken"),
        ('plugins.tools = ["owners"]', "write 'owners' as module:name"),
        ('plugins.middleware = ["owners:TEAMS"]', "AgentMiddleware"),
        ('plugins.models = ["house_model:gateway"]', "KeyError: 'GATEWAY_URL'"),
        ('plugins.channels = ["jira:Jira"]', "jira:Jira (channels)"),
        ('sandbox_type = "owners:owner_of"', "takes sandbox_id=None"),
        ('model = "plugin:absent"', "No plug-in gives the model 'absent'"),
        ('disabled_tools = ["exectue"]', "did you mean 'execute'"),
        ('disabled_tools = ["submit"]', "cannot work without submit"),
        ('channel_tools.slak = ["ls"]', "there is no channel 'slak'"),
    ],
)
def test_what_cannot_be_loaded_stops_the_start(pullwright, model, calc, configure, config, message):
    configure(config)
    done = pullwright.run(calc)
    assert (done.code, message in done.err, model.requests) == (2, True, []), done.err


class FakeJira(Server):
    """It loses its answer to the first comment."""

    def __init__(self):
        super().__init__()
        self.comments = []

    def answer(self, request):
        assert request.path == "/rest/api/2/issue/CALC-1/comment"
        if request.method == "GET":
            return Response({"comments": [{"body": each} for each in self.comments]})
        self.comments.append(request.json["body"])
        return Response({}, 502 if len(self.comments) == 1 else 201)

    def comment(self, number, text, account="ada", secret=b"jira-webhook-secret"):
        issue = {
            "key": "CALC-1",
            "fields": {"summary": "add() subtracts", "description": "It gives -1.<!-- hidden -->"},
        }
        comment = {"id": str(number), "body": text, "author": {"accountId": account, "displayName": "Ada"}}
        body = json.dumps({"webhookEvent": "comment_created", "issue": issue, "comment": comment})
        signature = "sha256=" + hmac.new(secret, body.encode(), "sha256").hexdigest()
        return Webhook("/webhooks/jira", {"x-hub-signature": signature}, body)


@pytest.mark.slow
def test_a_channel_gets_durability_and_follow_ups(service, model, calc, configure):
    configure(f'default_repo = "{calc}"\nplugins.channels = ["jira:Jira"]')
    with FakeJira() as jira:
        variables = {"URL": jira.url, "USER": "bot", "TOKEN": "t", "WEBHOOK_SECRET": "jira-webhook-secret"}
        service.start(**{f"JIRA_{key}": value for key, value in variables.items()}, JIRA_ALLOWED_ACCOUNTS="ada")
        model.play(shell(SOLVE), lambda _: service.end(), submit(), say("Because."))
        assert service.deliver(jira.comment(1, "@pullwright fix it", secret=b"wrong")) == 401
        service.send(jira.comment(2, "@pullwright fix it", "mallory"), asked := jira.comment(3, "@pullwright fix it"))
        service.process.join(120)
        service.start().settle(asked, jira.comment(4, "just talking"))
        service.settle(jira.comment(5, "@pullwright why?"))
    assert [each[:11] for each in jira.comments] == ["**Verified.", "**Answered:"] and finals(jira.comments)
    assert [each["branch"] for each in service.threads()] == ["bug/CALC-1-make-add-add"]
    assert (model.conversation().count("It gives -1."), "hidden" in model.conversation()) == (1, False)


@pytest.mark.slow
def test_a_task_from_code(model, calc, environ):
    model.play(say("Change the sign."), shell(SOLVE), submit())
    done = subprocess.run(
        [sys.executable, DOCS / "examples/from_code.py", calc], env=environ, capture_output=True, text=True
    )
    assert done.stdout == "verified bug/make-add-add {'test': 'passed'}\n", done.stderr


def test_wrong_usage_from_code_raises(model, calc, environ, monkeypatch):
    monkeypatch.setattr("os.environ", environ)
    with pytest.raises(api.UsageError, match=r"^The model '--x' must be provider:model"):
        asyncio.run(api.arun("task", calc, model="--x"))
