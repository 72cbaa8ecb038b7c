"""How its code is read, and broken on purpose."""

import tree_sitter_javascript
import tree_sitter_typescript

from pullwright.ecosystems.syntax import Grammar

_TYPES = (
    r"type_\w+_declaration|type_(?:annotation|arguments|parameters)|(?:interface|ambient)_declaration|\w+_signature"
)

GRAMMARS = tuple(
    Grammar(files, language, nothing=lambda _: "undefined", crash="if (Date.now()) throw new Error();", inert=_TYPES)
    for files, language in (
        (r".*\.[cm]?jsx?", tree_sitter_javascript.language),
        (r".*\.[cm]?ts", tree_sitter_typescript.language_typescript),
        (r".*\.tsx", tree_sitter_typescript.language_tsx),
    )
)
