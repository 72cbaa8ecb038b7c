"""Checks a request for a schedule: its times, its repository, whose budget pays and where it may report."""

import contextlib
import hashlib
import re
from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from pullwright.channels.base import Channel
from pullwright.channels.registry import CHANNELS, is_member, member_example, member_form, place_examples
from pullwright.core.access.identity import OPERATOR, Identity
from pullwright.core.errors import ChannelError, NotAllowed, Unavailable, UsageError, unless_channel_refuses
from pullwright.core.record import Config
from pullwright.core.text.plain import one_line
from pullwright.core.threads.channels import Place
from pullwright.core.threads.schedules import Schedule
from pullwright.core.threads.thread import PULLWRIGHT, Repository, Sender
from pullwright.identity.access import Viewer
from pullwright.intake.routing import Routing
from pullwright.models.catalog import choose_models
from pullwright.repo.disk import Disk
from pullwright.schedules import cron
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.personal_keys import PersonalKeys
from pullwright.workflows.preparing.new_thread import clean_task, commit_author

_NAME = r"^[^\x00-\x1f]{1,1000}$"


class NewSchedule(Config, defer_build=False):  # FastAPI warns of a deferred one.
    task: str
    cron: str = Field(description="Five fields, as in `30 9 * * mon-fri`.")
    timezone: str = Field(default="UTC", description="As in `Europe/Berlin`.")
    repo: str | None = Field(default=None, pattern=_NAME)
    base: str | None = Field(default=None, pattern=_NAME)
    model: str | None = Field(default=None, pattern=_NAME)
    owner: str | None = Field(default=None, description="Whose daily budget pays, as in `github:octocat`.")
    report_to: str | None = Field(default=None, description="`slack:#channel`, `github:#12` or `linear:ENG-42`.")
    always_report: bool = Field(default=False, description="Also when no file has changed.")


class ScheduleMaker:
    def __init__(self, disk: Disk, personal_keys: PersonalKeys, channels: Sequence[Channel]) -> None:
        self._forges, self._disk = disk.forges, disk
        self._personal_keys, self._channels = personal_keys, {each.name: each for each in channels}

    async def make(self, new: NewSchedule, maker: Sender | Viewer, key: str | None, now: datetime) -> Schedule:
        """The same maker and `key` give the same id."""
        settings = self._disk.settings
        viewer, maker = (maker, maker.sender) if isinstance(maker, Viewer) else (None, maker)
        task = await self._personal_keys.without_keys(maker.id, clean_task(new.task))
        zone = cron.zone_named(new.timezone)
        due, owner = cron.firings(new.cron, zone, now)[0], self._owner(new.owner) if new.owner else maker.id
        if new.model:
            choose_models(settings, new.model)
        if viewer and owner != viewer.id and not (viewer.is_operator or viewer.is_admin):
            raise NotAllowed("Only an admin may spend another person's budget. Leave out `owner`.")
        repository = await self._repository(new, viewer)
        anywhere = not viewer or viewer.is_operator or viewer.is_admin
        author = (viewer and viewer.author) or await self._forges.open(repository).person() or PULLWRIGHT
        return Schedule(
            id=hashlib.sha256(f"{maker.id} {key}".encode()).hexdigest()[:12] if key else new_id(),
            cron=" ".join(new.cron.split()),
            timezone=zone,
            task=task,
            repository=repository,
            base=new.base,
            model=new.model,
            maker=maker,
            author=commit_author(settings, author),
            owner=owner,
            report_to=new.report_to or None,
            place=await self._place(new.report_to, repository, anywhere) if new.report_to else None,
            always_report=new.always_report,
            created_at=now,
            due=due,
        )

    async def _repository(self, new: NewSchedule, viewer: Viewer | None) -> Repository:
        """Nobody is there when it fires, so what can be tried now is."""
        if not (given := new.repo or self._disk.settings.team_repo):
            raise UsageError("Give `repo`, or set PULLWRIGHT_DEFAULT_REPO.")
        repository = await (viewer.locate(new.repo) if viewer else self._forges.locate(given))
        await self._forges.open(repository).check()
        if new.base or not repository.is_on_a_forge:
            await self._disk.mirror(repository).fetch_base(new.base)
        return repository

    async def _place(self, given: str, repository: Repository, anywhere: bool) -> Place:
        name, _, where = given.strip().partition(":")
        is_a_forge = bool(self._forges.get(name))
        if not (is_a_forge or name in CHANNELS) or not re.fullmatch(r"#?[\w.-]{1,100}", where):
            raise UsageError(
                f"'{one_line(given, 80)}' is no place to report to. Write {', '.join(place_examples())}, "
                f"or {self._forges.nearest(repository).name}:#12 for an issue of the schedule's repository."
            )
        if name not in self._channels:
            raise UsageError(f"Reports cannot go to {name}, which is not connected. Run `pullwright setup {name}`.")
        if not (anywhere or is_a_forge):
            return await self._routed_place(self._channels[name], where.removeprefix("#"), repository)
        try:
            return await self._channels[name].find(where.removeprefix("#"), repository)
        except Unavailable:
            raise
        except ChannelError as error:
            raise UsageError(f"Reports cannot go to {given}. {error} Check the name, and our access to it.") from None

    async def _routed_place(self, channel: Channel, where: str, repository: Repository) -> Place:
        """The refusal is the same whether or not the place exists."""
        with contextlib.suppress(UsageError), unless_channel_refuses():
            route = await channel.route(place := await channel.find(where, repository))
            routed = route and await Routing(self._forges).choose([], route)
            if routed and routed.key == repository.key:
                return place
        raise NotAllowed(
            f"You can send reports only to an issue of {repository.address}, or to a place that is routed to it. "
            "Ask an admin to add the route, or the schedule."
        )

    def _owner(self, given: str) -> Identity:
        """As intake names the same person, so that both spend from one budget."""
        owner = Identity(given if is_member(Identity(given)) else given.casefold())
        is_a_login = (forge := self._forges.get(owner.service)) and re.fullmatch(forge.login_pattern, owner.id)
        if not (owner in OPERATOR or is_a_login or is_member(owner)):
            name = self._forges.default.name
            raise UsageError(
                f"'{one_line(given, 80)}' names no owner. Write {name}:LOGIN, or {member_form()} with the member's id, "
                f"as in {name}:octocat or {member_example()}."
            )
        return owner
