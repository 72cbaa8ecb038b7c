"""How its code is read, and broken on purpose."""

import tree_sitter_ruby

from pullwright.ecosystems.syntax import Grammar

GRAMMARS = (Grammar(r".*\.(?:rb|rake)", tree_sitter_ruby.language, lambda _: "nil", skip="nil", crash="raise;"),)
