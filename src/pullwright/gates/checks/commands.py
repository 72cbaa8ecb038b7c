"""What a check's command runs, as far as reading it can tell."""

import posixpath
import re
from collections.abc import Mapping

from pullwright.core.repository.config import Check
from pullwright.core.repository.files import Files
from pullwright.ecosystems import ECOSYSTEMS, in_any

_LINTERS = in_any("linters").pattern
_TEST_WORDS = re.compile(rf"(?i)test|\b(?:spec|e2e|unit|{in_any('runners').pattern})\b")
_LINT_NAME = re.compile(rf"(?i)(?!.*test).*(?:type|format|style|build|docs|lint|fmt|{_LINTERS})")
_LINT_COMMAND = re.compile(rf"(?:[\w.]+ (?:run |-m )?)?(?:{_LINTERS}|\w*lint|\w*fmt)\b[^&;|]*$")
_EXECUTED = re.compile(
    rf"""(?mx) (?:^|[;&|(]) [\ \t@-]* (?:\w+=\S{{0,1000}}+[\ \t]++){{0,30}} (?:\w+\ (?:run|exec)\ )?
    (?: (?:{in_any("interpreters").pattern}) \ (?:-[euxuBIS]+\ )* ([\w.][\w./-]*) | ([\w.-]*/[\w./-]+) )"""
)


def runs_tests(name: str, check: Check) -> bool:
    if _LINT_NAME.match(name):
        return False
    return bool(_TEST_WORDS.search(name) or (_TEST_WORDS.search(check.run) and not _LINT_COMMAND.match(check.run)))


def is_linter(name: str, check: Check) -> bool:
    """Whether it can run in any order: it needs no other check's output, and builds nothing for another."""
    named = _LINT_NAME.match(name) and not re.search(r"(?i)build|docs", name)
    return bool(named or _LINT_COMMAND.match(check.run)) and not runs_tests(name, check)


def in_order(checks: Mapping[str, Check]) -> list[str]:
    """Linters move ahead of suites. The rest keep their order, since one may need another's output."""
    ordered: list[str] = []
    for name, check in checks.items():
        place = len(ordered)
        while place and is_linter(name, check) and runs_tests(ordered[place - 1], checks[ordered[place - 1]]):
            place -= 1
        ordered.insert(place, name)
    return ordered


def command_lines(check: Check, files: Files) -> list[str]:
    """The command, and the scripts and rules behind it."""
    here = files.under("" if check.cwd == "." else check.cwd)
    return [check.run, *(line for each in ECOSYSTEMS for line in each.behind(check.run, here))]


def executed(check: Check, files: Files) -> set[str]:
    """The files that it runs as programs, and not those that it hands to a program."""
    found = _EXECUTED.findall("\n".join(command_lines(check, files)))
    return {posixpath.normpath(posixpath.join(check.cwd, "".join(each))) for each in found}
