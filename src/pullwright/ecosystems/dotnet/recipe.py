"""What solutions, project files and global.json imply."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from pullwright.core.repository.files import Files, dig
from pullwright.ecosystems.invocations import on_own_files
from pullwright.ecosystems.jobs import Job, Wanted
from pullwright.ecosystems.outermost import as_jobs, numbered, outermost
from pullwright.ecosystems.patterns import PROJECT_FOLDER
from pullwright.ecosystems.projects import MOST_ENVIRONMENTS, Project, Recipe

PROJECT = r"[^/]+\.(?:cs|fs|vb)proj"
_SOLUTION = r"[^/]+\.slnx?"
_TESTS = re.compile(
    r"""(?i)Include="(?:Microsoft\.NET\.Test\.Sdk|xunit(?:\.v3)?|MSTest|TUnit)"|MSTest\.Sdk|<IsTestProject>true"""
)
_FRAMEWORKS = re.compile(r"<TargetFrameworks?\b[^<>]{0,500}>([^<]{1,500})<")


def projects(files: Files, found: Sequence[Project] = ()) -> list[Project]:
    return _projects(files, each_alone=False)


def fallbacks(files: Files) -> list[Job]:
    """A solution may hold projects that build only on Windows, and a test may be built for an older runtime."""
    return as_jobs("its test projects, each on the newest runtime", _projects(files, each_alone=True))


def _projects(files: Files, *, each_alone: bool) -> list[Project]:
    def recipe(here: Files) -> Recipe:
        return _recipe(here, each_alone=each_alone)

    found = outermost("dotnet", files, rf"{_SOLUTION}|global\.json", recipe)
    covered = {posixpath.join(each.folder, path) for each in found for path in _tested(files.under(each.folder))}
    return found if covered.issuperset(_tested(files)) else [Project("", "dotnet", recipe(files))]


def _recipe(files: Files, *, each_alone: bool) -> Recipe:
    tested, solutions = _tested(files), files.matching(_SOLUTION)
    # With this runner, the SDK takes no bare path.
    named = dig(files.json("global.json"), "test", "runner") == "Microsoft.Testing.Platform"
    frameworks = {path: _frameworks(files, path) for path in tested}
    if tested and len(solutions) == 1 and not each_alone and all(len(each) < 2 for each in frameworks.values()):
        solution = _path(solutions[0])
        return Recipe(f"dotnet restore {solution}", {"test": f"dotnet test {'--solution ' * named}{solution}"})
    commands = []
    for path in tested[:MOST_ENVIRONMENTS]:
        # The runtimes of its other frameworks are seldom installed.
        newest = _newest(frameworks[path]) if len(frameworks[path]) > 1 else 0
        command = f"dotnet test {'--project ' * named}{_path(path)}" + f" --framework net{newest}.0" * bool(newest)
        commands.append("DOTNET_ROLL_FORWARD=Major " * each_alone + command)
    setup = " && ".join(f"dotnet restore {_path(path)}" for path in tested[:MOST_ENVIRONMENTS])
    return Recipe(setup, numbered("test", commands))


def _path(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith(("-", "@")) else path)


def _tested(files: Files) -> list[str]:
    """The test projects. Shared settings often bring the framework, so a name is enough."""
    return [
        path
        for path in files.matching(PROJECT_FOLDER + PROJECT)
        if (_TESTS.search(text := files.text(path)) or re.search(r"(?:Tests?|Specs)\.\w+$", path))
        and "<IsTestProject>false" not in text
    ]


def _frameworks(files: Files, project: str) -> set[str]:
    """From the project, or else from the nearest shared settings above it."""
    parts = project.split("/")[:-1]
    shared = ["/".join([*parts[:depth], "Directory.Build.props"]) for depth in range(len(parts), -1, -1)]
    lists = next(filter(None, (_FRAMEWORKS.findall(files.text(path)) for path in (project, *shared))), [])
    return {name.strip() for each in lists for name in each.split(";") if name.strip()}


def _newest(frameworks: set[str]) -> int:
    return max((int(found[1]) for each in frameworks if (found := re.fullmatch(r"net(\d\d?)\.0", each))), default=0)


def versions(files: Files) -> list[Wanted]:
    found, wanted = projects(files), []
    for folder in dict.fromkeys(["", *(project.folder for project in found)]):
        source = posixpath.join(folder, "global.json")
        # The file may have comments, which a JSON parser refuses.
        text = re.sub(r"(?m)^[ \t]*+//.*", "", files.text(source))
        if pin := re.search(r'"version"\s*+:\s*+"((\d{1,3})\.(\d{1,3})\.(\d)\d\d)[^"]*+"', text):
            policy = re.search(r'"rollForward"\s*+:\s*+"(?:latest)?(\w++)"', text)
            wanted.append(Wanted("dotnet", _range(pin, policy[1].lower() if policy else "patch"), source, pinned=True))
    if tested := _tested(files):
        newest, source = max((_newest(_frameworks(files, path)), path) for path in tested)
        wanted.append(Wanted("dotnet", f"{newest}.0" if newest else "*", source))
    return wanted


def _range(pin: re.Match[str], policy: str) -> str:
    """The SDKs that a rollForward policy accepts. The hundreds of the last number are the feature band."""
    version, major, minor, band = pin[1], int(pin[2]), int(pin[3]), int(pin[4])
    below = {"patch": f"{major}.{minor}.{band + 1}00", "feature": f"{major}.{minor + 1}", "minor": f"{major + 1}"}
    if policy in below:
        return f">={version},<{below[policy]}"
    return f">={version}" if policy == "major" else version


def formatters(files: Files) -> list[str]:
    """Only whitespace, which needs no build, and only where the repository has said how it wants it."""
    if not (files.has(".editorconfig") and _tested(files)):
        return []
    return [on_own_files("command -v dotnet", "*.cs", "dotnet format whitespace --folder --include")]
