"""Linear as a channel."""

import json
import time

import pytest

from tests.fakes.linear import signed
from tests.fakes.model import call, shell, submit
from tests.fakes.server import Response
from tests.projects import SOLVE
from tests.serving import eventually, finals


@pytest.fixture(autouse=True)
def mapped(environ, hosted):
    environ["LINEAR_REPOS"] = "ENG=acme/calc"


def test_a_mention_becomes_a_pull_request_that_is_attached(service, model, linear, github):
    service.start(fresh=True)
    issue = linear.open_issue()
    for n in range(5):
        linear.comment(issue, f"remark-{n}", "guest")
    parent = next(iter(linear.comments))
    model.play(shell(SOLVE) + call("linear_comment", comment_body="Found it, @pullwright"), submit())
    mention = linear.comment(issue, "@openswe fix this", parent=parent)

    service.settle(mention, mention)

    [pull], (_, note, final) = github.pulls, linear.ours(issue)
    assert (pull["head"]["ref"], pull["body"].split("\n")[-2]) == ("bug/ENG-1-make-add-add", "Closes ENG-1")
    assert final.startswith(f"**Verified.** <{pull['html_url']}>")
    assert note.startswith("> _The agent's words, not checked:_\n>\n> Found it")
    assert list(linear.attachments) == [(issue, pull["html_url"])]
    assert [each["commentId"] for each in linear.reactions.values()] == [json.loads(mention.body)["data"]["id"]]
    heard = model.heard(0)
    assert heard.index("gives -1") < heard.index("remark-0") < heard.index("remark-4") < heard.index("fix this")
    assert "slack_thread_reply" not in model.tools()

    ours = [each | {"body": "@pullwright again"} for each in linear.comments.values() if each.get("posted")]
    service.settle(*map(linear.webhook_for, ours), linear.comment(issue, "@pullwright more", "guest"))
    assert len(model.requests) == 2 and linear.ours(issue)[-1].startswith("Only members")


def test_labels_and_the_mapping(service, model, linear, github, calc, environ, tmp_path):
    github.host(calc, "acme/app")
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text('[linear_repos]\nEngineering = "acme/calc"\n"ENG/Mobile" = "acme/app"\n')
    service.start(LINEAR_REPOS="")
    plain, mobile, unmapped, other = (
        linear.open_issue(title, **more)
        for title, more in {
            "plain": {"project": "Web"},
            "mobile": {"project": "Mobile"},
            "unmapped": {"team": 1},
            "other": {},
        }.items()
    )
    service.settle(
        *(linear.label(each, "Pullwright") for each in (plain, mobile, unmapped)), linear.label(other, "bug")
    )
    assert (linear.ours(unmapped)[0][:16], linear.ours(other)) == ("Which repository", [])

    service.settle(linear.comment(unmapped, "acme/app"), linear.label(plain, "urgent"))
    found = {each["task"].split()[0]: each["repo"] for each in service.threads()}
    assert found == {"plain": "acme/calc", "mobile": "acme/app", "unmapped": "acme/app"}
    assert len(model.requests) == 3


def test_the_replay_window_fails_closed(service, linear):
    payload = json.loads(linear.comment(linear.open_issue(), "@pullwright why?").body)
    service.start()
    now = time.time() * 1000
    for stamp in (now - 70_000, now + 70_000, now / 1000, str(int(now)), None, True, float("nan"), 10**400):
        assert service.deliver(signed(payload | {"webhookTimestamp": stamp})) == 401
    assert (service.pending(), service.threads()) == (0, [])
    service.end()
    service.start(LINEAR_REPLAY_SECONDS="3600").settle(signed(payload | {"webhookTimestamp": now - 70_000}))
    assert len(service.threads()) == 1


def test_it_catches_up_on_what_it_missed_and_no_more(service, model, linear):
    before, delivered, labelled, *missed = (linear.open_issue() for _ in range(6))
    linear.comment(before, "@pullwright this was for another agent")
    time.sleep(0.01)
    service.start(LINEAR_REPLAY_SECONDS="3600").settle(linear.label(delivered, "pullwright"))
    service.settle(linear.comment(delivered, "@pullwright why?"))
    service.end()
    retries = [linear.label(labelled, "Open-SWE"), *(linear.comment(each, "@pullwright why?") for each in missed)]

    service.start()
    eventually(lambda: all(finals(linear.ours(each)) for each in (labelled, *missed)))
    service.settle(*retries)
    assert [len(finals(linear.ours(each))) for each in (before, delivered, labelled, *missed)] == [0, 2, 1, 1, 1, 1]


def test_replies_wait_out_a_rate_limit_and_are_not_doubled_by_a_lost_answer(service, linear):
    tries = []

    def troubled(request, proceed):
        if b"**Answered" not in request.body:
            return proceed()
        tries.append(time.time())
        if len(tries) == 1:
            reset = {"x-ratelimit-requests-remaining": 0, "x-ratelimit-requests-reset": int(tries[0] * 1000) + 2001}
            return Response({"errors": [{"message": "Slow", "extensions": {"code": "RATELIMITED"}}]}, 400, reset)
        return proceed() and None if len(tries) == 2 else proceed()

    linear.intercept = troubled
    issue = linear.open_issue()
    service.start().settle(linear.comment(issue, "@pullwright why?"))
    assert (len(finals(linear.ours(issue))), len(tries)) == (1, 3)
    assert tries[1] - tries[0] >= 2
