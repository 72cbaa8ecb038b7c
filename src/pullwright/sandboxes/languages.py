"""What sandboxes must know of a language. Each folder of `ecosystems/` declares it, and `app.py` hands it down."""

from collections.abc import Iterable
from typing import ClassVar

from pullwright.sandboxes.egress.mirrors import Mirrors
from pullwright.sandboxes.egress.survey import PackageManager
from pullwright.sandboxes.toolchains.tools import Tool


class Language:
    toolchains: ClassVar[tuple[Tool, ...]] = ()
    package_manager: ClassVar[PackageManager] = PackageManager()
    mirrors: ClassVar[type[Mirrors]] = Mirrors
    # A closed network may read these URLs, and all below them. Name only sites where nobody but their makers
    # publishes, so that no stranger can read who asked for which page.
    documentation: ClassVar[tuple[str, ...]] = ()


def tools_of(languages: Iterable[Language]) -> dict[str, Tool]:
    return {tool.name: tool for each in languages for tool in each.toolchains}
