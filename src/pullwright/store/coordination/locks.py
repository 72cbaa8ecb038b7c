"""Locks between the processes that share a home. The system releases them when a process dies."""

import asyncio
import contextlib
import fcntl
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO


class Busy(Exception):
    pass


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextlib.asynccontextmanager
    async def hold(self, name: str, *, wait: bool = True, shared: bool = False) -> AsyncIterator[None]:
        """Raises `Busy` when another holds the lock and we may not wait."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("w") as file:
            while True:
                try:
                    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if not wait:
                        raise Busy(name) from None
                await asyncio.sleep(0.05)  # Polled, so that waiting can be cancelled.
            yield

    def leave_sign(self, name: str) -> IO[str]:
        """A locked file that shows that this process lives. It is locked before it gets its name."""
        self._folder.mkdir(parents=True, exist_ok=True)
        file = (self._folder / f"{name}.new").open("w")
        fcntl.flock(file, fcntl.LOCK_EX)
        Path(file.name).replace(self._folder / name)
        return file

    def lives(self, name: str) -> bool | None:
        """Whether the process that left this sign lives. None if it left none here."""
        try:
            with (self._folder / name).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return None
        except BlockingIOError:
            return True
        return False

    def remove_sign(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)
