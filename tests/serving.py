"""Starts `pullwright serve` as a process of its own, and talks to it."""

import hmac
import multiprocessing
import os
import re
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import psycopg

API_TOKEN = "the-operators-api-token"
FINAL = re.compile(r"\*+(?:Verified|Checked|Unverified|Answered|Failed|Stopped|Waiting|A question)")

# Forking a process that has imported the libraries spares ten seconds at each start.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        "pullwright.cli.main",
        "pullwright.cli.serve.serving",
        "pullwright.forges.github.requests",
        "pullwright.agent.turn",
        "pullwright.store.conversations.checkpoints",
        "langchain_anthropic",
        "pullwright.channels.slack.channel",
    ]
)


def _serve(environ, log, command, fresh):
    os.setsid()
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    arguments = [str(Path(sys.executable).with_name("pullwright")), *command]
    if fresh:
        os.execve(arguments[0], arguments, environ)
    os.environ.clear()
    os.environ.update(environ)
    sys.argv = arguments
    from pullwright.cli.main import main

    main()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def finals(replies):
    return [text for text in replies if FINAL.match(text)]


class Service:
    def __init__(self, environ, folder, command=("serve",)):
        self._environ, self._log, self.command = environ, folder / "serve.log", command
        self.process, self.port, self.http = None, 0, httpx.Client(timeout=30, trust_env=False)

    def start(self, *, fresh=False, wait=True, **variables):
        """`fresh` runs the installed command. A restart keeps the port and the settings."""
        self._environ.setdefault("PULLWRIGHT_SELF_REVIEW", "off")  # It would ask every script for more replies.
        self._environ |= {"PULLWRIGHT_API_TOKEN": self._environ.get("PULLWRIGHT_API_TOKEN", API_TOKEN), **variables}
        earlier = len(self.log)
        command = [*self.command, "--port", str(self.port)]
        self.process = _processes.Process(target=_serve, args=(self._environ, self._log, command, fresh))
        self.process.start()

        def listening():
            assert self.process.is_alive(), self.log
            return re.search(r"Listening on http://127.0.0.1:(\d+)", self.log[earlier:])

        if wait:
            self.port = int(eventually(listening)[1])
            self.http.base_url = f"http://127.0.0.1:{self.port}"
        return self

    def end(self, how=signal.SIGKILL):
        if self.process and self.process.is_alive():
            os.kill(self.process.pid, how)
            self.process.join(60)
        return self.process and self.process.exitcode

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def deliver(self, webhook):
        headers = {"content-type": "application/json", **webhook.headers}
        return self.http.post(webhook.path, content=webhook.body, headers=headers).status_code

    def send(self, *webhooks):
        assert [self.deliver(each) for each in webhooks] == [200] * len(webhooks)

    def api(self, method, path, body=None, **headers):
        return self.http.request(
            method, f"/api/v1{path}", json=body, headers={"authorization": f"Bearer {API_TOKEN}", **headers}
        )

    @property
    def login_link(self):
        """The latest that the service has printed. It works once, and only without OAuth."""
        return re.findall(r"http\S+/login/once\S+", self.log)[-1]

    def log_in(self, github=None, login=None):
        """A browser of the operator's, or of this user of `tests/fakes/github_people.py`. It sends its CSRF token."""
        browser = httpx.Client(base_url=self.http.base_url, timeout=30, trust_env=False)
        link = github.consent(browser.get("/dashboard/api/auth/login"), login) if login else self.login_link
        assert (answer := browser.get(httpx.URL(link).raw_path.decode())).status_code == 303, answer.text
        secret = browser.cookies["pullwright_session"]
        browser.headers["x-csrf-token"] = hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()
        return browser

    def begin(self, repo, task="add() subtracts", **more):
        return (
            self.api("POST", "/threads", {"task": task, "repo": str(repo), **more}).raise_for_status().json()["thread"]
        )

    def tell(self, thread, text):
        self.api("POST", f"/threads/{thread}/messages", {"text": text}).raise_for_status()

    def threads(self):
        return self.api("GET", "/threads?limit=1000").json()

    def result(self, thread):
        def ended():
            state = self.api("GET", f"/threads/{thread}").json()
            return state["status"] not in ("queued", "running") and state

        return eventually(ended, 120)

    def pending(self, *, runs=True):
        """Triggers, posts and runs that are not done."""
        query = "SELECT (SELECT count(*) FROM triggers WHERE pending) + (SELECT count(*) FROM outbox WHERE pending)"
        query += " + (SELECT count(*) FROM runs WHERE result IS NULL)" if runs else ""
        return self.sql(query)[0][0]

    def sql(self, statement):
        if url := self._environ.get("PULLWRIGHT_DATABASE_URL"):
            with psycopg.connect(url.replace("+psycopg", "")) as database:
                return rows.fetchall() if (rows := database.execute(statement)).description else []
        path = Path(self._environ["PULLWRIGHT_HOME"], "pullwright.db")
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    def settle(self, *webhooks, runs=True, seconds=120):
        """Deliver these, and wait until nothing is left to do."""
        self.send(*webhooks)
        eventually(lambda: not self.pending(runs=runs), seconds)
