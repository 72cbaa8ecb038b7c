"""Finds, installs and selects a version of PHP."""

import glob
import os
from pathlib import Path

from pullwright.core.repository.versions import Line, Span
from pullwright.sandboxes.toolchains.tools import Tool


class PhpTool(Tool):
    name = program = conda = "php"
    title = "PHP"
    mature = "8.4 8.3 8.2"
    companions = "phpize php-config"
    others_on_path = "composer"
    versioned_in_system = True
    version_pattern = r"^PHP (\d+\.\d+\.\d+)"

    def compared(self, operator: str, line: Line, rest: str) -> list[Span]:
        return super().compared("~>" if operator == "~" else operator, line, rest)  # To Composer, ~7.4 allows 7.5.

    def system_files(self) -> dict[str, bytes]:
        folders = sorted(glob.glob("/etc/php/*/cli/conf.d"))
        return {f"{each}/extensions.ini": _extensions(Path(each)) for each in folders}


def _extensions(settings: Path) -> bytes:
    """Debian's PHP loads its extensions from ini files, whose other lines may hold passwords and licence keys."""
    texts = (each.read_bytes() for each in sorted(settings.glob("*.ini")) if os.access(each, os.R_OK))
    lines = [line for text in texts for line in text.splitlines() if line.startswith((b"extension", b"zend_extension"))]
    return b"\n".join([*lines, b"memory_limit=-1", b"short_open_tag=Off", b""])  # as in Debian's php.ini
