"""What many threads cost the service. Each run has its own sandbox, and ends with an answer. The model is scripted.

together  model calls a second with --threads threads of --steps steps at once, beside bare Deep Agents in one process
leaks     memory, processes and descriptors after --runs runs of one step, beside those after a tenth as many
"""

import collections
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import measures
import usage
from scripted import MODEL, ScriptedModel

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import projects
from tests.serving import Service, eventually

LEAST_RATE, MOST_GROWTH = 0.5, 1.2
AT_ONCE, MOST_POOLED = 10, 100
IDLE_SECONDS = 8  # The service gives memory back after three.


@contextlib.contextmanager
def serving(folder, model, at_once):
    """Gives the service, and a function that makes so many runs and returns when they have ended."""
    environ = model.environ | {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PULLWRIGHT_HOME": str(folder / "home"),
        "PULLWRIGHT_MODEL": f"anthropic:{MODEL}",
        "PULLWRIGHT_EGRESS_MODE": "listed",
        "PULLWRIGHT_MAX_RUNS": str(at_once),
        "PULLWRIGHT_PERSON_RATE_LIMIT": "100000",
    }
    service, repo = Service(environ, folder), projects.create(folder / "calc", projects.CALC)

    def run(number):
        calls = len(model.calls)
        for _ in range(number):
            service.begin(repo, "Count.")
        eventually(lambda: not service.pending(), 60 + 5 * number)
        assert not service.sql("SELECT result FROM runs WHERE status != 'answered'"), service.log
        assert len(model.calls) - calls == number * (model.steps + 1)

    try:
        yield service.start(fresh=True), run
    finally:
        service.end(signal.SIGTERM)
        service.end()


def together(folder, options):
    (model := ScriptedModel()).play(options.steps)
    calls, bare, ours = options.threads * (options.steps + 1), [], []
    peer = [sys.executable, Path(__file__).parent / "peers/many_deepagents.py", MODEL, str(options.threads)]
    with serving(folder, model, options.threads) as (service, run):
        run(1)  # As the peer does, to load the libraries.
        before = usage.cpu_seconds(service.process.pid)
        for _ in range(options.rounds):
            printed = subprocess.check_output(peer, cwd=folder, env=model.environ | {"PATH": os.environ["PATH"]})
            bare.append(calls / float(printed))
            started = time.perf_counter()
            run(options.threads)
            ours.append(calls / (time.perf_counter() - started))
        own, children = (
            (after - earlier) / options.threads / options.rounds
            for after, earlier in zip(usage.cpu_seconds(service.process.pid), before, strict=True)
        )
        # Not the target: it leaves out making the sandboxes, and saving the work.
        model.play(options.steps, together=options.threads)
        run(options.threads)
        steps_alone = (calls - options.threads) / (model.calls[-1].answered - model.calls[0].answered)
    ratios = [mine / theirs for mine, theirs in zip(ours, bare, strict=True)]
    print(
        f"together: {options.threads} threads of {options.steps} steps, from the first request to the last result\n"
        f"  deepagents {statistics.median(bare):.0f} calls a second, pullwright {statistics.median(ours):.0f}: "
        f"{statistics.median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})\n"
        f"  once all have started: {steps_alone:.0f} a second, {steps_alone / statistics.median(bare):.2f} times\n"
        f"  CPU for a run: {own:.2f} s in the service, {children:.2f} s in the programs that it starts"
    )
    return statistics.median(ratios) >= LEAST_RATE


def leaks(folder, options):
    (model := ScriptedModel()).play(1)
    print(f"leaks: idle, after runs of one step, {AT_ONCE} at a time")
    with serving(folder, model, AT_ONCE) as (service, run):
        pid, done, figures = service.process.pid, 0, []
        for total in (options.runs // 10, options.runs):
            while done < total:
                run(batch := min(total - done, max(options.runs // 10, 1)))
                done += batch
            time.sleep(IDLE_SECONDS)
            # Connections to the model and to the databases are kept in pools of a fixed size.
            held = [each.partition(":[")[0] for each in usage.descriptors(pid, model.server_port)]
            others = collections.Counter(each for each in held if ".db" not in each)
            figures.append((usage.megabytes(pid), len(usage.descendants(pid)), others))
            print(
                f"  {total:5,} runs: {figures[-1][0]:.0f} MB, {figures[-1][1]} processes, "
                f"{len(held) - others.total()} descriptors of the databases and {others.total()} others"
            )
    (first, _, earlier), (last, processes, later) = figures
    print(f"  memory: {last / first:.2f} times; new descriptors: {dict(later - earlier) or 'none'}")
    print(f"  stored for a run: {usage.stored_bytes(folder / 'home') / options.runs / 1024:.0f} kB")
    return last / first <= MOST_GROWTH and not processes and not later - earlier and len(held) <= MOST_POOLED


if __name__ == "__main__":
    sys.exit(measures.main(__doc__, (together, leaks), threads=50, steps=10, rounds=3, runs=1000))
