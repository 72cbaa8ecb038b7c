"""Every error that a person may see. Each message names the cause and, where there is one, the fix.

PullwrightError         the run fails (exit 1)
    UsageError          wrong usage or settings (exit 2)
        NotFound        there is no such thread
        Conflict        the thread is in no state for it
        TooMany         a rate limit of ours
    SandboxError        a sandbox could not start, or died
        SandboxGone     its provider no longer has it
        DiskFull        it was ended for the space that it took
        Unsupported     its provider cannot do this without a secret going in
    GitError            git on the host failed
    ForgeError          the forge refused or could not be reached
        ApiError        its API did, with a status
    ModelError          no model gave a usable reply
    LimitReached        the agent was stopped at a limit
        BudgetSpent     the run waits for a person (exit 3)
    Cancelled           a person stopped the run
    ChannelError        a channel refused, and would again
        Unavailable     it may work later
    NotAllowed          this person may not steer
    DatabaseDown        it does not answer for now
    LeaseLost           another process may have taken the work over
"""

import contextlib
from collections.abc import Iterator


class PullwrightError(Exception):
    pass


class UsageError(PullwrightError):
    pass


class NotFound(UsageError):
    pass


class Conflict(UsageError):
    pass


class TooMany(UsageError):
    pass


class SandboxError(PullwrightError):
    pass


class SandboxGone(SandboxError):
    pass


class DiskFull(SandboxError):
    pass


class Unsupported(SandboxError):
    pass


class GitError(PullwrightError):
    pass


class ForgeError(PullwrightError):
    pass


class ModelError(PullwrightError):
    pass


class LimitReached(PullwrightError):
    pass


class BudgetSpent(LimitReached):
    pass


class Cancelled(PullwrightError):
    pass


class ChannelError(PullwrightError):
    pass


class Unavailable(ChannelError):
    def __init__(self, message: str, wait: float | None = None) -> None:
        """`wait` is the number of seconds that the service asked for."""
        super().__init__(message)
        self.wait = wait


class NotAllowed(PullwrightError):
    """With no message, the person gets no reply."""


class DatabaseDown(PullwrightError):
    pass


class LeaseLost(PullwrightError):
    pass


class ApiError(ForgeError):
    """`detail` is the forge's own text. It is for deciding what to do, and goes into no message."""

    def __init__(self, message: str, status: int = 0, detail: str = "", wait: float | None = None) -> None:
        """`wait` is the number of seconds until a rate limit ends."""
        super().__init__(message)
        self.status, self.detail, self.wait = status, detail, wait

    @property
    def refused(self) -> bool:
        """Whether the same request would get the same answer later."""
        return 400 <= self.status < 500 and self.status not in (401, 408, 409, 429)


@contextlib.contextmanager
def unless_refused(*statuses: int) -> Iterator[None]:
    """Leaves the block if the forge refuses for good, or answers with one of `statuses`. An outage is still raised."""
    try:
        yield
    except ApiError as error:
        if not (error.status in statuses if statuses else error.refused):
            raise


@contextlib.contextmanager
def unless_channel_refuses() -> Iterator[None]:
    """The same for a channel: it leaves the block at a `ChannelError` that trying again would not mend."""
    try:
        yield
    except ChannelError as error:
        if isinstance(error, Unavailable):
            raise


class Remark(Exception):
    """For `doctor`: worth knowing, but a run works without it."""
