"""Who is an admin, and who may see what production does."""

from collections.abc import Iterable

from pullwright.core.access.identity import TERMINAL, Identity
from pullwright.core.settings import Settings
from pullwright.core.threads.thread import Sender


def is_admin(sender: Sender | None, settings: Settings) -> bool:
    """Whoever has the terminal has the settings too."""
    return sender is not None and (sender.id == TERMINAL or _is_listed(sender, settings.configured_admins, settings))


def may_observe(sender: Sender | None, settings: Settings) -> bool:
    listed = settings.observability_authorized_emails
    return is_admin(sender, settings) or (sender is not None and _is_listed(sender, listed, settings))


def _is_listed(sender: Sender, entries: Iterable[str], settings: Settings) -> bool:
    """An entry is an email address, a login, or an id such as api:token. None can pass for another kind."""

    def matches(entry: str) -> bool:
        if "@" in entry[1:]:
            return settings.trusts_email_of(sender.id) and entry == _folded(sender.email)
        person = entry if ":" in entry else Identity.of(settings.default_forge, entry.removeprefix("@"))
        return person == _folded(sender.id)

    return any(matches(_folded(each)) for each in entries)


def _folded(name: str) -> str:
    """Unicode's folding would turn a lookalike, such as the Kelvin sign, into someone else's letter."""
    return name.lower() if name.isascii() else name
