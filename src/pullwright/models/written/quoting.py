"""Tells what a model's text says from what it only quotes."""

import re

_QUOTED = re.compile(
    r"^ *(?P<fence>```+|~~~+)[^`\n]*\n(?s:.*?)^ *(?P=fence)"  # a fenced block
    r"|(?P<ticks>``?)[^`\n]+(?P=ticks)"  # code within a line
    r'|"(?:\\.|[^"\\\n])*"'  # a quotation, or a string in JSON
    r"|^(?:>|    |\t).*",  # a quoted or indented line
    re.MULTILINE,
)


def mask_quotes(text: str) -> str:
    """The text with all that it quotes blanked out. Everything keeps its position."""
    return _QUOTED.sub(lambda found: "_" * len(found[0]), text)
