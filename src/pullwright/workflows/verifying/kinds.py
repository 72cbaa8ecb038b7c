"""Whether a change needs a proof. It goes by the files alone, so that no commit message can lower the bar."""

import posixpath
import re
from collections.abc import Mapping

from pullwright.core.change import SUBMODULE, Change, ChangedFile
from pullwright.core.files import Files
from pullwright.core.repo_config import Check, Kind
from pullwright.ecosystems import is_dependency_file, of_source
from pullwright.gates.contents import changed_code, is_settings
from pullwright.gates.sides import Sides, is_docs

_PROSE = re.compile(r"(?i)change|news|release|licen[cs]e|notice|readme|authors")


def kind_of(change: Change, checks: Mapping[str, Check], base: Files) -> Kind:
    sides = Sides(change, checks, base)
    if changes_behaviour(sides) or any(map(_is_unread, sides.code)):
        return "fix"
    projects = {"", *map(posixpath.dirname, filter(is_dependency_file, [*base.paths, *change.paths]))}
    paths = [*changed_code(sides), *(path for file in sides.code for path in file.paths if _only_seems_docs(path))]
    return "fix" if any(_is_in_the_program(path, projects) for path in paths) else "chore"


def changes_behaviour(sides: Sides) -> bool:
    """Whether more changes than docs, tests, comments, settings and dependencies."""
    return not all(map(is_settings, changed_code(sides)))


def _is_unread(file: ChangedFile) -> bool:
    """One that is too large to read has no text, so its change would pass for one of comments."""
    unread = any(each and each.content is None and each.mode != SUBMODULE for each in (file.old, file.new))
    return unread and not (is_docs(file.path) or is_dependency_file(file.path))


def _only_seems_docs(path: str) -> bool:
    """A package may be called `docs`, and a text file may be a template or a list of words."""
    return is_docs(path) and bool(of_source(path) or (path.endswith(".txt") and not _PROSE.search(path)))


def _is_in_the_program(path: str, projects: set[str]) -> bool:
    """Tools' settings are hidden, or lie in a project's own folder, as its `docs` do. JSON further down is data."""
    if is_dependency_file(path) or any(part.startswith(".") for part in path.split("/")):
        return False
    return re.split(r"(?:^|/)docs?(?:/|$)", posixpath.dirname(path))[0] not in projects
