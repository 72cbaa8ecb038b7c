"""Python projects below the root: the members of a uv workspace, and those with an environment of their own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pullwright.core.repository.files import Files, strings, table
from pullwright.ecosystems.projects import (
    MOST_ENVIRONMENTS,
    Project,
    Recipe,
    grouped,
    inside,
    listed,
    reached,
    relative,
    resolve,
)
from pullwright.ecosystems.python import recipe as python
from pullwright.ecosystems.python.dependencies import declared

_ACTIVATE = 'export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"'


def find(files: Files, manifests: Mapping[str, set[str]]) -> list[Project]:
    """Nothing where the root's own recipe will do."""
    below = {folder: files.under(folder) for folder, names in manifests.items() if folder and names - {"package.json"}}
    views = {"": files} | {folder: view for folder, view in below.items() if _is_project(view)}
    groups = grouped(views, _patterns)
    if len(groups) > MOST_ENVIRONMENTS:
        groups = {"": groups[""]}
    if groups == {"": []}:
        return []
    edges = _edges(views, groups)
    tested = [each for top, members in groups.items() for each in (top, *members) if python.has_tests(views[each])]
    for folder in _run_with_the_root([top for top in groups if top and top in tested], views, edges):
        edges[""].add(folder)
        groups[""].append(folder)
        del groups[folder]
    layout = _Layout(views, edges, tested)
    return [project for top in groups if not top or top in tested for project in layout.projects(top, groups[top])]


def _is_project(files: Files) -> bool:
    """A setup.py inside a package is one of its modules."""
    return not files.has("__init__.py") and bool(python.has_manifest(files) or _patterns(files))


def _run_with_the_root(folders: list[str], views: Mapping[str, Files], edges: Mapping[str, set[str]]) -> list[str]:
    """Those whose tests the root's settings collect, and which can go into its environment.

    With a lock file of its own, a project cannot be installed beside others, unless the root's lock file has it.
    """
    needed = reached("", edges)
    fitting = [
        each for each in folders if each in needed or {*map(python.installer, (views[""], views[each]))} == {"pip"}
    ]
    return [each for each in fitting if _reaches(views[""], each)]


def _patterns(files: Files) -> list[str]:
    workspace = table(files.toml("pyproject.toml"), "tool", "uv", "workspace")
    return strings(workspace, "members") + [f"!{each}" for each in strings(workspace, "exclude")]


def _reaches(root: Files, folder: str) -> bool:
    """Whether pytest, as the root sets it up, is meant to collect this folder."""
    settings = python.pytest_settings(root)
    if paths := " ".join(strings(settings, "testpaths")).split():
        fixed = [resolve("", re.split(r"(?<![^/])[^/]*[*?[]", path)[0]) for path in paths]
        return any(inside(folder, each) or inside(each, folder) for each in fixed)
    return bool(settings) or root.has("conftest.py")


def _edges(views: Mapping[str, Files], groups: Mapping[str, list[str]]) -> dict[str, set[str]]:
    about = {folder: declared(views[folder]) for top, members in groups.items() for folder in (top, *members)}
    named = {name: folder for folder, (name, _, _) in about.items() if name}
    edges = {}
    for top, members in groups.items():
        for folder in (top, *members):
            _, names, paths = about[folder]
            # Outside a workspace, uv and Poetry take a bare name from the registry.
            by_name = members or python.installer(views[folder]) == "pip"
            edges[folder] = {resolve(folder, path) for path in paths}
            edges[folder] |= {named[name] for name in names if name in named and by_name}
    return edges


@dataclass(frozen=True)
class _Layout:
    views: Mapping[str, Files]
    edges: Mapping[str, set[str]]
    tested: list[str]

    def projects(self, top: str, members: list[str]) -> list[Project]:
        """Those that share the environment of `top`."""
        files, local = self.views[top], self._local_packages(top)
        below = {each: resolve("", relative(each, top)) for each in self.tested if each != top and inside(each, top)}
        together = any(_reaches(files, below[each]) for each in below.keys() & members)
        apart = [path for each, path in below.items() if not (together and each in members)]
        if not (top or members or local or apart):
            return []
        rest = files.without(apart)
        recipe = python.recipe(rest, local, {relative(each, top): self.views[each] for each in members})
        checks = _ignoring(apart, recipe.checks, rest)
        if not (checks or members or python.is_package(rest)):
            return []
        needs = [each for folder in (top, *members) for each in reached(folder, self.edges)]
        setup = f"{_ACTIVATE} && {recipe.setup}" if top else recipe.setup
        first = Project(top, "python", Recipe(setup, _with_programs_of(top, top, checks)), needs)
        return [first] if together else [first, *self._members(top, members, checks)]

    def _local_packages(self, top: str) -> list[str]:
        """The paths of those that it needs from outside its workspace."""
        workspace = listed(top, _patterns(self.views[top]), self.views)
        needed = (each for each in reached(top, self.edges) if each in self.views and each not in workspace)
        return [relative(each, top) for each in needed if python.is_package(self.views[each])]

    def _members(self, top: str, members: list[str], shared: Mapping[str, str]) -> Iterator[Project]:
        """Each runs its own tests, and the linters that are not among the `shared` checks."""
        for folder in filter(self.tested.__contains__, members):
            own = python.member_checks(self.views[folder], self.views[top])
            own = {kind: run for kind, run in own.items() if kind == "test" or kind not in shared}
            yield Project(
                folder, "python", Recipe("", _with_programs_of(top, folder, own)), reached(folder, self.edges)
            )


def _ignoring(folders: list[str], checks: dict[str, str], rest: Files) -> dict[str, str]:
    checks = dict(checks)
    if not python.has_tests(rest):
        checks.pop("test", None)
    elif checks.get("test", "").startswith("python -m pytest"):
        checks["test"] += "".join(f" --ignore={path}" for path in folders)
    return checks


def _with_programs_of(top: str, folder: str, checks: dict[str, str]) -> dict[str, str]:
    """Only the root's environment is on PATH by itself."""
    programs = relative(f"{top}/.venv/bin", folder).removeprefix("./")
    return {kind: f'PATH="$PWD/{programs}:$PATH" {run}' for kind, run in checks.items()} if top else checks
