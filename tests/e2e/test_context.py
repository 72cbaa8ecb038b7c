import json
import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from pullwright.agent import context
from tests import projects
from tests.fakes.model import call, error, say, shell, submit
from tests.projects import SOLVE, git

TASK = "add() subtracts. The password is heliotrope."


class SmallWindow:
    """Refuses a request of more than `limit` bytes, writes summaries, and otherwise plays its steps."""

    def __init__(self, limit, steps):
        self._limit, self._steps, self.refused, self.summaries = limit, iter(steps), 0, 0

    def __call__(self, request):
        if len(request.body) > self._limit:
            self.refused += 1
            return error(400, "prompt is too long")
        if not request.json.get("tools"):
            self.summaries += 1
            return say(f"Summary {self.summaries}.")
        assert "heliotrope" in request.body.decode()
        step = next(self._steps)
        return step(request) if callable(step) else step


@pytest.mark.parametrize("steps", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_long_run_in_a_small_window_still_knows_its_task(pullwright, model, calc, steps):
    def look_it_up(request):
        return shell("cat " + re.findall(r"whole text is in ([^\s\]]+\.txt)", request.body.decode())[0] + " | tail -1")

    model.play(say("The plan: mind the marigolds."))
    done = pullwright.run(calc, "--plan", task=TASK)
    todos = call("write_todos", todos=[{"content": "Water the ferns", "status": "pending"}])
    work = [todos, *(shell(f"seq {n} {n + 500}") for n in range(steps)), look_it_up, shell(SOLVE), submit()]
    model.otherwise = window = SmallWindow(50_000, work)
    done = pullwright("approve", done["thread"], "--json", PULLWRIGHT_CONTEXT_TOKENS="16000")

    assert (done["status"], window.refused) == ("verified", 0)
    assert steps / 20 < window.summaries < steps / 4
    for part in ("marigolds", "Water the ferns", f"Summary {window.summaries}."):
        assert part in model.conversation()
    assert done["usage"]["input_tokens"] == 1000 * (len(work) + window.summaries)
    assert git(calc, "diff", "--name-only", "main", done["branch"]).split() == ["calc.py", "tests/test_calc.py"]
    assert "[exit code 0]\\n[exit code 0]" in model.conversation()

    model.otherwise = SmallWindow(50_000, [say("Still here.")])
    assert pullwright.follow_up(done, PULLWRIGHT_CONTEXT_TOKENS="16000")["status"] == "answered"


def test_an_overflow_compacts_and_retries_or_is_named(pullwright, model, calc):
    def read_the_rest(request):
        path = re.findall(r"Shortened to make room. The whole text is in (\S+\.txt)", request.body.decode())[-1]
        return shell(f"grep -c . {path}")

    work = [*(shell(f"seq {n} 4000") for n in range(1, 7)), read_the_rest, say("Carried on.")]
    model.otherwise = window = SmallWindow(30_000, work)
    done = pullwright.run(calc, "--model", "anthropic:small", task=TASK)
    assert done["summary"].endswith("Carried on.")
    assert 0 < window.refused <= 2
    assert model.heard().startswith("3996")

    model.otherwise = error(400, "prompt is too long")
    failed = pullwright.run(calc)
    assert (failed["status"], "context window" in failed["summary"]) == ("failed", True)


def test_a_huge_task_keeps_both_its_ends_and_a_failed_summary_stops_nothing(pullwright, model, calc):
    steps = iter([*(shell(f"seq {n} 900") for n in range(12)), say("Carried on.")])
    model.otherwise = lambda request: next(steps) if request.json.get("tools") else error(400)
    done = pullwright.run(calc, task=f"{TASK} {'filler ' * 12_000} Be brief.", PULLWRIGHT_CONTEXT_TOKENS="12000")
    assert done["status"] == "answered"
    assert all(part in model.conversation() for part in ("heliotrope", "Be brief.", "seq 0 900"))
    assert max(len(json.dumps(each.json["messages"])) for each in model.requests) < 25_000


def test_the_advisor_sees_a_clean_context_and_may_be_any_provider(pullwright, model, calc):
    asking = call("ask_advisor", question="Is the sign right?", paths=["tests/test_calc.py"])
    model.play(shell("echo '# mine' >> calc.py; echo private-thought"), asking, say("Flip it."), asking, error(401))
    advisor = {"PULLWRIGHT_ADVISE_MODEL": "vllm:wise", "OPENAI_BASE_URL": f"{model.url}/v1"}
    done = pullwright.run(calc, PULLWRIGHT_REPAIR_ROUNDS="0", **advisor)
    asked = model.requests[2]
    assert (asked.json["model"], asked.json.get("tools")) == ("wise", None)
    assert all(
        part in asked.body.decode() for part in ("add() subtracts", "+# mine", "def test_", "Is the sign right?")
    )
    assert "private-thought" not in asked.body.decode()
    assert "Flip it." in model.heard(3)
    assert "the advisor gave no answer" in model.heard(5)
    assert done["usage"]["input_tokens"] == 5000


def test_large_guides_in_a_small_window_do_not_make_it_compact_at_every_step(pullwright, model, tmp_path):
    guides = {"AGENTS.md": "Rule. " * 5000, "a/AGENTS.md": "Of a. " * 2300, "a/b/AGENTS.md": "Of b. " * 2300}
    repo = projects.create(tmp_path / "repo", projects.CALC | guides)
    model.otherwise = SmallWindow(10**6, [*(shell(f"ls a/b; echo {n}") for n in range(20)), say("Done.")])
    done = pullwright.run(repo, task=TASK, PULLWRIGHT_CONTEXT_TOKENS="16000")
    assert 0 < done.err.count("was compacted") <= 4
    assert "Of b." in model.conversation()


def test_a_shortened_result_stays_with_its_call_when_results_are_loaded_in_another_order():
    reply, marker = AIMessage("", id="reply"), HumanMessage("", id="note-1")
    long, short = ToolMessage("long", tool_call_id="a"), ToolMessage("short", tool_call_id="b")
    compaction = context.Compaction(shortened={context.keys([reply, long, short])[1]: "cut"})
    assert [each.content for each in context.compacted([reply, short, long, marker], compaction)[2:]] == [
        "short",
        "cut",
    ]
