"""As much of Docker's Engine API as the real `docker` command needs."""

import asyncio
import contextlib
import io
import shlex
import struct
import tarfile
import uuid

from aiohttp import web

from pullwright.core.errors import SandboxError
from tests.fakes.providers.cloud import Cloud, Refusal


class FakeDocker(Cloud):
    needs_key = False
    quota = Refusal(500, "no space left on device")

    @property
    def variables(self):
        return {"DOCKER_HOST": f"tcp://127.0.0.1:{self.port}", "DOCKER_BUILDKIT": "0", "DOCKER_CLI_HINTS": "false"}

    def routes(self):
        self.execs = {}
        return {
            "* /_ping": self.ping,
            "GET /{v}/version": self.version,
            "POST /{v}/containers/create": self.post,
            "GET /{v}/containers/json": self.list,
            "GET /{v}/containers/{id}/json": self.inspect,
            "POST /{v}/containers/{id}/start": self.resume,
            "POST /{v}/containers/{id}/stop": self.stop,
            "DELETE /{v}/containers/{id}": self.delete,
            "POST /{v}/containers/{id}/exec": self.prepare,
            "POST /{v}/exec/{id}/start": self.attach,
            "GET /{v}/exec/{id}/json": self.ended,
            "POST /{v}/commit": self.commit,
            "POST /{v}/build": self.build,
            "POST /{v}/images/create": self.pull,
            "GET /{v}/images/json": self.list_images,
            "GET /{v}/images/{id:.+}/json": self.inspect_image,
            "DELETE /{v}/images/{id:.+}": self.remove_image,
        }

    async def ping(self, _):
        return web.Response(text="OK", headers={"Api-Version": "1.44", "Ostype": "linux"})

    async def version(self, _):
        return {"Version": "25.0.0", "ApiVersion": "1.44"}

    async def post(self, request):
        name, asked = request.query["name"], await request.json()
        await self.create(name, self.image(asked["Image"]), asked, id=name, start=False)
        return web.json_response({"Id": name, "Warnings": []}, status=201)

    async def list(self, _):
        return [{"Id": name, "Names": [f"/{name}"]} for name in self.boxes]

    async def inspect(self, request):
        box = self.box(request)
        return {"Id": box.id, "Name": f"/{box.id}", "Config": {}, "State": {"Running": bool(box.machine)}}

    async def resume(self, request):
        await self.start(request)

    async def prepare(self, request):
        self.machine(request)
        self.execs[id := uuid.uuid4().hex] = {"box": request.match_info["id"], **await request.json()}
        return web.json_response({"Id": id}, status=201)

    async def attach(self, request):
        """The connection stops being HTTP, and each direction ends by itself."""
        job, transport, incoming = self.execs[request.match_info["id"]], request.transport, asyncio.StreamReader()
        await request.read()
        server, protocol = transport.get_protocol(), asyncio.StreamReaderProtocol(incoming)
        transport.set_protocol(protocol)
        protocol.connection_made(transport)
        outgoing = asyncio.StreamWriter(transport, protocol, incoming, asyncio.get_running_loop())
        outgoing.write(
            b"HTTP/1.1 101 UPGRADED\r\nContent-Type: application/vnd.docker.multiplexed-stream\r\n"
            b"Connection: Upgrade\r\nUpgrade: tcp\r\n\r\n"
        )
        job["ExitCode"] = 137
        with contextlib.suppress(SandboxError, OSError):
            await self._run(job, incoming, outgoing)
        outgoing.close()
        with contextlib.suppress(OSError):
            await outgoing.wait_closed()
        server.connection_lost(None)
        return web.Response()

    async def _run(self, job, incoming, outgoing):
        losing, self.answers_to_lose = self.answers_to_lose, max(self.answers_to_lose - 1, 0)

        async def send(data):
            if not losing:
                outgoing.write(struct.pack("!BxxxI", 1, len(data)) + data)
                await outgoing.drain()

        async with self.machine(job["box"])._command(shlex.join(job["Cmd"])) as running:
            end_input, running.end_input = running.end_input, lambda: None

            async def feed():
                with contextlib.suppress(OSError):
                    while job.get("AttachStdin") and (data := await incoming.read(1 << 16)):
                        await running.write(data)
                end_input()

            feeding = asyncio.create_task(feed())
            try:
                job["ExitCode"] = await running.finish(send)
            finally:
                feeding.cancel()
                await asyncio.wait([feeding])
                end_input()

    async def ended(self, request):
        job = self.execs[request.match_info["id"]]
        return {
            "ExitCode": job.get("ExitCode", 0),
            "Running": False,
            "ProcessConfig": {"tty": False},
            "OpenStdin": job.get("AttachStdin", False),
        }

    def image(self, name):
        return self.images.get(name) or self.saved(name)

    async def commit(self, request):
        name = f"{request.query['repo']}:{request.query['tag']}"
        await self.snapshot(request.query["container"], request.query["tag"], id=name)
        return web.json_response({"Id": name}, status=201)

    async def build(self, request):
        with tarfile.open(fileobj=io.BytesIO(await request.read())) as context:
            self.dockerfile = context.extractfile("Dockerfile").read().decode()
        self.images[request.query["t"]] = request.query["t"]
        return {"stream": "Successfully built 0123456789ab\n"}

    async def pull(self, request):
        name = f"{request.query['fromImage']}:{request.query['tag']}"
        if "absent" in name:
            raise Refusal(404, "manifest unknown")
        self.images[name] = name
        return {"status": "Downloaded"}

    async def list_images(self, _):
        return [{"Id": f"sha256:{index:064}", "RepoTags": [name]} for index, name in enumerate(self.snapshots)]

    async def inspect_image(self, request):
        return {"Id": self.image(request.match_info["id"])}

    async def remove_image(self, request):
        if any(box.source == self.saved(request) for box in self.boxes.values()):
            raise Refusal(409, "conflict: unable to remove repository reference (must force)")
        await self.delete_snapshot(request)
        return [{"Untagged": request.match_info["id"]}]
