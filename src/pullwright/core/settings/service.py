"""The service, and which repositories it works on."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pullwright.core.access.sandbox import repository_patterns
from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named, Words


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
    enabled_repos: Annotated[Words, AfterValidator(repository_patterns)] = ()
    """As `owner/name` or `owner/*`; by default all. Work in any other repository on a forge is refused, but its threads
    can still be read and their outcomes are recorded. It narrows the forge's own lists, and opens nothing to a chat or
    a tracker."""

    @property
    def tag(self) -> str:
        """The one that our replies tell people to use."""
        return "@" + next(iter(self.mention_tags), "pullwright").removeprefix("@")

    @property
    def team_repo(self) -> str | None:
        """For a task that names none, in a place that has none of its own."""
        named = self.default_repo_owner and self.default_repo_name
        return self.default_repo or (f"{self.default_repo_owner}/{self.default_repo_name}" if named else None)
