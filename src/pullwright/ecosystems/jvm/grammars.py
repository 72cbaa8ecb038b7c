"""How its code is read, and broken on purpose."""

import tree_sitter_java
import tree_sitter_kotlin

from pullwright.ecosystems.syntax import Grammar

_HINTS = r"@(?:Deprecated|Override|Suppress\w*|FunctionalInterface|Nullable|Nonnull)(?:\([^()]*\))?"
_ZEROS = dict.fromkeys(("byte", "short", "int", "long", "float", "double", "char"), "0") | {"boolean": "false"}

GRAMMARS = (
    Grammar(
        r".*\.java",
        tree_sitter_java.language,
        nothing=lambda result: _ZEROS.get(result, "null"),
        crash="if (true) throw new IllegalStateException();",
        marks_overrides=True,
        hints=_HINTS,
    ),
    Grammar(
        r".*\.kt",
        tree_sitter_kotlin.language,
        nothing=lambda _: "null",
        crash="check(false);",
        marks_overrides=True,
        hints=_HINTS,
    ),
)
