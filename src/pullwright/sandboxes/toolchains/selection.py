"""Chooses the version of each toolchain that a repository gets, and says where it is not the one asked for."""

import asyncio
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pullwright.core.repository.versions import Requirement, dotted
from pullwright.core.settings import Settings
from pullwright.core.text.plain import one_line
from pullwright.core.threads.events import Emit
from pullwright.sandboxes.base import Provided, own_programs
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.toolchains.installed import Installed, digest, write_whole
from pullwright.sandboxes.toolchains.installing import Installing
from pullwright.sandboxes.toolchains.tools import Installation, Tool, Toolchains, is_personal


class Selection:
    def __init__(self, settings: Settings, toolchains: Toolchains, egress: Egress) -> None:
        self._root, self._toolchains = Path(os.path.realpath(settings.disk / "toolchains")), toolchains
        self._installed = Installed(toolchains, self._root / "versions")
        self._installing = Installing(self._root, settings, toolchains, self._installed, egress)
        self._only_listed_hosts = not egress.rules.public
        self._home = Path(os.path.realpath(toolchains.manager_folders["HOME"]))

    async def provide(self, tools: Mapping[str, str], emit: Emit) -> Provided:
        known = self._toolchains.tools
        needed = {known[name].needs: "*" for name in tools if known[name].needs}
        variables, path, notes, missed = dict[str, str](), list[str](), list[str](), list[str]()
        for name, words in sorted({**needed, **tools}.items()):
            tool = known[name]
            if not (asked := tool.parse(words)):
                notes.append(
                    f"{tool.title} `{one_line(words, 60)}` is not a version that can be looked for, so this "
                    "machine's default is used. Name a version under [tools] in .pullwright.toml."
                )
                continue
            if asked == Requirement() and not tool.always_read and tool.on_path(self._toolchains):
                continue  # Any version will do, so there is no need to ask for it.
            default = await asyncio.to_thread(self._installed.default, tool)
            chosen = await self._choose(tool, asked, default, emit)
            if not (chosen and chosen.meets(asked)):
                notes.append(self._shortfall(tool, asked, words, chosen))
                variables |= tool.pin(chosen) if chosen else {}
            if not (chosen and chosen.meets(asked.widened(2))):
                missed.append(tool.title if asked == Requirement() else f"{tool.title} {one_line(words, 30)}")
            if chosen:
                variables |= await asyncio.to_thread(self._activate, chosen, default, path)
                variables |= tool.variables
        if path:
            variables["PATH"] = ":".join([*own_programs("$PWD", "$HOME"), *path, "$PATH"])
        return Provided(variables, tuple(notes), tuple(missed))

    def mounts(self) -> list[str]:
        """What a sandbox must read of the versions that have been chosen so far, by any process."""
        records = (self._root / "chosen").glob("[!.]*")
        paths = {Path(line) for each in records for line in each.read_text("utf-8").splitlines()}
        shown = {Path("/usr"), *map(Path, self._toolchains.mounts)}
        return sorted(str(each) for each in paths - shown if (paths | shown).isdisjoint(each.parents))

    async def _choose(
        self, tool: Tool, asked: Requirement, default: Sequence[Installation], emit: Emit
    ) -> Installation | None:
        if found := _first(default, asked):
            return found
        present = await asyncio.to_thread(self._present, tool, default)
        same_line = asked.widened(tool.compatible_size)
        return (
            _first(present, asked)
            or _first(present, tool.close_to(asked))
            or await self._installing.install(tool, asked, emit)
            or _first(present, same_line)
            or (await self._installing.install(tool, same_line, emit) if same_line != asked else None)
            or min(present, key=lambda each: _distance(each, asked), default=None)
        )

    def _present(self, tool: Tool, default: Sequence[Installation]) -> list[Installation]:
        """In the order of preference: the default, then the machine's mature versions, its newest, and ours."""
        mature = tool.mature_lines

        def maturity(each: Installation) -> int:
            line = each.version[: tool.line_size]
            return mature.index(line) if line in mature else len(mature)

        newest_first = sorted(self._installed.others(tool), key=lambda each: each.version, reverse=True)
        return [*default, *sorted(newest_first, key=maturity), *self._installing.ours(tool)]

    def _activate(self, chosen: Installation, default: Sequence[Installation], path: list[str]) -> dict[str, str]:
        """Returns its variables, and adds to `path`."""
        tool, is_default = chosen.tool, chosen in default
        if is_default and self._has_both_names(chosen):
            return {}
        if ours := self._installing.folder_of(chosen):
            needed = [ours]
        elif is_personal(chosen.home, self._home):
            needed = [chosen.program]
        else:
            needed = [] if is_default else [chosen.home / part for part in tool.parts.split()]
        if not (switch := tool.switch_to(chosen, self._toolchains, is_ours=bool(ours))):
            # The default is started as PATH has it, which may be in a virtual environment.
            program = (tool.on_path(self._toolchains) if is_default else None) or chosen.program
            folder = _programs_folder(self._root / "programs", chosen, program)
            path.append(str(folder))
            needed.append(folder.parent)
        if not (record := self._root / "chosen" / digest(needed)).exists():
            write_whole(record, "\n".join(map(str, needed)))
        return switch if is_default else tool.variables_for(chosen, self._toolchains) | switch

    def _has_both_names(self, default: Installation) -> bool:
        name = default.tool.second_name
        return not name or any(each.version == default.version for each in self._installed.default(default.tool, name))

    def _shortfall(self, tool: Tool, asked: Requirement, words: str, used: Installation | None) -> str:
        wanted = tool.title if asked == Requirement() else f"{tool.title} {one_line(words)}"
        if used and used.meets(asked.widened(2)):
            return f"The repository asks for {wanted}, and {used} is used."
        if tried := [each.name for each in self._installing.installers(tool)]:
            cause = f"{' and '.join(tried)} could not install it (pullwright.log says why)"
            fix = ", or add its download host to PULLWRIGHT_EGRESS_ALLOW" * self._only_listed_hosts
        else:
            able = [each.name for each in tool.installers if each.suggested]
            cause, fix = "no version manager is here to install it", f", or put one of {', '.join(able)} on PATH"
        result = f"{used} is used instead" if used else f"Commands that need `{tool.program}` will fail"
        return (
            f"The repository asks for {wanted}, which this machine lacks, and {cause}. {result}. "
            f"Install {wanted} on this machine{fix}."
        )


def _first(installations: Iterable[Installation], asked: Requirement) -> Installation | None:
    return next((each for each in installations if each.meets(asked)), None)


def _distance(installation: Installation, asked: Requirement) -> tuple[object, ...]:
    """For when nothing fits: the same channel, then the oldest that is too new, then the newest that is too old."""
    other_channel = installation.flavour.partition("-")[0] != asked.flavour.partition("-")[0]
    too_old = installation.version < asked.spans[0].low
    fits = asked.allows(installation.version, asked.flavour)
    numbers = [-each if too_old else each for each in installation.version]
    return other_channel, other_channel and bool(installation.flavour), not fits, too_old, [] if fits else numbers


def _programs_folder(parent: Path, chosen: Installation, program: Path) -> Path:
    """A folder for PATH with only this toolchain's programs. Its own `bin` may hold much else, as /usr/bin does."""
    folder = parent / f"{chosen.tool.name}-{dotted(chosen.version)}-{digest(program)}"
    if folder.is_dir():
        return folder
    (draft := parent / f".{uuid.uuid4().hex}").mkdir(parents=True)
    for each in (parent, draft):
        each.chmod(0o755)
    chosen.tool.link(draft, chosen, program)
    for name in chosen.tool.companions.split():
        if os.path.exists(companion := program.with_name(name)):
            (draft / name).symlink_to(companion)
    try:
        draft.rename(folder)
    except OSError:  # Another process has just made it.
        shutil.rmtree(draft)
    return folder
