"""Workflow steps as DBOS steps."""

import asyncio
import contextlib
import functools
import logging
import typing
from collections.abc import Awaitable, Callable
from typing import Any, ParamSpec, TypeVar

from dbos import DBOS
from pydantic import TypeAdapter

from pullwright.core import errors
from pullwright.core.execution.ownership import confirm_ownership
from pullwright.core.text.plain import one_line
from pullwright.core.text.secrets import Secrets
from pullwright.monitoring.monitor import watched
from pullwright.store.threads.ledger import STOPPED

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


@functools.lru_cache(64)
def _adapter(step: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(typing.get_type_hints(step)["return"])


class DurableSteps:
    """Results and errors are stored as plain data, never as our classes, so that a later release can read them."""

    def __init__(
        self,
        stop: asyncio.Event,
        leaving: asyncio.Event,
        secrets: Secrets,
        arrive: Callable[[], Awaitable[None]],
        keep: Callable[[object], Awaitable[None]],
    ) -> None:
        """`arrive` comes before the first step that runs here, whichever that is. `keep` sees each outcome first."""
        self._stop, self._leaving, self._secrets = stop, leaving, secrets
        self._arrive, self._arrived, self._keep = arrive, False, keep

    async def run(self, step: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        async def call() -> T:
            await self._arrive_once()
            return await step(*args, **kwargs)

        return await self._durably(step, lambda: self._unless_stopped(call))

    async def run_whole(self, step: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        async def call() -> T:
            with contextlib.suppress(errors.PullwrightError):  # A run must be able to report that it failed.
                await self._arrive_once()
            return await step(*args, **kwargs)

        return await self._durably(step, call)

    async def _arrive_once(self) -> None:
        if not self._arrived:
            await self._arrive()
            self._arrived = True

    async def _durably(self, step: Callable[..., Awaitable[T]], call: Callable[[], Awaitable[T]]) -> T:
        result: TypeAdapter[T] = _adapter(getattr(step, "__func__", step))

        async def attempt() -> dict[str, Any]:
            try:
                return {"value": result.dump_python(await watched("step", step.__name__, call()), mode="json")}
            except errors.PullwrightError as error:
                if isinstance(error, errors.SandboxError | errors.GitError):
                    await asyncio.sleep(0.2)  # systemd signals every process of ours, in any order.
                    if self._leaving.is_set():
                        raise asyncio.CancelledError from None  # The step has not failed: the next start repeats it.
                return {"error": type(error).__name__, "message": self._secrets.redact(str(error))}
            except Exception as error:
                log.exception("The step %s failed", step.__name__)
                cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
                message = f"The step {step.__name__} failed unexpectedly ({one_line(cause)}). See pullwright.log."
                return {"error": errors.PullwrightError.__name__, "message": message}

        async def owned() -> dict[str, Any]:
            outcome = await attempt()
            await self._keep(outcome)
            await confirm_ownership()  # If another worker has taken the run over, this outcome must not be stored.
            return outcome

        stored = await DBOS.run_step_async({"name": step.__name__}, owned)
        if "error" in stored:
            raise getattr(errors, stored["error"], errors.PullwrightError)(stored["message"])
        return result.validate_python(stored["value"])

    async def _unless_stopped(self, call: Callable[[], Awaitable[T]]) -> T:
        """DBOS's own cancellation would let the step run on, so its task is cancelled here."""
        if not self._stop.is_set():
            work, stop = asyncio.ensure_future(call()), asyncio.ensure_future(self._stop.wait())
            try:
                await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
                if work.done():
                    return work.result()
            finally:
                work.cancel()
                stop.cancel()
                await asyncio.gather(work, stop, return_exceptions=True)
        raise errors.Cancelled(STOPPED)
