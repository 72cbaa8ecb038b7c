"""`pullwright serve`, `worker` and `login`."""

import asyncio
import contextlib
import gc
import logging
import resource
import signal
import socket
import sys
from collections.abc import AsyncIterator, Iterator, Mapping

import uvicorn
from fastapi import FastAPI

from pullwright.agent.delegation.program import check_delegation
from pullwright.app import App, on_a_disk_of_its_own, open_app
from pullwright.channels.configured import configured_channels
from pullwright.cli.checkup import Checkup
from pullwright.core.errors import PullwrightError, UsageError
from pullwright.core.secrets import Secrets
from pullwright.core.settings import Settings
from pullwright.core.text import one_line
from pullwright.engine import memory
from pullwright.engine.logins import NOBODY_ALLOWED, Logins
from pullwright.engine.service import Service
from pullwright.models.catalog import Model
from pullwright.models.roles import check_models
from pullwright.sandboxes import local
from pullwright.web.app import web_app
from pullwright.workflows.handover import IN_A_HOME, hand_in
from pullwright.workflows.services import Services

OPEN_FILES = 8192  # Each run holds some twenty, and many systems start a process with 1,024.
HANDOVER_SECONDS = 2  # for a killed service's lock to be released

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Ours drain first, and webhooks must be stored meanwhile.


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
        if await app.services.store.triggers.bookmark(IN_A_HOME) is not None:
            async with _alone(app) if app.services.store.is_shared else contextlib.nullcontext():
                await hand_in(app.services)
        listener = stack.enter_context(_listen(host, port))
        service = await _start(stack, app, works=works, warns=works and not model)  # The demo needs no key.
        web = web_app(service)
        web.state.examine = Checkup(app)
        async with _serving(web, listener, service):
            service.listen()
            origin = _origin(host, listener)
            await _offer_login(app.services, origin.replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]"))
            doors = ", ".join(_open_doors(settings)) or "nothing; see `pullwright setup`"
            log.info("Listening on %s. Open: %s.%s", origin, doors, "" if works else " Runs wait for a worker.")
            await _drain_on(stop, service)
    return 0


async def work(settings: Settings, environ: Mapping[str, str], host: str, port: int | None) -> int:
    stop = _prepare_process()
    async with contextlib.AsyncExitStack() as stack:
        app = await _open(stack, settings, environ, None, works=True)
        await app.git.check()
        await app.services.sandboxes.check()
        if await app.services.store.triggers.bookmark(IN_A_HOME) is not None:
            raise UsageError(
                "The home of an earlier release may still hold unpublished work. Stop that release's service, and "
                "start `pullwright serve` of this one on its home, before any worker."
            )
        listener = None if port is None else stack.enter_context(_listen(host, port))
        service = await _start(stack, app, works=True, warns=True)
        if listener:
            await stack.enter_async_context(_serving(probes_app(service), listener, service))
        log.info(
            "Working on up to %d runs at once, as process %s.%s",
            settings.max_runs,
            service.store.leases.process,
            f" Listening on {_origin(host, listener)}." if listener else "",
        )
        await _drain_on(stop, service)
    return 0


def _prepare_process() -> asyncio.Event:
    """Returns the event that a signal sets."""
    memory.share_one_heap()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES if hard < 0 else min(hard, OPEN_FILES)), hard))
    stop = asyncio.Event()

    def on_signal(number: signal.Signals) -> None:
        stop.set()
        asyncio.get_running_loop().remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)  # A second one ends us at once, which the next start recovers from.

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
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
    stack.enter_context(_log_to_terminal(app.services.secrets))
    return app


async def _start(stack: contextlib.AsyncExitStack, app: App, *, works: bool, warns: bool) -> Service:
    channels = [
        await stack.enter_async_context(contextlib.aclosing(each)) for each in configured_channels(app.services)
    ]
    service = Service(app.services, app.database, channels, works=works)
    await _warn_of_keys(app.services)
    await stack.enter_async_context(service.running(ailing=warns and not await _can_work(app)))
    return service


@contextlib.asynccontextmanager
async def _alone(app: App) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(HANDOVER_SECONDS):
                await stack.enter_async_context(app.services.locks.hold("service"))
        except TimeoutError:
            home = app.services.settings.home
            raise UsageError(
                f"A service is already running on {home}. Stop it, or set another PULLWRIGHT_HOME."
            ) from None
        yield


@contextlib.asynccontextmanager
async def _serving(web: FastAPI, listener: socket.socket, service: Service) -> AsyncIterator[None]:
    server = _Server(
        uvicorn.Config(web, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=3)
    )
    serving = asyncio.create_task(server.serve([listener]))
    yield
    service.closing.set()
    server.should_exit = True
    await serving


async def _drain_on(stop: asyncio.Event, service: Service) -> None:
    gc.freeze()  # A full collection stops the event loop, so it should not walk all that is imported.
    await stop.wait()
    log.info(
        "Draining: runs have %g s to end, and the rest go on in another worker or at the next start.",
        service.settings.drain_seconds,
    )
    await service.drain()


def _origin(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def probes_app(service: Service) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.get("/health")(lambda: {"status": "draining" if service.draining else "ok"})
    return app


async def _offer_login(services: Services, origin: str) -> None:
    settings = services.settings
    if not settings.has_oauth:  # Printed, not logged: the log file must not hold it.
        link = await Logins(services).one_time_link(origin)
        print(f"Sign in to the dashboard, once and within an hour: {link}", file=sys.stderr, flush=True)
    elif not (settings.allowed_github_orgs or settings.configured_admins):
        log.warning("%s `pullwright login` prints a link for the operator.", NOBODY_ALLOWED)
    if settings.require_linking and not (settings.has_oauth and settings.dashboard_base_url):
        log.warning("Only an admin can link people, until GitHub's sign-in and DASHBOARD_BASE_URL are set.")


async def print_login_link(settings: Settings, environ: Mapping[str, str], port: int) -> int:
    async with open_app(settings, environ) as app:
        print(await Logins(app.services).one_time_link(f"http://127.0.0.1:{port}"))
    return 0


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = error.strerror.partition(" (")[0] if isinstance(error, OSError) and error.strerror else "no such host"
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. Give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets that it made.
    return listener


def _open_doors(settings: Settings) -> list[str]:
    doors = {
        "the API": settings.api_token,
        "GitHub": settings.github_webhook_secret,
        "Slack by webhook": settings.slack_signing_secret,
        "Slack by Socket Mode": settings.slack_app_token,
        "Linear": settings.linear_webhook_secret,
    }
    return [name for name, secret in doors.items() if secret]


async def _can_work(app: App) -> bool:
    """The service starts anyway, so that each person who asks is told why their run fails."""
    if app.services.settings.sandbox_type == "local":
        log.warning("%s", local.WARNING)
    try:
        await app.git.check()
        await app.services.sandboxes.check()
        check_models(app.services.settings)
        check_delegation(app.services.settings)
    except PullwrightError as error:
        log.warning("Runs will fail: %s", error)
        return False
    return True


async def _warn_of_keys(services: Services) -> None:
    if services.store.is_shared and not services.settings.token_encryption_key:
        log.warning(
            "TOKEN_ENCRYPTION_KEY is not set, so a process with another home cannot read the credentials and sign-ins "
            "that this one stores. Give all of them the same key: the text of encryption.key, if a home has that file."
        )
    stored = await services.store.credentials.load(services.settings)
    if unreadable := next((each for each in stored.values() if isinstance(each, UsageError)), None):
        log.warning("A stored credential cannot be read. %s", unreadable)


@contextlib.contextmanager
def _log_to_terminal(secrets: Secrets) -> Iterator[None]:
    """Our own lines, without the tracebacks, which are in the log file."""

    class Lines(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            text = one_line(secrets.redact_log(record.getMessage()), 1000)
            return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {text}"

    handler, ours = logging.StreamHandler(sys.stderr), logging.getLogger("pullwright")
    handler.setFormatter(Lines())
    ours.setLevel(logging.INFO)
    ours.addHandler(handler)
    try:
        yield
    finally:
        ours.removeHandler(handler)
        ours.setLevel(logging.NOTSET)
