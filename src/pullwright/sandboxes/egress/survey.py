"""Asks package managers for their registries: on the host, and in a sandbox, where the base may name more.

An image, or set-up, may bring tools that the host lacks. So this module, and each that defines a `PackageManager`, is
also copied into sandboxes. They must run on Python 3.8, and import only each other and the standard library.
"""

from __future__ import annotations

import asyncio
import contextlib
import mmap
import os
import re
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

T = TypeVar("T")
_URL = r"(https?://[^\s\"'<>,|;)#?$]+)"


@dataclass(frozen=True)
class Machine:
    """Where the programs are asked."""

    home: Path
    path: str | None
    environment: Mapping[str, str]
    python: str
    is_host: bool

    def which(self, name: str) -> str | None:
        return shutil.which(name, path=self.path)

    async def ask(self, name: str, *arguments: str) -> str:
        """What it prints. Empty if it is missing or hangs."""
        if not (program := self.which(name)):
            return ""
        try:
            process = await asyncio.create_subprocess_exec(
                program,
                *arguments,
                cwd="/" if self.is_host else None,  # A repository's settings must not choose what the operator allows.
                env=self.environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
            )
        except OSError:
            return ""
        try:
            return (await asyncio.wait_for(process.communicate(), 20))[0].decode(errors="replace")
        except asyncio.TimeoutError:
            process.kill()
            return ""


class PackageManager:
    """Where a language's packages come from. No host is written here: the installed tools are asked."""

    used = r"(?!)"  # in the path of a file that shows that a repository uses it
    # By a pattern for a file's name: what stands before the address of an index, and before that of one download.
    indexes: ClassVar[Mapping[str, str]] = {}
    downloads: ClassVar[Mapping[str, str]] = {}
    archives: tuple[str, ...] = ()  # endings of the files that an index links to, besides tar.gz, tgz and zip
    only_answer: ClassVar[Mapping[str, str]] = {}  # variables that keep its tools from doing more when asked
    without_settings: ClassVar[Mapping[str, str]] = {}  # variables that hide the settings outside HOME from them
    offline: ClassVar[Mapping[str, str]] = {}  # variables that make them work from their caches, in an evaluation
    before_offline: ClassVar[Mapping[str, str]] = {}  # and those for the set-up that fills the caches
    proxy_variables: tuple[str, ...] = ()  # that it reads instead of the usual ones
    certificate_variables: tuple[str, ...] = ()  # likewise

    async def registries(self, machine: Machine) -> list[str]:
        """Texts with the addresses that its tools use by default."""
        return []

    async def file_hosts(self, registries: Sequence[str], get: Callable[[str], Awaitable[bytes]]) -> list[str]:
        """Where their files are kept, if only a registry can tell. `get` gives no bytes when it fails."""
        return []


def urls(text: str, before: str = "") -> list[str]:
    return re.findall(before + _URL, text.replace("\\:", ":").replace("\\/", "/"))


def origins(text: str) -> list[str]:
    return ["/".join(each.split("/")[:3]) for each in urls(text)]


def root_of(index: str) -> str:
    """The URL without its index's suffix, so that it also covers the packages' files."""
    return re.sub(r"/(?:\+?simple|v3/index\.json|index\.json|[^/]*\.html)/?$", "", index)


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(None, work, *arguments)


async def found_in(program: str | Path | None, pattern: bytes) -> list[str]:
    """For the many tools that have no command to print their default registry."""

    def search() -> list[str]:
        try:
            with open(program or "", "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return [each.decode() for each in re.findall(pattern, content)]
        except (OSError, ValueError):
            return []

    return await in_thread(search)


async def survey(managers: Sequence[PackageManager]) -> list[str]:
    """In a sandbox: the registries that the repository in the current folder names, and those of its tools."""
    environment = {**os.environ, **{name: value for each in managers for name, value in each.only_answer.items()}}
    machine = Machine(Path.home(), None, environment, "python3", is_host=False)
    paths = (await machine.ask("git", "ls-files", "-z")).split("\0")
    used = [each for each in managers if any(map(re.compile(each.used).search, paths))]
    answers = await asyncio.gather(*(_places(each, machine) for each in used))
    named = [root_of(url) for each in managers for url in _in_files(paths, each.indexes)]
    roots = {each.rstrip("/") for each in (*named, *(url for answer in answers for url in answer))}
    # Some registries keep a file at NAME/-/FILE.
    downloads = (url for each in managers for url in _in_files(paths, each.downloads))
    files = {re.sub(r"/(?:@[^/]+/)?[^/]+/-/.*", "", each) for each in downloads}
    covered = tuple(f"{each}/" for each in roots)
    return [*sorted(roots), *sorted((each for each in files if not f"{each}/".startswith(covered)), key=len)]


async def _places(manager: PackageManager, machine: Machine) -> list[str]:
    registries = await manager.registries(machine)
    return urls(" ".join([*registries, *await manager.file_hosts(registries, lambda url: in_thread(_get, url))]))


def _get(url: str) -> bytes:
    import urllib.request  # The host would load it for nothing.

    try:
        return bytes(urllib.request.urlopen(url, timeout=10).read())
    except (OSError, ValueError):
        return b""


def _in_files(paths: Sequence[str], patterns: Mapping[str, str]) -> list[str]:
    found = []
    for name, before in patterns.items():
        for path in filter(re.compile(f"(?:.*/)?(?:{name})").fullmatch, paths):
            with contextlib.suppress(OSError):
                text = Path(path).read_text(errors="replace")
                found += urls(re.sub(r"(?m)^\s*(?:#|//\s).*", "", text), before)
    return found
