"""One run of a test runner: its report, the tests that are wanted, and keeping out of their sight."""

import contextlib
import os
import sys

SELECTION = os.path.join(HOOKS, "selection")


def read(path):
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        return file.read()


def marker(pid):
    return os.path.join(HOOKS, f"running-{pid}")


def inside_a_run():
    """Whether a runner is at work in this process or an ancestor. What starts now is then a worker, or a test's own."""
    pid = os.getpid()
    while pid > 0:
        if os.path.exists(marker(pid)):
            return True
        try:
            pid = int(read(f"/proc/{pid}/stat").rpartition(")")[2].split()[1])
        except OSError:
            pid = os.getppid() if pid == os.getpid() else 0
    return False


@contextlib.contextmanager
def out_of_sight():
    """Takes the hooks out of PYTHONPATH and sys.meta_path, and puts them back for what the process starts later."""
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    others, watching = [each for each in folders if each != ON_PATH], WATCHER in sys.meta_path
    if others != folders:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
        if not others:
            del os.environ["PYTHONPATH"]
    if watching:
        sys.meta_path.remove(WATCHER)
    try:
        yield
    finally:
        if others != folders:
            os.environ["PYTHONPATH"] = with_hooks(os.environ)
        if watching:
            sys.meta_path.insert(0, WATCHER)


def with_hooks(variables):
    return os.pathsep.join(filter(None, [ON_PATH, variables.get("PYTHONPATH")]))


def function_of(test):
    return test.partition("[")[0] if test.endswith("]") else test


class Selection:
    def __init__(self, given):
        root = read(os.path.join(HOOKS, "root"))
        self.functions = set(map(function_of, given["tests"]))
        self.files = {os.path.realpath(os.path.join(root, each)) for each in given["files"] if given["whole_files"]}

    def holds(self, test, path):
        """A test runs with all its cases, since their names may depend on the code under test."""
        return function_of(test) in self.functions or bool(self.files and os.path.realpath(path) in self.files)


class Run:
    """Writes each result at once, so that a crash loses none."""

    current = None  # in this process, or in the one that it was forked from

    def __init__(self):
        import json
        import re

        # Tests may replace these functions with mocks.
        self._write, self._getpid, self._quote = os.write, os.getpid, json.encoder.encode_basestring_ascii
        self._address = re.compile(r" at 0x[0-9a-f]+")
        self.selection = Selection(json.loads(read(SELECTION))) if os.path.exists(SELECTION) else None
        self.has_failures = False
        self._pid, self._hiding = os.getpid(), out_of_sight()
        self._path = os.path.join(HOOKS, "reports", f"{self._pid}-{os.urandom(4).hex()}.jsonl")
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        open(marker(self._pid), "w").close()
        self._hiding.__enter__()
        Run.current = self

    @classmethod
    def start(cls):
        """None for a runner that must not report."""
        return None if cls.current or inside_a_run() else cls()

    def add(self, test, status):
        self.has_failures |= status in ("failed", "broken")
        self._line(f'{{"test": {self._quote(test)}, "status": "{status}"}}')

    def add_failed_subtest(self, test, description):
        """Both runners describe one as `[message] (name=value)`, or as either part alone."""
        case = self._address.sub("", description[1:-1].replace("] (", ", "))
        self.add(f"{test}[{case}]", "failed")

    def finish(self, complete):
        """`complete` is None if no tests were asked for, as with --version."""
        if self._getpid() != self._pid:
            return
        self._line('{"complete": true}' if complete else '{"complete": false}')
        Run.current = None
        self._hiding.__exit__(None, None, None)
        with contextlib.suppress(OSError):
            os.remove(marker(self._pid))
            os.close(self._file)
            if complete is None:
                os.remove(self._path)

    def _line(self, text):
        if self._getpid() == self._pid:
            with contextlib.suppress(OSError):  # A test has closed the file, and the report stays unfinished.
                self._write(self._file, text.encode() + b"\n")
