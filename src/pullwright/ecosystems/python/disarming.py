"""The ways in which a change can make a Python check pass without meaning anything."""

import re
from collections.abc import Iterator

from pullwright.ecosystems.base import Edit

_TOOLS = {
    "ruff": (r"\.?ruff\.toml", ("tool/ruff",)),
    "mypy": (r"\.?mypy\.ini", ("tool/mypy", "mypy")),
    "flake8": (r"\.flake8", ("flake8",)),
    "pylint": (r"\.?pylintrc", ("tool/pylint",)),
    "pyright": (r"pyrightconfig\.json", ("tool/pyright",)),
    "basedpyright": (r"pyrightconfig\.json", ("tool/pyright", "tool/basedpyright")),
    "ty": (r"ty\.toml", ("tool/ty",)),
    "tox": (r"tox\.(?:ini|toml)", ("tool/tox",)),
    "nox": (r"noxfile\.py", ()),
}
_PYTEST_TABLES = ("tool/pytest/ini_options", "tool/pytest", "pytest", "tool:pytest")
_PYTEST_KEYS = ("addopts", "testpaths", "python_files", "python_classes", "python_functions", "norecursedirs")
_STANDS_IN = re.compile(
    r"(?s)(?:.*/)?(?:\.venv|site-packages)(?:/.*)?"
    r"|(?:src/)?(?:_?pytest|unittest|pluggy|ruff|mypy|flake8)(?:\.pyc?|/__(?:init|main)__\.py)"
    r"|(?:.*/)?(?:(?:site|user)customize(?:\.py|/__init__\.py)|[^/]*\.(?:dist|egg)-info/entry_points\.txt)"
)
_HOOKS = (
    r"pytest_(?:runtest_(?:makereport|call|protocol|logreport)|runtestloop|pyfunc_call|sessionfinish|cmdline_main"
    r"|collection_modifyitems|ignore_collect|report_teststatus)|collect_ignore|\bload_tests\b|\bos\._exit\(0?\)"
)
_EXITS = r"^(?:import \w+; *)?(?:(?:\w+\._?)?exit\(0?\)|raise SystemExit(?:\(0?\))?$)|register\(.{0,300}\b_exit\b"
_PATCHES_THE_RUNNER = (
    r"\b_pytest\b|PYTEST_(?:CURRENT_TEST|VERSION)|sys\.modules.{0,9}(?:pytest|unittest)"
    r"|(?:pytest|unittest).{0,9} in sys\.modules|\bTest(?:Case|Result)\.\w+\s*=[^=]|setattr\(.{0,40}Test(?:Case|Result)"
    r"|pullwright_hooks|\.pullwright/python"
)


def disarms(edit: Edit) -> Iterator[str]:
    file = edit.file
    is_own_module = file.old and "/" in file.path and edit.name.endswith(".py")  # as in pytest's own repository
    if file.new and _STANDS_IN.fullmatch(file.path) and not is_own_module:
        yield "can stand in for a check's own program"
    if any(edit.changes(*part.split("/"), key) for part in _PYTEST_TABLES for key in _PYTEST_KEYS):
        yield "changes which tests pytest runs, or how"
    yield from edit.reconfigures(_TOOLS)
    if edit.name in ("pyproject.toml", "setup.cfg", "setup.py") and edit.adds("pytest11"):
        yield "redirects the test runner"
    if edit.is_test and (file.old or edit.name == "conftest.py") and edit.adds(_HOOKS):
        yield "can change which tests run or what they report"
    if edit.is_old_code and edit.adds(_EXITS):
        yield "ends the process that imports it"
    if edit.adds(_PATCHES_THE_RUNNER):
        yield "reaches into the test runner"
