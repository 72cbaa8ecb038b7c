"""Which processes are alive. Removing a process's row ends all its leases at once.

One that shares our home is dead as soon as its file lock is free. With Postgres, so is any whose heartbeats stop.
"""

import functools
import time
from typing import Literal, NamedTuple

import sqlalchemy as sa

from pullwright.store.coordination.locks import Locks
from pullwright.store.database import schema
from pullwright.store.database.connecting import client_name
from pullwright.store.database.transactions import Transactions

BEAT_SECONDS = 1.5
TRUSTED_SECONDS = 10  # after a beat. It ends early enough for a request that has just been sent to land.
SILENT_SECONDS = 15
STEADY_SECONDS = 6

Role = Literal["terminal", "receiver", "worker", "unhealthy"]  # An unhealthy worker lacks a key or disk space.
_ROWS = schema.processes.c
# Missed heartbeats count only from the database's last start, because no worker could write one while it was down.
_SERVER_STARTED = sa.cast(sa.extract("epoch", sa.func.pg_postmaster_start_time()), sa.Double)
_DISCONNECT = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE application_name = :client AND usename = current_user AND datname = current_database()"
)


class Process(NamedTuple):
    id: str
    role: Role
    disk: str


def _clock() -> float:
    """Unlike `time.monotonic`, it counts the time for which the machine slept."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Membership:
    """This process's row. Its methods block."""

    def __init__(self, database: Transactions, locks: Locks, process: Process) -> None:
        self._database, self._locks, self.id = database, locks, process.id
        self._sign, self._heard = locks.leave_sign(_sign(self.id)), _clock()
        self._unsteady_until = 0.0
        row = process._asdict() | {"client": client_name(), "seen": database.now()}
        joining = database.insert(schema.processes).values(row).on_conflict_do_update(index_elements=["id"], set_=row)
        try:
            database.transact(lambda connection: connection.execute(joining))
        except BaseException:
            self.close()
            raise

    @property
    def trusted(self) -> bool:
        """Whether no other process can have taken us for dead."""
        return self._database.is_sqlite or _clock() - self._heard < TRUSTED_SECONDS

    @property
    def steady(self) -> bool:
        """Whether it may declare others dead. An outage that made it miss heartbeats may have hit them too."""
        return self._unsteady_until < _clock() < self._heard + STEADY_SECONDS

    def beat(self) -> bool:
        """False once another has taken it for dead."""
        if self._database.is_sqlite:
            with self._database.engine.connect() as connection:
                return bool(connection.execute(schema.processes.select().filter_by(id=self.id)).first())
        started, beat = _clock(), schema.processes.update().filter_by(id=self.id).values(seen=self._database.now())
        if found := bool(self._database.transact(lambda connection: connection.execute(beat).rowcount)):
            if _clock() - self._heard > STEADY_SECONDS:
                self._unsteady_until = _clock() + STEADY_SECONDS
            self._heard = started
        return found

    def change_role(self, role: Role) -> None:
        change = schema.processes.update().filter_by(id=self.id).values(role=role)
        self._database.transact(lambda connection: connection.execute(change))

    def leave(self) -> None:
        try:
            self._database.transact(lambda each: each.execute(schema.processes.delete().filter_by(id=self.id)))
            self.close()
        finally:
            self._sign.close()  # Otherwise it stays, and tells the next process here that this one has ended.

    def close(self) -> None:
        self._locks.remove_sign(_sign(self.id))
        self._sign.close()


def reap(database: Transactions, locks: Locks, *, only: str | None, silent_too: bool) -> list[str]:
    """Remove the dead, and return their ids. It blocks."""
    silent: sa.ColumnElement[bool] = sa.false()
    if silent_too and not database.is_sqlite:
        silent = sa.func.greatest(_ROWS.seen, _SERVER_STARTED) < database.now() - SILENT_SECONDS
    query = sa.select(_ROWS.id, _ROWS.client, silent.label("silent"))
    with database.engine.connect() as connection:
        rows = connection.execute(query.filter_by(id=only) if only else query).all()

    def remove(connection: sa.Connection, process: str, client: str, ended: bool) -> int:
        if not database.is_sqlite:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '2s'")
            if client != client_name():
                connection.execute(_DISCONNECT, {"client": client})
        return connection.execute(schema.processes.delete().filter_by(id=process).where(silent | ended)).rowcount

    reaped = []
    for process, client, is_silent in rows:
        lives = locks.lives(_sign(process))
        ended = lives is False or (lives is None and database.is_sqlite)
        if ended or is_silent:
            try:
                if database.transact(functools.partial(remove, process=process, client=client, ended=ended)):
                    reaped.append(process)
            except sa.exc.OperationalError as error:
                if not is_locked(error):
                    raise
                continue  # The process that was removing this row has frozen, and will be removed itself.
            if ended:
                locks.remove_sign(_sign(process))
    return reaped


def is_locked(error: sa.exc.SQLAlchemyError) -> bool:
    return getattr(getattr(error, "orig", None), "sqlstate", "") == "55P03"


def _sign(process: str) -> str:
    return f"process-{process}"
