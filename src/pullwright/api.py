"""Runs a task from Python.

Each call starts the command line in a process of its own. So calls can run side by side, from any thread, and leave the
caller's logging, signals and event loop alone.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pullwright.core.errors import PullwrightError, UsageError


@dataclass(frozen=True, kw_only=True)
class Result:
    thread: str
    status: Literal["verified", "checked", "answered", "unverified", "failed", "cancelled", "waiting"]
    summary: str
    branch: str | None
    commit: str | None
    pull_request: str | None
    checks: Mapping[str, Literal["passed", "failed", "already_failing", "not_run"]]
    fails_before: bool
    weakened_tests: tuple[str, ...]
    untested: tuple[str, ...] = ()
    changed_expectations: tuple[str, ...] = ()
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cost_estimated: bool = False


def run(
    task: str,
    repo: str | os.PathLike[str] | None = None,
    *,
    base: str | None = None,
    model: str | None = None,
    thread: str | None = None,
    plan: bool | None = None,
    settings: Mapping[str, str] | None = None,
) -> Result:
    """Do a task, or continue a `thread`. `settings` are variables, which outweigh the environment's.

    A run that fails is a result. `UsageError` means that none began, because an argument or a setting is wrong.
    """
    return _call(_arguments(repo, base, model, thread, plan), task, settings)


async def arun(
    task: str,
    repo: str | os.PathLike[str] | None = None,
    *,
    base: str | None = None,
    model: str | None = None,
    thread: str | None = None,
    plan: bool | None = None,
    settings: Mapping[str, str] | None = None,
) -> Result:
    """As `run`. Cancelling it stops the run, and keeps the work."""
    process = _start(_arguments(repo, base, model, thread, plan), settings)
    waiting = asyncio.ensure_future(asyncio.to_thread(_finish, process, task))
    try:
        return await asyncio.shield(waiting)
    except asyncio.CancelledError:
        process.terminate()
        await asyncio.gather(waiting, return_exceptions=True)
        raise


def approve(
    thread: str, *, changes: str = "", commit: str | None = None, settings: Mapping[str, str] | None = None
) -> Result:
    """Go on with the plan, the push or the spending that a thread is waiting with, or accept its changed expectations.

    With `commit`, it accepts those of that commit or raises `UsageError`.
    """
    only = [] if commit is None else [f"--commit={commit}"]
    return _call(["approve", "--json", f"--but={changes}", *only, "--", thread], "", settings)


def _arguments(
    repo: str | os.PathLike[str] | None, base: str | None, model: str | None, thread: str | None, plan: bool | None
) -> list[str]:
    options = {"repo": repo and os.fspath(repo), "base": base, "model": model, "thread": thread}
    planning = [] if plan is None else ["--plan" if plan else "--no-plan"]
    return [
        "run",
        "-",
        "--json",
        *planning,
        *(f"--{key}={value}" for key, value in options.items() if value is not None),
    ]


def _call(arguments: list[str], task: str, settings: Mapping[str, str] | None) -> Result:
    process = _start(arguments, settings)
    try:
        return _finish(process, task)
    except KeyboardInterrupt:
        process.terminate()
        process.communicate()
        raise


def _start(arguments: list[str], settings: Mapping[str, str] | None) -> "subprocess.Popen[bytes]":
    # With -P nothing is imported from the current folder, which may be the repository.
    command, pipe = [sys.executable, "-P", "-m", "pullwright", *arguments], subprocess.PIPE
    environment = {**os.environ, **(settings or {})}
    try:
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True)
    except ValueError as error:
        raise UsageError(f"An argument or a setting cannot be passed on: {error}.") from None


def _finish(process: "subprocess.Popen[bytes]", task: str) -> Result:
    out, err = process.communicate(task.encode(errors="replace"))
    if not (last := out.strip().rpartition(b"\n")[2]).startswith(b'{"thread"'):  # A plug-in may have printed.
        said = re.split(r"(?m)^Error: ", err.decode(errors="replace"))[1:]
        reason = said[-1].strip() if said else f"Pullwright ended with exit code {process.returncode}."
        raise (UsageError if process.returncode == 2 else PullwrightError)(reason)
    found = json.loads(last)
    return Result(
        **{key: found[key] for key in ("thread", "status", "summary", "branch", "commit", "pull_request")},
        **found["usage"],
        checks={each["name"]: each["status"] for each in found["checks"]},
        fails_before=found["proof"]["fails_before"],
        weakened_tests=tuple(found["proof"]["weakened_tests"]),
        untested=tuple(found["proof"]["untested"]),
        changed_expectations=tuple(found["proof"]["changed_expectations"]),
    )
