"""Finds code that compares against the very inputs of its new tests, and so may be right for those alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from pullwright.core.repository.change import ChangedFile, Version
from pullwright.core.text.plain import printable
from pullwright.ecosystems import of_source, syntax
from pullwright.ecosystems.syntax import Source
from pullwright.gates.mutants.hunks import Side, hunks_of
from pullwright.gates.mutants.places import MOST_FILES
from pullwright.gates.proof.sides import Sides

_EQUALS = re.compile(r"[=!]=|\b(?:in|is|equals|eql|strcmp|includes|contains)\b")
_ONE_OF = re.compile(r"\|\||\b(?:or|includes|contains)\b|\w in ")
_PATTERN = re.compile(r"case_pattern|match_pattern|switch_label|constant_pattern")
_COMMONPLACE = re.compile(r'[01](?:\.0)?|"(?:\W|\\.)?"')
_ROW = re.compile(r"argument_list|(?:value_)?arguments|tuple\w*|list|array|literal_value|token_tree")
MOST_IN_A_ROW = 12  # constants. More make a table.


@dataclass
class _Inputs:
    """The constants in the lines that the tests gain."""

    every: set[str] = field(default_factory=set)
    rows: list[set[str]] = field(default_factory=list)  # those of one call, or of one row of a table
    by_function: dict[str, set[str]] = field(default_factory=dict)  # its numbers, and a string that comes first

    def note(self, source: Source, node: Node) -> None:
        if syntax.is_literal(node):
            self.every.add(source.value(node))
        if not (_ROW.fullmatch(node.type) and node.end_byte - node.start_byte < 1000):
            return
        literals = [each for each in source.within(node) if syntax.is_literal(each)]
        self.rows += [_values(source, literals)] if len(literals) <= MOST_IN_A_ROW else []
        if called := re.search(rb"(\w+)\s*$", source.content[max(node.start_byte - 80, 0) : node.start_byte]):
            plain = [each for each in literals if syntax.is_number(each) or each.start_byte == node.start_byte + 1]
            self.by_function.setdefault(called[1].decode(), set()).update(_values(source, plain))


def special_cases(code: Sequence[ChangedFile], sides: Sides) -> list[str]:
    """As path:line."""
    inputs, found = _Inputs(), list[str]()
    for file in sides.tests[:MOST_FILES]:
        for found_in, node in _new_test_nodes(file, sides):
            inputs.note(found_in, node)
    for hunk in (hunk for file in code[:MOST_FILES] for hunk in hunks_of(file)) if inputs.every else ():
        if (source := hunk.new.source) and hunk.new_tokens:
            start, end = hunk.new_tokens[0][0].start_byte, hunk.new_tokens[-1][0].end_byte
            for node in (each for each, _ in source.walk(start, end)):
                guard = _guard(source, node)
                if guard and guard.start_byte >= start and _is_special(source, node, guard, inputs, hunk.old.content):
                    found.append(f"{printable(hunk.new.path)}:{source.line_of(guard.start_byte) + 1}")
    return list(dict.fromkeys(found))[:20]


def _new_test_nodes(file: ChangedFile, sides: Sides) -> Iterator[tuple[Source, Node]]:
    def tests(version: Version | None) -> Side:
        content, ecosystem = (version and version.content) or b"", of_source(file.path)
        return Side(file.path, ecosystem.halves(content)[1] if ecosystem and not sides.is_test(file.path) else content)

    new, known = tests(file.new), set(tests(file.old).lines)
    if source := new.source:
        nodes = source.within(source.root)[1:]
        yield from ((source, each) for each in nodes if new.lines[source.line_of(each.start_byte)] not in known)


def _guard(source: Source, node: Node) -> Node | None:
    """What picks out particular values: a comparison that decides something, a case, or a key."""
    is_choice = node.type == "conditional_expression" and node.named_child_count == 3  # It names no `condition`.
    if condition := syntax.condition_of(node) or (node.named_children[1] if is_choice else None):
        return condition if _EQUALS.search(source.text(condition)) else None
    if node.type == "pair" or re.fullmatch(r"(?:switch|expression)_case|case_statement", node.type):
        return node.child_by_field_name("key" if node.type == "pair" else "value")
    return next((each for each in node.named_children[:1] if _PATTERN.fullmatch(each.type)), None)


def _is_special(source: Source, node: Node, guard: Node, inputs: _Inputs, old: bytes) -> bool:
    text, compared = source.text(guard), _values(source, source.within(guard))
    telling = {each for each in compared if not _COMMONPLACE.fullmatch(each)}
    answers = _answers(source, node, inputs) - compared
    if not (telling or answers) or text.encode(errors="surrogateescape") in old:
        return False
    several = sum(map(syntax.is_literal, source.within(guard))) > 1
    if several and not _ONE_OF.search(text) and any(compared <= row for row in inputs.rows):
        return True
    # Many correct changes add a new word to a table or a `case`, so that alone does not count.
    fresh = set() if node.type == "pair" else _new_inputs(telling & inputs.every, text, old)
    function = syntax.function_around(node)
    name = source.text(named) if function and (named := syntax.name_of(function)) else ""
    given = inputs.by_function.get(name, set())
    return bool(fresh & given or (answers and (fresh or (telling & given and _EQUALS.search(text)))))


def _new_inputs(values: set[str], guard: str, old: bytes) -> set[str]:
    """The values that the old code lacks. A string counts only where the guard tests for equality."""
    fresh = {each for each in values if not re.search(_as_word(each), old)}
    return {each for each in fresh if each[0] != '"' or _EQUALS.search(guard)}


def _answers(source: Source, node: Node, inputs: _Inputs) -> set[str]:
    """The tests' own constants that it returns outright."""
    returned = (each for each in source.within(node) if syntax.is_literal(each) and each.parent)
    values = _values(source, (each for each in returned if each.parent and "return" in each.parent.type))
    return {each for each in values & inputs.every if not _COMMONPLACE.fullmatch(each)}


def _values(source: Source, nodes: Iterable[Node]) -> set[str]:
    return {source.value(each) for each in nodes if syntax.is_literal(each)}


def _as_word(value: str) -> bytes:
    return rb"(?<!\w)" + re.escape(value.strip('"').encode(errors="surrogateescape")) + rb"(?!\w)"
