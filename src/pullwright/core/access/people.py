"""People who have signed in with a forge, what they sign in with, and who they are elsewhere."""

from typing import Literal

from pydantic import Field

from pullwright.core.access.identity import Identity
from pullwright.core.errors import NotAllowed
from pullwright.core.record import Record
from pullwright.core.threads.thread import ForgeId, Person

Permission = Literal["none", "read", "write"]
TokenKind = Literal["session", "token", "login", "link"]


class SignedOut(NotAllowed):
    """Signing in may mend it."""


class Account(Record):
    id: Identity  # in lower case
    number: ForgeId  # the forge's id. A login can pass to someone else.
    author: Person
    emails: tuple[str, ...] = ()  # those that the forge has verified, in lower case

    @property
    def key(self) -> str:
        """Unlike `id`, it is theirs for good."""
        return f"{self.id.service}#{self.number}"


class Grant(Record):
    """What lets us call the forge as a person."""

    token: str = Field(repr=False)
    refresh: str = Field(default="", repr=False)  # works once
    expires: float | None = None


class Token(Record):
    """A secret that we have handed out. Only its hash is stored."""

    id: str
    kind: TokenKind
    holder: Identity
    label: str
    created: float
    expires: float | None


class Link(Record):
    identity: Identity  # in a chat or a tracker
    person: Identity | None  # on a forge. None once the link is undone, so that no email address makes it again.
    how: Literal["email", "link", "admin"]
    label: str = ""  # their name there

    @property
    def proven(self) -> bool:
        """An admin's word lends a person's permission and budget, but never their token, key or name."""
        return bool(self.person) and self.how != "admin"
