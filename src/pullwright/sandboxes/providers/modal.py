"""Modal's sandboxes. They cannot be stopped, so between runs a snapshot keeps the files."""

from collections.abc import Mapping

import modal
from modal import exception

from pullwright.core.settings import Settings
from pullwright.core.settings.sandboxes import Image
from pullwright.sandboxes.forge_access import Injection
from pullwright.sandboxes.remote.injections import headers_by_host
from pullwright.sandboxes.remote.provider import (
    DOCKERFILE,
    IDLE,
    LEASE,
    SLOW_TIMEOUT,
    Found,
    Hosts,
    Placeholder,
    Provider,
)

APP = "pullwright"
LONGEST_LIFE = 24 * 3600


def _policy(injections: Mapping[str, Injection], hosts: Hosts) -> modal.OutboundPolicy:
    routes = [
        modal.OutboundRoute.https(
            domains=[host],
            header_replacements=[
                {"headers": {name: "$VALUE"}, "secret": modal.Secret.from_dict({"VALUE": value})}
                for name, value in headers.items()
            ],
        )
        for host, headers in headers_by_host(injections).items()
    ]
    rest = modal.OutboundRoute.any()
    routes += [modal.OutboundRoute.tls(domains=hosts), rest.block()] if hosts else [rest]
    return modal.OutboundPolicy(allow_tls_decryption=True, routes=routes)


class Modal(Provider):
    title, keys = "Modal", ("modal_token_id", "modal_token_secret")
    statuses = {
        exception.AuthError: 401,
        exception.PermissionDeniedError: 403,
        exception.NotFoundError: 404,
        exception.ConflictError: 409,
        exception.ResourceExhaustedError: 429,
        exception.InvalidError: 400,
        exception.ImageBuildError: 400,
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._credentials = self.key("modal_token_id"), self.key("modal_token_secret")
        self._session: tuple[modal.Client, modal.App] | None = None
        self._running: dict[str, modal.Sandbox] = {}

    async def source(self, image: Image) -> str:
        client, app = await self._connected()
        if image.template:
            chosen = modal.Image.from_name(image.template, client=client)
        elif image.image:
            chosen = modal.Image.from_registry(image.image)
        else:
            chosen = modal.Image.from_dockerfile(DOCKERFILE, context_dir=DOCKERFILE.parent)
        return (await chosen.entrypoint([]).build.aio(app)).object_id

    async def create(self, label: str, source: str | None, hosts: Hosts) -> str:
        client, app = await self._connected()
        made = await modal.Sandbox.create.aio(
            *IDLE,
            app=app,
            client=client,
            image=modal.Image.from_id(str(source), client),
            tags={"pullwright": label},
            timeout=LONGEST_LIFE,
            idle_timeout=LEASE,
            outbound_policy=_policy({}, hosts),
        )
        self._running[made.object_id] = made
        return made.object_id

    async def exists(self, box: str) -> bool:
        return await (await self._sandbox(box)).poll.aio() is None

    async def start(self, box: str) -> None:
        if not await self.exists(box):
            raise exception.NotFoundError("the sandbox has ended")

    async def stop(self, box: str) -> bool:
        return False

    async def delete(self, box: str) -> None:
        sandbox = await self._sandbox(box)
        del self._running[box]
        await sandbox.terminate.aio()
        await sandbox.detach.aio()  # type: ignore[no-untyped-call]

    async def execute(self, box: str, script: str) -> str:
        process = await (await self._sandbox(box)).exec.aio("sh", "-c", script, text=False)
        return (await process.stdout.read.aio()).decode(errors="replace")

    async def write(self, box: str, path: str, data: bytes) -> None:
        await (await self._sandbox(box)).filesystem.write_bytes.aio(data, path)

    async def read(self, box: str, path: str, size: int) -> bytes:
        return await (await self._sandbox(box)).filesystem.read_bytes.aio(path)

    async def snapshot(self, box: str, label: str) -> str:
        """Modal cannot list these, and deletes each after 30 days."""
        return (await (await self._sandbox(box)).snapshot_filesystem.aio(SLOW_TIMEOUT)).object_id

    async def has_snapshot(self, snapshot: str) -> bool:
        client, app = await self._connected()
        return bool(await modal.Image.from_id(snapshot, client).build.aio(app))

    async def delete_snapshot(self, snapshot: str) -> None:
        await modal.Image.objects.delete.aio(snapshot, client=(await self._connected())[0])

    async def find(self, prefix: str) -> list[Found]:
        client, app = await self._connected()
        return [
            Found(each.object_id, (await each.get_tags.aio()).get("pullwright", ""))
            async for each in modal.Sandbox.list.aio(app_id=app.app_id, client=client)
        ]

    async def inject(self, box: str, injections: Mapping[str, Injection], hosts: Hosts) -> Mapping[str, Placeholder]:
        await (await self._sandbox(box)).set_outbound_policy.aio(_policy(injections, hosts))
        return {}

    async def aclose(self) -> None:
        if self._session:
            await self._session[0].close.aio()

    async def _connected(self) -> tuple[modal.Client, modal.App]:
        if not self._session:
            client = await modal.Client.from_credentials.aio(*self._credentials)
            self._session = client, await modal.App.lookup.aio(APP, client=client, create_if_missing=True)
        return self._session

    async def _sandbox(self, box: str) -> modal.Sandbox:
        if box not in self._running:
            self._running[box] = modal.Sandbox.from_id(box, (await self._connected())[0])
        return self._running[box]
