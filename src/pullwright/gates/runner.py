"""Runs checks on a commit, in a fresh copy of the prepared environment."""

import asyncio
import contextlib
import re
import shlex
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable

from pullwright.core.events import CommandStarted, Emit
from pullwright.core.repo_config import Check
from pullwright.core.text import clip, printable
from pullwright.gates.outcome import Outcome, runs_tests
from pullwright.gates.reports import parse_findings, parse_tests, report_environment, verbose_command
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import digest
from pullwright.repo.profile import Profile
from pullwright.repo.workspace import Workspace
from pullwright.sandboxes.base import Sandbox

LARGEST_OUTPUT = 8 << 20
LARGEST_REPORT = 32 << 20
LOG_LENGTH = 6000
_PREAMBLE = re.compile(r"\s*(?:cd|export|source|\.|mkdir|set)\s")

RunCheck = Callable[[str], Awaitable[Outcome]]


class Runner:
    def __init__(self, name: str, environments: Environments, profile: Profile, emit: Emit) -> None:
        self._name, self._environments, self._profile, self._emit = name, environments, profile, emit

    @contextlib.asynccontextmanager
    async def on(self, commit: str, label: str, *, set_up: bool = False) -> AsyncIterator[RunCheck]:
        """Yields a function that runs a check by name. `set_up` runs set-up again, and its result is not kept."""
        sandboxes, profile, own = self._environments.sandboxes, self._profile, f"{self._name}-{digest(label)}"
        tried: set[str] = set()
        try:
            failure = (await self._environments.create(own, profile)).failure
            async with contextlib.aclosing(await sandboxes.open(own)) as sandbox:
                await Workspace(sandbox, self._environments.mirror, profile.commit).check_out(commit)
                if profile.setup and set_up:
                    failure = await self._environments.set_up(sandbox, profile.setup)

                async def run(name: str) -> Outcome:
                    if failure:
                        return Outcome(error="set-up failed", started=False, log=failure)
                    purpose = f"{name} on {label}{', again' if name in tried else ''}"
                    tried.add(name)
                    await self._emit(CommandStarted(purpose=purpose, command=profile.checks[name].run))
                    return await _run(sandbox, name, profile.checks[name])

                yield run
        finally:
            await sandboxes.remove(own)


async def _run(sandbox: Sandbox, name: str, check: Check) -> Outcome:
    junit_path = f"{sandbox.scratch}/report-{uuid.uuid4().hex}.xml"
    verbose = verbose_command(check.run)
    command = f"cd {shlex.quote(check.cwd)} || exit 126\n{verbose}"
    output = await sandbox.run(command, timeout=check.timeout, env=report_environment(junit_path), limit=LARGEST_OUTPUT)
    junit = None
    with contextlib.suppress(OSError):
        junit = await sandbox.download(junit_path, limit=LARGEST_REPORT)

    def read() -> Outcome:
        # The same file must have the same name in every sandbox.
        text = printable(output.text).replace(f"{sandbox.workdir}/", "/workspace/")
        log = clip(text, LOG_LENGTH).strip()
        if output.exit_code is None:
            return Outcome(error=f"timed out after {check.timeout:g} s", log=log)
        if output.exit_code in (126, 127):
            return Outcome(error="its command was not found or could not start", started=False, log=log)
        tests = parse_tests(f"{verbose}\n{text}", junit)  # Some flags that stop a run early show only in the command.
        chained = len([part for part in check.run.split("&&") if not _PREAMBLE.match(part)]) > 1
        return Outcome(
            exit_code=output.exit_code,
            tests=tests,
            # A test run that we cannot read may hold paths and lines too, but they are not a list of its failures.
            findings=() if tests or runs_tests(name, check) else tuple(parse_findings(text)),
            whole=not chained and not output.truncated and output.exit_code < 128,
            log=log,
        )

    return await asyncio.to_thread(read)
