"""`pullwright schedule add`, `list`, `pause`, `resume` and `remove`."""

import json
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from pullwright.app import open_app
from pullwright.cli.terminal.reading import read_task
from pullwright.core.access.identity import TERMINAL
from pullwright.core.errors import UsageError
from pullwright.core.record import first_problem
from pullwright.core.settings import Settings
from pullwright.core.text.plain import one_line
from pullwright.core.threads.thread import Sender
from pullwright.schedules.checking import NewSchedule
from pullwright.schedules.schedules import Schedules
from pullwright.service.channels import open_channels
from pullwright.store.store import Store


async def is_serving(store: Store) -> bool:
    return any(each.role != "receiver" for each in await store.leases.services())


async def add_schedule(
    settings: Settings, environ: Mapping[str, str], task: str, fields: Mapping[str, object], *, as_json: bool
) -> int:
    try:
        new = NewSchedule.model_validate({"task": read_task(task), **fields})
    except ValidationError as error:
        raise UsageError(f"--{first_problem(error)[0]} must be one line of up to 1,000 characters.") from None
    async with open_app(settings, environ) as app, open_channels(app.services) as channels:
        schedules = Schedules(app.services.disk, app.services.personal_keys, channels)
        shown = await schedules.public(await schedules.add(new, Sender(id=TERMINAL)))
        print(json.dumps(shown) if as_json else _describe(shown))
        if not await is_serving(app.services.store):
            print("It fires only while `pullwright serve` runs, and none is running here.", file=sys.stderr)
    return 0


async def list_schedules(settings: Settings, environ: Mapping[str, str], *, as_json: bool) -> int:
    async with open_app(settings, environ) as app:
        schedules = Schedules(app.services.disk, app.services.personal_keys, ())
        shown = [await schedules.public(each) for each in await schedules.all()]
    if as_json or shown:
        print(json.dumps(shown) if as_json else "\n\n".join(map(_describe, shown)))
    else:
        print("There are no schedules yet. Add one with `pullwright schedule add`.", file=sys.stderr)
    return 0


async def change_schedule(
    settings: Settings, environ: Mapping[str, str], verb: str, schedule_id: str, *, as_json: bool
) -> int:
    async with open_app(settings, environ) as app:
        schedules = Schedules(app.services.disk, app.services.personal_keys, ())
        change = {"pause": schedules.pause, "resume": schedules.resume, "remove": schedules.remove}[verb]
        shown = await schedules.public(await change(schedule_id))
    text = f"Schedule {shown['id']} is removed. Its threads stay." if verb == "remove" else _describe(shown)
    print(json.dumps(shown) if as_json else text)
    return 0


def _describe(shown: Mapping[str, Any]) -> str:
    times = [f"{datetime.fromisoformat(each):%a %Y-%m-%d %H:%M}" for each in shown["next"]]
    last = shown["last"]
    rows = {
        "When": f"{shown['cron']} ({shown['timezone']})",
        "Next": ", ".join(times) or f"Paused. {shown['paused_because']}",
        "Repository": shown["repo"],
        "Owner": shown["owner"],
        "Reports to": shown["report_to"],
        "Last": last and f"{last['status']}, thread {last['thread']} {last['pull_request'] or ''}",
    }
    lines = [f"  {name:<11} {one_line(value, 600)}" for name, value in rows.items() if value]
    return "\n".join([f"Schedule {shown['id']}: {one_line(shown['task'], 80)}", *lines])
