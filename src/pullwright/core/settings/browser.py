"""The dev server and the browser."""

from pullwright.core.record import Config


class BrowserSettings(Config):
    pass
