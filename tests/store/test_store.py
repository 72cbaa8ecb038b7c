from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pullwright.core.errors import UsageError
from pullwright.core.events import RunFinished, ToolFinished
from pullwright.core.secrets import Secrets
from pullwright.core.text import printable
from pullwright.core.threads import Person, Repository, Request, Result, Thread
from pullwright.store.database import connect
from pullwright.store.schema import metadata
from pullwright.store.store import Store


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else f"sqlite:///{tmp_path}/store.db"
    engine = connect(sa.make_url(url))
    yield engine
    engine.dispose()


@pytest.fixture
def store(engine):
    return Store(engine, Secrets(["the-operators-secret"]))


@pytest.fixture
async def run(store):
    repository = Repository(forge="local", address="/a", key="/a")
    fields = {"task": "t", "base_branch": "main", "base_commit": "c", "parent": "c", "created_at": datetime.now(UTC)}
    await store.add_thread(Thread(id="t1", repository=repository, **fields))
    return await store.add_run("t1", Request(author=Person(name="A", email="a@example.com")), "'; DROP TABLE runs; --")


def test_the_migrations_give_the_schema(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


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
