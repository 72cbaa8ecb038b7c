"""Installs a missing version once, with a version manager that the machine has.

Each attempt gets a new folder, since an installation cannot be moved afterwards. It counts only once its record is
written, so a crash leaves a folder with no record, which the next attempt removes.
"""

import asyncio
import contextlib
import fcntl
import logging
import os
import signal
import socket
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from pullwright.core.repository.versions import Requirement, Span
from pullwright.core.settings import Settings
from pullwright.core.threads.events import Emit, Notice
from pullwright.sandboxes.copies import delete
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.toolchains.installed import Installed, digest, write_whole
from pullwright.sandboxes.toolchains.installers import Command, Installer, Order
from pullwright.sandboxes.toolchains.tools import Installation, Tool, Toolchains

INSTALL_TIMEOUT = 600  # seconds, for one attempt
RETRY_AFTER = 3600  # seconds for which a failed attempt is not repeated

log = logging.getLogger(__name__)


class Installing:
    def __init__(
        self, root: Path, settings: Settings, toolchains: Toolchains, installed: Installed, egress: Egress
    ) -> None:
        self._root, self._installed, self._egress = root, installed, egress
        self._environment, self._managers = toolchains.host_environment, toolchains.manager_folders
        self._reach = (settings.egress_mode, settings.egress_allow)

    def ours(self, tool: Tool) -> list[Installation]:
        """The earliest first, so that a later installation does not change what a repository gets."""
        records = sorted((self._root / "finished" / tool.name).glob("[0-9]*"))
        return [found for each in records for found in self._installed.read(tool, Path(each.read_text("utf-8")))]

    def folder_of(self, installation: Installation) -> Path | None:
        """All that was installed with it, if we installed it."""
        return next((each for each in installation.program.parents if each.parent.parent == self._folders), None)

    def installers(self, tool: Tool) -> dict[Installer, str]:
        """Those that this machine has, with their programs."""
        found = {each: each.program(self._environment["PATH"], self._managers) for each in tool.installers}
        return {each: program for each, program in found.items() if program}

    async def install(self, tool: Tool, requirement: Requirement, emit: Emit) -> Installation | None:
        for span in tool.to_install(requirement):
            for installer, program in self.installers(tool).items():
                order = self._order(tool, span, requirement.flavour)
                command = installer.command(program, order)
                if not command or self._failed_lately(installer, order):
                    continue
                wanted = Requirement((span,), requirement.flavour)
                await emit(Notice(text=f"Installing {tool.title} {wanted} with {installer.name}. This is done once."))
                async with self._alone(tool):
                    # Another process may have been at it while we waited.
                    if not await self._find(tool, requirement) and not self._failed_lately(installer, order):
                        await self._attempt(installer, order, command, requirement)
                    if found := await self._find(tool, requirement):
                        return found
        return None

    @property
    def _folders(self) -> Path:
        return self._root / "installed"

    def _order(self, tool: Tool, span: Span, flavour: str) -> Order:
        name = f"{time.time_ns() // 10**6}-{uuid.uuid4().hex[:4]}"
        return Order(tool, span, flavour, self._folders / tool.name / name, self._root / "scratch" / tool.name / name)

    async def _find(self, tool: Tool, requirement: Requirement) -> Installation | None:
        ours = await asyncio.to_thread(self.ours, tool)
        return next((each for each in ours if each.meets(requirement)), None)

    def _failure(self, installer: Installer, order: Order, *, of_any_version: bool = False) -> Path:
        version = None if of_any_version else (order.span, order.flavour)
        return self._root / "failed" / f"{order.tool.name}-{installer.name}-{digest(version, self._reach)}.log"

    def _failed_lately(self, installer: Installer, order: Order) -> bool:
        for failure in (self._failure(installer, order), self._failure(installer, order, of_any_version=True)):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - failure.stat().st_mtime < RETRY_AFTER:
                    return True
        return False

    async def _attempt(self, installer: Installer, order: Order, command: Command, requirement: Requirement) -> None:
        records = self._root / "finished" / order.tool.name
        for folder in order.target.parent.glob("*"):
            if not (records / folder.name).exists():
                await delete(folder)
        await delete(order.scratch.parent)
        order.scratch.mkdir(parents=True)
        order.target.parent.mkdir(parents=True, exist_ok=True)
        code, said = await self._run(command, order.scratch)
        await delete(order.scratch)
        program = await asyncio.to_thread(self._result, order, command, requirement) if code == 0 else None
        if program:
            for name in command.leftovers:
                await delete(order.target / name)
            if command.finish:
                command.finish(order.target)
            write_whole(records / order.target.name, str(program))
            return
        log.warning("%s did not install %s %s: %s", installer.name, order.tool.title, order.span, said)
        # One that hangs would hang for the next version too.
        write_whole(self._failure(installer, order, of_any_version=code is None), "")
        await delete(order.target)

    def _result(self, order: Order, command: Command, requirement: Requirement) -> Path | None:
        homes = [order.target] if command.homes == "." else sorted(order.target.glob(command.homes))
        for program in (each for home in homes for each in order.tool.programs_in(home)):
            if any(each.meets(requirement) for each in self._installed.read(order.tool, program)):
                return program
        return None

    async def _run(self, command: Command, scratch: Path) -> tuple[int | None, str]:
        """Its exit code, which is None after a time-out, and the end of what it said."""
        output = scratch / "output"
        async with self._way_out(scratch) as proxy:
            try:
                with output.open("wb") as file:
                    process = await asyncio.create_subprocess_exec(
                        *command.arguments,
                        env={**self._environment, **proxy, **command.variables},
                        cwd="/",  # Managers read files in the folders above, and our home may be inside a repository.
                        stdin=asyncio.subprocess.DEVNULL,
                        stdout=file,
                        stderr=file,
                        start_new_session=True,
                        umask=0o022,  # The sandbox may run as another user.
                    )
            except OSError as error:
                return 1, str(error)
            try:
                code = await asyncio.wait_for(process.wait(), INSTALL_TIMEOUT)
            except TimeoutError:
                return None, f"it did not finish in {INSTALL_TIMEOUT} s"
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    await process.wait()
        return code, output.read_bytes()[-1000:].decode(errors="replace").strip()

    @contextlib.asynccontextmanager
    async def _way_out(self, scratch: Path) -> AsyncIterator[Mapping[str, str]]:
        """Where the operator lists the hosts that a repository may reach, the list holds for its toolchains too."""
        if self._egress.rules.public:
            yield {}
            return
        (certificates := scratch / "certificates.pem").write_bytes(self._egress.trusted_certificates())
        async with self._egress.serve([socket.create_server(("127.0.0.1", 0))], None) as proxy:
            yield proxy.environment(str(certificates))

    @contextlib.asynccontextmanager
    async def _alone(self, tool: Tool) -> AsyncIterator[None]:
        self._root.mkdir(parents=True, exist_ok=True)
        with (self._root / f"{tool.name}.lock").open("w") as file:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                await asyncio.sleep(0.1)  # Polled, so that waiting can be cancelled.
            yield
