"""Infers set-up and checks for a repository that has no configuration. One module an ecosystem.

Commands run under bash in their `cwd`, with the root's `.venv/bin` and `node_modules/.bin` first on PATH. A check that
cannot run makes every verdict `unverified`, so a doubtful one is left out. Only test checks have `test` in their name.
"""

import itertools
import posixpath
import re
import shlex
from dataclasses import replace

from pullwright.core.files import Files
from pullwright.core.record import Record
from pullwright.core.repo_config import Check
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.native import make
from pullwright.ecosystems.node import recipe as node
from pullwright.ecosystems.node import workspaces as node_projects
from pullwright.ecosystems.projects import Project, Recipe, manifests, watched
from pullwright.ecosystems.python import recipe as python
from pullwright.ecosystems.python import workspaces as python_projects


class Detected(Record):
    setup: str | None
    checks: dict[str, Check]


def detect(files: Files) -> Detected:
    projects = _projects(files)
    names = [posixpath.basename(folder) for folder in {project.folder for project in projects}]
    python_root = len(names) > 1 and any(p.tested and (p.folder, p.ecosystem) == ("", "python") for p in projects)
    python_tops = {path.partition("/")[0] for path in files.matching(r".*/.*\.py")} if python_root else set()
    checks: dict[str, Check] = {}
    for project in projects:
        label = posixpath.basename(project.folder)
        label = label if names.count(label) == 1 else project.folder
        paths = watched(project, projects, python_tops) if project.recipe.checks else ()
        for kind, command in project.recipe.checks.items():
            name = _name(kind, label, project.ecosystem, checks)
            # The root's linters read the members too.
            narrow = project.folder or kind.startswith("test")
            checks[name] = Check(run=command, cwd=project.folder or ".", paths=paths if narrow else ())
    setup = " && ".join(_setup(project) for project in projects if project.recipe.setup)
    return Detected(setup=setup or None, checks=checks)


def _projects(files: Files) -> list[Project]:
    folders = manifests(files)
    found = [*python_projects.find(files, folders), *node_projects.find(files, folders)]
    members = [project for project in found if project.folder]
    roots = {project.ecosystem: project for project in found if not project.folder}
    others = [project for each in ECOSYSTEMS[1:-2] for project in each.projects(files, [])]
    if any(project.tested for project in others):
        return [*others, *found]
    rest = files.without([member.folder for member in members if member.tested]) if members else files
    recipes = _recipes(rest)
    if any(member.tested for member in members):
        # The last resorts, a Makefile and a folder of scripts, would run the members' tests again or find none.
        recipes.pop("make", None)
        if not python.has_tests(rest):
            kept = recipes.pop("python", None)
            if kept and python.is_package(rest):
                recipes["python"] = Recipe(kept.setup, {k: run for k, run in kept.checks.items() if k != "test"})
    plain = {name: Project("", name, recipe) for name, recipe in recipes.items()}
    plain |= roots
    if root := plain.get("python"):  # pytest collects Python tests in a project of another language too.
        mixed = [each.folder for each in members if each.ecosystem != "python"]
        plain["python"] = replace(root, needs=[*root.needs, *(f for f in mixed if python.has_tests(files.under(f)))])
    return [*plain.values(), *members]


def _name(kind: str, label: str, ecosystem: str, taken: dict[str, Check]) -> str:
    # The linter of `testing-utils` must not pass for tests.
    label = re.sub(r"\W+", "-", label if kind.startswith("test") else re.sub("(?i)test", "tst", label)).strip("-")
    name = f"{kind}-{label}" if label else kind
    others = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name, f"{name}-{ecosystem}"], others) if each not in taken)


def _setup(project: Project) -> str:
    setup = project.recipe.setup
    return f"(cd {shlex.quote(project.folder)} && {setup})" if project.folder else setup


def _recipes(files: Files) -> dict[str, Recipe]:
    recipes = {"node": node.recipe(files)}
    if python.has_manifest(files):
        # Beside another language, Python with no tests is a helper script or the docs' build.
        if python.has_tests(files) or not _tested(recipes):
            recipes = {"python": python.recipe(files), **recipes}
        elif python.is_package(files):
            recipes["python"] = Recipe(python.recipe(files).setup)
    if _tested(recipes):
        return recipes
    recipes["make"] = make.recipe(files)
    if not _tested(recipes) and python.has_source(files):
        return {"python": python.recipe(files), **recipes}
    if _tested(recipes) and make.needs_pytest(files):
        return {"python": Recipe(python.recipe(files).setup), **recipes}
    return recipes


def _tested(recipes: dict[str, Recipe]) -> bool:
    return any("test" in recipe.checks for recipe in recipes.values())
