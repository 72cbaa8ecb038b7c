"""Copies and removes sandboxes' folders whole, with programs that follow no link."""

import asyncio
import contextlib
import hashlib
import os
import shutil
import time
import uuid
from pathlib import Path

from pullwright.core.errors import SandboxError

MARK = "ready"
SPARE_DELAY = 1  # seconds, so that making the next copy does not slow the start of this one
ABANDONED_AFTER = 3600


async def _system(name: str, *arguments: str | Path) -> str | None:
    """Run a file utility, and return its complaint if it fails."""
    program = shutil.which(name, path=os.defpath) or name
    process = await asyncio.create_subprocess_exec(
        program, *arguments, stderr=asyncio.subprocess.PIPE, start_new_session=True
    )
    try:
        complaint = (await process.communicate())[1]
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return complaint.decode(errors="replace")[-300:].strip() if process.returncode else None


async def delete(folder: Path) -> None:
    if folder.exists() and await _system("rm", "-rf", folder):
        await _system("chmod", "-R", "u+rwX", folder)  # Go's module cache, for one, is read-only.
        await _system("rm", "-rf", folder)


async def _copy(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    copies = [_system("cp", "-a", "--reflink=auto", source / part, target) for part in ("workspace", "home")]
    if complaint := " ".join(filter(None, await asyncio.gather(*copies))):
        raise SandboxError(f"The prepared environment could not be copied: {complaint}")


def _spare(source: Path) -> Path:
    """Named after the source's mark, so that a copy of an earlier build, or of half of one, is never taken."""
    return source / f"spare-{hashlib.sha256((source / MARK).read_bytes()).hexdigest()[:16]}"


class Copies:
    """A copy of a large environment takes seconds, so the next one is made ahead of time."""

    def __init__(self) -> None:
        self._making: dict[Path, asyncio.Task[None]] = {}

    async def copy(self, source: Path, target: Path) -> None:
        try:
            _spare(source).rename(target)
        except FileNotFoundError:
            await _copy(source, target)
        self.expect(source)

    def expect(self, source: Path) -> None:
        if source not in self._making:
            self._making[source] = task = asyncio.create_task(self._make_spare(source))
            task.add_done_callback(lambda _: self._making.pop(source))

    async def aclose(self) -> None:
        tasks = list(self._making.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _make_spare(self, source: Path) -> None:
        await asyncio.sleep(SPARE_DELAY)
        draft = source / f"draft-{uuid.uuid4().hex}"
        try:
            with contextlib.suppress(OSError, SandboxError):  # The source is gone, or another process was first.
                for old in source.glob("draft-*"):
                    if time.time() - old.stat().st_mtime > ABANDONED_AFTER:
                        await delete(old)
                if not (spare := _spare(source)).exists():
                    await _copy(source, draft)
                    if _spare(source) == spare:
                        draft.rename(spare)
        finally:
            await delete(draft)
