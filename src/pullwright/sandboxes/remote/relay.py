"""Carries many connections over one pair of pipes. Both ends run this file, the sandbox's on Python 3.8 or later.

Each connection may have only `WINDOW` frames under way, so a slow reader holds up no other, and memory stays flat.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import itertools
import struct
import sys
from collections.abc import Awaitable, Callable

HEADER = struct.Struct("!BIH")  # the kind, the connection, and the length of the data
READY, OPEN, DATA, TAKEN, CLOSE = range(5)
CHUNK, WINDOW, MOST_CONNECTIONS = 60_000, 8, 256


class Connection:
    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.arrived: asyncio.Queue[bytes] = asyncio.Queue(WINDOW + 1)
        self.room = asyncio.Semaphore(WINDOW)


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._writing = reader, writer, asyncio.Lock()
        self._connections: dict[int, Connection] = {}

    async def send(self, kind: int, number: int, data: bytes = b"") -> None:
        async with self._writing:
            self._writer.write(HEADER.pack(kind, number, len(data)) + data)
            await self._writer.drain()

    async def serve(self, opened: Callable[[int, bytes], Awaitable[None]] | None = None) -> None:
        """Until the other end goes, or breaks the rules."""
        try:
            with contextlib.suppress(OSError, EOFError, ValueError, asyncio.QueueFull):
                while True:
                    kind, number, size = HEADER.unpack(await self._reader.readexactly(HEADER.size))
                    data, connection = await self._reader.readexactly(size), self._connections.get(number)
                    if connection and kind == DATA:
                        connection.arrived.put_nowait(data)
                    elif connection and kind == TAKEN:
                        connection.room.release()
                    elif connection and kind == CLOSE:
                        connection.task.cancel()
                    elif opened and not connection and kind == OPEN:
                        full = len(self._connections) >= MOST_CONNECTIONS
                        await (self.send(CLOSE, number) if full else opened(number, data))
        finally:
            tasks = [each.task for each in self._connections.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def carry(
        self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, opening: bytes = b""
    ) -> None:
        connection = self._connections[number] = Connection()

        async def outward() -> None:
            if opening:
                await self.send(OPEN, number, opening)
            with contextlib.suppress(ConnectionResetError):  # What it wrote before still counts.
                while data := await reader.read(CHUNK):
                    await connection.room.acquire()
                    await self.send(DATA, number, data)
            await self.send(DATA, number)

        async def inward() -> None:
            while data := await connection.arrived.get():
                writer.write(data)
                await writer.drain()
                await self.send(TAKEN, number)
            with contextlib.suppress(OSError):
                writer.write_eof()

        async def both() -> None:
            halves = [asyncio.ensure_future(outward()), asyncio.ensure_future(inward())]
            try:
                await asyncio.gather(*halves)
            except (OSError, RuntimeError):
                with contextlib.suppress(OSError):
                    await self.send(CLOSE, number)
            finally:
                for half in halves:
                    half.cancel()

        def forget(_: object) -> None:
            del self._connections[number]
            writer.close()

        connection.task = asyncio.ensure_future(both())
        connection.task.add_done_callback(forget)


async def main(ports: list[str]) -> None:
    loop, reader, numbers = asyncio.get_running_loop(), asyncio.StreamReader(), itertools.count(1)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    pipe = await loop.connect_write_pipe(lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout)
    link = Link(reader, asyncio.StreamWriter(*pipe, None, loop))

    def accept(port: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link.carry(next(numbers), reader, writer, port.encode())

    for port in ports:
        await asyncio.start_server(functools.partial(accept, port), "127.0.0.1", int(port))
    await link.send(READY, 0)
    await link.serve()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
