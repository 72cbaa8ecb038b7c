"""The ways to break one piece of syntax."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from tree_sitter import Node

from pullwright.core.text.plain import ticked
from pullwright.ecosystems import syntax
from pullwright.ecosystems.syntax import Source

_PAIRS = "+ -, == !=, === !==, && ||, and or, << >>, & |, += -=, ++ --, true false, True False"
OPPOSITES = {one: other for pair in _PAIRS.split(", ") for one, other in (pair.split(), pair.split()[::-1])}
OPPOSITES |= {"*": "/", "/": "*", "//": "*", "%": "*", "^": "&", "*=": "/=", "/=": "*=", "|=": "&=", "&=": "|="}
OPPOSITES |= {
    "<": ">=",
    ">": "<=",
    "<=": ">",
    ">=": "<",
    "is": "is not",
    "is not": "is",
    "in": "not in",
    "not in": "in",
}
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_TRUTHS = ("true", "false", "True", "False")
_OPERATION = re.compile(r"binary\w*|(?:boolean|comparison)_operator|\w*assignment\w*|update_expression|inc_statement")
_LIST = re.compile(r"argument_list|(?:value_)?arguments|object|dictionary|hash|list|set|array|literal_value")
_DOES_SOMETHING = re.compile(
    r"(?:expression|assignment|inc|dec|send|defer|go|raise|throw|delete|break|continue|assert|echo|unset)_statement"
    r"|call|call_expression|(?:operator_)?assignment|(?:if|unless)_modifier"
)
_LAST_DIGIT = re.compile(r"((?:0[xXbBoO][a-fA-F]*)?[\d_]*)(\d)")  # before any point, exponent or suffix
_RETURN = re.compile(r"return(?:_statement|_expression)?")


class Way(IntEnum):
    """Those that take away most of what a piece of code does come first."""

    UNDO = 0
    NEVER = 1
    DROP_OPERAND = 2
    DROP_STATEMENT = 3
    SWAP = 4
    RETURN_NOTHING = 5
    CONSTANT = 6
    DROP_ITEM = 7
    FLIP = 8
    BOUNDARY = 9
    CRASH = 10  # shows only that the code runs, so it is the last resort


@dataclass(frozen=True)
class Mutant:
    path: str
    start: int
    end: int
    text: bytes  # takes the place of those bytes
    way: Way
    description: str


def applied(content: bytes, mutants: Iterable[Mutant]) -> bytes:
    """They must not overlap."""
    for each in sorted(mutants, key=lambda each: each.start, reverse=True):
        content = content[: each.start] + each.text + content[each.end :]
    return content


def overlap(one: Mutant, other: Mutant) -> bool:
    return one.path == other.path and one.start <= other.end and other.start <= one.end


class Mutations:
    def __init__(self, path: str, source: Source) -> None:
        self._path, self._source, self._grammar = path, source, source.grammar

    def of(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        """Each comes with the syntax whose effect it takes away."""
        for ways in (self._condition, self._operator, self._constant, self._returned, self._statement, self._item):
            yield from ways(node)

    def crash(self, statement: Node) -> Mutant | None:
        if not (syntax.function_around(statement) and syntax.is_statement(statement)) or "arm" in statement.type:
            return None
        start, content = statement.start_byte, self._source.content
        margin = content[content.rfind(b"\n", 0, start) + 1 : start]
        gap = b"\n" + margin if not margin.strip() else b" " if self._grammar.crash.endswith(";") else b"; "
        return Mutant(self._path, start, start, self._grammar.crash.encode() + gap, Way.CRASH, "it was made to throw")

    def _condition(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        if not (condition := syntax.condition_of(node)):
            return
        _, false, and_, _, not_ = self._grammar.words
        text, shown = self._source.text(condition), self._shown(condition)
        never = f"({false} {and_} ({text}))"
        yield self._put(condition, never, Way.NEVER, f"{shown} was made never to hold"), condition
        if not re.search("while|until|for|do_", node.type):  # A loop might never end.
            yield self._put(condition, f"({not_}({text}))", Way.FLIP, f"{shown} was flipped"), condition

    def _operator(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        if not _OPERATION.fullmatch(node.type):
            return
        for token in (each for each in node.children if not each.is_named):
            if token.type in ("&&", "||", "and", "or", "??") and node.named_child_count == 2:
                for kept, dropped in (node.named_children, node.named_children[::-1]):
                    words = f"{self._shown(dropped)} was left out"
                    text = self._source.text(kept)
                    if self._grammar.must_use:
                        never = "true ||" if token.type == "&&" else "false &&"
                        text = f"({never} ({self._source.text(dropped)})) {token.type} {text}"
                    yield self._put(node, text, Way.DROP_OPERAND, words), dropped
            for table, way in ((OPPOSITES, Way.SWAP), (_BOUNDARIES, Way.BOUNDARY)):
                if other := table.get(token.type):
                    yield self._put(token, other, way, f"`{token.type}` became `{other}` in {self._shown(node)}"), node

    def _constant(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        text = self._source.text(node) if syntax.is_token(node) else ""
        if text in _TRUTHS:
            other = OPPOSITES[text]
        elif syntax.is_number(node) and (digit := _LAST_DIGIT.match(text)):
            other = f"{digit[1]}{int(digit[2]) ^ 1}{text[digit.end() :]}"
        elif (
            syntax.is_string(node) and "string" in node.type and (quote := re.match(r"\w*#*(\"{3}|'{3}|[\"'`])", text))
        ):
            other = f"{quote[0]}X{text[quote.end() :]}"
        else:
            return
        yield self._put(node, other, Way.CONSTANT, f"{self._shown(node)} became {ticked(other, 60)}"), node

    def _returned(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        if not node.is_named or not (value := _value_returned(node)):
            return
        function = syntax.function_around(value)
        fields = (function.child_by_field_name(each) for each in ("return_type", "result", "type") if function)
        nothing = self._grammar.nothing(next((self._source.text(each) for each in fields if each), ""))
        text = self._source.text(value)
        if nothing and text not in (nothing, "nil", "null", "NULL", "None", "false", "False", "0", "Ok(())"):
            yield self._put(value, nothing, Way.RETURN_NOTHING, f"nothing was returned for {self._shown(value)}"), value

    def _statement(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        stands_alone = node.type.endswith("_statement") or syntax.is_statement(node)
        leaves = node.is_named and _RETURN.fullmatch(node.type) and _is_early(node)
        if not (stands_alone and (leaves or _DOES_SOMETHING.fullmatch(node.type))):
            return
        # Outside a function an assignment defines a name, and its loss would show only that the name is used.
        is_assignment = "assignment" in (node.named_children or [node])[0].type + node.type
        defines = is_assignment and not syntax.function_around(node)
        if not defines:
            skipped = self._grammar.skip.format(self._source.text(node))
            yield self._put(node, skipped, Way.DROP_STATEMENT, f"{self._shown(node)} was dropped"), node

    def _item(self, node: Node) -> Iterator[tuple[Mutant, Node]]:
        """Drops a table's entry or a keyword argument. Without a positional one, a call would seldom compile."""
        if not (node.is_named and node.parent and _LIST.fullmatch(node.parent.type)):
            return
        if "argument" in node.parent.type and node.type not in ("keyword_argument", "pair"):
            return
        comma = node.next_sibling if node.next_sibling and node.next_sibling.type == "," else node
        words = f"{self._shown(node)} was left out"
        yield Mutant(self._path, node.start_byte, comma.end_byte, b"", Way.DROP_ITEM, words), node

    def _put(self, node: Node, text: str, way: Way, description: str) -> Mutant:
        encoded = text.encode(errors="surrogateescape")
        return Mutant(self._path, node.start_byte, node.end_byte, encoded, way, description)

    def _shown(self, node: Node) -> str:
        return ticked(self._source.content[node.start_byte : node.end_byte][:200].decode(errors="replace"), 60)


def _value_returned(node: Node) -> Node | None:
    """Of a `return`, of a function that is one expression, and of one whose last expression is its value."""
    if _RETURN.fullmatch(node.type):
        return next((each for each in node.named_children if "comment" not in each.type), None)
    if not (parent := node.parent):
        return None
    if syntax.is_function(parent) and parent.child_by_field_name("body") == node and not syntax.is_block(node):
        return node
    is_last = parent.parent and parent.parent.type == "function_item" and not node.next_named_sibling
    is_expression = not node.type.endswith(("_statement", "_declaration"))
    return node if is_last and is_expression and parent.type == "block" else None


def _is_early(statement: Node) -> bool:
    """Whether a `return` is inside a branch, so that the function would go on without it."""
    holder = next((each for each in syntax.around(statement) if each != statement and not syntax.is_block(each)), None)
    return bool(holder and not syntax.is_function(holder) and holder.type != "function_body")
