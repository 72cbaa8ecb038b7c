"""Tells what a person says from what they quote or paste as code. The rest is blanked, so positions stay the same."""

import re
from collections.abc import Callable

from pullwright.core.text.fences import SPAN, pieces

_QUOTED = re.compile(
    rf"{SPAN}|<(?P<tag>blockquote|pre|code)\b(?:(?!<(?P=tag)\b).)*?</(?P=tag)>"
    r"|^[ \t]*(?:[-*+] +|\d+[.)] +){0,9}>[^\n]*",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def spoken_in_markdown(text: str, mask: Callable[[str], str] = blank) -> str:
    return "".join(
        _QUOTED.sub(lambda found: mask(found[0]), each.text) if each.code is None else blank(each.text)
        for each in pieces(text)
    )
