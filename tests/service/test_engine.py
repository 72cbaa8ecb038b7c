"""The queue, messages during a run, and the end of the process."""

import os
import signal
from pathlib import Path

import pytest

from tests.conftest import unique_sleep
from tests.fakes.model import Held, say, shell, submit
from tests.projects import CALC, SOLVE, branches, create, git
from tests.serving import eventually

pytestmark = pytest.mark.usefixtures("either_database")
NOTES = shell("echo Notes >> NOTES.md"), submit("docs", "Add notes")


def statuses(service):
    return sorted(each["status"] for each in service.threads())


def test_threads_run_side_by_side_up_to_the_limit(service, model, calc):
    model.otherwise = held = Held(say("Done."))
    service.start(PULLWRIGHT_MAX_RUNS="2")
    threads = [service.begin(calc) for _ in range(4)]
    eventually(lambda: len(model.requests) == 2)
    assert statuses(service) == ["queued", "queued", "running", "running"]
    service.api("POST", f"/threads/{threads[3]}/cancel")
    assert service.result(threads[3])["status"] == "cancelled"
    held.release()
    service.settle()
    assert (statuses(service), len(model.requests)) == (["answered"] * 3 + ["cancelled"], 3)


def test_a_message_reaches_the_next_call_once_even_across_a_kill(service, model, calc):
    first, second = Held(shell("echo one")), Held(say("This reply is lost."))
    model.play(first, second, shell("echo two"))
    thread = service.start().begin(calc)
    first.wait()
    service.tell(thread, "also-this")
    first.release()
    second.wait()
    service.end()
    second.release()

    assert service.start().result(thread)["status"] == "answered"
    service.settle()
    assert [model.conversation(n).count("also-this") for n in range(len(model.requests))] == [0, 1, 1, 1]


def test_a_message_during_the_gates_is_heard_before_anything_is_published(service, model, tmp_path):
    sleep, running = unique_sleep()
    check = f"[checks]\ntest = 'grep -q better NOTES.md || timeout 3 {sleep}; python -m pytest -q'\n"
    repo = create(tmp_path / "slow", CALC | {".pullwright.toml": check, "NOTES.md": "better\n"})
    model.play(shell("echo worse > NOTES.md"), submit("docs"), shell("echo better still > NOTES.md"), submit("docs"))
    thread = service.start().begin(repo)
    eventually(running)
    service.tell(thread, "not-like-that")
    result = service.result(thread)
    assert [model.conversation(n).count("not-like-that") for n in range(len(model.requests))] == [0, 0, 1, 1]
    assert git(repo, "show", f"{result['branch']}:NOTES.md") == "better still"
    assert git(repo, "rev-list", "--count", f"main..{result['branch']}") == "1"


def test_a_message_during_publishing_starts_the_next_run(service, model, github, hosted):
    def interrupting(request, proceed):
        if request.method == "POST" and request.path.endswith("/pulls"):
            service.tell(thread, "one-more-thing")
        return proceed()

    github.intercept = interrupting
    model.play(*NOTES, *NOTES)
    thread = service.start().begin("acme/calc")
    service.settle()
    assert [model.conversation(n).count("one-more-thing") for n in range(len(model.requests))] == [0, 0, 1, 1]
    assert (git(hosted, "rev-list", "--count", "main..feature/add-notes"), len(github.pulls)) == ("2", 1)


def test_sigterm_lets_a_run_end_and_leaves_the_rest_for_the_next_start(service, model, calc):
    sleep, running = unique_sleep()
    model.play(shell(sleep), held := Held(say("In time.")))
    long = service.start(PULLWRIGHT_DRAIN_SECONDS="4").begin(calc)
    eventually(running)
    short = service.begin(calc)
    held.wait()
    service.process.terminate()
    eventually(lambda: service.http.get("/health").json()["status"] == "draining")
    late = service.begin(calc)
    held.release()
    assert service.result(short)["status"] == "answered"
    service.process.join(30)
    assert (service.process.exitcode, running(), len(model.requests)) == (0, 0, 2)

    service.start()
    assert [service.result(each)["status"] for each in (long, late)] == ["answered"] * 2
    assert any("outcome is unknown" in model.conversation(n) for n in (2, 3))
    assert service.end(signal.SIGINT) == 0


@pytest.mark.slow
def test_the_terminal_works_beside_the_service(service, model, calc, pullwright, environ):
    model.play(held := Held(say("Too late.")), shell(SOLVE), submit())
    served = service.start().begin(calc)
    held.wait()
    done = pullwright.run(calc)
    assert (done["status"], branches(calc)) == ("verified", ["bug/make-add-add", "main"])
    assert pullwright.follow_up(served).code == 2
    if "PULLWRIGHT_DATABASE_URL" not in environ:
        second = pullwright.wait(pullwright.start("serve", "--port", "0"))
        assert (second.code, "already running" in second.err) == (2, True)
    assert "is cancelled" in pullwright("cancel", served).out
    held.release()

    service.tell(done["thread"], "And now?")
    assert service.result(done["thread"])["status"] == "answered"
    assert "add() subtracts" in model.conversation()


def test_a_port_that_is_taken_and_a_missing_key_are_named(service, model, calc, pullwright, tmp_path):
    service.start(ANTHROPIC_API_KEY="")
    assert "Runs will fail: No model key is set" in service.log
    assert "No model key is set" in service.result(service.begin(calc))["summary"]
    other = pullwright.wait(pullwright.start("serve", "--port", service.port, PULLWRIGHT_HOME=str(tmp_path / "other")))
    assert (other.code, "Address already in use. Give another" in other.err) == (2, True)


@pytest.mark.slow
def test_a_mention_with_a_null_byte_outlasts_a_kill(service, model, slack, github, hosted):
    model.play(held := Held(say("Lost.")), *NOTES)
    asked = slack.say("<@UBOT> write notes \0")
    service.start(PULLWRIGHT_DEFAULT_REPO="acme/calc").send(slack.event(asked))
    held.wait()
    service.end()
    held.release()
    service.start()
    eventually(lambda: github.pulls and github.pulls[0]["html_url"] in slack.ours(asked)[-1])
    assert len(slack.ours(asked)) == 2


@pytest.mark.slow
def test_sigterm_to_every_process_of_the_service_fails_no_run(service, model, calc):
    sleep, running = unique_sleep()
    model.play(shell(sleep))
    thread = service.start(PULLWRIGHT_DRAIN_SECONDS="2").begin(calc)
    eventually(running)
    pid = service.process.pid
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        os.kill(int(child), signal.SIGTERM)
    assert service.end(signal.SIGTERM) == 0
    assert service.start().result(thread)["status"] == "answered"
