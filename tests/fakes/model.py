"""A scripted model that speaks each provider's protocol. Every reply is checked against the provider's own types."""

import json
import threading
from dataclasses import dataclass, field

from tests.fakes.models import anthropic, completions, gemini, responses
from tests.fakes.server import Response, Server


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); arguments given as text are sent as they are
    cut_at_limit: bool = False
    breaks_off: bool = False

    def __add__(self, other):
        return Reply(self.text + other.text, self.calls + other.calls)


def say(text):
    return Reply(text)


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def shell(command, **more):
    return call("execute", command=command, **more)


def submit(kind="fix", title="Make add() add", summary="It subtracted.", **more):
    return call("submit", kind=kind, title=title, summary=summary, **more)


def error(status, message="upstream-detail", **headers):
    body = {"type": "error", "error": {"type": "api_error", "code": status, "message": message}}
    return Response(body, status, {"retry-after": 0, **headers})


class Held:
    """A reply that the model gives only once it is released."""

    def __init__(self, reply):
        self._reply, self.asked, self._released = reply, threading.Event(), threading.Event()

    def __call__(self, _):
        self.asked.set()
        assert self._released.wait(120)
        return self._reply

    def wait(self):
        assert self.asked.wait(60)

    def release(self):
        self._released.set()


class FakeModel(Server):
    """Answers with the script's next entry: a `Reply`, a `Response`, or a function of the request that gives one."""

    def __init__(self):
        super().__init__()
        self.script = []
        self.otherwise = say("Done.")
        self.has_responses_api = True

    def play(self, *script):
        self.script = list(script)
        self.requests.clear()

    def heard(self, index=-1):
        """All that a request held after the model's last reply, as text."""
        messages = self.requests[index].json["messages"]
        content = messages[-1]["content"]
        blocks = [{"text": content}] if isinstance(content, str) else content
        parts = [block.get("text") or block.get("content") for block in blocks]
        return "\n".join(part if isinstance(part, str) else json.dumps(part) for part in parts)

    def conversation(self, index=-1):
        return json.dumps(self.requests[index].json["messages"], ensure_ascii=False)

    def tools(self):
        return {tool["name"] for tool in self.requests[-1].json["tools"]}

    def answer(self, request):
        if request.path.endswith("/responses") and not self.has_responses_api:
            return error(404)
        protocols = {"/messages": anthropic, "/responses": responses, "/completions": completions, "Content": gemini}
        protocol = next(each for ending, each in protocols.items() if request.path.endswith(ending))
        if protocol is anthropic and (fault := anthropic.refusal(request.json["messages"])):
            return error(400, fault)
        reply = self.script.pop(0) if self.script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        for name, _ in reply.calls if isinstance(reply, Reply) else ():
            assert name == "invented" or f'"{name}"' in json.dumps(request.json["tools"]), f"{name} was not offered"
        return protocol.answer(reply, request.json) if isinstance(reply, Reply) else reply
