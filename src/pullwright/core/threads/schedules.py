"""Work that starts with nobody asking: schedules, and the wake-ups that an agent sets itself."""

from datetime import datetime

from pullwright.core.access.identity import Identity
from pullwright.core.record import Record
from pullwright.core.threads.channels import Place
from pullwright.core.threads.thread import Person, Repository, Request, Sender


class Schedule(Record):
    id: str
    cron: str
    timezone: str
    task: str
    repository: Repository
    base: str | None = None
    model: str | None = None
    maker: Sender  # The task is their words, with their rights. The owner's never count.
    author: Person
    owner: Identity  # whose budget pays
    report_to: str | None = None  # as it was given
    place: Place | None = None
    always_report: bool = False
    created_at: datetime

    version: int = 0  # rises with each change
    due: datetime | None = None  # the next firing; None while it is paused
    paused_because: str = ""
    failures: int = 0  # in a row
    thread: str | None = None  # of the last firing
    uncounted: str | None = None  # its run, until `failures` allows for how it ended


class Wake(Record):
    id: str
    thread: str
    due: datetime
    text: str  # ours, with the agent's note marked as data
    request: Request
