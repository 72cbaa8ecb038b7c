"""A scripted model that speaks each provider's protocol. Every reply is checked against the provider's own types."""

import json
import threading
from dataclasses import dataclass, field

from tests.fakes.models import anthropic, completions, gemini, responses
from tests.fakes.server import Response, Server

PROTOCOLS = {"/messages": anthropic, "/responses": responses, "/completions": completions, "Content": gemini}


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); arguments given as text are sent as they are
    cut_at_limit: bool = False
    breaks_off: bool = False
    thinking: str = ""  # Each protocol shows it only where its vendor would.
    declined: bool = False  # The vendor's safeguards end the reply, after any text and calls.
    stalls: bool = False  # The stream never ends, and sends only what keeps a connection alive.

    def __add__(self, other):
        return Reply(self.text + other.text, self.calls + other.calls, thinking=self.thinking + other.thinking)


def say(text):
    return Reply(text)


def think(text):
    return Reply(thinking=text)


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
    """Answers with the script's next entry: a `Reply`, a `Response`, or a function of the request that gives one.

    A request that the vendor would refuse is refused, and takes nothing from the script. That fails the test unless it
    sets `expects_refusals`, since the product repairs a refused history and would hide the fault.
    """

    def __init__(self):
        super().__init__()
        self.script = []
        self.otherwise = say("Done.")
        self.has_responses_api = True
        self.refused = []  # the responses, over the whole test
        self.expects_refusals = False
        self.cache = None  # With a `PromptCache`, replies report usage by it, and not fixed figures.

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

    def protocol(self, request):
        """A module with `refusal(request)`, which gives a `Response` or None, `answer(reply, request)`,
        and for the cache `prompt(request)`.
        """
        return next(each for ending, each in PROTOCOLS.items() if request.path.endswith(ending))

    def answer(self, request):
        if request.method == "GET":  # A question about the server, which is no model call.
            self.requests.remove(request)
            return error(404)
        if request.path.endswith("/responses") and not self.has_responses_api:
            return error(404)
        return self.refusal(request) or self.perform(self.script.pop(0) if self.script else self.otherwise, request)

    def refusal(self, request):
        if response := self.protocol(request).refusal(request):
            self.refused.append(response)
        return response

    def perform(self, entry, request):
        reply = entry(request) if callable(entry) else entry
        if not isinstance(reply, Reply):
            return reply
        for name, _ in reply.calls:
            assert name == "invented" or f'"{name}"' in json.dumps(request.json["tools"]), f"{name} was not offered"
        protocol = self.protocol(request)
        if self.cache and hasattr(protocol, "prompt"):
            request.notes["cache"] = self.cache.use(protocol.prompt(request))
        return protocol.answer(reply, request)

    def __exit__(self, raised, *more):
        super().__exit__(raised, *more)
        if self.refused and not (self.expects_refusals or raised):
            raise AssertionError(f"The vendor would refuse {len(self.refused)} requests: {self.refused[0].body}")
