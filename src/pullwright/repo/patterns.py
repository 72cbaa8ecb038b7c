"""Patterns of paths, as people write them in `.pullwright.toml`."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE


def matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    """A folder covers what is in it, and `!` takes away."""
    if not patterns:
        return []
    wanted = [form for each in patterns if not each.startswith("!") for form in _forms(each)] or ["**"]
    unwanted = [form for each in patterns if each.startswith("!") for form in _forms(each[1:])]
    return glob.globfilter(list(paths), wanted, flags=_FLAGS, exclude=unwanted)


def _forms(pattern: str) -> list[str]:
    plain = re.sub(r"\*\*(?=[^/])", "**/*", posixpath.normpath(pattern.lstrip("/") or "."))  # `**.py`, as CI has it
    return ["**"] if plain == "." else [plain, f"{plain}/**"]
