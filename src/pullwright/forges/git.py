"""Runs git on the host."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pullwright.core.errors import GitError, UsageError
from pullwright.core.ownership import confirm_ownership
from pullwright.core.text import one_line

OLDEST = (2, 31)  # for GIT_CONFIG_COUNT, which keeps tokens out of the process list
TIMEOUT = 1800
# The user's ways to reach a remote are kept. Variables that choose a repository, as set inside a hook, are not.
_KEPT = re.compile(r"GIT_(?:SSH|SSL|ASKPASS|PROXY|EXEC_PATH|CONFIG_(?!PARAMETERS)|AUTHOR_(?:NAME|EMAIL))")
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "protocol.ext.allow": "never",
    "safe.bareRepository": "all",  # The mirror is one.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}


@dataclass(frozen=True)
class Git:
    environ: Mapping[str, str]

    async def __call__(
        self,
        folder: Path,
        *arguments: str,
        stdin: bytes = b"",
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        program = shutil.which("git", path=self.environ.get("PATH"))
        if not program:
            raise UsageError("git is not on PATH. Install it, as in `sudo apt-get install git`.")
        await confirm_ownership()
        process = await asyncio.create_subprocess_exec(
            program,
            "-C",
            folder,
            *arguments,
            env={**self._environment(config or {}), **(env or {})},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # Ctrl-C must not cut a push in half.
        )
        try:
            output, complaint = await asyncio.wait_for(process.communicate(stdin), TIMEOUT)
        except TimeoutError:
            raise GitError(f"git {arguments[0]} did not end within {TIMEOUT // 60} minutes") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)  # It removes its lock files on this signal.
                await process.wait()
        if process.returncode:
            raise GitError(
                one_line(re.sub(r"(?m)^hint:.*|^(fatal|error): ", "", complaint.decode(errors="replace")), 500)
            )
        return output

    async def text(self, folder: Path, *arguments: str) -> str:
        return (await self(folder, *arguments)).decode(errors="replace").strip()

    async def maybe(self, folder: Path, *arguments: str) -> str | None:
        """The answer to a question that git answers "no" by failing."""
        try:
            return await self.text(folder, *arguments)
        except GitError:
            return None

    async def check(self) -> str:
        version = await self.text(Path("/"), "--version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
            raise UsageError(f"{version} is too old. Install git {OLDEST[0]}.{OLDEST[1]} or later.")
        return version

    def _environment(self, config: Mapping[str, str]) -> dict[str, str]:
        environ = {key: value for key, value in self.environ.items() if not key.startswith("GIT_") or _KEPT.match(key)}
        index = int(environ.get("GIT_CONFIG_COUNT") or 0)
        for key, value in {**_CONFIG, **config}.items():
            environ |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
            index += 1
        return environ | {"GIT_CONFIG_COUNT": str(index), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
