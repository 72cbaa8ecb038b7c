"""The commands that execute a run: `run`, `approve` and `demo`."""

import contextlib
import getpass
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pullwright.agent.delegation.program import check_delegation
from pullwright.app import App, open_app
from pullwright.cli.review.findings import is_clean
from pullwright.cli.run.summary import print_summary
from pullwright.cli.terminal.editor import edited
from pullwright.cli.terminal.interrupts import on_interrupt
from pullwright.cli.terminal.progress import Progress
from pullwright.cli.terminal.reading import read_config, read_task
from pullwright.cli.terminal.screen import json_line
from pullwright.core.access.identity import TERMINAL
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.plans import COMMIT, Decision
from pullwright.core.threads.thread import UNFINISHED, Person, Request, Thread
from pullwright.models.roles import check_models
from pullwright.sandboxes import local
from pullwright.workflows.accept.workflow import with_commit
from pullwright.workflows.following.moved_repository import found_again
from pullwright.workflows.preparing.new_thread import check_follow_up, clean_task, commit_author, new_thread

EXIT_CODES = {"verified": 0, "checked": 0, "answered": 0, "waiting": 3}


@dataclass(frozen=True)
class Order:
    task: str
    repo: str | None = None
    base: str | None = None
    model: str | None = None
    thread: str | None = None
    config: Path | None = None
    plan: bool | None = None


async def run_task(settings: Settings, environ: Mapping[str, str], order: Order, *, as_json: bool) -> int:
    task = clean_task(read_task(order.task))
    config = read_config(order.config)
    async with open_app(settings, environ) as app:
        services, model = app.services, order.model
        if order.thread is not None:
            thread = await services.store.thread(order.thread)
            latest = await services.store.latest_run(thread.id)
            model = model or (latest.request.model if latest else None)
        check_models(await services.personal_keys.keyed_for(TERMINAL), model)
        check_delegation(services.settings)
        await check_machine(app)
        if order.thread is None:
            repository = await services.forges.locate("." if order.repo is None else order.repo)
            thread = await new_thread(services, repository, task, order.base, config)
        else:
            thread = await found_again(services.disk, services.team, thread, order.repo)
            await check_follow_up(services.store, services.forges, services.disk, thread, order.base)
        request = Request(author=await terminal_author(app, thread), model=model, plan=order.plan)
        return await execute(app, thread, request, task, as_json=as_json, config=config)


async def approve_thread(
    settings: Settings,
    environ: Mapping[str, str],
    thread_id: str,
    *,
    edit: bool,
    changes: str,
    number: int | None,
    commit: str | None,
    as_json: bool,
) -> int:
    if edit and changes:
        raise UsageError("Give --edit or --but, not both.")
    if commit is not None and not re.fullmatch(COMMIT, commit):
        raise UsageError("--commit takes a commit's hash, or at least its first 7 digits.")
    async with open_app(settings, environ) as app:
        store = app.services.store
        thread, latest = await store.thread(thread_id), await store.latest_run(thread_id)
        if not latest:
            raise UsageError(f"Thread {thread.id} has nothing to approve. See `pullwright show {thread.id}`.")
        thread = await found_again(app.services.disk, app.services.team, thread, None)
        author = await terminal_author(app, thread)
        text = changes.strip() and clean_task(changes)
        decision = Decision(by=author.name, plan=number, commit=commit or "", text=text)
        resumes = latest.status in UNFINISHED and (latest.request.decided or latest.request.approved)
        if not resumes:
            decision = await with_commit(app.services.disk, thread, latest, decision)
        if latest.status not in UNFINISHED and not decision.commit:
            wait = await store.change(thread.id, lambda ledger: ledger.awaited(decision))
            if wait != "approval":
                check_models(await app.services.personal_keys.keyed_for(TERMINAL), latest.request.model)
                check_delegation(app.services.settings)
                await check_machine(app)
            if wait == "plan" and thread.plan and edit:
                text = edited(thread.plan.text, environ)
                decision = Decision(by=author.name, plan=thread.plan.number, text=text, replaces=True)
        if edit and not decision.replaces:
            raise UsageError(f"Thread {thread.id} has no plan to edit. Leave out --edit.")
        if decision.commit or (resumes and latest.request.accepted_by):  # No branch moves, so it may be checked out.
            await app.services.forges.open(thread.repository).check()
        else:
            await check_follow_up(app.services.store, app.services.forges, app.services.disk, thread, None)
        request = latest.request.model_copy(update={"served": False, "asker": ""})
        return await execute(app, thread, request, decision, as_json=as_json)


async def run_demo(settings: Settings, environ: Mapping[str, str], *, as_json: bool) -> int:
    from pullwright import demo

    print(demo.INTRODUCTION, file=sys.stderr)
    async with open_app(demo.settings_for(settings), environ, demo.recorded_model()) as app:
        await check_machine(app)
        repository = await app.services.forges.locate(str(await demo.create_project(settings.home, app.git)))
        thread = await new_thread(app.services, repository, demo.TASK, None, None)
        code = await execute(
            app, thread, Request(author=await terminal_author(app, thread)), demo.TASK, as_json=as_json
        )
    print(demo.CLOSING, file=sys.stderr)
    return code


async def check_machine(app: App) -> None:
    await app.git.check()
    await app.services.disk.sandboxes.check()
    if app.services.settings.sandbox_type == "local":
        print(f"Warning: {local.WARNING}", file=sys.stderr)


async def terminal_author(app: App, thread: Thread) -> Person:
    settings = app.services.settings
    if not (found := await app.services.forges.open(thread.repository).person()):
        try:
            user = getpass.getuser()
        except (KeyError, OSError):
            user = "unknown"
        found = Person(name=user, email=f"{user}@localhost")
    return commit_author(settings, found)


async def execute(
    app: App,
    thread: Thread,
    request: Request,
    said: str | Decision,
    *,
    as_json: bool,
    config: str | None = None,
    context: str = "",
) -> int:
    from pullwright.intake.named_issues import may_name_an_issue
    from pullwright.service.channels import open_channels
    from pullwright.service.terminal import TerminalEngine

    async with contextlib.AsyncExitStack() as stack:
        names_one = isinstance(said, str) and may_name_an_issue(said)
        channels = await stack.enter_async_context(open_channels(app.services)) if names_one else []
        progress = stack.enter_context(Progress())
        progress.say(
            f"Thread {thread.id} on {thread.repository.address}, from {thread.base_branch or 'its default branch'}"
        )
        for warning in await app.services.forges.open(thread.repository).warnings():
            progress.say(f"Warning: {warning}")
        engine = TerminalEngine(app.services, app.database, progress.show, channels)

        def stop() -> None:
            engine.stop.set()
            progress.say("Stopping. The work so far is kept.")

        on_interrupt(stop)
        result = await engine.run(thread.id, request, said, config, context)
    if as_json:
        print(json_line(result.public()))
    else:
        print_summary(result, thread, progress.elapsed)
    if result.report:
        return 0 if is_clean(result.report, result.verdict) else 1
    return EXIT_CODES.get(result.status, 1)
