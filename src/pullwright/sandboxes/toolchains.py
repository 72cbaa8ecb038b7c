"""Finds the compilers and package managers that live outside /usr, so that a sandbox can read them and no more."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_PROGRAMS = (
    "python3 python uv uvx poetry pdm hatch tox pytest ruff mypy node npm npx pnpm yarn corepack bun deno go gofmt "
    "cargo rustc java mvn gradle ruby bundle make cmake cc gcc git gh rg agent-browser"
)
# The parts of an installation prefix that hold programs. Its configuration (etc, .condarc, pip.conf) may hold tokens.
_PARTS_BY_SIGN = {
    "pyvenv.cfg": "bin lib lib64 pyvenv.cfg",
    "pkg/tool": "bin lib pkg src api VERSION go.env",
    "lib/modules": "bin lib conf release",  # a JDK
    **dict.fromkeys(("conda-meta", "lib/node_modules", "lib/python3*/os.py"), "bin lib lib64 libexec include share"),
}
_MANAGER_PARTS = "bin libexec plugins pyenv.d rbenv.d shims version versions"
_SYSTEM = ("/usr/", "/bin/", "/sbin/", "/lib/", "/etc/")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_PASSED_ON = ("PYENV_ROOT", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOROOT", "JAVA_HOME")


@dataclass(frozen=True)
class Toolchains:
    python: str  # runs the sandbox's command server
    host_path: str
    path: tuple[str, ...]
    mounts: tuple[str, ...]
    links: tuple[tuple[str, str], ...]  # (target, link): a script finds its modules from where it really is
    environment: Mapping[str, str]


def find_toolchains(environ: Mapping[str, str], extra_mounts: Sequence[str] = ()) -> Toolchains:
    home = Path(environ.get("HOME") or Path.home())
    host_path = environ.get("PATH", os.defpath)
    python = Path(os.path.realpath(sys.executable))
    extra = [Path(path).expanduser().absolute() for path in extra_mounts]
    mounts = {*extra, *_installation(python, home)}
    path = []
    for folder in _folders(host_path):
        programs = [folder / name for name in _PROGRAMS.split() if shutil.which(name, path=folder)]
        if programs or f"{folder}/".startswith(_SYSTEM) or any(folder.is_relative_to(each) for each in extra):
            path.append(str(folder))
        for program in programs:
            for hop in _links(program):
                mounts.update(_installation(hop, home))

    environment = {name: environ[name] for name in _PASSED_ON if name in environ}
    node = shutil.which("node", path=host_path)
    if node and os.path.exists((prefix := Path(os.path.realpath(node)).parents[1]) / "include/node/node.h"):
        environment["npm_config_nodedir"] = str(prefix)  # Otherwise a native add-on downloads these headers.
    rustup = Path(environ.get("RUSTUP_HOME") or home / ".rustup")
    if os.path.isdir(rustup / "toolchains"):
        mounts |= {rustup / "toolchains", rustup / "settings.toml"}
        environment |= {"RUSTUP_HOME": str(rustup), "RUSTUP_AUTO_INSTALL": "0"}

    outermost = sorted(str(each) for each in mounts if os.path.exists(each) and mounts.isdisjoint(each.parents))
    links = [each for each in outermost if os.path.islink(each) and Path(each).name in _PROGRAMS.split()]
    return Toolchains(
        python=str(python),
        host_path=host_path,
        path=tuple(dict.fromkeys([*path, *_SYSTEM_PATH, str(python.parent)])),
        mounts=tuple(each for each in outermost if each not in links),
        links=tuple((os.readlink(each), each) for each in links),
        environment=environment,
    )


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


def _installation(program: Path, home: Path) -> list[Path]:
    """What a program needs in order to run."""
    if str(program).startswith(_SYSTEM):
        return []
    prefix = program.parent.parent
    if not home.is_relative_to(prefix) and prefix != home / ".local":  # Those hold much besides programs.
        if program.parent.name == "shims" and os.path.isdir(prefix / "versions"):
            return [prefix / part for part in _MANAGER_PARTS.split()]
        parts = " ".join(parts for sign, parts in _PARTS_BY_SIGN.items() if glob.glob(sign, root_dir=prefix))
        if program.parent.name == "bin" and parts:
            return [prefix / part for part in parts.split()]
        if os.path.exists(program.parent / "rustup"):
            return [program.parent]
        if "node_modules" in program.parts:
            return [Path(*program.parts[: program.parts.index("node_modules") + 2])]
    return [program]
