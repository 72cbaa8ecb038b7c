"""The Python projects of a repository, which may be mostly in another language."""

import re
from collections.abc import Sequence
from dataclasses import replace

from wcmatch import glob

from pullwright.core.repository.files import Files
from pullwright.ecosystems.native import makefile
from pullwright.ecosystems.projects import Project, Recipe, manifests
from pullwright.ecosystems.python import recipe as python
from pullwright.ecosystems.python import workspaces
from pullwright.ecosystems.python.building import compiles


def projects(files: Files, found: Sequence[Project]) -> list[Project]:
    ours = workspaces.find(files, manifests(files))
    if all(each.folder for each in ours):
        ours = [*_at_the_root(files, [*found, *ours]), *ours]
    # Beside Python, Node is most often the front end.
    leads = all(each.ecosystem == "node" for each in found if each.tested)
    # pytest collects Python tests in a project of another language too.
    mixed = [each.folder for each in found if each.folder and python.has_tests(files.under(each.folder))]
    tops = sorted({path.partition("/")[0] for path in files.matching(r".*/.*\.py")})
    sources = [f"{glob.escape(top)}/**/*.py" for top in tops]
    return [
        replace(each, leads=leads, needs=[*each.needs, *mixed], own_sources=sources)
        if each.tested and not each.folder
        else replace(each, leads=leads and (each.tested or not found))
        for each in ours
    ]


def _at_the_root(files: Files, others: Sequence[Project]) -> list[Project]:
    tested = [each.folder for each in others if each.tested]
    rest = files.without(list(filter(None, tested))) if any(tested) else files
    if python.has_manifest(rest):
        recipe = python.recipe(rest)
        if python.has_tests(rest) or not tested:
            return [Project("", "python", recipe)]
        # Beside another project, Python with no tests is a helper script or the docs' build.
        if not python.is_package(rest) or compiles(rest):
            return []
        linters = {kind: run for kind, run in recipe.checks.items() if kind != "test" and "" not in tested}
        return [Project("", "python", Recipe(recipe.setup, linters))]
    if tested or not python.has_source(rest):
        return []
    recipe = python.recipe(rest)
    if not any(re.search(r"(?m)^[^#\n]*\bpy\.?test\b", rest.text(name)) for name in makefile.NAMES):
        return [Project("", "python", recipe, last_resort=True)]
    # The Makefile may take the place of our command, but it installs nothing.
    return [
        Project("", "python", Recipe(recipe.setup)),
        Project("", "python", Recipe("", recipe.checks), last_resort=True),
    ]
