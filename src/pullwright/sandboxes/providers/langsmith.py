"""LangSmith's sandboxes."""

import hashlib
from collections.abc import Mapping
from typing import Any

from langsmith import AsyncClient
from langsmith.sandbox import AsyncSandbox, AsyncSandboxes, ResourceNotFoundError, opaque_secret

from pullwright.core.settings import Settings
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.forge_access import Injection
from pullwright.sandboxes.remote.injections import headers_by_host
from pullwright.sandboxes.remote.provider import CALL_TIMEOUT, LEASE, SLOW_TIMEOUT, Found, Hosts, Placeholder, Provider

DISK = 32 << 30


def _access(hosts: Hosts) -> dict[str, Any]:
    return {"access_control": {"allow_list": list(hosts)}} if hosts else {}


class LangSmith(Provider):
    title, keys = "LangSmith", ("langsmith_api_key",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        key = self.key("langsmith_api_key")
        self._client = AsyncClient(settings.langsmith_endpoint, key, disable_prompt_cache=True)
        self._api = AsyncSandboxes(client=self._client, timeout=CALL_TIMEOUT, max_retries=0)
        self._running: dict[str, AsyncSandbox] = {}

    def status(self, error: Exception) -> int | None:
        response = getattr(error.__cause__, "response", None)  # Its own errors drop the status.
        return getattr(response, "status_code", None)

    async def source(self, image: Image) -> str | None:
        """As in Open SWE, a template that does not exist yet is made from the image."""
        if not image.image:
            return image.template
        name = image.template or f"pullwright-image-{hashlib.sha256(image.image.encode()).hexdigest()[:12]}"
        try:
            return (await self._api.wait_for_snapshot(name, timeout=SLOW_TIMEOUT)).id
        except ResourceNotFoundError:
            return (await self._api.create_snapshot(name, image.image, DISK, timeout=SLOW_TIMEOUT)).id

    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        made = await self._api.create_sandbox(
            snapshot=source,
            name=label,
            wait_for_ready=False,
            idle_ttl_seconds=LEASE,
            persistent=True,
            preserve_memory_on_stop=False,
            restore_memory=False if source else None,
            proxy_config=_access(hosts) or None,
        )
        return made.name

    async def exists(self, box: str) -> bool:
        return (await self._api.get_sandbox_status(box)).status != "failed"

    async def start(self, box: str) -> None:
        stopped = (await self._api.get_sandbox_status(box)).status == "stopped"
        ready = self._api.start_sandbox if stopped else self._api.wait_for_sandbox
        self._running[box] = await ready(box, timeout=CALL_TIMEOUT)

    async def stop(self, box: str) -> bool:
        self._running.pop(box, None)
        await self._api.stop_sandbox(box)
        return True

    async def delete(self, box: str) -> None:
        self._running.pop(box, None)
        await self._api.delete_sandbox(box)

    async def execute(self, box: str, script: str) -> str:
        result = await self._running[box].run(script, timeout=CALL_TIMEOUT)
        return result.stdout + result.stderr

    async def write(self, box: str, path: str, data: bytes) -> None:
        await self._running[box].write(path, data, timeout=CALL_TIMEOUT)

    async def read(self, box: str, path: str, size: int) -> bytes:
        return await self._running[box].read(path, timeout=CALL_TIMEOUT)

    async def snapshot(self, box: str, label: str) -> str:
        return (await self._api.capture_snapshot(box, label, timeout=SLOW_TIMEOUT)).id

    async def has_snapshot(self, snapshot: str) -> bool:
        return (await self._api.get_snapshot(snapshot)).status == "ready"

    async def delete_snapshot(self, snapshot: str) -> None:
        await self._api.delete_snapshot(snapshot)

    async def find(self, prefix: str) -> list[Found]:
        boxes = [Found(each.name, each.name) for each in await self._api.list_sandboxes()]
        snapshots: list[Found] = []
        while page := await self._api.list_snapshots(name_contains=prefix, offset=len(snapshots)):
            snapshots += [Found(each.id, each.name, is_snapshot=True) for each in page]
        return boxes + snapshots

    async def inject(self, box: str, injections: Mapping[str, Injection], hosts: Hosts) -> Mapping[str, Placeholder]:
        rules = [
            {
                "name": f"pullwright-{index}",
                "match_hosts": [host],
                "headers": [{"name": name, **opaque_secret(value)} for name, value in headers.items()],
            }
            for index, (host, headers) in enumerate(headers_by_host(injections).items())
        ]
        await self._api.update_sandbox(box, proxy_config={"rules": rules, **_access(hosts)})
        return {}

    async def aclose(self) -> None:
        await self._api.aclose()
        await self._client.aclose()  # type: ignore[no-untyped-call]
