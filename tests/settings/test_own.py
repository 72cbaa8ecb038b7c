"""A person's choices hold for the runs that they start, and for no others."""

import json

import pytest
from cryptography.fernet import Fernet

from pullwright.agent.delegation.program import model_access
from pullwright.core.access.people import Account, Grant, Link
from pullwright.core.errors import UsageError
from pullwright.core.threads.thread import Message, Person, Request, Sender
from pullwright.workflows.publishing.as_asker import AsAsker
from tests.conftest import KEY
from tests.fakes.model import error, say, shell
from tests.fakes.slack import BOT
from tests.servers.conftest import leaks
from tests.settings.conftest import refused, save, shown, start
from tests.settings.history import ADA, add_thread

OWN = "sk-gateway." + "0fAda" * 5  # of no shape that would be redacted anyway


def used(model):
    request = model.requests[-1]
    return request.json["model"], request.headers["authorization"].split()[-1], "in Latin" in model.conversation()


@pytest.mark.slow
def test_model_effort_instructions_and_key(service, model, github, hosted, slack, environ):
    github.permissions["grace"], environ["PULLWRIGHT_REQUIRE_LINKING"] = "admin", "false"
    service.start(PULLWRIGHT_DEFAULT_REPO="acme/calc", PULLWRIGHT_MODEL="anthropic:team")
    ada, grace = service.log_in(github, "ada"), service.log_in(github, "grace")
    page = refused(ada, model="openai:gpt", instructions="Keep this.")
    assert "needs a key" in page and "Keep this." in page
    assert "over 4,000" in refused(ada, instructions="x" * 4001)
    assert "no model key" in (page := refused(ada, "/key", provider="anthropic", key="AuthenticationMiddleware"))
    assert "AuthenticationMiddleware" not in page
    refused(ada, "/key", provider="ollama", key=OWN)
    save(ada, model="anthropic:hers", effort="high", instructions="Answer in Latin.", anthropic_base_url=slack.url)
    save(ada, "/key", provider="anthropic", key=f" {OWN}\n")
    assert OWN not in shown(ada, "/settings") and "Latin" not in shown(grace, "/settings")

    mine, teams = ("hers", OWN, True), ("team", KEY, False)
    model.play(shell("env"), say("Ita."))
    thread = start(ada, f"My key is {OWN}")
    assert service.result(thread)["status"] == "answered"
    assert used(model) == mine and '"effort": "high"' in json.dumps(model.requests[0].json)
    prefix = [model.requests[0].json[part] for part in ("system", "tools")]
    service.result(start(grace))
    assert used(model) == teams and [model.requests[-1].json[part] for part in ("system", "tools")] == prefix
    grace.post(f"/api/v1/threads/{thread}/messages", json={"text": "And double()?"}).raise_for_status()
    service.result(thread)
    assert used(model)[:2] == teams[:2] and "Latin" not in model.heard()

    service.settle(github.comment(github.open_issue(), "@pullwright what does add() do?"))
    assert used(model) == mine
    service.settle(slack.event(slack.say(f"{BOT} what does add() do?")))
    assert used(model) == teams
    save(grace, "/mappings", identity="slack:UADA", login="ada")
    service.settle(slack.event(slack.say(f"{BOT} what does add() do?")))
    assert used(model) == teams
    github.emails["ada"] = {"ada@example.com": True}
    service.log_in(github, "ada")
    service.settle(slack.event(slack.say(f"{BOT} what does add() do?")))
    assert used(model) == mine

    new = {"task": "Look", "cron": "0 9 1 1 *", "owner": "github:ada"}
    schedule = grace.post("/api/v1/schedules", json=new).json()["id"]
    service.result(grace.post(f"/api/v1/schedules/{schedule}/run").json()["thread"])
    assert used(model) == teams and leaks(environ, model, OWN) == []

    model.play(error(401))
    assert "check your own key" in service.result(start(ada))["summary"]
    save(ada, "/key/remove", provider="anthropic")
    save(ada)
    service.result(start(ada))
    assert used(model) == teams


def test_a_key_is_kept_out_of_decisions(service, model, github, hosted):
    ada = service.start(PULLWRIGHT_DEFAULT_REPO="acme/calc", PULLWRIGHT_PLAN="on").log_in(github, "ada")
    save(ada, "/key", provider="anthropic", key=OWN)
    model.play(say("Plan A."), say("Plan B."))
    service.result(thread := start(ada))
    ada.post(f"/api/v1/threads/{thread}/plan", json={"decision": "reject", "text": f"By API {OWN}"}).raise_for_status()
    service.settle(github.comment(issue := github.open_issue(), "@pullwright fix add()"))
    service.settle(github.comment(issue, f"@pullwright reject: By comment {OWN}"))

    reasons = service.sql("SELECT data ->> 'text' FROM events WHERE type = 'plan_decided' ORDER BY number")
    assert reasons == [("By API [redacted]",), ("By comment [redacted]",)]


async def test_a_key_is_not_lent_nor_spent_unasked_nor_inherited(open_services):
    services = await open_services(ANTHROPIC_API_KEY=KEY)
    store, settings = services.store, services.settings
    await store.people.keep(Account(id="github:ada", number=1, author=ADA), Grant(token="t"), settings)
    await store.people.set_link(Link(identity="linear:ada", person="github:ada", how="link"))
    await store.own_keys.keep(await store.choices.owner("github:ada"), "anthropic", OWN, settings)

    async def run_of(asker, sender):
        thread, request = await add_thread(store, "acme/calc"), Request(author=ADA, asker=asker, served=True)
        message = Message(id=thread.id, text="x", sender=sender and Sender(id=sender))
        return await store.submit(thread.id, request, [message])

    own = await services.for_run(run := await run_of("linear:ada", "linear:ada"))
    assert own.own_keys["anthropic"].get_secret_value() == OWN
    assert model_access(own.settings).value.get_secret_value() == KEY and OWN not in own.settings.secret_values()
    assert (await services.for_run(await run_of("github:ada", None))).own_keys == {}  # as a review of her push

    later = await open_services(TOKEN_ENCRYPTION_KEY=Fernet.generate_key().decode())
    with pytest.raises(UsageError, match="Enter it again"):
        await later.for_run(run)
    assert own.secrets.redact(OWN) == "[redacted]" and list(own.secrets.find(OWN))
    for others in (await services.for_run(await run_of("github:grace", "github:grace")), await open_services()):
        assert (others.secrets.redact(OWN), list(others.secrets.find(OWN))) == (OWN, [])
        assert others.secrets.redact_log(OWN) == "[redacted]"

    heir = Account(id="github:ada", number=2, author=Person(name="Another", email=""))
    await store.people.keep(heir, Grant(token="t"), settings)
    assert (await services.for_run(await run_of("github:ada", "github:ada"))).own_keys == {}


async def test_a_pull_request_is_a_persons_only_if_nobody_else_has_steered(open_services, github):
    store, settings = (services := await open_services()).store, services.settings
    await store.people.keep(Account(id="github:ada", number=1, author=ADA), Grant(token="t"), settings)
    for identity, how in [("slack:UADA", "email"), ("slack:UMAPPED", "admin")]:
        await store.people.set_link(Link(identity=identity, person="github:ada", how=how))

    async def is_hers(second, **more):
        thread, request = (
            await add_thread(store, "acme/calc"),
            Request(author=ADA, asker="github:ada", served=True, **more),
        )
        said = [Message(id=thread.id + each, text="x", sender=Sender(id=each)) for each in ("github:ada", second)]
        run = await store.submit(thread.id, request, said)
        return await AsAsker(services.store, services.forges, run, None).is_known(), await store.choices.starter(run)

    assert [(await is_hers(each))[0] for each in ("slack:UADA", "slack:UMAPPED", "github:grace")] == [
        True,
        False,
        False,
    ]
    assert await is_hers("slack:UADA", mapped=True, decided=True) == (False, None)
