"""A plug-in's Deep Agents backend. Only its `id`, `execute`, `upload_files` and `download_files` are used."""

import asyncio
import hashlib
import inspect
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.remote.provider import Hosts, Provider

log = logging.getLogger(__name__)


class Plugin(Provider):
    places = '"$PWD" "$HOME" /var/tmp /tmp'

    def __init__(self, settings: Settings, factory: Callable[..., Any]) -> None:
        super().__init__(settings)
        self.title, self._factory = f"The plug-in {settings.sandbox_type}", factory
        self._backends: dict[str, Any] = {}
        self._asked_for: set[object] = set()
        # A call may block for many seconds, and would use up the few threads that the event loop has.
        self._threads = ThreadPoolExecutor(4 * settings.max_runs)

    def status(self, error: Exception) -> int | None:
        """A `KeyError` may be about a missing variable, so Python's own errors must name the sandbox."""
        missing = isinstance(error, LookupError) or "NotFound" in type(error).__name__
        incidental = type(error).__module__ == "builtins" and type(error) is not LookupError
        mentioned = {*map(str, error.args), getattr(error, "filename", None)}
        names_one = not self._asked_for.isdisjoint(mentioned)
        return 404 if missing and (names_one or not incidental) else super().status(error)

    def folder(self, box: str) -> str:
        """Its backends may share one disk."""
        return f"pullwright-{hashlib.sha256(box.encode()).hexdigest()[:12]}"

    async def source(self, image: Image) -> None:
        if self.settings.sandbox_repos:
            raise UsageError(f"{self.title} chooses its own image. Unset PULLWRIGHT_SANDBOX_REPOS.")

    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        backend = await self._call(self._factory, sandbox_id=None)
        if not all(hasattr(backend, each) for each in ("id", "execute", "upload_files", "download_files")):
            raise UsageError(f"{self.title} returned a {type(backend).__name__}. Return a Deep Agents sandbox backend.")
        self._backends[box := str(backend.id)] = backend
        await self._in_place(box, "mkdir -p {}")
        return box

    async def exists(self, box: str) -> bool:
        """A factory may answer an unknown id with a new sandbox, so our folder is the proof."""
        self._backends[box] = await self._call(self._factory, sandbox_id=box)
        answer = await self._in_place(box, "[ -d {} ] && echo present || echo absent")
        if "present" not in answer and "absent" not in answer:
            raise ConnectionError(answer)
        return "present" in answer

    async def start(self, box: str) -> None:
        if box not in self._backends and not await self.exists(box):
            raise LookupError(box)

    async def stop(self, box: str) -> bool:
        self._backends.pop(box, None)
        return True

    async def delete(self, box: str) -> None:
        await self._in_place(box, "chmod -R u+rwX {0}; rm -rf {0}")
        if destroy := getattr(self._backends.pop(box), "destroy", None):
            await self._call(destroy)
        else:
            log.warning("%s has no destroy(), so its sandbox %s is emptied and left running.", self.title, box)

    async def execute(self, box: str, script: str) -> str:
        return str((await self._ask(box, "execute", script)).output)

    async def write(self, box: str, path: str, data: bytes) -> None:
        (response,) = await self._ask(box, "upload_files", [(self._path(box, path), data)])
        if response.error:
            raise OSError(response.error)

    async def read(self, box: str, path: str, size: int) -> bytes:
        (response,) = await self._ask(box, "download_files", [self._path(box, path)])
        if response.error:
            raise OSError(response.error)
        return bytes(response.content)

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False)

    def _path(self, box: str, path: str) -> str:
        """In `virtual_mode`, a backend's files start at its own folder, unlike its commands."""
        backend = self._backends.get(box)
        return path.removeprefix(str(backend.cwd)) if backend and getattr(backend, "virtual_mode", False) else path

    async def _in_place(self, box: str, command: str) -> str:
        place = f'for place in {self.places}; do [ -d "$place" ] && [ -w "$place" ] && break; done; '
        return await self.execute(box, place + command.format(f'"$place/{self.folder(box)}"'))

    async def _ask(self, box: str, method: str, argument: object) -> Any:
        if box not in self._backends:
            self._backends[box] = await self._call(self._factory, sandbox_id=box)
        backend = self._backends[box]
        try:
            return await self._call(getattr(backend, method), argument)
        except NotImplementedError:
            return await getattr(backend, f"a{method}")(argument)

    async def _call(self, function: Callable[..., Any], *arguments: object, **named: object) -> Any:
        self._asked_for |= {named.get("sandbox_id")} - {None}
        result = await asyncio.get_running_loop().run_in_executor(self._threads, lambda: function(*arguments, **named))
        return await result if inspect.isawaitable(result) else result
