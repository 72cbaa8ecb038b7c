"""The sandbox's TCP ports: who listens, whether it answers, and freeing one. It needs only bash and /proc."""

import asyncio
import re
import shlex

from langchain_core.tools import ToolException

from pullwright.sandboxes.base import Sandbox

_LISTENERS = """
awk '$4 == "0A" {{ sub(/.*:/, "", $2); print "listens", $2, $10 }}' /proc/net/tcp /proc/net/tcp6
for process in {processes}; do echo "${{process%/environ}}/fd"; done |
    xargs -r sh -c 'find "$@" -lname "socket:*" -printf "holds %p %l\\n"' find
echo "proxy $HTTP_PROXY"
"""
_ASK = r"""
for address in 127.0.0.1 ::1; do (
    exec 3<> /dev/tcp/$address/{port} || exit
    {tls} && exit
    printf 'GET / HTTP/1.1\r\nHost: localhost:{port}\r\nAccept: text/html\r\nConnection: close\r\n\r\n' >&3
    read -r -n 5 -t {seconds} start <&3 && [ "$start" = HTTP/ ]
) && exit; done
"""
_PATIENCE = 5  # seconds for one answer


class Ports:
    def __init__(self, sandbox: Sandbox, *, isolated: bool) -> None:
        self._sandbox = sandbox
        # On the host, the sandbox's processes are known by the scratch folder that they inherited.
        mark = shlex.quote(f"TMPDIR={sandbox.scratch}")
        self._processes = "/proc/[0-9]*/environ" if isolated else f"$(grep -lszxF {mark} /proc/[0-9]*/environ)"

    async def listening(self) -> dict[int, set[str]]:
        """Each port, with those of its holders that the sandbox started. The proxy's never has any."""
        script = _LISTENERS.format(processes=self._processes)
        text = (await self._sandbox.run(f"{{ {script} }} 2>/dev/null", timeout=30, limit=4 << 20)).text
        holders: dict[str, set[str]] = {}
        for process, inode in re.findall(r"^holds /proc/(\d+)/\S+ socket:\[(\d+)\]$", text, re.M):
            holders.setdefault(inode, set()).add(process)
        ports: dict[int, set[str]] = {}
        for port, inode in re.findall(r"^listens ([0-9A-F]{4}) (\d+)$", text, re.M):
            ports.setdefault(int(port, 16), set()).update(holders.get(inode, ()))
        proxy = re.findall(r"^proxy http://(?:127\.0\.0\.1|localhost):(\d{1,5})\b", text, re.M)
        return ports | {int(port): set() for port in proxy}

    async def answers(self, port: int, *, tls: bool) -> bool:
        """With any HTTP status. bash speaks no TLS, so there a connection is enough."""
        script = _ASK.format(port=port, tls=str(tls).lower(), seconds=_PATIENCE)
        return (await self._sandbox.run(script, timeout=_PATIENCE * 3)).ok

    async def free(self, port: int) -> bool:
        """Returns whether anything held it."""
        for attempt in range(20):
            if (holders := (await self.listening()).get(port)) is None:
                return attempt > 0
            if holders:
                await self._sandbox.run(f"kill -KILL {' '.join(holders)}", timeout=30)
            elif not attempt:  # Later, it may be one of ours that is dying.
                break
            await asyncio.sleep(0.1)
        raise ToolException(f"Port {port} is held by a program that is not yours to end. Choose another port.")
