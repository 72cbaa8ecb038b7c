"""How its code is read, and broken on purpose."""

import tree_sitter_rust

from pullwright.ecosystems.syntax import Grammar


def _default(result: str) -> str:
    return "Ok(Default::default())" if "Result" in result.partition("<")[0] else "Default::default()"


GRAMMARS = (
    Grammar(
        r".*\.rs",
        tree_sitter_rust.language,
        _default,
        skip="if false {{ {} }}",
        crash="assert!(false);",
        hints=r"#!?\[(?:allow|expect|warn|deny|forbid|must_use|doc|deprecated|inline|cold)\b.*\]",
        inert="visibility_modifier",
    ),
)
