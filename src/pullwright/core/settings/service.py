"""The service, and the channels through which it takes work."""

from typing import Annotated

from pydantic import Field, SecretStr

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named, Routes, SecureUrl, Words


class ServiceSettings(Config):
    """The service"""

    api_token: Key | None = None
    """Opens [the API](api.md) and `/metrics`."""
    metrics_token: Key | None = None
    """Opens [`/metrics`](monitoring.md) and nothing else."""
    max_runs: int = Field(default=20, gt=0)
    """Runs at once, in each worker."""
    refresh_seconds: float = Field(default=60, ge=0)
    """How often to look for [a base that has moved](repositories.md#warm-starts). 0 turns that off."""
    drain_seconds: float = Field(default=20, ge=0)
    """How long runs may go on after SIGTERM."""
    person_rate_limit: int = Field(default=120, gt=0)
    """One person's requests in 10 minutes. The API token counts as one person."""
    thread_rate_limit: int = Field(default=30, gt=0)
    """Requests to one thread in 10 minutes."""
    mention_tags: Annotated[Words, Named("PULLWRIGHT_MENTION_TAGS", "OPEN_SWE_MENTION_TAGS")] = (
        "@pullwright",
        "@openswe",
        "@open-swe",
        "@openswe-dev",
    )
    """Replaces the list. The app's own name always works."""
    default_repo: str | None = None
    """For a task that [names none](channels.md#which-repository)."""
    default_repo_owner: str | None = None
    """With the next, the same in two parts."""
    default_repo_name: str | None = None
    """The second part."""

    @property
    def tag(self) -> str:
        """The one that our replies tell people to use."""
        return "@" + next(iter(self.mention_tags), "pullwright").removeprefix("@")

    @property
    def team_repo(self) -> str | None:
        """For a task that names none, in a place that has none of its own."""
        named = self.default_repo_owner and self.default_repo_name
        return self.default_repo or (f"{self.default_repo_owner}/{self.default_repo_name}" if named else None)


class ChannelSettings(Config):
    """Slack and Linear"""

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
    slack_channel_repos: Routes
    """Channels' default repositories, as in `#backend=acme/api,C0123=acme/app`."""
    slack_allowed_users: Words = ()
    """Guests and outsiders who may steer, by id."""
    linear_api_key: Key | None = None
    """For reading and replying."""
    linear_webhook_secret: SecretStr | None = None
    """Opens `/webhooks/linear`."""
    linear_api_url: SecureUrl = "https://api.linear.app/graphql"
    """Plain HTTP is allowed on loopback alone."""
    linear_replay_seconds: float = Field(default=60, gt=0, allow_inf_nan=False)
    """How far a webhook's time may be from ours."""
    linear_repos: Routes
    """Teams' and projects' repositories, as in `ENG=acme/api,ENG/Mobile=acme/app`."""
    linear_allowed_users: Words = ()
    """Guests and outsiders who may steer, by id or email."""
