"""What the service asks of a channel. Storing, ordering, retrying and not doubling are the engine's work.

A method that reaches the channel raises `Unavailable` if it may work later, and `ChannelError` if it will not.
"""

import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pullwright.channels.absence import Absence
from pullwright.core.access.identity import Identity
from pullwright.core.errors import ChannelError, Unavailable, UsageError
from pullwright.core.text.links import addresses_said
from pullwright.core.threads.channels import Place, Trigger
from pullwright.core.threads.sources import Link, Private, Sources, Written
from pullwright.core.threads.thread import Adopted, ForgeId, Image, Person, Repository, Result, Thread

Accept = Callable[[Trigger], Awaitable[None]]  # Returns once the trigger is stored.
ONLY_PUBLIC = "This repository or conversation may be public, so only public issues are read."
# One message for both cases, so that nobody learns which issues exist.
MISSING_OR_HIDDEN = "It does not exist, or we cannot tell that the person who asked may read it."
MOST_LINKS = 500  # that are kept of one request's context
_UNKNOWN = Written(what="text whose author is not known")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Words:
    text: str  # without the tag or hidden markup
    addressed: bool  # to us
    repositories: Sequence[str] = ()  # each that is named with `repo:`
    spoken: str | None = field(default=None, compare=False)  # all of it, with quotes and code blanked out


@dataclass(frozen=True)
class Item:
    """Something that was said in a place."""

    key: str  # a message's is the key that its trigger has
    source: str
    text: str
    addressed: bool = False
    images: Sequence[str] = ()  # the addresses of those that it shows
    written: Written | None = _UNKNOWN  # None if nobody wrote it
    restricted: bool = False  # Some who read the thread may not read it.


def sources_in(items: Sequence[Item]) -> Sources:
    read = [each for each in items if each.text.strip() or each.images]
    return Sources(
        written=tuple(dict.fromkeys(each.written for each in read if each.written)),
        private=tuple(Private(what="a private issue", block=each.source) for each in read if each.restricted),
        links=tuple(dict.fromkeys(link for each in read for link in _links(each)))[:MOST_LINKS],
    )


def _links(item: Item) -> list[Link]:
    """A pull request that we opened in a person's name holds the model's words."""
    if not item.written or not item.written.author or item.written.what == "a pull request":
        return []
    return [Link(address=each, author=item.written.author) for each in addresses_said(item.text[:30_000])]


@dataclass(frozen=True)
class Reader:
    """The person for whom an issue is read, as far as we can vouch for them."""

    is_operator: bool
    ids: Sequence[Identity]  # theirs and those linked to it
    emails: Sequence[str]
    forge_number: ForgeId | None  # A login can pass to someone else.
    in_public: bool  # Anyone may get to see what the agent makes of it.

    def known_in(self, channel: str) -> list[str]:
        return [each.id for each in self.ids if each.service == channel]


@dataclass(frozen=True)
class PullRequestHead:
    address: str
    branch: str
    base: str
    is_open: bool
    adopted: Adopted


@dataclass
class Briefing:
    """The context of a request. A channel fills it in."""

    trigger: Trigger
    heard: Collection[str]  # what the model has had
    waiting: Collection[str]  # the triggers that come after this one
    patient: bool  # whether to wait out an outage, or go on without that part
    follows_up: bool  # The place has a thread already.
    items: list[Item] = field(default_factory=list)
    own: list[Item] = field(default_factory=list)  # the request itself, for its images
    images: list[Image] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    repository: str | None = None  # the place's own
    bound: bool = False  # The place is in that repository, and the person may write there.
    issue: str | None = None
    title: str = ""
    pull_request: PullRequestHead | None = None
    reviews: list[int] = field(default_factory=list)
    written: list[Written] = field(default_factory=list)  # besides the items
    private: list[Private] = field(default_factory=list)

    def add(self, items: Sequence[Item]) -> list[Item]:
        """Add those that the model has not had. Later requests to us are left out, since each has its own trigger."""
        keys = [item.key for item in items]
        own = keys.index(self.trigger.key) if self.trigger.key in keys else len(keys)
        news = [
            item
            for index, item in enumerate(items)
            if index != own
            and item.key not in self.heard
            and not (item.addressed and (index > own or item.key in self.waiting))
        ]
        self.items += news
        self.own += items[own : own + 1]
        return news

    def check_still_wanted(self, closed_at: str | None) -> None:
        """Refuse a request that we missed, if its issue has been closed since."""
        said_at = self.trigger.said_at if self.trigger.late else None
        if said_at and closed_at and datetime.fromisoformat(closed_at) > said_at:
            raise UsageError(
                "I was away when you asked, and this has been closed since. Ask again if you still want it."
            )

    def sources(self) -> Sources:
        return sources_in(self.items) + Sources(written=tuple(self.written), private=tuple(self.private))

    @contextlib.contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """A part that cannot be read is named to the model and in the reply."""
        try:
            yield
        except ChannelError as error:
            if isinstance(error, Unavailable) and self.patient:
                raise
            log.warning("%s could not be read: %s", what, error)
            self.unread.append(f"{what} could not be read. {error}")


@dataclass(frozen=True)
class Outcome:
    result: Result
    answers: Mapping[int, str]  # the model's, by review thread


class Channel(ABC):
    name: str
    shows_status = True
    shows_evidence = False  # A reply on someone else's pull request has room for all of it.
    looks_back = 0  # seconds between calls of `look_back` while no outage is known; 0 if it cannot

    @abstractmethod
    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        """Whether the delivery is signed. Always False without a secret."""

    def fresh(self, payload: Mapping[str, Any]) -> bool:
        """For a channel that signs its time in the body."""
        return True

    def handshake(self, payload: Mapping[str, Any]) -> dict[str, Any] | None:
        """The answer, if the delivery is a test of our address."""
        return None

    @abstractmethod
    def parse(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Trigger | None:
        """Anything that a person said, if it could be for us. This comes before the acknowledgement, so no I/O."""

    def signals(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Sequence[Trigger]:
        """What has happened there that we may act on unasked. Like `parse`, it does no I/O."""
        return ()

    @abstractmethod
    async def read(self, trigger: Trigger) -> Words: ...

    @abstractmethod
    async def admit(self, trigger: Trigger) -> Person:
        """Who is asking, as a commit would name them. Raises `NotAllowed` unless they may steer."""

    async def verified_email(self, trigger: Trigger, person: Person) -> str | None:
        """The address of someone who has been admitted, if the channel vouches that it is theirs."""
        return None

    @abstractmethod
    async def brief(self, briefing: Briefing) -> None: ...

    async def issues_in(self, text: str, thread: Thread, place: Place | None) -> Sequence[str]:
        """The names of this channel's issues that a request names, but for the one in which it is made."""
        return ()

    async def issue(self, name: str, thread: Thread, reader: Reader) -> Sequence[Item]:
        """One of those, with its comments. Raises `ChannelError` unless the reader and their audience may read it."""
        return ()

    def is_with_one_person(self, place: Place) -> bool:
        return False

    async def download(self, url: str, limit: int) -> bytes:
        """One of an item's images. It may stop once it has more than `limit` bytes."""
        raise ChannelError("This channel has no files.")

    async def react(self, place: Place) -> None:
        """Put 👀 on the request. Safe to repeat."""
        return

    @abstractmethod
    async def post(self, place: Place, mark: str, markdown: str, *, again: bool) -> str:
        """Returns the message's id. `again` means that an earlier try may have landed: look for its mark first."""

    async def edit(self, place: Place, receipt: str, mark: str, markdown: str) -> None:
        """Only a channel that `shows_status` needs it."""
        return

    @abstractmethod
    async def find(self, name: str, repository: Repository) -> Place:
        """The channel, issue or ticket that a schedule on this repository is to report to."""

    async def route(self, place: Place) -> str | None:
        """The repository that the team's routing names for a place that `find` gave. A default is no route."""
        return None

    def under(self, place: Place, receipt: str) -> Place:
        """Where people reply to what we have posted."""
        return place

    async def conclude(self, place: Place, mark: str, outcome: Outcome, *, again: bool) -> None:
        """Whatever comes before the final reply."""
        return

    async def offer_buttons(self, place: Place, mark: str, result: Result, *, again: bool) -> None:
        """After a reply that asks for a decision, if there are buttons. Pressing one says what a person would type."""
        return

    async def listen(self, accept: Accept) -> None:
        """Runs while the service does, for triggers that no webhook brings. It is started again if it fails."""
        return

    async def look_back(self, absence: Absence) -> None:
        """Read what was said since the absence began, and give it the triggers that deliveries would have brought."""
        return

    @abstractmethod
    async def examine(self) -> str:
        """Try the connection, for `doctor`."""

    async def aclose(self) -> None:
        return
