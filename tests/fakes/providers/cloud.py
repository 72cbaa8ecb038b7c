"""What the stand-ins for sandbox providers share. Each of their machines is a bubblewrap sandbox with no network."""

import asyncio
import re
import threading
import uuid
from dataclasses import dataclass, field

from aiohttp import web

from pullwright.cli.configuration import load_settings
from pullwright.core.errors import SandboxError
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.bubblewrap import Bubblewrap
from pullwright.sandboxes.egress.wiring import egress_for
from pullwright.sandboxes.toolchains.machine import find_toolchains

KEY = "e2b_" + "0123456789abcdef" * 3
NOW = "2026-01-01T00:00:00Z"


class Loop:
    """An event loop in a thread, for code that is not in one."""

    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()

    def __call__(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    async def wait(self, coroutine):
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self.loop))

    def close(self):
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()


class Refusal(Exception):
    def __init__(self, status, message="refused", code=None):
        self.status, self.message, self.code = status, message, code


@dataclass
class Box:
    id: str
    label: str
    source: str | None
    asked: dict  # the request that made it
    machine: object = None  # while it runs
    injected: dict = field(default_factory=dict)  # by host, what is added to its requests
    variables: dict = field(default_factory=dict)
    hosts: list | None = None  # its allow-list


class Cloud:
    """A subclass gives `routes`, and the `variables` that point its client here."""

    quota = Refusal(429, "limit exceeded")
    needs_key = True

    def __init__(self, folder, environ):
        self.folder, self._environ = folder, environ
        self.boxes, self.snapshots = {}, {}
        self.made = []  # every box, deleted or not
        self.failures = []  # statuses for the next requests
        self.on_create = None  # called once the box exists, before the answer; it may refuse
        self.answers_to_lose = 0  # of the next scripts, which run all the same
        self.spent = False
        self.images = {}  # that were built or pulled
        self.secrets = {}  # that the provider stores
        self.renewed = 0  # calls that keep a box awake

    def __enter__(self):
        self.call = Loop()
        self.call(self._begin())
        return self

    def __exit__(self, *_):
        self.call(self._end())
        self.call.close()

    async def _begin(self):
        environ = {name: self._environ[name] for name in ("PATH", "HOME")}
        settings = load_settings({"PULLWRIGHT_HOME": str(self.folder), "PULLWRIGHT_EGRESS_MODE": "listed"})
        toolchains = find_toolchains(ECOSYSTEMS, environ)
        self._machines = Bubblewrap(settings, toolchains, egress_for(ECOSYSTEMS, settings, environ, toolchains))
        self._machines._copies.expect = lambda _: None
        self._path, self._changing = ":".join(toolchains.path), asyncio.Lock()
        app = web.Application(middlewares=[self._guard], client_max_size=64 << 20)
        for route, handler in self.routes().items():
            app.router.add_route(*route.split(), handler)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"

    async def _end(self):
        for box in list(self.boxes):
            await self.stop(box)
        await self._runner.cleanup()

    def routes(self):
        return {}

    def error(self, refusal):
        return {"message": refusal.message, "code": refusal.code or refusal.status}

    def admit(self, authorized):
        if self.failures:
            raise Refusal(self.failures.pop(0))
        if self.needs_key and not authorized:
            raise Refusal(401, "bad key")

    @web.middleware
    async def _guard(self, request, handler):
        try:
            if not request.path.endswith("_ping"):
                self.admit(any(KEY in value for value in request.headers.values()))
            answer = await handler(request)
        except Refusal as refusal:
            return web.json_response(self.error(refusal), status=refusal.status)
        except web.HTTPClientError:
            print(f"The stand-in lacks {request.method} {request.path_qs}")
            raise
        if isinstance(answer, web.StreamResponse):
            return answer
        if isinstance(answer, bytes):
            return web.Response(body=answer)
        return web.Response(status=204) if answer is None else web.json_response(answer)

    def box(self, name):
        """By its id, or by the request that names it."""
        name = name if isinstance(name, str) else name.match_info["id"]
        if name not in self.boxes:
            raise Refusal(404, f"No such container: {name}")
        return self.boxes[name]

    def machine(self, name):
        if not (box := self.box(name)).machine:
            raise Refusal(409, f"container {box.id} is not running")
        return box.machine

    def saved(self, name):
        name = name if isinstance(name, str) else name.match_info["id"]
        if name not in self.snapshots:
            raise Refusal(404, f"No such image: {name}")
        return name

    async def create(self, label, source, asked, *, id=None, start=True, hosts=None):
        if self.spent:
            raise self.quota
        box = Box(id or f"box{uuid.uuid4().hex[:12]}", label, source, asked, hosts=names(hosts))
        if source in self.snapshots:
            await self._machines.copy(_folder(source), box.id)
        self.boxes[box.id] = box
        self.made.append(box)
        if start:
            await self.start(box.id)
        if self.on_create:
            hook, self.on_create = self.on_create, None
            hook()
        return box

    async def start(self, name):
        async with self._changing:
            if not (box := self.box(name)).machine:
                box.machine = await self._machines.open(box.id)
                box.machine.environment = {"PATH": self._path, "HOME": "/home/agent"}
        return box

    async def stop(self, name):
        async with self._changing:
            machine, self.box(name).machine = self.box(name).machine, None
            if machine:
                await machine.aclose()

    async def delete(self, name):
        await self.stop(name)
        await self._machines.remove(self.boxes.pop(self.box(name).id).id)

    async def snapshot(self, name, label, *, id=None):
        self.machine(name)
        id = id or f"snap{uuid.uuid4().hex[:12]}"
        await self._machines.copy(self.box(name).id, _folder(id))
        self.snapshots[id] = label
        return id

    async def delete_snapshot(self, name):
        del self.snapshots[self.saved(name)]

    async def execute(self, name, script):
        try:
            output = await self.machine(name).run(script, timeout=60, env=self.box(name).variables, limit=100_000)
        except SandboxError:
            raise Refusal(502, "the sandbox stopped") from None
        self.renewed += script == "true"
        if self.answers_to_lose:
            self.answers_to_lose -= 1
            raise Refusal(502, "bad gateway")
        return output.text, output.exit_code

    async def write(self, name, path, data):
        await self.machine(name).upload(path, data)

    async def download(self, request):
        return await self.read(request, request.query["path"])

    async def read(self, name, path):
        return await self.machine(name).download(path, limit=64 << 20)


def names(hosts):
    """An allow-list takes names of two labels or more, with no scheme, port or path."""
    if not all(re.fullmatch(r"(\*\.)?([a-z0-9-]+\.)+[a-z0-9-]+", each) for each in hosts or ()):
        raise Refusal(400, "invalid host")
    return hosts and list(hosts)


def _folder(snapshot):
    return snapshot.replace("/", "-")


async def uploaded(request):
    """The one file of a form."""
    return (await request.post())["file"].file.read()
