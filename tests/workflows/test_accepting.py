"""`approve` on changed expectations. The published commit's verdict is mostly made by hand, so that no check runs."""

import asyncio
import re
import time
from contextlib import closing

import pytest

import pullwright as api
from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from pullwright.core.access.identity import TERMINAL
from pullwright.core.access.people import Link
from pullwright.core.errors import Conflict, UsageError
from pullwright.core.threads.channels import Place
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import Adopted, Candidate, Person, Request, Result, Sender, Submission, Thread
from pullwright.core.verdicts.acceptance import NOT_REJECTED
from pullwright.core.verdicts.evidence import Expectation, Problem, Verdict
from pullwright.engine.outbox.replies import final
from pullwright.intake.steering import CLOCKS_DIFFER
from pullwright.repo.profile.loading import load_profile
from pullwright.store.messaging.triggers import Memory
from pullwright.store.statistics.insight import Selection
from pullwright.workflows.accept.workflow import STILL_A_DRAFT, with_commit
from pullwright.workflows.preparing.new_thread import new_thread
from pullwright.workflows.publishing.publisher import Publisher, commit_status
from tests.fakes.model import shell, submit
from tests.fakes.server import Response
from tests.fakes.slack import BOT
from tests.projects import CALC, SOLVE, commit, git
from tests.serving import finals

ADA = Person(name="Ada", email="ada@example.com")
REQUEST = Request(author=ADA)
DOUBLE = Expectation(test="test_double", old="== 4", new="== 6", reason="It triples now.", digest="one")
CHANGED = Verdict(fails_before=True, proving_tests=("test_double",), expectations=(DOUBLE,))
NO_DRAFTS = CALC[".pullwright.toml"] + "[conventions]\ndraft = false\n"


async def end_a_run(store, thread_id, status, **fields):
    run = await store.submit(thread_id, REQUEST, ())
    await store.finish_run(run, Result(thread=thread_id, status=status, **fields))


async def base_holds():
    return True


async def publish(services, thread, verdict=CHANGED, **fields):
    """One more commit, and the end of the run that made it."""
    store, mirror, thread = (
        services.store,
        services.disk.mirror(thread.repository),
        await services.store.thread(thread.id),
    )
    made = await mirror.commit(await mirror.tree(thread.parent), thread.parent, "Triple", ADA)
    candidate = Candidate(commit=made, submission=Submission(title="Triple", summary="It triples."), verdict=verdict)
    profile = await load_profile(mirror, "main", thread.base_commit, services.settings.conventions, thread.config)
    forge = services.forges.open(thread.repository)
    await Publisher(store, forge, mirror, profile, services.settings.tag).publish(thread, candidate, None, base_holds)
    await store.update_thread(thread.id, **fields)
    await end_a_run(store, thread.id, verdict.status, verdict=verdict, reason=verdict.headline, pushed=True)
    return await store.thread(thread.id)


async def checked(services, repo, verdict=CHANGED, config=NO_DRAFTS, **fields):
    thread = await new_thread(services, await services.forges.locate(str(repo)), "Triple it", None, config)
    return await publish(services, thread, verdict, **fields)


@pytest.fixture
def using(environ):
    """Calls a function with the services, from a test that has no event loop."""

    async def call(function, *arguments, **more):
        async with open_app(load_settings(environ), environ) as app:
            return await function(app.services, *arguments, **more)

    return lambda *arguments, **more: asyncio.run(call(*arguments, **more))


async def decide(services, thread, request=REQUEST, **fields):
    store = services.store
    thread, latest = await store.thread(thread.id), await store.latest_run(thread.id)
    decision = await with_commit(services.disk, thread, latest, Decision(by="Ada", **fields))
    return await store.change(thread.id, lambda ledger: ledger.approve(request, decision, Sender(id=TERMINAL)))


def states(github, thread):
    return [each["state"] for each in github.statuses[thread.published[-1].commit]]


@pytest.mark.parametrize(
    ("verdict", "state", "start"),
    [
        (Verdict(fails_before=True), "success", "Verified."),
        (Verdict(needs_proof=False), "success", "Checked: no test shows a difference."),
        (CHANGED, "pending", "Checked"),
        (CHANGED.accepted("Ada"), "success", "Verified."),
        (Verdict(fails_before=True, special_cases=("calc.py:2",)), "pending", "Checked"),
        (Verdict(problems=(Problem(text="test fails"),), expectations=(DOUBLE,)), "failure", "Unverified"),
    ],
)
def test_the_commit_status(verdict, state, start):
    assert commit_status(verdict)[0] == state
    assert commit_status(verdict)[1].startswith(start)


def test_approve_verifies_and_mends_the_pull_request_once(pullwright, using, github, hosted):
    thread = using(checked, "acme/calc")
    (pull,) = github.pulls
    assert pull["draft"]
    pull["body"] += "\nA reviewer's note."

    done = pullwright("approve", thread.id, "--json")  # No model is set up.
    assert done.code == 0, done.err
    assert done["status"] == "verified"
    assert done["proof"]["changed_expectations"] == ["test_double"]
    assert states(github, thread) == ["pending", "success"]
    assert not pull["draft"]
    assert "Asker" in pull["body"]
    assert pull["body"].count("It triples.") == 1
    assert pull["body"].endswith("A reviewer's note.")

    again = pullwright("approve", thread.id)
    assert again.code == 2
    assert "accepted by Asker" in again.err
    figures = using(lambda services: services.store.insight.figures(Selection(0, 1, None), "nothing"))[""]
    assert (figures.runs, figures.checked) == (1, 1)


def test_a_local_branch_may_be_checked_out_and_something_else_may_be_left_to_judge(pullwright, using, calc):
    thread = using(checked, calc, CHANGED.model_copy(update={"unproven": "nothing could be broken"}))
    git(calc, "switch", "-q", thread.branch)

    done = pullwright("approve", thread.id, "--json", "--commit", thread.parent[:7])
    assert done["status"] == "checked"
    assert "nothing could be broken" in done["summary"]
    assert "existing test expects" not in done["summary"]


@pytest.mark.parametrize("doubt", [{"special_cases": ("calc.py:2",)}, {"disputed": ("test_text.py",)}])
def test_a_doubt_holds_a_change_back_until_a_person_accepts_it(pullwright, using, calc, doubt):
    thread = using(checked, calc, verdict := Verdict(fails_before=True, **doubt))
    assert commit_status(verdict)[0] == "pending"
    assert pullwright("approve", thread.id, "--json")["status"] == "verified"
    again = pullwright("approve", thread.id)
    assert (again.code, "was accepted by" in again.err) == (2, True)


def test_an_accepted_doubt_holds_for_upkeep_but_not_for_a_new_doubt():
    accepted = Verdict(fails_before=True, special_cases=("calc.py:2",)).accepted("Ada")
    later = (Verdict(fails_before=True, special_cases=(each,)) for each in ("calc.py:2", "calc.py:9"))
    assert [each.keeping_acceptance(accepted).status for each in later] == ["verified", "checked"]


async def test_a_status_that_stays_pending_says_what_is_left(open_services, github, hosted):
    services, verdict = await open_services(), CHANGED.model_copy(update={"special_cases": ("calc.py:2",)})
    thread = await checked(services, "acme/calc", verdict)
    state, words = commit_status(verdict.model_copy(update={"expectations": ()}))
    for _ in range(2):
        await services.forges.open(thread.repository).post_status(
            thread.parent, state=state, description=words, link=None
        )
    assert [each["description"] for each in github.statuses[thread.parent][1:]] == [words]


@pytest.mark.slow
@pytest.mark.parametrize("case", ["drafts are wanted", "adopted", "refused"])
def test_when_it_stays_a_draft(pullwright, using, github, hosted, case):
    adopted = {"adopted": Adopted(number=1)} if case == "adopted" else {}
    thread = using(checked, "acme/calc", config=None if case == "drafts are wanted" else NO_DRAFTS, **adopted)
    github.may_mark_ready, body = case != "refused", github.pulls[0]["body"]

    done = pullwright("approve", thread.id, "--json")
    assert done["status"] == "verified"
    assert states(github, thread) == ["pending", "success"]
    assert github.pulls[0]["draft"]
    assert (github.pulls[0]["body"] == body) == (case == "adopted")
    assert (STILL_A_DRAFT in done["summary"]) == (case == "refused")


async def test_an_approval_that_comes_at_the_wrong_time_accepts_nothing(open_services, calc):
    services = await open_services()
    store, first = services.store, await checked(services, calc)
    thread = await publish(services, first)

    with pytest.raises(Conflict, match="is not the thread's latest"):
        await decide(services, thread, commit=first.parent)
    with pytest.raises(Conflict, match="nothing to approve"):
        await decide(services, thread, plan=1)
    with pytest.raises(UsageError, match="Only a plan"):
        await decide(services, thread, text="but keep the old test")
    with pytest.raises(Conflict, match="nothing to approve"):  # as an evaluation approves
        await store.change(thread.id, lambda ledger: ledger.approve(REQUEST, Decision(by="A"), Sender(id=TERMINAL)))
    with pytest.raises(Conflict, match=NOT_REJECTED):
        await store.change(thread.id, lambda ledger: ledger.reject(Decision(by="Ada")))

    run = await store.submit(thread.id, REQUEST, ())
    with pytest.raises(Conflict, match="has not ended"):
        await decide(services, thread)
    await store.finish_run(run, Result(thread=thread.id, status="failed"))
    with pytest.raises(Conflict, match=f"approve commit {thread.parent[:10]}"):
        await decide(services, thread)

    await store.update_thread(thread.id, work=commit(calc, {"half.py": ""}))
    await services.disk.mirror(thread.repository).fetch("main")
    with pytest.raises(Conflict, match="work that is not published"):
        await decide(services, thread, commit=thread.parent)

    await store.update_thread(thread.id, work=thread.parent)
    await end_a_run(store, thread.id, "answered")
    assert (await decide(services, thread)).request.accepted_by == "Ada"


async def test_approving_a_push_accepts_nothing(open_services, calc):
    services = await open_services()
    thread = await checked(services, calc)
    await services.store.update_thread(thread.id, awaiting_approval=thread.published[-1])
    await end_a_run(services.store, thread.id, "waiting", waits_for="approval")

    with pytest.raises(Conflict, match="waits for something else"):
        await decide(services, thread, commit=thread.parent)
    request = (await decide(services, thread)).request
    assert request.accepted_by == ""
    assert request.approved.verdict.awaits_acceptance


async def test_what_has_moved_on_or_is_unverified_cannot_be_accepted(open_services, github, hosted):
    services = await open_services()
    thread = await checked(services, "acme/calc")

    github.pulls[0].update(state="closed", merged=True)
    with pytest.raises(Conflict, match="is merged"):
        await decide(services, thread)
    github.pulls[0].update(state="open", merged=False)

    theirs = git(hosted, "commit-tree", "-p", thread.parent, "-m", "Theirs", "main^{tree}")
    git(hosted, "branch", "-f", thread.branch, theirs)
    with pytest.raises(Conflict, match="Someone else has pushed"):
        await decide(services, thread)
    git(hosted, "branch", "-D", thread.branch)
    with pytest.raises(Conflict, match="is gone"):
        await decide(services, thread)

    await publish(services, thread, CHANGED.model_copy(update={"problems": (Problem(text="test fails"),)}))
    with pytest.raises(Conflict, match="is unverified"):
        await decide(services, thread)


@pytest.mark.slow
def test_on_github_only_someone_who_may_write_accepts(service, using, model, github, hosted):
    thread = using(checked, "acme/calc")
    service.start().settle(github.comment(1, "@pullwright approve", "reader"))
    assert states(github, thread) == ["pending"]

    service.settle(github.comment(1, "@pullwright reject"))
    assert "no need to reject" in github.ours(1)[-1]
    service.settle(github.comment(1, "@pullwright approve", "grace"), github.comment(1, "@pullwright approve"))
    assert states(github, thread) == ["pending", "success"]
    assert len(finals(github.ours(1))) == 1
    assert "grace" in github.pulls[0]["body"]
    assert model.requests == []


def test_the_reply_on_someone_elses_pull_request_speaks_of_no_unpushed_change():
    thread = Thread.model_construct(id="t", adopted=Adopted(number=1))
    reply = final(
        thread, Result(thread="t", status="verified", verdict=CHANGED.accepted("Ada")), "", "@p", evidence=True
    )
    assert "accepted by Ada" in reply
    assert "too long" not in reply


async def heard_in(services, thread, place):
    """As if the thread had begun there, and its result were yet to be posted."""
    store, verdict = services.store, thread.published[-1].verdict
    await store.commit(store.triggers.remembering(place.key, Memory(thread=thread.id)))
    await store.update_thread(thread.id, origin=place)
    await end_a_run(store, thread.id, "checked", verdict=verdict, reason=verdict.headline)


@pytest.mark.slow
def test_slacks_button_names_its_commit(service, using, model, slack, calc):
    asked, thread = slack.say("Triple it"), using(checked, calc)
    address = {"channel": asked["channel"], "thread": asked["ts"], "ts": asked["ts"]}
    using(heard_in, thread, Place(channel="slack", key=f"slack:{asked['channel']}:{asked['ts']}", address=address))
    early = slack.event(slack.say(f"{BOT} approve", asked))
    service.start(PULLWRIGHT_DEFAULT_REPO=str(calc)).settle()
    time.sleep(CLOCKS_DIFFER)
    using(publish, thread)
    service.settle(early)
    assert any("outdated" in each for each in slack.ours(asked))

    old, new = slack.choices(asked)
    service.settle(slack.press(old, label := "Accept"))
    assert "is not the thread's latest" in slack.ours(asked)[-1]
    service.settle(slack.press(new, label, user="UGUEST"))
    assert "does not count" in slack.ours(asked)[-1]
    service.settle(slack.press(new, label))
    assert "Verified" in finals(slack.ours(asked))[-1]
    assert len(slack.choices(asked)) == 2
    assert model.requests == []


@pytest.mark.slow
def test_on_a_github_repository_a_workspace_member_needs_write_permission(service, using, linear, github, hosted):
    thread, ticket = using(checked, "acme/calc"), linear.open_issue()
    using(heard_in, thread, Place(channel="linear", key=f"linear:{ticket}", address={"issue": ticket}))
    service.start(PULLWRIGHT_DEFAULT_REPO="acme/calc")

    def approve_as(login):
        link = Link(identity="linear:ada", person=login and f"github:{login}", how="admin")
        using(lambda services: services.store.people.set_link(link))
        service.settle(linear.comment(ticket, "@pullwright approve"))
        return states(github, thread)[-1]

    assert approve_as(None) == "pending"
    assert "not linked to a GitHub account" in linear.ours(ticket)[-1]
    assert approve_as("reader") == "pending"
    assert approve_as("grace") == "success"


@pytest.mark.slow
def test_the_api_the_dashboard_and_linear_accept(service, using, model, linear, calc, either_database):
    by_api, by_page, by_linear = (using(checked, calc) for _ in range(3))
    ticket = linear.open_issue()
    using(heard_in, by_linear, Place(channel="linear", key=f"linear:{ticket}", address={"issue": ticket}))
    service.start(PULLWRIGHT_DEFAULT_REPO=str(calc))

    def post(**body):
        return service.api("POST", f"/threads/{by_api.id}/plan", body).status_code

    assert post(decision="approve", commit="0" * 7) == 409
    assert post(decision="reject", commit=by_api.parent) == 400
    assert post(decision="approve", commit=by_api.parent) == 202
    using(lambda services: end_a_run(services.store, by_page.id, "failed"))
    with closing(service.log_in()) as browser:
        form = dict(re.findall(r'name="(run|commit)" value="(\w+)"', browser.get(f"/threads/{by_page.id}").text))
        assert browser.post(f"/threads/{by_page.id}/decision", data={"decision": "approve", **form}).is_redirect
    service.settle(linear.comment(ticket, "@pullwright approve"))
    assert [each["status"] for each in service.threads()] == ["verified"] * 3
    assert (
        using(lambda services: services.store.insight.figures(Selection(0, 10**9, None), "nothing"))[""].verified == 0
    )


@pytest.mark.slow
@pytest.mark.parametrize("write", ["PATCH /pulls/", "POST /statuses/", "POST /graphql"])
def test_an_acceptance_that_is_killed_is_finished_by_approving_again(pullwright, using, github, hosted, write):
    thread, (method, path) = using(checked, "acme/calc"), write.split()
    github.pulls[0]["body"] += "\nA reviewer's note."

    def kill_after(request, proceed):
        response = proceed()
        if request.method == method and path in request.path:
            process.kill()
        return response

    github.intercept = kill_after
    process = pullwright.start("approve", thread.id)
    assert pullwright.wait(process).code == -9
    assert pullwright("approve", thread.id, "--json")["status"] == "verified"
    assert states(github, thread) == ["pending", "success"]
    assert github.readied == ["PR_1"]
    assert github.pulls[0]["body"].count("A reviewer's note.") == 1


@pytest.mark.slow
def test_an_acceptance_outlives_an_outage_and_keeps_its_first_person(pullwright, using, github, hosted):
    thread, healthy = using(checked, "acme/calc"), github.intercept
    github.intercept = lambda request, proceed: Response({}, 502) if "/statuses/" in request.path else proceed()
    failed = pullwright("approve", thread.id, "--json")
    assert failed["status"] == "failed"
    assert "Approve again" in failed["summary"]

    github.intercept = healthy
    assert pullwright("approve", thread.id, "--json", PULLWRIGHT_AUTHOR_NAME="Grace")["status"] == "verified"
    assert states(github, thread) == ["pending", "success"]
    assert "Grace" not in github.pulls[0]["body"]


@pytest.mark.slow
def test_a_queued_acceptance_looks_again_and_can_be_stopped(service, using, github, hosted):
    closed, stopped = (using(checked, "acme/calc") for _ in range(2))
    for thread in (closed, stopped):
        using(decide, thread, REQUEST.model_copy(update={"served": True}))
    github.pulls[0]["state"] = "closed"
    using(lambda services: services.store.change(stopped.id, lambda ledger: ledger.stop(Decision(by="A"), served=True)))

    service.start().settle()
    assert "is closed" in service.result(closed.id)["summary"]
    assert service.result(stopped.id)["status"] == "cancelled"
    assert states(github, closed) + states(github, stopped) == ["pending", "pending"]
    assert len(github.pulls) == 2


@pytest.mark.slow
def test_a_real_change_is_accepted_from_python_and_stays_so(pullwright, model, github, hosted, environ):
    triple = "sed -i 's/a \\* 2/a * 3/' calc.py && sed -i 's/== 4/== 6/' tests/test_calc.py"
    model.play(shell(triple), *[submit(title="Triple", notes="The task asks for three times as much.")] * 3)
    done = pullwright.run("acme/calc", task="double() must triple")
    assert done["status"] == "checked"
    assert done.code == 0

    calls = len(model.requests)
    accepted = api.approve(done["thread"], commit=done["commit"], settings=environ)
    assert accepted.status == "verified"
    assert list(accepted.changed_expectations) == done["proof"]["changed_expectations"]
    assert len(model.requests) == calls

    github.pulls[0]["body"] += "\nA reviewer's note."
    model.play(shell(SOLVE), submit())
    assert pullwright.follow_up(done, "Mend add() too")["status"] == "verified"
    assert "accepted by Asker" in github.pulls[0]["body"]
    assert github.pulls[0]["body"].endswith("A reviewer's note.")
