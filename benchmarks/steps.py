"""Time for each agent step: Pullwright, bare Deep Agents and mini-swe-agent, against one scripted model over HTTP.

The model asks for `echo N`, 200 times. It answers at once, and it does the timing: from each of its replies to the next
request. So start-up, the gates and the model's own time are left out, for all three alike.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).parent
MODEL = "claude-sonnet-4-6"
MINI = "mini-swe-agent==2.4.6"
MOST_TIME, MOST_PROMPT = 1.25, 16_000


class ScriptedModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        run, request = self.server.run, json.loads(raw)
        if "replied" in run:
            run["gaps"].append(time.perf_counter() - run["replied"])
        step = len(run["gaps"])
        assert step == 0 or f"step-{step - 1}" in json.dumps(request["messages"][-1]), "the command did not run"
        run["prompt"] = len(json.dumps([request.get("system"), request["tools"]], separators=(",", ":")))
        shell = "bash" if request["tools"][0]["name"] == "bash" else "execute"
        command = f"echo step-{step}" if step < run["steps"] else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        block = {"type": "tool_use", "id": f"toolu_{step}", "name": shell, "input": {"command": command}}
        if step == run["steps"] and shell == "execute":
            block = {"type": "text", "text": "Done."}
        kind, body = self.encode(block, step, len(raw) // 4, request.get("stream"))
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        run["replied"] = time.perf_counter()
        self.wfile.write(body.encode())

    def encode(self, block, step, tokens, stream):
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

    def log_message(self, *_):
        pass


def measure(server, command, steps):
    server.run = {"steps": steps, "gaps": []}
    with tempfile.TemporaryDirectory() as folder:
        (repo := Path(folder, "repo")).mkdir()
        for arguments in ("init -q", "-c user.name=a -c user.email=a@localhost commit -qm start --allow-empty"):
            subprocess.run(["git", *arguments.split()], cwd=repo, check=True)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "ANTHROPIC_API_KEY": "none",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "PULLWRIGHT_MAX_STEPS": str(steps + 1),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        done = subprocess.run(command, cwd=repo, env=environment, capture_output=True, text=True, timeout=1800)
    if done.returncode or len(server.run["gaps"]) != steps:
        sys.exit(f"{command[1]} made {len(server.run['gaps'])} of {steps} steps:\n{done.stderr[-2000:]}")
    return statistics.mean(server.run["gaps"]) * 1000, server.run["prompt"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    mini = HERE / ".venv"  # It brings many dependencies, which must not change ours.
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, mini], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", mini, MINI], check=True)
    agents = {
        "deepagents": [sys.executable, HERE / "peers/bare_deepagents.py", MODEL],
        "pullwright": [Path(sys.executable).with_name("pullwright"), "run", "Count.", f"--model=anthropic:{MODEL}"],
        "mini-swe-agent": [mini / "bin/python", HERE / "peers/mini_swe_agent.py", MODEL],
    }
    server = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # In turn, so that a slow minute of the machine falls on all of them.
    rounds = [{name: measure(server, agents[name], options.steps) for name in agents} for _ in range(options.rounds)]

    ratios = {name: [each[name][0] / each["deepagents"][0] for each in rounds] for name in agents}
    print(f"{options.steps} steps, the median of {options.rounds} rounds")
    for name, ratio in ratios.items():
        print(
            f"{name:<15} {statistics.median(each[name][0] for each in rounds):5.1f} ms a step   "
            f"{statistics.median(ratio):.2f} of deepagents ({min(ratio):.2f} to {max(ratio):.2f})   "
            f"prompt and tools {rounds[0][name][1]:,} bytes"
        )
    if statistics.median(ratios["pullwright"]) > MOST_TIME or rounds[0]["pullwright"][1] > MOST_PROMPT:
        sys.exit(f"Over the target of {MOST_TIME} times deepagents, or of {MOST_PROMPT:,} bytes.")


if __name__ == "__main__":
    main()
