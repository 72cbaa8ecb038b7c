"""A thread's tools and system prompt are the same in each of its requests."""

import json
import re

import pytest

from pullwright.agent.pinned import pin
from pullwright.agent.prompts import render, system_prompt
from pullwright.agent.servers.connection import Tool
from pullwright.agent.servers.toolbox import as_before
from pullwright.agent.tools.submit import ENDINGS
from tests.ci.conftest import github, watched  # noqa: F401
from tests.fakes.model import call, say, shell, submit
from tests.fakes.tool_server import ANY, ToolServer
from tests.projects import SOLVE, commit, git
from tests.servers.conftest import named

SKILL = {".agents/skills/release/SKILL.md": "---\nname: release\ndescription: For releases.\n---\nBump it.\n"}


class Prefixes:
    """Scripts a stage of the thread, and keeps the tools and the system prompt that each stage's requests had."""

    def __init__(self, model):
        self._model, self._stage, self._seen = model, None, {}

    def stage(self, name, *script):
        self._collect()
        self._stage = name
        self._model.play(*script)

    def changed(self):
        self._collect()
        [first], *_ = self._seen.values()
        return [name for name, seen in self._seen.items() if seen != {first}]

    def _collect(self):
        if self._stage:
            bodies = [each.json for each in self._model.requests]
            self._seen[self._stage] = {json.dumps([each["tools"], each["system"]]) for each in bodies}


def test_a_tool_that_does_not_apply_says_so_and_does_nothing(pullwright, model, calc, environ):
    prefixes, write, wake = Prefixes(model), call("mcp__web__echo"), call("wake_me", minutes=5, note="Look")
    with ToolServer({"echo": ANY}) as server:
        environ |= named(web={"url": server.url})
        prefixes.stage("plan", write + wake, call("propose_plan", plan="Mend it."))
        done = pullwright.run(calc, "--plan")
    assert "waits for a plan's approval" in model.heard(1)
    assert "nothing wakes you while you plan" in model.heard(1)
    assert server.calls == []

    prefixes.stage("the server is down", call("propose_plan", plan="Another."), write + wake, say("Nothing to do."))
    assert pullwright("approve", done["thread"], "--json")["status"] == "answered"
    assert "no plan is wanted now" in model.heard(1)
    assert "no longer available" in model.heard(2)
    assert "nothing wakes a run in a terminal" in model.heard(2)
    assert prefixes.changed() == []


@pytest.mark.slow
def test_from_a_plan_to_a_repair_of_ci(service, watched, pullwright, model, github, hosted, environ):  # noqa: F811
    prefixes, environ["PULLWRIGHT_PLAN"] = Prefixes(model), "auto"
    prefixes.stage("plan, in a terminal", call("propose_plan", plan="Mend it."))
    thread = pullwright.run("acme/calc", "--plan")["thread"]

    prefixes.stage("approval and repair", shell("echo 'def add(:' > calc.py"), submit())
    model.script += [shell(f"git checkout calc.py; {SOLVE}"), submit()]
    assert pullwright("approve", thread, "--json")["status"] == "verified"

    prefixes.stage("follow-up, in the service", call("answer_review", thread=1, answer="Yes."), say("It adds."))
    service.start().tell(thread, "What does it do?")
    assert service.result(thread)["status"] == "answered"
    assert "call `propose_plan` before you change anything" in model.heard(0)

    service.end()
    service.start()
    prefixes.stage("CI's repair, after a restart", shell("echo 'ONE = 1' >> calc.py"), submit())
    watched.settle(github.status(github.head(), "jenkins", "failure"))

    watched.settle(github.close(merged=True))
    watched.push("main", SKILL)
    prefixes.stage("a base that has moved", call("load_skill", name="release"), say("Done."))
    pullwright.follow_up(thread)
    assert "release: For releases." in model.heard(0)
    assert model.heard(1) == "Bump it."
    assert prefixes.changed() == []


@pytest.mark.slow
def test_a_guide_that_changes_on_the_base_comes_in_a_message(pullwright, model, github, hosted, calc):  # noqa: F811
    def set_guide(text):
        commit(calc, {"AGENTS.md": text})
        git(calc, "push", "-q", hosted, "main")

    set_guide("Use tabs.")
    prefixes = Prefixes(model)
    prefixes.stage("first", shell(SOLVE), submit())
    done = pullwright.run("acme/calc")
    github.close(merged=False)
    set_guide("Use spaces.")
    prefixes.stage("second", say("Done."))
    pullwright.follow_up(done)
    assert "Use spaces." in model.heard(0)
    assert prefixes.changed() == []


@pytest.mark.slow
def test_the_teams_changed_instructions_come_in_a_message(pullwright, model, calc, environ, tmp_path):
    environ["DEFAULT_PROMPT_PATH"] = str(file := tmp_path / "team.md")
    file.write_text("Use tabs.")
    prefixes = Prefixes(model)
    prefixes.stage("first", say("Seen."))
    done = pullwright.run(calc)
    file.write_text("Use spaces.")
    prefixes.stage("second", say("Done."))
    pullwright.follow_up(done)
    assert "Use spaces." in model.heard(0)
    assert prefixes.changed() == []

    model.play(call("task", description="Look", subagent_type="general-purpose"), say("Seen."), say("Done."))
    pullwright.follow_up(done)
    prompts = [json.dumps(each.json["system"]) for each in model.requests]
    assert [re.findall(r"Use (tabs|spaces)", each) for each in prompts] == [["tabs"], ["spaces"], ["tabs"]]


def test_the_system_prompt_allows_for_the_ending_that_planning_demands():
    """Planning shares the coder's system prompt, so that may demand `submit` only with an exception for it."""
    planning = render("planning", earlier=False)
    cue, ending = planning.partition(":")[0].lower(), re.search(r"End with `(\w+)`", planning)[1]
    system = system_prompt({}, job="change", instructions=(), team_instructions="", forge_advice="")
    demands = [line for line in system.splitlines() if "`submit`" in line]
    assert ending in ENDINGS
    assert demands and all(cue in line and f"`{ending}`" in line for line in demands)


def test_a_servers_tools_keep_their_order_and_words_while_their_arguments_do():
    def tool(name, description, kind="object", read_only=True):
        return Tool(name, description, {"type": kind}, name, {}, read_only)

    had = [tool("a", "old"), tool("gone", "old"), tool("b", "old")]
    live = [tool("c", "new"), tool("b", "new", "other"), tool("a", "new", read_only=False)]
    assert as_before(live, had) == [tool("a", "old", read_only=False), live[1], live[0]]


async def test_each_change_is_told_under_an_id_of_its_own():
    class Kept(dict):
        async def recall(self, *key):
            return self.get(key)

        async def remember(self, thread, name, value):
            self[thread, name] = value

    kept, tabs, spaces = Kept(), ("AGENTS.md", "Tabs."), ("AGENTS.md", "Spaces.")
    pinned = [await pin(kept, "thread", "instructions", now) for now in (tabs, tabs, spaces, spaces, tabs, ())]
    assert {each.first for each in pinned} == {tabs}
    ids = [message.id.removeprefix("instructions-") for each in pinned for message in each.messages]
    assert ids == ["1", "1", "2", "3"]
    assert "Tabs." in pinned[4].messages[0].text
    assert "removed" in pinned[5].messages[0].text
