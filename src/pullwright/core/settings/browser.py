"""The dev server and the browser."""

from pydantic import Field

from pullwright.core.record import Config


class BrowserSettings(Config):
    """The browser"""

    dev_server_timeout: int = Field(default=120, gt=0)
    """Seconds for a dev server to answer. The agent may ask for up to 3,600."""
    browser_timeout: int = Field(default=60, gt=0)
    """Seconds for one [browser](browser.md) command. After that the browser is ended, and the next command starts
    another."""
    chromium_path: str | None = None
    """As the sandbox sees it; by default `chromium`, `chromium-browser` or `google-chrome` on `PATH`. Outside `/usr`,
    add its folder to `PULLWRIGHT_SANDBOX_MOUNTS`."""
    agent_browser_path: str | None = None
    """Likewise. By default it is found on `PATH`, or installed."""
