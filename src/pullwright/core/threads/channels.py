"""What comes in from the channels, and what goes out to them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from pullwright.core.access.identity import Identity
from pullwright.core.record import Record


class Place(Record):
    """A conversation in a channel: an issue, a pull request, a chat's thread or a ticket."""

    channel: str
    key: str  # the same for all that is said there
    address: dict[str, str]  # the channel's own: where to reply, and what to react to
    reviews: tuple[int, ...] = ()  # the review threads that wait for an answer

    @property
    def repository(self) -> str | None:
        """Its name, if the place is on a forge. No other channel may use this key in an address."""
        return self.address.get("repository")


def issue_place(forge: str, repository: str, number: int | str, **address: str) -> Place:
    """An issue or a pull request. All that reach one must give it the same key."""
    address = {"repository": repository, "number": str(number), "reaction": "", **address}
    return Place(channel=forge, key=f"{forge}:{repository.casefold()}#{number}", address=address)


class Firing(Record):
    """What a run needs to know of the schedule that started it."""

    schedule: str
    title: str
    place: Place | None = None  # hears the result, and no status
    quiet: bool = True  # if no file has changed


class Trigger(Record):
    """A message, a label or a signal that may be meant for us, as it was delivered."""

    key: str  # the same in every delivery of it
    place: Place
    person: str  # as the channel knows them
    text: str
    said_at: datetime | None = None  # by the channel's clock
    direct: bool = False  # meant for us even with no tag
    labelled_at: datetime | None = None
    plan: bool | None = None  # what a label says about planning first
    signal: str = ""  # for what nobody said, such as a push: the name of the handler in `intake/signals.py`
    repository_id: int | str | None = None  # on a forge, where the place's name may have passed to another repository
    details: dict[str, Any] = Field(default_factory=dict)  # the channel's own
    late: bool = False  # We missed its delivery, and have caught up since.

    @property
    def identity(self) -> Identity:
        return Identity.of(self.place.channel, self.person)

    @property
    def lane(self) -> str:
        """Those of one lane are handled in order. A signal that must wait holds up no person's message."""
        return f"{self.place.key} {self.signal}".strip()


class Post(Record):
    """One effect in a channel. A status and a result are put into words when they are sent."""

    id: str  # a second post with the same id is dropped
    kind: Literal["seen", "status", "note", "result", "link"]
    place: Place
    run: str | None = None
    text: str = ""  # Markdown
