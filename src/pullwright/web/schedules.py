"""`/api/v1/schedules`. `guard.py` has checked the token."""

from typing import Annotated, Any

from fastapi import APIRouter, Header
from pydantic import BaseModel, Field

from pullwright.core.threads import Sender
from pullwright.engine.orders import ASKER
from pullwright.engine.schedules import NewSchedule, Schedules
from pullwright.web.shapes import ThreadState


class ScheduleState(BaseModel):
    id: str
    task: str
    cron: str
    timezone: str
    repo: str
    base: str | None
    model: str | None
    owner: str
    report_to: str | None
    always_report: bool
    paused: bool
    paused_because: str = Field(description="Empty unless it has paused by itself.")
    failures: int = Field(description="In a row.")
    next: list[str] = Field(description="The next three firings, in its own time zone.")
    last: ThreadState | None = Field(description="The thread of the last firing.")


def schedule_routes(schedules: Schedules) -> APIRouter:
    router = APIRouter(prefix="/schedules")

    @router.post("", status_code=201, response_model=ScheduleState)
    async def add_schedule(
        body: NewSchedule, key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)] = None
    ) -> Any:
        return await schedules.public(await schedules.add(body, Sender(id=ASKER), key))

    @router.get("", response_model=list[ScheduleState])
    async def list_schedules() -> Any:
        return [await schedules.public(each) for each in await schedules.all()]

    @router.get("/{id}", response_model=ScheduleState)
    async def get_schedule(id: str) -> Any:
        return await schedules.public(await schedules.get(id))

    @router.delete("/{id}", status_code=204)
    async def remove_schedule(id: str) -> None:
        """Its threads stay, and a run that is under way goes on."""
        await schedules.remove(id)

    @router.post("/{id}/pause", response_model=ScheduleState)
    async def pause_schedule(id: str) -> Any:
        return await schedules.public(await schedules.pause(id))

    @router.post("/{id}/resume", response_model=ScheduleState)
    async def resume_schedule(id: str) -> Any:
        return await schedules.public(await schedules.resume(id))

    @router.post("/{id}/run", status_code=202, response_model=ThreadState)
    async def run_schedule(id: str) -> Any:
        """Fire it now, paused or not."""
        return (await schedules.run(id)).public()

    return router
