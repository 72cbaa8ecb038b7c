"""A small open model behind a real server. It cannot solve the task, and each run must still end with a true status.

`scripts/test-real-model` starts the server. Any other will do, with REAL_MODEL_URL and REAL_MODEL.
"""

import pytest

from tests import projects
from tests.conftest import REAL_ENVIRONMENT
from tests.evals import history

URL, MODEL = REAL_ENVIRONMENT.get("REAL_MODEL_URL"), REAL_ENVIRONMENT.get("REAL_MODEL")
LONGEST_REPLY = 24
MOST_CALLS = 6

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not URL, reason="run scripts/test-real-model"),
]


@pytest.fixture(autouse=True)
def served(environ):
    environ |= {"OPENAI_BASE_URL": URL, "PULLWRIGHT_MODEL_RETRIES": "0", "PULLWRIGHT_TEMPERATURE": "0"}
    environ |= {"PULLWRIGHT_MAX_OUTPUT_TOKENS": str(LONGEST_REPLY), "PULLWRIGHT_MAX_STEPS": str(MOST_CALLS)}


@pytest.mark.parametrize("provider", ["openai-compatible", "openai"], ids=["Chat Completions", "Responses"])
def test_a_run_ends_with_a_true_status(pullwright, repo, base, tmp_path, provider):
    tasks = history.write(tmp_path / "tasks.jsonl", [history.adding(repo, base)])

    done = pullwright("eval", "run", tasks, "--model", f"{provider}:{MODEL}", "--out", tmp_path / "out", "--json")

    (attempt,), usage = done["attempts"], done["usage"]
    print(attempt)
    assert (done.code, attempt["outcome"]) == (0, "unsolved")
    assert 0 < usage["calls"] <= MOST_CALLS and usage["input_tokens"] and usage["cost_usd"] is None
    changed = history.lines(tmp_path / "out/predictions.jsonl")[0]["model_patch"]
    assert attempt["status"] in ("failed", "unverified" if changed else "answered")
    if attempt["status"] == "answered":  # A reply that was cut off is no answer.
        assert usage["output_tokens"] < usage["calls"] * LONGEST_REPLY
    assert "unexpected" not in attempt["ended"]


def test_a_task_too_long_for_its_window_is_shortened_or_fails_for_that_reason(pullwright, repo):
    task = "add() subtracts. The log: " + " ".join(f"e{number}" for number in range(6000))

    done = pullwright.run(repo, "--model", f"openai-compatible:{MODEL}", task=task, PULLWRIGHT_MAX_STEPS="1")

    print(done.out)
    assert "The conversation was compacted." in done.err and "rejected" not in done["summary"]
    assert done["status"] in ("failed", "answered") and projects.branches(repo) == ["main"]
