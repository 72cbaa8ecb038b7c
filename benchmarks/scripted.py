"""A model over HTTP that asks for `echo step-N` so many times, and then stops. It speaks Anthropic's protocol.

It keeps no request and checks no schema, as the tests' model does, so it takes little of the machine from the agent.
"""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

MODEL = "claude-sonnet-4-6"


class Call(NamedTuple):
    asked: float
    answered: float


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.environ = {"ANTHROPIC_API_KEY": "scripted", "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}"}
        self.environ["PULLWRIGHT_SELF_REVIEW"] = "off"
        self.play(0)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, steps, think=0, together=1):
        """`think` is the seconds that each reply takes. First replies wait until `together` are asked for."""
        self.start = threading.Barrier(together)
        self.steps, self.think, self.calls, self.prompt_bytes = steps, think, [], 0

    def handle_error(self, request, client_address):
        pass  # A run that is stopped hangs up. Each benchmark counts the calls that it expects.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        asked, model, request = time.perf_counter(), self.server, json.loads(raw)
        # Only a command's output moves the script on.
        ran = re.search(r"step-(\d+)", json.dumps(request["messages"][-1]))
        step = int(ran[1]) + 1 if ran else 0
        if not step:
            model.prompt_bytes = len(json.dumps([request.get("system"), request["tools"]], separators=(",", ":")))
            model.start.wait()
        shell = "bash" if request["tools"][0]["name"] == "bash" else "execute"
        going = step < model.steps and (ran or len(request["messages"]) == 1)
        command = f"echo step-{step}" if going else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        block = {"type": "tool_use", "id": f"toolu_{step}", "name": shell, "input": {"command": command}}
        if not going and shell == "execute":
            block = {"type": "text", "text": "Done."}
        kind, body = _encode(block, step, len(raw) // 4, request.get("stream"))
        time.sleep(model.think)
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        model.calls.append(Call(asked, time.perf_counter()))
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _encode(block, step, tokens, stream):
    stop = "tool_use" if "input" in block else "end_turn"
    usage = {"input_tokens": tokens, "output_tokens": 20}
    message = {"id": f"msg_{step}", "type": "message", "role": "assistant", "model": MODEL, "usage": usage}
    if not stream:
        return "application/json", json.dumps({**message, "content": [block], "stop_reason": stop})
    start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block.get("text")}
    if "input" in block:
        start = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = [
        {"type": "message_start", "message": {**message, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    return "text/event-stream", "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
