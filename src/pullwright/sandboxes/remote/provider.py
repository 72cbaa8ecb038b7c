"""What a provider has to supply. Commands, transfers, retries and records are built on it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import SecretStr

from pullwright.core.errors import Unsupported, UsageError
from pullwright.core.settings import Settings, variable_names
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.forge_access import Injection

IDLE = ("bash", "-c", "while :; do sleep 3600; done")  # a main process that outlives `pkill sleep`
DOCKERFILE = Path(__file__).parents[1] / "image/Dockerfile"
CALL_TIMEOUT = 120  # seconds, for a command of the keeper's or one piece of a file
SLOW_TIMEOUT = 900  # to start, stop or take a snapshot
LEASE = 900  # after this long without a word from us, a provider stops the sandbox itself

Hosts = tuple[str, ...] | None  # the names that a sandbox may reach, some with `*.` before them. None stands for all.


@dataclass(frozen=True)
class Found:
    id: str
    label: str
    is_snapshot: bool = False


@dataclass(frozen=True)
class Placeholder:
    """What a program in the sandbox sends in place of a secret, and where, if not to the usual address."""

    value: str = "dummy"
    url: str | None = None
    bearer: bool = False  # it goes in `Authorization`, whichever header the secret goes in


class Provider(ABC):
    """Any method may be called again after it has failed. It raises its SDK's errors, which `status` sorts."""

    title: str
    keys: tuple[str, ...] = ()  # the settings that hold its credentials
    statuses: ClassVar[Mapping[type[Exception], int]] = {}  # for the SDK's errors that carry none
    places = '"$HOME" /var/tmp /tmp'  # our folder goes in the first of these that can be written

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def key(self, setting: str) -> str:
        value: SecretStr | None = getattr(self.settings, setting)
        if not value:
            raise UsageError(f"{self.title} needs a key. Set {' or '.join(variable_names(setting))}.")
        return value.get_secret_value()

    def status(self, error: Exception) -> int | None:
        """The HTTP status that fits best, with 402 for a spent quota. None if no answer came."""
        listed = (code for kind, code in self.statuses.items() if isinstance(error, kind))
        return next(listed, getattr(error, "status_code", None))

    def template(self, image: Image, word: str) -> str | None:
        """For a provider that cannot start from a container image. `word` is what it calls a template."""
        if image.image and not image.template:
            raise UsageError(
                f"{self.title} cannot start from a container image. Build a {word} from {image.image}, "
                "and name it in PULLWRIGHT_SANDBOX_TEMPLATE or as the repository's `template`."
            )
        return image.template

    def folder(self, box: str) -> str:
        return "pullwright"

    @abstractmethod
    async def source(self, image: Image) -> str | None:
        """What `create` makes a sandbox of this image from, built if need be. None is the provider's default."""

    @abstractmethod
    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        """Make a sandbox from a source or a snapshot, held to `hosts` from its start, and return its id."""

    @abstractmethod
    async def exists(self, box: str) -> bool:
        """May also fail with status 404."""

    @abstractmethod
    async def start(self, box: str) -> None:
        """Make it run, from whatever state."""

    @abstractmethod
    async def stop(self, box: str) -> bool:
        """Keep only its files. False if the provider cannot, so that a snapshot must keep them."""

    @abstractmethod
    async def delete(self, box: str) -> None: ...

    @abstractmethod
    async def execute(self, box: str, script: str) -> str:
        """Run a POSIX shell script that ends within half a minute, and return what it printed."""

    @abstractmethod
    async def write(self, box: str, path: str, data: bytes) -> None: ...

    @abstractmethod
    async def read(self, box: str, path: str, size: int) -> bytes:
        """The file should have this size. Where the SDK allows it, stop reading soon after."""

    async def snapshot(self, box: str, label: str) -> str:
        """Of the files of a running sandbox."""
        raise Unsupported(f"{self.title} has no snapshots.")

    async def has_snapshot(self, snapshot: str) -> bool:
        return False

    async def delete_snapshot(self, snapshot: str) -> None:
        raise Unsupported(f"{self.title} has no snapshots.")

    async def find(self, prefix: str) -> list[Found]:
        """At least the sandboxes and snapshots whose labels start so."""
        return []

    async def keep_alive(self, box: str) -> None:
        await self.execute(box, "true")

    async def inject(self, box: str, injections: Mapping[str, Injection], hosts: Hosts) -> Mapping[str, Placeholder]:
        """Replace all that is injected. The names are in `injections.py`; a placeholder left out is the default.

        From then on the sandbox reaches `hosts`, which are those that it was made with and those of the injections.
        """
        if injections:
            raise Unsupported(f"{self.title} cannot use a key without putting it in the sandbox.")
        return {}

    async def aclose(self) -> None:
        return None


async def read_at_most(chunks: AsyncIterator[bytes], size: int) -> bytes:
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) > size:
            break
    return bytes(data)
