"""The first process in a sandbox. It starts commands for the host, and imports only the standard library.

For each command the host sends three descriptors over the control socket: a channel, the command's input and its
output. The request arrives on the channel and the exit code goes back on it. If the host closes the channel first, the
command is killed. When the host is gone, so is everything here.

Every sandbox waits for these imports, and `json` is slow to import. So messages are in `marshal`'s format, which is
safe since only the host writes them, with this same Python.

As process 1 of its namespace, it cannot be killed or stopped by the commands that it runs.
"""

import contextlib
import ctypes
import marshal
import os
import resource
import select
import signal
import socket
import sys

MARK = "PULLWRIGHT_COMMAND"
PR_SET_DUMPABLE = 4


def kill_marked(mark: str) -> None:
    """Kill the processes that inherited a mark, including those that left their process group."""
    needle = f"{MARK}={mark}".encode()
    for _ in range(20):
        found = False
        for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environ:
                if needle in environ.read():
                    os.kill(int(pid), signal.SIGKILL)
                    found = True
        if not found:
            return


class Server:
    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self.name = os.urandom(8).hex()
        self.started = 0
        self.running: dict[socket.socket, tuple[int, str]] = {}

    def serve(self) -> None:
        wake, waker = socket.socketpair()
        waker.setblocking(False)
        signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        while True:
            ready = select.select([self.control, wake, *self.running], [], [])[0]
            for channel in self.running.keys() & set(ready):
                self.kill(channel)
            if wake in ready:
                wake.recv(4096)
                self.reap()
            if self.control in ready:
                message, descriptors, _, _ = socket.recv_fds(self.control, 1, 3)
                if not message:
                    return
                self.start(*descriptors)

    def start(self, channel_fd: int, stdin: int, stdout: int) -> None:
        for descriptor in (channel_fd, stdin, stdout):
            os.set_inheritable(descriptor, False)
        channel = socket.socket(fileno=channel_fd)
        self.started += 1
        mark = f"{self.name}-{self.started}-"
        try:
            with channel.makefile("rb") as file:
                request = marshal.load(file)
            os.chdir(request["cwd"])
            pid = os.posix_spawn(
                "/bin/bash",
                ["bash", "-c", request["command"]],
                {**request["env"], MARK: mark},
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for fd, to in ((stdin, 0), (stdout, 1), (stdout, 2))],
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
            self.running[channel] = (pid, mark)
        except (OSError, ValueError, EOFError) as error:
            with contextlib.suppress(OSError):
                os.write(stdout, f"The command could not start: {error}\n".encode())
            self.answer(channel, 126)
        finally:
            os.close(stdin)
            os.close(stdout)

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for channel in [each for each, (pid, _) in self.running.items() if pid == ended[0]]:
                    del self.running[channel]
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.answer(channel, code if code >= 0 else 128 - code)

    def kill(self, channel: socket.socket) -> None:
        pid, mark = self.running.pop(channel)
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        kill_marked(mark)
        self.answer(channel, 128 + signal.SIGKILL)

    def answer(self, channel: socket.socket, code: int) -> None:
        with channel, contextlib.suppress(OSError):
            channel.sendall(b"%d\n" % code)


def main() -> None:
    options = marshal.loads(bytes.fromhex(sys.argv[1]))
    # It has the number that it had in the host, and `select` takes none over 1,023.
    control = socket.socket(fileno=os.dup(options["control"]))
    os.close(options["control"])
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # Commands cannot trace us or open our descriptors.
    for name, wanted in options["limits"].items():
        kind = getattr(resource, name)
        hard = resource.getrlimit(kind)[1]
        value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with contextlib.suppress(ValueError):  # macOS refuses some of them.
            resource.setrlimit(kind, (value, value))
    # The host accepts on these sockets itself, so a sandbox with no network needs no relay to reach the proxy.
    listeners = [socket.create_server(("127.0.0.1", port)) for port in options["ports"]]
    socket.send_fds(control, [b"+"], [listener.fileno() for listener in listeners])
    for listener in listeners:
        listener.close()
    server = Server(control)
    try:
        server.serve()
    finally:
        for channel in list(server.running):
            server.kill(channel)
        kill_marked(server.name)


if __name__ == "__main__":
    main()
    os._exit(0)  # There is nothing to tidy up, and the host is waiting.
