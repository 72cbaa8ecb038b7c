"""Three workers on Postgres, each with a disk of its own, while they are killed and frozen and the database crashes.

`CRASH_TASKS=200 scripts/test tests/slow/test_many_workers.py -m "" -s` is the long form.
"""

import collections
import contextlib
import os
import random
import re
import shutil
import signal
import threading
import time

import httpx
import psycopg
import pytest

from tests.fakes.model import shell, submit
from tests.postgres_server import PostgresServer
from tests.projects import FIX, NEW_TEST, branches, git
from tests.serving import eventually, finals

pytestmark = pytest.mark.slow
TASKS = int(os.environ.get("CRASH_TASKS", 30))
UNDER_WAY = 12


def careful_model(request):
    """It repeats no step whose result it has seen, so a work tree that lags behind the conversation shows."""
    text = request.body.decode()
    if "done-1" not in text:
        return shell("echo kept > kept.md; echo done-$((1))")
    if "count.md" not in text:
        return shell("echo once >> count.md")
    if "done-2" not in text:
        return shell(f"{FIX}; grep -q 'test_add()' tests/*.py || {NEW_TEST}; echo done-$((2))")
    return submit(title="Fix " + re.search(r"task-\d+", text)[0])


class Faults(threading.Thread):
    def __init__(self, workers, server, homes, chance):
        super().__init__()
        self._workers, self._server, self._homes, self._chance = workers, server, homes, chance
        self.done, self.count = threading.Event(), collections.Counter()

    def run(self):
        while not self.done.is_set():
            for fault in self._chance.sample([self.kill, self.kill_with_its_disk, self.freeze, self.crash_database], 4):
                if not self.done.wait(self._chance.uniform(2, 8)):
                    self.count[fault.__name__] += 1
                    fault(self._chance.randrange(len(self._workers)))

    def kill(self, index):
        self._workers[index].end()
        self._workers[index].start()

    def kill_with_its_disk(self, index):
        self._workers[index].end()
        shutil.rmtree(self._homes[index].replace(self._homes[index].with_name(f"lost-{time.time()}")), True)
        self._workers[index].start()

    def freeze(self, index):
        os.kill(self._workers[index].process.pid, signal.SIGSTOP)
        time.sleep(self._chance.choice([12, 20, 25]))
        os.kill(self._workers[index].process.pid, signal.SIGCONT)

    def crash_database(self, _):
        self._server.stop()
        time.sleep(self._chance.uniform(0, 5))
        self._server.start()


@pytest.mark.timeout(600 + 15 * TASKS)
def test_nothing_is_lost_or_doubled(new_process, environ, model, github, hosted, slack, linear, tmp_path):
    chance, dropped, model.otherwise = random.Random(int(os.environ.get("CRASH_SEED", 0))), set(), careful_model

    def dropping_replies(request, proceed):
        response = proceed()
        writes = request.method != "GET" and b'"query":"query' not in request.body.replace(b'": "', b'":"')
        if writes and "upload-pack" not in request.path and (request.path, request.body) not in dropped:
            dropped.add((request.path, request.body))
            return None if chance.random() < 0.1 else response
        return response

    github.intercept = slack.intercept = linear.intercept = dropping_replies

    def ask(number):
        if number % 3 == 0:
            issue = github.open_issue()
            return github.comment(issue, f"@pullwright task-{number}"), lambda: github.ours(issue)
        if number % 3 == 1:
            asked = slack.say(f"<@UBOT> task-{number}")
            return slack.event(asked), lambda: slack.ours(asked)
        ticket = linear.open_issue()
        return linear.comment(ticket, f"@pullwright task-{number}"), lambda: linear.ours(ticket)

    def acknowledged(webhook):
        with contextlib.suppress(httpx.TransportError):
            return front.deliver(webhook) == 200

    def unfinished():
        with contextlib.suppress(psycopg.OperationalError):
            return front.sql("SELECT count(*) FROM runs WHERE result IS NULL")[0][0]
        return TASKS

    with PostgresServer() as server:
        environ |= {"PULLWRIGHT_DATABASE_URL": server.url, "PULLWRIGHT_DEFAULT_REPO": "acme/calc"}
        environ |= {"PULLWRIGHT_MAX_RUNS": "3", "PULLWRIGHT_PERSON_RATE_LIMIT": "1000"}
        workers = [new_process("worker").start() for _ in range(3)]  # They come first, so they hold the outboxes.
        front, started = new_process("serve", "--no-worker").start(), time.monotonic()
        faults = Faults(workers, server, [tmp_path / f"machine-{n}/home" for n in range(3)], chance)
        faults.start()
        try:
            replies = []
            for number in range(TASKS):
                eventually(lambda: time.sleep(0.3) or unfinished() < UNDER_WAY, 300)
                webhook, read = ask(number)
                replies.append(read)
                for _ in range(1 + (chance.random() < 0.2)):
                    eventually(lambda webhook=webhook: acknowledged(webhook))
            eventually(lambda: time.sleep(0.5) or not unfinished(), 400)
        finally:
            faults.done.set()
            faults.join()
        front.settle(seconds=400)
        time.sleep(3)  # for whatever a woken worker might still do
        assert all(each.process.is_alive() for each in workers)
        assert front.sql("SELECT status, count(*) FROM runs GROUP BY status") == [("verified", TASKS)]
        moved = front.sql("SELECT count(*) FROM threads WHERE (data ->> 'remade')::int > 0")[0][0]

    pulls = {int(re.search(r"task-(\d+)", each["title"])[1]): each for each in github.pulls}
    assert (len(github.pulls), sorted(pulls), len(branches(hosted))) == (TASKS, list(range(TASKS)), TASKS + 1)
    for number, read in enumerate(replies):
        [final], branch = finals(read()), pulls[number]["head"]["ref"]
        assert "Verified" in final[:10] and pulls[number]["html_url"] in final
        assert git(hosted, "rev-list", "--count", f"main..{branch}") == "1"
        patch = git(hosted, "diff", "main", branch)
        assert (patch.count("+kept"), patch.count("+once") <= 1) == (1, True)
    assert moved
    print(
        f"crash-test tasks={TASKS} seconds={time.monotonic() - started:.0f} faults={dict(faults.count)} "
        f"moved={moved} extra_model_calls={len(model.requests) - 4 * TASKS}"
    )
