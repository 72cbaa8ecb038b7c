"""DBOS's records of runs' steps, for those who copy or remove them. DBOS itself has no way to export a workflow."""

from collections.abc import Callable, Collection, Iterable, Iterator

import sqlalchemy as sa

from pullwright.store.database import beside
from pullwright.store.rows import Values, read_rows, reflect, write_rows

TABLES = ("workflow_status", "workflow_input", "workflow_output", "operation_outputs")  # all that our workflows use
_AT_ONCE = 500


def make_tables(database: sa.URL) -> None:
    from dbos import DBOS

    DBOS.migrate(beside(database, "workflows").render_as_string(hide_password=False))


class StepRecords:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection, schema = connection, None if connection.dialect.name == "sqlite" else "dbos"
        exists = sa.inspect(connection).has_table
        self._tables = {name: reflect(connection, name, schema) for name in TABLES if exists(name, schema)}

    def read(self, name: str, run_ids: Collection[str]) -> Iterator[Values]:
        if (table := self._tables.get(name)) is not None:
            for where in _among(table, run_ids):
                yield from read_rows(self._connection, table, where)

    def write(self, rows: Callable[[str], Iterable[Values]]) -> None:
        """They replace what an interrupted restore may have left."""
        self.remove([row["workflow_uuid"] for row in rows(TABLES[0])])
        for name, table in self._tables.items():
            write_rows(self._connection, table, rows(name))

    def remove(self, run_ids: Collection[str]) -> None:
        for table in self._tables.values():
            for where in _among(table, run_ids):
                self._connection.execute(table.delete().where(where))


def _among(table: sa.Table, run_ids: Collection[str]) -> Iterator[sa.ColumnElement[bool]]:
    ids = list(run_ids)
    return (table.c.workflow_uuid.in_(ids[start : start + _AT_ONCE]) for start in range(0, len(ids), _AT_ONCE))
