"""Finds out which places of a change its tests protect."""

import asyncio
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pullwright.core.repository.change import ChangedFile
from pullwright.core.text.plain import printable
from pullwright.core.verdicts.protection import ChangedPlace, Protection
from pullwright.ecosystems import grammar_of
from pullwright.ecosystems.reports.report import function_of, leaf_of
from pullwright.gates.mutants.hunks import Hunk
from pullwright.gates.mutants.meanings import Meanings
from pullwright.gates.mutants.mutations import OPPOSITES, Mutant, Way, applied
from pullwright.gates.mutants.places import MOST_FILES, MOST_PLACES, Place, Sample, can_be_rewritten, imports, sample
from pullwright.gates.mutants.search import Likely, Search
from pullwright.gates.mutants.trial import Trial
from pullwright.gates.proof.sides import Sides, is_docs
from pullwright.repo.mirrors.mirror import Mirror

MOST_WRITTEN = 100  # of the change's own tests, that every mutant meets
_MAY_READ_SOURCE = re.compile(r"(?i)open\b|read|source|__file__|__code__|include_|toString|\b(?:cat|grep|dis|ast)\b")
_SAYS_NOTHING = {"index", "init", "__init__", "main", "mod", "lib", "src", "source", "internal", "pkg", "util", "utils"}


@dataclass(frozen=True)
class Protected:
    protection: Protection
    noticing: list[str]  # the witnesses that noticed a mutant
    is_sample: bool = False
    out_of_time: Sequence[str] = ()  # the places that got no result for that reason


async def protect(
    trial: Trial,
    mirror: Mirror,
    files: Sequence[ChangedFile],
    sides: Sides,
    passing: Sequence[str],
    witnesses: Sequence[str] = (),
    failed_before: Sequence[str] = (),
) -> Protected:
    """`witnesses` fail without the change. Those of them in `failed_before` loaded there, and failed by name."""
    witnesses = list(dict.fromkeys(map(function_of, witnesses)))
    chosen = await asyncio.to_thread(sample, files, proven=bool(witnesses))
    added = (line for file in sides.tests for line in file.added_lines)
    may_read = await asyncio.to_thread(any, (_MAY_READ_SOURCE.search(line) for line in added))
    if witnesses and not (chosen.places or may_read):
        chosen = replace(chosen, places=await asyncio.to_thread(imports, files))
    undo = _whole_undo(chosen, sides) if chosen.places else None
    if not chosen.left_out and (chosen.hunks or not witnesses):
        chosen = _with_places(chosen, await _changed_meanings(trial, mirror, files, sides))
    if not chosen.places or (chosen.left_out and not witnesses):  # A sample cannot show that tests run all of it.
        return Protected(Protection(unread_files=chosen.left_out + chosen.unreadable), [], bool(chosen.left_out))
    likely = await asyncio.to_thread(lambda: Likely(witnesses, _written(passing, sides), _nearby(passing, sides)))
    search, known = await asyncio.to_thread(Search, trial, chosen.places, likely), set(witnesses)
    failed = [test for test in map(function_of, failed_before) if test in known]
    if failed and undo:
        search.know(undo, failed, sound=not may_read)
    if may_read and witnesses:
        search.disregard(await _not_running(trial, chosen.places, witnesses))
    await search.run(await asyncio.to_thread(lambda: list(_respaced(chosen.hunks))) if may_read else [])
    return _result(chosen, search)


def _with_places(chosen: Sample, more: Sequence[Place]) -> Sample:
    every = [*chosen.places, *more]
    return replace(chosen, places=every[:MOST_PLACES], left_out=len({each.path for each in every[MOST_PLACES:]}))


def _result(chosen: Sample, search: Search) -> Protected:
    recorded = [(place, record) for place in chosen.places if (record := _recorded(place, search))]
    places, unread = tuple(record for _, record in recorded), chosen.left_out + chosen.unreadable
    found = Protection(places=places, unread_files=unread, mutants=search.mutants, narrowed=search.narrowed)
    late = [record.label for place, record in recorded if not search.finding(place)]
    return Protected(found, search.noticing, bool(chosen.left_out), late)


async def _changed_meanings(trial: Trial, mirror: Mirror, files: Sequence[ChangedFile], sides: Sides) -> list[Place]:
    meanings = await asyncio.to_thread(Meanings, list(filter(can_be_rewritten, files)))
    names = await asyncio.to_thread(lambda: meanings.shared_names[:MOST_PLACES])
    holding = await mirror.holding(sides.commit, names) if names else []
    paths = [each for each in holding if grammar_of(each) and not (sides.is_test(each) or is_docs(each))][:MOST_FILES]
    contents = (await mirror.files(sides.commit, also=paths)).contents if paths else {}
    trial.include(others := {path: contents[path] for path in paths if path in contents})
    return await asyncio.to_thread(meanings.places, others)


def _recorded(place: Place, search: Search) -> ChangedPlace | None:
    """A declaration that cannot be broken without breaking the build is no place."""
    found, record = search.finding(place), ChangedPlace(path=printable(place.path), lines=place.lines)
    if found == "protected":
        return record.model_copy(update={"state": found})
    if place.optional or (found == "unbreakable" and not place.crash):
        return None
    if found == "unprotected":
        return record.model_copy(update={"state": found, "missed": printable(search.missed(place)[0].description)})
    return record


def _whole_undo(chosen: Sample, sides: Sides) -> Mutant | None:
    """The mutant that undoes a change of one hunk. It equals the base, so its result is already known."""
    others = [file for file in sides.code if not is_docs(file.path) or file.path == chosen.places[0].path]
    if not (len(chosen.hunks) == len(chosen.places) == len(others) == 1 and (undo := chosen.places[0].undo)):
        return None
    (hunk,) = chosen.hunks
    return undo if applied(hunk.new.content, [undo]) == hunk.old.content else None  # An import may differ too.


async def _not_running(trial: Trial, places: Sequence[Place], witnesses: Sequence[str]) -> set[str]:
    """The witnesses that still pass when every place throws."""
    crashes = {each.crash for each in places if not (each.optional or each.indirect)}
    if None in crashes or not crashes:
        return set()
    failing = await trial.failing(list(filter(None, crashes)), trial.selecting(witnesses))
    return set() if failing is None else set(witnesses) - set(failing)


def _respaced(hunks: Sequence[Hunk]) -> Iterator[Mutant]:
    """More space between the changed tokens. Only a test that reads the source can tell."""
    for hunk in hunks:
        content, spots = hunk.new.content, set[int]()
        for token, _ in hunk.new_tokens:
            start, holder = token.start_byte, token.parent.type if token.parent else ""
            if token.type in OPPOSITES and re.match("binary|comparison", holder):
                spots |= {start, token.end_byte}
            elif re.fullmatch(rb"\S ", content[max(start - 2, 0) : start]) and not re.match("jsx|heredoc", holder):
                spots.add(start)
        yield from (Mutant(hunk.new.path, spot, spot, b" ", Way.UNDO, "") for spot in spots)


def _written(passing: Sequence[str], sides: Sides) -> list[str]:
    names = {case.leaf for case in sides.changed_cases}
    return [test for test in passing if leaf_of(test) in names][:MOST_WRITTEN]


def _nearby(passing: Sequence[str], sides: Sides) -> list[str]:
    """The tests that are named like a changed file, or else like its folder."""
    paths = [file.path for file in (*sides.tests, *sides.code) if not is_docs(file.path)][:200]
    names = [re.sub(r"[\W_]", "", each.lower()) for each in passing]
    for level in (paths, map(posixpath.dirname, paths)):
        stems = {posixpath.basename(path).partition(".")[0].lower() for path in level} - _SAYS_NOTHING
        words = [word for each in stems if len(word := re.sub(r"[\W_]", "", each)) > 2]
        if found := [test for test, name in zip(passing, names, strict=True) if any(each in name for each in words)]:
            return found
    return []
