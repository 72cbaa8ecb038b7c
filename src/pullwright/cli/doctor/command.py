"""`pullwright doctor`: tries each thing that a run needs, and says how to fix what is missing."""

import contextlib
import functools
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pullwright.agent.delegation.program import examine_delegation
from pullwright.agent.servers.base import Down, Server
from pullwright.agent.servers.catalog import configured_servers
from pullwright.agent.servers.connection import Connection
from pullwright.app import App, open_app
from pullwright.channels.base import Channel
from pullwright.channels.registry import CHANNELS, titles
from pullwright.cli.configuration import variables_without_effect
from pullwright.cli.doctor import network
from pullwright.core.errors import ForgeError, PullwrightError, Remark, UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import count, listing
from pullwright.forges.base import Forge
from pullwright.sandboxes import kinds, local
from pullwright.service.channels import configured_channels
from pullwright.store.database.connecting import check_extra

Check = Callable[[App], Awaitable[str]]


class Finding(NamedTuple):
    state: Literal["ok", "note", "FAIL"]
    name: str
    text: str

    def __str__(self) -> str:
        margin = f"{self.state:<5} {self.name:<8} "
        return margin + self.text.replace("\n", "\n" + " " * len(margin))


def basic_checks(app: App, models: Sequence[Check]) -> list[tuple[str, Check]]:
    checks: list[tuple[str, Check]] = [
        ("git", lambda app: app.git.check()),
        ("sandbox", _sandbox),
        ("ripgrep", _ripgrep),
        *(("model", each) for each in models),
        *((each.title, functools.partial(_forge, each)) for each in app.services.forges),
    ]
    if app.services.store.is_shared:
        checks.append(("Postgres", _postgres))
    if app.services.settings.delegate != "off":
        checks.append(("delegate", lambda app: examine_delegation(app.services.settings, app.services.disk.sandboxes)))
    for channel in configured_channels(app.services.store, app.services.forges, app.services.plugins):
        title = CHANNELS[channel.name].title if channel.name in CHANNELS else channel.name
        title = "webhooks" if app.services.forges.get(channel.name) else title
        checks.append((title, functools.partial(_channel, channel)))
    return [*checks, ("routing", _routing)]


async def finding(name: str, check: Check, app: App) -> Finding:
    try:
        return Finding("ok", name, await check(app))
    except Remark as remark:
        return Finding("note", name, str(remark))
    except PullwrightError as error:
        return Finding("FAIL", name, str(error))


async def examine(settings: Settings, environ: Mapping[str, str], env_file: Path) -> int:
    from pullwright.cli.doctor.models import model_checks  # Its libraries are large, and `serve` imports this file.

    failed = False
    async with open_app(settings, environ) as app:
        checks = basic_checks(app, model_checks(app.services.settings))
        print(f"{'ok':<5} {'data':<8} {settings.home}, {app.database.get_backend_name()}")
        trusted, usable = network.authorities(settings)
        print(await finding("proxy", lambda app: network.proxies(settings, app.git), app))
        print(Finding("ok" if usable else "note", "TLS", trusted))
        servers = await configured_servers(settings, app.services.store)
        tools: list[tuple[str, Check]] = [("tools", functools.partial(_server, each)) for each in servers]
        for name, check in [*checks, *tools]:
            found = await finding(name, check, app)
            failed |= found.state == "FAIL"
            print(found, flush=True)
    if bool(settings.dd_api_key) != bool(settings.dd_app_key) and all(each.title != "Datadog" for each in servers):
        print(f"{'note':<5} {'tools':<8} Datadog: its tools need both DD_API_KEY and DD_APP_KEY.")
    if unused := variables_without_effect(environ, env_file):
        print(f"{'note':<5} {'Open SWE':<8} These have no effect here: {', '.join(unused)}.")
    return int(failed)


async def _sandbox(app: App) -> str:
    await app.services.disk.sandboxes.check()
    if app.services.settings.sandbox_type == "local":
        raise Remark(local.WARNING)
    access = app.services.forges.default.sandbox_access(with_read_repos=True)
    notes = kinds.caveats(app.services.settings, app.services.disk.sandboxes, access)
    return " ".join([f"{app.services.settings.sandbox_type} is ready.", *notes])


async def _postgres(app: App) -> str:
    check_extra(app.database)
    return "its extra is installed"


async def _ripgrep(app: App) -> str:
    if not (found := shutil.which("rg", path=app.git.environ.get("PATH"))):
        raise Remark("The agent searches faster with it: `sudo apt-get install ripgrep`.")
    return found


async def _forge(forge: Forge, _: App) -> str:
    if not forge.configured:
        raise Remark(f"No credentials, so only folders and git URLs work. {forge.how_to_connect}")
    return await forge.examine()


async def _channel(channel: Channel, app: App) -> str:
    async with contextlib.aclosing(channel):
        return await channel.examine()


async def _server(server: Server, app: App) -> str:
    settings = app.services.settings
    async with contextlib.aclosing(Connection(server, settings, app.services.secrets)) as connection:
        try:
            await connection.open()
        except Down as down:
            raise UsageError(f"{server.title}: {down} {server.fix}".strip()) from None
    names = [tool.name for tool in connection.tools]
    found = f"{server.title}: {count(len(names), 'tool')}" + (f" ({listing(names)})" if names else "")
    remarks = list(connection.remarks)
    if server.authorized_only and not (settings.configured_admins or settings.observability_authorized_emails):
        remarks.append("Only the terminal gets them until CONFIGURED_ADMINS or OBSERVABILITY_AUTHORIZED_EMAILS is set.")
    if remarks:
        raise Remark(" ".join([f"{found}.", *remarks]))
    return found


async def _routing(app: App) -> str:
    settings, forges = app.services.settings, app.services.forges
    for name in (names := sorted(set(settings.routed_repositories))):
        await forges.open(await forges.locate(name)).check()
    listed = names or any(each.allowed_repositories or each.allowed_owners for each in forges)
    if not listed and any(each.has_credentials(settings) for each in CHANNELS.values()):
        fix = f"Set PULLWRIGHT_DEFAULT_REPO or {forges.default.owners_setting}."
        raise ForgeError(f"{titles('and')} can reach no repository. {fix}")
    return f"{', '.join(names)} can be reached" if names else "no default repository"
