"""Adds up runs and pull requests in the database. Reviews of other people's changes are left out."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa

from pullwright.core.insight import Figures
from pullwright.core.threads import TERMINAL
from pullwright.store.outcomes import outcomes
from pullwright.store.people import links
from pullwright.store.schema import events, runs, threads
from pullwright.store.transactions import Transactions

By = Literal["nothing", "time", "repository", "person"]
Value = sa.ColumnElement[Any]

# Spelt out, since a database takes a partial index only for a condition that it can see.
_ENDINGS = events.c.type == sa.literal_column("'run_finished'")
sa.Index("ix_events_endings", events.c.at, sqlite_where=_ENDINGS, postgresql_where=_ENDINGS)


@dataclass(frozen=True)
class Selection:
    since: int  # seconds since 1970
    step: int  # the seconds in each group, when they are by time
    readable: Collection[str] | None  # repositories' keys; None for all
    repository: str = ""
    person: str = ""


class Insight:
    def __init__(self, database: Transactions) -> None:
        self._database = database

    async def figures(self, selection: Selection, by: By) -> dict[Any, Figures]:
        """A group by time is known by its number, from 0. The one group by nothing is known by ''."""
        found: dict[Any, dict[str, Any]] = {}
        for query in (_runs(selection, by), _pull_requests(selection, by), _times(selection, by)):
            for row in await self._database.read(query):
                values = row._asdict()
                found.setdefault(values.pop("key"), {}).update(values)
        return {key: Figures(**values) for key, values in found.items()}


def _runs(selection: Selection, by: By) -> sa.Select[*tuple[Any, ...]]:
    cost = runs.c.result[("usage", "cost_usd")].as_float().label("cost")
    query = sa.select(runs.c.status, cost).select_from(events.join(runs, runs.c.id == events.c.run))
    query = query.join(threads, threads.c.id == runs.c.thread)
    query = query.where(_ENDINGS, events.c.at >= datetime.fromtimestamp(selection.since, UTC))
    query = query.where(threads.c.data["reviewing"].as_string().is_(None))
    rows = _keyed(query, selection, by, sa.extract("epoch", events.c.at)).c
    return sa.select(
        rows.key,
        sa.func.count().label("runs"),
        *(_count(rows.status == status, status) for status in ("verified", "unverified", "failed")),
        sa.func.coalesce(sa.func.sum(rows.cost), 0).label("cost_usd"),
        _count(rows.cost.is_(None), "unpriced"),
    ).group_by(rows.key)


def _pull_requests(selection: Selection, by: By) -> sa.Select[*tuple[Any, ...]]:
    rows = _keyed(_opened(selection, outcomes.c.state), selection, by, outcomes.c.opened).c
    ends = (_count(rows.state == state, state) for state in ("merged", "closed"))
    return sa.select(rows.key, sa.func.count().label("opened"), *ends).group_by(rows.key)


def _times(selection: Selection, by: By) -> sa.Select[*tuple[Any, ...]]:
    """SQLite has no median, so the middle one or two are found by their ranks."""
    began = sa.select(sa.extract("epoch", events.c.at)).where(events.c.thread == outcomes.c.thread)
    seconds = outcomes.c.opened - began.order_by(events.c.number).limit(1).correlate(outcomes).scalar_subquery()
    earlier = outcomes.alias()
    first = ~sa.exists().where(earlier.c.thread == outcomes.c.thread, earlier.c.number < outcomes.c.number)
    rows = _keyed(_opened(selection, seconds.label("seconds")).where(first), selection, by, outcomes.c.opened).c
    ranked = sa.select(
        rows.key,
        rows.seconds,
        sa.func.row_number().over(partition_by=rows.key, order_by=rows.seconds).label("rank"),
        sa.func.count().over(partition_by=rows.key).label("timed"),
    ).subquery()
    query = sa.select(ranked.c.key, ranked.c.timed, sa.func.avg(ranked.c.seconds).label("median_seconds"))
    return query.where((2 * ranked.c.rank - ranked.c.timed).between(0, 2)).group_by(ranked.c.key, ranked.c.timed)


def _opened(selection: Selection, column: Value) -> sa.Select[*tuple[Any, ...]]:
    """Each pull request with its thread's first run, whose asker it counts for."""
    others = runs.alias()
    first = sa.select(sa.func.min(others.c.number)).where(others.c.thread == outcomes.c.thread).scalar_subquery()
    query = sa.select(column).select_from(outcomes.join(threads).join(runs, runs.c.number == first))
    return query.where(outcomes.c.opened >= selection.since)


def _keyed(query: sa.Select[*tuple[Any, ...]], selection: Selection, by: By, at: Value) -> sa.Subquery:
    """The rows that the selection allows, each with the `key` of its group."""
    asker = runs.c.request["asker"].as_string()
    linked = sa.select(links.c.person).where(links.c.identity == asker).correlate(runs).scalar_subquery()
    person = sa.func.coalesce(linked, sa.func.nullif(asker, ""), TERMINAL)
    step = sa.cast(sa.func.floor(sa.cast(at - selection.since, sa.Double) / selection.step), sa.Integer)
    keys: dict[By, Value] = {
        "nothing": sa.literal(""),
        "time": step,
        "repository": threads.c.repository,
        "person": person,
    }
    if selection.readable is not None:
        query = query.where(threads.c.repository.in_(selection.readable))
    if selection.repository:
        query = query.where(threads.c.repository == selection.repository)
    if selection.person:
        query = query.where(person == selection.person)
    return query.add_columns(keys[by].label("key")).subquery()


def _count(condition: Value, name: str) -> Value:
    return sa.func.count().filter(condition).label(name)
