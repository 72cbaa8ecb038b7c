"""Which checks a change calls for.

The `paths` that we detect follow the manifests, but a project can use another without declaring it. So a file that
names a changed project counts as changed too, and so does a symbolic link into one.
"""

import asyncio
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from pullwright.core.repository.change import Change
from pullwright.core.repository.config import Check
from pullwright.ecosystems import ECOSYSTEMS, is_dependency_file, of_source
from pullwright.ecosystems.projects import inside
from pullwright.gates.checks.commands import command_lines
from pullwright.gates.proof.sides import is_docs
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.patterns import matching
from pullwright.repo.profile.profile import Profile

# Both git and Python read these expressions.
_END = "([^A-Za-z0-9_-]|$)"
_BEFORE_A_NAME = "([\"'`/]|(from|cd|-m|-C|--prefix|--dir|--cwd) +|import [A-Za-z0-9_., ]*[ ,]|import )"
# As in `../${name}`, `../*`, `"../" + name` and `join("..", name)`.
_THEN_A_VARIABLE = "(/([$*{%#]|[\"'`] *[+.,] *[A-Za-z_$])|[\"'] *[,/] *[A-Za-z_$])"


def by_paths(checks: Mapping[str, Check], paths: Collection[str]) -> list[str]:
    return [name for name, check in checks.items() if not check.paths or matching(check.paths, paths)]


async def reached(profile: Profile, change: Change, mirror: Mirror) -> list[str]:
    """The detected checks whose `paths` leave the change out, and which may reach it all the same."""
    if not profile.detected:
        return []
    applying = await asyncio.to_thread(by_paths, profile.checks, change.paths)
    left = {name: check for name, check in profile.checks.items() if name not in applying}
    apart = {each[1:] for check in left.values() for each in check.paths if each.startswith("!")}
    members = [check.cwd for check in profile.checks.values() if check.cwd != "."]
    found, touched = list[str](), list(change.paths)
    links = await mirror.links(change.commit) if left else {}
    while left and (changed := await asyncio.to_thread(_holding, apart, touched)):
        apart -= changed.keys()
        touched = await asyncio.to_thread(_linking_to, links, changed, touched)
        for project, paths in changed.items():
            pattern = await asyncio.to_thread(_mentions, project, paths, profile)
            naming = {path for path, _ in await mirror.grep(change.commit, pattern)}
            touched += [path for path in naming if _may_use(path, project, members)]
            found += await asyncio.to_thread(_with_commands_that_match, left, pattern, profile)
        found += await asyncio.to_thread(by_paths, left, touched)
        left = {name: check for name, check in left.items() if name not in found}
    return list(dict.fromkeys(found))


def _holding(projects: Collection[str], paths: Sequence[str]) -> dict[str, list[str]]:
    return {project: found for project in projects if (found := matching([project], paths))}


def _linking_to(links: Mapping[str, str], projects: Collection[str], paths: Sequence[str]) -> list[str]:
    """The links into these projects, since any file there may use a changed one, or to a folder above these files."""
    targets = {*paths, *(str(folder) for path in paths for folder in PurePosixPath(path).parents)}
    targets.update(matching(list(projects), list(links.values())))
    return [link for link, target in links.items() if target in targets]


def _with_commands_that_match(checks: Mapping[str, Check], pattern: str, profile: Profile) -> list[str]:
    lines = {name: command_lines(check, profile.files) for name, check in checks.items()}
    return [name for name in checks if any(re.search(pattern, line[:2000]) for line in lines[name])]


def _mentions(project: str, changed: Sequence[str], profile: Profile) -> str:
    """`project` is a folder, or a pattern for one language's files in a folder."""
    if "*" in project:  # The folder's own name, such as `src`, is everywhere.
        languages = {each.name for path in changed if (each := of_source(path))}
        ends = {posixpath.splitext(project)[1], f"../{project.partition('/')[0]}"}
        return "|".join([*sorted(languages), *(_escaped(each) + _END for each in sorted(ends))])
    own = profile.files.under(project)
    names = {posixpath.basename(project), *(name for each in ECOSYSTEMS for name in each.import_names(own))}
    any_name = f"({'|'.join(_escaped(name) for name in sorted(names) if name and name.isprintable())})"
    around = {"..", *(posixpath.basename(posixpath.dirname(name)) for name in (project, *names))} - {""}
    any_sibling = f"[\"'`/]({'|'.join(map(_escaped, sorted(around)))}){_THEN_A_VARIABLE}"
    return f"{_BEFORE_A_NAME}{any_name}{_END}|(^|[ =:(]){any_name}/|{any_sibling}"


def _escaped(text: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)


def _may_use(path: str, project: str, members: Sequence[str]) -> bool:
    """Lock files, CI's files and the like name every project. Code and its settings, such as aliases, use one."""
    if is_docs(path):
        return False
    if any(inside(path, each) for each in members):
        return "*" not in project or not is_dependency_file(path)
    is_settings = path.endswith(".json") and not is_dependency_file(path) and not path.startswith(".")
    return "*" not in project and bool(of_source(path) or is_settings)
