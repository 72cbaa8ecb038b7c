"""Spends a time budget on finding out which places the tests protect.

Each mutant first meets only the tests that are likely to reach it. Those that go unnoticed then meet the rest of the
suite all at once. Any test that fails there reaches one of them, so only such tests need run to tell which.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pullwright.gates.mutants.assessing import Finding, assess
from pullwright.gates.mutants.mutations import Mutant, Way, overlap
from pullwright.gates.mutants.places import Place
from pullwright.gates.mutants.trial import HANGS, Tests, Trial

SHORTEST_BUDGET = 20  # seconds
OVERTIME = 3  # times the budget, while the status hangs on it. A slow machine must not make a change unverified.
MOST_NOTICING = 10  # tests that are kept for each mutant


@dataclass(frozen=True)
class Likely:
    """The tests that are likely to reach the changed code."""

    witnesses: Sequence[str]  # They fail without the change.
    written: Sequence[str]  # The change adds or edits them.
    nearby: Sequence[str]  # They are named like a changed file.


class Search:
    def __init__(self, trial: Trial, places: Sequence[Place], likely: Likely) -> None:
        """A witness is a test that fails without the change. With none, `assess` is strict."""
        self._trial, self._witnesses, self._strict = trial, set(likely.witnesses), not likely.witnesses
        # Edits that one mutant decides go first, and code in functions goes before declarations.
        self._places = sorted(places, key=lambda each: (not each.undo_decides, not each.crash))
        self._nearby = trial.selecting([*likely.witnesses, *likely.written, *likely.nearby])
        self._first = self._nearby if self._strict else trial.selecting([*likely.witnesses, *likely.written])
        self._failing: dict[Mutant, list[str] | None] = {}
        self._met: dict[Mutant, Tests] = {}
        self._final: set[Mutant] = set()  # No further test is to be run on these.
        self._sound: set[str] = {HANGS}  # the tests that pass on a harmless rewrite
        self._void: set[str] = set()  # and those whose failures show nothing
        self._budget, self._started = max(SHORTEST_BUDGET, trial.suite_seconds), time.monotonic()
        self.narrowed = False

    @property
    def mutants(self) -> int:
        return sum(each is not None for each in self._failing.values())

    @property
    def noticing(self) -> list[str]:
        """The witnesses that have noticed a mutant."""
        direct = {mutant for place in self._places if not place.indirect for mutant in place.mutants}
        tried = (each for each in self._failing if each in direct or not direct)
        tests = dict.fromkeys(test for each in tried for test in self._noticed_by(each))
        return [test for test in tests if test in self._witnesses] or sorted(self._witnesses) * (HANGS in tests)

    def finding(self, place: Place) -> Finding | None:
        """Where the time has run out, a place whose mutants were all noticed so far is protected."""
        if not isinstance(found := self._assess(place), Mutant):
            return found
        none_missed = self.missed(place) in ([], [place.undo])
        return "protected" if none_missed and any(map(self._noticed, place.mutants)) else None

    def missed(self, place: Place) -> list[Mutant]:
        return [each for each in place.mutants if self._noticed(each) is False]

    def know(self, mutant: Mutant, failing: Sequence[str], *, sound: bool) -> None:
        """Records the result of a mutant that the gates have already run."""
        self._failing[mutant], self._met[mutant] = list(failing), self._first
        self._sound |= set(failing) if sound else set()

    def disregard(self, tests: Iterable[str]) -> None:
        self._void.update(tests)

    async def run(self, harmless: Sequence[Mutant]) -> None:
        """`harmless` rewrites the changed lines and leaves what they do."""
        while True:
            await self._settle(self._first)
            await self._find_a_witness()
            while reaching := await self._reaching_the_missed():
                await self._settle(reaching)
            if not await self._weed_out(harmless):
                return

    async def _settle(self, tests: Tests) -> None:
        """Tries mutants round-robin over the places, so that each has had one if the time runs out."""
        while waiting := [each for place in self._places if (each := self._next(place, tests))]:
            for mutant in dict.fromkeys(waiting):
                if not self._has_time(tests):
                    return
                await self._try(mutant, tests)

    def _next(self, place: Place, tests: Tests) -> Mutant | None:
        if place.optional:
            return None
        found = self._assess(place)
        if found != "protected" and tests != self._first:
            again = (each for each in self.missed(place) if self._met[each] != tests and each not in self._final)
            return next(again, found if isinstance(found, Mutant) else None)
        return found if isinstance(found, Mutant) else None

    async def _find_a_witness(self) -> None:
        """Tries more mutants until a witness kills one. So far, only other tests may have killed any."""
        untried = (each for place in self._places for each in place.mutants if each not in self._failing)
        for mutant in sorted((each for each in untried if each.way != Way.CRASH), key=lambda each: each.way):
            if self._strict or self.noticing or not self._has_time(self._first):
                return
            await self._try(mutant, self._first)

    async def _reaching_the_missed(self) -> Tests | None:
        """The further tests that notice some of the mutants which were missed so far, if there are any."""
        if not (group := self._missed_together()):
            return None
        tests = self._trial.everything
        if not (self._has_time(tests) or self._strict):
            tests, self.narrowed = self._nearby, True
        is_new = any(self._met[each] != tests for each in group) and self._has_time(tests, needed=self._strict)
        failing = await self._trial.failing(group, tests) if is_new else None
        self.narrowed |= failing is None
        if not (failing := [test for test in failing or () if test not in self._void]):
            self._final.update(each for place in self._places for each in self.missed(place))
            return None
        if len(group) == 1:
            self._keep(group[0], failing, tests)
            return tests
        return await self._tell_apart(group, tests if HANGS in failing else self._trial.selecting(failing))

    def _missed_together(self) -> list[Mutant]:
        """Those of unprotected places that further tests may notice, as far as they can be applied at once."""
        group: list[Mutant] = []
        places = [each for each in self._places if not each.optional and self._assess(each) != "protected"]
        for mutant in (each for place in places for each in self.missed(place)):
            if mutant not in self._final and not any(overlap(mutant, each) for each in group):
                group.append(mutant)
        return group

    async def _tell_apart(self, group: list[Mutant], reaching: Tests) -> Tests:
        """A mutant that has not met these tests in time is no longer known to be missed."""
        await self._settle(reaching)
        self._failing = {m: found for m, found in self._failing.items() if m not in group or self._met[m] == reaching}
        self._final.update(group)
        return reaching

    async def _weed_out(self, harmless: Sequence[Mutant]) -> bool:
        """Whether any test has to be disregarded, since it fails alone, or reads the source instead of running it."""
        doubted = {test for each in self._failing for test in self._noticed_by(each)} - self._sound
        if not doubted:
            return False
        tests = self._trial.selecting(doubted)
        failing = await self._trial.failing(harmless, tests)
        if failing is None and harmless:  # A check of the layout has stopped the tests.
            failing = await self._trial.failing((), tests)
        void = doubted if failing is None or HANGS in failing else doubted & set(failing)
        self._void |= void
        self._sound |= doubted - void
        return bool(void)

    async def _try(self, mutant: Mutant, tests: Tests) -> None:
        self._keep(mutant, await self._trial.failing([mutant], tests), tests)

    def _keep(self, mutant: Mutant, failing: list[str] | None, tests: Tests) -> None:
        ranked = sorted(set(failing or ()) - self._void, key=lambda test: (test not in self._witnesses, test))
        self._failing[mutant], self._met[mutant] = None if failing is None else ranked[:MOST_NOTICING], tests
        if tests.whole:
            self._final.add(mutant)

    def _has_time(self, tests: Tests, *, needed: bool = False) -> bool:
        if self._strict:
            open_ = not any(self.finding(each) == "unprotected" for each in self._places)
        else:
            open_ = not self.noticing
        ends = self._spent + self._trial.expected_seconds(tests)
        return not self._failing or ends <= self._budget * (OVERTIME if needed or open_ else 1)

    @property
    def _spent(self) -> float:
        return time.monotonic() - self._started

    def _assess(self, place: Place) -> Finding | Mutant:
        noticed = {each: self._noticed(each) for each in place.mutants if each in self._failing}
        return assess(place, noticed, strict=self._strict)

    def _noticed(self, mutant: Mutant) -> bool | None:
        return None if self._failing.get(mutant) is None else bool(self._noticed_by(mutant))

    def _noticed_by(self, mutant: Mutant) -> list[str]:
        return [test for test in self._failing[mutant] or () if test not in self._void]
