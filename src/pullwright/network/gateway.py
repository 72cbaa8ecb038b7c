"""A plain HTTP proxy on loopback that leads to the company's.

Every library and program can use a plain proxy. They differ in all else: SOCKS, TLS to the proxy, ALL_PROXY, passwords
and the forms of NO_PROXY. So each is pointed here, and those are dealt with once.
"""

import asyncio
import base64
import contextlib
import secrets
import socket
import threading
from urllib.parse import urlsplit

from pullwright.network.causes import ProxyTrouble, note
from pullwright.network.routes import Routes
from pullwright.network.tunnels import END_OF_HEAD, Streams, Tls, copy, login, status_of, through, to_proxy, wants_login

USER = "pullwright-gateway"
_LOG_IN = b'407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="pullwright"'
_FOR_ONE_HOP = (b"proxy-authorization", b"proxy-connection", b"connection", b"keep-alive")


class Gateway:
    """It has a thread of its own, since some libraries block while they wait for it. It ends with the process."""

    def __init__(self, routes: Routes, tls: Tls) -> None:
        self._routes, self._tls = routes, tls
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        # With a password, or the machine's other users could go out under the operator's login.
        own = f"{USER}:{secrets.token_hex(16)}"
        self.url, self._login = f"http://{own}@127.0.0.1:{listener.getsockname()[1]}", base64.b64encode(own.encode())
        self._serving: set[asyncio.Task[None]] = set()
        threading.Thread(target=asyncio.run, args=(self._listen(listener),), name="gateway", daemon=True).start()

    async def _listen(self, listener: socket.socket) -> None:
        await (await asyncio.start_server(self._accept, sock=listener, backlog=1024)).serve_forever()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._serving.add(task := asyncio.create_task(self._serve((reader, writer))))
        task.add_done_callback(self._serving.discard)

    async def _serve(self, client: Streams) -> None:
        """If a plain request fails, we hang up. Its client would think that an error status came from the server."""
        reader, writer = client
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            first, *headers = _lines(await asyncio.wait_for(reader.readuntil(END_OF_HEAD), 60))
            method, target, version = first.decode("latin-1").split(" ")
            if not secrets.compare_digest(_value(headers, b"proxy-authorization").rpartition(b" ")[2], self._login):
                writer.write(_refusal(_LOG_IN))
            elif method == "CONNECT":
                await self._tunnel(client, target)
            else:
                await self._forward(client, method, target, version, headers)

    async def _tunnel(self, client: Streams, target: str) -> None:
        host, port = _origin(f"//{target}")
        route = self._routes.to(host, port)
        try:
            server = await (through(route, host, port, self._tls) if route else asyncio.open_connection(host, port))
        except OSError as error:
            reason = str(error) if isinstance(error, ProxyTrouble) else f"{host} cannot be reached directly"
            client[1].write(_refusal(b"502 " + reason.encode("ascii", "replace")))
            return
        with contextlib.closing(server[1]):
            client[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(copy(client[0], server[1]), copy(server[0], client[1]))

    async def _forward(self, client: Streams, method: str, url: str, version: str, headers: list[bytes]) -> None:
        if not url.startswith(("http://", "ws://")):
            raise ValueError("It would be sent without TLS.")
        if method.upper() in ("TRACE", "TRACK"):
            raise ValueError("The proxy would answer with our request, and so with its password.")
        host, port = _origin(url)
        route, parts = self._routes.to(host, port, "http"), urlsplit(url)
        target, sent_login = (parts.path or "/") + (f"?{parts.query}" if parts.query else ""), b""
        asks_proxy = route and route.proxy.scheme.startswith("http")
        if route and asks_proxy:
            server, sent_login = await to_proxy(route, host, self._tls), login(route)
            target = f"http://{parts.netloc.rpartition('@')[2]}{target}"
        else:
            server = await (through(route, host, port, self._tls) if route else asyncio.open_connection(host, port))
        server[1].write(_head(f"{method} {target} {version}".encode("latin-1"), headers, sent_login))
        sending = asyncio.create_task(copy(client[0], server[1]))
        try:
            while (status := status_of(head := await server[0].readuntil(END_OF_HEAD))) < 200 and status != 101:
                client[1].write(head)
            if route and asks_proxy and status == 407:
                return note(host, wants_login(route))
            first, *answered = _lines(head)
            if sent_login and status >= 400 and b"html" in _value(answered, b"content-type").lower():
                return client[1].write(_refusal(b"%d Error" % status))  # A proxy's error page may quote the login.
            client[1].write(head if status == 101 else _head(first, answered, may_upgrade=False))
            await copy(server[0], client[1])
        finally:
            sending.cancel()
            server[1].close()


def _origin(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    if not parts.hostname:
        raise ValueError("no host")
    return parts.hostname.rstrip("."), parts.port or 80


def _lines(head: bytes) -> list[bytes]:
    return head.removesuffix(END_OF_HEAD).split(b"\r\n")


def _value(headers: list[bytes], name: bytes) -> bytes:
    return next((each.partition(b":")[2].strip() for each in headers if each.lower().startswith(name + b":")), b"")


def _head(first: bytes, headers: list[bytes], more: bytes = b"", *, may_upgrade: bool = True) -> bytes:
    """A connection carries one request, since the next could be for another host."""
    kept = [each for each in headers if each.partition(b":")[0].lower() not in _FOR_ONE_HOP]
    connection = b"Upgrade" if may_upgrade and _value(headers, b"upgrade") else b"close"
    return b"\r\n".join([first, *kept, more + b"Connection: " + connection]) + END_OF_HEAD


def _refusal(status: bytes) -> bytes:
    return b"HTTP/1.1 " + status + b"\r\nContent-Length: 0\r\nConnection: close" + END_OF_HEAD
