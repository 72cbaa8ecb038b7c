"""How a version manager installs a toolchain into a folder of ours, and the managers that serve many languages.

They run on the host. So a command is made only of the names in a `Tool` and of numbers, never of a repository's text.
"""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from pullwright.core.repository.versions import Span, dotted

if TYPE_CHECKING:
    from pullwright.sandboxes.toolchains.tools import Tool


@dataclass(frozen=True)
class Order:
    tool: "Tool"
    span: Span  # within one release line
    flavour: str
    target: Path  # where it goes, which sandboxes will read
    scratch: Path  # for downloads; removed afterwards

    @property
    def version(self) -> str:
        """A manager takes this to mean the newest that starts so, which must not be past the span."""
        lines = (self.span.low[:size] for size in range(self.tool.line_size, 4))
        return dotted(next(line for line in lines if Span.of(line).high <= self.span.high))


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    homes: str  # the pattern, below the target, of what it installs
    variables: Mapping[str, str] = field(default_factory=dict)
    leftovers: tuple[str, ...] = ()  # Sandboxes must not read these: they may name a mirror with its password.
    finish: Callable[[Path], None] | None = None  # gets the target


@dataclass(frozen=True)
class Installer:
    name: str
    command: Callable[[str, Order], Command | None]  # from its program; None if it cannot fill the order
    script: str = ""  # for a shell function: the file that defines it, from one of `Tool.manager_folders`
    suggested: bool = True  # whether to advise putting it on PATH

    def program(self, path: str, folders: Mapping[str, str]) -> str | None:
        if not self.script:
            return shutil.which(self.name, path=path)
        script = Template(self.script).substitute(folders)
        return script if os.path.isfile(script) else None


def _mise(program: str, order: Order) -> Command | None:
    if order.flavour:
        return None
    variables = {"MISE_DATA_DIR": str(order.target), "MISE_CACHE_DIR": str(order.scratch), "MISE_YES": "1"}
    arguments = [program, "install", f"{order.tool.name}@{order.tool.mise_vendor}{order.version}"]
    return Command(arguments, f"installs/{order.tool.name}/*", variables, leftovers=("downloads", "shims"))


def _conda(program: str, order: Order) -> Command | None:
    if order.flavour:
        return None
    # The upper bound ends in a0 so that the next line's pre-releases stay out.
    package, *others = order.tool.conda.split()
    packages = [f"{package}>={dotted(order.span.low)},<{dotted(order.span.high)}a0", *others]
    options = ["--yes", "--override-channels", "--channel", "conda-forge", "--prefix", str(order.target)]
    variables = {"CONDA_PKGS_DIRS": str(order.scratch), "CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false"}
    return Command([program, "create", *options, *packages], ".", variables, ("conda-meta",), order.tool.after_conda)


MISE = Installer("mise", _mise)  # only for the tools that it installs with no plug-in
CONDA = (Installer("micromamba", _conda), Installer("mamba", _conda, suggested=False), Installer("conda", _conda))
