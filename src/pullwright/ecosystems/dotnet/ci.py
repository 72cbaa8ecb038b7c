"""What the SDK's commands in a CI job come to."""

import re
import shlex
from collections.abc import Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.jobs import Step, StepKind

_ACTIONS: dict[str, StepKind] = {
    "restore": "install",
    "build": "build",
    "test": "test",
    **dict.fromkeys(("publish", "pack", "nuget", "clean", "list", "workload", "dev-certs", "build-server"), "skip"),
    **dict.fromkeys(("sonarscanner", "reportgenerator", "stryker", "docfx", "gitversion", "nbgv", ""), "skip"),
}
_ONLY_CHECKS = ("--verify-no-changes", "--check", "check")


def steps(command: str, files: Files) -> list[Step] | None:
    call = Invocation.of(command)
    if call.program == "nuget":
        return [Step("skip", command, "dotnet")]
    kind = _kind(call) if call.program == "dotnet" else None
    return [Step(kind, command, "dotnet")] if kind else None


def _kind(call: Invocation) -> StepKind | None:
    action = "".join(call.operands[:1])
    if action in ("format", "csharpier", "fantomas"):
        return "lint" if call.has(*_ONLY_CHECKS) else "skip"
    if action == "tool":  # Those that a job installs for all projects make reports and releases.
        return "install" if call.has("restore") else "skip"
    if action == "run":
        return "test" if any(re.search(r"Tests?(?:\.\w\wproj|/)?$", each) for each in call.operands) else None
    if action == "build" and re.search(r"(?i)[-/](?:t|target):\S*(?:publish|pack|push)|DeployOnBuild", str(call.words)):
        return "skip"
    return _ACTIONS.get(action)


def prepare(steps: Sequence[Step], files: Files) -> list[Step]:
    """A build fetches its own packages. Set-up should, since its result is kept."""
    ours = [step for step in steps if step.ecosystem == "dotnet"]
    if any(step.kind == "install" and Invocation.of(step.command).operands[:1] == ["restore"] for step in ours):
        return list(steps)
    restores = []
    for step in ours:
        if step.kind in ("build", "test"):
            call = Invocation.of(step.command)
            # A folder can be told from an option's value only where it comes first.
            targets = [each for each in call.words[2:3] if not each.startswith(("-", "/p:"))]
            targets += [each for each in call.operands if re.search(r"\.(?:sln[xf]?|\w\wproj)$", each)]
            restores.append(Step("install", shlex.join(["dotnet", "restore", *targets[:1]]), "dotnet", step.cwd))
    return [*dict.fromkeys(restores), *steps]
