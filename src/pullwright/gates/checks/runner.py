"""Runs checks on a commit, in a fresh copy of the prepared environment."""

import asyncio
import contextlib
import re
import shlex
import time
import uuid
from collections.abc import AsyncIterator
from typing import NamedTuple

from pullwright.core.repository.config import Check
from pullwright.core.text.plain import clip, printable
from pullwright.core.threads.events import CommandStarted, Emit
from pullwright.detection.shell.syntax import Unreadable
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.reports.findings import parse_findings
from pullwright.ecosystems.reports.junit import read_junit
from pullwright.ecosystems.reports.report import TestReport, merge
from pullwright.ecosystems.reports.tap import read_tap
from pullwright.gates.checks.chains import Link, links_of
from pullwright.gates.checks.commands import runs_tests
from pullwright.gates.checks.ending import Ending, Source
from pullwright.gates.checks.hooks import Hooks
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.checks.trace import LARGEST_TRACE, Trace, traced
from pullwright.repo.environments.environments import Environments
from pullwright.repo.environments.variables import Failure, WithVariables, missing_program, start_services
from pullwright.repo.mirrors.mirror import digest
from pullwright.repo.profile.profile import Profile
from pullwright.sandboxes.base import FOR_THE_AGENT, Output, Sandbox
from pullwright.sandboxes.egress.proxy import proxy_variables

LARGEST_OUTPUT = 8 << 20
LARGEST_REPORT = 32 << 20
MOST_REPORTS = 10_000
LOG_LENGTH = 6000
_QUOTING = re.compile(r"\\+[nrtbfv]|\W")
_EXDEV = re.compile(r"EXDEV|[Cc]ross-device link")


class _Ran(NamedTuple):
    """What a run has left, not yet read."""

    output: Output
    seconds: float
    archive: bytes | None  # the hooks' reports
    own: list[bytes]  # the check's JUnit files
    links: list[Link]
    trace: bytes


class Bench:
    """One commit in a sandbox, ready for its checks unless there is a `failure`."""

    def __init__(self, sandbox: Sandbox, profile: Profile, label: str, failure: Failure | None, emit: Emit) -> None:
        self.sandbox, self._profile, self._label, self.failure, self._emit = sandbox, profile, label, failure, emit
        self._hooks = Hooks(sandbox, profile.ecosystems)
        self._tried: set[tuple[str, bool]] = set()

    async def run(
        self, name: str, selection: Selection | None = None, *, timeout: float | None = None, label: str = ""
    ) -> Outcome:
        """`timeout` takes the place of the check's own time limit, and `label` that of the commit's name."""
        if self.failure:
            return Outcome(error=self.failure.what, started=False, unprepared=True, log=self.failure.log)
        check = self._profile.checks[name]
        if timeout is not None:
            check = check.model_copy(update={"timeout": timeout})
        again = ", again" if (name, bool(selection)) in self._tried else ""
        self._tried.add((name, bool(selection)))
        purpose = f"{'part of ' if selection else ''}{name} on {label or self._label + again}"
        await self._emit(CommandStarted(purpose=purpose, command=check.run))

        if check.junit:  # A report that is in the commit, or left from the run before, is no evidence.
            await self.sandbox.run(f'{_list_reports(check)}; rm -f -- "${{reports[@]}}"', timeout=60)
        unwanted = [*FOR_THE_AGENT, *([] if check.proxy else proxy_variables(ECOSYSTEMS))]
        ours = " ".join(name for name in unwanted if name not in self._profile.env)
        before = f"cd {shlex.quote(check.cwd)} || exit 126\nunset {ours}\n{await self._hooks.install(selection)}"
        links = _links(check)
        is_chain = len(links) > 1 or any(link.is_repeated for link in links)
        script = before + (traced(check.run, self._hooks.trace) if is_chain else check.run)
        started = time.monotonic()
        output = await self.sandbox.run(script, timeout=check.timeout, env={"CI": "true"}, limit=LARGEST_OUTPUT)
        seconds = time.monotonic() - started
        archive = await self._hooks.collect(check.cwd)
        own = await self._own_reports(check) if check.junit else []
        trace = await self._trace() if is_chain or output.exit_code else b""
        outcome = await asyncio.to_thread(self._read, name, check, _Ran(output, seconds, archive, own, links, trace))
        refused = self.sandbox.reach.news()
        return outcome if outcome.passed or not refused else outcome.model_copy(update={"log": outcome.log + refused})

    def _read(self, name: str, check: Check, ran: _Ran) -> Outcome:
        output = ran.output
        text = printable(output.text).replace(f"{self.sandbox.workdir}/", "/workspace/")
        log = clip(text, LOG_LENGTH).strip()
        if output.exit_code is None:
            return Outcome(error=f"timed out after {check.timeout:g} s", seconds=ran.seconds, log=log)
        if output.exit_code in (126, 127):
            error = missing_program(log) or "its command was not found or could not start"
            return Outcome(error=error, started=False, log=log)
        hooked, own, printed = self._hooks.read(ran.archive), self._junit(ran.own), read_tap(text)
        tests = hooked or own or printed
        is_suite = bool(tests or runs_tests(name, check))
        names_failures = bool(tests and (tests.failed or tests.broken))
        fails = bool(output.exit_code or names_failures)
        doubt = "a signal ended it" if output.exit_code >= 128 else _unread(ran, hooked, own, printed, fails=fails)
        if not doubt and (is_suite or fails):
            source: Source = "hooks" if hooked else "own" if is_suite else "findings"
            ending = Ending(ran.links, self._profile.files, Trace(ran.trace), output.exit_code, source, names_failures)
            doubt = ending.doubt
        return Outcome(
            exit_code=output.exit_code,
            tests=tests,
            # A test run that we cannot read may hold paths and lines too, but they are not a list of its failures.
            findings=() if is_suite else tuple(parse_findings(text)),
            whole=not doubt,
            doubt=doubt,
            renames_failed=bool(fails and _EXDEV.search(text)),
            crashes=text.count("Traceback (most recent call last)"),
            seconds=ran.seconds,
            log=log,
        )

    async def _trace(self) -> bytes:
        try:
            return await self.sandbox.download(self._hooks.trace, limit=LARGEST_TRACE)
        except OSError:
            return b""

    def _junit(self, files: list[bytes]) -> TestReport | None:
        """The pattern may also match other XML, such as coverage. An empty file is a report that was cut short."""
        root = f"{self.sandbox.workdir}/".encode()
        files = [each for each in files if b"<testsuite" in each or not re.search(rb"<[A-Za-z]", each)]
        reports = [read_junit(each.replace(root, b"/workspace/")) for each in files]
        return merge(reports) if any(each.complete or each.names for each in reports) else None

    async def _own_reports(self, check: Check) -> list[bytes]:
        joined = f"{self.sandbox.scratch}/reports-{uuid.uuid4().hex}"
        script = f"""for each in "${{reports[@]::{MOST_REPORTS}}}"; do cat -- "$each" && printf '\\0'; done"""
        await self.sandbox.run(f"{_list_reports(check)}; {script} > {shlex.quote(joined)}", timeout=120)
        try:
            return (await self.sandbox.download(joined, limit=LARGEST_REPORT)).split(b"\0")[:-1]
        except OSError:
            return []


class Runner:
    def __init__(self, name: str, environments: Environments, profile: Profile, emit: Emit) -> None:
        self._name, self._environments, self._profile, self._emit = name, environments, profile, emit

    @contextlib.asynccontextmanager
    async def on(self, commit: str, label: str, *, set_up: bool = False) -> AsyncIterator[Bench]:
        """`set_up` runs set-up again, and its result is not kept."""
        profile, name = self._profile, f"{self._name}-{digest(label)}"
        async with self._environments.fresh(name, profile, commit, installs=set_up) as (workspace, log):
            if set_up:
                log = await self._environments.set_up(workspace.sandbox, profile)
            yield await self.within(workspace.sandbox, label, log)

    async def within(self, sandbox: Sandbox, label: str, setup_failure: str | None = None) -> Bench:
        sandbox = WithVariables(sandbox, self._profile.env)
        failure = (
            Failure(what=": ".join(filter(None, ["set-up failed", missing_program(setup_failure)])), log=setup_failure)
            if setup_failure
            else await start_services(sandbox, self._profile.services, self._emit)
        )
        return Bench(sandbox, self._profile, label, failure, self._emit)


def _unread(
    ran: _Ran, hooked: TestReport | None, own: TestReport | None, printed: TestReport | None, *, fails: bool
) -> str:
    """Why the report that we go by may lack failures. That is the hooks', else the check's JUnit, else its TAP."""
    reported = hooked or own
    if (fails and ran.output.truncated and not reported) or (not hooked and len(ran.own) >= MOST_REPORTS):
        return "it reported more than we can read"
    if hooked and own and len(set(own.failed)) > len(hooked.failed) + len(hooked.broken):
        return "its `junit` report has failures that the runner which we read does not"
    if reported and _fails_besides(printed, reported):
        return "it prints failing tests in TAP that its report does not have"
    return ""


def _fails_besides(printed: TestReport | None, reported: TestReport) -> bool:
    """A runner that we read may print TAP too, with its tests' names quoted and nested in its own way."""
    known = " ".join(_QUOTING.sub("", each) for each in (*reported.failed, *reported.broken))
    failed = (*printed.failed, *printed.broken) if printed else ()
    return any(not known or _QUOTING.sub("", each.rpartition("::")[2]) not in known for each in failed[:200])


def _links(check: Check) -> list[Link]:
    try:
        return links_of(check.run, "" if check.cwd == "." else check.cwd)
    except Unreadable:
        return []


def _list_reports(check: Check) -> str:
    """A script that lists the check's JUnit files in the array `reports`."""
    pattern = shlex.quote(check.junit or "")
    return (
        f"cd {shlex.quote(check.cwd)} || exit; shopt -s globstar nullglob; IFS=; pattern={pattern}; reports=($pattern)"
    )
