"""Mentions and direct messages in Slack, by webhook or by Socket Mode."""

from pullwright.channels.base import Channel
from pullwright.channels.kind import ChannelKind, ReplyTool
from pullwright.channels.slack import setup
from pullwright.channels.slack.settings import SlackSettings
from pullwright.wizard.wizard import Wizard


class Slack(ChannelKind[SlackSettings]):
    name, title, settings_class = "slack", "Slack", SlackSettings
    member_id, member_example, place_example = "[UW][A-Z0-9]{2,30}", "U024BE7LH", "#channel"
    reply_tool = ReplyTool("slack_thread_reply", "message", "in the Slack thread")
    needs_webhooks, has_buttons = False, True

    def has_credentials(self, settings: SlackSettings) -> bool:
        return bool(settings.slack_bot_token)

    def ways_in(self, settings: SlackSettings) -> list[str]:
        ways = {"Slack by webhook": settings.slack_signing_secret, "Slack by Socket Mode": settings.slack_app_token}
        return [way for way, secret in ways.items() if secret]

    def open(self, settings: SlackSettings) -> Channel:
        from pullwright.channels.slack.channel import SlackChannel

        return SlackChannel(settings)

    def set_up(self, wizard: Wizard, settings: SlackSettings) -> None:
        setup.set_up(wizard, settings)

    def spoken(self, text: str) -> str:
        from pullwright.channels.slack.text import spoken_in_slack

        return spoken_in_slack(text)

    def direct_address(self, member: str = "", email: str = "") -> dict[str, str]:
        return {"channel": member} if member else {"email": email}
