"""Once the checks hold: whether the tests show that the change works, and which parts of it they protect."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pullwright.core.repository.change import ChangedFile
from pullwright.core.text.plain import listing, named, printable
from pullwright.core.verdicts.evidence import Problem
from pullwright.core.verdicts.protection import Protection
from pullwright.ecosystems import of_source
from pullwright.ecosystems.reports.report import function_of, leaf_of
from pullwright.gates.checks.selection import new_tests
from pullwright.gates.inspection.contents import changed_code, settings_files
from pullwright.gates.inspection.special_cases import special_cases
from pullwright.gates.mutants.hunks import hunks_of
from pullwright.gates.mutants.protecting import Protected, protect
from pullwright.gates.proof.claims import LATER_REFACTORING, Claim
from pullwright.gates.proof.proof import no_proof, unrun_tests
from pullwright.gates.proof.sides import Sides
from pullwright.gates.proof.trees import Proof, Trees
from pullwright.gates.proof.witnesses import Assertions, read_assertions, read_the_source
from pullwright.repo.mirrors.mirror import Mirror

_NO_NEW_CODE = Problem(
    text="only comments or docs change, so the test that fails before reads the source and runs no new code",
    advice="Change what the code does, and test that by calling it.",
)
_NEEDS_NO_ASSERTION = re.compile(r"func (?:Example|Fuzz)|\w+\.todo\b")
_NOTHING_TO_BREAK = "a test fails without it, but it changes no code that could be broken to try that test"


@dataclass(frozen=True)
class Shown:
    proving: Sequence[str] = ()
    problems: Sequence[Problem] = ()
    protection: Protection | None = None
    special_cases: Sequence[str] = ()
    unproven: str = ""


class Prover:
    def __init__(self, claim: Claim, trees: Trees, mirror: Mirror, *, is_lost: bool) -> None:
        """No mutant is run for a change that `is_lost` for another reason."""
        self._claim, self._trees, self._runs, self._mirror = claim, trees, trees.runs, mirror
        self._is_lost = is_lost

    async def show(self) -> Shown:
        claim, proof, sides = self._claim, self._runs.proof, self._claim.sides
        if not await asyncio.to_thread(self._is_proof, sides, proof):
            return await self._without_proof()
        if claim.needs_own_proof:
            sides, proof = claim.latest, await self._trees.proof_against(claim.latest)
            if not await asyncio.to_thread(self._is_proof, sides, proof):
                return Shown(problems=[_no_proof_of_its_own(sides)])
        shown = await self._with_proof(sides, proof)
        return await self._after_refactoring(shown) if claim.refactored_since else shown

    def _is_proof(self, sides: Sides, proof: Proof) -> bool:
        return bool((proof.tests or _tested_new_modules(sides, proof, self._trees)) and self._named(sides, proof))

    async def _with_proof(self, sides: Sides, proof: Proof) -> Shown:
        claim, named = self._claim, await asyncio.to_thread(self._named, sides, proof)
        assertions = await read_assertions(sides, self._mirror)
        if not (witnesses := await asyncio.to_thread(assertions.asserting, named)):
            return Shown(proving=named, problems=[_asserts_nothing(named)])
        if empty := await asyncio.to_thread(_only_empty_tests, sides, assertions):
            return Shown(proving=witnesses, problems=empty)
        changes_code = bool(claim.program or changed_code(claim.sides))
        if not changes_code and sides.tests and (claim.needs_proof or len(sides.beyond_comments) < len(sides.code)):
            return Shown(proving=witnesses, problems=[_NO_NEW_CODE])
        if self._is_lost:
            return Shown(proving=witnesses)
        files = claim.program or settings_files(claim.sides)
        failed_on_the_base = [test for each in self._runs.proof.outcomes.values() for test in each.failed_tests]
        found = await self._protect(files, claim.sides, witnesses, failed_on_the_base)
        noticing = set(found.noticing)
        first = [test for test in witnesses if function_of(test) in noticing]
        shown = Shown(
            proving=list(dict.fromkeys([*first, *witnesses])),
            protection=await asyncio.to_thread(self._with_earlier_places, found.protection),
            special_cases=await asyncio.to_thread(special_cases, claim.program, claim.sides),
        )
        if not found.protection.places and await asyncio.to_thread(read_the_source, sides):
            return replace(shown, problems=[_NO_NEW_CODE])
        if not found.protection.places:
            return replace(shown, unproven=_NOTHING_TO_BREAK)
        return shown if found.noticing else replace(shown, problems=[_unnoticed(found.protection)])

    async def _without_proof(self) -> Shown:
        claim, runs, sides = self._claim, self._runs, self._claim.sides
        unrun = await asyncio.to_thread(unrun_tests, sides, runs.head, runs.base)
        missing = unrun or no_proof(sides, runs.proof.outcomes)
        if claim.needs_proof or (claim.program and unrun):
            return Shown(problems=[missing])
        assertions = await read_assertions(sides, self._mirror) if claim.program else None
        if assertions and (empty := await asyncio.to_thread(_only_empty_tests, sides, assertions)):
            return Shown(problems=empty)
        if self._is_lost:
            return Shown()
        found = await self._protect(claim.program, sides)
        problems = _unprotected(found) or _too_large(claim.program)
        problems = [missing, *problems] if problems and not claim.account.kind else problems
        return Shown(problems=problems, protection=await asyncio.to_thread(self._with_earlier_places, found.protection))

    async def _after_refactoring(self, shown: Shown) -> Shown:
        """The branch's proof says nothing of what has changed since."""
        claim, shown = self._claim, replace(shown, unproven=LATER_REFACTORING)
        if claim.account.upkeep or shown.problems or self._is_lost:
            return shown
        since = await self._mirror.change(claim.refactored_since, claim.sides.commit)
        ours = {file.path for file in claim.program}
        found = await self._protect([file for file in since.files if file.path in ours], claim.latest)
        return replace(shown, problems=_unprotected(found))

    async def _protect(
        self, files: Sequence[ChangedFile], sides: Sides, witnesses: Sequence[str] = (), failed: Sequence[str] = ()
    ) -> Protected:
        passing = [test for each in self._runs.head.values() for test in each.passed_tests]
        return await protect(self._trees.trial, self._mirror, files, sides, passing, witnesses, failed)

    def _named(self, sides: Sides, proof: Proof) -> list[str]:
        """Where the tests did not even load without the change, those that are new or edited stand for them."""
        head, base = self._runs.head, self._runs.base
        passing = {function_of(test) for each in head.values() for test in each.passed_tests}
        named = [test for test in proof.tests if function_of(test) in passing]
        if proof.tests and len(named) == len(proof.tests):
            return named
        edited = {case.leaf for case in sides.changed_cases}
        changed = [test for each in head.values() for test in each.passed_tests if leaf_of(test) in edited]
        new = [test for name in head for test in new_tests(head[name], base[name])]
        unnamed = [] if sides.tests and sides.edits_only_around_tests else sorted(passing)
        return list(dict.fromkeys([*named, *changed, *new])) or unnamed

    def _with_earlier_places(self, protection: Protection) -> Protection:
        claim = self._claim
        if not (claim.account.published or claim.account.upkeep):
            return protection
        paths = {each.path for each in protection.unprotected}
        files = [] if claim.account.upkeep else [each for each in claim.latest.code if printable(each.path) in paths]
        hunks = [hunk for file in files for hunk in hunks_of(file)]
        touched = {(printable(each.new.path), line + 1) for each in hunks for line in each.added or [each.added.start]}
        places = (
            each.model_copy(update={"earlier": not any((each.path, line) in touched for line in each.lines)})
            for each in protection.places
        )
        return protection.model_copy(update={"places": tuple(places)})


def _tested_new_modules(sides: Sides, proof: Proof, trees: Trees) -> bool:
    gained = any(new_tests(trees.runs.head[name], trees.runs.base[name]) for name in proof.outcomes)
    return gained and bool(sides.new_modules_with_tests())


def _no_proof_of_its_own(latest: Sides) -> Problem:
    return Problem(
        text="no test fails on the commit before this one"
        if latest.tests
        else "the latest commit changes code and no test",
        advice="The tests pass without your latest change. Add one that shows what it does.",
    )


def _only_empty_tests(sides: Sides, assertions: Assertions) -> list[Problem]:
    """A problem if none of the new tests asserts anything, whatever the old tests show."""
    added = [each for each in sides.added_cases if not _NEEDS_NO_ASSERTION.match(each.source)]
    is_checked = not added or any(map(assertions.asserts, added))
    return [] if is_checked else [_asserts_nothing([each.label for each in added])]


def _asserts_nothing(tests: Sequence[str]) -> Problem:
    return Problem(
        text=f"its test asserts nothing ({listing([named(each) for each in tests])})",
        advice="Assert what the changed code returns or does. If it only must not fail, assert that.",
    )


def _unnoticed(protection: Protection) -> Problem:
    if not protection.mutants:
        return Problem(text="no mutant of the changed code could be built and tested here, so its tests are untried")
    return Problem(
        text="the test that fails before does not run the changed code, or does not notice when that is broken",
        advice="Add a test that calls the code which you changed, and asserts what it returns or does.",
    )


def _too_large(program: Sequence[ChangedFile]) -> list[Problem]:
    unread = [named(each.path) for each in program if each.new and each.new.content is None and of_source(each.path)]
    return [Problem(text=f"{listing(unread)} is too large to break, so no test is known to run it")] if unread else []


def _unprotected(found: Protected) -> list[Problem]:
    """With no test that shows a difference, only the old tests vouch for the change, so they must guard all of it."""
    protection = found.protection
    if places := listing([named(each.label) for each in protection.unprotected], 5):
        text = f"no test runs the changed code at {places}, or none notices when it is broken"
        return [Problem(text=text, advice="Add tests for that code. If it now behaves otherwise, submit it as a fix.")]
    if found.is_sample:
        text = "no test shows a difference, and it changes too much code to see that tests run all of it; split it"
    elif places := listing(list(map(named, found.out_of_time)), 5):
        text = f"no test is known to run the changed code at {places}, since the time for mutants ran out"
        return [Problem(text=text, advice="Make the refactoring smaller, and leave the rest for a follow-up.")]
    elif protection.places and len(protection.untried) == len(protection.places):
        text = "no mutant of the changed code could be built and tested here, so no test is known to run it"
    else:
        return []
    return [Problem(text=text)]
