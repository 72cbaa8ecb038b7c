"""A thread's history. Every view of a thread, live or later, is drawn from these."""

from typing import Annotated, Literal, Protocol

from pydantic import Field

from pullwright.core.access.hosts import Refusal
from pullwright.core.access.identity import NOBODY, Identity
from pullwright.core.record import Record
from pullwright.core.threads.thread import Result, Usage
from pullwright.core.verdicts.challenge import Challenge
from pullwright.core.verdicts.evidence import Verdict

AGENT_TOOLS = ("task", "delegate")  # Each runs another agent, whose events name the call as their `parent`.
WITHHELD = "[for authorized people only]"


class MessageReceived(Record):
    type: Literal["message_received"] = "message_received"
    text: str
    author: str = ""  # a name that they chose
    sender: Identity = NOBODY


class StepStarted(Record):
    type: Literal["step_started"] = "step_started"
    step: str


class ModelReplied(Record):
    type: Literal["model_replied"] = "model_replied"
    model: str
    text: str
    usage: Usage
    parent: str = ""  # for a subagent, the call that started it


class ToolStarted(Record):
    type: Literal["tool_started"] = "tool_started"
    call: str
    tool: str
    detail: str
    parent: str = ""
    authorized_only: bool = False


class ToolFinished(Record):
    type: Literal["tool_finished"] = "tool_finished"
    call: str
    ok: bool
    output: str
    authorized_only: bool = False


class CommandStarted(Record):
    """Set-up or a check: a command that we run, not the model."""

    type: Literal["command_started"] = "command_started"
    purpose: str
    command: str


class GatesFinished(Record):
    type: Literal["gates_finished"] = "gates_finished"
    commit: str
    verdict: Verdict


class ReviewAnswered(Record):
    """The model's answer to a review thread. It is posted when the run ends, beside what we pushed."""

    type: Literal["review_answered"] = "review_answered"
    review: int
    text: str


class PlanProposed(Record):
    type: Literal["plan_proposed"] = "plan_proposed"
    number: int
    text: str


class PlanDecided(Record):
    type: Literal["plan_decided"] = "plan_decided"
    number: int
    approved: bool
    by: str
    text: str  # their changes, their version of the plan, or their reason


class Todo(Record):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class TodosWritten(Record):
    type: Literal["todos_written"] = "todos_written"
    todos: tuple[Todo, ...]
    parent: str = ""


class SelfReviewed(Record):
    """The challenge has ended. The API knows the event by the name of its setting."""

    type: Literal["self_reviewed"] = "self_reviewed"
    commit: str
    review: Challenge


class ScreenshotTaken(Record):
    """Our code took it, of the agent's own sandbox."""

    type: Literal["screenshot_taken"] = "screenshot_taken"
    attachment: str
    url: str


class Notice(Record):
    type: Literal["notice"] = "notice"
    text: str
    refused: Refusal | None = None  # if it tells of that


class RunFinished(Record):
    type: Literal["run_finished"] = "run_finished"
    result: Result


Event = Annotated[
    MessageReceived
    | StepStarted
    | ModelReplied
    | ToolStarted
    | ToolFinished
    | CommandStarted
    | GatesFinished
    | ReviewAnswered
    | PlanProposed
    | PlanDecided
    | TodosWritten
    | SelfReviewed
    | ScreenshotTaken
    | Notice
    | RunFinished,
    Field(discriminator="type"),
]


def seen_by(event: Event, *, observer: bool) -> Event:
    """What a guarded tool was asked, and what it answered, is for those who may use it."""
    if not observer and isinstance(event, ToolStarted | ToolFinished) and event.authorized_only:
        return event.model_copy(update={"detail" if isinstance(event, ToolStarted) else "output": WITHHELD})
    return event


class Emit(Protocol):
    async def __call__(self, event: Event, /) -> None: ...


async def unheard(_: Event) -> None:
    """An `Emit` for work that belongs to no run."""
