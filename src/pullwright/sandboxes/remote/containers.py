"""Containers with no network. Their connections reach our proxy through the pipes of one `exec`.

That needs no mount and no port of the host, so it also works where the engine is in a virtual machine.
"""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import cast

from pullwright.core.errors import SandboxError
from pullwright.core.settings import Settings, variable_name
from pullwright.sandboxes.egress.proxy import Egress, Proxy
from pullwright.sandboxes.egress.reach import Network
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.sandboxes.providers.docker import Docker
from pullwright.sandboxes.remote import relay
from pullwright.sandboxes.remote.sandbox import RemoteSandbox
from pullwright.sandboxes.remote.sandboxes import RemoteSandboxes

PROXY_PORT = 31290
START_TIMEOUT = 60


class _Arrival(socket.socket):
    """The proxy learns from a socket's own address which port the sandbox connected to."""

    port: int

    def getsockname(self) -> tuple[str, int]:
        return "127.0.0.1", self.port


class Containers(RemoteSandboxes):
    def __init__(self, settings: Settings, egress: Egress, environ: Mapping[str, str]) -> None:
        super().__init__(settings, egress.policy.languages, lambda: Docker(settings, environ))
        self._egress, self._network = egress, Network(egress.policy)

    def unenforced(self) -> list[str]:
        return [variable_name("sandbox_mounts")] if self.settings.sandbox_mounts else []

    async def attach(self, sandbox: RemoteSandbox, forge: ForgeAccess | None, *, resumed: bool) -> None:
        for name, content in self._egress.trust_stores.items():
            await sandbox.upload(f"{sandbox.ours}/{name}", content)
        await sandbox.upload(f"{sandbox.ours}/relay", Path(relay.__file__))
        proxy = Proxy(self._egress, PROXY_PORT, forge, sandbox.reach)
        sandbox.resources.push_async_callback(proxy.close)
        await sandbox.resources.enter_async_context(self._relaying(sandbox, proxy))
        sandbox.environment |= proxy.environment(f"{sandbox.ours}/certificates.pem")
        sandbox.key_injector, sandbox.blob_remote = proxy.inject_model_key, proxy.offer_blobs
        await proxy.configure_tools(sandbox, sandbox.ours)

    @contextlib.asynccontextmanager
    async def _relaying(self, sandbox: RemoteSandbox, proxy: Proxy) -> AsyncIterator[None]:
        ports = {b"%d" % port: port for port in (PROXY_PORT, *self._egress.rules.loopback_ports())}
        # If we are killed, the relay's stdin closes, and the script then ends the sandbox's commands.
        script = f"{sandbox.python('relay', *map(bytes.decode, ports))} && {sandbox.ending} > /dev/null"
        process = await cast(Docker, self.provider).converse(sandbox.box, script)
        assert process.stdin and process.stdout
        link = relay.Link(process.stdout, process.stdin)

        async def opened(number: int, port: bytes) -> None:
            if port not in ports:
                raise ValueError("not one of its ports")
            ours, theirs = socket.socketpair()
            arrival = _Arrival(fileno=theirs.detach())
            arrival.port = ports[port]
            protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader(), proxy.accept)
            await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, arrival)
            link.carry(number, *await asyncio.open_connection(sock=ours))

        serving = None
        try:
            greeting = b""
            with contextlib.suppress(EOFError, TimeoutError):
                greeting = await asyncio.wait_for(process.stdout.readexactly(relay.HEADER.size), START_TIMEOUT)
            if greeting != relay.HEADER.pack(relay.READY, 0, 0):
                raise SandboxError("The sandbox's way to the proxy did not start. Check that its python3 has asyncio.")
            serving = asyncio.create_task(link.serve(opened))
            yield
        finally:
            if serving:
                serving.cancel()
                await asyncio.gather(serving, return_exceptions=True)
            process.stdin.close()
            try:
                await asyncio.wait_for(process.communicate(), 5)
            except TimeoutError:
                process.kill()
