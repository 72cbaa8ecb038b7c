"""How its code is read, and broken on purpose."""

import tree_sitter_c
import tree_sitter_cpp

from pullwright.ecosystems.syntax import Grammar

_HINTS = r"#pragma (?:once|\w+ diagnostic .*|warning\b.*)"
_CRASH = "__builtin_trap();"

GRAMMARS = (
    Grammar(
        r".*\.c",
        tree_sitter_c.language,
        nothing=lambda _: "0",
        skip="if (0) {{ {} }}",
        crash=_CRASH,
        words=("1", "0", "&&", "||", "!"),
        hints=_HINTS,
    ),
    Grammar(
        r".*\.(?:h|cc|hh|[ch]pp|[ch]xx)", tree_sitter_cpp.language, nothing=lambda _: "{}", crash=_CRASH, hints=_HINTS
    ),
)
