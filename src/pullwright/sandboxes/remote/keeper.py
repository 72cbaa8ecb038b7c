"""Runs inside a remote sandbox, on Python 3.8 or later, and imports only the standard library.

Providers differ in how long a call may take, what they do to its output, and what outlives it. So each call is one
short run of this file, with one request and one line in reply. A request may arrive twice, and takes effect once.
"""

from __future__ import annotations

import binascii
import contextlib
import errno
import fcntl
import json
import os
import resource
import select
import signal
import stat
import sys
import time

TYPE_CHECKING = False  # `typing` would slow every call.
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

SIGN = "::pullwright::"
MARK = "PULLWRIGHT_JOB"
INLINE = 24_000  # bytes; more goes through a file
PIECE = 16 << 20
LONGEST_COMMAND = 100_000
LARGEST_LOG = 256 << 20
HERE = os.path.dirname(os.path.abspath(__file__))
BASE = os.path.dirname(HERE)


def kill_marked(mark: str) -> None:
    """Kill the processes that inherited a mark, including those that left their process group."""
    needle = f"{MARK}={BASE}:{mark}".encode()
    for _ in range(20):
        found = False
        for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environ:
                if needle in environ.read():
                    os.kill(int(pid), signal.SIGKILL)
                    found = True
        if not found:
            return


def reset(request: Message) -> Message:
    """End every command, and empty the folders that last for one start."""
    import shutil

    kill_marked("")
    for folder in (f"{BASE}/tmp", f"{HERE}/jobs"):
        shutil.rmtree(folder, ignore_errors=True)
    for folder in (f"{BASE}/tmp", f"{HERE}/jobs", f"{BASE}/workspace"):
        os.makedirs(folder, exist_ok=True)
    home = os.environ.get("HOME", "")
    if not os.access(home, os.W_OK):
        os.makedirs(home := f"{BASE}/home", exist_ok=True)
    return {"base": BASE, "home": home, "path": os.environ.get("PATH", os.defpath)}


def hand_over(data: bytes, job: str) -> Message:
    if len(data) <= INLINE:
        return {"data": binascii.b2a_base64(data, newline=False).decode()}
    with open(f"{job}.out", "wb") as file:
        file.write(data)
    return {"staged": len(data)}


def lock(job: str, seconds: float) -> int | None:
    """Whoever watches a command holds this until its result is written."""

    def give_up(*_: object) -> None:
        raise TimeoutError

    descriptor = os.open(f"{job}.lock", os.O_CREAT | os.O_RDWR)
    signal.signal(signal.SIGALRM, give_up)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except TimeoutError:
        return None
    return descriptor


def run(request: Message) -> Message:
    job = request["job"]
    held = lock(job, request["wait"])
    if held is not None and "command" in request and not os.fstat(held).st_size:
        os.write(held, b"started")
        if not os.fork():
            try:
                os.setsid()
                for standard in range(3):
                    os.dup2(os.open(os.devnull, os.O_RDWR), standard)
                watch(request, held)
            finally:
                os._exit(0)
        os.close(held)
        held = lock(job, request["wait"])
    if held is None:
        return {"running": True}
    try:
        with open(f"{job}.result") as result:
            return dict(json.load(result))
    except (OSError, ValueError):
        kill_marked(os.path.basename(job))
        if os.statvfs(HERE).f_bavail < 64:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        return {"code": 128 + signal.SIGKILL}  # The command killed its watcher.


def stop(request: Message) -> Message:
    """It may arrive before the command does."""
    open(f"{request['job']}.stop", "w").close()
    lock(request["job"], 5)
    kill_marked(os.path.basename(request["job"]))
    return {}


class Capture:
    """Keeps the head and the tail of any amount of output, and writes all of it to a file."""

    def __init__(self, limit: int, log: str) -> None:
        self.limit, self.log, self.size, self.kept = limit, log, 0, bytearray()

    def add(self, data: bytes) -> None:
        first = self.size <= self.limit
        self.size += len(data)
        self.kept += data
        if self.limit < self.size <= LARGEST_LOG:
            with contextlib.suppress(OSError), open(self.log, "ab") as log:
                log.write(self.kept if first else data)
        if self.size > self.limit:
            del self.kept[self.limit // 3 : self.limit // 3 - self.limit]


def spawn(request: Message, output: int) -> int:
    job, command = request["job"], request["command"].encode(errors="replace")
    if len(command) > LONGEST_COMMAND:
        with open(f"{job}.sh", "wb") as script:
            script.write(command)
        command = f". '{job}.sh'".encode()
    os.chdir(f"{BASE}/workspace")
    for kind, value in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, request["memory"])):
        with contextlib.suppress(ValueError):
            resource.setrlimit(kind, (value, value))
    return os.posix_spawnp(
        "bash",
        ["bash", "-c", command],
        {**os.environ, **request["env"], MARK: f"{BASE}:{os.path.basename(job)}"},
        file_actions=[(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)],
        setsid=True,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
    )


def follow(request: Message, pid: int, output: int, capture: Capture) -> int | None:
    """Until the shell exits. Its background jobs may hold the pipe for longer."""
    deadline, (wake, waker) = time.monotonic() + request["timeout"], os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if time.monotonic() > deadline or os.path.exists(f"{request['job']}.stop"):
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            kill_marked(os.path.basename(request["job"]))
            return None
        ready = select.select([output, wake], [], [], 0.05)[0]
        if wake in ready:
            os.read(wake, 64)
        if output in ready:
            capture.add(os.read(output, 1 << 16))
    return os.WEXITSTATUS(ended[1]) if os.WIFEXITED(ended[1]) else 128 + os.WTERMSIG(ended[1])


def watch(request: Message, held: int) -> None:
    job, capture, (output, theirs) = request["job"], Capture(request["limit"], request["log"]), os.pipe()
    try:
        code = None if os.path.exists(f"{job}.stop") else follow(request, spawn(request, theirs), output, capture)
    except (OSError, ValueError) as error:
        capture.add(f"The command could not start: {error}\n".encode())
        code = 126
    for _ in range(16):  # A pipe holds at most 1 MB.
        if select.select([output], [], [], 0)[0]:
            capture.add(os.read(output, 1 << 16))
    with open(f"{job}.result", "w") as result:
        json.dump({"code": code, "size": capture.size, **hand_over(bytes(capture.kept), job)}, result)
    os.close(held)
    os.close(theirs)
    while os.read(output, 1 << 16):  # A closed pipe would kill a background job at its next line.
        time.sleep(0.001)


def put(request: Message) -> Message:
    """In place, so that the file keeps its mode."""
    path, offset = os.path.join(BASE, "workspace", request["file"]), request["offset"]
    if "data" in request:
        data = binascii.a2b_base64(request["data"])
    else:
        with open(f"{request['job']}.in", "rb") as staged:
            data = staged.read()
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            return {"error": "cannot be written: it is not a regular file"}
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "r+b" if offset else "wb") as file:
            file.seek(offset)
            file.write(data)
    except (OSError, ValueError) as error:
        return {"error": f"cannot be written: {getattr(error, 'strerror', error)}"}
    return {}


def get(request: Message) -> Message:
    path = os.path.join(BASE, "workspace", request["file"])
    if not os.path.exists(path):
        return {"missing": True}
    if not stat.S_ISREG((found := os.stat(path)).st_mode):
        return {"error": "is not a file"}
    if found.st_size > request["limit"]:
        return {"size": found.st_size}
    try:
        with open(path, "rb") as file:
            file.seek(request["offset"])
            data = file.read(PIECE)
    except OSError:
        return {"error": "cannot be read"}
    return hand_over(data, request["job"])


def main() -> None:
    """The argument is the request in base64, where `pkill -f` finds no word of it, or @ and a file that holds it."""
    try:
        if (argument := sys.argv[1]).startswith("@"):
            with open(argument[1:]) as file:
                argument = file.read()
        request = json.loads(binascii.a2b_base64(argument))
        for path in request.get("spent", ()):
            with contextlib.suppress(OSError):
                os.unlink(path)
        reply = {each.__name__: each for each in (reset, run, stop, put, get)}[request["do"]](request)
    except OSError as error:
        reply = {"failure": error.strerror}
    print(SIGN + json.dumps(reply))


if __name__ == "__main__":
    main()
