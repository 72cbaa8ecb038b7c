import asyncio
import contextlib
import sqlite3
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pullwright.core.errors import UsageError
from pullwright.core.text.plain import printable
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.channels import Place, Post, Trigger
from pullwright.core.threads.events import RunFinished, ToolFinished
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import Message, Person, Repository, Request, Result, Thread
from pullwright.store.coordination.locks import Locks
from pullwright.store.database.connecting import connect, upgrade
from pullwright.store.database.schema import metadata
from pullwright.store.database.transactions import Transactions
from pullwright.store.store import Store

ASKED = Request(author=Person(name="A", email="a@example.com"))
SLACK, PULL = (Place(channel=name, key=name, address={}) for name in ("slack", "github"))


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else f"sqlite:///{tmp_path}/store.db"
    engine = connect(sa.make_url(url))
    yield engine
    engine.dispose()


@pytest.fixture
def store(engine, tmp_path):
    return Store(engine, Secrets(["the-operators-secret"]), Locks(tmp_path / "locks"))


@pytest.fixture
async def run(store):
    repository = Repository(forge="local", address="/a", key="/a")
    fields = {"task": "t", "base_branch": "main", "base_commit": "c", "parent": "c", "created_at": datetime.now(UTC)}
    await store.add_thread(Thread(id="t1", repository=repository, **fields))
    return await store.submit("t1", ASKED, [Message(id="m1", text="'; DROP TABLE runs; --")])


def test_the_migrations_give_the_schema(engine):
    with engine.begin() as connection:
        made = MigrationContext.configure(connection).get_current_revision()  # A new database skips them.
        metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        upgrade(connection)
        migrated = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert (compare_metadata(migrated, metadata), migrated.get_current_revision()) == ([], made)


def test_a_newer_database_is_refused(engine):
    with engine.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UsageError, match="newer Pullwright"):
        connect(engine.url)


async def test_events_hold_any_output_and_no_secret(store, run):
    output = printable(b"\xff\xfe\x00 the-operators-secret https://me:pw@host".decode(errors="replace"))
    await store.append(run, ToolFinished(call="1", ok=True, output=output))
    message, finished = (entry.event for entry in await store.history("t1"))
    assert message.text == "'; DROP TABLE runs; --"
    assert finished.output == "\ufffd\ufffd\ufffd [redacted] https://[redacted]@host"


async def test_a_run_finishes_once(store, run):
    for status in ("verified", "failed"):
        await store.finish_run(run, Result(thread="t1", status=status))
    assert [
        entry.event.result.status for entry in await store.history("t1") if isinstance(entry.event, RunFinished)
    ] == ["verified"]
    assert [(thread.id, latest.status) for thread, latest in await store.recent_threads(5)] == [("t1", "verified")]


async def test_the_first_base_result_stays(store):
    for value in (1, 2):
        await store.keep_base_result("key", {"value": value})
    assert await store.base_result("key") == {"value": 1}


def say(store, name, place=PULL):
    request = ASKED.model_copy(update={"served": True, "place": place})
    return store.submit("t1", request, [Message(id=name, text=name, place=place)])


async def posts(store, channel):
    return [Post.model_validate(row.data) for row in await store.outbox.due(channel, (), 100)]


async def test_messages_at_one_instant_share_a_run(store, run):
    await store.finish_run(run, Result(thread="t1", status="answered"))
    runs = await asyncio.gather(*(say(store, f"m-{n}") for n in range(8)))
    assert len({each.id for each in runs}) == 1
    assert [post.kind for post in await posts(store, "github")] == ["status"]


@pytest.mark.parametrize("order", range(6))
async def test_a_message_that_races_the_end_of_a_run_gets_a_run(store, run, order):
    await store.mark_delivered(["m1"])
    both = [say(store, "late"), store.finish_run(run, Result(thread="t1", status="verified"))]
    await asyncio.gather(*(both if order % 2 else reversed(both)))
    [(following, *_)] = await store.unfinished_runs()
    assert following != run.id


async def test_a_run_that_cannot_start_is_not_tried_for_ever(store, run):
    await say(store, "late")
    for _ in range(2):
        await store.finish_run(await store.latest_run("t1"), Result(thread="t1", status="failed"))
    assert await store.unfinished_runs() == []


@pytest.mark.parametrize(("afterwards", "goes_on"), [(False, False), (True, True)])
async def test_stop_covers_the_messages_before_it(store, run, afterwards, goes_on):
    await say(store, "before")
    await store.change("t1", lambda ledger: ledger.stop(Decision(by="Ada"), served=True))
    if afterwards:
        await say(store, "after")
    await store.finish_run(run, Result(thread="t1", status="cancelled"))
    assert bool(await store.unfinished_runs()) == goes_on


async def test_the_origin_and_whoever_asked_hear_the_result_once(store, run):
    await store.update_thread("t1", origin=SLACK, pull_request="https://example.com/a/b/pull/17")
    await say(store, "m2")
    await store.mark_delivered(["m1", "m2"])
    for _ in range(2):
        await store.finish_run(run, Result(thread="t1", status="verified"))
    assert [post.kind for post in await posts(store, "slack")] == ["result"]
    assert [post.kind for post in await posts(store, "github")] == ["status", "result"]
    assert [bool(await store.thread_of_pull_request("/a", number)) for number in (17, 7)] == [True, False]


async def test_a_lane_keeps_its_order_and_holds_up_no_other(store):
    for key, place in (("a", "one"), ("b", "one"), ("c", "two")):
        await store.triggers.add(Trigger(key=key, place=SLACK.model_copy(update={"key": place}), person="p", text=""))
    first, other = await store.triggers.due("slack", (), 10)
    await store.triggers.postpone(first.number, 60)
    assert [row.key for row in await store.triggers.due("slack", (), 10)] == ["c"]
    await store.commit(*(store.triggers.handling(row.number, asker="p", thread="t") for row in (first, other)))
    assert [row.key for row in await store.triggers.due("slack", (), 10)] == ["b"]
    assert (await store.triggers.recent(60, "p", "other"), await store.triggers.handled("a")) == ((2, 0), (True, "t"))


@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
async def test_an_event_waits_for_another_process_off_the_loop_and_the_log_is_flushed(store, run, tmp_path):
    event = ToolFinished(call="1", ok=True, output="x " * 2000)
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db")) as another:
        another.execute("BEGIN IMMEDIATE")
        appending = asyncio.create_task(store.append(run, event))
        await asyncio.sleep(0.1)
        assert not appending.done()
    await appending
    for _ in range(1500):
        await store.append(run, event)
    assert len(await store.history("t1", types=["tool_finished"])) == 1501
    assert (tmp_path / "store.db-wal").stat().st_size < 10 << 20


async def test_a_slow_query_leaves_the_event_loop(engine):
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000) SELECT max(i) FROM n"
    ran = []
    asyncio.get_running_loop().call_soon(ran.append, "meanwhile")
    assert await Transactions(engine).read(sa.text(counting)) == [(300000,)]
    assert ran == ["meanwhile"]
