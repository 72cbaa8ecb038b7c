"""One scripted API for both the manager and the real Claude Code."""

from tests.fakes.model import FakeModel, Reply, call, say
from tests.fakes.models import anthropic
from tests.fakes.server import Response


def bash(command):
    return call("Bash", command=command)


def delegate(task="Make add() add."):
    return call("delegate", task=task)


class DelegateModel(FakeModel):
    """`script` and `requests` are the manager's; `coder` and `coded` are Claude Code's."""

    def __init__(self):
        super().__init__()
        self.coder, self.coded = [], []

    def code(self, *script):
        self.coder, self.coded = list(script), []

    def answer(self, request):
        if not request.headers.get("user-agent", "").startswith("claude-cli"):
            return super().answer(request)
        self.requests.remove(request)
        if request.path.endswith("/count_tokens"):
            return Response({"input_tokens": 100})
        self.coded.append(request)
        if refusal := self.refusal(request):
            return refusal
        reply = self.coder.pop(0) if self.coder else say("All done.")
        reply = reply(request) if callable(reply) else reply
        return anthropic.answer(reply, request) if isinstance(reply, Reply) else reply
