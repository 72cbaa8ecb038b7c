"""Lists the versions of a toolchain that this machine has."""

import contextlib
import glob
import hashlib
import os
import re
import subprocess
import uuid
from collections.abc import Mapping
from pathlib import Path
from string import Template

from pullwright.core.repository.versions import padded
from pullwright.sandboxes.toolchains.tools import Installation, Tool, Toolchains

VERSION_TIMEOUT = 60  # seconds


class Installed:
    """Each program is asked for its version once. The answer is kept in `cache` until the program changes."""

    def __init__(self, toolchains: Toolchains, cache: Path) -> None:
        self._toolchains, self._cache = toolchains, cache

    def default(self, tool: Tool, name: str = "") -> list[Installation]:
        """What a sandbox gets unless we choose."""
        found = tool.default_program(self._toolchains, name)
        return self.read(tool, found) if found else []

    def others(self, tool: Tool) -> list[Installation]:
        """Those of version managers, then those of the system."""
        plugins = [tool.name, *tool.aliases.split()]
        managed = [f"${root}/installs/{name}/*" for root in ("ASDF_DATA_DIR", "MISE_DATA_DIR") for name in plugins]
        escaped = {name: glob.escape(folder) for name, folder in self._toolchains.manager_folders.items()}
        patterns = [Template(each).substitute(escaped) for each in (*tool.homes.split(), *managed)]
        homes = [Path(home) for each in patterns for home in sorted(glob.glob(each))]
        programs = [program for home in homes for program in tool.programs_in(home)]
        for folder in map(Path, ("/usr/local/bin", "/usr/bin")):
            programs.append(folder / tool.program)
            if tool.versioned_in_system:
                versioned = sorted(folder.glob(f"{tool.name}[0-9].*"))
                programs += [each for each in versioned if re.fullmatch(rf"{tool.name}\d\.\d+", each.name)]
        return [found for each in programs for found in self.read(tool, each)]

    def read(self, tool: Tool, program: Path) -> list[Installation]:
        """Nothing if the program does not run."""
        real = Path(os.path.realpath(program))
        try:
            kept = self._cache / digest(program, real, tool.state(real))
        except OSError:
            return []
        is_kept = kept.exists()
        said = kept.read_text("utf-8") if is_kept else self._ask(tool, program)
        numbers = re.findall(tool.version_pattern, said, re.MULTILINE)[: None if tool.many_versions else 1]
        if numbers and not is_kept and real.parent.name != "shims":  # What is behind a shim may change.
            write_whole(kept, said)
        return [Installation(tool, real, padded(tool.numbers(each)), tool.flavour(said, real)) for each in numbers]

    def _ask(self, tool: Tool, program: Path) -> str:
        environment: Mapping[str, str] = {
            **self._toolchains.host_environment,
            **self._toolchains.environment,
            "PATH": os.pathsep.join([str(program.parent), *self._toolchains.path]),
            **tool.version_variables,
        }
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(
                [program, tool.version_option],
                env=environment,
                cwd="/",  # where no project's files choose a version
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=VERSION_TIMEOUT,
                check=True,
            ).stdout.decode(errors="replace")
        return ""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def write_whole(path: Path, text: str) -> None:
    """Another process sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    draft.write_text(text, "utf-8")
    draft.replace(path)
