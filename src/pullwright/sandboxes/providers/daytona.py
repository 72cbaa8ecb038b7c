"""Daytona's sandboxes, through version 2 of its API."""

import asyncio
import contextlib
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from daytona import AsyncDaytona, DaytonaConfig, v2

from pullwright.core.errors import SandboxError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.forge_access import Injection
from pullwright.sandboxes.remote.injections import INJECTED
from pullwright.sandboxes.remote.provider import CALL_TIMEOUT, LEASE, SLOW_TIMEOUT, Found, Hosts, Placeholder, Provider

_ENDED = ("destroying", "destroyed", "error")


class Daytona(Provider):
    title, keys = "Daytona", ("daytona_api_key",)
    statuses = {v2.LimitExceededError: 402}

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.daytona_api_url and urlsplit(settings.daytona_api_url).hostname != "app.daytona.io":
            raise UsageError(
                "Daytona's SDK ignores DAYTONA_API_URL, and would send the key to Daytona's cloud. "
                "Unset it, and export DAYTONA_V2_API_URL for another server."
            )
        events = v2.SandboxEventsConfig(enabled=False)
        config = DaytonaConfig(api_key=self.key("daytona_api_key"), otel_enabled=False, events=events)
        self._client = AsyncDaytona(config)
        self._api = self._client.v2
        self._running: dict[str, v2.AsyncSandbox] = {}

    async def source(self, image: Image) -> str | None:
        return image.template or (image.image and (await self._api.images.pull(image.image)).id)

    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        lease: v2.LifecyclePolicyOptions = {"timeout_seconds": LEASE, "on_timeout": "stop"}
        policy: v2.NetworkPolicyInput | None = {"allow_domains": hosts} if hosts else None
        made = await self._api.create(
            source, name=label, persistent=True, lifecycle_policy=lease, network_policy=policy, wait_seconds=0
        )
        return made.id

    async def exists(self, box: str) -> bool:
        return (await self._api.get(box)).state not in _ENDED

    async def start(self, box: str) -> None:
        sandbox = await self._api.get(box)
        if sandbox.state in ("stopping", "pausing"):
            await sandbox.wait(until=("stopped", "paused"), timeout=SLOW_TIMEOUT)
        if sandbox.state in ("stopped", "paused"):
            await sandbox.start(timeout=SLOW_TIMEOUT)
        elif sandbox.state != "started":
            await sandbox.wait(timeout=SLOW_TIMEOUT)
        self._running[box] = sandbox

    async def stop(self, box: str) -> bool:
        self._running.pop(box, None)
        if (sandbox := await self._api.get(box)).state == "started":
            await sandbox.stop(timeout=CALL_TIMEOUT)
        return True

    async def delete(self, box: str) -> None:
        self._running.pop(box, None)
        with contextlib.suppress(v2.NotFoundError):
            await self._api.delete(box, timeout=CALL_TIMEOUT)
        await self._forget([_secret(box, each) for each in INJECTED])

    async def execute(self, box: str, script: str) -> str:
        return (await self._running[box].exec(script)).output

    async def write(self, box: str, path: str, data: bytes) -> None:
        await self._running[box].fs.write_bytes(path, data)

    async def read(self, box: str, path: str, size: int) -> bytes:
        return await self._running[box].fs.read_bytes(path, max_response_bytes=size + 1)

    async def snapshot(self, box: str, label: str) -> str:
        """An image, since Daytona's snapshots also hold memory."""
        image = await self._running[box].capture_image(name=label)
        if (await self._api.images.get(image.id, wait="ready", timeout=SLOW_TIMEOUT)).status != "ready":
            raise ConnectionError("the image was not captured")
        return image.id

    async def has_snapshot(self, snapshot: str) -> bool:
        return (await self._api.images.get(snapshot)).status == "ready"

    async def delete_snapshot(self, snapshot: str) -> None:
        await self._api.images.delete(snapshot)

    async def find(self, prefix: str) -> list[Found]:
        boxes = [Found(each.id, each.name or "") async for each in self._api.iter() if each.state != "destroyed"]
        return boxes + [Found(each.id, each.name or "", is_snapshot=True) async for each in self._api.images.iter()]

    async def keep_alive(self, box: str) -> None:
        await self._running[box].update_lifecycle_policy(timeout_seconds=LEASE, on_timeout="stop")

    async def inject(self, box: str, injections: Mapping[str, Injection], hosts: Hosts) -> Mapping[str, Placeholder]:
        """Each secret becomes a variable that holds a placeholder, which Daytona swaps on its way to the one host."""
        sandbox, names = self._running[box], {each: _secret(box, each) for each in injections}
        if hosts:
            await _allow(sandbox, hosts)
        for each, injection in injections.items():
            await self._api.secrets.set(names[each], injection.secret, allowed_domains=[injection.host], description="")
        state = await sandbox.get_secrets()
        if set(state.secrets) != set(names.values()):
            state = await sandbox.replace_secrets(secrets=list(names.values()), if_match=state.etag)
        while state.status == "pending":
            await asyncio.sleep(0.2)
            state = await sandbox.get_secrets()
        await self._forget([_secret(box, each) for each in INJECTED if each not in names])
        found = {each: (await self.execute(box, f"printenv {name}")).strip() for each, name in names.items()}
        if state.status == "failed" or not all(found.values()):
            raise SandboxError("Daytona did not attach a secret to the sandbox. Check that the key may write secrets.")
        return {each: Placeholder(value) for each, value in found.items()}

    async def aclose(self) -> None:
        await self._client.close()

    async def _forget(self, secrets: list[str]) -> None:
        for name in secrets:
            with contextlib.suppress(v2.NotFoundError, v2.ForbiddenError):  # A key that may not has made none.
                await self._api.secrets.delete(name)


async def _allow(sandbox: v2.AsyncSandbox, hosts: tuple[str, ...]) -> None:
    state = await sandbox.get_network_policy()
    if not state.desired or set(state.desired.allow_domains or ()) != set(hosts):
        state = await sandbox.update_network_policy(network_policy={"allow_domains": hosts}, if_match=state.etag)
    while state.applied_revision != state.desired_revision:
        if state.error:
            raise SandboxError("Daytona did not apply the sandbox's allow-list. Check that your plan has those.")
        await asyncio.sleep(0.2)
        state = await sandbox.get_network_policy()


def _secret(box: str, use: str) -> str:
    return re.sub(r"\W", "_", f"PULLWRIGHT_{box}_{use}")
