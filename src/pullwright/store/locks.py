"""Locks between the processes that share a home. The system releases them when a process dies."""

import asyncio
import contextlib
import fcntl
from collections.abc import AsyncIterator
from pathlib import Path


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
