"""Gives a whole job what it has in CI and lacks in a sandbox."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pullwright.core.files import Files
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.projects import relative
from pullwright.ecosystems.python import recipe
from pullwright.ecosystems.python.ci.commands import steps
from pullwright.ecosystems.python.ci.installers import MANAGERS, VENV
from pullwright.ecosystems.python.ci.programs import step

_SKIPPED_ACTIONS = re.compile(
    r"pypa/.*|snok/install-poetry|abatilo/actions-poetry|gr1n/setup-poetry|wntrblm/nox|excitedleigh/setup-nox"
    r"|pre-commit/action|j178/prek-action|tox-dev/action-pre-commit-uv|hynek/(?:setup-cached-uv|build-and-inspect.*)"
    r"|yezz123/setup-uv|py-cov-action/.*"
)
_INSTALLS_PROJECT = re.compile(r"""-e ['"]?\./?(?![\w./])|\b(?:uv|poetry|pdm) (?:sync|install)\b""")


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    if name in ("astral-sh/ruff-action", "chartboost/ruff-action"):
        version = inputs.get("version", "").removeprefix("v")
        tool = f"ruff@{version}" if re.fullmatch(r"[\d.]+", version) else "ruff"
        return steps(f"uvx {tool} {inputs.get('args') or 'check'} {inputs.get('src') or '.'}", files)
    if name == "psf/black":
        return steps(f"uvx black {inputs.get('options') or '--check'} {inputs.get('src') or '.'}", files)
    return step("skip", name) if _SKIPPED_ACTIONS.fullmatch(name) else None


def prepare(job: Sequence[Step], files: Files) -> list[Step]:
    ours = [each for each in job if each.ecosystem == "python" and each.kind != "skip"]
    if not ours:
        return list(job)
    installs = "\n".join(each.command for each in ours if each.kind == "install")
    tests = next((each for each in ours if each.kind == "test"), None)
    first = step("install", recipe.UV_ENVIRONMENT)
    # Each has an environment of its own, so that its dependencies do not displace the project's.
    for tool in MANAGERS:
        if re.search(rf'" {tool} ', installs):
            first += step("install", f'uv tool install -q --python "{VENV}" {shlex.quote(tool)}')
    if tests and not installs and recipe.has_manifest(files):  # CI installs in a way that we cannot follow.
        first += step("install", recipe.recipe(files).setup)
    elif tests and not _INSTALLS_PROJECT.search(installs) and recipe.is_buildable(files):
        # CI may have had it from a wheel that another job built. It may also run well without.
        job = list(job)
        last = max(at for at, each in enumerate(job) if each in ours and each.kind == "install") if installs else -1
        job[last + 1 : last + 1] = step("install", "(uv pip install -e . || true)")
    placed = [_from_its_folder(each) if each.ecosystem == "python" else each for each in [*first, *job]]
    return [each for at, each in enumerate(placed) if each.ecosystem != "python" or each not in placed[:at]]


def _from_its_folder(found: Step) -> Step:
    if not found.cwd:
        return found
    return replace(found, command=found.command.replace(VENV, f"$PWD/{relative('.venv', found.cwd)}"))
