"""Watches what a sandbox on this machine writes. A quota would need root, and a file system that has them."""

import asyncio
import os
import shutil
import time
from pathlib import Path

from pullwright.core.errors import DiskFull

POLL_SECONDS = 0.5
MEASURE_SECONDS = 60  # at least so often, since what others delete can hide its growth
RESERVE = 1 << 30  # for the database, the mirrors and other threads; on a small disk, 2% of it
GROWTH = 8 << 20
LAST_BYTES = 1 << 20


def is_nearly_full(folder: Path, reserves: int = 1) -> bool:
    disk = shutil.disk_usage(folder)
    return disk.free < min(RESERVE, disk.total // 50) * reserves


def is_full(folder: Path) -> bool:
    """Whether a write may fail now. Sandboxes are stopped long before."""
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize < LAST_BYTES or bool(disk.f_files and not disk.f_favail)


async def overfills(folder: Path, cap: int) -> DiskFull:
    """Returns once the folder grows past its cap, or into the reserve. A large one that is not growing is spared."""
    size, known, used, measured = 0, False, shutil.disk_usage(folder).used, time.monotonic()
    while True:
        await asyncio.sleep(POLL_SECONDS)
        now = shutil.disk_usage(folder).used
        used, full = min(used, now), is_nearly_full(folder)
        suspect = now - used > GROWTH and (full or size + now - used > cap)
        if not suspect and time.monotonic() - measured < MEASURE_SECONDS:
            continue
        earlier, size = size, await _size(folder)
        grew = size - earlier > GROWTH if known else suspect and not full
        if grew and size > cap:
            return DiskFull(
                f"The sandbox took over {cap >> 20:,} MB of disk (PULLWRIGHT_SANDBOX_DISK_MB), and was ended."
            )
        if grew and full:
            return DiskFull("This machine's disk is nearly full, so the sandbox was ended. Free some space.")
        known, used, measured = True, now, time.monotonic()


async def _size(folder: Path) -> int:
    program = shutil.which("du", path=os.defpath) or "du"
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(program, "-sxk", folder, stdout=pipe, stderr=nowhere)
    try:
        return int(((await process.communicate())[0].split() or [b"0"])[0]) << 10
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
