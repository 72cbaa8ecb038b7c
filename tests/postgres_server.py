"""A Postgres of a test's own, which it may restart."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


class PostgresServer:
    def __init__(self):
        if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed")
        self._programs, self._data = found[-1], tempfile.mkdtemp(prefix="postgres-")
        self._user = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.
        self.url = f"postgresql://postgres@/postgres?host={self._data}"

    def __enter__(self):
        if self._user:
            shutil.chown(self._data, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if Path(self._data, "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._data)

    def start(self):
        options = f"-k {self._data} -c listen_addresses= -c fsync=off"
        self._run("pg_ctl", "start", "-l", f"{self._data}/log", "-o", options)

    def stop(self):
        """As in a crash: no client is told, and the next start recovers from the log."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)
