"""Linear's tickets as a channel."""

import contextlib

from pullwright.channels.base import Channel
from pullwright.channels.kind import ChannelKind, ReplyTool
from pullwright.channels.linear import setup
from pullwright.channels.linear.settings import LinearSettings
from pullwright.wizard.wizard import Wizard


class Linear(ChannelKind[LinearSettings]):
    name, title, settings_class = "linear", "Linear", LinearSettings
    member_id, place_example = "[a-z0-9-]{1,100}", "ENG-42"
    reply_tool = ReplyTool("linear_comment", "comment_body", "on the Linear ticket")

    def has_credentials(self, settings: LinearSettings) -> bool:
        return bool(settings.linear_api_key)

    def ways_in(self, settings: LinearSettings) -> list[str]:
        return [self.title] if settings.linear_webhook_secret else []

    def open(self, settings: LinearSettings) -> Channel:
        from pullwright.channels.linear.channel import LinearChannel

        return LinearChannel(settings)

    def set_up(self, wizard: Wizard, settings: LinearSettings) -> None:
        setup.set_up(wizard, settings)

    async def ticket_named_in(self, settings: LinearSettings, commit_message: str) -> str | None:
        from pullwright.channels.linear.client import Client
        from pullwright.channels.linear.named_issues import linked_ticket

        async with contextlib.aclosing(Client(settings)) as client:
            return await linked_ticket(client, commit_message)
