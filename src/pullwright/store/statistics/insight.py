"""Adds up runs and pull requests in the database. Reviews of other people's changes are left out."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa

from pullwright.core.access.identity import TERMINAL
from pullwright.core.threads.insight import Figures
from pullwright.store.database.schema import ENDINGS, events, links, outcomes, pruned, runs, threads
from pullwright.store.database.transactions import Transactions

By = Literal["nothing", "time", "repository", "person"]
Kind = Literal["run", "pull request"]
Value = sa.ColumnElement[Any]


_FACTS = ("at", "repository", "asker", "status", "amount", "kind")
_ESTIMATED = "estimated run"  # the kind of a run whose cost is an estimate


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


def keeping_figures(thread_ids: Collection[str]) -> list[sa.Executable]:
    """For the transaction that removes the threads."""
    kinds: tuple[Kind, ...] = ("run", "pull request")
    return [pruned.insert().from_select(_FACTS, _facts(kind, 0).where(threads.c.id.in_(thread_ids))) for kind in kinds]


def _runs(selection: Selection, by: By) -> sa.Select[*tuple[Any, ...]]:
    rows = _keyed("run", selection, by).c
    return sa.select(
        rows.key,
        sa.func.count().label("runs"),
        *(_count(rows.status == status, status) for status in ("verified", "checked", "unverified", "failed")),
        sa.func.coalesce(sa.func.sum(rows.amount), 0).label("cost_usd"),
        _count(rows.amount.is_(None), "unpriced"),
        _count(rows.kind == _ESTIMATED, "estimated"),
    ).group_by(rows.key)


def _pull_requests(selection: Selection, by: By) -> sa.Select[*tuple[Any, ...]]:
    rows = _keyed("pull request", selection, by).c
    ends = (_count(rows.status == state, state) for state in ("merged", "closed"))
    return sa.select(rows.key, sa.func.count().label("opened"), *ends).group_by(rows.key)


def _times(selection: Selection, by: By) -> sa.Select[*tuple[Any, ...]]:
    """SQLite has no median, so the middle one or two are found by their ranks."""
    rows = _keyed("pull request", selection, by).c
    ranks = sa.select(
        rows.key,
        rows.amount,
        sa.func.row_number().over(partition_by=rows.key, order_by=rows.amount).label("rank"),
        sa.func.count().over(partition_by=rows.key).label("timed"),
    )
    ranked = ranks.where(rows.amount.is_not(None)).subquery()
    query = sa.select(ranked.c.key, ranked.c.timed, sa.func.avg(ranked.c.amount).label("median_seconds"))
    return query.where((2 * ranked.c.rank - ranked.c.timed).between(0, 2)).group_by(ranked.c.key, ranked.c.timed)


def _facts(kind: Kind, since: int) -> sa.Select[*tuple[Any, ...]]:
    """A row for each run that has ended, or for each pull request, which counts for its thread's first asker."""

    def select(at: Value, status: Value, amount: Value, what: Value) -> sa.Select[*tuple[Any, ...]]:
        asker = runs.c.request["asker"].as_string()
        values = (sa.cast(at, sa.Double), threads.c.repository, asker, status, sa.cast(amount, sa.Double), what)
        return sa.select(*(value.label(name) for name, value in zip(_FACTS, values, strict=True)))

    if kind == "run":
        cost = runs.c.result[("usage", "cost_usd")].as_float()
        what = sa.case((runs.c.result[("usage", "estimated")].as_boolean(), _ESTIMATED), else_=kind)
        query = select(sa.extract("epoch", events.c.at), runs.c.status, cost, what)
        query = query.select_from(events.join(runs, runs.c.id == events.c.run))
        query = query.join(threads, threads.c.id == runs.c.thread)
        query = query.where(ENDINGS, events.c.at >= datetime.fromtimestamp(since, UTC))
        # An acceptance is left out, since the run that made its change is counted.
        query = query.where(sa.func.coalesce(runs.c.request["accepted_by"].as_string(), "") == "")
        return query.where(threads.c.data["reviewing"].as_string().is_(None))
    others, earlier = runs.alias(), outcomes.alias()
    began = sa.select(sa.extract("epoch", events.c.at)).where(events.c.thread == outcomes.c.thread)
    seconds = outcomes.c.opened - began.order_by(events.c.number).limit(1).correlate(outcomes).scalar_subquery()
    is_first = ~sa.exists().where(earlier.c.thread == outcomes.c.thread, earlier.c.number < outcomes.c.number)
    first = sa.select(sa.func.min(others.c.number)).where(others.c.thread == outcomes.c.thread).scalar_subquery()
    query = select(outcomes.c.opened, outcomes.c.state, sa.case((is_first, seconds)), sa.literal(kind))
    return query.select_from(outcomes.join(threads).join(runs, runs.c.number == first)).where(
        outcomes.c.opened >= since
    )


def _keyed(kind: Kind, selection: Selection, by: By) -> sa.Subquery:
    """The facts that the selection allows, each with the `key` of its group."""
    kinds = (kind, _ESTIMATED) if kind == "run" else (kind,)
    kept = sa.select(*(pruned.c[name] for name in _FACTS)).where(
        pruned.c.kind.in_(kinds), pruned.c.at >= selection.since
    )
    facts = sa.union_all(_facts(kind, selection.since), kept).subquery()
    linked = sa.select(links.c.person).where(links.c.identity == facts.c.asker).correlate(facts).scalar_subquery()
    person = sa.func.coalesce(linked, sa.func.nullif(facts.c.asker, ""), TERMINAL)
    step = sa.cast(sa.func.floor((facts.c.at - selection.since) / selection.step), sa.Integer)
    keys: dict[By, Value] = {
        "nothing": sa.literal(""),
        "time": step,
        "repository": facts.c.repository,
        "person": person,
    }
    query = sa.select(facts.c.status, facts.c.amount, facts.c.kind, keys[by].label("key"))
    if selection.readable is not None:
        query = query.where(facts.c.repository.in_(selection.readable))
    if selection.repository:
        query = query.where(facts.c.repository == selection.repository)
    if selection.person:
        query = query.where(person == selection.person)
    return query.subquery()


def _count(condition: Value, name: str) -> Value:
    return sa.func.count().filter(condition).label(name)
