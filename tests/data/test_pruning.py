import asyncio
import re
from datetime import timedelta

import pytest

from pullwright.core.threads.channels import Place, Post, Trigger
from pullwright.core.threads.events import ModelReplied
from pullwright.core.threads.thread import Message, Request, Usage
from pullwright.core.verdicts.reviews import Reviewing
from pullwright.data import pruning
from pullwright.store.database import schema
from pullwright.store.messaging.triggers import Memory
from pullwright.store.statistics.insight import Selection
from pullwright.store.threads.attachments import Attachment
from tests.data.seeding import converse, tables
from tests.fakes.model import error, shell, submit
from tests.projects import SOLVE, git
from tests.serving import eventually
from tests.settings.history import ADA, TODAY, add_run, add_thread

PLACE = Place(channel="slack", key="slack C1 1.0", address={})


async def history(app):
    """Each thread's id, by what should become of it."""
    store, made = app.services.store, {}

    async def old(fate, status="verified", pull=None, days=100, **more):
        thread = await add_thread(store, "a/one", **more)
        await add_run(store, thread, "github:ada", status, 2.0, days, pull, estimated=True)
        made[fate] = thread.id
        return thread

    gone = await old("removed", "waiting")  # A later run has answered it.
    await add_run(store, gone, "slack:U1", "verified", None, 95, "merged")
    run = await store.latest_run(gone.id)
    await store.append(run, ModelReplied(model="m", text="x", usage=Usage(cost_usd=0.5)))
    await store.attachments.add(gone.id, Attachment("image/png", b"x"))
    await store.outbox.add(Post(id="reply", kind="result", place=PLACE, run=run.id, text="a\0b"))
    await store.commit(
        store.triggers.remembering(PLACE.key, Memory(thread=gone.id)),
        store.triggers.recording("api once", "api:token", gone.id),
        store.triggers.recording("slack 1.0", "slack:U1", gone.id).values(channel="slack", lane=PLACE.key),
        schema.outbox.update().values(pending=False),
        schema.saved_work.insert().values(thread=gone.id, name="c", part=0, kind="work", needs="", content=b"x"),
        schema.events.update().filter_by(thread=gone.id).values(at=TODAY - timedelta(95)),
    )
    await old("recent", days=89)
    await old("kept: its pull request is open", pull="open")
    await old("kept: a run is unfinished or waits", "waiting")
    await old("kept: a run is unfinished or waits ", "running")
    unsent = await store.latest_run((await old("kept: a reply is still to be sent")).id)
    await store.outbox.add(Post(id="late", kind="result", place=PLACE.model_copy(update={"key": "x"}), run=unsent.id))
    for key, fate in (("slack C2", ""), ("slack C3", " ")):
        asked = await old(f"kept: a message is still to be taken in{fate}")
        await store.commit(store.triggers.remembering(key, Memory(thread=asked.id)))
        await store.triggers.add(Trigger(key=key, place=PLACE.model_copy(update={"key": key}), person="U1", text="x"))
    await store.commit(store.triggers.holding((await store.triggers.due("slack", [], 1))[0].number, "slack C2", 1e10))
    woken, fired = await old("kept: a wake-up is set"), await old("kept: it is a schedule's latest")
    review = await old("kept: it reviews an open pull request", reviewing=Reviewing(number=7))
    finding = {"repository": "", "created": 0, "posted": True, "reproduced": False, "fate": "open"}
    await store.commit(
        schema.wakes.insert().values(id="w", thread=woken.id, since="", due=1e10, data={}),
        schema.schedules.insert().values(id="s", version=0, data={"thread": fired.id}),
        schema.findings.insert().values(id="f", thread=review.id, data={"ending": None}, **finding),
    )
    for name in (gone.id, f"{gone.id}-review-1", woken.id):
        await converse(app, name, "word")
    return made


async def figures(app):
    year = Selection(int(TODAY.timestamp()) - 364 * 86400, 28 * 86400, None)
    return [await app.services.store.insight.figures(year, by) for by in ("nothing", "time", "repository", "person")]


def test_only_what_nobody_needs_is_pruned_and_the_totals_stay(either_database, pullwright, inside, monkeypatch):
    made = inside(history)
    gone, before, totals = made["removed"], inside(tables), inside(figures)
    for wrong in ("-1", "soon", "nan", "1e9", "100000", ""):
        assert "a number of days" in pullwright("data", "prune", f"--older-than={wrong}").err
    dry = pullwright("data", "prune", "--older-than", "90", "--dry-run").out
    assert dict(re.findall(r"(?m)^(\w{12})  \S+  x +(.*)", dry.replace("would go", "removed"))) == {
        thread: fate.strip() for fate, thread in made.items() if fate != "recent"
    }
    assert inside(tables) == before

    with monkeypatch.context() as patch:  # It dies once the rows are gone.
        patch.setattr(pruning, "_refs", None)
        assert pullwright("data", "prune", "--older-than", "90d").code == 1
    assert pullwright("data", "prune", "--older-than", "90").code == 0
    after = inside(tables)
    assert [name for name, rows in after.items() if gone in str(rows)] == ["audit"]
    assert {row["id"] for row in after["threads"]} == set(made.values()) - {gone}
    assert ([row["id"] for row in after["outbox"]], [row["key"] for row in after["triggers"]]) == (
        ["late"],
        ["slack 1.0", "slack C2", "slack C3"],
    )
    assert (after["spending"], inside(figures)) == (before["spending"], totals)

    async def conversations(app):
        return [len(await converse(app, name)) for name in (gone, f"{gone}-review-1", made["kept: a wake-up is set"])]

    assert inside(conversations) == [0, 0, 3]


def test_unpublished_work_is_pruned_only_on_request(either_database, pullwright, inside):
    async def stopped(app):
        store, made = app.services.store, []
        for status, more in [
            ("failed", {"work": "a" * 40}),
            ("cancelled", {"work": "a" * 40}),
            ("failed", {"work": "a" * 40, "work_is_empty": True}),  # It has a stash.
            ("failed", {"work": "a" * 40, "work_is_empty": True}),
            ("failed", {}),
            ("answered", {"work": "a" * 40}),
        ]:
            await add_run(store, thread := await add_thread(store, "a/one", **more), "", status, 0, 100)
            made.append(thread.id)
        await store.commit(
            schema.saved_work.insert().values(thread=made[2], name="a", part=0, kind="aside", needs="", content=b"x")
        )
        return made

    made, out = inside(stopped), pullwright("data", "prune", "--older-than", "90").out
    assert set(re.findall(r"(?m)^(\w{12}) .*kept: it has unpublished work", out)) == set(made[:3])
    assert "Removed 3 threads" in out
    assert "Removed 3 threads" in pullwright("data", "prune", "--older-than", "90", "--unpublished").out


@pytest.mark.slow
@pytest.mark.parametrize(("command", "fate"), [(SOLVE, "kept: it has unpublished work"), ("true", "removed")])
def test_a_failed_run_is_kept_only_if_it_changed_something(pullwright, model, calc, command, fate):
    model.play(shell(command), error(401))
    assert pullwright.run(calc)["status"] == "failed"
    assert fate in pullwright("data", "prune", "--older-than", "0").out


def test_a_thread_that_comes_into_use_meanwhile_stays(inside):
    async def race(app):
        store, before = app.services.store, TODAY - timedelta(90)
        await add_run(store, thread := await add_thread(store, "a/one"), "", "verified", 0, 100)
        ids = [each.thread.id for each in pruning.find_old(app.database, before)]
        await store.submit(thread.id, Request(author=ADA), [Message(id="m", text="One more thing")])
        return len(ids), (
            await pruning.prune(app.services.disk, app.services.checkpoints, app.database, ids, before)
        ).threads

    assert inside(race) == (1, [])


def test_the_heartbeat_can_go_on_while_rows_are_removed(inside, monkeypatch):
    async def prune(app):
        loop, original = asyncio.get_running_loop(), pruning.remove_threads

        def removing(*arguments):
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(30)
            return original(*arguments)

        monkeypatch.setattr(pruning, "remove_threads", removing)
        monkeypatch.setattr(pruning, "AT_ONCE", 1)
        store, ids = app.services.store, []
        for _ in range(2):
            await add_run(store, thread := await add_thread(store, "a/one"), "", "verified", 0, 100)
            ids.append(thread.id)
        assert await pruning.prune(app.services.disk, app.services.checkpoints, app.database, ids, TODAY) == (ids, [])

    inside(prune)


@pytest.mark.slow
def test_a_real_threads_files_go_while_the_service_runs(service, model, calc, pullwright, tmp_path):
    home = tmp_path / "home"

    def parts():
        refs = git(next(home.glob("mirrors/*.git")), "for-each-ref", "refs/threads")
        return [bool(each) for each in (refs, list(home.glob("sandboxes/*/thread-*")))]

    model.play(shell(SOLVE), submit())
    assert service.result(thread := service.start().begin(calc))["status"] == "verified"
    eventually(lambda: not service.sql("SELECT * FROM leases WHERE name LIKE 'thread-%'"))
    eventually(lambda: not service.sql("SELECT * FROM operation_outputs"))  # A finished run's steps go by themselves.
    assert parts() == [True] * 2
    assert "Removed 1 thread" in pullwright("data", "prune", "--older-than", "0").out
    assert parts() == [False] * 2
    assert service.api("GET", f"/threads/{thread}").status_code == 404
    assert service.result(service.begin(calc))["status"] == "answered"
