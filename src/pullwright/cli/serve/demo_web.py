"""`pullwright demo --web`."""

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pullwright import demo
from pullwright.app import App, open_app
from pullwright.cli.run.running import check_machine
from pullwright.cli.serve.serving import serve
from pullwright.core.access.identity import TERMINAL
from pullwright.core.settings import Settings
from pullwright.core.threads.events import Notice
from pullwright.core.threads.thread import Message, Person, Request
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.preparing.new_thread import new_thread

SECONDS_A_WORD = 0.06
_ASKER = Person(name="demo", email="demo@localhost")


async def serve_demo(settings: Settings, environ: Mapping[str, str], port: int) -> int:
    """In a home of its own, with no channel and no model: the recording must never answer a real request."""
    print(demo.INTRODUCTION, file=sys.stderr)
    kept = ("sandbox_", f"{settings.sandbox_type}_")
    sandbox = {name: getattr(settings, name) for name in settings.model_fields_set if name.startswith(kept)}
    with tempfile.TemporaryDirectory(prefix="pullwright-demo-", ignore_cleanup_errors=True) as folder:
        own = demo.settings_for(type(settings)(home=Path(folder).resolve(), **sandbox))
        own = own.model_copy(update={"drain_seconds": 0})
        async with open_app(own, environ) as app:
            await check_machine(app)
            project = await _queue_task(app)
        own = own.model_copy(update={"default_repo": project})
        return await serve(own, environ, "127.0.0.1", port, demo.recorded_model(SECONDS_A_WORD))


async def _queue_task(app: App) -> str:
    services = app.services
    project = str(await demo.create_project(services.settings.home, app.git))
    thread = await new_thread(services, await services.forges.locate(project), demo.TASK, None, None)
    request = Request(author=_ASKER, served=True, asker=TERMINAL)
    run = await services.store.submit(thread.id, request, [Message(id=new_id(), text=demo.TASK)])
    await services.store.append(run, Notice(text=" ".join(demo.INTRODUCTION.split())))
    return project
