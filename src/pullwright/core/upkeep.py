"""Work on our own pull request that nobody asked for: mending what CI found, and merging the base in."""

from typing import Literal

from pullwright.core.record import Record

Duty = Literal["ci", "merge"]


class Upkeep(Record):
    """Why we wrote a message ourselves."""

    duty: Duty
    commit: str  # the head that needed it
    jobs: tuple[str, ...] = ()  # that failed


class Merge(Record):
    """Until it is pushed, the thread stands on the new base, and its whole change is unpublished work again."""

    head: str  # of the branch, and the merge commit's first parent
    earlier_base: str
    conflicts: tuple[str, ...] | None = None  # None until the work has been laid on the new base
