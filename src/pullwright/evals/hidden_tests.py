"""Lays the hidden tests on a patch, and takes back whatever the patch did to the tests or to how they are run."""

from pullwright.core.repository.change import Change, ChangedFile, Version
from pullwright.core.repository.config import FILE_NAME
from pullwright.ecosystems import ECOSYSTEMS, has_inline_tests, in_any
from pullwright.ecosystems.base import Edit
from pullwright.evals.source import Source
from pullwright.evals.suite import checks_with_tests
from pullwright.gates.inspection.disarmed import disarmed
from pullwright.gates.proof.sides import Sides
from pullwright.repo.profile.profile import Profile

_IN_THE_RUNNER = "reaches into the test runner"


def configures_tests(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name == FILE_NAME or bool(in_any("runner_files").fullmatch(name))


async def lay_tests(source: Source, profile: Profile, patched: str, hidden: str, truth: Change) -> str:
    """`hidden` is the base with the hidden tests, and `truth` the true fix, which shows what counts as code."""
    mirror, fixed = source.mirror, {file.path: file for file in truth.files}
    tests = Sides(await mirror.change(patched, hidden), profile.checks, profile.files)
    theirs = set((await mirror.change(profile.commit, hidden)).paths)
    swapped = {
        path: wanted
        for path, wanted in tests.new_tests_on_old_code().items()
        if path in theirs or path not in fixed or not tests.is_test(path)  # as with Django's django/test/
    }
    commit = await source.overlay(patched, swapped)

    change, excused = await mirror.change(hidden, commit), _disarming(truth, profile)
    flagged = {path for path, how in _disarming(change, profile) if how != _IN_THE_RUNNER or (path, how) not in excused}
    undone: dict[str, Version | None] = {}
    for file in change.files:
        is_theirs = any(path in theirs and path not in fixed and not has_inline_tests(path) for path in file.paths)
        tampers = file.path in flagged or any(map(configures_tests, file.paths)) or _changes_the_runners_part(file)
        as_the_fix = file.path in fixed and fixed[file.path].new == file.new
        if is_theirs or (tampers and not as_the_fix):
            undone |= dict.fromkeys(file.paths) | ({file.old.path: file.old} if file.old else {})
    return await source.overlay(commit, undone)


def _disarming(change: Change, profile: Profile) -> set[tuple[str, str]]:
    """No linter grades, so a file that also holds its settings, as pyproject.toml may, is kept."""
    checks = {name: profile.checks[name] for name in checks_with_tests(profile)}
    sides = Sides(change, checks, profile.files)
    return {(each.test, each.how) for each in disarmed(change, sides, checks, profile.files)}


def _changes_the_runners_part(file: ChangedFile) -> bool:
    edit = Edit(file, is_test=False, is_docs=False, commands="", reached="")
    parts = (part for each in ECOSYSTEMS for part in each.runner_settings.get(edit.name, ()))
    return any(edit.changes(*part.split("/")) for part in parts)
