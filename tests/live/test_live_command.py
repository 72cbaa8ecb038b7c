"""`scripts/test-live`, pointed at the fakes. This shows that the command works, and nothing about any model."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from pullwright.core.errors import UsageError
from tests.conftest import KEY
from tests.fakes.model import call, error, say, shell, submit, think
from tests.fakes.models import azure, bedrock, openrouter, vertex
from tests.fakes.models.caching import PromptCache
from tests.fakes.trial import passing
from tests.live import tasks
from tests.live.choice import choose
from tests.models.test_clouds import NO_METADATA
from tests.projects import NEGATE, SOLVE

ROOT = Path(__file__).parents[2]
PLAN = "Change the sign, and test it."
# By the words that ask for them. Each step but the last has a mark, by which a later request shows that it is done.
STEPS = {
    tasks.FIX: [(call("propose_plan", plan=PLAN), None)],
    PLAN: [(shell(f"{SOLVE} # solved"), "# solved"), (submit(), None)],
    tasks.FOLLOW_UP: [(shell(f"{NEGATE} # negated"), "# negated"), (submit("feature", "Add negate()"), None)],
    tasks.READ: [(call("read_file", file_path="notes.txt"), "Day 90"), (say("An otter."), None)],
    tasks.RECALL: [(say("An otter."), None)],
    tasks.COUNT: [(shell("wc -l notes.txt # counted"), "# counted"), (say("90."), None)],
    tasks.RECALL_BOTH: [(say("An otter, and 90."), None)],
}


def obliging(request):
    text = request.body.decode()
    if "wrong-on-purpose" in str(request.headers):
        return error(401)
    if "read_label" in text:
        return passing(request)
    if not request.json.get("tools"):
        return say("The notes name an otter.")  # a compaction's summary
    latest = max(STEPS, key=text.rfind)
    since = text[text.rfind(latest) :]
    return think("Next.") + next(reply for reply, mark in STEPS[latest] if not (mark and mark in since))


def live(environ, *arguments):
    command = [ROOT / "scripts/test-live", "--basetemp", Path(environ["HOME"], "tests"), *arguments]
    return subprocess.run(command, env=environ, capture_output=True, text=True)


def test_with_no_key_it_fails_and_says_what_it_looked_for(environ):
    done = live(environ)
    assert done.returncode == 2
    assert "Skipping anthropic: ANTHROPIC_API_KEY is not set." in done.stdout
    assert "No provider's key is set" in done.stderr


def test_it_takes_the_models_keys_from_the_env_file_and_no_other_setting(environ):
    (home := Path(environ["PULLWRIGHT_HOME"])).mkdir()
    (home / ".env").write_text(f"GEMINI_API_KEY={KEY}\nPULLWRIGHT_FALLBACK_MODEL=ollama:spare\n")
    choice = choose(environ | {"GITHUB_TOKEN": "ghp_" + "x" * 36, "PULLWRIGHT_MODEL": "ollama:coder"})
    assert choice.models == ["google:gemini-3.1-pro-preview", "ollama:coder"]
    assert choice.variables["GOOGLE_API_KEY"] == KEY
    assert not {"GITHUB_TOKEN", "PULLWRIGHT_FALLBACK_MODEL", "PULLWRIGHT_HOME"} & set(choice.variables)


@pytest.mark.parametrize(
    ("variables", "message"),
    [({"LIVE_MODELS": "google:g"}, "Set GOOGLE_API_KEY"), ({"LIVE_BUDGET_USD": "inf"}, "LIVE_BUDGET_USD must be")],
)
def test_bad_input_is_refused(environ, variables, message):
    with pytest.raises(UsageError, match=message):
        choose(environ | variables)


@pytest.mark.slow
def test_no_other_command_collects_the_suite(environ, model):
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "", "tests/live"]
    collected = subprocess.check_output(command, cwd=ROOT, env=environ, text=True)
    assert "test_live_command.py::" in collected
    assert "suite.py" not in collected


@pytest.mark.slow
def test_a_spent_budget_stops_the_calls(environ, model):
    model.otherwise = obliging
    done = live(environ | {"LIVE_BUDGET_USD": "0.0001"})
    assert done.returncode == 1
    assert "Raise LIVE_BUDGET_USD" in done.stdout
    assert len(model.requests) == 1


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_suite_passes_against_the_makers_fakes(environ, model):
    model.otherwise, model.cache = obliging, PromptCache()
    environ |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}
    environ |= {"GOOGLE_API_KEY": KEY, "GOOGLE_BASE_URL": model.url}
    done = live(environ)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Skipping bedrock" in done.stdout
    assert "15 passed" in done.stdout
    assert "Spent: $" in done.stdout


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_each_cloud_is_found_by_its_variables(environ, tmp_path):
    with contextlib.ExitStack() as stack:
        kinds = bedrock.FakeBedrock, vertex.FakeVertex, azure.FakeAzure, openrouter.FakeOpenRouter
        aws, google, microsoft, router = fakes = [stack.enter_context(kind()) for kind in kinds]
        for fake in fakes:
            fake.otherwise = obliging
        environ |= NO_METADATA | aws.variables | router.variables
        environ["AWS_BEARER_TOKEN_BEDROCK"] = bedrock.API_KEY
        environ["GOOGLE_VERTEX_BASE_URL"] = google.url
        environ["GOOGLE_APPLICATION_CREDENTIALS"] = google.write_account(tmp_path / "account.json")
        environ |= {"AZURE_OPENAI_ENDPOINT": microsoft.url, "AZURE_OPENAI_API_KEY": azure.API_KEY}
        done = live(environ, "-k", "trial or wrong_key")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "8 passed, 2 skipped" in done.stdout  # Vertex AI has two models, and no key.
