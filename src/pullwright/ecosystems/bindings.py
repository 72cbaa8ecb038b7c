"""The names that a file defines or imports, and where its code uses them."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from pullwright.ecosystems import syntax
from pullwright.ecosystems.syntax import Source

ANY = "*"  # the name of an import that does not say which names it brings
_CLASS = re.compile(r"class(?:_definition|_declaration|_specifier)?|abstract_class_declaration|impl_item")
_BASES = re.compile(r"argument_list|super\w+|class_heritage|base_\w+|class_interface_clause|delegation_specifiers")
_DEFINES = re.compile(r"class.*|.*assignment|variable_declarator|(?:struct|enum|const|static)_item|\w+_spec")
_FIELD = re.compile(r"(?:property|field)_identifier")
_NAMELESS = re.compile(r"using_directive|preproc_include|call|expression_statement")
_REQUIRES = re.compile(r"(?:require|include)(?:_relative|_once)?\b(?![.\[])[^=,\n]*")  # with no list and no block


@dataclass(frozen=True)
class Binding:
    name: str
    node: Node  # the definition, or the whole import
    origin: tuple[str, ...] = ()  # of an import, as ("math", "floor", "rnd")
    owner: Node | None = None  # of a method, its class

    @property
    def inherits(self) -> bool:
        """Whether it is a method that may override another."""
        owner = self.owner
        return bool(
            owner and (owner.child_by_field_name("trait") or any(_BASES.fullmatch(n.type) for n in owner.children))
        )


class Bindings:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.found = {self._key(each): each for each in self._all()}
        self.defined = {each.name for each in self.found.values() if not each.origin}

    def owner_of(self, binding: Binding) -> str:
        name = binding.owner and (syntax.name_of(binding.owner) or binding.owner.child_by_field_name("type"))
        return self.source.text(name).partition("<")[0] if name else ""

    def uses(self, name: str, *, of_any_object: bool) -> list[Node]:
        """Without those of a variable or a parameter that has the same name."""
        tokens = [each for each in self._names.get(name, ()) if not syntax.names_an_argument(each)]
        plain = [each for each in tokens if not (self.source.is_member(each) or _FIELD.fullmatch(each.type))]
        scopes = {syntax.function_around(each) for each in plain if _is_declared(each)}
        members = [each for each in tokens if of_any_object and self.source.is_member(each)]
        return members + [each for each in plain if scopes.isdisjoint(syntax.around(each)) and not _is_declared(each)]

    @cached_property
    def classes(self) -> set[str]:
        names = (syntax.name_of(each) for each in self._nodes if _CLASS.fullmatch(each.type))
        return {self.source.text(each) for each in names if each}

    @cached_property
    def functions(self) -> list[Node]:
        return [each for each in self._nodes if syntax.is_function(each)]

    @cached_property
    def _nodes(self) -> list[Node]:
        return self.source.within(self.source.root)

    @cached_property
    def _names(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for each in self._nodes:
            if syntax.is_name(each) and syntax.is_token(each):
                found.setdefault(self.source.text(each), []).append(each)
        return found

    def _key(self, binding: Binding) -> tuple[str, str]:
        return " ".join(binding.origin) if binding.name == ANY else self.owner_of(binding), binding.name

    def _all(self) -> Iterator[Binding]:
        waiting: list[tuple[Node, Node | None, bool]] = [(self.source.root, None, False)]
        while waiting:
            node, owner, local = waiting.pop()
            if self._is_import(node):
                yield from self._imported(node)
            elif not self._never_runs(node):
                is_function = syntax.is_function(node)
                if not local and is_function and (name := syntax.name_of(node)):
                    yield Binding(self.source.text(name), node, owner=owner)
                elif not (local or owner) and _DEFINES.fullmatch(node.type):
                    names = filter(syntax.is_assigned, node.named_children)
                    yield from (Binding(self.source.text(each), node) for each in names)
                owner = node if _CLASS.fullmatch(node.type) else owner
                local |= is_function or node.type == "object_creation_expression"  # an anonymous class
                waiting += [(each, owner, local) for each in reversed(node.named_children)]

    def _never_runs(self, node: Node) -> bool:
        """Of a type, a comment, and a block for a type checker."""
        first_line = self.source.text(node).partition("\n")[0].strip() if node.type == "if_statement" else None
        return self.source.is_inert(node) or bool(first_line and re.fullmatch(self.source.grammar.hints, first_line))

    def _is_import(self, node: Node) -> bool:
        if node.type == "variable_declarator":
            value = node.child_by_field_name("value")
            return bool(value and re.fullmatch(r"require\([^()]*\)[\w.]*", self.source.text(value)))
        is_call = _NAMELESS.fullmatch(node.type) and syntax.is_statement(node)
        return syntax.is_import(node) or bool(is_call and _REQUIRES.fullmatch(self.source.text(node)))

    def _imported(self, node: Node) -> Iterator[Binding]:
        has_only_a_path = node.named_child_count == 1 and node.child_by_field_name("source")
        paths = (tuple(word for word in each if word not in ("require", "self")) for each in self._paths(node))
        for origin in filter(None, paths):
            nameless = has_only_a_path or _NAMELESS.fullmatch(node.type) or origin[-1] in (ANY, "_")
            yield Binding(ANY if nameless else origin[-1], node, origin)

    def _paths(self, node: Node) -> list[tuple[str, ...]]:
        """One for each thing that it imports, which ends with the name that it gets."""
        if "comment" in node.type or "modifier" in node.type:
            return []
        if syntax.is_token(node) or node.type == "wildcard_import":
            return [tuple(re.findall(r"[\w$]+|\*", re.sub(r"\.[cm]?[jt]sx?\W$", "", self.source.text(node))))]
        fields = ("value",) if node.type == "variable_declarator" else ("module_name", "source", "path")
        shared = [each for each in map(node.child_by_field_name, fields) if each]
        rest = [each for each in node.children if each not in shared and (each.is_named or node.type == "use_wildcard")]
        parts = [paths for each in rest if (paths := self._paths(each))]
        if node.type == "import_spec_list" or any(each.type == "," for each in node.children):
            parts = [list(itertools.chain(*parts))]
        return [sum(each, ()) for each in itertools.product(*map(self._paths, shared), *parts)]


def _is_declared(name: Node) -> bool:
    holder = name.parent
    is_parameter = holder and "parameter" in holder.type and holder.child_by_field_name("value") != name
    return syntax.is_assigned(name) or bool(is_parameter and "type" not in name.type)
