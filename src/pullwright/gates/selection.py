"""The part of a slow suite that is worth running on the other trees: what the change touches or does not pass.

In any doubt there is no selection, and the whole suite runs.
"""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Sequence

from pullwright.core.record import Record
from pullwright.core.repo_config import Check
from pullwright.gates.additions import only_adds_tests
from pullwright.gates.outcome import Outcome
from pullwright.gates.reports import TestReport
from pullwright.repo.change import ChangedFile
from pullwright.repo.files import Files, table

WORTH_IT_FROM = 4  # seconds; a quicker suite runs whole, which shows a little more

_SCRIPT_CALL = re.compile(
    r"(?:npx (?:-\S++ )*(?=\S+@\S)\S++(?: yarn)?|npm|pnpm|yarn)(?: -s| --silent)?(?: run)? ([\w:.-]+)"
)
_TAKES_FILES = re.compile(r"((?:\w+=\S* )*(?:npx )?(?:jest|vitest(?: run)?|mocha|node(?: --\S+)*? --test))(?: (.*))?")
_TAKES_A_VALUE = re.compile(
    r"-[crRtu]|--(?:config|require|reporter|timeout|ui|env|environment|import|loader|root|dir|pool)"
)
_SWITCH = re.compile(
    r"--[\w.-]+=.*|--no-[\w-]+|-i|--(?:ci|run|runInBand|verbose|silent|exit|forceExit|recursive|check-leaks|globals|passWithNoTests)"
)
_TEST_MODULE = re.compile(
    r"(?:.*/)?(?:(?:[^/]*[._-](?:test|spec)|test[._-][^/]*)\.[cm]?[jt]sx?|[^/]*_test\.go|test_[^/]*\.py|[^/]*_test\.py)"
)
# What one test does to a module or a class, it does to every test that runs after it.
_PATCHES = re.compile(r"^\s*(?!(?:self|cls|this)\b)\w+(?:\.\w+)+\s*=[^=]|(?<![.\w])setattr\(|sys\.modules")


class Selection(Record):
    left_out: tuple[str, ...] = ()  # for pytest. All else runs, so a test that the change makes vanish is seen.
    command: str = ""  # for a runner that is given its files or packages, in place of the check's
    targets: tuple[str, ...] = ()


def select(check: Check, head: Outcome, tests: Sequence[ChangedFile], base: Files) -> Selection | None:
    """`tests` are all the changed files on the tests' side."""
    report = head.tests
    if head.seconds < WORTH_IT_FROM or not report or not (head.passed or head.comparable):
        return None
    for file in tests:
        if not all(map(_TEST_MODULE.fullmatch, file.paths)) or any(map(_PATCHES.search, file.added_lines)):
            return None  # A helper, a fixture or a snapshot may bear on any test.
    if head.by_pytest:
        return _for_pytest(report, tests)
    prefix, paths = "" if check.cwd == "." else f"{check.cwd}/", [path for file in tests for path in file.paths]
    return _by_files(check, report, [path.removeprefix(prefix) for path in paths if path.startswith(prefix)], base)


def _for_pytest(report: TestReport, modules: Sequence[ChangedFile]) -> Selection | None:
    """A file with a failure runs whole, since its tests may depend on each other."""
    failing = {test.partition("::")[0] for test in (*report.failed, *report.broken)}
    rewritten, extended = [], {}
    for file in modules:
        if file.old and file.new and file.old.path == file.path and only_adds_tests(file.old_text, file.new_text):
            extended[file.path] = _added(file)
        else:
            rewritten += file.paths

    def stands(test: str) -> bool:
        file, _, rest = test.partition("::")
        names = rest.partition("[")[0].split("::")
        is_new = any(added.intersection(names) for path, added in extended.items() if _same(path, file))
        return not (file in failing or is_new or any(_same(path, file) for path in rewritten))

    left_out = tuple(filter(stands, report.passed))
    return Selection(left_out=left_out) if left_out else None


def _added(file: ChangedFile) -> set[str]:
    """The names that more functions or classes have than before."""
    old, new = (Counter(re.findall(r"\b(?:def|class) (\w+)", text)) for text in (file.old_text, file.new_text))
    return set(new - old)


def _same(path: str, reported: str) -> bool:
    """pytest names a file from its own root."""
    return f"/{path}".endswith("/" + re.sub(r"^(?:\.\./)+", "", reported))


def _by_files(check: Check, report: TestReport, changed: list[str], base: Files) -> Selection | None:
    others = {test.partition("::")[0] for test in (*report.failed, *report.broken, *report.skipped)}
    if re.fullmatch(r"go test(?: -[\w=.-]+)* \./\.\.\.", check.run):
        packages = {f"./{posixpath.dirname(path)}" for path in changed if path.endswith(".go")}
        return Selection(command=check.run.removesuffix(" ./..."), targets=tuple(sorted(packages | others)))
    command = check.run
    if called := _SCRIPT_CALL.fullmatch(command):
        scripts = table(base.json(posixpath.normpath(f"{check.cwd}/package.json")), "scripts")
        command = "" if {f"pre{called[1]}", f"post{called[1]}"} & scripts.keys() else str(scripts.get(called[1], ""))
    found = None if re.search(r"[;&|<>()`$\\\n]|\.\./", command) else _TAKES_FILES.fullmatch(command.strip())
    if not found or (options := _options(found[2] or "")) is None or not all(map(_TEST_MODULE.fullmatch, others)):
        return None  # Some runners do not say which file a test is in.
    files = {path for path in changed if not path.endswith((".py", ".go"))} | others
    return Selection(
        command=f"{found[1]} {shlex.join(options)}".strip(), targets=tuple(f"./{each}" for each in sorted(files))
    )


def _options(arguments: str) -> list[str] | None:
    """The arguments without the files and folders. None if we cannot tell which are which."""
    try:
        words, kept = iter(shlex.split(arguments)), []
    except ValueError:
        return None
    for word in words:
        if _TAKES_A_VALUE.fullmatch(word):
            kept += [word, next(words, "")]
        elif _SWITCH.fullmatch(word):
            kept.append(word)
        elif word.startswith("-") and word != "--coverage":  # A part of the suite would miss its threshold.
            return None
    return kept
