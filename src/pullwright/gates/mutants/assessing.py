"""What the mutants that have run say of one place, or which to run next."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pullwright.gates.mutants.mutations import Mutant, Way
from pullwright.gates.mutants.places import Place

ENOUGH = 3  # mutants of one list that gave a result

Noticed = Mapping[Mutant, bool | None]  # None for one that did not build or load
Finding = Literal["protected", "unprotected", "unbreakable"]


def assess(place: Place, noticed: Noticed, *, strict: bool) -> Finding | Mutant:
    """The finding, or the next mutant to try. One kill protects a place; `strict` needs all of `place.new` killed."""
    if place.undo:
        if place.undo not in noticed:
            return place.undo
        if noticed[place.undo] or (noticed[place.undo] is False and place.undo_decides):
            return "protected" if noticed[place.undo] else "unprotected"
    others, crash = ([each for each in place.others if (each.way == Way.CRASH) == last] for last in (False, True))
    found = _by(place.new, noticed, every=strict) or _by(others, noticed) or _by(crash, noticed)
    return found or ("unprotected" if place.undo and noticed[place.undo] is False else "unbreakable")


def _by(mutants: Sequence[Mutant], noticed: Noticed, *, every: bool = False) -> Finding | Mutant | None:
    results = [noticed[each] for each in mutants if noticed.get(each) is not None]
    if (not every) in results:
        return "unprotected" if every else "protected"
    if len(results) < ENOUGH and (untried := [each for each in mutants if each not in noticed]):
        return untried[0]
    return None if not results else "protected" if every else "unprotected"
