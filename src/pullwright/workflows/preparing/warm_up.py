"""Does at a service's start what libraries do only at their first use, so that its first run is like later ones."""

import asyncio
import contextlib

import anyio
import httpx2

from pullwright.agent.prompts import load
from pullwright.core.errors import PullwrightError
from pullwright.core.repository.files import Files
from pullwright.core.settings import Settings
from pullwright.core.threads.thread import Message, Person, Repository, Request, Result, Run, Thread
from pullwright.repo.profile.loading import read_rules
from pullwright.repo.profile.profile import make_profile
from pullwright.sandboxes.base import Provided
from pullwright.workflows.preparing.agents import load_libraries
from pullwright.workflows.services import Services


async def warm_up(services: Services) -> None:
    with contextlib.suppress(PullwrightError):  # The first run will report it.
        await load_libraries(services, None)
        await services.checkpoints()
        await asyncio.to_thread(_compile, services.settings)
    _ = services.monitor.metrics
    await anyio.sleep(0)  # These two import their back ends.
    await httpx2.AsyncHTTPTransport().aclose()


def _compile(settings: Settings) -> None:
    """Validators, templates, tools' schemas, and detection's regular expressions."""
    from pullwright.agent.agent import describe_usual_tools

    for record in (Message, Person, Repository, Request, Result, Run, Thread):
        record.model_rebuild()
    load("system", "task", "message", "browser")
    describe_usual_tools(settings)
    rules = read_rules("", "", Files(frozenset(), {}), settings.conventions)
    make_profile("", "", rules.files, rules.conventions, rules.candidates[0], Provided(), detected=True)
