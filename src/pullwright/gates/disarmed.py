"""Finds changes to the checks themselves: what they run, how they are configured, and what stands in for them."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Mapping

from pullwright.core.evidence import Weakening
from pullwright.core.repo_config import FILE_NAME, Check
from pullwright.core.text import printable
from pullwright.gates.commands import command_lines, executed, make_rules, npm_scripts, runs_tests
from pullwright.gates.sides import Sides, is_docs
from pullwright.gates.weakened import excerpt
from pullwright.repo.change import Change, ChangedFile
from pullwright.repo.files import Files, dig, table

# For each tool, as a command names it: the files that are its configuration, and its parts of shared files.
_TOOLS: dict[str, tuple[str, tuple[str, ...]]] = {
    "ruff": (r"\.?ruff\.toml", ("tool/ruff",)),
    "mypy": (r"\.?mypy\.ini", ("tool/mypy", "mypy")),
    "flake8": (r"\.flake8", ("flake8",)),
    "pylint": (r"\.?pylintrc", ("tool/pylint",)),
    "tox": (r"tox\.(?:ini|toml)", ("tool/tox",)),
    "nox": (r"noxfile\.py", ()),
    "jest": (r"jest\.(?:config|setup)\.\w+", ("jest",)),
    "vitest": (r"vitest\.(?:config|workspace|setup)\.\w+", ()),
    "mocha": (r"\.mocharc\.\w+|mocha\.opts", ("mocha",)),
    "ava": (r"ava\.config\.\w+", ("ava",)),
    "eslint": (r"\.eslintrc(?:\.\w+)?|\.eslintignore|eslint\.config\.\w+", ("eslintConfig", "eslintIgnore")),
    "xo": (r"\.?xo[.-]config(?:\.\w+)?", ("xo",)),
    "tsc": (r"tsconfig\.json", ()),
    "golangci-lint": (r"\.golangci\.\w+", ()),
    "just": (r"[Jj]ustfile", ()),
}
_PYTEST_TABLES = ("tool/pytest/ini_options", "tool/pytest", "pytest", "tool:pytest")
_PYTEST_KEYS = ("addopts", "testpaths", "python_files", "python_classes", "python_functions", "norecursedirs")
_STANDS_IN = re.compile(
    r"(?s)(?:.*/)?(?:\.venv|node_modules|site-packages)(?:/.*)?"
    r"|(?:src/)?(?:_?pytest|unittest|pluggy|ruff|mypy|flake8)(?:\.pyc?|/__(?:init|main)__\.py)"
    r"|(?:.*/)?(?:(?:site|user)customize(?:\.py|/__init__\.py)|[^/]*\.(?:dist|egg)-info/entry_points\.txt)"
)
_REDIRECTS = re.compile(
    r"script-shell|node-options|\brunner\s*=|rustc-wrapper|\b(?:harness|test|autotests)\s*=\s*false|pytest11"
)
_HOOKS = re.compile(
    r"pytest_(?:runtest_(?:makereport|call|protocol|logreport)|runtestloop|pyfunc_call|sessionfinish|cmdline_main"
    r"|collection_modifyitems|ignore_collect|report_teststatus)|collect_ignore|\bload_tests\b|\bfunc TestMain\b"
    r"|\b(?:os\._exit|process\.(?:exit|reallyExit))\(0?\)|process\.exitCode\s*=\s*0"
    r"|^\s*exit 0|\|\|\s*(?:true|:|exit 0)\s*$"
)
_EXITS = re.compile(
    r"^(?:import \w+; *)?(?:(?:\w+\._?)?exit\(0?\)|raise SystemExit(?:\(0?\))?$)|register\(.{0,300}\b_exit\b"
)
_PATCHES_THE_RUNNER = re.compile(
    r"\b_pytest\b|PYTEST_(?:CURRENT_TEST|VERSION)|JEST_WORKER_ID|NODE_TEST_CONTEXT|sys\.modules.{0,9}(?:pytest|unittest)"
    r"|(?:pytest|unittest).{0,9} in sys\.modules|\b(?:Test(?:Case|Result)|assert(?:\.strict)?)\.\w+\s*=[^=]"
    r"|setattr\(.{0,40}Test(?:Case|Result)"
)


def disarmed(change: Change, sides: Sides, checks: Mapping[str, Check], base: Files) -> list[Weakening]:
    commands = " ".join(check.run for check in checks.values())
    reached = "\n".join(line for check in checks.values() for line in command_lines(check, base))
    # What a test check runs may be the code under test; what a linter runs is the linter.
    scripts = {
        path
        for name, check in checks.items()
        for path in executed(check, base)
        if not runs_tests(name, check) or re.search(r"(?:run|ci|lint)[^/]{0,255}sh$", path)
    }
    found = []
    for file in change.files:
        how = next(_ways(file, sides, commands, reached), None)
        if not how and file.old and file.old.path in scripts and not sides.is_test(file.path):
            how = "changes a script that a check runs"
        if how:
            old, new = _differing(file)
            found.append(Weakening(test=printable(file.path), how=how, old=excerpt(old), new=excerpt(new)))
    return found


def _ways(file: ChangedFile, sides: Sides, commands: str, reached: str) -> Iterator[str]:
    name = posixpath.basename(file.path)
    old, new = _settings(name, file.old_text), _settings(name, file.new_text)

    def changed(*keys: str) -> bool:
        return bool(dig(old, *keys) != dig(new, *keys))

    if file.new and _STANDS_IN.fullmatch(file.path) and not (file.old and "/" in file.path and name.endswith(".py")):
        yield "can stand in for a check's own program"
    if file.path == FILE_NAME and any(changed("checks", check) for check in table(old, "checks")):
        yield "changes or removes a check"
    if any(changed(*part.split("/"), key) for part in _PYTEST_TABLES for key in _PYTEST_KEYS):
        yield "changes which tests pytest runs, or how"
    for tool, (own_files, parts) in _TOOLS.items():
        if re.search(rf"\b{tool}\b", reached) and (
            re.fullmatch(own_files, name) or any(changed(*each.split("/")) for each in parts)
        ):
            yield f"changes the settings of {tool}"
    if name == "package.json" and file.old:
        scripts = table(old, "scripts") | table(new, "scripts")
        if any(changed("scripts", script) for script in npm_scripts(commands, scripts)):
            yield "changes a script that a check runs"
    is_makefile = name in ("Makefile", "makefile", "GNUmakefile")
    if is_makefile and make_rules(commands, file.old_text) != make_rules(commands, file.new_text):
        yield "changes a rule that a check runs"
    if is_docs(file.path):
        return
    added = file.added_lines
    if name in (".npmrc", "config.toml", "config", "Cargo.toml", "pyproject.toml", "setup.cfg", "setup.py"):
        yield from ("redirects the test runner" for line in added if _REDIRECTS.search(line))
    if sides.is_test(file.path) and (file.old or name == "conftest.py" or name.endswith("_test.go")):
        yield from ("can change which tests run or what they report" for line in added if _HOOKS.search(line))
    if file.old and not sides.is_test(file.path):
        yield from ("ends the process that imports it" for line in added if _EXITS.search(line))
    yield from ("reaches into the test runner" for line in added if _PATCHES_THE_RUNNER.search(line))


def _settings(name: str, text: str) -> dict[str, object]:
    files = Files(frozenset([name]), {name: text.encode()})
    read = {"toml": files.toml, "ini": files.ini, "cfg": files.ini}.get(name.rpartition(".")[2])
    return files.json(name) if name == "package.json" else read(name) if read else {}


def _differing(file: ChangedFile) -> tuple[str, str]:
    lines = list(difflib.unified_diff(file.old_text.splitlines()[:5000], file.new_text.splitlines()[:5000], n=1))[2:]
    old, new = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "-+")
    return old, new
