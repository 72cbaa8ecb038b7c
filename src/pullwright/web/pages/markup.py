"""Markdown and code as HTML. No tag, attribute or image of the author's gets through."""

import functools
from collections.abc import Sequence
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

from pullwright.core.text import clip

LONGEST_MARKDOWN = 40_000
LONGEST_COLOURED = 20_000
LONGEST_COLOURED_LINE = 500  # Some lexers take quadratic time within a line.
_COLOURS = {"k": "k", "s": "s", "c": "c", "m": "m", "nf": "nf", "nc": "nf", "nt": "k", "nb": "m", "nd": "m", "ow": "k"}


@functools.lru_cache(maxsize=256)
def lexer_for(*, file: str = "", language: str = "") -> Lexer | None:
    try:
        kind = find_lexer_class_by_name(language) if language else find_lexer_class_for_filename(file)
    except ClassNotFound:
        return None
    return kind(stripnl=False) if kind else None


def coloured(lines: Sequence[str], lexer: Lexer | None) -> list[Markup]:
    """One result for each line, with Pygments' classes."""
    plain = [escape(line) for line in lines]
    if not (lexer and lines) or sum(sizes := list(map(len, lines))) > LONGEST_COLOURED:
        return plain
    if max(sizes) > LONGEST_COLOURED_LINE:
        return plain
    found: list[list[str]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        short = STANDARD_TYPES.get(kind, "")
        colour = _COLOURS.get(short) or _COLOURS.get(short[:1])
        for index, part in enumerate(text.split("\n")):
            if index:
                found.append([])
            found[-1].append(f'<span class="{colour}">{escape(part)}</span>' if colour and part else escape(part))
    return [Markup("".join(parts)) for parts in found[:-1]] if len(found) == len(lines) + 1 else plain


def is_web_address(url: str) -> bool:
    try:
        return urlsplit(url).scheme in ("http", "https")
    except ValueError:
        return False


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return str(escape(f"[image: {tokens[idx].content or 'not loaded'}]"))

    def link_open(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        url = str(tokens[idx].attrs["href"])
        return f'<a href="{escape(url)}" rel="noopener noreferrer nofollow">' if is_web_address(url) else "<a>"

    def heading_open(self, *_: object) -> str:
        return '<p class="heading">'  # An author's heading is no part of the page's outline.

    def heading_close(self, *_: object) -> str:
        return "</p>\n"

    def th_open(self, *_: object) -> str:
        return "<th>"  # The alignment would be an inline style.

    def td_open(self, *_: object) -> str:
        return "<td>"

    def fence(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        language = tokens[idx].info.split()[:1]
        lexer = lexer_for(language=language[0]) if language else None
        lines = "\n".join(coloured(tokens[idx].content.removesuffix("\n").split("\n"), lexer))
        return f"<pre><code>{lines}</code></pre>\n"


_PARSER = MarkdownIt("js-default", {"html": False, "maxNesting": 20}, renderer_cls=_Renderer)


def markdown(text: str) -> Markup:
    return Markup(_PARSER.render(clip(text, LONGEST_MARKDOWN)))
