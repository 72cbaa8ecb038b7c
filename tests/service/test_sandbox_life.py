from pathlib import Path

import pytest

from pullwright.sandboxes import disk
from tests.fakes.model import Held, call, say, shell, submit
from tests.projects import SOLVE
from tests.serving import eventually


@pytest.fixture
def sandboxes(environ):
    return Path(environ["PULLWRIGHT_HOME"], "sandboxes/bubblewrap")


@pytest.mark.parametrize("idle", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_idle_and_orphaned_sandboxes_go_once_their_work_is_saved(service, model, calc, sandboxes, idle):
    service.start(PULLWRIGHT_SANDBOX_IDLE_SECONDS="3600")
    model.play(shell(f"{SOLVE}\ntouch ~/tool"), call("ask", question="Go on?"))
    service.result(thread := service.begin(calc))
    for _ in range(idle - 1):
        service.begin(calc)
    service.settle()
    service.end()
    assert len(list(sandboxes.glob("thread-*"))) == idle
    (sandboxes / f"thread-{thread}/workspace/unsaved.md").write_text("Not in the mirror yet.")
    (sandboxes / f"gates-{thread}-left/workspace").mkdir(parents=True)

    model.play(working := Held(shell("echo alive")), say("Done."), shell("ls . ~"), submit())
    busy = service.start(PULLWRIGHT_SANDBOX_IDLE_SECONDS="0").begin(calc)
    working.wait()
    eventually(lambda: [each.name for each in sandboxes.glob("[gt]*")] == [f"thread-{busy}"])
    working.release()
    service.result(busy)
    service.api("POST", f"/threads/{thread}/messages", {"text": "Yes"})
    assert service.result(thread)["status"] == "verified"
    assert "Your sandbox was removed" in model.heard(2)
    assert ("unsaved.md" in model.heard(3), "tool" in model.heard(3)) == (True, False)


def test_a_sandbox_past_its_cap_fails_its_run_and_keeps_the_work(pullwright, model, calc, sandboxes):
    model.play(
        shell(SOLVE), shell("for n in $(seq 60); do head -c 6M /dev/urandom > $n.bin; sleep 0.2; done; sleep 60")
    )
    done = pullwright.run(calc, PULLWRIGHT_SANDBOX_DISK_MB="40")
    assert (done["status"], "took over 40 MB of disk" in done["summary"]) == ("failed", True)
    assert not list(sandboxes.glob("thread-*"))
    model.play(shell("ls *.bin | wc -l; rm *.bin"), submit())
    assert (pullwright.follow_up(done)["status"], model.heard().split()[0] in "12") == ("verified", True)


async def test_of_two_sandboxes_on_a_full_disk_the_one_that_writes_is_ended(open_sandbox, monkeypatch):
    quiet, writing = await open_sandbox("quiet"), await open_sandbox("writing")
    monkeypatch.setattr(disk, "is_nearly_full", lambda _: True)
    with pytest.raises(disk.DiskFull, match="nearly full"):
        await writing.run("for n in $(seq 40); do head -c 15M /dev/zero > ~/$n; sleep 0.3; done", timeout=60)
    assert (await quiet.run("true", timeout=30)).ok
