"""The ways to set up and test a Python project other than what CI does and what its manifests imply."""

import shlex

from pullwright.core.repository.files import Files, table
from pullwright.ecosystems.jobs import Job
from pullwright.ecosystems.python import recipe
from pullwright.ecosystems.python.ci.commands import steps
from pullwright.ecosystems.python.ci.installers import AS_OF_THE_COMMIT
from pullwright.ecosystems.python.ci.programs import step
from pullwright.ecosystems.python.dependencies import everything
from pullwright.ecosystems.python.tasks import hatch


def task_runners(files: Files) -> list[Job]:
    environments = hatch.environments(files)
    scripts = [
        f"hatch run {shlex.quote(f'{name}:{script}')}"
        for name in ("test", "tests", "default")
        for script in ("test", "run", "cov")
        if script in table(environments, name, "scripts")
    ]
    commands = {
        files.first(("tox.ini", "tox.toml")) or "its settings for tox": "tox",
        "noxfile.py": "nox",
        "its settings for hatch": "hatch test" if "hatch-test" in environments else "".join(scripts[:1]),
    }
    jobs = [Job(source, tuple(steps(command, files) or ())) for source, command in commands.items()]
    return [job for job in jobs if any(each.kind == "test" for each in job.steps)]


def fallbacks(files: Files) -> list[Job]:
    """Tests may need more than is declared for them, and a release since the commit may have broken them."""
    if not (recipe.has_manifest(files) and recipe.has_tests(files)):
        return []
    usual, full = recipe.recipe(files), recipe.recipe(files, needs=everything(files))
    tests = step("test", usual.checks["test"]) if "test" in usual.checks else []
    jobs = task_runners(files)[:1] or [Job("its manifests", (*step("install", usual.setup), *tests))]
    if files.has("uv.lock", "poetry.lock"):  # The date would change nothing.
        jobs = []
    if full.setup != usual.setup:
        jobs.append(Job("its manifests, all extras", (*step("install", full.setup), *tests)))
    dated = step("install", f"export {AS_OF_THE_COMMIT}")
    return [Job(f"{job.source} and the releases of the commit's day", (*dated, *job.steps)) for job in jobs]
