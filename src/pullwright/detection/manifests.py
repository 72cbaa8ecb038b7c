"""Infers set-up and checks from a repository's manifests, which each ecosystem reads for itself.

Commands run under bash in their `cwd`, with the root's `.venv/bin` and `node_modules/.bin` first on PATH. Only test
checks have `test` in their name.
"""

import itertools
import posixpath
import re
import shlex
from collections.abc import Sequence

from pullwright.core.record import Record
from pullwright.core.repository.config import Check
from pullwright.core.repository.files import Files
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.projects import Project, watched


class Detected(Record):
    setup: str | None
    checks: dict[str, Check]


def projects_of(files: Files) -> list[Project]:
    """Those at the root come first."""
    found = list[Project]()
    for ecosystem in ECOSYSTEMS:
        found += ecosystem.projects(files, [each for each in found if not each.last_resort])
    if any(each.tested and not each.last_resort for each in found):
        found = [each for each in found if not each.last_resort]
    return sorted(found, key=lambda each: (bool(each.folder), not each.leads))


def configured(projects: Sequence[Project]) -> Detected:
    """One set-up for them all, and their checks under names of their own."""
    names = [posixpath.basename(folder) for folder in {project.folder for project in projects}]
    checks: dict[str, Check] = {}
    for project in projects:
        label = posixpath.basename(project.folder)
        label = label if names.count(label) == 1 else project.folder
        paths = watched(project, projects) if project.recipe.checks else ()
        for kind, command in project.recipe.checks.items():
            name = _name(kind, label, project.ecosystem, checks)
            # The root's linters read the members too.
            narrow = project.folder or kind.startswith("test")
            checks[name] = Check(run=command, cwd=project.folder or ".", paths=paths if narrow else ())
    setup = " && ".join(_setup(project) for project in projects if project.recipe.setup)
    return Detected(setup=setup or None, checks=checks)


def _name(kind: str, label: str, ecosystem: str, taken: dict[str, Check]) -> str:
    # The linter of `testing-utils` must not pass for tests.
    label = re.sub(r"\W+", "-", label if kind.startswith("test") else re.sub("(?i)test", "tst", label)).strip("-")
    name = f"{kind}-{label}" if label else kind
    others = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name, f"{name}-{ecosystem}"], others) if each not in taken)


def _setup(project: Project) -> str:
    setup = project.recipe.setup
    return f"(cd {shlex.quote(project.folder)} && {setup})" if project.folder else setup
