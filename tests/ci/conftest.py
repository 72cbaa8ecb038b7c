import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fakes.github import TOKEN
from tests.fakes.github_ci import FakeGitHubCi
from tests.fakes.model import shell, submit
from tests.projects import SOLVE, commit, git
from tests.serving import eventually

# One query, so that work cannot slip from one table to another unseen. A look that is not due for a while is no work.
BUSY = """SELECT (SELECT count(*) FROM triggers WHERE pending) + (SELECT count(*) FROM outbox WHERE pending)
    + (SELECT count(*) FROM runs WHERE result IS NULL)
    + (SELECT count(*) FROM outcomes WHERE pending AND due < strftime('%s', 'now') + 100)"""


@pytest.fixture
def github(environ, tmp_path):
    with FakeGitHubCi(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": TOKEN, "PULLWRIGHT_CI_SETTLE_SECONDS": "0"}
        yield fake


class Watched:
    """A service, and the pull request that it opens for an issue."""

    def __init__(self, service, model, github, hosted, calc, home):
        self._service, self._model, self._github, self._hosted, self._calc = service, model, github, hosted, calc
        self._database, self.issue = Path(home, "pullwright.db"), github.open_issue(login="grace")

    def open(self, command=SOLVE, **settings):
        self._model.play(shell(command), submit())
        self._service.start(**settings)
        self.settle(self._github.comment(self.issue, "@pullwright fix it"))
        self._model.play()
        return self._github.head()

    def settle(self, *webhooks):
        def busy():
            with closing(sqlite3.connect(self._database, timeout=30)) as database:
                return database.execute(BUSY).fetchone()[0]

        self._service.send(*webhooks)
        eventually(lambda: not busy(), 120)

    def come_due(self, table):
        """Time passes for the wakes or the schedules."""

        def execute(statement):
            with closing(sqlite3.connect(self._database, timeout=30)) as database, database:
                return database.execute(statement).fetchall()

        execute(f"UPDATE {table} SET due = 1, data = json_set(data, '$.due', '2020-01-01T09:00:00Z') WHERE due")
        eventually(lambda: not execute(f"SELECT id FROM {table} WHERE due = 1"))
        self.settle()

    def push(self, branch, files):
        """As a person."""
        git(self._calc, "fetch", "-q", self._hosted, branch)
        git(self._calc, "checkout", "-q", "--detach", "FETCH_HEAD")
        made = commit(self._calc, files)
        git(self._calc, "push", "-q", self._hosted, f"HEAD:refs/heads/{branch}")
        return made

    def said(self, start, number=1):
        return [each for each in self._github.ours(number) if each.startswith(f"**{start}")]

    @property
    def branch(self):
        return self._github.pulls[0]["head"]["ref"]

    @property
    def thread(self):
        return self._service.threads()[0]["thread"]

    def outcomes(self):
        return self._service.api("GET", f"/threads/{self.thread}/outcomes").json()


@pytest.fixture
def watched(service, model, github, hosted, calc, environ):
    return Watched(service, model, github, hosted, calc, environ["PULLWRIGHT_HOME"])
