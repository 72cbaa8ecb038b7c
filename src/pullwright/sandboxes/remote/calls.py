"""Calls a provider: tries again while it may help, and turns its errors into ours."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pullwright.core.errors import PullwrightError, SandboxError, SandboxGone
from pullwright.core.settings import variable_name
from pullwright.core.text.plain import one_line, upstream
from pullwright.network.causes import cause_of
from pullwright.sandboxes.remote.provider import SLOW_TIMEOUT, Provider

PAUSES: tuple[float, ...] = (0.5, 1, 2, 4, 8, 15)  # seconds between tries
_MISSING = (404, 410)
_PASSING = (408, 409, 425, 429)

log = logging.getLogger(__name__)
T = TypeVar("T")


class Calls:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    async def __call__(
        self,
        doing: str,
        action: Callable[[], Awaitable[T]],
        *,
        box: str | None = None,
        timeout: float = SLOW_TIMEOUT,
        secret: bool = False,
    ) -> T:
        """Raises `SandboxGone` if `box` is why it fails. The answer to a `secret` request may repeat the secret."""
        pauses = iter(PAUSES)
        while True:
            try:
                async with asyncio.timeout(timeout):
                    return await action()
            except PullwrightError:
                raise
            except Exception as error:
                status = self.provider.status(error)
                said = type(error).__name__ + ("" if secret else f": {one_line(str(error)[-300:], 300)}")
                cause = cause_of(error)
            if box and status not in (401, 402) and await self._is_gone(box):
                raise SandboxGone(f"{self.provider.title} no longer has the sandbox. Send a follow-up to make it anew.")
            pause = next(pauses, None)
            if pause is None or not (status is None or status >= 500 or status in _PASSING):
                advice = f"{self.provider.title} could not be asked to {doing}: {cause}." if cause else ""
                raise SandboxError(f"{advice or self._advice(doing, status)} {upstream(said)}")
            await asyncio.sleep(pause)

    async def has(self, ask: Callable[[str], Awaitable[bool]], what: str) -> bool:
        return await self("look for a sandbox", lambda: self._unless_missing(ask(what)))

    async def discard(self, delete: Callable[[str], Awaitable[None]], what: str) -> bool:
        """What cannot be deleted now is an orphan, for a later sweep."""
        try:
            await self("delete a sandbox", lambda: self._unless_missing(delete(what)))
        except SandboxError as error:
            log.warning("%s stays for now: %s", what, error)
            return False
        return True

    async def _unless_missing(self, call: Awaitable[bool | None]) -> bool:
        try:
            return bool(await call)
        except Exception as error:
            if self.provider.status(error) in _MISSING:
                return False
            raise

    async def _is_gone(self, box: str) -> bool:
        try:
            return not await asyncio.wait_for(self._unless_missing(self.provider.exists(box)), 30)
        except Exception:  # A failed look-up does not show that it is gone.
            return False

    def _advice(self, doing: str, status: int | None) -> str:
        title, keys = self.provider.title, " and ".join(map(variable_name, self.provider.keys))
        if status in (401, 403):
            return f"{title} refused the key, asked to {doing}. Check {keys or 'its credentials'} and what it may do."
        if status in (402, 429):
            return (
                f"{title} could not {doing}: the account's quota is spent. "
                "Raise it, delete sandboxes there, or lower PULLWRIGHT_MAX_RUNS."
            )
        if status == 507:
            return f"{title} could not {doing}: its disk is full. Make room, then send a follow-up."
        if status is None or status >= 500 or status in _PASSING:
            return f"{title} could not {doing} in {len(PAUSES) + 1} tries. Check that it is up, then try again."
        return f"{title} refused to {doing}. Check the image or template, and the account's settings."
