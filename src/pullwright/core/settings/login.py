"""Who may sign in to the dashboard, and where it is."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named, Url


class LoginSettings(Config):
    github_app_client_id: str | None = None
    github_app_client_secret: Key | None = None
    dashboard_base_url: Annotated[Url | None, Named("DASHBOARD_BASE_URL")] = None
    access_seconds: float = Field(default=180, ge=0, le=600)
    require_linking: bool = False

    @property
    def has_oauth(self) -> bool:
        return bool(self.github_app_client_id and self.github_app_client_secret)

    @property
    def dashboard_origin(self) -> str:
        """The dashboard is at the root of its host."""
        parts = urlsplit(self.dashboard_base_url or "")
        return f"{parts.scheme}://{parts.netloc}" if parts.netloc else ""
