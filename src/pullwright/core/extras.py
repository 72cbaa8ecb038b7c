"""Says how to add an optional dependency to the running installation."""

import shlex
import sys
from importlib.metadata import requires


def how_to_install(extra: str) -> str:
    """The command names the extra's packages, so it needs neither a checkout nor Pullwright on an index."""
    declared = (each.partition(";") for each in requires("pullwright") or ())
    packages = [package.strip() for package, _, marker in declared if f"'{extra}'" in marker.replace('"', "'")]
    command = shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
    return f"Install the `{extra}` extra: `{command}`"
