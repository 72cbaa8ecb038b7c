"""How its code is read, and broken on purpose."""

import tree_sitter_c_sharp

from pullwright.ecosystems.syntax import Grammar

# The compiler warns of code that it knows to be unreachable, and many projects make a warning an error.
_NEVER = "System.Environment.ProcessorCount < 0"

GRAMMARS = (
    Grammar(
        r".*\.cs",
        tree_sitter_c_sharp.language,
        nothing=lambda _: "default!",
        skip=f"if ({_NEVER}) {{{{ {{}} }}}}",
        crash=f"if (!({_NEVER})) throw new System.InvalidOperationException();",
        marks_overrides=True,
        hints=r"#(?:pragma warning|nullable) .*|\[Obsolete\b.*\]",
    ),
)
