"""Node packages below the root: the members of an npm, pnpm or yarn workspace, and those that stand alone."""

import re
from collections.abc import Collection, Mapping

from pullwright.core.repository.files import Files, strings, table
from pullwright.ecosystems.node import recipe as node
from pullwright.ecosystems.node.managers import manager_of
from pullwright.ecosystems.node.scripts import OWN_TOOLS, Scripts, scripts_of
from pullwright.ecosystems.projects import MOST_ENVIRONMENTS, Project, Recipe, grouped, reached, relative, resolve

# Runs every member's `test` and nothing else. Turbo and Nx are not here: they also run what a task depends on.
_FANS_OUT = re.compile(
    r"npm (?:run )?test (?:--workspaces|--?ws)|npm (?:--workspaces|--?ws) (?:run )?test"
    r"|pnpm (?:-r|--recursive) (?:run )?test|pnpm run (?:-r|--recursive) test|pnpm (?:run )?test (?:-r|--recursive)"
    r"|yarn workspaces (?:foreach(?: -[Aptiv]+| --all| --topological(?:-dev)?)* )?(?:run )?test|lerna run test"
)
_HARMLESS = re.compile(r" --(?:if-present|parallel|stream|no-bail|verbose|(?:workspace-)?concurrency[ =]\d+)\b")


def find(files: Files, manifests: Mapping[str, set[str]]) -> list[Project]:
    """Nothing where the root's own recipe will do."""
    folders = [folder for folder, names in manifests.items() if "package.json" in names]
    views = {folder: files.under(folder) for folder in ("", *folders)}
    if not any(folders) or _covers(views[""]):
        return []
    groups = grouped(views, member_patterns)
    edges = _edges(views, groups)
    found = {top: _group(top, members, views, edges) for top, members in groups.items()}
    tested = [project for group in found.values() for project in group if project.tested]
    needed = {folder for project in tested for folder in (project.folder, *project.needs)}
    tops = [top for top, members in groups.items() if needed & {top, *members}]
    if len(tops) > MOST_ENVIRONMENTS:
        tops = [top for top in tops if not top]
    return [project for top in tops for project in found[top]]


def member_patterns(files: Files) -> list[str]:
    package = files.json("package.json")
    for_pnpm = strings(files.yaml("pnpm-workspace.yaml"), "packages")
    return for_pnpm or strings(package, "workspaces") or strings(package, "workspaces", "packages")


def _covers(files: Files) -> bool:
    """Whether it has tests of its own, which may well be the members' too."""
    scripts = scripts_of(files)
    fans_out = member_patterns(files) and _FANS_OUT.fullmatch(_HARMLESS.sub("", scripts.get("test", "")))
    return "test" in node.recipe(files).checks and not (fans_out and scripts.keys().isdisjoint({"pretest", "posttest"}))


def _edges(views: Mapping[str, Files], groups: Mapping[str, list[str]]) -> dict[str, set[str]]:
    edges: dict[str, set[str]] = {}
    for top, members in groups.items():
        packages = {folder: views[folder].json("package.json") for folder in (top, *members)}
        named = {str(packages[folder].get("name")): folder for folder in members}
        for folder, package in packages.items():
            # What the workspace's root depends on, every member can import.
            edges[folder] = set(edges.get(top, ()))
            for name, rule in (each for section in node.SECTIONS for each in table(package, section).items()):
                if path := re.match(r"(?:file:|link:|portal:|(?:workspace:)?(?=\.))(.*)", str(rule)):
                    edges[folder].add(resolve(folder, path[1]))
                elif name in named:
                    edges[folder].add(named[name])
                elif str(rule).startswith("workspace:"):  # an alias, or a member that we did not read
                    edges[folder].update(members)
    return edges


def _group(
    top: str, members: list[str], views: Mapping[str, Files], edges: Mapping[str, Collection[str]]
) -> list[Project]:
    scripts = {folder: scripts_of(views[folder]) for folder in (top, *members)}
    manager = manager_of(views[top])
    setup = manager.setup if members else node.recipe(views[top]).setup
    own = node.checks_of(Scripts(scripts[top], manager, f"{OWN_TOOLS} " if top else ""), installs=bool(setup))
    if not members or _covers(views[top]):
        needs = [each for folder in scripts for each in reached(folder, edges)]
        return [Project(top, "node", Recipe(setup, own), needs)]

    own.pop("test", None)
    unbuilt = {folder for folder in members if "build" in scripts[folder] and _lacks_its_entry(views[folder])}
    projects = [Project(top, "node", Recipe(setup, own))]
    for folder in members:
        needs = reached(folder, edges)
        # Building here, and not in set-up, keeps the environment free of one commit's code.
        # With no subshell, the gates can tell that the chain reached its last command.
        first = "".join(
            f"cd {relative(each, folder)} && {manager.run('build')} && cd {relative(folder, each)} && "
            for each in needs
            if each in unbuilt
        )
        checks = node.checks_of(Scripts(scripts[folder], manager, f"{OWN_TOOLS} "))
        checks = {kind: first + run for kind, run in checks.items() if kind.partition("-")[0] not in own}
        projects.append(Project(folder, "node", Recipe(checks=checks), needs))
    return projects


def _lacks_its_entry(files: Files) -> bool:
    package = files.json("package.json")
    entry = str(_targets(package.get("exports") or package.get("main")))
    paths = (resolve("", each) for each in re.findall(r"(?<![\w./*-])[\w*-]*+[./][\w./*-]+", entry))
    return any(not files.has(path, f"{path}.js", f"{path}/index.js") for path in paths if "*" not in path)


def _targets(exports: object, depth: int = 4) -> object:
    return [_targets(each, depth - 1) for each in exports.values()] if isinstance(exports, dict) and depth else exports
