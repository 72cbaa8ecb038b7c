"""Slack's settings."""

from typing import Annotated

from pydantic import SecretStr

from pullwright.core.access.identity import Identity
from pullwright.core.settings import Settings
from pullwright.core.settings.values import Key, RouteForm, Routes, SecureUrl, Words

_FORM = RouteForm("Slack channels", "a channel's name or id", "#payments=acme/billing")


class SlackSettings(Settings):
    """Slack"""

    slack_bot_token: Key | None = None
    """For reading and replying."""
    slack_signing_secret: SecretStr | None = None
    """Opens `/webhooks/slack`."""
    slack_app_token: Key | None = None
    """Turns on Socket Mode, which needs no public address."""
    slack_api_url: SecureUrl = "https://slack.com/api"
    """Plain HTTP is allowed on loopback alone."""
    slack_repo_owner: str | None = None
    """With the next, the default repository for all of Slack."""
    slack_repo_name: str | None = None
    """The second part."""
    slack_channel_repos: Annotated[Routes, _FORM]
    """Channels' default repositories, as in `#backend=acme/api,C0123=acme/app`."""
    slack_allowed_users: Words = ()
    """Guests and outsiders who may steer, by id."""

    @property
    def default_owner(self) -> str | None:
        return self.slack_repo_owner or super().default_owner

    @property
    def slack_repo(self) -> str | None:
        return f"{self.default_owner}/{self.slack_repo_name}" if self.default_owner and self.slack_repo_name else None

    @property
    def routed_repositories(self) -> list[str]:
        return [*super().routed_repositories, *filter(None, [self.slack_repo])]

    def trusts_email_of(self, person: Identity) -> bool:
        """Someone let in from another workspace has whatever address that workspace gives them."""
        is_outsider = person.service == "slack" and person.id in self.slack_allowed_users
        return not is_outsider and super().trusts_email_of(person)
