"""How its code is read, and broken on purpose."""

import re

import tree_sitter_python
from tree_sitter import Node

from pullwright.ecosystems import syntax
from pullwright.ecosystems.syntax import Grammar


def _may_hint(token: Node) -> bool:
    """Not in a function or a dict, nor as a field of a dataclass or a model."""
    statement = syntax.statement_of(token)
    if syntax.function_around(statement) or any(each.type == "pair" for each in syntax.around(token)):
        return False
    holder = statement.parent and statement.parent.parent
    if statement.type != "expression_statement" or not holder or holder.type != "class_definition":
        return True
    bases = holder.child_by_field_name("superclasses")
    is_decorated = holder.parent and holder.parent.type == "decorated_definition"
    only_types = not bases or re.match(rb"\((?:\w+\.)?(?:Generic|TypedDict|Protocol)\b", bases.text or b"")
    return bool(only_types and not is_decorated)


GRAMMARS = (
    Grammar(
        r".*\.py",
        tree_sitter_python.language,
        nothing=lambda _: "None",
        skip="pass",
        crash="raise SystemError()",
        words=("True", "False", "and", "or", "not "),
        hints=r"(?!(?:else|try|except|finally|lambda):)\w+: [^=]*[^=,]"
        r"|@(?:\w+\.)?(?:final|override|overload|runtime_checkable)|if (?:\w+\.)?TYPE_CHECKING:"
        r"|class \w+\((?:\w+\.)?(?:Generic|TypedDict|Protocol)(?:\[[^]]*\])?(?:, total=\w+)?\):.*"
        r"|try:|except (?:Import|ModuleNotFound)Error:|class \w+:|\w+: TypeAlias = .*"
        r"|\w+ = (?:\w+\.)?(?:(?:TypeVar|ParamSpec)\(|(?:Union|Optional|Callable|Literal|dict|list|tuple)\[).*",
        may_hint=_may_hint,
        inert="type|type_alias_statement|type_parameter",
    ),
)
