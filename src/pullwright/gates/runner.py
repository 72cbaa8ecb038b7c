"""Runs checks on a commit, in a fresh copy of the prepared environment."""

import asyncio
import contextlib
import re
import shlex
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable

from pullwright.core.events import CommandStarted, Emit
from pullwright.core.repo_config import Check
from pullwright.core.text import clip, printable
from pullwright.gates.commands import runs_tests
from pullwright.gates.outcome import Outcome
from pullwright.gates.reports import parse_findings, parse_tests, report_environment, verbose_command
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import digest
from pullwright.repo.profile import Profile
from pullwright.repo.workspace import Workspace
from pullwright.sandboxes.base import Sandbox

LARGEST_OUTPUT = 8 << 20
LARGEST_REPORT = 32 << 20
LOG_LENGTH = 6000
_LAST_PART = "::last-part-of-the-check::"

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


def _marked(command: str) -> str:
    """A failure in `a && b` hides what `b` would say, so the command tells when it reaches its last part."""
    first, chained, last = command.rpartition("&&")
    inside_quotes = last.count("'") % 2 or last.count('"') % 2
    if not chained or inside_quotes or re.search(r"[\n;)}]|\]\]", command.strip()):
        return verbose_command(command)
    return f"{first}&& echo {_LAST_PART} && {verbose_command(last.strip())}"


async def _run(sandbox: Sandbox, name: str, check: Check) -> Outcome:
    junit_path = f"{sandbox.scratch}/report-{uuid.uuid4().hex}.xml"
    verbose = _marked(check.run)
    command = f"cd {shlex.quote(check.cwd)} || exit 126\n{verbose}"
    started = time.monotonic()
    output = await sandbox.run(command, timeout=check.timeout, env=report_environment(junit_path), limit=LARGEST_OUTPUT)
    seconds, junit = time.monotonic() - started, None
    with contextlib.suppress(OSError):
        junit = await sandbox.download(junit_path, limit=LARGEST_REPORT)

    def read() -> Outcome:
        # The same file must have the same name in every sandbox.
        text = printable(output.text).replace(f"{sandbox.workdir}/", "/workspace/")
        cut_short = "&&" in check.run and _LAST_PART not in text
        text = text.replace(f"{_LAST_PART}\n", "")
        log = clip(text, LOG_LENGTH).strip()
        if output.exit_code is None:
            return Outcome(error=f"timed out after {check.timeout:g} s", seconds=seconds, log=log)
        if output.exit_code in (126, 127):
            return Outcome(error="its command was not found or could not start", started=False, log=log)
        tests = parse_tests(f"{verbose}\n{text}", junit)  # Some flags that stop a run early show only in the command.
        return Outcome(
            exit_code=output.exit_code,
            tests=tests,
            # A test run that we cannot read may hold paths and lines too, but they are not a list of its failures.
            findings=() if tests or runs_tests(name, check) else tuple(parse_findings(text)),
            whole=not cut_short and not output.truncated and output.exit_code < 128,
            tracebacks=text.count("Traceback (most recent call last)"),
            seconds=seconds,
            log=log,
        )

    return await asyncio.to_thread(read)
