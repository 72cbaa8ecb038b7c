"""`pullwright schedule run`. The service executes the run and sends its report; where there is none, we do."""

import asyncio
import contextlib
import sys
from collections.abc import Mapping, Sequence

from pullwright.agent.delegation.program import check_delegation
from pullwright.app import App, open_app
from pullwright.channels.base import Channel
from pullwright.cli.run.running import EXIT_CODES, check_machine
from pullwright.cli.run.summary import print_summary
from pullwright.cli.schedule.commands import is_serving
from pullwright.cli.terminal.interrupts import on_interrupt
from pullwright.cli.terminal.progress import Progress
from pullwright.cli.terminal.screen import json_line
from pullwright.core.errors import Unavailable
from pullwright.core.settings import Settings
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import Result, Run
from pullwright.engine.foreground import Foreground
from pullwright.engine.outbox.delivery import Delivery
from pullwright.models.roles import check_models
from pullwright.schedules.schedules import Schedules
from pullwright.service.channels import open_channels
from pullwright.store.coordination.locks import Busy
from pullwright.store.store import Store

POLL_SECONDS = 0.25


async def fire_schedule(settings: Settings, environ: Mapping[str, str], schedule_id: str, *, as_json: bool) -> int:
    async with open_app(settings, environ) as app, contextlib.AsyncExitStack() as stack:
        services = app.services
        channels = await stack.enter_async_context(open_channels(services))
        schedules = Schedules(services.disk, services.personal_keys, channels)
        schedule = await schedules.get(schedule_id)
        if not await is_serving(services.store):
            check_models(services.settings, schedule.model)
            check_delegation(services.settings)
            await check_machine(app)
        run = await schedules.run(schedule.id)
        with Progress() as progress:
            progress.say(f"Thread {run.thread} on {schedule.repository.address}")
            result = await _see_through(app, run, progress, stack)
        await schedules.count(schedule.id)
        await _send_replies(services.store, channels, settings.tag)
        if as_json:
            print(json_line(result.public()))
        else:
            print_summary(result, await services.store.thread(run.thread), progress.elapsed)
    return EXIT_CODES.get(result.status, 1)


async def _see_through(app: App, run: Run, progress: Progress, stack: contextlib.AsyncExitStack) -> Result:
    """DBOS is left open on `stack`, since it takes the event loop's threads with it when it closes."""
    store, stop = app.services.store, asyncio.Event()

    def interrupted() -> None:
        stop.set()
        progress.say("Stopping. The work so far is kept.")

    on_interrupt(interrupted)
    seen = 0
    while not (result := (await store.run(run.id)).result):
        for entry in await store.history(run.thread, after=seen):
            seen = entry.number
            if entry.run == run.id:
                progress.show(entry.event)
        if not await is_serving(app.services.store):
            with contextlib.suppress(Busy):
                await stack.enter_async_context(store.leases.hold(f"thread-{run.thread}", wait=False))
                executor = Foreground(app.services, app.database, progress.show)
                await stack.enter_async_context(executor.launched())
                return await executor.execute(run, stop)
        if stop.is_set():
            stop.clear()
            await store.change(run.thread, lambda ledger: ledger.stop(Decision(by="the operator"), served=True))
        await asyncio.sleep(POLL_SECONDS)
    return result


async def _send_replies(store: Store, channels: Sequence[Channel], tag: str) -> None:
    """Only the holder of a channel's outbox may send, or a reply could be doubled."""
    for channel in channels:
        try:
            async with store.leases.hold(f"outbox-{channel.name}", wait=False):
                while rows := await store.outbox.due(channel.name, (), 1):
                    await Delivery(store, channel, tag).send(rows[0])
        except Busy:
            continue
        except Unavailable as error:
            print(f"Warning: {error} The reply waits for the service.", file=sys.stderr)
