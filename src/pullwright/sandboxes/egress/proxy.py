"""The egress proxy. It tunnels to allowed addresses, and opens TLS only to GitHub, where it adds the token."""

import asyncio
import contextlib
import json
import socket
import ssl
from collections.abc import AsyncIterator, Iterable, Mapping
from functools import cached_property
from pathlib import Path

import h11
import httpx

from pullwright.core.access import GitHubAccess
from pullwright.core.errors import ForgeError
from pullwright.sandboxes.egress.addresses import AddressRules, GuardedTransport, Refused
from pullwright.sandboxes.egress.certificates import Authority
from pullwright.sandboxes.egress.github_rules import GitHubRules, without_credentials

CHUNK = 1 << 16
LARGEST_REQUEST = 32 << 20  # of those that we read; a tunnel has no limit
MOST_CONNECTIONS = 256
_HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"expect"}
_NOT_FORWARDED = _HOP_BY_HOP | {b"host", b"content-length", b"proxy-authorization", b"proxy-connection"}
_FOR_GITHUB = {b"accept", b"content-encoding", b"content-type", b"git-protocol", b"graphql-features", b"user-agent"}
_CERTIFICATE_VARIABLES = (
    "SSL_CERT_FILE GIT_SSL_CAINFO CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS CARGO_HTTP_CAINFO"
)


class Egress:
    """What the sandboxes and the web tools of one process share."""

    def __init__(self, rules: AddressRules, registry_environment: Mapping[str, str], ca_file: Path) -> None:
        self.rules, self.registry_environment, self._ca_file = rules, registry_environment, ca_file
        self.authority = Authority()

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self._ca_file)

    def trusted_certificates(self) -> bytes:
        return self.authority.certificate + self._ca_file.read_bytes()

    def client(self) -> httpx.AsyncClient:
        """A client that reaches only what a sandbox may reach."""
        return httpx.AsyncClient(transport=GuardedTransport(self.rules, self.tls), trust_env=False, timeout=60)

    @contextlib.asynccontextmanager
    async def serve(self, listeners: list[socket.socket], github: GitHubAccess | None) -> AsyncIterator["Proxy"]:
        """Serve one sandbox. The first listener is the proxy; any others stand for ports of the host's loopback."""
        proxy = Proxy(self, listeners[0].getsockname()[1], GitHubRules(github) if github else None)
        servers = [await asyncio.start_server(proxy.accept, sock=listener) for listener in listeners]
        try:
            yield proxy
        finally:
            for server in servers:
                server.close()
            await proxy.close()


class _Client:
    """The sandbox's side of one connection, which carries one request."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.http = h11.Connection(h11.SERVER)

    async def receive(self) -> tuple[h11.Request, bytes]:
        request, body = None, bytearray()
        while True:
            event = self.http.next_event()
            if event is h11.NEED_DATA:
                if self.http.they_are_waiting_for_100_continue:
                    await self.send(h11.InformationalResponse(status_code=100, headers=[]))
                self.http.receive_data(await asyncio.wait_for(self.reader.read(CHUNK), 60))
            elif isinstance(event, h11.Request):
                request = event
            elif isinstance(event, h11.Data):
                body += event.data
                if len(body) > LARGEST_REQUEST:
                    raise Refused(f"The request is larger than {LARGEST_REQUEST >> 20} MB.")
            elif request:
                return request, bytes(body)
            else:
                raise ConnectionResetError

    async def send(self, event: h11.Event) -> None:
        self.writer.write(self.http.send(event) or b"")
        await self.writer.drain()

    async def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]], reason: str = "") -> None:
        kept = [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP]
        await self.send(h11.Response(status_code=status, headers=[*kept, (b"connection", b"close")], reason=reason))

    async def fail(self, status: int, message: str) -> None:
        if self.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
            return
        body = json.dumps({"message": f"Sandbox proxy: {message}"}).encode()  # the form that `gh` shows
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        # After a refused CONNECT, most clients show the reason phrase alone.
        await self.begin(status, headers, reason=json.dumps(message)[1:-1][:200])
        await self.send(h11.Data(body))


class Proxy:
    def __init__(self, egress: Egress, port: int, github: GitHubRules | None) -> None:
        self._egress, self._port, self._github = egress, port, github
        self._connections: set[asyncio.Task[None]] = set()

    def environment(self, certificates: str) -> dict[str, str]:
        address, direct = f"http://127.0.0.1:{self._port}", ",".join(self._egress.rules.own_names())
        proxies = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": direct}
        return {
            **proxies,
            **{name.lower(): value for name, value in proxies.items()},
            **dict.fromkeys(_CERTIFICATE_VARIABLES.split(), certificates),
            **self._egress.registry_environment,
            **(self._github.environment() if self._github else {}),
        }

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MOST_CONNECTIONS:
            writer.close()
            return
        task = asyncio.create_task(self._handle(_Client(reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    async def close(self) -> None:
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def _handle(self, client: _Client) -> None:
        with contextlib.suppress(OSError, h11.ProtocolError):
            try:
                await self._serve(client)
            except Refused as refusal:
                await client.fail(403, str(refusal))
            except (ValueError, httpx.InvalidURL, h11.RemoteProtocolError):
                await client.fail(400, "The request is malformed.")
            except (OSError, httpx.HTTPError, ForgeError) as error:
                await client.fail(502, f"The host could not be reached ({type(error).__name__}).")

    async def _serve(self, client: _Client) -> None:
        port = client.writer.get_extra_info("sockname")[1]
        if port != self._port:
            return await _tunnel(client, await _connect(["127.0.0.1"], port))
        request, body = await client.receive()
        connect = request.method == b"CONNECT"
        url = httpx.URL(("https://" if connect else "") + request.target.decode("ascii"))
        host, port = url.raw_host.decode("ascii"), url.port or (443 if url.scheme == "https" else 80)
        if not host or port > 65535:
            raise ValueError("no address")
        github = self._github if self._github and self._github.covers(host, port) else None
        if not connect and github:
            return await self._ask_github(client, github, host, url.raw_path.decode("ascii"), request, body)
        if not connect:
            headers = [(name, value) for name, value in request.headers if name not in _NOT_FORWARDED]
            async with self._egress.client() as http:
                outgoing = httpx.Request(request.method.decode(), url, headers=headers, content=body)
                return await _relay(client, await http.send(outgoing, stream=True))
        if not github:
            upstream = await _connect(await self._egress.rules.addresses(host, port), port)
            await client.send(h11.Response(status_code=200, headers=[]))
            upstream[1].write(client.http.trailing_data[0])
            return await _tunnel(client, upstream)
        client.writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await client.writer.start_tls(self._egress.authority.context_for(host))
        client.http = h11.Connection(h11.SERVER)
        request, body = await client.receive()
        return await self._ask_github(client, github, host, request.target.decode("ascii"), request, body)

    async def _ask_github(
        self, client: _Client, github: GitHubRules, host: str, target: str, request: h11.Request, body: bytes
    ) -> None:
        method = request.method.decode()
        route = github.route(method, host, target)
        headers = [(name, value) for name, value in request.headers if name in _FOR_GITHUB]
        if route.kind == "anonymous":
            async with self._egress.client() as http:
                outgoing = httpx.Request(method, route.url, headers=headers, content=body)
                return await _relay(client, await http.send(outgoing, stream=True))
        if route.kind == "graphql":
            from pullwright.sandboxes.egress.graphql_rules import check_query  # Its parser is slow to import.

            body = check_query(body, github.access.repository)
            headers = [(b"content-type", b"application/json"), *(each for each in headers if b"content" not in each[0])]
        token = await github.access.token()
        headers.append((b"authorization", route.authorization(token).encode()))
        async with httpx.AsyncClient(verify=self._egress.tls, trust_env=False, timeout=120) as http:
            outgoing = httpx.Request(method, route.url, headers=headers, content=body if method == "POST" else None)
            response = await http.send(outgoing, stream=True)
            if "json" not in response.headers.get("content-type", "") or method == "HEAD":
                return await _relay(client, response)
            content = without_credentials(await response.aread(), token)
        kept = [
            each for each in response.headers.raw if each[0].lower() not in (b"content-length", b"content-encoding")
        ]
        await client.begin(response.status_code, [*kept, (b"content-length", b"%d" % len(content))])
        return await client.send(h11.Data(content))


Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def _connect(addresses: list[str], port: int) -> Streams:
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), 10)
    return await asyncio.wait_for(asyncio.open_connection(addresses[-1], port), 30)


async def _tunnel(client: _Client, upstream: Streams) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while data := await reader.read(CHUNK):
                writer.write(data)
                await writer.drain()
            writer.write_eof()
        except OSError:
            writer.close()

    with contextlib.closing(upstream[1]):
        await asyncio.gather(copy(client.reader, upstream[1]), copy(upstream[0], client.writer))


async def _relay(client: _Client, response: httpx.Response) -> None:
    async with contextlib.aclosing(response):
        await client.begin(response.status_code, response.headers.raw)
        async for data in response.aiter_raw():
            await client.send(h11.Data(data))
        await client.send(h11.EndOfMessage())
