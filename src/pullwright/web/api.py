"""`/api/v1`. `guard.py` has checked who asks, and ends a stream that they may no longer read."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query
from fastapi.responses import Response, StreamingResponse
from fastapi.security import HTTPBearer

from pullwright.core.errors import NotFound, UsageError
from pullwright.core.threads import plans
from pullwright.core.threads.events import Event, RunFinished, seen_by
from pullwright.core.threads.thread import Result, Run
from pullwright.service.service import Service
from pullwright.store.repositories.pull_requests import Outcome
from pullwright.store.threads.timeline import Moment
from pullwright.web.hosts import host_routes
from pullwright.web.schedules import schedule_routes
from pullwright.web.shapes import Decision, ListedThread, NewMessage, NewThread, PlanState, Problem, ThreadState
from pullwright.web.viewer import SignedIn
from pullwright.workflows.preparing.new_thread import clean_task

POLL_SECONDS = 0.25
KEEP_ALIVE_SECONDS = 15
EVENTS_AT_ONCE = 200

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=200, description="A request that repeats one is not carried out again."),
]


def api(service: Service) -> APIRouter:
    store, orders = service.store, service.orders
    router = APIRouter(
        prefix="/api/v1",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the schema
        responses={"4XX": {"model": Problem, "description": "`detail` names the cause and the fix."}},
    )

    async def state(run: Run) -> dict[str, Any]:
        if run.result:
            return run.public()
        thread = await store.thread(run.thread)
        published = {"branch": thread.branch, "commit": thread.published[-1].commit} if thread.published else {}
        usage = await store.usage(run)
        return Result(
            thread=thread.id, status=run.status, pull_request=thread.pull_request, usage=usage, **published
        ).public()

    @router.post("/threads", status_code=201, response_model=ThreadState)
    async def start_thread(viewer: SignedIn, body: NewThread, key: Key = None) -> Any:
        return await state(await orders.start(viewer, body.task, body.repo, body.base, body.model, key, body.plan))

    @router.get("/threads", response_model=list[ListedThread])
    async def list_threads(
        viewer: SignedIn,
        response: Response,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Any:
        """The most recently active first. With `X-Incomplete`, a forge did not answer about some repository."""
        found = await store.recent_threads(limit, offset, await viewer.readable())
        if viewer.unchecked:
            response.headers["x-incomplete"] = "true"
        default = service.settings.default_forge
        return [
            run.public() | {"task": thread.task, "repo": thread.repository.spelled(default)} for thread, run in found
        ]

    @router.get("/threads/{id}", response_model=ThreadState)
    async def get_thread(viewer: SignedIn, id: str) -> Any:
        return await state(await orders.latest(viewer, id))

    @router.post("/threads/{id}/messages", status_code=202, response_model=ThreadState)
    async def send_message(viewer: SignedIn, id: str, body: NewMessage, key: Key = None) -> Any:
        """It reaches the model before its next call, or starts the next run."""
        return await state(await orders.say(viewer, id, body.text, key))

    @router.post("/threads/{id}/cancel", status_code=202, response_model=ThreadState)
    async def cancel_run(viewer: SignedIn, id: str) -> Any:
        """The work is kept. A thread that is not running or waiting stays as it is."""
        return await state(await orders.cancel(viewer, id))

    @router.post("/threads/{id}/plan", status_code=202, response_model=ThreadState)
    async def decide(viewer: SignedIn, id: str, body: Decision) -> Any:
        """Decide on the plan, the push or the spending that the thread is waiting with, or on changed expectations."""
        if body.commit and body.decision != "approve":
            raise UsageError("`commit` goes only with `approve`. Leave it out.")
        text = clean_task(body.text) if body.text and body.text.strip() else ""
        result = (await orders.latest(viewer, id)).result if body.decision == "approve" else None
        text = "" if result and result.waits_for != "plan" else text
        decision = plans.Decision(
            by=viewer.signature, plan=body.number, commit=body.commit or "", text=text, replaces=body.replace
        )
        carry_out = {"approve": orders.approve, "revise": orders.revise, "reject": orders.reject}[body.decision]
        return await state(await carry_out(viewer, id, decision))

    @router.get("/threads/{id}/plan", response_model=PlanState)
    async def get_plan(viewer: SignedIn, id: str) -> Any:
        if not (plan := (await orders.thread(viewer, id)).plan) or not plan.text:
            raise NotFound(f"Thread {id} has proposed no plan.")
        return plan.model_dump()

    @router.get("/threads/{id}/outcomes")
    async def get_outcomes(viewer: SignedIn, id: str) -> list[Outcome]:
        """What has become of the pull requests that it opened, the latest first."""
        return await store.outcomes.find(thread=(await orders.thread(viewer, id)).id)

    @router.get(
        "/threads/{id}/attachments/{name}", response_class=Response, responses={200: {"content": {"image/png": {}}}}
    )
    async def get_attachment(viewer: SignedIn, id: str, name: str) -> Response:
        """A screenshot, by the name that its event gives."""
        await orders.thread(viewer, id)
        media_type, content = await store.attachments.get(id, name)
        return Response(content, media_type=media_type, headers={"x-content-type-options": "nosniff"})

    @router.get(
        "/threads/{id}/events",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def stream_events(
        viewer: SignedIn,
        id: str,
        after: Annotated[int, Query(ge=0, le=10**18)] = 0,
        follow: Annotated[bool, Query(description="Stay open when no run is under way.")] = False,
        last_event_id: Annotated[int | None, Header(ge=0, le=10**18)] = None,
    ) -> StreamingResponse:
        """The thread's history, then what happens, until no run is under way. `Last-Event-ID` or `after` resumes it."""
        await orders.thread(viewer, id)

        async def frames(position: int) -> AsyncIterator[str]:
            yield ": open\n\n"
            spoke = time.monotonic()
            while not service.closing.is_set():
                run = None if follow else await store.latest_run(id)  # Asked first, so that its last event is read.
                if entries := await store.history(id, after=position, limit=EVENTS_AT_ONCE):
                    position, spoke = entries[-1].number, time.monotonic()
                    yield "".join(_frame(each, viewer.may_observe) for each in entries)
                    continue
                if run and run.result:
                    return
                if time.monotonic() - spoke > KEEP_ALIVE_SECONDS:
                    spoke = time.monotonic()
                    yield ": waiting\n\n"
                await asyncio.sleep(POLL_SECONDS)

        headers = {"cache-control": "no-cache", "x-accel-buffering": "no"}
        return StreamingResponse(frames(last_event_id or after), media_type="text/event-stream", headers=headers)

    router.include_router(host_routes(service))
    router.include_router(schedule_routes(service.schedules, service.schedule_orders))
    return router


def _frame(entry: Moment[Event], observer: bool) -> str:
    event = seen_by(entry.event, observer=observer)
    fields = (
        {"type": event.type, "result": event.result.public()}
        if isinstance(event, RunFinished)
        else event.model_dump(mode="json")
    )
    data = json.dumps({**fields, "run": entry.run, "at": entry.at.isoformat()})
    return f"id: {entry.number}\nevent: {event.type}\ndata: {data}\n\n"
