"""The host's end of a sandbox that runs `server.py`."""

import asyncio
import contextlib
import marshal
import os
import shlex
import signal
import socket
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path

from pullwright.core.access.sandbox import ModelAccess
from pullwright.core.errors import SandboxError
from pullwright.sandboxes.base import OUTPUT_LIMIT, BlobSource, Output
from pullwright.sandboxes.egress.proxy import Proxy
from pullwright.sandboxes.egress.reach import Reach

CHUNK = 1 << 16
LONGEST_COMMAND = 100_000  # bytes; Linux refuses one argument of 128 KB
LARGEST_LOG = 256 << 20
TRANSFER_TIMEOUT = 600
START_TIMEOUT = 30

Sink = Callable[[bytes], Awaitable[None]]


async def _ready(descriptor: int, *, write: bool = False, unless: asyncio.Future[int] | None = None) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    watch, unwatch = (loop.add_writer, loop.remove_writer) if write else (loop.add_reader, loop.remove_reader)

    def wake(_: object = None) -> None:
        ready.set()

    watch(descriptor, wake)
    if unless:
        unless.add_done_callback(wake)
    try:
        await ready.wait()
    finally:
        unwatch(descriptor)
        if unless:
            unless.remove_done_callback(wake)


def _read(descriptor: int) -> bytes | None:
    """What the pipe holds: nothing at its end, and None while it is empty."""
    try:
        return os.read(descriptor, CHUNK)
    except BlockingIOError:
        return None


class _Command:
    """One running command. The sandbox gets pipes alone, never a descriptor of a host file."""

    def __init__(self, channel: socket.socket, stdin: int, stdout: int) -> None:
        self.channel, self.stdin, self.stdout = channel, stdin, stdout
        self.exit = asyncio.ensure_future(self._wait())

    async def _wait(self) -> int:
        try:
            return int(await asyncio.get_running_loop().sock_recv(self.channel, 16))
        except (ValueError, OSError):
            return -1

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        with contextlib.suppress(BrokenPipeError):  # The exit code will say why.
            while rest:
                try:
                    rest = rest[os.write(self.stdin, rest) :]
                except BlockingIOError:
                    await _ready(self.stdin, write=True)

    def end_input(self) -> None:
        if self.stdin >= 0:
            os.close(self.stdin)
            self.stdin = -1

    async def finish(self, sink: Sink) -> int:
        """Pass on the output until the shell exits. Its background jobs may hold the pipe for longer."""
        self.end_input()
        while not self.exit.done() and (data := _read(self.stdout)) != b"":
            if data:
                await sink(data)
                await asyncio.sleep(0)  # A fast writer must not starve the event loop.
            else:
                await _ready(self.stdout, unless=self.exit)
        code = await asyncio.shield(self.exit)
        for _ in range(16):  # A pipe holds at most 1 MB.
            if not (data := _read(self.stdout)):
                break
            await sink(data)
        if code < 0:
            raise SandboxError("The sandbox stopped unexpectedly. Send a follow-up to start it again.")
        return code


class _Capture:
    """Keeps the head and the tail of any amount of output, and writes all of it to a file in the sandbox."""

    def __init__(self, limit: int, open_log: Callable[[], Awaitable[_Command]]) -> None:
        self._limit, self._open_log = limit, open_log
        self._kept = bytearray()
        self.size = 0
        self.log: _Command | None = None

    async def __call__(self, data: bytes) -> None:
        self.size += len(data)
        self._kept += data
        if self.size <= self._limit:
            return
        if not self.log:
            self.log, data = await self._open_log(), bytes(self._kept)
        del self._kept[self._limit // 3 : self._limit // 3 - self._limit]
        if self.size <= LARGEST_LOG:
            await self.log.write(data)

    def text(self, log_path: str) -> str:
        if self.size > self._limit:
            where = "The whole output is" if self.size <= LARGEST_LOG else f"The first {LARGEST_LOG >> 20} MB are"
            gap = f"\n[… {self.size - self._limit:,} bytes left out. {where} in {log_path} …]\n"
            self._kept[self._limit // 3 : self._limit // 3] = gap.encode()
        return self._kept.decode("utf-8", "replace")


async def _discard(_: bytes) -> None:
    await asyncio.sleep(0)


class ProcessSandbox:
    proxy: Proxy  # It serves `listeners`, so it comes after the start.
    reach: Reach

    def __init__(self, process: asyncio.subprocess.Process, control: socket.socket, workdir: str, scratch: str) -> None:
        self._process, self._control = process, control
        self.workdir, self.scratch = workdir, scratch
        self.environment: dict[str, str] = {}
        self.listeners: list[socket.socket] = []
        self.resources = contextlib.AsyncExitStack()  # closed with the sandbox
        self._drains: set[asyncio.Task[None]] = set()
        self._ended_for: SandboxError | None = None

    @classmethod
    async def start(
        cls, launcher: list[str], *, workdir: str, scratch: str, ports: list[int], limits: Mapping[str, int]
    ) -> "ProcessSandbox":
        """`launcher` is the command that runs `server.py`."""
        control, theirs = socket.socketpair()
        with theirs:
            options = marshal.dumps({"control": theirs.fileno(), "ports": ports, "limits": dict(limits)}).hex()
            spawn = asyncio.create_subprocess_exec(
                *launcher,
                options,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={},
                cwd="/",
                start_new_session=True,  # Ctrl-C is ours to handle.
            )
            try:
                process = await asyncio.shield(spawning := asyncio.ensure_future(spawn))
            except asyncio.CancelledError:
                # asyncio would kill the launcher alone, then wait for ever for a pipe that its child holds.
                await cls(await spawning, control, workdir, scratch).aclose()
                raise
        sandbox = cls(process, control, workdir, scratch)
        try:
            async with asyncio.timeout(START_TIMEOUT):
                await _ready(control.fileno())
                greeting, descriptors, _, _ = socket.recv_fds(control, 1, len(ports))
                if not greeting:
                    reason = (await process.communicate())[1].decode(errors="replace").strip()
                    raise SandboxError(
                        f"The sandbox did not start: {reason.splitlines()[-1] if reason else 'no reason'}"
                    )
        except BaseException:
            await sandbox.aclose()
            raise
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        sandbox.listeners = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        return sandbox

    async def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, limit: int = OUTPUT_LIMIT
    ) -> Output:
        stem = f"{self.scratch}/command-{uuid.uuid4().hex[:8]}"
        if len(script := command.encode(errors="replace")) > LONGEST_COMMAND:
            await self.upload(f"{stem}.sh", script)
            command = f". {shlex.quote(stem)}.sh"
        async with contextlib.AsyncExitStack() as stack:
            log = f"cat > {shlex.quote(stem)}.log"
            capture = _Capture(limit, lambda: stack.enter_async_context(self._command(log)))
            try:
                async with self._command(command, env) as running, asyncio.timeout(timeout):
                    code: int | None = await running.finish(capture)
            except TimeoutError:
                code = None
            if capture.log:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(capture.log.finish(_discard), 5)
        return Output(capture.text(f"{stem}.log"), code, truncated=capture.size > limit)

    async def upload(self, path: str, content: bytes | Path) -> None:
        file, folder = shlex.quote(path), shlex.quote(os.path.dirname(path) or ".")
        command = f"[ ! -p {file} ] && {{ [ -d {folder} ] || mkdir -p -- {folder}; }} && cat > {file}"
        complaint = bytearray()

        async def keep(data: bytes) -> None:
            complaint[:] = data[-500:]

        async with self._command(command) as running, asyncio.timeout(TRANSFER_TIMEOUT):
            if isinstance(content, bytes):
                await running.write(content)
            else:
                with content.open("rb") as source:
                    while data := source.read(CHUNK):
                        await running.write(data)
            if await running.finish(keep):
                reason = complaint.decode(errors="replace").strip().rpartition(": ")[2]
                raise OSError(f"{path} cannot be written: {reason or 'it is not a regular file'}")

    async def download(self, path: str, *, limit: int, to: Path | None = None) -> bytes:
        file = shlex.quote(path)
        command = f"[ -e {file} ] || exit 2; [ -f {file} ] || exit 3; exec cat -- {file} 2>/dev/null"
        kept, size = bytearray(), 0
        with to.open("wb") if to else contextlib.nullcontext() as target:

            async def keep(data: bytes) -> None:
                nonlocal size
                if (size := size + len(data)) > limit:
                    raise OSError(f"{path} is larger than {limit >> 20} MB")
                (target.write if target else kept.extend)(data)

            async with self._command(command) as running, asyncio.timeout(TRANSFER_TIMEOUT):
                code = await running.finish(keep)
        if code == 2:
            raise FileNotFoundError(f"{path} does not exist")
        if code:
            raise OSError(f"{path} is not a file" if code == 3 else f"{path} cannot be read")
        return bytes(kept)

    def inject_model_key(self, access: ModelAccess) -> contextlib.AbstractAsyncContextManager[Mapping[str, str]]:
        return self.proxy.inject_model_key(access)

    def offer_blobs(self, source: BlobSource) -> str | None:
        return self.proxy.offer_blobs(source)

    def end_on(self, reason: Callable[[], Awaitable[SandboxError]]) -> None:
        """If it comes, every process ends, and every call raises it."""

        async def watch() -> None:
            self._ended_for = await reason()
            self._control.close()

        self._drains.add(asyncio.create_task(watch()))

    async def aclose(self) -> None:
        self._control.close()
        try:
            await asyncio.wait_for(self._process.wait(), 3)
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            await self._process.wait()
        for drain in self._drains:
            drain.cancel()
        await asyncio.gather(*self._drains, return_exceptions=True)
        await self.resources.aclose()

    @contextlib.asynccontextmanager
    async def _command(self, command: str, env: Mapping[str, str] | None = None) -> AsyncIterator[_Command]:
        channel, their_channel = socket.socketpair()
        (their_stdin, stdin), (stdout, their_stdout) = os.pipe(), os.pipe()
        for descriptor in (stdin, stdout):
            os.set_blocking(descriptor, False)
            with contextlib.suppress(OSError):
                os.fchmod(descriptor, 0o666)  # `> /dev/stderr` opens the pipe again, perhaps as another user.
        channel.setblocking(False)
        running = _Command(channel, stdin, stdout)
        request = {"command": command, "cwd": self.workdir, "env": {**self.environment, **(env or {})}}
        try:
            try:
                with their_channel:
                    socket.send_fds(self._control, [b"+"], [their_channel.fileno(), their_stdin, their_stdout])
                await asyncio.get_running_loop().sock_sendall(channel, marshal.dumps(request))
            except OSError:
                raise SandboxError("The sandbox stopped unexpectedly. Send a follow-up to start it again.") from None
            finally:
                os.close(their_stdin)
                os.close(their_stdout)
            yield running
            if self._ended_for:
                raise self._ended_for
        except SandboxError as error:
            raise self._ended_for or error from None
        finally:
            running.end_input()
            self._drain(stdout)
            if running.exit.done():
                channel.close()
            else:
                running.exit.add_done_callback(lambda _: channel.close())
                with contextlib.suppress(OSError):
                    channel.shutdown(socket.SHUT_WR)  # The server kills the command, then answers.
                await asyncio.wait([running.exit], timeout=5)

    def _drain(self, stdout: int) -> None:
        """Keep reading for background jobs, which a closed pipe would kill at their next line."""
        if _read(stdout) == b"":
            os.close(stdout)
            return

        async def drain() -> None:
            while (data := _read(stdout)) != b"":
                await (asyncio.sleep(0.001) if data else _ready(stdout))

        task = asyncio.create_task(drain())
        self._drains.add(task)
        task.add_done_callback(self._drains.discard)
        task.add_done_callback(lambda _: os.close(stdout))
