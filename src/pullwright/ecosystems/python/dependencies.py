"""What a Python project declares that its tests need. Its files are read, never run."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from pullwright.core.repository.files import Files, Table, dig, items, strings, table

TEST_NAMES = ("test", "tests", "testing")
DEV_NAMES = ("dev", "develop", "development")
_RUNTIME_FILES = ("requirements.txt", "requirements/base.txt", "requirements/common.txt", "requirements/main.txt")
_ASIDE = re.compile(r"(?i)doc|release|publish|bench|gpu|cuda|win|mac|min|old")
_FILE_FORMS = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "requirements.{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "requirements/{}.txt",
    "requirements/requirements-{}.txt",
    "{}/requirements.txt",
)
# A name, extras, a version and a marker. An option or a path is none of these.
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(?:\[([\w ,.-]*)\] *)?(?:[<>=!~(;@][ -~]*)?", re.ASCII)
_FOLDER = re.compile(r"(?:(?:-e|--editable)[ =]*|[\w.-]+ *@ *)?(?:file:)?(\.[\w./@-]*|[\w-]+/[\w./@-]*)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(?:\{toxinidir\}/)?(\S+)")


@dataclass
class Dependencies:
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)  # declared where no installer looks
    own: list[str] = field(default_factory=list)  # what installing the project with its extras brings
    names: set[str] = field(default_factory=set)  # of all that is sure to be installed


def _extras(files: Files) -> Table:
    pyproject, config, setup = files.toml("pyproject.toml"), files.ini("setup.cfg"), setup_arguments(files)
    return {
        **table(setup, "extras_require"),
        **table(config, "options.extras_require"),
        **table(pyproject, "tool", "setuptools", "dynamic", "optional-dependencies"),
        **table(pyproject, "tool", "poetry", "extras"),
        **table(pyproject, "project", "optional-dependencies"),
    }


def dependencies(files: Files) -> Dependencies:
    pyproject, config, setup = files.toml("pyproject.toml"), files.ini("setup.cfg"), setup_arguments(files)
    extras, groups = _extras(files), table(pyproject, "dependency-groups")

    found = Dependencies()
    for names in (TEST_NAMES, DEV_NAMES):
        found.extras = [name for name in names if name in extras]
        found.groups = [name for name in names if name in groups]
        if not (found.extras or found.groups):
            found.files = [path for name in names for form in _FILE_FORMS if files.has(path := form.format(name))]
        if found.extras or found.groups or found.files:
            break
    else:
        # A group of any name that holds the runner, or else a requirements.txt that does.
        found.groups = [name for name in groups if "pytest" in names_of(strings(groups, name))][:1]
        if strings(pyproject, "project", "dependencies") and not found.groups and _is_for_development(files):
            found.files.append("requirements.txt")
        _add_from_tools(found, files, extras)
        found.loose += strings(setup, "tests_require") + strings(config, "options", "tests_require")
    # Beside declared dependencies, requirements.txt is an export, and often a stale one.
    if not (runtime := strings(pyproject, "project", "dependencies")):
        found.files = [*filter(files.has, _RUNTIME_FILES)][:1] + found.files
    runtime += strings(setup, "install_requires") + strings(config, "options", "install_requires")

    project = normal(str(dig(pyproject, "project", "name")))
    found.loose = _requirements(found.loose)
    found.own = _requirements(runtime) + _with_extras(extras, found.extras, project)
    grouped = group_requirements(pyproject, found.groups)
    found.names = names_of(found.own + found.loose + grouped + _in_files(files, found.files))
    return found


def everything(files: Files) -> Dependencies:
    """Tests of an optional feature need its extra, and some need the tools of another group."""
    found = dependencies(files)
    found.extras = [name for name in _extras(files) if not _ASIDE.search(name)]
    groups = table(files.toml("pyproject.toml"), "dependency-groups")
    found.groups = [name for name in groups if not _ASIDE.search(name)]
    development = (form.format(name) for name in (*TEST_NAMES, *DEV_NAMES) for form in _FILE_FORMS)
    found.files = list(dict.fromkeys([*found.files, *filter(files.has, development)]))
    return found


def _is_for_development(files: Files) -> bool:
    installs_project = re.search(r"(?m)^(?:-e|--editable) *\.", files.text("requirements.txt"))
    return bool(installs_project) or "pytest" in names_of(_in_files(files, ["requirements.txt"]))


def declared(files: Files) -> tuple[str, set[str], set[str]]:
    """The project's name, and the names and the folders of all that it may depend on, in any extra or group."""
    pyproject, config, setup = files.toml("pyproject.toml"), files.ini("setup.cfg"), setup_arguments(files)
    project, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    uv = table(pyproject, "tool", "uv")
    lists = [project.get("dependencies"), uv.get("dev-dependencies"), setup.get("install_requires")]
    lists += [setup.get("tests_require"), dig(config, "options", "install_requires")]
    lists += map(files.text, files.matching(r"(?:tests?/)?[^/]*requirements[^/]*\.txt|requirements/[^/]*\.txt"))
    for each in (
        table(project, "optional-dependencies"),
        table(pyproject, "dependency-groups"),
        table(setup, "extras_require"),
        table(config, "options.extras_require"),
    ):
        lists += each.values()
    lines = [line for each in lists for line in strings(each)]
    rules = table(uv, "sources") | table(poetry, "dependencies") | table(poetry, "dev-dependencies")
    for group in table(poetry, "group").values():
        rules |= table(group, "dependencies")
    names = {normal(match[0]) for line in (*lines, *rules) if (match := re.match(r"\w[\w.-]*", line))}
    folders = {path for rule in rules.values() if isinstance(path := dig(rule, "path"), str)}
    folders |= {match[1] for match in map(_FOLDER.match, lines) if match}
    name = project.get("name") or poetry.get("name") or dig(config, "metadata", "name") or setup.get("name")
    return normal(str(name or "")), names, folders


def names_of(requirements: Iterable[str]) -> set[str]:
    """One with a marker is left out, since it may not be installed."""
    return {normal(match[1]) for each in requirements if ";" not in each and (match := _REQUIREMENT.fullmatch(each))}


def group_requirements(pyproject: Table, chosen: list[str]) -> list[str]:
    groups, queue, found = table(pyproject, "dependency-groups"), list(chosen), []
    for name in queue:
        if entries := items(groups.pop(name, None)):
            found += strings(entries)
            queue += strings([dig(entry, "include-group") for entry in entries])
    return found


def _with_extras(extras: Table, chosen: list[str], project: str) -> list[str]:
    left, queue, found = dict(extras), list(chosen), []
    for name in queue:
        for requirement in _requirements(strings(left.pop(name, None))):
            match = _REQUIREMENT.fullmatch(requirement)
            if match and normal(match[1]) == project:
                queue += (match[2] or "").replace(",", " ").split()
            else:
                found.append(requirement)
    return found


def _in_files(files: Files, paths: list[str]) -> list[str]:
    left, queue, found = set(files.contents), list(paths), []
    for path in queue:
        if path in left:
            left.remove(path)
            lines = strings(files.text(path))
            found += _requirements(lines)
            included = [match[1] for match in map(_INCLUDE.match, lines) if match]
            queue += [posixpath.normpath(posixpath.join(posixpath.dirname(path), each)) for each in included]
    return found


def _add_from_tools(found: Dependencies, files: Files, extras: Table) -> None:
    tool = table(files.toml("pyproject.toml"), "tool")
    tox = table(files.ini("tox.ini"), "testenv") or table(tool, "tox", "env_run_base")
    hatch = table(tool, "hatch", "envs", "test") or table(tool, "hatch", "envs", "default")
    lines = strings(tox, "deps") + strings(hatch, "dependencies") + strings(tool, "uv", "dev-dependencies")
    for name in (*TEST_NAMES, *DEV_NAMES):
        lines += strings(tool, "pdm", "dev-dependencies", name)
    for section in ("packages", "dev-packages"):
        for name, version in table(files.toml("Pipfile"), section).items():
            if isinstance(version := dig(version, "version") or version, str):
                lines.append(name if version == "*" else name + version)
    # tox's conditional lines (`py38: mock`) are no requirements, and its substitutions mean nothing to pip.
    found.loose += [line for line in lines if "{" not in line]
    found.files += [match[1] for match in map(_INCLUDE.match, lines) if match and files.has(match[1])]
    wanted = ",".join(strings(tox, "extras") + strings(hatch, "features")).split(",")
    found.extras += [name for name in map(str.strip, wanted) if name in extras and re.fullmatch(r"\w[\w.-]*", name)]


def _requirements(lines: Iterable[str]) -> list[str]:
    bare = (re.split(r"\s(?:#|\\|--hash)", line)[0].strip() for line in lines)
    return list(dict.fromkeys(filter(_REQUIREMENT.fullmatch, bare)))


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _is_setup(function: ast.expr) -> bool:
    return getattr(function, "id", getattr(function, "attr", "")) == "setup"


def setup_arguments(files: Files) -> Table:
    """The keyword arguments in setup.py, as far as they are written out or assigned to a name."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(files.text("setup.py"))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    assigned = {each.id: node.value for node in assignments for each in node.targets if isinstance(each, ast.Name)}
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    # Other calls, such as Extension(), take a name too.
    calls = (node for node in nodes if isinstance(node, ast.Call) and _is_setup(node.func))
    given |= {keyword.arg: keyword.value for call in calls for keyword in call.keywords}
    wanted = ("name", "install_requires", "extras_require", "tests_require", "python_requires")
    return {name: _literal(given.get(name), assigned, 2) for name in wanted}


def _literal(node: ast.expr | None, assigned: Mapping[str, ast.expr], depth: int) -> object:
    """`depth` is 2 where a dict may stand, 1 where a list may, and 0 where only a constant may."""
    value = partial(_literal, assigned=assigned)
    match assigned.get(node.id) if isinstance(node, ast.Name) else node:
        case ast.Constant(value=constant):
            return constant
        case ast.List(elts=elements) | ast.Tuple(elts=elements) if depth:
            return [value(element, depth=0) for element in elements[:200]]
        case ast.Dict(keys=keys, values=values) if depth == 2:
            return {value(key, depth=0): value(item, depth=1) for key, item in zip(keys[:200], values, strict=False)}
        case ast.Call(func=ast.Name(id="dict"), keywords=keywords) if depth == 2:
            return {keyword.arg: value(keyword.value, depth=1) for keyword in keywords[:200]}
    return None
