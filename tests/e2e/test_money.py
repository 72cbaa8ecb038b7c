import pytest

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.thread import Person, Repository, Request
from pullwright.forges.registry import all_settings
from pullwright.models.roles import check_models, model_for
from tests.fakes.model import say, shell, submit
from tests.projects import SOLVE


def test_a_spent_budget_asks_and_an_approval_goes_on(pullwright, model, calc):
    model.play(shell(SOLVE), submit())
    done = pullwright.run(calc, PULLWRIGHT_BUDGET_USD="0.000001")
    assert (done.code, "May it spend as much again?" in done["summary"]) == (3, True)
    assert "a + b" in pullwright("show", done["thread"], "--diff").out
    assert pullwright("approve", done["thread"], "--json", PULLWRIGHT_BUDGET_USD="0.000001")["status"] == "verified"


@pytest.mark.slow
@pytest.mark.parametrize("whose", ["PERSON", "TEAM"])
def test_a_days_budget_counts_across_threads(pullwright, model, calc, whose):
    spent = pullwright.run(calc)["usage"]["cost_usd"]
    budget = {f"PULLWRIGHT_{whose}_DAILY_BUDGET_USD": str(spent * 1.5)}
    model.play(shell("true"), say("Too late."))
    done = pullwright.run(calc, **budget)
    assert (done["status"], len(model.requests), next(iter(budget)) in done["summary"]) == ("waiting", 1, True)
    assert pullwright("approve", done["thread"], "--json", **budget)["status"] == "waiting"
    assert len(model.requests) == 1


def test_a_model_with_no_price_spends_the_days_budget_as_an_estimate(pullwright, model, calc):
    variables = {"PULLWRIGHT_MODEL": "anthropic:unknown", "PULLWRIGHT_TEAM_DAILY_BUDGET_USD": "0.001"}
    model.play(shell("echo 1"), shell("echo 2"))
    done = pullwright.run(calc, **variables)
    assert (done["status"], len(model.requests)) == ("waiting", 1)
    assert done["usage"]["cost_estimated"]
    assert "Some of that is an estimate" in done["summary"]


@pytest.mark.parametrize(
    ("role", "asker", "repo", "asked", "expected"),
    [
        ("code", "", "other/x", None, "team"),
        ("plan", "", "other/x", "flag", "flag"),
        ("review", "", "other/x", "flag", "team-review"),
        ("advise", "slack:U1", "other/x", None, "slack"),
        ("code", "slack:U1", "ACME/Api", None, "api"),
        ("code", "slack:U1", "acme/api", "flag", "flag"),
        ("review", "api:token", "acme/api", None, "acme-review"),
    ],
)
def test_models_differ_by_role_channel_and_repository(tmp_path, role, asker, repo, asked, expected):
    settings = all_settings()(
        home=tmp_path,
        model="team",
        review_model="team-review",
        channel_models={"slack": "slack"},
        repo_models='{"acme/API": {"code": "api"}, "acme/*": {"review": "acme-review"}}',
    )
    request = Request(author=Person(name="A", email="a@b"), asker=asker, model=asked)
    assert model_for(settings, role, request, Repository(forge="github", address=repo, key=repo)) == expected


def test_a_roles_model_without_a_key_is_refused_at_the_start(tmp_path):
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        check_models(Settings(home=tmp_path, anthropic_api_key="k", repo_models={"a/b": {"plan": "openai:x"}}))
