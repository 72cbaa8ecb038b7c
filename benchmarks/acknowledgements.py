"""How long the service takes to acknowledge a webhook while it is busy, beside `/health`, and its memory.

busy   --runs runs are active, with a model that takes a second for each reply; and the memory of the idle service
crowd  --crowd runs are active, with a model that takes two seconds; they all finish, in so much memory each

Each run's scripted model asks for one `echo` after another. The runs start with signed mentions from Slack, GitHub and
Linear in turn, which are timed too. The model first answers when all have started. Then a process of its own sends
--probes more, a third as many to the crowd, each after a call to `/health`. Every mention is a new request, so it
is stored, and intake and the outbox work on it.
"""

import contextlib
import itertools
import math
import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import measures
import usage
from scripted import ScriptedModel

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import projects
from tests.fakes import github_talk
from tests.fakes import linear as fake_linear
from tests.fakes import slack as fake_slack
from tests.fakes.github import TOKEN
from tests.serving import Service, eventually

SLACK_DEADLINE, MOST_RATIO, MOST_IDLE_MB, MOST_MB_A_THREAD = 3, 5, 250, 25


def probe(port, webhooks):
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
    return times


def probed(service, webhooks):
    """From another process, since the fakes keep this one busy."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(probe, service.port, webhooks).result()


@contextlib.contextmanager
def serving(folder, model, runs):
    """Gives the service, with all three channels, and a function that makes a mention."""
    with (
        github_talk.FakeGitHubTalk(folder / "github") as github,
        fake_slack.FakeSlack() as slack,
        fake_linear.FakeLinear() as linear,
    ):
        github.host(projects.create(folder / "calc", projects.CALC))
        # LangChain loads NumPy whenever it is there, and only the test tools install it.
        (folder / "hidden").mkdir()
        (folder / "hidden/numpy.py").write_text("raise ModuleNotFoundError(name='numpy')")
        environ = model.environ | {
            "PYTHONPATH": str(folder / "hidden"),
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "PULLWRIGHT_HOME": str(folder / "home"),
            "PULLWRIGHT_EGRESS_MODE": "listed",
            "PULLWRIGHT_DEFAULT_REPO": "acme/calc",
            "PULLWRIGHT_MAX_RUNS": str(runs),
            "PULLWRIGHT_MAX_STEPS": "100000",
            "PULLWRIGHT_PERSON_RATE_LIMIT": "100000",
            "PULLWRIGHT_BUDGET_USD": "100000",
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
        service = Service(environ, folder)
        try:
            yield service.start(fresh=True), lambda text: next(mentions)(text)
        finally:
            service.end()


def under_load(service, mention, model, runs, think, probes):
    """Returns the slowest acknowledgement, the ratio of the p99s, the MB for a thread, and whether all finished."""
    model.play(math.inf, think, together=runs)
    starting = probed(service, [mention("Count.") for _ in range(runs)])["webhook"]
    eventually(lambda: model.calls or service.sql("SELECT 1 FROM runs WHERE status = 'failed'"), 60 + 2 * runs)
    assert model.calls, service.sql("SELECT result FROM runs WHERE status = 'failed' LIMIT 1")
    webhooks, calls, started = [mention("One more.") for _ in range(probes)], len(model.calls), time.monotonic()
    times = probed(service, webhooks) | {"starting": starting}
    rate, pid = (len(model.calls) - calls) / (time.monotonic() - started), service.process.pid
    own, whole = usage.megabytes(pid), usage.megabytes_with_descendants(pid)
    working = [each["thread"] for each in service.threads() if each["status"] == "running"]
    assert len(working) == runs, service.log

    p99 = {kind: statistics.quantiles(each, n=100, method="inclusive")[98] for kind, each in times.items()}
    for kind, each in times.items():
        figures = {"median": statistics.median(each), "p99": p99[kind], "most": max(each)}
        print(f"  {kind:<8}", ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in figures.items()))
    print(f"  ratio of the p99s: {(ratio := p99['webhook'] / p99['health']):.2f}, at {rate:.0f} model calls a second")
    print(f"  the service: {own:.0f} MB; with its sandboxes {whole:.0f} MB, or {whole / runs:.1f} MB a thread")

    service.settle(runs=False, seconds=600)
    for each in service.threads():
        if each["status"] == "queued":  # The probes' runs would only make the wait longer.
            service.api("POST", f"/threads/{each['thread']}/cancel")
    model.play(0, think)
    service.settle(seconds=600)
    finished = sum(each["status"] == "answered" and each["thread"] in working for each in service.threads())
    print(f"  finished: {finished} of {runs}")
    return max(*starting, *times["webhook"]), ratio, whole / runs, finished == runs


def busy(folder, options):
    with serving(folder, model := ScriptedModel(), options.runs) as (service, mention):
        time.sleep(2)
        idle = {"at the start": usage.megabytes(service.process.pid)}
        service.settle(*(mention("Warm up.") for _ in range(3)))
        time.sleep(10)
        idle["after three runs"] = usage.megabytes(service.process.pid)
        print(f"busy: {options.runs} runs")
        print("  idle:", ", ".join(f"{size:.0f} MB {when}" for when, size in idle.items()))
        slowest, ratio, _, finished = under_load(service, mention, model, options.runs, 1, options.probes)
        time.sleep(10)
        print(f"  idle again: {usage.megabytes(service.process.pid):.0f} MB")
    return finished and slowest <= SLACK_DEADLINE and ratio <= MOST_RATIO and max(idle.values()) <= MOST_IDLE_MB


def crowd(folder, options):
    with serving(folder, model := ScriptedModel(), options.crowd) as (service, mention):
        print(f"crowd: {options.crowd} runs")
        slowest, _, each, finished = under_load(service, mention, model, options.crowd, 2, options.probes // 3)
    return finished and slowest <= SLACK_DEADLINE and each < MOST_MB_A_THREAD


if __name__ == "__main__":
    sys.exit(measures.main(__doc__, (busy, crowd), runs=50, crowd=300, probes=300))
