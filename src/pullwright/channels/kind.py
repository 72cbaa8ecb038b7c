"""What is known of a chat or a tracker before it is imported. Its folder's `__init__.py` has a subclass."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

from pullwright.channels.base import Channel
from pullwright.core.settings import Settings
from pullwright.core.text.spoken import spoken_in_markdown
from pullwright.wizard.wizard import Wizard

S = TypeVar("S", bound=Settings)


class ReplyTool(NamedTuple):
    """The agent's tool for a remark, in a thread that began in the channel."""

    name: str
    argument: str
    where: str  # completes "Post Markdown …"


class ChannelKind(ABC, Generic[S]):
    name: str  # as in a person's id, a schedule's place and /webhooks/NAME
    title: str
    settings_class: type[S]
    member_id = ""  # a regular expression. Empty if no person speaks there, as with alerts, so that nobody is linked.
    member_example = ""  # These two are for messages.
    place_example = ""
    reply_tool: ReplyTool | None = None
    needs_webhooks = True
    has_buttons = False  # They send a form to /webhooks/NAME/interactivity.

    @abstractmethod
    def has_credentials(self, settings: S) -> bool: ...

    @abstractmethod
    def ways_in(self, settings: S) -> list[str]:
        """How it can reach the service, in words."""

    @abstractmethod
    def open(self, settings: S) -> Channel:
        """Import the channel here, so that only a team that uses it pays for that."""

    @abstractmethod
    def set_up(self, wizard: Wizard, settings: S) -> None:
        """For `pullwright setup`."""

    def spoken(self, text: str) -> str:
        """A message with its quotes and code blanked out."""
        return spoken_in_markdown(text)

    def direct_address(self, member: str = "", email: str = "") -> dict[str, str] | None:
        """A place's address for a private message to a person, given their id or their email. None if it has none."""
        return None

    async def ticket_named_in(self, settings: S, commit_message: str) -> str | None:
        """Its title and description, for `pullwright eval mine`."""
        return None
