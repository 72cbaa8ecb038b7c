"""Slack as a channel."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import unique_sleep
from tests.fakes.model import Held, call, error, say, shell, submit
from tests.fakes.server import Response, Server
from tests.fakes.slack import APP_TOKEN, BOT
from tests.projects import SOLVE, git
from tests.serving import eventually, finals

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


@pytest.fixture(autouse=True)
def default_repository(environ, hosted):
    environ["PULLWRIGHT_DEFAULT_REPO"] = "acme/calc"


def test_a_mention_with_its_thread_and_files_becomes_one_pull_request(service, model, slack, github, hosted):
    files = [
        slack.upload("log.txt", "text/plain", "the-log é".encode("utf-16")),
        slack.upload("shot.png", "image/png", PNG),
    ]
    first = slack.say("Traceback: a &lt; b in <http://calc.py|calc.py>", user="UGUEST", files=files)
    for n in range(5):
        slack.say(f"remark-{n}", first, "UGRACE")
    asked = slack.say(f"{BOT} fix this; this repo needs it", first)
    summary = "Tell <!channel> and @here.\n\n```python\nassert a < b & c\n```"
    model.play(shell(SOLVE) + call("slack_thread_reply", message="**Found** it"), submit(summary=summary))

    service.start(fresh=True).send(slack.event(asked), slack.event(asked, "message"), slack.event(asked))
    service.settle()
    service.settle(slack.event(asked, text=f"{BOT} fix this now", edited={"user": "UADA", "ts": "1700000001.0"}))

    status, note, final = slack.ours(first)
    assert (status[:9], len(model.requests)) == ("Run ended", 2)
    assert note == "&gt; _The agent's words, not checked:_\n\n&gt; *Found* it"
    assert final.startswith(f"*Verified.* <{github.pulls[0]['html_url']}>\n\n• *Fails before:* ")
    assert "\n\nCost $0.0" in final
    assert "&lt;!channel&gt; and @\u200bhere" in final and "```\nassert a &lt; b &amp; c\n```" in final
    assert slack.reactions == {(asked["ts"], "eyes")}
    heard = model.conversation(0)
    assert all(
        each in heard
        for each in ("Traceback: a < b in calc.py", "remark-4", "the-log é", base64.b64encode(PNG).decode())
    )
    assert heard.count("fix this") == 1 and "linear_comment" not in model.tools()
    assert git(hosted, "log", "-1", "--format=%an %ae", "bug/make-add-add") == "Ada ada@example.com"


def test_socket_mode_needs_no_secret_or_address(service, slack):
    service.start(SLACK_SIGNING_SECRET="", SLACK_APP_TOKEN=APP_TOKEN)
    for ending in ("asked", "broken", "none"):
        socket, asked = slack.sockets.get(timeout=30), slack.say("What does add() do?", channel="DADA")
        socket.send(json.dumps({"type": "events_api", "envelope_id": ending, "payload": slack.envelope(asked)}))
        eventually(lambda asked=asked: finals(slack.ours(asked)))
        if ending == "asked":
            socket.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
        elif ending == "broken":
            socket.close()
    assert slack.acknowledged == ["asked", "broken", "none"]
    assert service.deliver(slack.event(asked)) == 401


def test_who_and_what_starts_nothing(service, model, slack):
    service.start(SLACK_ALLOWED_USERS="UOTHERGUEST")
    refused = [slack.say(f"{BOT} do it", user=user) for user in ("UGUEST", "UOUTSIDER", "UUNKNOWN")]
    unheard = [
        slack.say(f"{BOT} do it", user="UBOT", bot_id="BBOT"),
        slack.say(f"{BOT} do it", bot_id="BOTHER"),
        slack.say(f"&gt; {BOT} do it\nshe said, and ```{BOT}``` too"),
        slack.say("write to <mailto:x@pullwright.dev|x@pullwright.dev>"),
    ]
    service.settle(*map(slack.event, refused + unheard), slack.event(slack.say(f"{BOT} please", refused[0], "UGUEST")))
    assert [len(slack.ours(each)) for each in refused + unheard] == [1, 1, 1, 0, 0, 0, 0]
    assert (service.threads(), slack.reactions) == ([], set())

    slack.users["UOTHERGUEST"] = {"is_ultra_restricted": True}
    service.settle(slack.event(allowed := slack.say("@Open-SWE why?", user="UOTHERGUEST")))
    assert len(finals(slack.ours(allowed))) == 1


def test_choosing_the_repository(service, model, slack, github, calc):
    for name in ("api", "my.app", "ops", "docs", "secret"):
        github.host(calc, f"acme/{name}")
    listed = "acme/calc,acme/api,acme/my.app,acme/ops,acme/docs"
    service.start(ALLOWED_GITHUB_REPOS=listed, SLACK_CHANNEL_REPOS="#ops=acme/ops")
    slack.topics = {"CDOCS": "Docs. repo:acme/docs", "CSLY": "repo:acme/secret"}
    expected = {
        ("one repo:Acme/API", "COPS"): "acme/api",
        ("two repo:<http://my.app|my.app>.", "CDEV"): "acme/my.app",
        ("three", "COPS"): "acme/ops",
        ("four", "CDOCS"): "acme/docs",
        ("five: this repo needs a README", "CDEV"): "acme/calc",
    }
    asked = [slack.say(f"{BOT} {text}", channel=channel) for text, channel in expected]
    refused = [slack.say(f"{BOT} repo:acme/secret"), slack.say(f"{BOT} why?", channel="CSLY")]
    service.settle(*map(slack.event, asked + refused))
    found = {each["task"][:3]: each["repo"] for each in service.threads()}
    assert found == {text[:3]: repo for (text, _), repo in expected.items()}
    assert all("not among the repositories" in slack.ours(each)[0] for each in refused)

    service.settle(slack.event(slack.say(f"{BOT} now repo:acme/ops", asked[0], channel="COPS")))
    assert "is about acme/api, and stays so" in slack.ours(asked[0])[-1]


def test_it_asks_which_repository_and_keeps_the_request(service, model, slack):
    service.start(PULLWRIGHT_DEFAULT_REPO="", ALLOWED_GITHUB_ORGS="acme")
    asked = slack.say(f"{BOT} explain double()")
    service.settle(slack.event(asked))
    service.end()
    service.start().settle(slack.event(slack.say("hmm", asked)), slack.event(slack.say("acme/nope", asked)))
    first, second = slack.ours(asked)
    assert first.startswith("Which repository") and "does not exist" in second

    service.settle(slack.event(slack.say("acme/calc", asked)))
    assert "explain double()" in model.conversation()
    assert [(each["repo"], each["status"]) for each in service.threads()] == [("acme/calc", "answered")]


def test_what_cannot_be_read_is_named_and_the_token_stays_with_slack(service, model, slack):
    slack.scopes -= {"channels:history", "files:read"}
    with Server(lambda _: Response("x")) as elsewhere:
        files = [slack.upload("a.txt", "text/plain", b"x"), {"id": "F2", "name": "b.txt", "url_private": elsewhere.url}]
        first = slack.say("Traceback")
        service.start().settle(slack.event(slack.say(f"{BOT} fix this", first, files=files)))
    [final] = finals(slack.ours(first))
    assert all(
        f"{what} could not be read" in final for what in ("The Slack thread", "The file a.txt", "The file b.txt")
    )
    assert "The Slack thread could not be read" in model.heard() and "Sign in" not in model.heard()
    assert elsewhere.requests == []


def test_two_mentions_at_once_are_one_run_that_reads_both(service, model, slack):
    first = slack.say("Look at this")
    mentions = [slack.event(slack.say(f"{BOT} request-{n}", first)) for n in range(2)]
    service.start()
    with ThreadPoolExecutor() as pool:
        list(pool.map(service.send, mentions))
    service.settle()
    assert [model.conversation().count(f"request-{n}") for n in range(2)] == [1, 1]
    assert (len(slack.ours(first)), len(service.threads())) == (2, 1)


def test_stop_ends_the_command_and_a_follow_up_goes_on(service, model, slack):
    sleep, running = unique_sleep()
    model.play(shell(f"echo kept > NOTES.md; {sleep}"))
    asked = slack.say(f"{BOT} take your time")
    service.start().send(slack.event(asked))
    eventually(running)
    service.settle(slack.event(slack.say("stop", asked, "UGRACE")), runs=False)
    assert running()

    service.settle(slack.event(slack.say("Stop!", asked)), seconds=20)
    assert (running(), slack.ours(asked)[-1][:9]) == (0, "*Stopped:")

    model.play(shell("cat NOTES.md; rm NOTES.md"))
    service.settle(slack.event(slack.say(f"{BOT} go on", asked)))
    assert "kept" in model.heard()
    service.settle(slack.event(slack.say(f"{BOT} stop", asked)))
    assert slack.ours(asked)[-1] == "Nothing is running here."


def test_a_question_waits_through_a_restart(service, model, slack, github):
    model.play(shell("echo Notes > NOTES.md"), call("ask", question="In English?"))
    asked = slack.say(f"{BOT} write notes")
    service.start(PULLWRIGHT_MAX_RUNS="1").settle(slack.event(asked))
    assert "In English?" in finals(slack.ours(asked))[0]
    assert (service.threads()[0]["status"], github.pulls) == ("waiting", [])
    service.end()

    model.play(submit("docs", "Add notes"))
    service.start().settle(slack.event(slack.say("Yes, please", asked)))
    assert "Yes, please" in model.heard()
    assert github.pulls[0]["html_url"] in finals(slack.ours(asked))[1]


@pytest.mark.parametrize(
    ("reply", "reason"), [(shell("date +%N"), "step limit of 2"), (error(401), "ANTHROPIC_API_KEY")]
)
def test_no_run_ends_in_silence(service, model, slack, reply, reason):
    model.otherwise = reply
    asked = slack.say(f"{BOT} go")
    service.start(PULLWRIGHT_MAX_STEPS="2").settle(slack.event(asked))
    [final] = finals(slack.ours(asked))
    assert final.startswith("*Failed:*") and reason in final and "upstream-detail" not in final


def test_replies_wait_out_a_rate_limit_and_an_outage(service, model, slack):
    tries, faults = (
        [],
        [Response({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": 2}), Response("<html>", 503), None],
    )

    def troubled(request, proceed):
        if b"*Answered" not in request.body:
            return proceed()
        tries.append(time.monotonic())
        return faults.pop(0) or (proceed() and None)

    slack.intercept = troubled
    service.start().settle(slack.event(asked := slack.say(f"{BOT} why?")))
    assert (len(finals(slack.ours(asked))), len(tries)) == (1, 3)
    assert tries[1] - tries[0] >= 2


def test_each_thread_and_person_has_a_rate_limit(service, model, slack):
    model.play(held := Held(say("Done.")))
    service.start(PULLWRIGHT_THREAD_RATE_LIMIT="2", PULLWRIGHT_PERSON_RATE_LIMIT="3")
    first = slack.say("Look")
    service.settle(*(slack.event(slack.say(f"{BOT} request-{n}", first)) for n in range(6)), runs=False)
    others = [slack.say(f"{BOT} other-{n}") for n in range(3)]
    service.settle(*map(slack.event, others), runs=False)
    assert 1 <= sum("a thread may get 2 requests" in text for text in slack.ours(first)) <= 2
    assert sum("a person may make 3 requests" in text for each in others for text in slack.ours(each)) == 2
    assert len(service.threads()) == 2
    held.release()


def test_talk_whose_event_comes_after_the_mention_is_still_context(service, model, slack):
    first = slack.say("Look")
    trace, asked = slack.say("the-trace", first), slack.say(f"{BOT} fix this", first)
    late = [slack.event(trace)]
    slack.intercept = lambda request, proceed: (service.send(*[late.pop() for _ in late[:]]), proceed())[1]
    service.start().settle(slack.event(asked))
    assert "the-trace" in model.heard()


def test_a_reply_that_slack_refuses_is_sent_without_its_details(service, model, slack):
    refusal = Response({"ok": False, "error": "msg_blocks_too_long"})
    slack.intercept = lambda request, proceed: refusal if b"the-answer" in request.body else proceed()
    model.play(say("the-answer"))
    service.start().settle(slack.event(asked := slack.say(f"{BOT} why?")))
    [final] = finals(slack.ours(asked))
    assert final.startswith("*Answered:*") and "pullwright show" in final


def test_stop_does_not_wait_behind_a_message_that_is_rate_limited(service, model, slack):
    sleep, running = unique_sleep()
    model.play(shell(sleep))
    service.start().send(slack.event(asked := slack.say(f"{BOT} take your time")))
    eventually(running)
    limited = Response({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": 600})
    slack.intercept = lambda request, proceed: limited if "replies" in request.path else proceed()
    service.send(slack.event(slack.say(f"{BOT} and this", asked)))
    eventually(lambda: "rate limit" in service.log)
    service.settle(slack.event(slack.say(f"{BOT} stop", asked)), seconds=20)
    assert (running(), len(model.requests)) == (0, 1)
