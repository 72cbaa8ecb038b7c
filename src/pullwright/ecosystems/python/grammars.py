"""How its code is read, and broken on purpose."""

import tree_sitter_python

from pullwright.ecosystems.syntax import Grammar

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
        inert="type|type_alias_statement|type_parameter",
    ),
)
