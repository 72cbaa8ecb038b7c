"""Starts DBOS on our database. Each run is one DBOS workflow."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, Serializer, WorkflowStatus

from pullwright.store.database.connecting import connect_arguments
from pullwright.store.store import Store

APPLICATION = "pullwright"
WORKFLOW = "run"
# Raise it when the order of a workflow's steps changes. Unfinished runs then start again from their first step, with
# their work and their conversation.
VERSION = "change-2"
DELETED_AT_ONCE = 500

Workflow = Callable[[str], Coroutine[Any, Any, None]]


class JsonSerializer(Serializer):
    """Unlike DBOS's own, it escapes what is not ASCII, so a file name that is not UTF-8 can be stored."""

    def name(self) -> str:
        return "json"

    def serialize(self, data: Any) -> str:
        return json.dumps(data, default=repr)

    def deserialize(self, serialized_data: str) -> Any:
        return json.loads(serialized_data)


def workflow_id(run_id: str) -> str:
    return f"{run_id}-{VERSION}"


def has_ended(workflow: WorkflowStatus) -> bool:
    return workflow.status not in ("ENQUEUED", "PENDING")


async def create_tables(store: Store, database: sa.URL) -> None:
    async with store.leases.hold("migrations"):
        await asyncio.to_thread(DBOS.migrate, database.render_as_string(hide_password=False))


@contextlib.asynccontextmanager
async def launched(
    store: Store, database: sa.URL, body: Callable[[str], Awaitable[None]], queues: Sequence[str]
) -> AsyncIterator[Workflow]:
    """The workflow calls `body` with a run's id. This process takes work from `queues` alone."""
    on_postgres: DBOSConfig = {"sys_db_pool_size": 5, "db_engine_kwargs": {"connect_args": connect_arguments()}}
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": database.render_as_string(hide_password=False),
            "application_version": VERSION,
            "executor_id": store.leases.process,
            "serializer": JsonSerializer(),
            "run_migrations": False,
            "log_level": "ERROR",
            "notification_listener_polling_interval_sec": 0.05,  # Shutting down waits for one interval.
            **(on_postgres if store.is_shared else {}),
        }
    )

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # `CrashLimit` has the limit.
    async def workflow(run_id: str) -> None:
        await body(run_id)

    try:
        DBOS.listen_queues(list(queues))
        DBOS.launch()
        yield workflow
    finally:
        DBOS.destroy(destroy_registry=True)
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())  # DBOS has shut its own down.


async def stored_workflows() -> list[WorkflowStatus]:
    return await DBOS.list_workflows_async(load_input=False, load_output=False)


async def delete_needless(workflows: Sequence[WorkflowStatus], unfinished_runs: set[str], alive: set[str]) -> None:
    """Only an unfinished run of this version is replayed. Read `workflows` before the runs and the live processes."""
    needed = set(map(workflow_id, unfinished_runs))
    needless = [
        each.workflow_id
        for each in workflows
        if has_ended(each) or (each.workflow_id not in needed and each.executor_id not in alive)
    ]
    for start in range(0, len(needless), DELETED_AT_ONCE):
        await DBOS.delete_workflows_async(needless[start : start + DELETED_AT_ONCE])
