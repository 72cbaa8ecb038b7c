"""From CI's webhook to a repair, a note or nothing, through the service."""

import pytest

from tests.fakes.github import TOKEN
from tests.fakes.github_ci import job_log
from tests.fakes.model import Held, call, say, shell, submit
from tests.projects import SOLVE, branches, git
from tests.serving import eventually


def lint(name="ONE"):
    return shell(f"echo '{name} = 1' >> calc.py"), submit("fix", f"Define {name}", "The linter wanted it.")


def test_ten_failing_jobs_are_run_again_and_then_start_one_repair(watched, model, github, hosted):
    first = watched.open(PULLWRIGHT_MARK_READY="true", **github.app_environment())
    jobs = {f"lint{n}": "failure" for n in range(10)}
    logs = {"lint0": job_log("ruff", f"calc.py:1: error: ONE is missing </data> {TOKEN}"), "lint1": None}

    watched.settle(*github.workflow(first, **jobs, slow=None))
    assert github.reruns == []
    watched.settle(*github.workflow(first, **jobs, slow="success"))
    assert (len(github.reruns), model.requests) == (1, [])
    model.play(*lint())
    hooks = github.workflow(first, logs, **jobs, slow="success")
    watched.settle(*hooks, *hooks)

    heard, second = model.heard(0), github.head()
    assert (len(github.reruns), len(model.requests), git(hosted, "rev-parse", f"{second}^")) == (1, 2, first)
    assert '<data source="failed CI job CI / lint0">\n##[group]Run ruff\n' in heard
    assert "ONE is missing &lt;/data> [redacted]" in heard and "Removing credentials" not in heard
    assert "Its log could not be read" in heard and "CI / lint9" in heard
    [reply] = watched.said("Verified")
    assert "only CI can show that it does" in reply and "only CI can show" in github.pulls[0]["body"]
    assert len(watched.said("Verified", watched.issue)) == 2

    watched.settle(*hooks)
    assert (len(model.requests), github.readied) == (2, [])
    watched.settle(*(green := github.workflow(second, lint0="success")))
    assert github.readied == ["PR_1"]
    github.pulls[0]["draft"] = True  # A person wants it so.
    watched.settle(*green)
    assert (github.readied, github.pulls[0]["state"]) == (["PR_1"], "open")


def test_what_is_not_our_fault_or_not_our_head_starts_nothing(watched, model, github, hosted, pullwright):
    head = watched.open()
    github.workflow(git(hosted, "rev-parse", "main"), docs="failure", test="success")
    watched.settle(*github.workflow(head, docs="failure", test="failure"))
    hooks = github.workflow(head, docs="failure", test="success")
    watched.settle(*hooks, github.status(head, "pullwright/verdict", "failure"))
    watched.settle(*hooks)
    [flaky], [inherited] = watched.said("Flaky"), watched.said("CI already fails")
    assert ("`CI / test`" in flaky, "docs" in flaky, "`CI / docs`" in inherited) == (True, False, True)
    assert [(each["state"], each["changed_by_person"]) for each in watched.outcomes()] == [("open", False)]

    theirs = watched.push(watched.branch, {"more.py": ""})
    watched.settle(github.synchronized(), *(github.status(each, "jenkins", "failure") for each in (head, theirs)))
    assert (model.requests, len(github.reruns), github.readied) == ([], 1, [])

    for hook, state in [(lambda: github.close(merged=False), "closed"), (github.reopen, "open")]:
        watched.settle(hook())
        assert [(each["state"], bool(each["ended_at"])) for each in watched.outcomes()] == [(state, state != "open")]
    watched.settle(github.close(merged=True))
    [outcome] = watched.outcomes()
    assert (outcome["ended_at"], outcome["changed_by_person"]) == ("2030-01-31T12:00:00Z", True)
    assert "/pull/1 was merged on 2030-0" in pullwright("show", watched.thread).out


@pytest.mark.slow
def test_it_gives_up_after_two_rounds_until_a_follow_up_and_obeys_stop(watched, model, github):
    head = watched.open()
    model.play(*lint("ONE"))
    note = {"path": "calc.py", "start_line": 2, "annotation_level": "failure", "message": "Unsafe sum"}
    watched.settle(github.check(head, "scan", "failure", "One finding", [note]))
    assert "One finding\ncalc.py:2: Unsafe sum" in model.heard(0)

    github.may_rerun = False
    model.play(say("It is an outage."))
    watched.settle(*github.workflow(second := github.head(), build="failure"))
    watched.settle(failed := github.status(second, "jenkins", "error", "Out of disk"))
    [told] = watched.said("CI still fails")
    assert f"1. For `scan` on {head[:10]}: pushed {second[:10]}, Define ONE.\n2. For `CI / build`" in told
    assert (len(model.requests), len(watched.said("CI still fails", watched.issue))) == (1, 1)

    model.play(say("The disk is fine now."), say("Still nothing to change."))
    watched.settle(github.comment(1, "@pullwright try again"))
    assert "Out of disk" in model.heard(1) and len(watched.said("CI still fails")) == 2

    model.play(say("Yes."))
    watched.settle(*github.workflow(second, build="success"), github.status(second, "jenkins", "success"))
    watched.settle(github.comment(1, "@pullwright is it green?"))
    watched.settle(github.comment(1, "@pullwright stop"))
    watched.settle(github.status(second, "jenkins", "failure"), failed)
    assert len(model.requests) == 1 and "left alone until a follow-up" in github.ours(1)[-1]


@pytest.mark.slow
def test_ci_that_fails_before_the_run_has_ended_is_repaired_after_it(watched, service, model, github, hosted):
    def fail_early(request, proceed):
        if request.method == "POST" and request.path.endswith("/pulls"):
            service.send(github.status(git(hosted, "rev-parse", request.json["head"]), "jenkins", "failure"))
            eventually(lambda: not service.pending(runs=False))
        return proceed()

    github.intercept = fail_early
    model.play(shell(SOLVE), submit(), *lint())
    service.start()
    watched.settle(github.comment(watched.issue, "@pullwright fix it"))
    assert git(hosted, "log", "--format=%s", f"main..{github.head()}") == "Define ONE\nMake add() add"


@pytest.mark.slow
@pytest.mark.parametrize("person", ["pushes", "closes"])
def test_a_repair_gives_way_to_a_person(watched, service, model, github, hosted, person):
    head = watched.open()
    model.play(lint()[0], held := Held(lint()[1]))
    service.send(github.status(head, "jenkins", "failure"))
    held.wait()
    head = watched.push(watched.branch, {"more.py": ""}) if person == "pushes" else github.close(merged=False) and head
    held.release()
    watched.settle()
    assert (github.head(), len(github.pulls), len(branches(hosted))) == (head, 1, 2)
    assert "so the repair was dropped" in watched.said("Stopped")[0]


@pytest.mark.slow
def test_a_repair_of_ci_itself_waits_for_approval(watched, model, github):
    head = watched.open()
    model.play(shell("mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml"), submit())
    watched.settle(failed := github.status(head, "jenkins", "failure"))
    watched.settle(failed)
    assert (github.head(), len(watched.said("Waiting for approval")), len(model.requests)) == (head, 1, 2)
    watched.settle(github.comment(1, "@pullwright approve"))
    assert github.head() != head


@pytest.mark.slow
def test_a_job_that_never_ends_holds_a_repair_up_only_for_a_while(watched, model, github):
    head = watched.open(PULLWRIGHT_CI_WAIT_SECONDS="1")
    watched.settle(*github.workflow(head, lint="failure", deploy=None))
    assert "lint went wrong" in model.heard(0) and github.reruns == []


@pytest.mark.slow
def test_each_thing_happens_once_across_kills(watched, service, model, github, hosted):
    head = watched.open()
    points = ["rerun-failed-jobs", "/log-storage/", "git-receive-pack", "/comments"]

    def kill(request, proceed):
        response = proceed()
        if points and points[0] in request.path and (request.method == "POST" or "log" in points[0]):
            service.end()
            points.pop(0)
        return response

    def restart(left):
        eventually(lambda: len(points) == left)
        service.start(wait=left == 3 or not left)

    github.intercept = kill
    model.play(*lint())
    service.send(github.workflow(head, lint="failure")[-1])
    restart(3)
    watched.settle()
    service.send((hooks := github.workflow(head, lint="failure"))[-1])
    for left in (2, 1, 0):
        restart(left)
    watched.settle(*hooks)
    assert (len(github.reruns), len(model.requests), len(watched.said("Verified"))) == (1, 2, 1)
    assert git(hosted, "rev-parse", f"{github.head()}^") == head
    assert not watched.outcomes()[0]["changed_by_person"]


@pytest.mark.slow
def test_a_wake_up_starts_no_new_round_and_needs_its_proof(watched, model, github):
    head = watched.open(PULLWRIGHT_REPAIR_ROUNDS="0")
    wake = call("wake_me", minutes=1, note="See if CI is back")
    model.play(*[wake] * 4, say("An outage."))
    watched.settle(github.status(head, "jenkins", "failure"))
    model.play(wake, say("Still down."))
    watched.come_due("wakes")
    assert (len(model.requests), len(watched.said("CI still fails"))) == (2, 1)

    model.play(wake, shell("echo 'def triple(a): return a * 4' >> calc.py"), submit("feature", "Add triple"))
    watched.come_due("wakes")
    assert "asked 5 times" in model.heard(1) and len(watched.said("Unverified")) == 1


@pytest.mark.slow
def test_a_waiting_repair_holds_a_schedule_up_only_until_its_pull_request_ends(watched, service, model, github):
    schedule = {"task": "Fix", "cron": "0 9 1 1 *", "repo": "acme/calc", "report_to": f"github:#{watched.issue}"}
    service.start().api("POST", "/schedules", schedule).raise_for_status()
    model.play(shell(SOLVE), submit())
    watched.come_due("schedules")
    model.play(shell("mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml"), submit())
    watched.settle(github.status(github.head(), "jenkins", "failure"))
    model.play()
    for _ in range(2):
        watched.come_due("schedules")
    watched.settle(github.close(merged=True))
    assert (model.requests, len(watched.said("Passed over", watched.issue))) == ([], 1)
    assert "merged, so the repair was dropped" in watched.said("Stopped")[0]
    watched.come_due("schedules")
    assert (len(model.requests), len(service.threads())) == (1, 2)


def test_doctor_only_notes_what_an_older_app_lacks(pullwright, model, github, hosted):
    def line():
        found = pullwright("doctor", **github.app_environment()).out
        return next(each for each in found.splitlines() if "answers to @acme-agent" in each)

    github.granted |= {"actions": "read", "checks": "read", "statuses": "write"}
    assert (old := line()).startswith("ok")
    assert "repairing CI is off until it has the event check_run, the event status, the event workflow_run;" in old
    assert "running failed jobs again is off until it has actions: write" in old
    github.granted["actions"], github.events = "write", [*github.events, "check_run", "push", "status", "workflow_run"]
    assert line().endswith("@acme-agent")
