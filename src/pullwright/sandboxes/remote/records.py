"""Which of the provider's sandboxes each name stands for. It is kept on the host, where no sandbox can reach it."""

import asyncio
import contextlib
import fcntl
import os
import uuid
import zlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from pullwright.core.errors import SandboxError
from pullwright.core.record import Record

LOCKS = 256  # Names hash onto a fixed set of lock files, so a removed sandbox leaves none behind.


class Entry(Record):
    box: str | None = None  # if there is one, it has the files
    snapshot: str | None = None  # has the files otherwise, and is what `box` was made from
    hosts: tuple[str, ...] | None = None  # the allow-list that `box` was made with
    note: str | None = None
    marked_at: float = 0


class Records:
    """Each worker has its own. One that takes a thread over makes a new sandbox from the saved work."""

    def __init__(self, home: Path, kind: str) -> None:
        self._home, self._folder = home, home / "sandboxes" / quote(kind, safe="")

    async def installation(self) -> str:
        """Tells our sandboxes from those of another Pullwright on the same account."""
        path = self._home / "installation"
        if not path.exists():
            with self._draft(uuid.uuid4().hex[:12]) as draft, contextlib.suppress(FileExistsError):
                os.link(draft, path)
        return path.read_text().strip()

    async def get(self, name: str) -> Entry | None:
        try:
            return Entry.model_validate_json(self._path(name).read_bytes())
        except FileNotFoundError:
            return None

    async def all(self) -> dict[str, Entry]:
        names = [unquote(path.stem) for path in self._folder.glob("*.json")]
        return {name: entry for name in names if (entry := await self.get(name))}

    async def put(self, name: str, entry: Entry) -> None:
        with self._draft(entry.model_dump_json()) as draft:
            draft.replace(self._path(name))

    async def delete(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    @contextlib.asynccontextmanager
    async def hold(self, name: str) -> AsyncIterator[None]:
        """For a change that depends on what was read. Hold one name at a time."""
        (self._folder / "locks").mkdir(parents=True, exist_ok=True)
        with (self._folder / "locks" / str(zlib.crc32(name.encode()) % LOCKS)).open("w") as file:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                await asyncio.sleep(0.05)
            yield

    def _path(self, name: str) -> Path:
        return self._folder / f"{quote(name, safe='')}.json"

    @contextlib.contextmanager
    def _draft(self, text: str) -> Iterator[Path]:
        draft = self._folder / f"{uuid.uuid4().hex}.draft"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            yield draft
        except OSError as error:
            raise SandboxError(f"{self._folder} cannot be written: {error.strerror}. Make room there.") from None
        finally:
            draft.unlink(missing_ok=True)
