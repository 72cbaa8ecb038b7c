"""How long the service takes to acknowledge a webhook while 50 runs are active, beside `/health`, and its memory.

Each run's scripted model asks for one `echo` after another, and takes `--think` seconds for each reply. The probes come
from a process of their own, in turn: `/health`, then a signed mention from Slack, GitHub and Linear. Every mention is a
new request, so it is stored, and intake and the outbox work on it too.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import projects
from tests.fakes import github_talk
from tests.fakes import linear as fake_linear
from tests.fakes import slack as fake_slack
from tests.fakes.github import TOKEN
from tests.fakes.model import FakeModel, say, shell
from tests.serving import Service, eventually

SLACK_DEADLINE, MOST_RATIO, MOST_IDLE_MB = 3, 5, 250


def probe(port, webhooks, results):
    times = {"health": [], "webhook": []}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http:
        for webhook in webhooks:
            for kind, kept in times.items():
                time.sleep(0.02)
                started = time.perf_counter()
                response = (
                    http.get("/health")
                    if kind == "health"
                    else http.post(webhook.path, content=webhook.body, headers=webhook.headers)
                )
                kept.append(time.perf_counter() - started)
                assert kind == "health" or response.json() == {"status": "accepted"}, response.text
    results.put(times)


def megabytes(service):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[1]) / 1024


def measure(folder, model, github, slack, linear, options):
    github.host(projects.create(folder / "calc", projects.CALC))
    environ = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PULLWRIGHT_HOME": str(folder / "home"),
        "PULLWRIGHT_EGRESS_MODE": "listed",
        "PULLWRIGHT_DEFAULT_REPO": "acme/calc",
        "PULLWRIGHT_MAX_RUNS": str(options.runs),
        "PULLWRIGHT_MAX_STEPS": "100000",
        "PULLWRIGHT_PERSON_RATE_LIMIT": "100000",
        "ANTHROPIC_API_KEY": "scripted",
        "ANTHROPIC_BASE_URL": model.url,
        "GITHUB_SERVER_URL": github.url,
        "GITHUB_TOKEN": TOKEN,
        "GITHUB_WEBHOOK_SECRET": github_talk.SECRET,
        "SLACK_API_URL": f"{slack.url}/api",
        "SLACK_BOT_TOKEN": fake_slack.BOT_TOKEN,
        "SLACK_SIGNING_SECRET": fake_slack.SECRET,
        "LINEAR_API_URL": linear.url,
        "LINEAR_API_KEY": fake_linear.KEY,
        "LINEAR_WEBHOOK_SECRET": fake_linear.SECRET,
        "LINEAR_REPLAY_SECONDS": "3600",
    }
    mentions = itertools.cycle(
        [
            lambda text: slack.event(slack.say(f"<@UBOT> {text}")),
            lambda text: github.comment(github.open_issue(), f"@pullwright {text}"),
            lambda text: linear.comment(linear.open_issue(), f"@pullwright {text}"),
        ]
    )
    service, memory, working = Service(environ, folder).start(fresh=True), {}, set()
    try:
        time.sleep(2)
        memory["at the start"] = megabytes(service)
        service.settle(*(next(mentions)("warm up") for _ in range(3)))
        time.sleep(10)
        memory["after three runs"] = megabytes(service)

        def endless(request):
            working.add(re.search(rb"busy-\d+", request.body)[0])
            time.sleep(options.think)
            return shell(f"echo {uuid.uuid4().hex}")

        model.otherwise = endless
        service.send(*(next(mentions)(f"busy-{n}") for n in range(options.runs)))
        eventually(lambda: len(working) == options.runs, 600)
        context = multiprocessing.get_context("spawn")
        results, webhooks = context.Queue(), [next(mentions)("busy-0") for _ in range(options.probes)]
        calls, started = len(model.requests), time.monotonic()
        context.Process(target=probe, args=(service.port, webhooks, results)).start()
        times = results.get(timeout=280)
        rate = (len(model.requests) - calls) / (time.monotonic() - started)
        assert sum(each["status"] == "running" for each in service.threads()) == options.runs
        memory[f"with {options.runs} runs"] = megabytes(service)
        model.otherwise = say("Done.")
        for each in service.threads():
            service.api("POST", f"/threads/{each['thread']}/cancel")
        service.settle(seconds=600)
        time.sleep(10)
        memory["idle again"] = megabytes(service)
    finally:
        service.end()
    return times, rate, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--probes", type=int, default=300)
    parser.add_argument("--think", type=float, default=1)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeModel() as model,
        github_talk.FakeGitHubTalk(Path(folder, "github")) as github,
        fake_slack.FakeSlack() as slack,
        fake_linear.FakeLinear() as linear,
    ):
        times, rate, memory = measure(Path(folder), model, github, slack, linear, options)
    p99 = {kind: statistics.quantiles(each, n=100)[98] for kind, each in times.items()}
    for kind, each in times.items():
        figures = {"median": statistics.median(each), "p99": p99[kind], "most": max(each)}
        print(f"{kind:<8}", ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in figures.items()))
    print(f"ratio of the p99s: {(ratio := p99['webhook'] / p99['health']):.2f}, at {rate:.0f} model calls a second")
    print("MB:", json.dumps({when: round(size) for when, size in memory.items()}))
    idle = max(memory["at the start"], memory["after three runs"])
    return int(max(times["webhook"]) > SLACK_DEADLINE or ratio > MOST_RATIO or idle > MOST_IDLE_MB)


if __name__ == "__main__":
    sys.exit(main())
