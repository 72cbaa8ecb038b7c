"""The stretches in which two versions of a file differ, and what kind of edit each one is."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from pullwright.core.repository.change import ChangedFile
from pullwright.ecosystems import grammar_of, is_import, of_source, syntax
from pullwright.ecosystems.syntax import Source
from pullwright.gates.mutants.mutations import OPPOSITES

MOST_LINES_COMPARED = 5000  # Comparing takes the square of this at worst, so a longer stretch is split first.
_PUNCTUATION = re.compile(r"[(){}\[\];,:\s]*|end|->")
_TELLING = re.compile(r": slice\w*|[\[{] (?:list|set|\w+_comprehension)")  # punctuation, and what holds it
_ACTS = re.compile(
    r"(?:if|for|while|try|with|raise|throw|assert)\w*_statement|decorator|attribute_item|\w*field_definition"
)
_COMPUTES = re.compile(r"\)[\w.]*(?:\(| [-+*/|&?])")  # as in `require("a").delay * 1000`
_DECIDES = {*OPPOSITES, "!", "not", "??", "?.", "if", "unless", "raise", "throw", "break", "continue"}


class Side:
    """One version of a changed file. `source` is None where no grammar reads it."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.content, self._starts = path, content, syntax.line_starts(content)
        grammar = grammar_of(path) if len(content) <= syntax.LARGEST_PARSED else None
        self.source = Source(grammar, content) if grammar else None
        self.lines = [line.rstrip() for line in content.removesuffix(b"\n").split(b"\n")] if content else []

    def span(self, lines: range) -> tuple[int, int]:
        start, end = (
            self._starts[n] if n < len(self._starts) else len(self.content) for n in (lines.start, lines.stop)
        )
        return start, end

    def margin(self, node: Node) -> int:
        return node.start_byte - self.content.rfind(b"\n", 0, node.start_byte)

    def tokens(self, lines: range) -> list[tuple[Node, int]]:
        """With their depths. Comments, imports, brackets and the file's own tests have none."""
        if not (self.source and lines):
            return []
        return [
            (node, depth)
            for node, depth in self.source.walk(*self.span(lines))
            if _counts(node)
            if self.source.line_of(node.start_byte) not in self._not_code and not self._describes_an_import(node)
        ]

    def values(self, tokens: Sequence[tuple[Node, int]]) -> list[str]:
        return [self.source.value(node) for node, _ in tokens] if self.source else []

    def shape(self, nodes: Sequence[Node], nameless: Callable[[Node], bool] = syntax.is_name) -> str:
        """Its tokens without their names, so that code which was moved or renamed is known again."""
        source = self.source
        return "".join(
            f"\0{'_' if nameless(each) else source.value(each)}\0" for each in filter(_counts, nodes) if source
        )

    def is_variable(self, token: Node) -> bool:
        if not (self.source and syntax.is_name(token)) or self.content.startswith(b"(", token.end_byte):
            return False
        return not (self.source.is_member(token) or syntax.names_an_argument(token))

    def is_hint(self, token: Node) -> bool:
        assert self.source
        line = self.lines[self.source.line_of(token.start_byte)].strip().decode(errors="replace")
        return bool(re.fullmatch(self.source.grammar.hints, line)) and self.source.grammar.may_hint(token)

    def _describes_an_import(self, token: Node) -> bool:
        if not self.content.startswith(b"#[", token.start_byte - self.margin(token) + 1):
            return False
        described: Node | None = syntax.statement_of(token)
        while described and "attribute" in described.type:
            described = described.next_named_sibling
        return bool(described and syntax.is_import(described))

    @cached_property
    def _not_code(self) -> set[int]:
        if not (ecosystem := of_source(self.path)):
            return set()
        code = iter(line.rstrip() for line in ecosystem.halves(self.content)[0].split(b"\n"))
        found, wanted = set(), next(code)
        for number, line in enumerate(self.lines):
            if line != wanted:
                found.add(number)
                continue
            wanted = next(code, b"")
            if re.match(ecosystem.imports, text := line.decode(errors="replace")) and not _COMPUTES.search(text):
                found.add(number)
        return found


@dataclass(frozen=True)
class Hunk:
    old: Side
    new: Side
    removed: range  # lines, from 0
    added: range

    @cached_property
    def old_tokens(self) -> list[tuple[Node, int]]:
        return self.old.tokens(self.removed)

    @cached_property
    def new_tokens(self) -> list[tuple[Node, int]]:
        return self.new.tokens(self.added)

    @property
    def changes_code(self) -> bool:
        """Brackets and indentation count where they change what holds what."""
        if not self.new.source:
            old = b"".join(self.old.lines[n] for n in self.removed)
            new = b"".join(self.new.lines[n] for n in self.added)
            return old != new
        old_depths, new_depths = ([depth for _, depth in each] for each in (self.old_tokens, self.new_tokens))
        return any(self._difference) or old_depths != new_depths

    @property
    def swaps_one_token(self) -> bool:
        return all(len(each) == 1 for each in self._difference)

    @property
    def only_adds(self) -> bool:
        return not self._difference[0] and bool(self._difference[1])

    @property
    def only_removes(self) -> bool:
        return not self._difference[1] and bool(self._difference[0])

    @property
    def lost(self) -> list[Node]:
        return self._difference[0]

    @property
    def gained(self) -> list[Node]:
        return self._difference[1]

    @property
    def deletes_definitions(self) -> bool:
        """Whether it only deletes whole declarations outside functions, which may have been dead."""
        deleted = set(self._deleted_statements)
        end = max((each.end_byte for each in deleted), default=0)
        outermost = [each for each in deleted if deleted.intersection(syntax.around(each)) == {each}]
        # An attribute that goes with what it describes does nothing more.
        alone = [each for each in outermost if "attribute" not in each.type or each.end_byte == end]
        return bool(deleted) and not any(syntax.function_around(each) or _acts(each) for each in alone)

    @property
    def only_hints(self) -> bool:
        """Whether all its lines are for a type checker, a linter or a reader."""
        old, new = ([node for node, _ in each] for each in (self.old_tokens, self.new_tokens))
        differing = {*self.lost, *self.gained}
        kept = [[depth for node, depth in each if node not in differing] for each in (self.old_tokens, self.new_tokens)]
        if kept[0] == kept[1]:  # Otherwise code has moved into such a block, or out of one.
            old, new = self.lost, self.gained
        if not differing or (self.lost and syntax.is_name(self.lost[0])):  # It may be a dataclass's field.
            return False
        return all(map(self.old.is_hint, old)) and all(map(self.new.is_hint, new))

    @property
    def alters_behaviour(self) -> bool:
        """Whether it can hardly be a refactoring: it swaps one operator or constant, only removes some,
        or only adds to a statement of a function."""
        if self.only_adds and self.old_tokens:
            gained = (each for each in self.gained if each.is_named and not _only_spells_out(each))
            return any(syntax.function_around(syntax.statement_of(each)) for each in gained)
        if self.swaps_one_token:
            return _decides(self.old, self.lost[0]) and _decides(self.new, self.gained[0])
        return self.only_removes and any(_decides(self.old, each) for each in self.lost)

    def strands(self, assigned: Collection[str]) -> bool:
        """Whether it sets another variable than before, while the function goes on to read the old one.

        `assigned` has those that the change sets anywhere.
        """
        old, new = self.old.source, self.new.source
        if not (old and new and self.new_tokens and (function := syntax.function_around(self.new_tokens[0][0]))):
            return False
        if not (self.only_removes or any(syntax.is_assigned(each) for each, _ in self.new_tokens)):
            return False
        targets = (each for each, _ in self.old_tokens if any("assignment" in n.type for n in syntax.around(each)))
        names = {old.text(each) for each in targets if syntax.is_assigned(each)}.difference(assigned)
        later = new.walk(self.new.span(self.added)[1], function.end_byte) if names else ()
        first = next((each for each, _ in later if self.new.is_variable(each) and new.text(each) in names), None)
        return bool(first and not syntax.is_assigned(first))

    def surroundings(self) -> list[Node]:
        """In the new version: the statements beside those that were deleted, or else all of the one that was edited."""
        source = self.new.source
        assert source
        start = self.new.span(self.added)[0]
        after, before = source.token_after(start), source.token_before(start)
        if (deleted := self._deleted_statements) and deleted[0].type != "decorator":
            margin = self.old.margin(deleted[0])
            near = (each for token in (after, before) if token for each in syntax.around(token))
            return [each for each in near if syntax.is_statement(each) and self.new.margin(each) == margin]
        edited = syntax.statement_of(after) if after else None
        while edited and "attribute" in edited.type:  # It stands before what it describes.
            edited = edited.next_named_sibling
        return source.within(edited) if edited else []

    @cached_property
    def _deleted_statements(self) -> list[Node]:
        """Nothing unless it only deletes, and only whole statements."""
        start, end = self.old.span(self.removed)
        statements = [syntax.statement_of(token) for token, _ in self.old_tokens if not self.new_tokens]
        return statements if all(start <= each.start_byte and each.end_byte <= end for each in statements) else []

    @cached_property
    def _difference(self) -> tuple[list[Node], list[Node]]:
        """The tokens that it loses and those that it gains."""
        lost, gained = list[Node](), list[Node]()
        for old, new in _differing(self.old.values(self.old_tokens), self.new.values(self.new_tokens)):
            lost += [self.old_tokens[index][0] for index in old]
            gained += [self.new_tokens[index][0] for index in new]
        return lost, gained


def hunks_of(file: ChangedFile) -> list[Hunk]:
    return [part for hunk in whole_hunks(file) for part in _line_by_line(hunk) if part.changes_code]


def import_hunks(file: ChangedFile) -> list[Hunk]:
    """Those that add an import, or edit one."""
    return [
        hunk
        for hunk in whole_hunks(file)
        if any(is_import(file.path, hunk.new.lines[n].decode(errors="replace")) for n in hunk.added)
    ]


def whole_hunks(file: ChangedFile) -> list[Hunk]:
    old, new = (Side(file.path, (each.content or b"") if each else b"") for each in (file.old, file.new))
    return [Hunk(old, new, removed, added) for removed, added in _differing(old.lines, new.lines)]


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    """Splits small edits of adjacent lines into a hunk each, so that a tested one does not vouch for the next."""
    if len(hunk.removed) != len(hunk.added) or not 1 < len(hunk.added) <= 20:
        return [hunk]
    pairs = zip(hunk.removed, hunk.added, strict=True)
    parts = [Hunk(hunk.old, hunk.new, range(old, old + 1), range(new, new + 1)) for old, new in pairs]
    apart = any(each.swaps_one_token and each.alters_behaviour for each in parts) or all(map(_edits_a_statement, parts))
    return parts if apart else [hunk]


def _edits_a_statement(line: Hunk) -> bool:
    """Whether it holds a whole statement that begins as the old one did."""
    if not (line.old_tokens and line.new_tokens):
        return False
    statement, (start, end) = syntax.statement_of(line.new_tokens[0][0]), line.new.span(line.added)
    begins_alike = line.old.values(line.old_tokens[:1]) == line.new.values(line.new_tokens[:1])
    return begins_alike and start <= statement.start_byte and statement.end_byte <= end


def _acts(statement: Node) -> bool:
    """Whether it does more than define a name. What a class assigns may override what it inherits."""
    parts = [statement, *statement.named_children[:1]]
    in_a_class = bool(statement.parent and statement.parent.parent) and "assignment" in parts[-1].type
    return in_a_class or bool(_ACTS.fullmatch(statement.type)) or any(map(syntax.is_call, parts))


def _counts(node: Node) -> bool:
    if not syntax.is_token(node):
        return False
    holder = node.parent.type if node.parent else ""
    return not _PUNCTUATION.fullmatch(node.type) or bool(_TELLING.fullmatch(f"{node.type} {holder}"))


def _only_spells_out(token: Node) -> bool:
    """Whether it only makes explicit what was implied, as `this` and an argument's name do."""
    return token.type == "this" or syntax.names_an_argument(token)


def _decides(side: Side, token: Node) -> bool:
    return syntax.is_literal(token) or bool(side.source and side.source.text(token) in _DECIDES)


def _differing(old: Sequence[bytes | str], new: Sequence[bytes | str]) -> Iterator[tuple[range, range]]:
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) <= MOST_LINES_COMPARED:
        for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield range(head + old_start, head + old_end), range(head + new_start, head + new_end)
    elif middle := _shared_middle(old, new):
        for at, ends in (((0, 0), middle), (middle, (len(old), len(new)))):
            for removed, added in _differing(old[at[0] : ends[0]], new[at[1] : ends[1]]):
                yield _moved(removed, head + at[0]), _moved(added, head + at[1])
    else:
        yield range(head, head + len(old)), range(head, head + len(new))


def _shared_middle(old: Sequence[bytes | str], new: Sequence[bytes | str]) -> tuple[int, int] | None:
    """Where to split a large diff: the indexes of a line near the middle that is unique in both versions."""
    counts, places = (Counter(old), Counter(new)), {line: index for index, line in enumerate(new)}
    middle = range(len(old) // 4 + 1, len(old) * 3 // 4)
    return next(((n, places[old[n]]) for n in middle if counts[0][old[n]] == counts[1][old[n]] == 1), None)


def _moved(lines: range, by: int) -> range:
    return range(lines.start + by, lines.stop + by)
