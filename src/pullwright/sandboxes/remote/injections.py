"""Credentials for a cloud sandbox. The provider adds them to its requests, so that it never holds one."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Mapping

from pullwright.core.access.sandbox import ModelAccess
from pullwright.core.errors import PullwrightError, Unsupported
from pullwright.sandboxes.forge_access import ForgeAccess, Injection, injectable
from pullwright.sandboxes.remote.calls import Calls
from pullwright.sandboxes.remote.provider import Placeholder
from pullwright.sandboxes.remote.sandbox import RemoteSandbox

INJECTED = ("API", "GIT", "MODEL")  # the names that an injection may have
RENEW_EVERY = 60  # seconds

log = logging.getLogger(__name__)


class Injections:
    def __init__(self, calls: Calls, sandbox: RemoteSandbox, forge: ForgeAccess | None, *, resumed: bool) -> None:
        """A `resumed` sandbox may still have injections from a run that crashed."""
        self._calls, self._sandbox, self._forge = calls, sandbox, forge
        self._applied: dict[str, Injection] | None = None if resumed else {}
        self._placeholders: Mapping[str, Placeholder] = {}
        self._model_keys: list[Injection] = []
        self._changing, self._released = asyncio.Lock(), False

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Also keeps the sandbox awake."""
        renewing = asyncio.create_task(self._renew())
        try:
            await self._apply()
            yield
        finally:
            self._released = True
            renewing.cancel()
            await asyncio.gather(renewing, return_exceptions=True)
            self._forge, self._model_keys = None, []
            await self._try(self._apply())

    @contextlib.asynccontextmanager
    async def inject_model_key(self, access: ModelAccess) -> AsyncIterator[Mapping[str, str]]:
        if not injectable(access.url):
            raise Unsupported(
                f"{self._calls.provider.title} can add a key only to HTTPS requests on port 443 of a host that it "
                "reaches. Set ANTHROPIC_BASE_URL to such an address."
            )
        value = access.value.get_secret_value()
        scheme = "Bearer " if value.startswith("Bearer ") else ""
        self._model_keys.append(key := Injection(access.url, access.header, scheme, value.removeprefix(scheme)))
        try:
            await self._apply()
            placeholder = self._placeholders.get("MODEL", Placeholder())
            for_a_key = "ANTHROPIC_AUTH_TOKEN" if placeholder.bearer else "ANTHROPIC_API_KEY"
            yield {
                "ANTHROPIC_BASE_URL": placeholder.url or access.url,
                "ANTHROPIC_API_KEY": "",
                "CLAUDE_CODE_OAUTH_TOKEN" if scheme else for_a_key: placeholder.value,
            }
        finally:
            with contextlib.suppress(ValueError):
                self._model_keys.remove(key)
            await self._try(self._apply())

    async def _wanted(self) -> dict[str, Injection]:
        wanted = {"MODEL": self._model_keys[0]} if self._model_keys else {}
        return wanted | (await self._forge.injections() if self._forge else {})

    async def _apply(self) -> None:
        box, provider = self._sandbox.box, self._calls.provider
        async with self._changing:
            if (wanted := await self._wanted()) == self._applied:
                return
            self._applied = None  # A failed call may have taken effect.
            hosts = self._sandbox.hosts and (*self._sandbox.hosts, *sorted({each.host for each in wanted.values()}))
            self._placeholders = await self._calls(
                "set a sandbox's credentials", lambda: provider.inject(box, wanted, hosts), box=box, secret=True
            )
            self._applied = wanted
        if self._forge:
            placeholders = {name: self._placeholders.get(name, Placeholder()).value for name in wanted}
            self._sandbox.environment |= self._forge.cloud_environment(placeholders)

    async def _renew(self) -> None:
        box, provider = self._sandbox.box, self._calls.provider
        while not self._released:  # A provider's client may swallow the cancellation.
            await asyncio.sleep(RENEW_EVERY)
            await self._try(self._calls("keep a sandbox awake", lambda: provider.keep_alive(box), box=box))
            await self._try(self._apply())

    async def _try(self, step: Awaitable[None]) -> None:
        try:
            await step
        except PullwrightError as error:  # The next renewal, or the next start, tries again.
            log.warning("%s: %s", self._sandbox.box, error)


def headers_by_host(injections: Mapping[str, Injection]) -> dict[str, dict[str, str]]:
    """On a GitHub server whose API has no host of its own, git's header wins. The API accepts it too."""
    return {each.host: {each.header: each.scheme + each.secret} for each in injections.values()}
