"""Keeps a provider's sandboxes by name.

A record is written after the provider has made something, and removed before it deletes it. So a crash can leave an
orphan, which its label gives away, but never a record of half a sandbox.
"""

import contextlib
import copy
import functools
import logging
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Self

from pullwright.core.errors import SandboxError, SandboxGone, UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import one_line
from pullwright.core.threads.events import Emit, unheard
from pullwright.sandboxes.base import Provided, Sandbox
from pullwright.sandboxes.egress.reach import Network, Policy, Reach
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.sandboxes.languages import Language, tools_of
from pullwright.sandboxes.remote.calls import Calls
from pullwright.sandboxes.remote.provider import DOCKERFILE, Found, Hosts, Provider
from pullwright.sandboxes.remote.records import Entry, Records
from pullwright.sandboxes.remote.sandbox import RemoteSandbox

GRACE = 3 * 3600  # seconds; far longer than making a sandbox or a snapshot may take

log = logging.getLogger(__name__)


class RemoteSandboxes(ABC):
    copies_work, is_local = True, False

    def __init__(self, settings: Settings, languages: Sequence[Language], connect: Callable[[], Provider]) -> None:
        """`connect` is called on first use, so that commands which need no sandbox need no key or SDK either."""
        self.settings, self._image = settings, settings.image_for("")
        self._records = Records(settings.disk, settings.sandbox_type)
        self._connect = functools.cache(lambda: Calls(connect()))
        self._network = Network(Policy(languages, settings.egress_mode, settings.egress_allow))

    @abstractmethod
    async def attach(self, sandbox: RemoteSandbox, forge: ForgeAccess | None, *, resumed: bool) -> None:
        """Give a sandbox that has just started its way out, for as long as it is open."""

    @abstractmethod
    def unenforced(self) -> list[str]:
        """The variables that are set, and that this provider could only ignore."""

    async def allow_list(self, reach: Reach) -> Hosts:
        """None where the provider has nothing to enforce."""
        return None

    @property
    def calls(self) -> Calls:
        if unenforced := self.unenforced():
            raise UsageError(
                f"SANDBOX_TYPE={self.settings.sandbox_type} cannot apply {', '.join(unenforced)}. "
                "Unset that, or choose another sandbox: docs/sandbox.md says which can."
            )
        return self._connect()

    @property
    def provider(self) -> Provider:
        return self.calls.provider

    @property
    def image(self) -> str:
        return self._image.model_dump_json() if self._image.image or self._image.template else DOCKERFILE.read_text()

    def for_repository(self, key: str) -> Self:
        view = copy.copy(self)
        view._image = self.settings.image_for(key)
        return view

    def within(self, network: Network) -> Self:
        view = copy.copy(self)
        view._network = network
        return view

    async def check(self) -> None:
        """It makes no sandbox, since each would be billed."""
        try:
            await self._find()
            await self._source()
        except SandboxError as error:
            raise UsageError(str(error)) from None

    async def provide(self, tools: Mapping[str, str], emit: Emit = unheard) -> Provided:
        """Installs and checks nothing: only the image's versions exist, and a sandbox to inspect it would be billed."""
        known = tools_of(self._network.policy.languages)
        pinned = [
            f"{known[tool].title} {one_line(words, 60)}"
            for tool, words in tools.items()
            if not ((asked := known[tool].parse(words)) and asked.is_open)
        ]
        note = (
            f"The repository asks for {', '.join(pinned)}, but a {self.settings.sandbox_type} sandbox has only its "
            "image's versions, which may be others. Name an image that has them in PULLWRIGHT_SANDBOX_IMAGE."
        )
        return Provided(notes=(note,) if pinned else (), missed=tuple(pinned))

    def why_no_forge(self, forge: ForgeAccess) -> str | None:
        return None

    async def open(self, name: str, forge: ForgeAccess | None = None, *, public: bool = False) -> Sandbox:
        """For another allow-list the files move to a new sandbox, so that no process or connection outlasts its own."""
        hosts = await self.allow_list(reach := self._network.reach(public=public))
        async with self._changing(name) as entry:
            if (old := entry.box) and entry.hosts != hosts:
                await self.calls("start a sandbox", lambda: self.provider.start(old), box=old)
                entry = await self._freeze(name, entry, old)
            box = entry.box or await self._create(name, entry, hosts)
            await self.calls("start a sandbox", lambda: self.provider.start(box), box=box)
        sandbox = RemoteSandbox(self.calls, box, reach, hosts)
        sandbox.resources.push_async_callback(_logging_failure, lambda: self._put_aside(name, box))
        try:
            await sandbox.begin()
            sandbox.resources.push_async_callback(_logging_failure, sandbox.end_commands)
            await self.attach(sandbox, forge, resumed=bool(entry.box))
        except BaseException:
            await sandbox.aclose()
            raise
        return sandbox

    async def copy(self, source: str, name: str) -> None:
        """Both names then point at one snapshot, and each gets its own sandbox from it when opened."""
        await self.remove(name)
        async with self._changing(source) as entry:
            if box := entry.box:
                await self.calls("start a sandbox", lambda: self.provider.start(box), box=box)
                entry = await self._freeze(source, entry, box)
            if not entry.snapshot:
                raise SandboxGone("The prepared environment is gone. Send a follow-up to make it anew.")
            await self._records.put(name, Entry(snapshot=entry.snapshot))

    async def lay(self, source: str, name: str) -> bool:
        return False

    def expect_copies(self, source: str) -> None:
        return None

    async def aclose(self) -> None:
        if self._connect.cache_info().currsize:
            await self._connect().provider.aclose()
            self._connect.cache_clear()

    async def remove(self, name: str) -> None:
        async with self._changing(name) as entry:
            await self._records.delete(name)
        await self._release(entry)

    async def mark(self, name: str, note: str) -> None:
        async with self._changing(name) as entry:
            if not (entry.box or entry.snapshot):
                raise SandboxGone("The sandbox is gone. Send a follow-up to make it anew.")
            await self._records.put(name, entry.model_copy(update={"note": note, "marked_at": time.time()}))

    async def marked(self, name: str) -> str | None:
        async with self._changing(name) as entry:
            if entry.note is None or await self._exists(entry):
                return entry.note
            await self._records.delete(name)
        await self._release(entry)
        return None

    async def names(self, prefix: str) -> list[str]:
        entries = await self._records.all()
        return sorted((name for name in entries if name.startswith(prefix)), key=lambda name: -entries[name].marked_at)

    async def unused_for(self, name: str) -> float:
        entry = await self._records.get(name)
        return time.time() - entry.marked_at if entry else 0

    async def sweep_orphans(self, grace: float = GRACE, *, of: str | None = None) -> int:
        label = re.compile(rf"{await self._prefix(of)}(\d+)-[0-9a-f]+")
        found, removed = await self._find(of), 0
        named = {each for entry in (await self._records.all()).values() for each in (entry.box, entry.snapshot)}
        for each in sorted(found, key=lambda each: each.is_snapshot):  # A snapshot may be in use by a sandbox.
            made = label.fullmatch(each.label)
            if made and each.id not in named and time.time() - int(made[1]) >= grace:
                delete = self.provider.delete_snapshot if each.is_snapshot else self.provider.delete
                removed += await self.calls.discard(delete, each.id)
        return removed

    @contextlib.asynccontextmanager
    async def _changing(self, name: str) -> AsyncIterator[Entry]:
        async with self._records.hold(name):
            try:
                yield await self._records.get(name) or Entry()
            except SandboxGone:
                await self._records.delete(name)
                raise

    async def _exists(self, entry: Entry) -> bool:
        if entry.box:
            return await self.calls.has(self.provider.exists, entry.box)
        return bool(entry.snapshot and await self.calls.has(self.provider.has_snapshot, entry.snapshot))

    async def _prefix(self, installation: str | None = None) -> str:
        return f"pullwright-{installation or await self._records.installation()}-"

    async def _labelled(self, doing: str, make: Callable[[str], Awaitable[str]], box: str | None = None) -> str:
        """The label holds a timestamp. Each retry gets a new one, so a lost reply leaves an orphan for the sweep."""
        prefix = await self._prefix()
        return await self.calls(doing, lambda: make(f"{prefix}{int(time.time())}-{uuid.uuid4().hex[:8]}"), box=box)

    async def _find(self, installation: str | None = None) -> list[Found]:
        prefix = await self._prefix(installation)
        return await self.calls("list sandboxes", lambda: self.provider.find(prefix))

    async def _source(self) -> str | None:
        return await self.calls("get the image ready", lambda: self.provider.source(self._image), timeout=3600)

    async def _create(self, name: str, entry: Entry, hosts: Hosts) -> str:
        if entry.snapshot and not await self._exists(entry):
            raise SandboxGone(f"{self.provider.title} no longer has the sandbox. Send a follow-up to make it anew.")
        source = entry.snapshot or await self._source()
        box = await self._labelled("make a sandbox", lambda label: self.provider.create(label, source, hosts))
        await self._records.put(name, entry.model_copy(update={"box": box, "hosts": hosts}))
        return box

    async def _put_aside(self, name: str, box: str) -> None:
        async with self._changing(name) as entry:
            if entry.box == box and not await self.calls("stop a sandbox", lambda: self.provider.stop(box), box=box):
                await self._freeze(name, entry, box)

    async def _freeze(self, name: str, entry: Entry, box: str) -> Entry:
        """Swap a running sandbox for a snapshot of it."""
        snapshot = await self._labelled("take a snapshot", lambda label: self.provider.snapshot(box, label), box)
        await self._records.put(name, frozen := entry.model_copy(update={"box": None, "snapshot": snapshot}))
        await self._release(entry)
        return frozen

    async def _release(self, entry: Entry) -> None:
        """Delete what a former record named, unless another names it too."""
        if entry.box:
            await self.calls.discard(self.provider.delete, entry.box)
        if entry.snapshot and all(each.snapshot != entry.snapshot for each in (await self._records.all()).values()):
            await self.calls.discard(self.provider.delete_snapshot, entry.snapshot)


async def _logging_failure(step: Callable[[], Awaitable[None]]) -> None:
    """Closing must not hide why a run ended. The provider stops a sandbox that we no longer keep awake."""
    try:
        await step()
    except SandboxError as error:
        log.warning("A sandbox did not close: %s", error)
