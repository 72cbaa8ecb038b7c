"""The egress proxy. It tunnels to allowed hosts, and opens TLS where it adds a secret or allows only reads."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import cached_property

import h11
import httpx

from pullwright.core.access.sandbox import LOOPBACK_NAMES, ModelAccess, Registry, is_among
from pullwright.core.errors import ForgeError
from pullwright.network.causes import why
from pullwright.network.transport import Transport
from pullwright.network.tunnels import Streams
from pullwright.network.way_out import WayOut
from pullwright.sandboxes.base import BlobSource, Sandbox
from pullwright.sandboxes.egress.addresses import AddressRules, GuardedTransport, Refused
from pullwright.sandboxes.egress.certificates import Authority
from pullwright.sandboxes.egress.connections import HOP_BY_HOP, Client, connect, decoded, relay, tunnel
from pullwright.sandboxes.egress.git_blobs import serve_blobs
from pullwright.sandboxes.egress.masks import Mask
from pullwright.sandboxes.egress.mirrors import settings_script
from pullwright.sandboxes.egress.model_credentials import ModelRelay
from pullwright.sandboxes.egress.path_tokens import PathTokens, WithPathTokens
from pullwright.sandboxes.egress.places import origin
from pullwright.sandboxes.egress.reach import Network, Policy, Reach
from pullwright.sandboxes.egress.reading import only_to_read, read_for
from pullwright.sandboxes.egress.registries import Registries
from pullwright.sandboxes.egress.registry_secrets import registry_for, with_secret
from pullwright.sandboxes.forge_access import ForgeAccess, Forwarded
from pullwright.sandboxes.languages import Language

MOST_CONNECTIONS = 256
_NOT_FORWARDED = HOP_BY_HOP | {b"host", b"content-length", b"proxy-authorization", b"proxy-connection"}
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")


def proxy_variables(languages: Sequence[Language]) -> list[str]:
    """Those that a test of an HTTP client would notice."""
    usual = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
    return [*usual, *_certificate_variables(languages)]


def _certificate_variables(languages: Sequence[Language]) -> list[str]:
    own = (name for each in languages for name in each.package_manager.certificate_variables)
    return [*_CERTIFICATE_VARIABLES, *own]


class Egress:
    """What the sandboxes and the web tools of one process share."""

    def __init__(
        self,
        rules: AddressRules,
        found: Registries,
        way: WayOut,
        policy: Policy,
        registries: Sequence[Registry] = (),
        tokens: PathTokens | None = None,
        for_forks: "Egress | None" = None,
    ) -> None:
        """`for_forks` is the same with nothing private: a stranger's code gets that one."""
        self.policy, self.tokens, self.for_forks = policy, tokens or PathTokens(), for_forks or self
        self.rules, self.registry_environment, self.way = rules, found.environment, way
        self.registries, self.mirrors = registries, found.mirrors
        self.authority: Authority = for_forks.authority if for_forks else Authority()

    def of(self, reach: Reach) -> "Egress":
        return self.for_forks if reach.network.policy.for_forks else self

    def trusted_certificates(self) -> bytes:
        return self.authority.certificate + self.way.authorities.bundle

    @cached_property
    def trust_stores(self) -> dict[str, bytes]:
        """By file name: those certificates, in each format that some tool needs."""
        pem = self.trusted_certificates()
        others = {name: store for each in self.mirrors for name, store in each.trust_stores(pem).items()}
        return {"certificates.pem": pem, **others}

    def client(self) -> httpx.AsyncClient:
        """A client that keeps to the rules for addresses. Which hosts it may ask is for a `Reach` to say."""
        transport = WithPathTokens(self.tokens, GuardedTransport(self.rules, self.way))
        return httpx.AsyncClient(transport=transport, trust_env=False, timeout=60)

    def own_client(self, timeout: float) -> httpx.AsyncClient:
        """For the servers that the operator has named, whatever their addresses."""
        return httpx.AsyncClient(transport=Transport(self.way), trust_env=False, timeout=timeout)

    async def open(self, host: str, port: int) -> Streams:
        """A connection for a tunnel, if the rules for addresses allow it."""
        addresses, route = await self.rules.addresses(host, port), self.way.routes.to(host, port)
        return await (self.way.tunnel(route, host, port) if route else connect(addresses, port))

    @contextlib.asynccontextmanager
    async def serve(
        self, listeners: list[socket.socket], forge: ForgeAccess | None, reach: Reach | None = None
    ) -> AsyncIterator["Proxy"]:
        """Serve one sandbox. The first listener is the proxy; any others stand for ports of the host's loopback."""
        reach = reach or Network(self.policy).reach()
        proxy = Proxy(self, listeners[0].getsockname()[1], forge, reach)
        servers = [await asyncio.start_server(proxy.accept, sock=listener) for listener in listeners]
        try:
            yield proxy
        finally:
            for server in servers:
                server.close()
            await proxy.close()


class Proxy:
    def __init__(self, egress: Egress, port: int, forge: ForgeAccess | None, reach: Reach) -> None:
        self._egress, self._port, self._forge, self._reach = egress.of(reach), port, forge and forge.rules(), reach
        ours = (forge.granted_as or [forge.repository]) if forge else []
        self._registries = [
            each for each in self._egress.registries if each.repos is None or any(is_among(n, each.repos) for n in ours)
        ]
        self._connections: set[asyncio.Task[None]] = set()
        self._model_relays: dict[str, ModelRelay] = {}
        self._blob_sources: dict[str, BlobSource] = {}

    def environment(self, certificates: str) -> dict[str, str]:
        address, direct = f"http://127.0.0.1:{self._port}", ",".join(self._egress.rules.own_names())
        languages = self._egress.policy.languages
        proxies = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": direct}
        return {
            **proxies,
            **{name: address for each in languages for name in each.package_manager.proxy_variables},
            **{name.lower(): value for name, value in proxies.items()},
            **dict.fromkeys(_certificate_variables(languages), certificates),
            **self._egress.registry_environment,
            **(self._forge.environment() if self._forge else {}),
        }

    async def configure_tools(self, sandbox: Sandbox, stores: str) -> None:
        """For those that `environment` does not reach. `stores` is the sandbox's folder of `Egress.trust_stores`."""
        direct = self._egress.rules.own_names()
        commands = (command for each in self._egress.mirrors for command in each.commands(self._port, direct, stores))
        await sandbox.run(settings_script(commands), timeout=30)

    @contextlib.asynccontextmanager
    async def inject_model_key(self, access: ModelAccess) -> AsyncIterator[Mapping[str, str]]:
        """The API appears under a path of the proxy's own that no other process of this machine can guess."""
        name = secrets.token_hex(16)
        web = self._egress.rules.public and not self._reach.closed
        self._model_relays[name] = ModelRelay(access, self._egress.way, web=web)
        try:
            yield {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._port}/{name}"}
        finally:
            await self._model_relays.pop(name).end()

    def offer_blobs(self, source: BlobSource) -> str:
        """Under a path that no other process of this machine can guess."""
        self._blob_sources[name := secrets.token_hex(16)] = source
        return f"http://127.0.0.1:{self._port}/{name}"

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MOST_CONNECTIONS:
            writer.close()
            return
        # What is read before we know whether it is TLS would be lost to the handshake.
        writer.transport.pause_reading()  # type: ignore[attr-defined]
        task = asyncio.create_task(self._handle(Client(reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    async def close(self) -> None:
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def _handle(self, client: Client) -> None:
        with contextlib.suppress(OSError, h11.ProtocolError):
            try:
                await self._serve(client)
            except Refused as refusal:
                await self._reach.note(refusal)
                await client.fail(403, str(refusal))
            except (ValueError, RecursionError, httpx.InvalidURL, h11.RemoteProtocolError):
                await client.fail(400, "The request is malformed.")
            except (OSError, httpx.HTTPError, ForgeError) as error:
                await client.fail(502, f"The host could not be reached ({why(error)}).")

    async def _serve(self, client: Client) -> None:
        port = client.writer.get_extra_info("sockname")[1]
        if port != self._port:
            return await self._serve_loopback(client, port)
        await client.start_over(None)
        request, body = await client.receive()
        tunnels = request.method == b"CONNECT"
        start = "https://" if tunnels else f"http://127.0.0.1:{port}" if request.target.startswith(b"/") else ""
        url = httpx.URL(start + request.target.decode("ascii"))
        host, port = origin(url)
        if not host or port > 65535:
            raise ValueError("no address")
        if not tunnels and (host, port) == ("127.0.0.1", self._port):
            name, _, route = url.raw_path.decode("ascii")[1:].partition("/")
            if name in self._blob_sources:
                return await serve_blobs(self._blob_sources[name], client, route, request, body)
            if name not in self._model_relays:
                raise Refused("The model's API can be reached only by a delegate, while it runs.")
            return await self._model_relays[name].serve(client, f"/{route}", request, body)
        if not tunnels:
            return await self._forward(client, url, url.raw_path.decode("ascii"), request, body)
        server = self._registry_server(host, port)
        is_guarded = server or (self._forge and self._forge.covers(host, port))
        if not is_guarded and await self._reach.is_whole(host, port):
            upstream = await self._egress.open(host, port)
            await client.send(h11.Response(status_code=200, headers=[]))
            upstream[1].write(client.http.trailing_data[0])
            return await tunnel(client, upstream)
        client.writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return await self._stand_in(client, server or url)

    def _registry_server(self, host: str, port: int) -> httpx.URL | None:
        """A registry or a mirror that gets no tunnel, since we must read each request."""
        if registries := self._registries_at(host, port):
            return httpx.URL(registries[0].url)
        return next((each.shown for each in self._egress.tokens.at(host, port)), self._reach.mirror_at(host, port))

    async def _serve_loopback(self, client: Client, port: int) -> None:
        for name in LOOPBACK_NAMES:
            if server := self._registry_server(name, port):
                return await self._stand_in(client, server)
        await client.start_over(None)
        if port not in self._egress.rules.loopback_ports(only_listed=True):
            await client.receive()
            raise Refused("This registry is not for a fork's code, nor for a repository outside its `repos`.")
        return await tunnel(client, await connect(["127.0.0.1"], port))

    async def _stand_in(self, client: Client, server: httpx.URL) -> None:
        tls = self._egress.authority.context_for(origin(server)[0]) if server.scheme == "https" else None
        await client.start_over(tls)
        request, body = await client.receive()
        await self._forward(client, server, request.target.decode("ascii"), request, body)

    async def _forward(self, client: Client, server: httpx.URL, target: str, request: h11.Request, body: bytes) -> None:
        host, port = origin(server)
        registries = self._registries_at(host, port)
        if registry := registry_for(registries, request.method.decode(), target):
            return await self._ask_registry(client, registry, target, request)
        if self._forge and self._forge.covers(host, port):
            forwarded = await self._forge.forward(request.method.decode(), host, target, list(request.headers), body)
            return await self._ask_forge(client, forwarded)
        headers = [(name, value) for name, value in request.headers if name not in _NOT_FORWARDED]
        url = server.copy_with(raw_path=target.encode())
        try:
            passed = httpx.Request(request.method.decode(), url, headers=headers, content=body)
            return await self._pass_on(client, passed)
        except Refused as refusal:
            if not registries:
                raise
            raise Refused(f"The path is outside the registry {registries[0].url}. {refusal}") from None

    def _registries_at(self, host: str, port: int) -> list[Registry]:
        return [each for each in self._registries if each.origin == (host, port)]

    async def _pass_on(self, client: Client, outgoing: httpx.Request) -> None:
        is_whole = await self._reach.check(outgoing.method, outgoing.url)
        async with self._egress.client() as http:
            if is_whole:
                return await relay(client, await http.send(outgoing, stream=True))
            return await read_for(client, http, self._reach, await only_to_read(self._reach, outgoing))

    async def _ask_registry(self, client: Client, registry: Registry, target: str, request: h11.Request) -> None:
        """A redirect is the sandbox's to follow, so that each address is judged afresh."""
        url = httpx.URL(registry.url).copy_with(raw_path=target.encode())
        mask = Mask(registry.secret.get_secret_value(), registry.sent)
        outgoing = httpx.Request(request.method.decode(), url, headers=with_secret(registry, request.headers))
        async with (
            self._egress.own_client(120) as http,
            contextlib.aclosing(await http.send(outgoing, stream=True)) as response,
        ):
            self._reach.learn_from(response)
            await mask.relay(client, response, response.aiter_bytes())

    async def _ask_forge(self, client: Client, forwarded: Forwarded) -> None:
        if not forwarded.screen:
            return await self._pass_on(client, forwarded.request)
        async with self._egress.own_client(120) as http:
            response = await http.send(forwarded.request, stream=True)
            self._reach.learn_from(response)
            if "json" not in response.headers.get("content-type", "") or forwarded.request.method == "HEAD":
                return await relay(client, response)
            content = await forwarded.screen(await response.aread())
        length = (b"content-length", b"%d" % len(content))
        await client.begin(response.status_code, [*decoded(response.headers.raw), length])
        return await client.send(h11.Data(content))
