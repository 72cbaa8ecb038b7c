"""How its code is read, and broken on purpose."""

import tree_sitter_go

from pullwright.ecosystems.syntax import Grammar


def _zero_values(results: str) -> str:
    """For results as in `int` or `(n int, err error)`."""
    return ", ".join(f"*new({each.split()[-1]})" for each in results.strip("()").split(",") if each.strip())


GRAMMARS = (
    Grammar(
        r".*\.go",
        tree_sitter_go.language,
        _zero_values,
        skip="if false {{ {} }}",
        crash="if true { panic(1) };",
        must_use=True,
        hints=r"var _ \S+ = .*",
    ),
)
