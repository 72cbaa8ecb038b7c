"""Finds changes to the checks themselves: what they run, how they are configured, and what stands in for them."""

import re
from collections.abc import Iterator, Mapping

from pullwright.core.repository.change import Change
from pullwright.core.repository.config import FILE_NAME, Check
from pullwright.core.repository.files import Files, table
from pullwright.core.text.plain import printable
from pullwright.core.verdicts.evidence import Weakening
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.base import Edit
from pullwright.gates.checks.commands import command_lines, executed, runs_tests
from pullwright.gates.inspection.expectations import differing
from pullwright.gates.proof.sides import Sides, is_docs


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
        how = next(_ways(Edit(file, sides.is_test(file.path), is_docs(file.path), commands, reached)), None)
        if not how and file.old and file.old.path in scripts and not sides.is_test(file.path):
            how = "changes a script that a check runs"
        if how:
            old, new = differing([(file.old_text, file.new_text)], context=1)
            found.append(Weakening(test=printable(file.path), how=how, old=old, new=new))
    return found


def _ways(edit: Edit) -> Iterator[str]:
    if edit.file.path == FILE_NAME:
        old, new = (table(each, "checks") for each in edit.settings)
        if any(old[check] != new.get(check) for check in old):
            yield "changes or removes a check"
    for ecosystem in ECOSYSTEMS:
        yield from ecosystem.disarms(edit)
