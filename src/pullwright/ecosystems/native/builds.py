"""Projects that CMake, Meson or Autotools builds. Each is built in its check, so that every tree tests its own code."""

import posixpath
import re
from collections.abc import Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import joined
from pullwright.ecosystems.jobs import Wanted
from pullwright.ecosystems.patterns import PROJECT_FOLDER
from pullwright.ecosystems.projects import MOST_ENVIRONMENTS, Project, Recipe, resolve, stands_alone

# These folders persist between commits, so their names must not collide with a repository's own.
CMAKE_FOLDER, MESON_FOLDER = "cmake-build-checks", "meson-build-checks"
CMAKE_BUILD = f'cmake --build {CMAKE_FOLDER} --parallel "$(nproc)"'
CTEST = f"ctest --test-dir {CMAKE_FOLDER} --output-on-failure"
MESON_TEST = f"meson test -C {MESON_FOLDER} --print-errorlogs"

_DECLARES_TESTS = re.compile(r"(?i)\b(?:enable_testing|add_test|\w{1,20}_discover_tests) ?\(|include ?\( ?CTest\b")
_OPTION = re.compile(r"(?i)\b(?:cmake_dependent_)?option\s*+\(\s*+'?([\w${}-]++)'?([^)]{0,400})")
_FOR_TESTS = re.compile(r"(?i)(?:.*[_-])?(?:build|unit)?test(?:s|ing)?(?:_enabled?)?")
_COSTLY = re.compile(
    r"(?i)fuzz|cuda|bench|perf|cover|valgrind|integration|system|external|extra|disable|skip|no_|install"
)
_VENDORED = re.compile(r"(?i)(?:^|/)(?:deps|extern(?:al)?s?|subprojects|contrib|3rd.?party)/")
_PYTHON_BACKEND = re.compile(r"scikit.build|mesonpy")


def projects(files: Files, found: Sequence[Project]) -> list[Project]:
    """A build below the root counts only if no other project encloses it, which would build it in its own way."""
    folders = sorted(set(map(posixpath.dirname, files.matching(PROJECT_FOLDER + r"(?:CMakeLists\.txt|meson\.build)"))))
    taken: dict[str, list[str]] = {project.folder: [] for project in found if project.tested}
    if "" in folders:
        folders = [""]
    elif "" in taken or files.has("Makefile", "configure.ac"):
        folders = []
    builds = []
    for folder in folders[: MOST_ENVIRONMENTS * 10]:
        if not folder or (stands_alone(folder, taken) and not _VENDORED.search(f"{folder}/")):
            taken[folder] = []
            if commands := tests(files.under(folder)):
                builds.append(Project(folder, "native", Recipe(checks={"test": commands[0]})))
    if not builds and (command := autotools(files)) and "" not in {each.folder for each in found if each.tested}:
        return [Project("", "native", Recipe(checks={"test": command}))]
    return builds[:MOST_ENVIRONMENTS]


def tests(files: Files) -> list[str]:
    """A command for each build system that declares tests here."""
    if _PYTHON_BACKEND.search(files.text("pyproject.toml")):
        return []
    commands = []
    is_project = re.search(r"(?i)\bproject\s*+\(", files.text("CMakeLists.txt"))
    if is_project and _DECLARES_TESTS.search(_joined(files, r"CMakeLists\.txt")):
        commands.append(f"{cmake_configure(_cmake_options(files))} && {CMAKE_BUILD} && {CTEST}")
    if files.has("meson.build") and re.search(r"(?m)^[ \t]*+test ?\(", _joined(files, r"meson\.build")):
        commands.append(f"{meson_setup(_meson_options(files))} && {MESON_TEST}")
    return commands


def autotools(files: Files) -> str:
    if not (files.has("configure.ac") and re.search(r"(?m)^TESTS *+\+?=", _joined(files, r"Makefile\.am"))):
        return ""
    # Without -k, an old failure in one folder would keep the tests of the next from running.
    return "autoreconf --install && ./configure && make check -k"


def cmake_configure(options: Sequence[str]) -> str:
    return joined(["cmake", "-S", ".", "-B", CMAKE_FOLDER, *options])


def meson_setup(options: Sequence[str]) -> str:
    return joined(["meson", "setup", MESON_FOLDER, *options])


def versions(files: Files) -> list[Wanted]:
    wanted = []
    for project in projects(files, ()):
        tool = project.recipe.checks["test"].split()[0]
        if name := {"cmake": "CMakeLists.txt", "meson": "meson.build"}.get(tool):
            path = resolve(project.folder, name)
            oldest = r"(?i)(?:cmake_minimum_required\s*+\(\s*+VERSION|meson_version\s*+:\s*+'>=)\s*+(\d+(?:\.\d+)*)"
            found = re.search(oldest, files.text(path))
            wanted.append(Wanted(tool, f">={found[1]}" if found else "*", path))
    return wanted


def _cmake_options(files: Files) -> list[str]:
    """Many a project builds its tests only when asked."""
    text = _uncommented(files.text("CMakeLists.txt"))
    project = re.search(r"(?i)\bproject\s*+\(\s*+([\w-]+)", text)
    off = (name for name, rest in _OPTION.findall(text) if not rest.rstrip().upper().endswith("ON"))
    names = [name.replace("${PROJECT_NAME}", project[1] if project else "") for name in off]
    return [f"-D{name}=ON" for name in dict.fromkeys(names) if _enables_tests(name)]


def _meson_options(files: Files) -> list[str]:
    text = _uncommented(files.text("meson.options") or files.text("meson_options.txt"))
    return [
        f"-D{name}={'enabled' if 'feature' in rest else 'true'}"
        for name, rest in _OPTION.findall(text)
        if _enables_tests(name) and re.search(r"value\s*+:\s*+(?:false|'disabled')", rest)
    ]


def _enables_tests(name: str) -> bool:
    return bool(len(name) < 100 and "$" not in name and _FOR_TESTS.fullmatch(name) and not _COSTLY.search(name))


def _joined(files: Files, name: str) -> str:
    paths = (path for path in files.matching(PROJECT_FOLDER + name) if not _VENDORED.search(path))
    return _uncommented("\n".join(map(files.text, paths)))


def _uncommented(text: str) -> str:
    return re.sub(r"#.*", "", text)
