"""The dev server and the browser."""

from pydantic import Field

from pullwright.core.record import Config


class BrowserSettings(Config):
    dev_server_timeout: int = Field(default=120, gt=0)
    browser_timeout: int = Field(default=60, gt=0)
    chromium_path: str | None = None  # as the sandbox sees it, like the next
    agent_browser_path: str | None = None
