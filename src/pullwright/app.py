"""Wires the parts together."""

import contextlib
import functools
import itertools
import socket
import sys
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pullwright.agent.delegation.program import with_delegate
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.documents import lenient_prose
from pullwright.core.text.plain import printable
from pullwright.core.text.secrets import Secrets
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.forges.git import Git
from pullwright.forges.registry import Forges
from pullwright.loading import load_plugins, with_entry_points
from pullwright.maintenance.mirrors import look_after
from pullwright.models.built import BuiltModels
from pullwright.models.model import Model
from pullwright.monitoring.logs import log_to_file
from pullwright.monitoring.monitor import Monitor
from pullwright.repo.disk import Disk
from pullwright.sandboxes.egress.wiring import egress_for
from pullwright.sandboxes.kinds import choose_sandboxes, with_sandbox_type
from pullwright.sandboxes.remote.records import Records
from pullwright.sandboxes.toolchains.machine import find_toolchains
from pullwright.store.coordination.locks import Busy, Locks
from pullwright.store.database.connecting import connect, database_url, is_sqlite
from pullwright.store.store import Store
from pullwright.workflows.services import Services
from pullwright.workflows.team_settings import Team


@dataclass(frozen=True)
class App:
    services: Services
    database: sa.URL
    git: Git


@contextlib.asynccontextmanager
async def open_app(settings: Settings, environ: Mapping[str, str], model: Model | None = None) -> AsyncIterator[App]:
    """`model` takes the place of whichever the settings name."""
    _make_home(settings)
    settings = with_delegate(with_sandbox_type(settings, environ), environ)
    secrets, locks = Secrets(settings.secret_values()), Locks(settings.disk / "locks")
    git = Git(environ, ours=settings.disk / "mirrors")
    toolchains = find_toolchains(ECOSYSTEMS, environ, settings.sandbox_mounts)
    egress = egress_for(ECOSYSTEMS, settings, environ, toolchains)
    secrets.learn(egress.tokens.values)
    database = database_url(settings)
    # A prepared environment may hold private packages that these grants allowed, so a change to them rebuilds it.
    grants = [*settings.read_repos, *((each.url, each.repos) for each in settings.registries.values())]
    grants += ["closed"] * (settings.egress_mode == "closed")  # Only that mode records the base's registries.

    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(log_to_file(settings, secrets))
        settings = with_entry_points(settings)
        plugins = load_plugins(settings)
        secrets.learn(value for each in plugins.channels.values() for value in each.secrets)
        async with locks.hold("migrations"):
            engine = connect(database)
        stack.callback(engine.dispose)
        store = Store(engine, secrets, Locks(_signs(settings.home, database)))
        stack.push_async_callback(store.leases.aclose)
        if store.is_shared:  # With the host's name, since a home may be copied into a machine image.
            installation = await Records(settings.disk, settings.sandbox_type).installation()
            store.leases.disk = f"{socket.gethostname()}/{installation}"
        team = Team(settings, store.choices)
        await team.refresh()
        settings = team.settings
        forges = Forges(settings, git, store.repositories)
        stack.push_async_callback(forges.aclose)
        opened: list[Any] = []

        async def checkpoints() -> Any:
            if not opened:
                async with store.leases.hold("migrations"):
                    if not opened:
                        opened.append(await stack.enter_async_context(store.conversations()))
            return opened[0]

        sandboxes = choose_sandboxes(settings, toolchains, egress, environ, plugins.sandboxes)
        machine = repr((settings.sandbox_type, toolchains.path, toolchains.mounts, toolchains.environment, *grants))
        services = Services(
            settings=settings,
            secrets=secrets,
            team=team,
            store=store,
            disk=Disk(settings, store, forges, locks, sandboxes, egress, machine),
            forges=forges,
            team_instructions=_team_instructions(settings.default_prompt_path),
            plugins=plugins,
            built=BuiltModels(settings, plugins.models, model),
            monitor=stack.enter_context(contextlib.closing(Monitor(settings, secrets, engine))),
            checkpoints=checkpoints,
        )
        stack.push_async_callback(sandboxes.aclose)
        await services.store.credentials.load(settings)  # so that they are redacted from the start
        stack.push_async_callback(look_after, services.disk)  # There may be no service to do it.
        yield App(services, database, git)


@contextlib.asynccontextmanager
async def on_a_disk_of_its_own(settings: Settings) -> AsyncIterator[Settings]:
    """Workers on Postgres may share a home, but not mirrors and sandboxes: a frozen one would hold up the others."""
    if is_sqlite(database_url(settings)):
        yield settings
        return
    _make_home(settings)
    async with contextlib.AsyncExitStack() as stack:
        for number in itertools.count(1):
            with contextlib.suppress(Busy):
                await stack.enter_async_context(Locks(settings.home / "locks").hold(f"disk-{number}", wait=False))
                break
        yield settings if number == 1 else settings.on_disk(settings.home / "workers" / str(number))


def _signs(home: Path, database: sa.URL) -> Path:
    """The folder of the lock files that show which processes are alive. It must be one for each SQLite file."""
    file = Path(database.database or "").resolve()
    return Path(f"{file}.locks") if is_sqlite(database) and file.parent != home.resolve() else home / "locks"


def _make_home(settings: Settings) -> None:
    home = settings.home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for private in ("mirrors", "sandboxes", "locks"):
            (settings.disk / private).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"{home} cannot be written: {error.strerror}. Set PULLWRIGHT_HOME to another folder."
        ) from None


def _team_instructions(path: Path | None) -> str:
    try:
        warn = functools.partial(print, "Warning:", file=sys.stderr)
        return printable(lenient_prose(path.expanduser().read_bytes(), str(path), warn)).strip() if path else ""
    except OSError as error:
        raise UsageError(f"DEFAULT_PROMPT_PATH: {path} cannot be read: {error.strerror}. Check the path.") from None
