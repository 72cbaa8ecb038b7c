"""Runs checks on a commit, in a fresh copy of the prepared environment."""

import asyncio
import contextlib
import json
import re
import shlex
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

from pullwright.core.events import CommandStarted, Emit
from pullwright.core.repo_config import Check
from pullwright.core.text import clip, printable
from pullwright.gates.commands import runs_tests
from pullwright.gates.outcome import Outcome
from pullwright.gates.reports import (
    TestReport,
    parse_findings,
    parse_junit,
    parse_tests,
    report_environment,
    verbose_command,
)
from pullwright.gates.selection import Selection
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import digest
from pullwright.repo.profile import Profile
from pullwright.repo.surroundings import Failure, WithVariables, start_services
from pullwright.sandboxes.base import Sandbox

LARGEST_OUTPUT = 8 << 20
LARGEST_REPORT = 32 << 20
MOST_REPORTS = 2000
LOG_LENGTH = 6000
_LAST_PART = "::last-part-of-the-check::"
_PLUGIN = Path(__file__).with_name("pytest_selection.py")


class Bench:
    """One commit in a sandbox, ready for its checks unless there is a `failure`."""

    def __init__(self, sandbox: Sandbox, profile: Profile, label: str, failure: Failure | None, emit: Emit) -> None:
        self._sandbox, self._profile, self._label, self.failure, self._emit = sandbox, profile, label, failure, emit
        self._tried: set[tuple[str, bool]] = set()

    async def run(self, name: str, selection: Selection | None = None) -> Outcome:
        if self.failure:
            return Outcome(error=self.failure.what, started=False, log=self.failure.log)
        check, variables = self._profile.checks[name], ""
        if selection and selection.command:
            if not (targets := await self._present(check, selection.targets)):
                return Outcome(exit_code=0, tests=TestReport())
            check = check.model_copy(update={"run": f"{selection.command} {shlex.join(targets)}"})
            variables = 'export PATH="$PWD/node_modules/.bin:$PATH"\n'
        elif selection:
            folder = f"{self._sandbox.scratch}/selection"
            await self._sandbox.upload(f"{folder}/_pullwright_selection.py", _PLUGIN)
            await self._sandbox.upload(f"{folder}/_pullwright_selection.json", json.dumps(selection.left_out).encode())
            variables = f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{shlex.quote(folder)}\n'
            own_path = re.sub(r"\bPYTHONPATH=[^\s;&|]+", lambda found: f"{found[0]}:{shlex.quote(folder)}", check.run)
            check = check.model_copy(update={"run": own_path})
            variables += 'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -p _pullwright_selection"\n'
        again = ", again" if (name, bool(selection)) in self._tried else ""
        self._tried.add((name, bool(selection)))
        purpose = f"{'part of ' if selection else ''}{name} on {self._label}{again}"
        await self._emit(CommandStarted(purpose=purpose, command=check.run))
        return await _run(self._sandbox, name, check, variables)

    async def _present(self, check: Check, targets: tuple[str, ...]) -> list[str]:
        """A new test file is not on the base, and most runners refuse a path that is not there."""
        tests = [
            f"[ ! -e {shlex.quote(each)} ] || echo {index}" if each.startswith("./") else f"echo {index}"
            for index, each in enumerate(targets)
        ]
        found = (await self._sandbox.run("; ".join([f"cd {shlex.quote(check.cwd)}", *tests]), timeout=60)).text.split()
        return [each for index, each in enumerate(targets) if str(index) in found]


class Runner:
    def __init__(self, name: str, environments: Environments, profile: Profile, emit: Emit) -> None:
        self._name, self._environments, self._profile, self._emit = name, environments, profile, emit

    @contextlib.asynccontextmanager
    async def on(self, commit: str, label: str, *, set_up: bool = False) -> AsyncIterator[Bench]:
        """`set_up` runs set-up again, and its result is not kept."""
        profile = self._profile
        async with self._environments.fresh(f"{self._name}-{digest(label)}", profile, commit) as (workspace, log):
            if set_up:
                log = await self._environments.set_up(workspace.sandbox, profile)
            sandbox = WithVariables(workspace.sandbox, profile.env)
            failure = (
                Failure(what="set-up failed", log=log)
                if log
                else await start_services(sandbox, profile.services, self._emit)
            )
            yield Bench(sandbox, profile, label, failure, self._emit)


def _marked(command: str) -> str:
    """A failure in `a && b` hides what `b` would say, so the command tells when it reaches its last part."""
    first, chained, last = command.rpartition("&&")
    inside_quotes = last.count("'") % 2 or last.count('"') % 2
    if not chained or inside_quotes or re.search(r"[\n;)}]|\]\]", command.strip()):
        return verbose_command(command)
    return f"{first}&& echo {_LAST_PART} && {verbose_command(last.strip())}"


async def _run(sandbox: Sandbox, name: str, check: Check, variables: str) -> Outcome:
    junit_path = f"{sandbox.scratch}/report-{uuid.uuid4().hex}.xml"
    verbose = _marked(check.run)
    command = f"cd {shlex.quote(check.cwd)} || exit 126\n{variables}{verbose}"
    if check.junit:  # A report that is in the commit, or left from the run before, is no evidence.
        await sandbox.run(f'{_reports(check)}; rm -f -- "${{reports[@]}}"', timeout=60)
    started = time.monotonic()
    output = await sandbox.run(command, timeout=check.timeout, env=report_environment(junit_path), limit=LARGEST_OUTPUT)
    seconds, junit = time.monotonic() - started, None
    with contextlib.suppress(OSError):
        junit = await sandbox.download(junit_path, limit=LARGEST_REPORT)

    own = await _own_reports(sandbox, check) if check.junit else []
    if not junit and len(own) == 1 and b'name="pytest' in own[0][:500]:  # Its own --junitxml outranks ours.
        junit = own[0]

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
        if not junit and (recorded := parse_junit(own, sandbox.workdir)):
            stopped = tests and not tests.complete and (tests.failed_count or tests.broken)
            tests = recorded.model_copy(update={"complete": False}) if stopped else recorded
        return Outcome(
            exit_code=output.exit_code,
            tests=tests,
            # A test run that we cannot read may hold paths and lines too, but they are not a list of its failures.
            findings=() if tests or runs_tests(name, check) else tuple(parse_findings(text)),
            whole=not cut_short and not output.truncated and output.exit_code < 128,
            tracebacks=text.count("Traceback (most recent call last)"),
            by_pytest=bool(junit),
            seconds=seconds,
            log=log,
        )

    return await asyncio.to_thread(read)


def _reports(check: Check) -> str:
    """A script that lists the check's JUnit files in the array `reports`."""
    pattern = shlex.quote(check.junit or "")
    return (
        f"cd {shlex.quote(check.cwd)} || exit; shopt -s globstar nullglob; IFS=; pattern={pattern}; reports=($pattern)"
    )


async def _own_reports(sandbox: Sandbox, check: Check) -> list[bytes]:
    joined = f"{sandbox.scratch}/reports-{uuid.uuid4().hex}"
    script = f"""for each in "${{reports[@]::{MOST_REPORTS}}}"; do cat -- "$each" && printf '\\0'; done"""
    await sandbox.run(f"{_reports(check)}; {script} > {shlex.quote(joined)}", timeout=120)
    try:
        return (await sandbox.download(joined, limit=LARGEST_REPORT)).split(b"\0")[:-1]
    except OSError:
        return []
