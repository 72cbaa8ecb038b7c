"""What a thread has read, as far as that decides whether its push waits."""

from pullwright.core.access.identity import NOBODY, Identity
from pullwright.core.record import Record


class Written(Record):
    """Text or code that reached the model. Whether its author may steer is asked only when a push depends on it."""

    what: str  # for a reply, as in "a comment"
    author: Identity = NOBODY  # nobody if we cannot tell, or know already that they may not steer
    number: int = 0  # if it is an issue or a pull request of the thread's repository


class Private(Record):
    """Something that the public may not read."""

    what: str  # for a reply, which may be public, so it holds no name
    block: str = ""  # the source of a <data> block that not even all of the thread's readers may read
    repository: str = ""  # It is private only if this one is.


class Link(Record):
    """An address in the talk around a request. `fetch_url` takes it if its author may steer."""

    address: str
    author: Identity


class Sources(Record):
    written: tuple[Written, ...] = ()
    private: tuple[Private, ...] = ()
    links: tuple[Link, ...] = ()

    def __add__(self, other: "Sources") -> "Sources":
        return Sources(
            written=tuple(dict.fromkeys((*self.written, *other.written))),
            private=tuple(dict.fromkeys((*self.private, *other.private))),
            links=tuple(dict.fromkeys((*self.links, *other.links))),
        )
