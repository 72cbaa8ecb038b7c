"""E2B's microVMs."""

from collections.abc import Mapping

import e2b
from e2b import AsyncSandbox
from e2b.connection_config import ApiParams

from pullwright.core.settings import Settings
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.forge_access import Injection
from pullwright.sandboxes.remote.injections import headers_by_host
from pullwright.sandboxes.remote.provider import LEASE, SLOW_TIMEOUT, Found, Hosts, Placeholder, Provider, read_at_most

_NEEDS_FULL_SNAPSHOT = (400, 409)  # The team lacks snapshots of files alone; the sandbox's node is too old for them.


class E2B(Provider):
    title, keys = "E2B", ("e2b_api_key",)
    statuses = {
        e2b.AuthenticationException: 401,
        e2b.NotFoundException: 404,
        e2b.RateLimitException: 429,
        e2b.NotEnoughSpaceException: 507,
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._api = ApiParams(
            api_key=self.key("e2b_api_key"),
            api_url=settings.e2b_api_url,
            sandbox_url=settings.e2b_sandbox_url,
            request_timeout=SLOW_TIMEOUT,
            retries=0,
            debug=False,
        )
        self._running: dict[str, AsyncSandbox] = {}

    async def source(self, image: Image) -> str | None:
        return self.template(image, "template")

    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        # Otherwise anyone could reach a server that the agent starts.
        network: e2b.SandboxNetworkOpts = {"allow_public_traffic": False}
        if hosts:
            network |= {"allow_out": list(hosts), "deny_out": [e2b.ALL_TRAFFIC]}
        made = await AsyncSandbox.create(
            source,
            timeout=LEASE,
            metadata={"pullwright": label},
            network=network,
            lifecycle={"on_timeout": {"action": "pause", "mode": "filesystem"}},
            **self._api,
        )
        return made.sandbox_id

    async def exists(self, box: str) -> bool:
        return bool(await AsyncSandbox.get_info(box, **self._api))

    async def start(self, box: str) -> None:
        self._running[box] = await AsyncSandbox.connect(box, timeout=LEASE, **self._api)

    async def stop(self, box: str) -> bool:
        self._running.pop(box, None)
        await AsyncSandbox.pause(box, mode="filesystem", **self._api)
        return True

    async def delete(self, box: str) -> None:
        self._running.pop(box, None)
        await AsyncSandbox.kill(box, **self._api)

    async def execute(self, box: str, script: str) -> str:
        return (await self._running[box].commands.run(script, timeout=0)).stdout

    async def write(self, box: str, path: str, data: bytes) -> None:
        await self._running[box].files.write(path, data)

    async def read(self, box: str, path: str, size: int) -> bytes:
        async with await self._running[box].files.read(path, format="stream") as chunks:
            return await read_at_most(chunks, size)

    async def snapshot(self, box: str, label: str) -> str:
        """Only the files are needed, but a full snapshot, with the memory, is all that some teams can take."""
        try:
            made = await AsyncSandbox.create_snapshot(box, label, mode="filesystem", **self._api)
        except e2b.SandboxException as error:
            if error.status_code not in _NEEDS_FULL_SNAPSHOT:
                raise
            made = await AsyncSandbox.create_snapshot(box, label, mode="full", **self._api)
        return made.snapshot_id

    async def has_snapshot(self, snapshot: str) -> bool:
        return any(each.id == snapshot for each in await self._snapshots())

    async def delete_snapshot(self, snapshot: str) -> None:
        await AsyncSandbox.delete_snapshot(snapshot, **self._api)

    async def find(self, prefix: str) -> list[Found]:
        found, pages = await self._snapshots(), AsyncSandbox.list(**self._api)
        while pages.has_next:
            found += [Found(each.sandbox_id, each.metadata.get("pullwright", "")) for each in await pages.next_items()]
        return found

    async def keep_alive(self, box: str) -> None:
        await AsyncSandbox.set_timeout(box, LEASE, **self._api)

    async def inject(self, box: str, injections: Mapping[str, Injection], hosts: Hosts) -> Mapping[str, Placeholder]:
        rules: dict[str, list[e2b.SandboxNetworkRule]] = {
            host: [{"transform": {"headers": headers}}] for host, headers in headers_by_host(injections).items()
        }
        network: e2b.SandboxNetworkUpdate = {"rules": rules}
        if hosts:  # What an update leaves out is cleared.
            network |= {"allow_out": list(hosts), "deny_out": [e2b.ALL_TRAFFIC]}
        await AsyncSandbox.update_network(box, network, **self._api)
        return {}

    async def _snapshots(self) -> list[Found]:
        found, pages = [], AsyncSandbox.list_snapshots(**self._api)
        while pages.has_next:
            for each in await pages.next_items():
                name = next(iter(each.names), each.snapshot_id)  # as in project/name:tag
                found.append(Found(each.snapshot_id, name.rpartition("/")[2].partition(":")[0], is_snapshot=True))
        return found
