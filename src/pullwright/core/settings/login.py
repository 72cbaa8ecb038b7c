"""Who may sign in to the dashboard, and where it is."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from pullwright.core.record import Config
from pullwright.core.settings.values import Named, Url, Words


class LoginSettings(Config):
    """Signing in"""

    dashboard_base_url: Annotated[Url | None, Named("DASHBOARD_BASE_URL")] = None
    """Where people reach the dashboard. Links for chats and trackers need it."""
    configured_admins: Annotated[Words, Named("CONFIGURED_ADMINS")] = ()
    """Logins, email addresses or ids."""
    access_seconds: float = Field(default=180, ge=0, le=600)
    """How long a forge's answer about a person is kept; at most 600. Renewing it costs one call of theirs for each
    repository that has threads."""
    require_linking: bool | None = None
    """Whether chats and trackers take work only from linked people. By default they do, once people can sign in."""

    @property
    def dashboard_origin(self) -> str:
        """The dashboard is at the root of its host."""
        parts = urlsplit(self.dashboard_base_url or "")
        return f"{parts.scheme}://{parts.netloc}" if parts.netloc else ""
