"""What the commands under `pullwright eval` start with."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import AsyncIterator, Mapping

from pullwright.app import open_app
from pullwright.cli.running import check_machine
from pullwright.core.settings import Settings
from pullwright.core.text import one_line
from pullwright.evals import lab


@contextlib.asynccontextmanager
async def open_lab(settings: Settings, environ: Mapping[str, str], *, sealed: bool) -> AsyncIterator[lab.Lab]:
    async with contextlib.AsyncExitStack() as stack:
        team = (await stack.enter_async_context(open_app(settings, environ))).services
        online = await stack.enter_async_context(open_app(own := lab.apart(settings, team.settings), environ))
        agents = online.services
        if sealed:
            offline = await stack.enter_async_context(open_app(lab.offline(own, team.settings.sandbox_type), environ))
            agents = lab.sharing(offline.services, online.services)
        await check_machine(online)
        yield lab.Lab(team, online.services, agents, online.database)


def stop_on_signals() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def stopping(number: signal.Signals) -> None:
        stop.set()
        loop.remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)
        say("Stopping. What is done is kept.")

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopping, number)
    return stop


def say(text: str) -> None:
    print(one_line(text, 600), file=sys.stderr, flush=True)
