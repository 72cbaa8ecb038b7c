"""Sandboxes whose files are folders on this machine.

A sandbox can write only below `workspace`, `home` and `tmp`. The host copies and removes those whole, with programs
that follow no link, and opens nothing in them.
"""

import copy
import os
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pullwright.core.errors import SandboxError
from pullwright.core.settings import Settings
from pullwright.core.threads.events import Emit, unheard
from pullwright.sandboxes.base import Provided, Sandbox, usual_variables
from pullwright.sandboxes.copies import MARK, Copies, delete
from pullwright.sandboxes.disk import overfills
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.egress.reach import Network
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.sandboxes.process import ProcessSandbox
from pullwright.sandboxes.toolchains.selection import Selection
from pullwright.sandboxes.toolchains.tools import Toolchains

SERVER = Path(__file__).with_name("server.py")


class FolderSandboxes(ABC):
    copies_work: bool
    is_local = True
    image = ""

    def __init__(self, settings: Settings, toolchains: Toolchains, egress: Egress) -> None:
        self.settings, self.toolchains, self.egress = settings, toolchains, egress
        self.selection = Selection(settings, toolchains, egress)
        self.root = settings.disk / "sandboxes" / settings.sandbox_type
        self._copies, self._network = Copies(), Network(egress.policy)

    @abstractmethod
    async def start(self, folder: Path) -> tuple[ProcessSandbox, str, str]:
        """Start the server. Also return the home folder and the folder of our own files, as seen inside."""

    def own(self, path: Path) -> None:
        """Hand a new folder to the user that the sandbox runs as."""
        path.chmod(0o755)

    def for_repository(self, key: str) -> Self:
        return self

    def within(self, network: Network) -> Self:
        view = copy.copy(self)
        view._network = network
        return view

    async def check(self) -> None:
        name = f"check-{uuid.uuid4().hex[:8]}"
        try:
            sandbox = await self.open(name)
            try:
                found = await sandbox.run("git --version", timeout=30)
            finally:
                await sandbox.aclose()
        finally:
            await self.remove(name)
        if not found.ok:
            raise SandboxError(f"git does not run inside the sandbox: {found.text.strip()}")

    async def provide(self, tools: Mapping[str, str], emit: Emit = unheard) -> Provided:
        return await self.selection.provide(tools, emit)

    def why_no_forge(self, forge: ForgeAccess) -> str | None:
        return None

    async def open(self, name: str, forge: ForgeAccess | None = None, *, public: bool = False) -> Sandbox:
        folder = self.root / name
        await delete(folder / "tmp")  # Mount points are made in it, so it must hold no link from an earlier start.
        for part in ("workspace", "home", "tmp"):
            (folder / part).mkdir(parents=True, exist_ok=True)
            self.own(folder / part)
        (folder / "ours").mkdir(exist_ok=True)
        (folder / "ours").chmod(0o755)
        self.share(folder, "server.py", SERVER.read_bytes())
        for file, content in self.egress.trust_stores.items():
            self.share(folder, file, content)
        sandbox, home, ours = await self.start(folder)
        sandbox.end_on(lambda: overfills(folder, self.settings.sandbox_disk_mb << 20))
        sandbox.reach = self._network.reach(public=public)
        serving = self.egress.serve(sandbox.listeners, forge, sandbox.reach)
        sandbox.proxy = await sandbox.resources.enter_async_context(serving)
        sandbox.environment = {
            **self.toolchains.environment,
            **sandbox.proxy.environment(f"{ours}/certificates.pem"),
            **usual_variables(sandbox.workdir, home, sandbox.scratch, self.toolchains.path),
            "USER": "agent",
            "GIT_CONFIG_NOSYSTEM": "1",  # The host's settings show under /usr, and with no sandbox at all.
            "GIT_ATTR_NOSYSTEM": "1",
        }
        for tool in self.toolchains.tools.values():
            sandbox.environment |= {name: f"{home}/{each}" for name, each in tool.folders_in_home.items()}
        try:
            await sandbox.proxy.configure_tools(sandbox, ours)
        except BaseException:
            await sandbox.aclose()
            raise
        return sandbox

    def share(self, folder: Path, name: str, content: bytes) -> Path:
        """Write a file that the sandbox may read."""
        path = folder / "ours" / name
        path.write_bytes(content)
        path.chmod(0o644)
        return path

    async def copy(self, source: str, name: str) -> None:
        await self.remove(name)
        await self._copies.copy(self.root / source, self.root / name)

    async def lay(self, source: str, name: str) -> bool:
        return False

    def expect_copies(self, source: str) -> None:
        self._copies.expect(self.root / source)

    async def aclose(self) -> None:
        await self._copies.aclose()

    async def remove(self, name: str) -> None:
        (self.root / name / MARK).unlink(missing_ok=True)
        await delete(self.root / name)

    async def mark(self, name: str, note: str) -> None:
        draft = self.root / name / f"{MARK}.{os.getpid()}"
        draft.write_text(note, "utf-8")
        draft.replace(self.root / name / MARK)

    async def marked(self, name: str) -> str | None:
        mark = self.root / name / MARK
        # Without its files, which someone may have deleted by hand, it would be saved as a change that removes all.
        return mark.read_text("utf-8") if mark.exists() and mark.with_name("workspace").is_dir() else None

    async def unused_for(self, name: str) -> float:
        folder = self.root / name
        return time.time() - (folder / MARK if (folder / MARK).exists() else folder).stat().st_mtime

    async def sweep_orphans(self, *, of: str | None = None) -> int:
        return 0  # A folder always has its name.

    async def names(self, prefix: str) -> list[str]:
        def marked_at(folder: Path) -> float:
            try:
                return (folder / MARK).stat().st_mtime
            except FileNotFoundError:
                return 0

        return [folder.name for folder in sorted(self.root.glob(f"{prefix}*"), key=marked_at, reverse=True)]
