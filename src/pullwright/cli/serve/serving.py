"""`pullwright serve` and `worker`."""

import asyncio
import contextlib
import gc
import logging
import resource
from collections.abc import AsyncIterator, Mapping

from pullwright.app import App, on_a_disk_of_its_own, open_app
from pullwright.channels.registry import CHANNELS
from pullwright.cli.doctor.checkup import Checkup
from pullwright.cli.serve.listening import listen, origin_of, serving
from pullwright.cli.serve.login import offer_login
from pullwright.cli.serve.startup import can_work, warm_up, warn_of_keys
from pullwright.cli.terminal.interrupts import on_interrupt
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.engine import memory
from pullwright.forges.registry import Forges
from pullwright.models.model import Model
from pullwright.monitoring.logs import log_to_terminal
from pullwright.service.channels import open_channels
from pullwright.service.service import Service
from pullwright.store.database.connecting import check_extra
from pullwright.web.app import web_app
from pullwright.web.probes import probes_app

OPEN_FILES = 8192  # Each run holds some twenty, and many systems start a process with 1,024.
HANDOVER_SECONDS = 2  # for a killed service's lock to be released

log = logging.getLogger(__name__)


async def serve(
    settings: Settings,
    environ: Mapping[str, str],
    host: str,
    port: int,
    model: Model | None = None,
    *,
    works: bool = True,
) -> int:
    stop = _prepare_process()
    async with contextlib.AsyncExitStack() as stack:
        app = await _open(stack, settings, environ, model, works=works)
        if not app.services.store.is_shared:
            await stack.enter_async_context(_alone(app))
        listener = stack.enter_context(listen(host, port))
        service = await _start(stack, app, works=works, warns=works and not model)  # The demo needs no key.
        web = web_app(service)
        web.state.examine = Checkup(app)
        async with serving(web, listener, service):
            service.listen()
            origin = origin_of(host, listener)
            reachable = origin.replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]")
            await offer_login(service.store, service.forges, reachable)
            doors = ", ".join(_ways_in(service.settings, service.forges)) or "nothing; see `pullwright setup`"
            log.info("Listening on %s. Open: %s.%s", origin, doors, "" if works else " Runs wait for a worker.")
            await _drain_on(stop, service)
    return 0


async def work(settings: Settings, environ: Mapping[str, str], host: str, port: int | None) -> int:
    stop = _prepare_process()
    async with contextlib.AsyncExitStack() as stack:
        app = await _open(stack, settings, environ, None, works=True)
        check_extra(app.database)
        await app.git.check()
        await app.services.disk.sandboxes.check()
        listener = None if port is None else stack.enter_context(listen(host, port))
        service = await _start(stack, app, works=True, warns=True)
        if listener:
            await stack.enter_async_context(serving(probes_app(service), listener, service))
        log.info(
            "Working on up to %d runs at once, as process %s.%s",
            settings.max_runs,
            service.store.leases.process,
            f" Listening on {origin_of(host, listener)}." if listener else "",
        )
        await _drain_on(stop, service)
    return 0


def _prepare_process() -> asyncio.Event:
    """Returns the event that a signal sets."""
    memory.share_one_heap()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES if hard < 0 else min(hard, OPEN_FILES)), hard))
    stop = asyncio.Event()
    on_interrupt(stop.set)
    return stop


async def _open(
    stack: contextlib.AsyncExitStack,
    settings: Settings,
    environ: Mapping[str, str],
    model: Model | None,
    *,
    works: bool,
) -> App:
    if works:
        settings = await stack.enter_async_context(on_a_disk_of_its_own(settings))
    app = await stack.enter_async_context(open_app(settings, environ, model))
    stack.enter_context(log_to_terminal(settings, app.services.secrets))
    return app


async def _start(stack: contextlib.AsyncExitStack, app: App, *, works: bool, warns: bool) -> Service:
    channels = await stack.enter_async_context(open_channels(app.services))
    service = Service(app.services, app.database, channels, works=works)
    await warn_of_keys(app.services.settings, app.services.store)
    lacks_a_key = warns and not await can_work(app)
    if works and not lacks_a_key:
        await warm_up(app.services)
    await stack.enter_async_context(service.running(lacks_a_key=lacks_a_key))
    return service


@contextlib.asynccontextmanager
async def _alone(app: App) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(HANDOVER_SECONDS):
                await stack.enter_async_context(app.services.disk.locks.hold("service"))
        except TimeoutError:
            home = app.services.settings.home
            raise UsageError(
                f"A service is already running on {home}. Stop it, or set another PULLWRIGHT_HOME."
            ) from None
        yield


async def _drain_on(stop: asyncio.Event, service: Service) -> None:
    gc.freeze()  # A full collection stops the event loop, so it should not walk all that is imported.
    await stop.wait()
    log.info(
        "Draining: runs have %g s to end, and the rest go on in another worker or at the next start.",
        service.settings.drain_seconds,
    )
    await service.drain()


def _ways_in(settings: Settings, forges: Forges) -> list[str]:
    return [
        *["the API"] * bool(settings.api_token),
        *(each.title for each in forges if each.takes_webhooks),
        *(way for each in CHANNELS.values() for way in each.ways_in(settings)),
    ]
