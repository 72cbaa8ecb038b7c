"""Calls real providers, for money. Its name keeps pytest from finding it: only `scripts/test-live` runs it."""

import collections
import os
from pathlib import Path

import pytest

from pullwright.agent import caller
from pullwright.agent.meter import Meter
from tests import projects
from tests.conftest import REAL_ENVIRONMENT
from tests.live import tasks
from tests.live.choice import ACCOUNTS, choose

CHOICE = choose(REAL_ENVIRONMENT)
MODELS = CHOICE.models
CHANGES = list(zip(MODELS, MODELS[1:] + MODELS[:1], strict=True)) if len(MODELS) > 1 else []
WRONG_KEY = "sk-this-key-is-wrong-on-purpose-0123456789"

pytestmark = pytest.mark.timeout(900)
for_each_model = pytest.mark.parametrize("name", MODELS)


class Calls:
    """One test's model calls, as the product saw them."""

    def __init__(self):
        self.replies, self.refusals = [], []

    @property
    def cached_tokens(self):
        counts = [each.usage_metadata or {} for each in self.replies]
        return sum(each.get("input_token_details", {}).get("cache_read") or 0 for each in counts)


@pytest.fixture(scope="module")
def spent(request):
    """Dollars by model."""
    yield (dollars := collections.defaultdict(float))
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("\nSpent: " + (", ".join(f"${each:.3f} on {name}" for name, each in dollars.items()) or "nothing"))


@pytest.fixture(autouse=True)
def calls(spent, monkeypatch):
    """A run repairs a history that is refused, and goes on. So the refusals are watched for, and fail the test."""
    seen, record, count, classify = Calls(), Meter.record, Meter.count, caller.classify

    async def recording(meter, reply, *more, **options):
        seen.replies.append(reply)
        await record(meter, reply, *more, **options)

    async def counting(meter, usage, model, *more, **options):
        spent[model] += usage.cost_usd
        await count(meter, usage, model, *more, **options)

    def classifying(error, name):
        if (failure := classify(error, name)).status in (400, 413, 422):
            seen.refusals.append(f"{name}: {error}")
        return failure

    monkeypatch.setattr(Meter, "record", recording)
    monkeypatch.setattr(Meter, "count", counting)
    monkeypatch.setattr(caller, "classify", classifying)
    return seen


@pytest.fixture
def live(pullwright, environ, spent):
    """Runs a command with one model, within what is left of its budget. The data goes to a temporary folder."""
    own = {name: environ[name] for name in environ if name.startswith("PULLWRIGHT_")}
    own["GIT_CONFIG_GLOBAL"] = str(Path(environ["HOME"], ".gitconfig"))
    own["PATH"] = os.pathsep.join([environ["PATH"], REAL_ENVIRONMENT["PATH"]])
    environ.clear()
    environ.update(CHOICE.variables | own, PULLWRIGHT_MAX_STEPS="30")  # The clouds' credentials are in the real HOME.

    def command(name, *arguments, **variables):
        if (left := CHOICE.dollars - spent[name]) <= 0:
            pytest.fail(f"{name} has spent its ${CHOICE.dollars:g}. Raise LIVE_BUDGET_USD to try the rest.")
        return pullwright(*arguments, PULLWRIGHT_MODEL=name, PULLWRIGHT_BUDGET_USD=str(left), **variables)

    return command


@pytest.fixture
def run(live, tmp_path):
    """The first call starts a thread, and later ones follow it up."""
    where = ["--repo", projects.create(tmp_path / "calc", tasks.PROJECT)]

    def ran(name, task, *arguments, **variables):
        done = live(name, "run", task, *where, "--model", name, "--json", *arguments, **variables)
        assert done.out, done.err
        where[:] = ["--thread", done["thread"]]
        return done

    return ran


@for_each_model
def test_doctors_trial(name, live, calls):
    done = live(name, "doctor")
    print(done.out)
    assert f"ok    model    {name} called a tool" in done.out
    assert "Images: it did not see" not in done.out
    assert calls.refusals == []


@for_each_model
def test_a_plan_its_approval_and_a_follow_up(name, live, run, calls):
    planned = run(name, tasks.FIX, "--plan")
    assert planned["status"] == "waiting", planned.err
    fixed = live(name, "approve", planned["thread"], "--json")
    assert fixed.code == 0, fixed.out + fixed.err
    assert fixed["status"] in ("verified", "checked"), fixed.err
    followed = run(name, tasks.FOLLOW_UP, "--no-plan")
    assert followed["status"] in ("verified", "checked"), followed.err
    assert followed["commit"] != fixed["commit"]
    assert calls.refusals == []
    if name.partition(":")[0] in ACCOUNTS:  # One's own server need have neither.
        assert calls.cached_tokens > 0
        assert followed["usage"]["cost_usd"] > 0


@for_each_model
def test_a_compaction(name, run, calls):
    assert_answered(run(name, tasks.READ), tasks.ANIMAL)
    compacted = run(name, tasks.RECALL, PULLWRIGHT_CONTEXT_TOKENS="4000")
    assert_answered(compacted, tasks.ANIMAL)
    assert "compacted" in compacted.err
    assert_answered(run(name, tasks.COUNT), "90")
    assert calls.refusals == []


@pytest.mark.parametrize(("first", "second"), CHANGES or [pytest.param("", "", marks=pytest.mark.skip("one model"))])
def test_a_change_of_model_and_back(first, second, run, calls):
    assert_answered(run(first, tasks.READ), tasks.ANIMAL)
    assert_answered(run(second, tasks.COUNT), "90")
    assert_answered(run(first, tasks.RECALL_BOTH), tasks.ANIMAL)
    assert calls.refusals == []


@for_each_model
def test_a_wrong_key(name, run):
    account = ACCOUNTS.get(name.partition(":")[0])
    if not (account and account.key in CHOICE.variables):
        pytest.skip(f"{name} is not called with a key that we know of")
    done = run(name, tasks.READ, **{account.key: WRONG_KEY})
    assert done["status"] == "failed"
    assert account.key in done["summary"]
    assert "Retry" not in done.err
    assert WRONG_KEY not in done.out + done.err


def assert_answered(done, word):
    assert done["status"] == "answered", done.err
    assert word in done["summary"].lower()
