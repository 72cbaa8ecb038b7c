"""One task's attempt while it goes on, and the run that it has the product's own executor make."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

from pullwright.agent.prompts import render
from pullwright.core.access.identity import TERMINAL
from pullwright.core.errors import NotFound, PullwrightError
from pullwright.core.settings.models import Roles
from pullwright.core.threads.events import ModelReplied
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import (
    UNFINISHED,
    Message,
    Person,
    Repository,
    Request,
    Result,
    Sender,
    Thread,
    Usage,
)
from pullwright.engine.foreground import Foreground
from pullwright.evals.copies import discard, own_copy
from pullwright.evals.lab import Lab
from pullwright.evals.results import Attempt, Results
from pullwright.evals.source import Source
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.review.style import known_as

MOST_WAITS = 2  # for a plan's approval or an answer
AUTHOR = Person(name="Evaluation", email="evaluation@localhost")
_OUTAGE = re.compile(
    r"The model \S+ failed: |The model's API refused |The step \w+ failed unexpectedly|The run could not record"
)
_SENDER, _APPROVAL = Sender(id=TERMINAL), Decision(by=AUTHOR.name)


class AttemptRunner:
    def __init__(self, lab: Lab, executor: Foreground, results: Results, attempt: Attempt, model: str | None) -> None:
        self.lab, self.attempt = lab, attempt
        self._executor, self._results, self._store = executor, results, lab.agents.store
        self._request = Request(author=AUTHOR, model=model)

    def note(self, **changes: Any) -> None:
        self.attempt = Attempt.model_validate(dict(self.attempt) | changes)
        self._results.keep(self.attempt)

    async def _thread(self) -> Thread | None:
        """The one that an earlier invocation began."""
        try:
            return await self._store.thread(self.attempt.thread)
        except NotFound:
            return None

    async def count(self) -> None:
        events = [each.event for each in await self._store.history(self.attempt.thread, types=["model_replied"])]
        if replies := [each for each in events if isinstance(each, ModelReplied)]:
            self.note(
                usage=sum((each.usage for each in replies), Usage()),
                paid=self.attempt.paid | {self.attempt.thread: sum(each.usage.cost_usd or 0 for each in replies)},
                models=sorted({each.model for each in replies if each.usage.calls}),
            )

    @contextlib.asynccontextmanager
    async def copy_of(self, source: Source, branches: Mapping[str, str]) -> AsyncIterator[Source]:
        """The agent's copy of the repository. It is deleted afterwards, unless an unfinished run can resume in it."""
        self.note(folder=self.attempt.folder or new_id())
        copy = Source(self.lab.online, await own_copy(source, self.attempt.folder, branches))
        try:
            await self._stand_in(copy.repository, source)
            yield copy
        finally:
            if self.attempt.status or not self.attempt.thread:
                await discard(copy)

    async def _stand_in(self, copy: Repository, source: Source) -> None:
        """Give the copy the models and the review style of the repository that it stands for."""
        team, agents, repository = self.lab.team, self.lab.agents, source.repository
        name, tables = repository.address.casefold(), agents.settings.repo_models
        by_name = {key.casefold(): roles for key, roles in tables.items()}
        wide = by_name.get(f"{name.partition('/')[0]}/*") if repository.is_on_a_forge else None
        if found := [each.model_dump(exclude_none=True) for each in (wide, by_name.get(name)) if each]:
            tables[copy.address] = Roles(**found[0] | found[-1])
        style = await team.store.styles.get((await known_as(team.forges, repository)).key)
        key = (await known_as(agents.forges, copy)).key
        await agents.store.styles.set(key, style.text if style else "", AUTHOR.name)

    async def run(self, begin: Callable[[], Awaitable[Thread]], text: str) -> Result:
        """Starts or resumes the run. Raises if the model's server or this machine is at fault, and not the model."""
        if not (thread := await self._thread()):
            self.note(thread=(thread := await begin()).id)
        started, earlier = time.monotonic(), self.attempt.seconds
        try:
            async with self._store.leases.hold(f"thread-{thread.id}"):
                result = await self._converse(thread, text)
        finally:
            self.note(seconds=earlier + time.monotonic() - started)
            await self.count()
        if _not_its_fault(result):
            raise PullwrightError(result.reason)
        await self.lab.agents.disk.sandboxes.remove(f"thread-{thread.id}")
        return result

    async def _converse(self, thread: Thread, text: str) -> Result:
        store, is_offline = self._store, self.lab.agents is not self.lab.online

        def saying(words: str, context: str = "") -> list[Message]:
            return [Message(id=new_id(), text=words, sender=_SENDER, context=context)]

        if not (run := await store.latest_run(thread.id)):
            context = render("offline") if is_offline and not thread.reviewing else ""
            run = await store.submit(thread.id, self._request, saying(text, context))
        elif run.status in UNFINISHED:
            await store.resume_run(run, self._request.model)
        elif run.result and _not_its_fault(run.result):
            run = await store.submit(
                thread.id, self._request, saying(text if thread.reviewing else render("unattended"))
            )
        for waits in range(MOST_WAITS + 1):
            result = run.result or await self._executor.execute(run, asyncio.Event())
            if waits == MOST_WAITS or result.waits_for not in ("plan", "answer"):
                break
            if result.waits_for == "plan":
                run = await store.change(thread.id, lambda ledger: ledger.approve(self._request, _APPROVAL, _SENDER))
            else:
                run = await store.submit(thread.id, self._request, saying(render("unattended")))
        return result


def _not_its_fault(result: Result) -> bool:
    failed = result.status == "failed" and (not result.usage.calls or bool(_OUTAGE.match(result.reason)))
    return failed or result.status == "cancelled"
