"""Each provider's own SDK, over HTTP, against a scripted server."""

import json

import pytest

from tests.conftest import KEY
from tests.fakes.model import FakeModel, Reply, call, error, say, shell, submit, think
from tests.projects import SOLVE, git


def settings(provider, url):
    unset = {"ANTHROPIC_API_KEY": ""}
    return {
        "anthropic": {},
        "openai": unset | {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1"},
        "google": unset | {"GOOGLE_API_KEY": KEY, "PULLWRIGHT_MODEL": "", "GOOGLE_BASE_URL": url},
        "ollama": {"PULLWRIGHT_MODEL": "ollama:qwen3:8b", "OLLAMA_BASE_URL": f"{url}/v1"},
    }[provider]


@pytest.fixture(params=["anthropic", "openai", "google", "ollama"])
def provider(request, environ, model):
    environ |= settings(request.param, model.url)
    return request.param


def test_a_turn_with_tools_and_settings(pullwright, model, calc, provider):
    model.play(shell("echo marker-$((6 * 7))"), say("It subtracts."))
    done = pullwright.run(calc, PULLWRIGHT_EFFORT="low", PULLWRIGHT_MAX_OUTPUT_TOKENS="777")
    assert (done["status"], done["usage"]["input_tokens"], done["usage"]["output_tokens"]) == ("answered", 2000, 100)
    assert (done["usage"]["cost_usd"] == 0) == (provider == "ollama")
    path, *sent = {
        "anthropic": ("/v1/messages", '"max_tokens": 777', '"effort": "low"'),
        "openai": (
            "/v1/responses",
            '"max_output_tokens": 777',
            '"effort": "low"',
            '"store": false',
            "encrypted_content",
        ),
        "google": (":streamGenerateContent", '"maxOutputTokens": 777', '"low"', "thoughtSignature"),
        "ollama": ("/v1/chat/completions", '"max_tokens": 777', '"reasoning_effort": "low"', "qwen3:8b"),
    }[provider]
    assert model.requests[1].path.endswith(path)
    for part in ("marker-42", *sent):
        assert part.lower() in json.dumps(model.requests[1].json).lower()


def test_thinking_is_shown_at_its_step_and_stays_out_of_the_result(pullwright, model, calc):
    model.play(think("The sign looks wrong.") + shell(SOLVE), think("That should do.") + say("It adds now."))
    done = pullwright.run(calc)
    assert "The sign looks wrong." in pullwright("show", done["thread"]).out
    published = done.out + git(calc, "log", done["branch"])
    assert "It adds now." in published
    assert "sign looks" not in published
    assert "should do" not in published


def test_flawed_replies_are_explained_and_never_run(pullwright, model, calc, provider):
    broken = Reply(calls=[("execute", '{"command": "touch ran')])
    cut = Reply(calls=[("execute", {"command": "touch ran"})], cut_at_limit=True)
    model.play(broken, Reply(), cut, say("At last."))
    assert pullwright.run(calc)["status"] == "answered"
    for request, told in zip(model.requests[1:], ["not valid JSON", "was empty", "cut off"], strict=True):
        assert told in request.body.decode()


def test_a_number_that_cannot_be_saved_does_not_end_the_run(pullwright, model, calc):
    model.play(shell("true", timeout=2**64), shell("echo ran", timeout=2**64 - 1), say("Done."))
    assert pullwright.run(calc)["status"] == "answered"
    assert "over 64 bits" in model.heard(1)
    assert "ran" in model.heard(2)


def test_passing_faults_are_retried(pullwright, model, calc, provider):
    model.play(error(429), Reply("Half of", breaks_off=True), error(503), say("Whole."))
    done = pullwright.run(calc)
    assert (done["status"], len(model.requests)) == ("answered", 4)
    assert done["summary"] == "No file changed.\n\nThe agent's words, not checked:\nWhole."


@pytest.mark.slow
@pytest.mark.parametrize(("status", "calls", "message"), [(401, 1, "_API_KEY"), (529, 5, "overloaded")])
def test_lasting_faults_fail_visibly(pullwright, model, calc, provider, status, calls, message):
    model.otherwise = error(status, f"upstream-detail {KEY}")
    done = pullwright.run(calc)
    assert (done.code, done["status"], len(model.requests)) == (1, "failed", calls)
    assert message in done["summary"]
    assert "upstream-detail" not in done.out + done.err


def test_a_follow_up_after_a_failure_still_has_the_task(pullwright, model, calc):
    model.play(*[Reply()] * 4)
    failed = pullwright.run(calc)
    assert (failed["status"], len(model.requests)) == ("failed", 4)
    assert "unusable replies" in failed["summary"]
    assert pullwright.follow_up(failed, "Try again")["status"] == "answered"
    assert model.heard().count("add() subtracts") == 1
    assert model.heard().endswith("Try again")


def test_the_fallback_takes_over_for_the_rest_of_the_run(pullwright, model, calc):
    model.play(shell("echo marker"), *[error(529)] * 2)
    with FakeModel() as other:
        other.play(shell(SOLVE), submit())
        fallback = {
            "PULLWRIGHT_FALLBACK_MODEL": "vllm:local",
            "OPENAI_BASE_URL": other.url,
            "PULLWRIGHT_TEMPERATURE": "1",
        }
        done = pullwright.run(calc, PULLWRIGHT_MODEL_RETRIES="1", **fallback)
    assert (done["status"], len(model.requests), len(other.requests)) == ("verified", 3, 2)
    assert other.requests[0].json["temperature"] == 1
    assert "marker" in other.requests[0].body.decode()
    assert "cache_control" not in other.requests[0].body.decode()


def test_a_compatible_server_with_no_responses_api_and_no_key(pullwright, model, calc):
    model.has_responses_api = False
    assert pullwright.run(calc, "--model", "openai:local", OPENAI_BASE_URL=model.url)["status"] == "answered"
    assert [request.path for request in model.requests] == ["/responses", "/chat/completions"]


@pytest.mark.parametrize("cycle", [["ls"], ["ls", "pwd"]])
def test_a_loop_gets_a_nudge_then_a_stop(pullwright, model, calc, cycle):
    model.play(*map(shell, cycle * 20))
    done = pullwright.run(calc)
    assert (done["status"], len(model.requests)) == ("failed", 6 * len(cycle))
    assert "loop" in done["summary"]
    assert "same calls" not in model.heard(3 * len(cycle) - 1)
    assert "same calls" in model.heard(3 * len(cycle))
    model.play(shell(cycle[-1]), say("Better."))
    assert pullwright.follow_up(done)["status"] == "answered"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "status", "message"),
    [
        ({"PULLWRIGHT_MAX_STEPS": "3"}, "failed", "step limit of 3"),
        ({"PULLWRIGHT_MAX_RUN_TOKENS": "3000"}, "failed", "3,000 tokens"),
        ({"PULLWRIGHT_MODEL": "anthropic:claude-sonnet-4-6", "PULLWRIGHT_BUDGET_USD": "0.006"}, "waiting", "budget"),
        ({"PULLWRIGHT_MODEL": "anthropic:unpriced", "PULLWRIGHT_BUDGET_USD": "0.02"}, "waiting", "an estimate"),
    ],
)
def test_limits_hold_inside_a_subagent_too(pullwright, model, calc, variables, status, message):
    model.play(
        call("task", description="Count", subagent_type="general-purpose"), *(shell(f"echo {n}") for n in range(9))
    )
    done = pullwright.run(calc, **variables)
    assert (done["status"], len(model.requests)) == (status, 3)
    assert message in done["summary"]
    model.play()
    assert pullwright.follow_up(done)["status"] == "answered"


def test_a_subagent_works_in_the_same_files_and_cannot_submit(pullwright, model, calc):
    model.play(
        call("task", description="Fix add", subagent_type="general-purpose"), shell(SOLVE), say("Fixed it."), submit()
    )
    assert pullwright.run(calc)["status"] == "verified"
    assert "submit" not in [tool["name"] for tool in model.requests[1].json["tools"]]
    assert model.heard(3) == "Fixed it."


def test_a_tools_error_goes_back_to_the_model(pullwright, model, calc):
    faults = {
        "not a valid tool": call("invented"),
        "command: Field required": call("execute", cmd="ls"),
        "was not found": call("read_file", file_path="absent"),
        "Refused": call("fetch_url", url="file:///etc/passwd"),
        "timed out after 1 s": shell("sleep 30", timeout=1),
        "kind": submit("miracle"),
    }
    model.play(*faults.values(), call("write_todos", todos=[{"content": "Fix", "status": "completed"}]), say("Enough."))
    assert pullwright.run(calc)["summary"].endswith("Enough.")
    for index, told in enumerate([*faults, "1 of 1 done"], 1):
        assert told in model.heard(index)


def test_the_calls_of_one_reply_run_in_order(pullwright, model, calc):
    edit = call("edit_file", file_path="note", old_string="one", new_string="two")
    model.play(shell("sleep 0.3; echo one > note") + edit + shell("cat note; rm note"))
    assert pullwright.run(calc)["status"] == "answered"
    assert model.heard().endswith("two\n[exit code 0]")
