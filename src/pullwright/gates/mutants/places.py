"""Divides a change into places, and gives each the mutants that would show whether tests protect it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from pullwright.core.repository.change import ChangedFile
from pullwright.ecosystems import syntax
from pullwright.gates.mutants.hunks import Hunk, Side, hunks_of, import_hunks
from pullwright.gates.mutants.mutations import Mutant, Mutations, Way
from pullwright.repo.mirrors.lfs_store import POINTER_VERSION
from pullwright.repo.mirrors.mirror import digest

LINK = "120000"
MOST_FILES = 100
MOST_PLACES = 200
MOST_NODES = 2000  # of one place, that are looked at for mutants
MOST_MUTANTS = 6  # of each of a place's two lists


@dataclass(frozen=True)
class Place:
    path: str
    lines: tuple[int, ...]  # from 1
    undo: Mutant | None = None
    undo_decides: bool = False  # The edit is so small that it is untested if its undoing goes unnoticed.
    new: tuple[Mutant, ...] = ()  # Each takes away logic that the base does not have.
    others: tuple[Mutant, ...] = ()
    optional: bool = False  # It counts only if a test notices it: code that was deleted may have been dead.
    indirect: bool = False  # Its mutants break code that the change leaves alone.

    @property
    def mutants(self) -> tuple[Mutant, ...]:
        return (*filter(None, [self.undo]), *self.new, *self.others)

    @property
    def crash(self) -> Mutant | None:
        return next((each for each in self.others if each.way == Way.CRASH), None)


@dataclass(frozen=True)
class Sample:
    places: list[Place]
    left_out: int  # files that are not in it, or not wholly, since the change is so large
    unreadable: int  # and those that cannot be rewritten
    hunks: list[Hunk]


def sample(files: Sequence[ChangedFile], *, proven: bool) -> Sample:
    """Where the change is `proven` to differ from the base, undoing any part of it may be noticed."""
    readable = list(filter(can_be_rewritten, files))
    readable.sort(key=lambda each: digest(each.path))
    unread, chosen = [each for each in readable if each.new], list[list[Hunk]]()
    deleted = [each for each in readable if not each.new][:MOST_FILES]  # They have no places, but code may have moved.
    while unread and len(chosen) < MOST_FILES:
        if hunks := [each for each in hunks_of(unread.pop()) if proven or not each.only_hints]:
            chosen.append(hunks)
    every = [hunk for found in (*chosen, *map(hunks_of, deleted)) for hunk in found]
    finder = _Finder(every, proven=proven)
    found = [itertools.chain.from_iterable(map(finder.places, hunks)) for hunks in chosen]
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*found)))
    places = sorted(itertools.islice(in_turn, MOST_PLACES), key=lambda each: (each.path, each.lines))
    cut = {each.path for each in itertools.islice(in_turn, 2 * len(found))}
    return Sample(places, len(unread) + len(cut), len(files) - len(readable), every)


def imports(files: Sequence[ChangedFile]) -> list[Place]:
    """The changed imports as places, for a fix that changes nothing else."""
    hunks = (hunk for file in files[:MOST_FILES] for hunk in import_hunks(file))
    return [replace(_bare(hunk), undo=undoing(hunk), undo_decides=True) for hunk in hunks][:MOST_PLACES]


def can_be_rewritten(file: ChangedFile) -> bool:
    """For a file in Git LFS, the work tree holds other bytes than the commit."""
    return all(
        each.content is not None and each.mode != LINK and not each.content.startswith(POINTER_VERSION.encode())
        for each in filter(None, (file.old, file.new))
    )


class _Finder:
    def __init__(self, hunks: Sequence[Hunk], *, proven: bool) -> None:
        self._proven = proven
        self._removed = "\n".join(each.old.shape([node for node, _ in each.old_tokens]) for each in hunks)
        self._added = "\n".join(
            _spelled(each.new, [node for node, _ in each.new_tokens]) for each in hunks if not each.only_removes
        )
        self._assigned = {
            name
            for each in hunks
            for name in each.new.values([pair for pair in each.new_tokens if syntax.is_assigned(pair[0])])
        }
        self._inserted = {each.new.shape(each.gained, each.new.is_variable) for each in hunks if not each.old_tokens}

    def places(self, hunk: Hunk) -> Iterator[Place]:
        groups = _by_statement(hunk)
        if len(groups) > 1:
            found = (each for statement, lines in groups for each in self._among_others(hunk, lines, statement))
            if first := next(found, None):
                yield from itertools.chain([first], found)
                return
        place = self._place(hunk, groups[0][1], groups[0][0]) if groups else _bare(hunk)
        if (place := self._with_undo(hunk, place)).undo or _can_be_broken(place):
            yield place

    def _among_others(self, hunk: Hunk, lines: list[int], statement: Node) -> Iterator[Place]:
        """A declaration with nothing to break is undone alone, where the old lines pair up with the new."""
        if _can_be_broken(place := self._place(hunk, lines, statement)):
            yield place
        elif len(hunk.removed) == len(hunk.added) and not syntax.function_around(statement):
            added, shift = range(lines[0], lines[-1] + 1), hunk.removed.start - hunk.added.start
            alone = Hunk(hunk.old, hunk.new, range(added.start + shift, added.stop + shift), added)
            if statement.end_byte <= hunk.new.span(added)[1] and alone.changes_code and len(_by_statement(alone)) == 1:
                yield from self.places(alone)

    def _with_undo(self, hunk: Hunk, place: Place) -> Place:
        undone = replace(place, undo=undoing(hunk))
        if not hunk.new.source:
            return replace(undone, undo_decides=True)
        harmless = hunk.deletes_definitions or (hunk.only_removes and _spelled(hunk.old, hunk.lost) in self._added)
        if not self._proven:
            return self._unproven(hunk, place, undone, harmless=harmless)
        if not hunk.old_tokens and _can_be_broken(place) and _defines_a_name(hunk):
            return place  # Its undoing would show only that the name is used.
        small = hunk.swaps_one_token or hunk.only_adds or hunk.only_removes
        optional = harmless or not (_can_be_broken(place) or hunk.alters_behaviour or small)
        return replace(undone, undo_decides=small or place.mutants in ((), (place.crash,)), optional=optional)

    def _unproven(self, hunk: Hunk, place: Place, undone: Place, *, harmless: bool) -> Place:
        if hunk.strands(self._assigned):
            return replace(place, undo=_put_back(hunk), undo_decides=True)
        # It may have moved, with other variables.
        renamed = hunk.only_removes and hunk.old.shape(hunk.lost, hunk.old.is_variable) in self._inserted
        if hunk.alters_behaviour and not (harmless or renamed):
            return replace(undone, undo_decides=True)
        return place if harmless or _can_be_broken(place) else _as_a_last_resort(hunk, undone)

    def _place(self, hunk: Hunk, lines: list[int], statement: Node) -> Place:
        side, source = hunk.new, hunk.new.source
        assert source
        mutations, own = Mutations(side.path, source), set(lines)
        nodes = (node for node, _ in source.walk(*side.span(range(lines[0], lines[-1] + 1))))
        found = [pair for _, node in zip(range(MOST_NODES), nodes, strict=False) for pair in mutations.of(node)]
        here = [(mutant, subject) for mutant, subject in found if source.line_of(mutant.start) in own]
        # Only one line of a long statement may have changed, and then the statement is broken as a whole.
        here = here or [(mutant, subject) for mutant, subject in found if syntax.statement_of(subject) == statement]
        here.sort(key=lambda pair: pair[0].way)
        new = _varied(
            mutant
            for mutant, subject in here[: 10 * MOST_MUTANTS]
            if mutant.way < Way.FLIP and side.shape(source.within(subject)) not in self._removed
        )
        others = _varied(mutant for mutant, _ in here if mutant not in new)
        crash = None if syntax.is_function(statement) else mutations.crash(statement)
        lines = [line + 1 for line in lines]
        return Place(side.path, tuple(lines), new=new, others=(*others, *filter(None, [crash])))


def _spelled(side: Side, tokens: Sequence[Node]) -> str:
    return "".join(f"\0{side.source.value(each)}\0" for each in tokens if side.source)


def undoing(hunk: Hunk) -> Mutant:
    old = hunk.old.content[slice(*hunk.old.span(hunk.removed))]
    return Mutant(hunk.new.path, *hunk.new.span(hunk.added), old, Way.UNDO, "the edit was undone")


def _put_back(hunk: Hunk) -> Mutant:
    """Inserts the old lines after the new. A plain undo would fail only because another hunk needs the new ones."""
    undo = undoing(hunk)
    return replace(undo, start=undo.end, description="the assignment that it dropped was put back")


def _as_a_last_resort(hunk: Hunk, undone: Place) -> Place:
    """For a refactoring that leaves nothing to break, as one does that drops a call or edits a signature.

    Tests must run the function there. Elsewhere, an edit that loses or gains a name or a value must be noticed.
    """
    assert hunk.new.source
    mutations = Mutations(hunk.new.path, hunk.new.source)
    if crash := next(filter(None, map(mutations.crash, hunk.surroundings())), None):
        return replace(undone, undo=None, others=(crash,))
    differs = any(each.is_named for each in (*hunk.lost, *hunk.gained))
    return replace(undone, undo_decides=True) if differs else replace(undone, undo=None)


def _by_statement(hunk: Hunk) -> list[tuple[Node, list[int]]]:
    """The hunk's lines in groups, each with its first statement. In a function, a block's statements go together."""
    groups: dict[int, tuple[Node, list[int]]] = {}
    seen: set[int] = set()
    for token, _ in hunk.new_tokens if (source := hunk.new.source) else ():
        assert source
        spanned = range(source.line_of(token.start_byte), source.line_of(token.end_byte - 1) + 1)
        if not (lines := [line for line in spanned if line in hunk.added and line not in seen]):
            continue
        seen.update(lines)
        statement = syntax.statement_of(token)
        together = statement.parent and statement.parent.type != "match_block" and syntax.function_around(statement)
        key = statement.parent if statement.parent and together else statement
        groups.setdefault(key.id, (statement, []))[1].extend(lines)
    return list(groups.values())


def _bare(hunk: Hunk) -> Place:
    """For lines that were only removed, and for a file that no grammar reads."""
    lines = hunk.added or [min(hunk.added.start, max(len(hunk.new.lines) - 1, 0))]
    return Place(hunk.new.path, tuple(line + 1 for line in lines[:MOST_NODES]))


def _defines_a_name(hunk: Hunk) -> bool:
    statement = syntax.statement_of(hunk.new_tokens[0][0])
    return not syntax.function_around(statement) and statement.start_byte >= hunk.new.span(hunk.added)[0]


def _can_be_broken(place: Place) -> bool:
    return bool(place.new or place.others)


def _varied(mutants: Iterable[Mutant]) -> tuple[Mutant, ...]:
    """One of each way, then a second of each, and so on."""
    turns: dict[Way, int] = {}
    ranked = []
    for mutant in dict.fromkeys(mutants):
        turns[mutant.way] = turn = turns.get(mutant.way, 0) + 1
        ranked.append((turn, mutant))
    return tuple(mutant for _, mutant in sorted(ranked, key=lambda pair: pair[0])[:MOST_MUTANTS])
