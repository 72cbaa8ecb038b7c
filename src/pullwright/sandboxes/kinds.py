"""The values of `SANDBOX_TYPE`."""

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.sandboxes.base import Sandboxes
from pullwright.sandboxes.bubblewrap import Bubblewrap
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.local import Local
from pullwright.sandboxes.toolchains import Toolchains

KINDS: dict[str, type[Bubblewrap | Local]] = {"bubblewrap": Bubblewrap, "local": Local}


def choose_sandboxes(settings: Settings, toolchains: Toolchains, egress: Egress) -> Sandboxes:
    if settings.sandbox_type not in KINDS:
        raise UsageError(f"SANDBOX_TYPE '{settings.sandbox_type}' is unknown. Use one of: {', '.join(KINDS)}.")
    return KINDS[settings.sandbox_type](settings, toolchains, egress)
