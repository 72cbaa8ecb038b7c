"""A sandbox that starts as another's files with no copy: an overlay keeps what it writes apart from them."""

import asyncio
import os
import shlex
import uuid
from pathlib import Path

from pullwright.sandboxes.copies import delete

PARTS = ("workspace", "home")
_SOURCE = "source"


def lay(source: Path, folder: Path) -> None:
    """Both are in one parent folder. `folder` can then be started once, while `source` stays as it is."""
    for part in PARTS:
        (folder / part).mkdir(parents=True)
        (folder / f"overlay-{part}").mkdir()
    (folder / _SOURCE).write_text(source.name, "utf-8")


def mounting(bwrap: str, folder: Path) -> list[str]:
    """What to put before the sandbox's launcher. The mounts are in a namespace of their own, and end with it."""
    if not (folder / _SOURCE).exists():
        return []
    source, root = (folder / _SOURCE).read_text("utf-8"), os.geteuid() == 0
    # Only root may have renames of folders recorded. For others they fail with EXDEV, and the gates then use a copy.
    # Without `volatile`, the end of the mount would wait for the whole disk to be synced.
    options = f"volatile,{'redirect_dir=on' if root else 'userxattr'}"
    mounts = [
        f"mount -n -t overlay overlay -o {shlex.quote(f'{paths},{options}')} {part}"
        for part in PARTS
        for paths in [f"lowerdir=../{source}/{part},upperdir={part},workdir=overlay-{part}"]
    ]
    script = f'PATH=/usr/bin:/bin; {" && ".join(mounts)} && cd / && exec "$@"'
    own_user = [] if root else ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    whole_machine = ["--die-with-parent", "--dev-bind", "/", "/", "--chdir", str(folder)]
    return [bwrap, *own_user, *whole_machine, "/bin/sh", "-c", script, "sh"]


async def can_lay(bwrap: str, parent: Path) -> bool:
    """It takes Linux 5.11, and a file system that is no overlay itself."""
    source, folder = (parent / f"check-{uuid.uuid4().hex[:8]}" for _ in range(2))
    try:
        for part in PARTS:
            (source / part).mkdir(parents=True)
        lay(source, folder)
        nowhere = asyncio.subprocess.DEVNULL
        nested = [bwrap, "--unshare-user", "--ro-bind", "/", "/", "/bin/true"]
        process = await asyncio.create_subprocess_exec(*mounting(bwrap, folder), *nested, stderr=nowhere)
        return await process.wait() == 0
    finally:
        await delete(folder)
        await delete(source)
