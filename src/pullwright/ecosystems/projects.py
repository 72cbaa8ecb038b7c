"""The projects of a repository that has several, and which changes concern each."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from wcmatch import glob

from pullwright.core.repository.files import Files
from pullwright.ecosystems.patterns import PROJECT_FOLDER

MOST_PROJECTS = 300
MOST_ENVIRONMENTS = 20  # for each language: every one is installed in turn
_MANIFEST = re.compile(
    rf"({PROJECT_FOLDER})(package\.json|pyproject\.toml|setup\.(?:py|cfg)|requirements\.txt|Pipfile)"
)
_SIDE_FOLDER = re.compile(r"(?i)(?:^|/)_*(?:tests?|e2e|docs?|website|bench(?:marks?)?|demos?|build|dist)_*(?:/|$)")


@dataclass(frozen=True)
class Recipe:
    setup: str = ""  # safe to repeat, and to join to another with &&
    checks: dict[str, str] = field(default_factory=dict)  # by kind: test, lint or types, with -2 for a second


@dataclass(frozen=True)
class Project:
    folder: str  # "" is the root
    ecosystem: str
    recipe: Recipe  # Its commands run in the folder.
    needs: Collection[str] = ()  # the folders that it depends on, directly or not
    leads: bool = False  # Its checks get the plain names, when its folder has a project in another language too.
    last_resort: bool = False  # It is dropped if any other project has tests.
    own_sources: Collection[str] = ()  # patterns, each from a top folder, that no member in another language reads

    @property
    def tested(self) -> bool:
        return "test" in self.recipe.checks


def manifests(files: Files) -> dict[str, set[str]]:
    """The folders that may hold a project, each before those inside it. Empty if we cannot know them all."""
    found: dict[str, set[str]] = {}
    for match in filter(None, map(_MANIFEST.fullmatch, files.paths)):
        if match[0] not in files.contents:
            return {}
        found.setdefault(match[1].rstrip("/"), set()).add(match[2])
    return dict(sorted(found.items())) if len(found) <= MOST_PROJECTS else {}


def stands_alone(folder: str, groups: Mapping[str, list[str]]) -> bool:
    """Whether a manifest here is a project of the team's, and no part of one that was found before it."""
    taken = (each for top, members in groups.items() for each in (top, *members) if each)
    return not _SIDE_FOLDER.search(folder) and not any(inside(folder, each) for each in taken)


def grouped(views: Mapping[str, Files], patterns: Callable[[Files], list[str]]) -> dict[str, list[str]]:
    """What is installed together: each project that stands alone, with the members that its `patterns` name."""
    groups: dict[str, list[str]] = {}
    for folder, view in views.items():
        if stands_alone(folder, groups):
            groups[folder] = listed(folder, patterns(view), views)
    return groups


def inside(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def resolve(folder: str, path: str) -> str:
    return "" if (found := posixpath.normpath(posixpath.join(folder, path))) == "." else found


def relative(folder: str, start: str) -> str:
    path = posixpath.relpath(f"/{folder}", f"/{start}")
    return path if path.startswith(".") else f"./{path}"


def listed(root: str, patterns: Sequence[str], folders: Iterable[str]) -> list[str]:
    """The members of the workspace at `root`. A pattern that starts with `!` leaves some out."""
    # Matching takes time exponential in the number of stars.
    patterns = [each for each in patterns[:MOST_PROJECTS] if each.count("*") <= 6 and each.count("{") <= 2]
    whole = ["!" * each.startswith("!") + resolve(root, each.removeprefix("!")) for each in patterns]
    # To a package manager, `a/**` includes `a`.
    whole += [each.removesuffix("/**") for each in whole if each.endswith("/**")]
    try:
        others = [each for each in folders if each != root]
        return glob.globfilter(others, whole, flags=glob.GLOBSTAR | glob.BRACE | glob.NEGATE)
    except Exception:  # A pattern that expands past the library's limit raises a class that it does not export.
        return []


def reached(folder: str, edges: Mapping[str, Collection[str]]) -> list[str]:
    """All that a project depends on, each after its own dependencies."""
    seen, order = {folder}, []

    def visit(each: str) -> None:
        for other in sorted(edges.get(each, ())):
            if other not in seen:
                seen.add(other)
                visit(other)
                order.append(other)

    visit(folder)
    return order


def watched(project: Project, projects: Sequence[Project]) -> tuple[str, ...]:
    """Its checks' `paths`: everything except the members it does not need, so an unknown file runs every check."""
    own = [folder for folder in (project.folder, *project.needs) if folder]
    apart = {
        other.folder
        for other in projects
        # One with no tests is often shared settings. The root's runner may reach any member in its language.
        if other.folder and other.tested and (project.folder or project.ecosystem != other.ecosystem)
    }
    skipped = sorted(each for each in apart if not any(inside(each, mine) or inside(mine, each) for mine in own))
    if project.folder:
        tops = {glob.escape(folder.partition("/")[0]) for folder in (*own, *skipped)}
        foreign = (each for other in projects if other.ecosystem != project.ecosystem for each in other.own_sources)
        skipped += [each for each in foreign if each.partition("/")[0] not in tops]
    return ("**", *(f"!{each}" for each in skipped)) if skipped else ()
