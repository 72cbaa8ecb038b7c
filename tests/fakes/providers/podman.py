"""As much of Podman's own API as the real `podman` command needs, as a remote client."""

from aiohttp import web

from tests.fakes.providers.cloud import NOW, Refusal
from tests.fakes.providers.docker import FakeDocker


class FakePodman(FakeDocker):
    @property
    def variables(self):
        return {"CONTAINER_HOST": f"tcp://127.0.0.1:{self.port}"}

    def routes(self):
        routes = {route.replace("{v}", "{v}/libpod"): handler for route, handler in super().routes().items()}
        return {
            "GET /{v}/libpod/_ping": self.ping,
            "POST /{v}/libpod/images/pull": self.pull,
            "DELETE /{v}/libpod/images/remove": self.remove_images,
            "GET /{v}/libpod/images/{id:.+}/exists": self.has_image,
            "POST /{v}/libpod/exec/{id}/remove": self.nothing,
            **routes,
        }

    def error(self, refusal):
        message = refusal.message
        return {"cause": message, "message": message, "response": refusal.status}

    async def nothing(self, _):
        return {}

    async def ping(self, _):
        return web.Response(text="OK", headers={"Libpod-API-Version": "5.0.0"})

    async def post(self, request):
        asked = await request.json()
        await self.create(asked["name"], self.image(asked["image"]), asked, id=asked["name"], start=False)
        return web.json_response({"Id": asked["name"], "Warnings": []}, status=201)

    async def list(self, _):
        return [
            {"Id": name, "Names": [name], "Created": NOW, "State": "running" if box.machine else "exited"}
            for name, box in self.boxes.items()
        ]

    async def delete(self, request):
        await super().delete(request)
        return None if isinstance(request, str) else [{"Id": request.match_info["id"]}]

    async def build(self, request):
        await super().build(request)
        return web.Response(text='{"stream": "0123456789abcdef\\n"}\n')

    async def commit(self, request):
        answer = await super().commit(request)
        return {"stream": "0123456789abcdef\n"} if request.query.get("stream") == "true" else answer

    async def has_image(self, request):
        self.image(request.match_info["id"])

    async def pull(self, request):
        name = request.query["reference"]
        if "absent" in name:
            return {"error": "manifest unknown"}
        if request.query.get("policy") != "never":
            self.images[name] = name
        return {"images": [self.image(name)], "id": name}

    async def remove_images(self, request):
        name = request.query["images"]
        if any(box.source == self.saved(name) for box in self.boxes.values()):
            raise Refusal(409, "image is in use by a container")
        await self.delete_snapshot(name)
        return {"Untagged": [name], "ExitCode": 0}
