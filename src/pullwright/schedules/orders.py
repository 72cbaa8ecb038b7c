"""What the API and the dashboard do to schedules: checked for the viewer, and noted in the audit log."""

from typing import Literal

from pullwright.core.threads.schedules import Schedule
from pullwright.core.threads.thread import Run
from pullwright.identity.access import Viewer
from pullwright.schedules.checking import NewSchedule
from pullwright.schedules.schedules import Schedules
from pullwright.store.people.audit import Audit


class ScheduleOrders:
    def __init__(self, schedules: Schedules, audit: Audit) -> None:
        self._schedules, self._audit = schedules, audit

    async def add(self, viewer: Viewer, new: NewSchedule, key: str | None = None) -> Schedule:
        earlier = {each.id for each in await self._schedules.all()} if key else set()
        if (schedule := await self._schedules.add(new, viewer, key)).id not in earlier:
            await self._note(viewer, "Added", schedule, "", _state(schedule))
        return schedule

    async def change(self, viewer: Viewer, schedule_id: str, action: Literal["pause", "resume", "remove"]) -> Schedule:
        old = _state(await self._schedules.find(viewer, schedule_id, steer=True))
        schedule: Schedule = await getattr(self._schedules, action)(schedule_id)
        if (new := "" if action == "remove" else _state(schedule)) != old:
            await self._note(viewer, f"{action.capitalize()}d", schedule, old, new)
        return schedule

    async def run(self, viewer: Viewer, schedule_id: str) -> Run:
        schedule = await self._schedules.find(viewer, schedule_id, steer=True)
        run = await self._schedules.run(schedule_id)
        await self._note(viewer, "Ran", schedule)
        return run

    async def _note(self, viewer: Viewer, verb: str, schedule: Schedule, old: str = "", new: str = "") -> None:
        """Without the task, since not every admin may read its repository."""
        name = schedule.repository.spelled(viewer.access.settings.default_forge)
        await self._audit.record(viewer.id, f"{verb} schedule {schedule.id} of {name}", old, new)


def _state(schedule: Schedule) -> str:
    return f"{schedule.cron} {schedule.timezone}, paid by {schedule.owner}{'' if schedule.due else ', paused'}"
