"""A Python project: an environment in `.venv` with the project installed editable, and pytest."""

import re
import shlex
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files, Table, dig, strings, table
from pullwright.ecosystems.projects import Recipe
from pullwright.ecosystems.python.dependencies import (
    TEST_NAMES,
    Dependencies,
    dependencies,
    group_requirements,
    names_of,
)

_HAS_PYTEST = "python3 -m pytest --version >/dev/null 2>&1"
_HAS_UV = "command -v uv >/dev/null"
# The sandbox has put the right Python first on the PATH. Left to itself, uv might choose or fetch another.
_UV_VENV = 'uv venv -q --seed --allow-existing --python "$(command -v python3)" .venv'
_ENVIRONMENT = f"if {_HAS_UV} && {_UV_VENV}; then pip='uv pip'; else python3 -m venv .venv && pip=.venv/bin/pip; fi"
UV_ENVIRONMENT = f"if {_HAS_UV}; then {_UV_VENV}; else python3 -m venv .venv && .venv/bin/pip install -q uv; fi"
_RUN_TESTS = ("runtests.py", "run_tests.py", "tests/runtests.py")
_SOURCE = r"(?!\.|docs?/|node_modules/|vendor/).*\.py"
_PYTEST_NAME = r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py"
_OTHER_TEST_NAME = r"(?:.*/)?(?:tests?|test[A-Z0-9][^/]*|tests_[^/]*|[^/]*_tests)\.py|tests?/[^/_][^/]*\.py"
# Options that stop pytest when their plugin is missing.
_PLUGINS = {"pytest-cov": r"--cov\b", "pytest-xdist": r"(?<!\S)(?:-n|--numprocesses)", "pytest-timeout": r"--timeout\b"}


def has_manifest(files: Files) -> bool:
    needs = dependencies(files)
    return is_package(files) or bool(needs.files or needs.groups or needs.loose or pytest_settings(files))


def is_package(files: Files) -> bool:
    pyproject = files.toml("pyproject.toml")
    named = dig(pyproject, "project", "name") or dig(files.ini("setup.cfg"), "metadata", "name")
    return bool(named or dig(pyproject, "tool", "poetry") or dig(pyproject, "tool", "flit")) or files.has("setup.py")


def is_buildable(files: Files) -> bool:
    """With no build system it may be an application, whose layout setuptools refuses."""
    return is_package(files) and ("build-system" in files.toml("pyproject.toml") or files.has("setup.py"))


def has_source(files: Files) -> bool:
    return bool(files.matching(_SOURCE))


def has_tests(files: Files) -> bool:
    return bool(files.matching(rf"(?={_SOURCE}\Z)(?:{_PYTEST_NAME}|{_OTHER_TEST_NAME})"))


def installer(files: Files) -> str:
    pyproject = files.toml("pyproject.toml")
    uv = table(pyproject, "tool", "uv")
    if "workspace" in uv or ("project" in pyproject and (files.has("uv.lock") or "sources" in uv)):
        return "uv"
    poetry = dig(pyproject, "tool", "poetry") or (files.has("poetry.lock") and "project" in pyproject)
    return "poetry" if poetry else "pip"


def recipe(
    files: Files,
    local: Sequence[str] = (),
    members: Mapping[str, Files] | None = None,
    needs: Dependencies | None = None,
) -> Recipe:
    """`local` are the repository's other packages that it needs. The tests of `members` run in its environment."""
    needs, members = needs or dependencies(files), members or {}
    settings = map(pytest_settings, (files, *members.values()))
    options = " ".join(line for each in settings for line in strings(each, "addopts"))
    tools = ["pytest", *(plugin for plugin, option in _PLUGINS.items() if re.search(option, options))]

    tool = installer(files)
    _add_members(needs, files, members)
    if tool == "uv":
        setup, installed = _with_uv(files, needs, tools)
    elif tool == "poetry":
        setup, installed = _with_poetry(files, needs, tools)
    else:
        setup, installed = _with_pip(files, needs, tools, local), needs.names
    if local:
        # An installer copies a path dependency unless told otherwise, and a copy would not follow the change.
        pip = "$(command -v uv >/dev/null && echo uv) pip" if tool == "uv" else "$pip"
        setup += f" && {pip} install --no-deps {shlex.join(_flags('-e', local))}"
    if not has_source(files):
        return Recipe(setup if is_package(files) or members else "")
    test = _test(files, installed)
    if not (has_manifest(files) or members) and "pytest" in test:
        return _without_dependencies(files, setup, test)
    return Recipe(setup, {"test": test, **_linters(files, installed)})


def member_checks(files: Files, root: Files) -> dict[str, str]:
    """For a member of a workspace, whose environment is the root's."""
    installed = dependencies(files).names | dependencies(root).names
    return {"test": _test(files, installed), **_linters(files, installed)}


def _add_members(needs: Dependencies, files: Files, members: Mapping[str, Files]) -> None:
    for folder, member in members.items():
        each = dependencies(member)
        if "workspace" in table(files.toml("pyproject.toml"), "tool", "uv"):
            needs.extras = list(dict.fromkeys(needs.extras + each.extras))
            needs.groups = list(dict.fromkeys(needs.groups + each.groups))
        elif installer(files) == "pip":
            needs.loose += each.own + each.loose + group_requirements(member.toml("pyproject.toml"), each.groups)
            needs.files += [f"{folder}/{path}" for path in each.files]


def _without_dependencies(files: Files, setup: str, test: str) -> Recipe:
    """Such a project can be tested where no registry can be reached."""
    folder = next((f" -s {name}" for name in ("tests", "test") if files.matching(rf"{name}/test[^/]*\.py")), "")
    pytest, fallback = test.replace("python", "python3", 1), f"python3 -m unittest discover -v{folder}"
    return Recipe(f"{setup} || rm -rf .venv", {"test": f"if {_HAS_PYTEST}; then {pytest}; else {fallback}; fi"})


def _with_pip(files: Files, needs: Dependencies, tools: list[str], local: Sequence[str] = ()) -> str:
    def install(*arguments: str) -> str:
        return f"$pip install {shlex.join(arguments)}"

    steps = [_ENVIRONMENT]
    if needs.groups:
        steps.append(install("pip>=25.1"))  # the first with --group
    if local:  # First and together, or pip would fetch a stranger's packages of the same names.
        steps.append(install(*_flags("-e", local)))
    # One call a file: hashes in one would be demanded of everything beside it.
    steps += [install("-r", path) for path in dict.fromkeys(needs.files)]
    rest = [*_flags("--group", needs.groups), *dict.fromkeys(needs.loose + tools)]
    editable = install("-e", f".[{','.join(needs.extras)}]" if needs.extras else ".", *rest)
    if not is_package(files):
        steps.append(install(*rest))
    elif is_buildable(files):
        steps.append(editable)
    else:
        steps.append(f"({editable} || {install(*needs.own, *rest)})")
    return " && ".join(steps)


def _with_uv(files: Files, needs: Dependencies, tools: list[str]) -> tuple[str, set[str]]:
    pyproject = files.toml("pyproject.toml")
    uv = table(pyproject, "tool", "uv")
    # uv installs the dev group unasked, so pip must too.
    if "dev" in table(pyproject, "dependency-groups") and "default-groups" not in uv:
        needs.groups = list(dict.fromkeys([*needs.groups, "dev"]))
    installed = needs.names | names_of(group_requirements(pyproject, needs.groups))
    options = ["--all-packages"] * ("workspace" in uv) + _flags("--extra", needs.extras)
    frozen = ["--frozen"] * files.has("uv.lock")
    command = shlex.join(["uv", "sync", *frozen, "--inexact", *options, *_flags("--group", needs.groups)])
    steps = [f'UV_PYTHON="$(command -v python3)" {command}']
    if not frozen:
        steps.append("rm -f uv.lock")
    missing = [*_flags("-r", needs.files), *needs.loose, *(tool for tool in tools if tool not in installed)]
    unpackaged = "project" in pyproject and "build-system" not in pyproject and not uv.get("package")
    if unpackaged and files.matching(r"src/[^/]+/__init__\.py"):
        missing += ["-e", "."]
    if missing:
        steps.append(shlex.join(["uv", "pip", "install", *missing]))
    sync = " && ".join(steps)
    if "workspace" in uv or "sources" in uv:
        # pip cannot read these, and would fetch a stranger's package of the same name.
        return f"({_HAS_UV} || (python3 -m venv .venv && .venv/bin/pip install uv)) && {sync}", installed
    plain = _with_pip(files, needs, tools).replace(_ENVIRONMENT, "python3 -m venv .venv").replace("$pip ", "pip ")
    return f"if {_HAS_UV}; then {sync}; else {plain}; fi", installed


def _with_poetry(files: Files, needs: Dependencies, tools: list[str]) -> tuple[str, set[str]]:
    pyproject = files.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    groups = table(poetry, "group")
    optional = [name for name in groups if dig(groups, name, "optional")]
    wanted = [name for name in TEST_NAMES if name in groups] or ["dev"]
    declared = {**table(poetry, "dependencies"), **table(poetry, "dev-dependencies")}
    for name in groups:
        declared |= table(groups, name, "dependencies") if name in wanted or name not in optional else {}
    certain = [name for name, rule in declared.items() if isinstance(rule, str) or set(table(rule)) == {"version"}]
    installed = names_of(certain + needs.own + group_requirements(pyproject, needs.groups))

    options = _flags("--with", [name for name in wanted if name in optional]) + _flags("--extras", needs.extras)
    module = re.sub(r"\W", "_", str(poetry.get("name") or dig(pyproject, "project", "name")))
    if "packages" not in poetry and not files.matching(rf"(?i)(?:src/)?{module}(?:/.*)?\.py"):
        options.append("--no-root")
    steps = [
        _ENVIRONMENT,
        # Poetry gets an environment of its own, so that its dependencies do not displace the project's.
        "python3 -m venv ~/.poetry && ~/.poetry/bin/pip install -q poetry",
        f"VIRTUAL_ENV=$PWD/.venv ~/.poetry/bin/poetry {shlex.join(['install', '--no-interaction', *options])}",
    ]
    if not files.has("poetry.lock"):
        steps.append("rm -f poetry.lock")
    if missing := [tool for tool in tools if tool not in installed]:
        steps.append(f"$pip install {shlex.join(missing)}")
    return " && ".join(steps), installed


def _test(files: Files, installed: set[str]) -> str:
    if "django" in files.text("manage.py").lower() and "pytest-django" not in installed:
        return "python manage.py test"
    settings, command = pytest_settings(files), ["python", "-m", "pytest"]
    if not (settings or "pytest-django" in installed or files.matching(r"(?:[^/]+/)?conftest\.py")):
        # Django's tests cannot run without their settings.
        if script := next((each for each in _RUN_TESTS if "django" in files.text(each).lower()), None):
            return f"python {script}"
        if "django" in installed and files.has("tests/settings.py"):
            return "python -m django test --settings=tests.settings"
    # Patterns and not paths, so that a test file which the change adds is found too.
    if "python_files" not in settings and (patterns := _unusual_test_names(files)):
        command += ["-o", f"python_files=test_*.py *_test.py {' '.join(patterns)}"]
    if not is_package(files) and "pythonpath" not in settings and files.matching(r"src/.*\.py"):
        command += ["-o", "pythonpath=src"]
    return shlex.join(command)


def _unusual_test_names(files: Files) -> list[str]:
    """Patterns for the suites that pytest would pass over."""

    def present(pattern: str) -> bool:
        return bool(files.matching(rf"(?={_SOURCE}\Z)(?:{pattern})"))

    anywhere = {"tests.py": "tests", "tests_*.py": "tests_[^/]*", "*_tests.py": "(?!run_|test_)[^/]*_tests"}
    patterns = [glob for glob, name in anywhere.items() if present(rf"(?:.*/)?{name}\.py")]
    # A test.py is as often a scratch script, which does its work when it is imported.
    if re.search(r"unittest|def test", files.text("test.py")):
        patterns.append("test.py")
    if patterns or present(_PYTEST_NAME):
        return patterns
    if present(r".*/test\.py|(?:.*/)?test[A-Z0-9][^/]*\.py"):
        return ["test*.py"]
    return [f"{folder}/*.py" for folder in ("test", "tests") if present(rf"{folder}/(?!_|conftest)[^/]*\.py")]


def _linters(files: Files, installed: set[str]) -> dict[str, str]:
    tool, checks = table(files.toml("pyproject.toml"), "tool"), {}
    if "ruff" in installed and ("ruff" in tool or files.has("ruff.toml", ".ruff.toml")):
        checks["lint"] = "ruff check --no-fix ."
    elif "flake8" in installed and _flake8_settings(files):
        checks["lint"] = " ".join(["flake8", *flake8_exclusions(files)])

    own_file = _section(files, "mypy", "mypy.ini", ".mypy.ini")
    mypy = own_file or table(tool, "mypy") or _section(files, "mypy", "setup.cfg")
    if "mypy" in installed and mypy:
        packages = [path.split("/")[0] for path in files.matching(r"(?!tests?/|docs?/|examples?/)\w+/__init__\.py")]
        targets = ["src"] if files.matching(r"src/.*\.py") else packages or ["."]
        checks["types"] = "mypy" if mypy.keys() & {"files", "packages", "modules"} else shlex.join(["mypy", *targets])
    return checks


def flake8_exclusions(files: Files) -> list[str]:
    """flake8 would walk into .venv, and the option replaces the project's own list."""
    settings = _flake8_settings(files)
    excluded = " ".join(strings(settings, "extend-exclude") + strings(settings, "extend_exclude")).replace(",", " ")
    return ["--extend-exclude", shlex.quote(",".join(dict.fromkeys([".venv", *excluded.split()])))]


def _flake8_settings(files: Files) -> Table:
    in_pyproject = table(files.toml("pyproject.toml"), "tool", "flake8")  # through a plug-in
    return _section(files, "flake8", ".flake8", "setup.cfg", "tox.ini") or in_pyproject


def pytest_settings(files: Files) -> Table:
    pyproject = table(files.toml("pyproject.toml"), "tool", "pytest")
    return (
        table(files.toml("pytest.toml") or files.toml(".pytest.toml"), "pytest")
        or _section(files, "pytest", "pytest.ini", ".pytest.ini")
        or table(pyproject, "ini_options")
        or pyproject
        or _section(files, "pytest", "tox.ini")
        or _section(files, "tool:pytest", "setup.cfg")
    )


def _section(files: Files, name: str, *paths: str) -> Table:
    return next(filter(None, (table(files.ini(path), name) for path in paths)), {})


def _flags(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]
