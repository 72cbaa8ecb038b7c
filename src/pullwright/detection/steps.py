"""Chooses among a job's steps, and joins them into one command."""

import re
import shlex
from collections.abc import Iterator, Sequence

from pullwright.detection.ci.purposes import is_side
from pullwright.ecosystems import in_any
from pullwright.ecosystems.invocations import without_variables
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.projects import relative

MOST_TESTS = 3  # in one folder, of one job
_REPORTING = re.compile(r"(?i)^-.*(?:cov|report|junit|verbose|colou?r|quiet|durations|json|xml)|^-[vq]+$|^-race$")


def scope(command: str) -> tuple[str, ...]:
    """The words of a test command that tell which tests it runs, and not how it reports on them."""
    words = (re.sub(r"(?i)(?<=\w)[:_-](?:cov\w{0,5}|ci)$", "", word) for word in without_variables(command).split())
    return tuple(word for word in words if not _REPORTING.search(word))


def first_environment(steps: Sequence[Step]) -> list[Step]:
    """A job may test, install other versions and test again. Set-up makes one environment, so we stop at the first."""
    places = [(step.ecosystem, step.cwd) for step in steps]
    tests = [at for at, step in enumerate(steps) if step.kind == "test"]
    first, last = {places[at]: at for at in reversed(tests)}, {places[at]: at for at in tests}
    # What is installed after the last check serves a report or a release.
    end = max((at + 1 for at, step in enumerate(steps) if step.kind in ("test", "lint", "types")), default=len(steps))
    changed, kept = set[tuple[str, str]](), list[Step]()
    for at, (step, place) in enumerate(zip(steps[:end], places, strict=False)):
        if step.kind == "install" and first.get(place, at) < at < last[place]:
            if all(without_variables(each.command) != without_variables(step.command) for each in kept):
                changed.add(place)
        elif step.kind != "test" or place not in changed:
            kept.append(step)
    return kept


def distinct_tests(steps: Sequence[Step]) -> list[Step]:
    """A few for each folder, without those that differ only in how they report."""
    by_scope: dict[tuple[str, ...], Step] = {}
    for step in (each for each in steps if each.kind == "test"):
        by_scope.setdefault((step.cwd, *scope(step.command)), step)
    tests = [step for step in by_scope.values() if not is_side(step.command)] or list(by_scope.values())
    return [step for cwd in dict.fromkeys(each.cwd for each in tests) for step in _broadest(tests, cwd)]


def untaken_tests(steps: Sequence[Step], taken: Sequence[Step]) -> list[Step]:
    """Those that run other tests than any in `taken` does."""
    by_scope = {(step.cwd, scope(step.command)): step for step in steps if step.kind == "test"}
    known = {(step.cwd, scope(step.command)) for step in taken}
    return [step for key, step in by_scope.items() if key not in known]


def _broadest(tests: Sequence[Step], cwd: str) -> list[Step]:
    first, *others = [step for step in tests if step.cwd == cwd]
    by_breadth = sorted(others, key=lambda s: (not re.search(r"\b(?:all|unit)\b", s.command), -s.command.count(",")))
    return [first, *(step for step in others if step in by_breadth[: MOST_TESTS - 1])]


def installs_a_linter(step: Step) -> bool:
    """A `sync` without `--inexact` does not count, since it would uninstall the tests' packages."""
    if step.kind == "install" and "--inexact" in step.command:
        return True
    names_one = re.search(rf"\b(?:{in_any('linters').pattern}|lint\w*|typ(?:es|ing))\b", step.command)
    return step.kind == "install" and bool(names_one) and not re.search(r"\bsync\b", step.command)


def joined(steps: Sequence[Step], cwd: str) -> str:
    """One command, to be run in `cwd`, that stops at the first failure."""
    distinct: dict[tuple[str, str], Step] = {}
    for step in steps:
        distinct.setdefault((step.cwd, without_variables(step.command)), step)

    def commands() -> Iterator[str]:
        for step in distinct.values():
            is_list = re.search(r";|\|\||\n", step.command) and (len(distinct) > 1 or step.cwd != cwd)
            command = f"{{ {step.command.strip().rstrip(';')}; }}" if is_list else step.command
            yield command if step.cwd == cwd else f"(cd {shlex.quote(relative(step.cwd, cwd))} && {command})"

    return " && ".join(commands())
