"""Runloop's devboxes."""

import contextlib
import hashlib
from collections.abc import Mapping

from runloop_api_client import AsyncRunloop, NotFoundError
from runloop_api_client.types.shared_params import LaunchParameters

from pullwright.core.settings import Settings
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.forge_access import Injection
from pullwright.sandboxes.remote.provider import LEASE, Found, Hosts, Placeholder, Provider, read_at_most

_BLUEPRINT = "blueprint:"
_ENDED = ("failure", "shutdown")


class Runloop(Provider):
    title, keys = "Runloop", ("runloop_api_key",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._client = AsyncRunloop(
            bearer_token=self.key("runloop_api_key"),
            base_url=settings.runloop_base_url,
            max_retries=0,
            shared_http_pool=False,
        )
        self._boxes = self._client.devboxes

    async def source(self, image: Image) -> str | None:
        blueprint = self.template(image, "blueprint")
        return blueprint and _BLUEPRINT + blueprint

    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        snapshot, _, blueprint = (source or "").partition(_BLUEPRINT)
        launch: LaunchParameters = {"lifecycle": {"after_idle": {"idle_time_seconds": LEASE, "on_idle": "suspend"}}}
        if hosts:
            launch["network_policy_id"] = await self._policy(hosts)
        made = await self._boxes.create(
            name=label,
            snapshot_id=snapshot or None,
            blueprint_name=blueprint or None,
            launch_parameters=launch,
        )
        return made.id

    async def exists(self, box: str) -> bool:
        return (await self._boxes.retrieve(box)).status not in _ENDED

    async def start(self, box: str) -> None:
        status = (await self._boxes.retrieve(box)).status
        if status == "suspending":
            status = (await self._boxes.await_suspended(box)).status
        if status == "suspended":
            await self._boxes.resume(box)
        if status != "running":
            await self._boxes.await_running(box)

    async def stop(self, box: str) -> bool:
        if (await self._boxes.retrieve(box)).status == "running":
            await self._boxes.suspend(box)
        return True

    async def delete(self, box: str) -> None:
        await self.inject(box, {}, None)
        if await self.exists(box):
            await self._boxes.shutdown(box)

    async def execute(self, box: str, script: str) -> str:
        result = await self._boxes.execute_and_await_completion(box, command=script)
        return (result.stdout or "") + (result.stderr or "")

    async def write(self, box: str, path: str, data: bytes) -> None:
        await self._boxes.upload_file(box, path=path, file=data)

    async def read(self, box: str, path: str, size: int) -> bytes:
        async with self._boxes.with_streaming_response.download_file(box, path=path) as response:
            return await read_at_most(response.iter_bytes(), size)

    async def snapshot(self, box: str, label: str) -> str:
        taken = await self._boxes.snapshot_disk_async(box, name=label)
        await self._boxes.disk_snapshots.await_completed(taken.id)
        return taken.id

    async def has_snapshot(self, snapshot: str) -> bool:
        return (await self._boxes.disk_snapshots.query_status(snapshot)).status == "complete"

    async def delete_snapshot(self, snapshot: str) -> None:
        await self._boxes.disk_snapshots.delete(snapshot)

    async def find(self, prefix: str) -> list[Found]:
        found = [Found(each.id, each.name or "", is_snapshot=True) async for each in self._boxes.disk_snapshots.list()]
        for status in ("running", "suspended"):  # Without one, the list has every devbox that ever ran.
            found += [Found(each.id, each.name or "") async for each in self._boxes.list(status=status)]
        return found

    async def keep_alive(self, box: str) -> None:
        await self._boxes.keep_alive(box)

    async def inject(self, box: str, injections: Mapping[str, Injection], hosts: Hosts) -> Mapping[str, Placeholder]:
        """A gateway has an address of its own, which suits a model's client and not `gh`."""
        name = f"pullwright_{box}"
        with contextlib.suppress(NotFoundError):
            await self._client.secrets.delete(name)
        async for gateway in self._client.gateway_configs.list(name=name):
            if gateway.name == name:
                await self._client.gateway_configs.delete(gateway.id)
        if not (model := injections.get("MODEL")):
            return {}
        await self._client.secrets.create(name=name, value=model.secret)
        made = await self._client.gateway_configs.create(
            name=name,
            endpoint=model.url,
            auth_mechanism={"type": "bearer"} if model.scheme else {"type": "header", "key": model.header},
        )
        token = await self._boxes.create_gateway_token(box, gateway=made.id, secret=name)  # for this devbox alone
        return {"MODEL": Placeholder(token.token, token.url, bearer=True)}

    async def aclose(self) -> None:
        await self._client.close()

    async def _policy(self, hosts: tuple[str, ...]) -> str:
        """Devboxes with the same hosts share one. The gateway takes only a token that `inject` has made."""
        name = f"pullwright-hosts-{hashlib.sha256(' '.join(hosts).encode()).hexdigest()[:16]}"
        async for each in self._client.network_policies.list(name=name):
            if each.name == name and not each.egress.allow_all and set(each.egress.allowed_hostnames) == set(hosts):
                return each.id
        made = await self._client.network_policies.create(name=name, allowed_hostnames=hosts, allow_agent_gateway=True)
        return made.id
