"""The register of repositories, by key, and the one transaction that takes all that is stored for one to a new key."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from pullwright.core.settings.choices import OF_THE_TEAM, TEAM
from pullwright.core.threads.thread import Repository
from pullwright.store.database import schema
from pullwright.store.database.schema import choices, messages, outbox, outcomes, places, runs, threads, triggers
from pullwright.store.database.transactions import Row, Transactions
from pullwright.store.threads.listing import Listing

_OWNER = "repositories#"  # of the register's rows among the choices


class Repositories:
    def __init__(self, database: Transactions, listing: Listing) -> None:
        self._database, self._listing = database, listing

    async def all(self) -> dict[str, Repository]:
        rows = await self._database.read(choices.select().filter_by(owner=_OWNER))
        return {row.name: Repository.model_validate_json(row.value) for row in rows if row.name}

    async def in_use(self) -> set[str]:
        scheduled = sa.select(schema.schedules.c.data[("repository", "key")].as_string())
        rows = await self._database.read(scheduled)
        rows += await self._database.read(sa.select(schema.review_styles.c.repository))
        return {*await self._listing.repositories(), *(row[0] for row in rows)}

    async def threads(self, key: str) -> list[tuple[str, datetime, str]]:
        fields = (threads.c.data[each].as_string() for each in ("created_at", "base_commit"))
        rows = await self._database.read(sa.select(threads.c.id, *fields).where(threads.c.repository == key))
        return sorted(((row[0], datetime.fromisoformat(row[1]), row[2] or "") for row in rows), key=lambda row: row[1])

    async def add(self, repository: Repository) -> None:
        row = {"owner": _OWNER, "name": repository.key, "value": repository.model_dump_json()}
        await self._database.write(self._database.insert(choices).values(row).on_conflict_do_nothing())

    async def move(self, old: Repository, new: Repository, only: Collection[str] | None, default_forge: str) -> None:
        def move(connection: sa.Connection) -> None:
            connection.execute(self._setting("", ""))  # This row is a lock: one move at a time.
            entry = connection.execute(sa.select(choices.c.value).filter_by(owner=_OWNER, name=old.key)).scalar()
            if entry and Repository.model_validate_json(entry).id != old.id:
                return  # Another process has moved it, and the key is another repository's already.
            _Move(connection, old, new, only).make(default_forge)
            connection.execute(choices.delete().filter_by(owner=_OWNER, name=old.key))
            connection.execute(self._setting(new.key, new.model_dump_json()))

        await self._database.run(move)

    async def readdress(self, trigger: Row, old: Repository, new: Repository) -> None:
        """For a trigger that was sent before its repository moved."""
        words = _Words(old, new)
        row = {"key": words.key(trigger.key), "lane": words.key(trigger.lane), "data": words.anew(trigger.data)}
        await self._database.write(triggers.update().filter_by(number=trigger.number).values(row))

    def _setting(self, key: str, value: str) -> sa.Executable:
        return self._database.upsert(choices, {"owner": _OWNER, "name": key}, {"value": value})


class _Words:
    """Puts the new name wherever a stored value refers to the repository. Messages stay as they were written."""

    def __init__(self, old: Repository, new: Repository) -> None:
        self._old, self._new = old, new
        self.old_place, self.new_place = (f"{each.forge}:{each.address.casefold()}#" for each in (old, new))
        self._key = re.compile(rf"^{old.forge}:{re.escape(old.address.casefold())}(?=[# ]|$)")
        self._issue = re.compile(rf"(?i)(?<![\w.-]){re.escape(old.address)}(?=#\d|(?:/-)?/issues/\d)")
        self._pull_request = re.compile(rf"(?i)(?<=/){re.escape(old.address)}(?=(?:/-)?/[\w-]+/\d+$)")

    def key(self, key: str) -> str:
        """Of a place, or of something that was said there."""
        return self._key.sub(lambda _: f"{self._new.forge}:{self._new.address.casefold()}", key)

    def pull_request(self, address: str) -> str:
        return self._pull_request.sub(lambda _: self._new.address, address)

    def anew(self, value: Any, field: str = "") -> Any:
        if isinstance(value, list):
            return [self.anew(each, field) for each in value]
        if isinstance(value, str) and field == "repository":  # in a place's address
            return self._new.address if value.casefold() == self._old.address.casefold() else value
        if isinstance(value, str):
            return self.key(value) if field in ("key", "heard") else self._in_field(value, field)
        if not isinstance(value, dict):
            return value
        if field == "repository" and value.get("key") == self._old.key:  # Each keeps the mirror that has its commits.
            return self._new.model_dump(mode="json") | {"stored_as": Repository.model_validate(value).storage}
        return {name: self.anew(each, name) for name, each in value.items()}

    def _in_field(self, text: str, field: str) -> str:
        if field == "task":  # The issue that it names is the one to close, not another repository's of that number.
            return self._issue.sub(lambda _: self._new.address, text)
        return self.pull_request(text) if field == "pull_request" else text


class _Move:
    def __init__(
        self, connection: sa.Connection, old: Repository, new: Repository, only: Collection[str] | None
    ) -> None:
        self._execute, self._old, self._new, self._only = connection.execute, old, new, only
        self._words = _Words(old, new)
        which = threads.c.repository == old.key if only is None else threads.c.id.in_(only)
        self._threads = sa.select(threads.c.id).where(which)

    def make(self, default_forge: str) -> None:
        new, ours = self._new.key, self._threads
        self._execute(threads.update().where(threads.c.id.in_(ours)).values(repository=threads.c.repository))  # a lock
        if self._old.is_on_a_forge:
            self._rewrite(runs, runs.c.thread.in_(ours), "request", "next_request", "result")
            self._rewrite(messages, messages.c.thread.in_(ours), "details")
            self._rewrite(schema.wakes, schema.wakes.c.thread.in_(ours), "data")
            self._places()
        self._outcomes()
        self._execute(schema.findings.update().where(schema.findings.c.thread.in_(ours)).values(repository=new))
        self._rewrite(threads, threads.c.id.in_(ours), "data")
        self._execute(threads.update().where(threads.c.id.in_(ours)).values(repository=new))
        if self._only is None:
            self._execute(schema.pruned.update().filter_by(repository=self._old.key).values(repository=new))
            self._schedules()
            self._style()
        if self._only is None and self._old.is_on_a_forge:
            self._talk()
            self._choices(default_forge)

    def _rewrite(self, table: sa.Table, which: sa.ColumnElement[bool], *columns: str) -> None:
        for row in self._execute(sa.select(table.c.id, *(table.c[each] for each in columns)).where(which)).all():
            values = {name: (value, self._words.anew(value)) for name, value in zip(columns, row[1:], strict=True)}
            if changed := {name: now for name, (was, now) in values.items() if was != now}:
                self._execute(table.update().filter_by(id=row.id).values(changed))

    def _places(self) -> None:
        """A conversation that has been begun again under the new name stays the one that is heard."""
        for row in self._execute(places.select().where(_starts(places.c.key, self._words.old_place))).all():
            if self._only is None or row.data.get("thread") in self._only:
                self._execute(places.delete().filter_by(key=row.key))
                if not self._execute(places.select().filter_by(key=(key := self._words.key(row.key)))).first():
                    self._execute(places.insert().values(key=key, data=self._words.anew(row.data)))

    def _outcomes(self) -> None:
        for row in self._execute(outcomes.select().where(outcomes.c.thread.in_(self._threads))).all():
            lane = self._words.pull_request(row.lane)
            if lane != row.lane and self._execute(outcomes.select().filter_by(lane=lane)).first():
                self._execute(outcomes.delete().filter_by(number=row.number))  # It was recorded under both names.
            else:
                moved = outcomes.update().filter_by(number=row.number)
                self._execute(moved.values(lane=lane, repository=self._new.key))

    def _schedules(self) -> None:
        table = schema.schedules
        which = table.c.data[("repository", "key")].as_string() == self._old.key
        for row in self._execute(table.select().where(which).with_for_update()).all():
            data = self._words.anew(row.data) | {"version": row.version + 1}
            self._execute(table.update().filter_by(id=row.id).values(data=data, version=row.version + 1))

    def _style(self) -> None:
        table = schema.review_styles
        has_its_own = self._execute(table.select().filter_by(repository=self._new.key)).first()
        statement = table.delete() if has_its_own else table.update().values(repository=self._new.key)
        self._execute(statement.where(table.c.repository == self._old.key))

    def _talk(self) -> None:
        """What is still to be said goes to the new name, and what was acted on is not acted on again under it."""
        old, new = self._words.old_place, self._words.new_place
        unsent = (outbox.c.pending == sa.true()) | outbox.c.status_of.is_not(None)  # A status can be edited again.
        self._rewrite(outbox, unsent & _starts(outbox.c.data[("place", "key")].as_string(), old), "data")
        self._execute(outbox.update().where(_starts(outbox.c.lane, old)).values(lane=_swap(outbox.c.lane, old, new)))
        handled, key = _starts(triggers.c.handled, old), _swap(triggers.c.handled, old, new)
        twice = triggers.c.handled.in_(sa.select(key).where(handled).correlate(None))
        self._execute(triggers.update().where(twice).values(handled=None))
        self._execute(triggers.update().where(handled).values(handled=key))
        past = triggers.update().where(~triggers.c.pending, _starts(triggers.c.lane, old))
        self._execute(past.values(key=_swap(triggers.c.key, old, new), lane=_swap(triggers.c.lane, old, new)))

    def _choices(self, default_forge: str) -> None:
        """A new owner's repository is not enabled until an admin says so."""
        if self._new.is_aside:
            return
        old, host = self._old.address.casefold(), re.escape(self._old.key.partition("/")[0])
        naming = ["default_repo", *(["enabled_repos"] if old in self._new.names else [])]
        is_a_route = choices.c.name.not_in(OF_THE_TEAM)
        start = f"{host}/|" if self._old.forge == default_forge else f"{host}/"
        name = re.compile(rf"(?i)(?<![\w./-])({start}){re.escape(old)}(?=(?:\.git)?/?(?:[\s,]|$))")
        chosen = choices.select().filter_by(owner=TEAM).where(choices.c.name.in_(naming) | is_a_route)
        for row in self._execute(chosen).all():
            value = name.sub(lambda found: found[1] + self._new.address, row.value)
            self._execute(choices.update().filter_by(owner=TEAM, name=row.name).values(value=value))


def _starts(column: sa.ColumnElement[Any], prefix: str) -> sa.ColumnElement[bool]:
    return column.startswith(prefix, autoescape=True)


def _swap(column: sa.ColumnElement[Any], old: str, new: str) -> sa.ColumnElement[Any]:
    return sa.literal(new, sa.String) + sa.func.substr(column, len(old) + 1)
