"""The operator's settings. `cli/configuration.py` reads them once; everything else is handed this value."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, field_validator

from pullwright.core.access import LOOPBACK_NAMES as LOOPBACK_NAMES
from pullwright.core.record import Config
from pullwright.core.repo_config import Conventions, Planning, switch
from pullwright.core.settings.browser import BrowserSettings
from pullwright.core.settings.ci import CiSettings
from pullwright.core.settings.customizing import CustomizingSettings
from pullwright.core.settings.delegation import DelegationSettings
from pullwright.core.settings.life_cycle import LifeCycleSettings
from pullwright.core.settings.login import LoginSettings
from pullwright.core.settings.models import ModelSettings
from pullwright.core.settings.review import ReviewSettings
from pullwright.core.settings.sandboxes import SandboxSettings
from pullwright.core.settings.team import TeamSettings
from pullwright.core.settings.tool_servers import ToolServerSettings
from pullwright.core.settings.values import Key, Named, Routes, Url, Words


class Settings(
    LoginSettings,
    ModelSettings,
    SandboxSettings,
    DelegationSettings,
    ToolServerSettings,
    TeamSettings,
    BrowserSettings,
    CustomizingSettings,
    CiSettings,
    ReviewSettings,
    LifeCycleSettings,
):
    home: Path
    database_url: SecretStr | None = None

    exa_api_key: Key | None = None
    exa_base_url: Url = "https://api.exa.ai"

    repair_rounds: int = Field(default=2, ge=0)
    plan: Planning = "off"
    plan_issue: bool = False
    self_review: Annotated[Literal["on", "off"] | None, BeforeValidator(switch)] = None
    self_review_rounds: int = Field(default=1, ge=0)
    skills: Words = ()

    github_server_url: Url = "https://github.com"
    github_token: Key | None = None
    github_app_id: str | None = None
    github_app_private_key: SecretStr | None = None
    github_app_installation_id: int | None = None
    allowed_github_orgs: Words = ()
    allowed_github_repos: Words = ()

    api_token: Key | None = None
    max_runs: int = Field(default=20, gt=0)
    refresh_seconds: float = Field(default=60, ge=0)
    drain_seconds: float = Field(default=20, ge=0)
    person_rate_limit: int = Field(default=120, gt=0)
    thread_rate_limit: int = Field(default=30, gt=0)
    mention_tags: Annotated[Words, Named("PULLWRIGHT_MENTION_TAGS", "OPEN_SWE_MENTION_TAGS")] = (
        "@pullwright",
        "@openswe",
        "@open-swe",
        "@openswe-dev",
    )
    default_repo: str | None = None
    default_repo_owner: str | None = None
    default_repo_name: str | None = None
    default_prompt_path: Path | None = None

    github_webhook_secret: SecretStr | None = None
    slack_bot_token: Key | None = None
    slack_signing_secret: SecretStr | None = None
    slack_app_token: Key | None = None
    slack_api_url: Url = "https://slack.com/api"
    slack_repo_owner: str | None = None
    slack_repo_name: str | None = None
    slack_channel_repos: Routes
    slack_allowed_users: Words = ()
    linear_api_key: Key | None = None
    linear_webhook_secret: SecretStr | None = None
    linear_api_url: Url = "https://api.linear.app/graphql"
    linear_replay_seconds: float = Field(default=60, gt=0, allow_inf_nan=False)
    linear_repos: Routes
    linear_allowed_users: Words = ()

    push_approval: Literal["ci", "always"] = "ci"
    author_name: str | None = None
    author_email: str | None = None
    committer_name: str | None = None
    committer_email: str | None = None
    signing_key: str | None = None
    conventions: Conventions = Conventions()

    _disk: Path | None = None

    @field_validator("github_server_url", "slack_api_url", "linear_api_url")
    @classmethod
    def _encrypted(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname not in LOOPBACK_NAMES:
            raise ValueError("plain HTTP would expose the token, so it is allowed on loopback alone; use https://")
        return url

    @property
    def disk(self) -> Path:
        """Where this process keeps mirrors and sandboxes."""
        return self._disk or self.home

    def on_disk(self, folder: Path) -> "Settings":
        moved = self.model_copy()
        moved._disk = folder
        return moved

    @property
    def tag(self) -> str:
        """The one that our replies tell people to use."""
        return "@" + next(iter(self.mention_tags), "pullwright").removeprefix("@")

    @property
    def team_repo(self) -> str | None:
        """For a task that names none, in a place that has none of its own."""
        named = self.default_repo_owner and self.default_repo_name
        return self.default_repo or (f"{self.default_repo_owner}/{self.default_repo_name}" if named else None)

    @property
    def slack_repo(self) -> str | None:
        owner = self.slack_repo_owner or self.default_repo_owner
        return f"{owner}/{self.slack_repo_name}" if owner and self.slack_repo_name else None

    def secret_values(self) -> list[str]:
        return [*_secrets_in(self), *(each.sent for each in self.registries.values())]


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Config | dict):
        yield from _secrets_in(tuple(dict(value).values()))
    elif isinstance(value, tuple):
        for each in value:
            yield from _secrets_in(each)


_UNPREFIXED = (
    "anthropic_",
    "openai_",
    "google_",
    "ollama_",
    "exa_",
    "github_",
    "slack_",
    "linear_",
    "allowed_",
    "sandbox_type",
    "default_repo_",
    "default_prompt_",
)


def variable_names(field: str) -> tuple[str, ...]:
    """The environment variables of a setting. Those that other programs share keep their usual names."""
    marks = Settings.model_fields[field].metadata if field in Settings.model_fields else []
    usual = field.upper() if field.startswith(_UNPREFIXED) else f"PULLWRIGHT_{field.upper()}"
    return next((each.variables for each in marks if isinstance(each, Named)), (usual,))


def variable_name(field: str) -> str:
    return variable_names(field)[0]
