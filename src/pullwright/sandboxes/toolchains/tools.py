"""What a language declares about each of its toolchains, and what is found of them on this machine."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pullwright.core.repository.versions import BEYOND, LOWEST, Line, Notation, Requirement, Span, Version, dotted
from pullwright.sandboxes.toolchains.installers import CONDA, Installer

MOST_LINES = 3
USUAL_PARTS = "bin lib lib64 libexec include share"


@dataclass(frozen=True)
class Toolchains:
    """What every sandbox on this machine gets."""

    tools: Mapping[str, "Tool"]
    python: str  # runs the sandbox's command server
    host_path: str
    path: tuple[str, ...]
    mounts: tuple[str, ...]
    links: tuple[tuple[str, str], ...]  # (target, link): a script finds its modules from where it really is
    environment: Mapping[str, str]
    manager_folders: Mapping[str, str]  # by the variable that names each. `HOME` is among them.
    host_environment: Mapping[str, str] = field(repr=False)  # for version managers. No sandbox gets it.


@dataclass(frozen=True)
class Installation:
    tool: "Tool"
    program: Path  # with no link in it
    version: Version
    flavour: str = ""

    @property
    def home(self) -> Path:
        return self.program.parents[self.program.parent.name == "bin"]

    def meets(self, asked: Requirement) -> bool:
        return asked.allows(self.version, self.flavour)

    def __str__(self) -> str:
        return f"{self.tool.title} {dotted(self.version)}" + f" ({self.flavour})" * bool(self.flavour)


class Tool(Notation):
    """A compiler, an interpreter or a build tool. The first five attributes are enough for most.

    An attribute that lists several names or patterns has spaces between them.
    """

    name: str  # under `[tools]`
    title: str
    program: str  # the one that tells the version
    mature: str  # the release lines to install where a range leaves the choice, the best first
    conda: str  # conda-forge's package, and any others that it needs

    aliases = ""  # its other names in asdf and mise
    companions = ""  # the programs beside `program` that belong to the same version
    second_name = ""  # another name that `program` must have on PATH
    needs = ""  # the tool that it runs on

    # Finding it on this machine
    others_on_path = ""  # programs besides `program` that a sandbox gets from PATH, wherever they are installed
    homes = ""  # patterns for installations, besides those of asdf and mise
    program_paths = ""  # where an installation may have the program, besides `bin` and its top
    versioned_in_system = False  # whether /usr/bin may have several, each named with its release line
    parts = USUAL_PARTS  # what a sandbox may read of an installation. The rest may hold tokens.
    layouts: ClassVar[Mapping[str, str]] = {}  # the same for a program on PATH, by a path that marks the installation
    system_paths = ""  # patterns for what a system's package of it reads outside /usr
    manager_folders: ClassVar[Mapping[str, str]] = {}  # the default, from {home} or {data}, by the manager's variable
    manager_variables = ""  # regular expressions for the variables that its version managers read
    shims = ""  # NAME, where a manager's shims read NAME_ROOT and NAME_VERSION

    # Reading its version
    version_option = "--version"
    version_pattern = r"(\d+\.\d+(?:\.\d+)?)"
    version_variables: ClassVar[Mapping[str, str]] = {}
    many_versions = False  # whether one program serves every version that it lists
    always_read = False  # whether that on PATH may not do even where any version would

    # Installing and using it
    installers: tuple[Installer, ...] = CONDA  # in the order in which they are tried
    mise_vendor = ""
    compatible_size = 2  # how many leading numbers a version shares with those that can stand in for it
    home_variable = ""
    passed_on = ""  # the operator's variables that every sandbox gets
    variables: ClassVar[Mapping[str, str]] = {}  # what any version needs in a sandbox
    folders_in_home: ClassVar[Mapping[str, str]] = {}  # by the variable that must name each in a sandbox

    def for_every_sandbox(
        self, environment: Mapping[str, str], folders: Mapping[str, str], path: str
    ) -> dict[str, str]:
        """Further variables, given the `environment` so far, the managers' folders and a sandbox's PATH."""
        return {}

    def named_program(self, environment: Mapping[str, str]) -> Path | None:
        """The program that these variables name, if its tools prefer that to the one on PATH."""
        return None

    def mounts(self, environment: Mapping[str, str]) -> list[Path]:
        """What a sandbox with these variables must read, and no program on PATH leads to."""
        return []

    def needed_by(self, program: Path, home: Path) -> list[Path]:
        """What a program needs in order to run, if it is in a layout that only this tool knows."""
        return []

    def system_files(self) -> dict[str, bytes]:
        """By path: copies, with no secret in them, of the system's settings that it cannot do without."""
        return {}

    def on_path(self, machine: Toolchains, name: str = "") -> Path | None:
        found = shutil.which(name or self.program, path=os.pathsep.join(machine.path))
        return Path(found) if found else None

    def default_program(self, machine: Toolchains, name: str = "") -> Path | None:
        """What really runs in a sandbox unless we choose."""
        found = self.named_program(machine.environment) or self.on_path(machine, name)
        if not found or found.parent.name != "shims":
            return found
        managers = [self.shims] if self.shims else [each.shims for each in machine.tools.values() if each.shims]
        versions = ":".join(machine.environment.get(f"{each}_VERSION", "") for each in managers).split(":")
        behind = (found.parents[1] / "versions" / each / "bin" / found.name for each in versions)
        return next(filter(os.path.exists, behind), found)

    def programs_in(self, home: Path) -> list[Path]:
        paths = (f"bin/{self.program}", *self.program_paths.split(), self.program)
        return [home / each for each in paths if os.path.isfile(home / each)]

    def state(self, program: Path) -> object:
        """Changes whenever the program may tell another version."""
        status = program.stat()
        return status.st_mtime_ns, status.st_size

    def flavour(self, said: str, program: Path) -> str:
        """As in `Requirement`, from what the program said of its version."""
        return ""

    def close_to(self, asked: Requirement) -> Requirement:
        """The versions that save installing the very one that is asked for."""
        return asked.widened(2)

    def after_conda(self, prefix: Path) -> None:
        """Mend what conda-forge has just installed."""

    def link(self, folder: Path, chosen: Installation, program: Path) -> None:
        """Put the program into a folder that will be on PATH."""
        (folder / self.program).symlink_to(program)

    def variables_for(self, chosen: Installation, machine: Toolchains) -> dict[str, str]:
        """Besides PATH, for a version other than the default."""
        return {self.home_variable: str(chosen.home)} if self.home_variable else {}

    def switch_to(self, chosen: Installation, machine: Toolchains, *, is_ours: bool) -> dict[str, str]:
        """Variables that make the programs on PATH run this version. With none, its own programs go on PATH."""
        return {}

    def pin(self, used: Installation) -> dict[str, str]:
        """Variables that keep its tools from downloading the version that `used` stands in for."""
        return {}

    @property
    def mature_lines(self) -> list[Line]:
        return [self.numbers(each) for each in self.mature.split()]

    @property
    def line_size(self) -> int:
        """How many leading numbers name a release line: one for 22, two for 3.12."""
        return len(self.mature_lines[0])

    def to_install(self, requirement: Requirement) -> list[Span]:
        """The parts of the requirement that are worth installing, each within one release line, the best first."""
        if requirement.flavour and requirement.spans == (Span(),):
            return [Span()]
        edges = []
        for span in reversed(requirement.spans):
            *start, last = span.high[: self.line_size]
            if span.low[: self.line_size] != LOWEST[: self.line_size]:
                edges.append(span.low[: self.line_size])
            elif span.high != BEYOND:
                edges.append((*start, max(last - 1, 0)))
        lines = dict.fromkeys([*self.mature_lines, *edges])
        return [each for line in lines for each in requirement.within(Span.of(line)).spans[-1:]][:MOST_LINES]


def is_personal(prefix: Path, home: Path) -> bool:
    """Whether a folder with a `bin` is no installation, and holds much besides programs."""
    return home.is_relative_to(prefix) or prefix == home / ".local"


def text_of(path: Path) -> str:
    """Empty if it cannot be read."""
    try:
        return path.read_text("utf-8")
    except (OSError, ValueError):
        return ""
