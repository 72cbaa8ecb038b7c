"""Finds the compilers and package managers that live outside /usr, so that a sandbox can read them and no more."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pullwright.sandboxes.languages import Language, tools_of
from pullwright.sandboxes.toolchains.tools import USUAL_PARTS, Tool, Toolchains, is_personal, text_of

_PROGRAMS = ("git", "gh", "rg", "agent-browser")  # besides those of the languages
_MANAGER_FOLDERS = {"ASDF_DATA_DIR": "{home}/.asdf", "MISE_DATA_DIR": "{data}/mise"}
# What a version manager gets on the host: its own settings and the way to the network, and none of our keys.
_FOR_MANAGERS = (
    r"HOME|USER|LANG|TMPDIR|(?i:(?:https?|all|no)_proxy)|SSL_CERT_\w+|\w+_CA_BUNDLE|GIT_SSL_CAINFO"
    r"|(?:XDG|ASDF|CONDA|MAMBA|MISE)_\w+"
)
_MANAGER_PARTS = "bin libexec plugins shims version versions"
_SYSTEM = ("/usr/", "/bin/", "/sbin/", "/lib/", "/etc/")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


def find_toolchains(
    languages: Sequence[Language], environ: Mapping[str, str], extra_mounts: Sequence[str] = ()
) -> Toolchains:
    tools, host_path = list(tools_of(languages).values()), environ.get("PATH", os.defpath)
    managers, python = _manager_folders(tools, environ), Path(os.path.realpath(sys.executable))
    extra = [Path(path).expanduser().absolute() for path in extra_mounts]
    names = [*_PROGRAMS, *(name for each in tools for name in (each.program, *each.others_on_path.split()))]
    path, programs = _on_path(host_path, names, extra)
    environment = _environment(tools, environ, managers, path)
    programs += [python, *filter(None, (each.named_program(environment) for each in tools))]
    mounts = {part for each in programs for part in _installation(tools, each, Path(managers["HOME"]))}
    mounts.update(extra, *(each.mounts(environment) for each in tools))
    outermost = sorted(str(each) for each in mounts if os.path.exists(each) and mounts.isdisjoint(each.parents))
    links = [each for each in outermost if os.path.islink(each) and Path(each).name in names]
    return Toolchains(
        tools=tools_of(languages),
        python=str(python),
        host_path=host_path,
        path=tuple(dict.fromkeys([*path, *_SYSTEM_PATH, str(python.parent)])),
        mounts=tuple(each for each in outermost if each not in links),
        links=tuple((os.readlink(each), each) for each in links),
        environment=environment,
        manager_folders=managers,
        host_environment=_for_managers(tools, environ, host_path),
    )


def _on_path(host_path: str, names: Sequence[str], extra: Sequence[Path]) -> tuple[list[str], list[Path]]:
    """The folders that a sandbox's PATH keeps, and the programs in them with all that their links lead through."""
    path, programs = [], []
    for folder in _folders(host_path):
        found = [folder / name for name in names if shutil.which(name, path=folder)]
        if found or f"{folder}/".startswith(_SYSTEM) or any(folder.is_relative_to(each) for each in extra):
            path.append(str(folder))
        programs += [hop for each in found for hop in _links(each)]
    return path, programs


def _manager_folders(tools: Sequence[Tool], environ: Mapping[str, str]) -> dict[str, str]:
    home = environ.get("HOME") or str(Path.home())
    data = environ.get("XDG_DATA_HOME") or f"{home}/.local/share"
    defaults = _MANAGER_FOLDERS | {name: folder for each in tools for name, folder in each.manager_folders.items()}
    folders = {name: environ.get(name) or each.format(home=home, data=data) for name, each in defaults.items()}
    return folders | {"HOME": home}


def _for_managers(tools: Sequence[Tool], environ: Mapping[str, str], host_path: str) -> dict[str, str]:
    patterns = [_FOR_MANAGERS, *(name for each in tools for name in each.manager_variables.split())]
    allowed = re.compile("|".join(patterns))
    path = os.pathsep.join(filter(os.path.isabs, host_path.split(os.pathsep)))
    return {name: value for name, value in environ.items() if allowed.fullmatch(name)} | {"PATH": path}


def _environment(
    tools: Sequence[Tool], environ: Mapping[str, str], managers: Mapping[str, str], path: Sequence[str]
) -> dict[str, str]:
    found = {}
    for tool in tools:
        # A shim refuses to run where a repository's file names a version that it lacks. The variable outranks that.
        if tool.shims and str((root := Path(managers[f"{tool.shims}_ROOT"])) / "shims") in path:
            found[f"{tool.shims}_VERSION"] = ":".join(text_of(root / "version").split()) or "system"
        found |= {name: environ[name] for name in tool.passed_on.split() if name in environ}
        found |= tool.for_every_sandbox(found, managers, os.pathsep.join(path))
    return found


def _folders(host_path: str) -> Iterator[Path]:
    """The shims of asdf and mise need the user's home, so the newest version of each tool stands in for them."""
    for folder in map(Path, filter(os.path.isabs, host_path.split(os.pathsep))):
        tools = sorted(glob.glob(f"{glob.escape(str(folder.parent))}/installs/*")) if folder.name == "shims" else []
        for versions in (glob.glob(f"{glob.escape(tool)}/*/bin") for tool in tools):
            if versions:
                yield Path(max(versions, key=lambda path: [int(number) for number in re.findall(r"\d+", path)]))
        if not tools:
            yield folder


def _links(program: Path) -> Iterator[Path]:
    """The program and each path that its links lead through."""
    for _ in range(10):
        yield program
        if not os.path.islink(program):
            return
        program = Path(os.path.normpath(program.parent / program.readlink()))


def _installation(tools: Sequence[Tool], program: Path, home: Path) -> list[Path]:
    """What a program needs in order to run. An installation's configuration is left out, since it may hold tokens."""
    if str(program).startswith(_SYSTEM):
        return []
    prefix = program.parent.parent
    if not is_personal(prefix, home) and (parts := _parts(tools, program.parent)):
        return [prefix / part for part in parts]
    return next(filter(None, (each.needed_by(program, home) for each in tools)), [program])


def _parts(tools: Sequence[Tool], folder: Path) -> list[str]:
    """Of the installation that has this folder of programs. There are none if we do not know its layout."""
    if folder.name == "shims" and os.path.isdir(folder.with_name("versions")):
        return [*_MANAGER_PARTS.split(), *(f"{each.shims.lower()}.d" for each in tools if each.shims)]
    if folder.name != "bin":
        return []
    layouts = [("conda-meta", USUAL_PARTS), *(layout for each in tools for layout in each.layouts.items())]
    return " ".join(parts for sign, parts in layouts if glob.glob(sign, root_dir=folder.parent)).split()
