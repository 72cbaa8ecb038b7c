"""Linking Slack and Linear to GitHub, and pull requests in a person's name."""

import re
from pathlib import Path

import pytest

from pullwright.cli.configuration import load_settings
from pullwright.forges.registry import Forges
from tests.fakes.model import say, shell, submit
from tests.fakes.slack import BOT
from tests.projects import git
from tests.serving import eventually, finals

NOTES = [shell("env > NOTES.md"), submit("docs", title="Tell @pullwright more")]


@pytest.fixture(autouse=True)
def team(environ, hosted, slack):
    environ |= {"PULLWRIGHT_DEFAULT_REPO": "acme/calc", "DASHBOARD_BASE_URL": "http://localhost:8000"}
    environ |= {"PULLWRIGHT_SELF_REVIEW": "off", "SLACK_ALLOWED_USERS": "UOUTSIDER"}
    slack._users_lookupByEmail = lambda email: next(
        ({"user": {"id": id}} for id, user in slack.users.items() if user.get("profile", {}).get("email") == email),
        "users_not_found",
    )


def private_link(slack, user):
    sent = eventually(lambda: slack.at_top(user))[-1]
    return re.search(r"<http://localhost:8000/link\?code=(\w+)\|", sent["blocks"][0]["text"]["text"])[1]


@pytest.mark.slow
def test_a_linked_person_is_one_person_and_their_pull_requests_are_theirs(
    service, model, github, slack, hosted, environ
):
    github.emails = {"ada": {"Ada@example.com": True}, "grace": {"grace@example.com": False}}
    slack.users["UGRACE"]["profile"] = {"email": "grace@example.com"}
    slack.users["UOUTSIDER"]["profile"] = {"email": "ada@example.com"}
    service.start(PULLWRIGHT_REQUIRE_LINKING="false")
    ada, grace = service.log_in(github, "ada"), service.log_in(github, "grace")

    def ask(text, user, *script, thread=None):
        model.play(*script)
        service.settle(slack.event(asked := slack.say(f"{BOT} {text}", thread, user)))
        return asked, slack.ours(thread or asked)[-1]

    github.expire("ada")
    first, _ = ask("Write notes", "UADA", *NOTES)
    pull = github.pulls[0]
    assert (pull["user"]["login"], github.refreshes) == ("ada", 1)
    assert git(hosted, "log", "-1", "--format=%ae", pull["head"]["ref"]).startswith("294+ada@users.noreply.")
    assert "slack_thread_reply" in model.tools()
    opened = {**{key: pull[key] for key in ("number", "body", "user")}, "title": "@pullwright more"}
    service.settle(github.webhook("pull_request", "ada", action="opened", pull_request=opened))
    assert len(service.sql("SELECT * FROM runs")) == 1  # Our own text is no request of hers.
    files = [path for path in Path(environ["PULLWRIGHT_HOME"]).rglob("*") if path.is_file() and not path.is_symlink()]
    seen = b"".join(path.read_bytes() for path in files) + (service.log + model.conversation(-1)).encode()
    assert not any(token.encode() in seen for token in github.issued)

    # Neither an address that GitHub has not verified, nor one that another workspace gives, links anyone.
    for user in ("UGRACE", "UOUTSIDER"):
        assert ask("What does add() do?", user, say("It adds."))[1].startswith("*Answered")
    model.play(say("It adds."))
    assert ada.post("/api/v1/threads", json={"task": "What does add() do?"}).status_code == 201
    service.settle()
    spenders = {each for (each,) in service.sql("SELECT asker FROM spending")}
    assert spenders == {"github:ada", "slack:UGRACE", "slack:UOUTSIDER"}

    github.expire("ada", for_good=True)
    ask("Write other notes", "UADA", *NOTES)
    assert "user" not in github.pulls[1] and "did not let it act as ada" in github.pulls[1]["body"]

    github.permissions["ada"] = "read"
    for text, thread in [("Write more", None), ("stop", first)]:
        assert "needs write permission on acme/calc" in ask(text, "UADA", thread=thread)[1]

    wrong = grace.post("/settings/mappings", data={"identity": "UGRACE", "login": "reader"})
    assert (wrong.status_code, 'value="UGRACE"' in wrong.text) == (400, True)
    assert grace.post("/settings/mappings", data={"identity": "slack:UGRACE", "login": "@Reader"}).status_code == 303
    assert "needs write permission" in ask("Write more", "UGRACE")[1]
    unlink = {"url": "/settings/accounts/unlink", "data": {"identity": "slack:UGRACE"}}
    assert [each.post(**unlink).status_code for each in (service.log_in(github, "reader"), grace)] == [303, 404]
    assert grace.post("/settings/mappings/unlink", data={"identity": "slack:UADA"}).status_code == 303
    assert ask("What now?", "UADA", say("Nothing."))[1].startswith("*Answered")
    assert service.sql("SELECT who, what, old, new FROM audit") == [
        ("github:grace", "Mapped slack:UGRACE", "", "github:reader"),
        ("github:reader", "Rejected the mapping of slack:UGRACE", "github:reader", ""),
        ("github:grace", "Mapped slack:UADA", "github:ada", ""),
    ]


def test_an_admins_mapping_lends_no_token_or_name_until_it_is_confirmed(service, model, github, slack, hosted):
    ada, grace = service.start().log_in(github, "ada"), service.log_in(github, "grace")
    assert grace.post("/settings/mappings", data={"identity": "slack:UGRACE", "login": "ada"}).status_code == 303
    model.play(*NOTES)
    service.settle(slack.event(slack.say(f"{BOT} Write notes", user="UGRACE")))
    (pull,) = github.pulls
    assert "user" not in pull and "ada" not in git(hosted, "log", "-1", "--format=%ae", pull["head"]["ref"])

    service.settle(slack.event(slack.say(f"{BOT} link", user="UGRACE")))
    code = private_link(slack, "UGRACE")
    assert [each.post("/link", data={"code": code}).status_code for each in (grace, ada)] == [409, 303]
    assert service.sql("SELECT person, how FROM links") == [("github:ada", "link")]


@pytest.mark.slow
def test_undoing_a_link_is_no_way_round_a_refusal(service, model, github, slack):
    github.emails, github.permissions["ada"] = {"ada": {"ada@example.com": True}}, "read"
    ada = service.start().log_in(github, "ada")
    service.settle(slack.event(asked := slack.say(f"{BOT} Write notes")))
    assert "needs write permission" in slack.ours(asked)[-1]
    assert ada.post("/settings/accounts/unlink", data={"identity": "slack:UADA"}).status_code == 303
    service.send(slack.event(again := slack.say(f"{BOT} Write notes")))
    assert "only from linked" in eventually(lambda: slack.ours(again))[0]
    assert not model.requests


@pytest.mark.parametrize(
    ("changed", "needed"),
    [
        ({}, True),
        ({"ALLOWED_GITHUB_ORGS": ""}, True),
        ({"ALLOWED_GITHUB_ORGS": "", "CONFIGURED_ADMINS": ""}, False),
        ({"GITHUB_APP_CLIENT_ID": ""}, False),
        ({"GITHUB_APP_CLIENT_ID": "", "PULLWRIGHT_REQUIRE_LINKING": "true"}, True),
        ({"PULLWRIGHT_REQUIRE_LINKING": "false"}, False),
    ],
)
def test_a_link_is_needed_once_people_can_sign_in(environ, changed, needed):
    assert Forges(load_settings(environ | changed), None, None).needs_linking == needed


def test_a_task_waits_for_its_link_and_then_goes_on(service, model, github, slack, linear):
    model.play(*[say("It adds.")] * 4)
    service.start()
    grace = service.log_in(github, "grace")
    held = slack.say(f"{BOT} the-held-task", user="UGRACE")
    service.send(slack.event(held), slack.event(held, "message"))
    stale, (note,) = private_link(slack, "UGRACE"), eventually(lambda: slack.ours(held))
    assert "goes on by itself" in note and "code=" not in note and not model.requests
    assert stale not in str(service.sql("SELECT * FROM outbox") + service.sql("SELECT * FROM passes"))

    service.sql("UPDATE passes SET expires = 1 WHERE kind = 'link'")
    assert grace.post("/link", data={"code": stale}).status_code == 404
    service.end()
    service.start().send(slack.event(slack.say(f"{BOT} link", held, "UGRACE")))  # The held one holds up no other.
    eventually(lambda: len(slack.at_top("UGRACE")) == 2)
    code = private_link(slack, "UGRACE")
    assert service.http.get(f"/link?code={code}").headers["location"].startswith("/login?next=%2Flink")
    assert "slack:UGRACE" in grace.get(f"/link?code={code}").text and not service.sql("SELECT * FROM links")
    assert [grace.post("/link", data={"code": code}).status_code for _ in range(2)] == [303, 404]
    service.settle()
    assert (len(finals(slack.ours(held))), len(model.requests)) == (1, 1) and "the-held-task" in model.conversation(0)

    # Linear has no private messages. Its link comes through Slack, and signing in with the same address does as well.
    issue = linear.open_issue()
    service.send(linear.comment(issue, "@pullwright What does add() do?"))
    assert "linear:ada" in grace.get("/link", params={"code": private_link(slack, "UADA")}).text
    assert "code=" not in eventually(lambda: linear.ours(issue))[0]
    github.emails["ada"] = {"ada@example.com": True}
    ada = service.log_in(github, "ada")
    service.settle()
    assert len(finals(linear.ours(issue))) == 1 and "ada@example.com" in ada.get("/settings/accounts").text

    assert ada.post("/settings/accounts/unlink", data={"identity": "linear:ada"}).status_code == 303
    service.send(linear.comment(issue, "@pullwright And now?"))
    eventually(lambda: "only from linked" in linear.ours(issue)[-1])
    service.sql("UPDATE triggers SET created = 1, due = 1 WHERE pending")
    service.settle()
    assert "waited a day" in linear.ours(issue)[-1] and len(model.requests) == 2
