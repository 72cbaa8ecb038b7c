"""How its code is read, and broken on purpose."""

import tree_sitter_php

from pullwright.ecosystems.syntax import Grammar

GRAMMARS = (Grammar(r".*\.php", tree_sitter_php.language_php, lambda _: "null", crash=r"throw new \Error();"),)
