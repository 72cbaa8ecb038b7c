"""What is wrong with a change on its face, before anything runs."""

import asyncio
import posixpath
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from pullwright.core.repository.change import SUBMODULE, Change, ChangedFile, Version
from pullwright.core.repository.config import Kind
from pullwright.core.repository.files import Files
from pullwright.core.text.plain import decode, listing, named, printable
from pullwright.core.text.secrets import OVERLAP, Secrets
from pullwright.core.verdicts.evidence import Problem
from pullwright.ecosystems import in_any, is_dependency_file, of_source
from pullwright.gates.proof.sides import Sides, is_docs
from pullwright.repo.mirrors.mirror import Mirror

LARGEST_FILE = 100 << 20  # GitHub's own limit
LFS_PIECE = 4 << 20
_PROSE = re.compile(r"(?i)change|news|release|licen[cs]e|notice|readme|authors")
_BUILDS = re.compile(
    r"(?is)(?:docker|container|make|just|jenkins|rake|nox)file.*|.*\.(?:config\.\w+|mk|cmake)|codeowners"
)


async def added_credentials(change: Change, mirror: Mirror, secrets: Secrets) -> list[Problem]:
    new = await _credentials([file.new for file in change.files], mirror, secrets)
    old = await _credentials([file.old for file in change.files], mirror, secrets) if new else []
    known = {value for _, _, value in old}
    added = [(path, kind) for path, kind, value in new if value not in known]
    return [
        Problem(
            text=f"the change adds {kind} in {printable(path)}",
            advice="Nothing is published while it is there. Remove it; in a test, use a plainly false value.",
        )
        for path, kind in dict.fromkeys(added)
    ]


async def _credentials(versions: list[Version | None], mirror: Mirror, secrets: Secrets) -> list[tuple[str, str, str]]:
    """Each one's path, kind and value."""

    def found_in(version: Version, content: bytes) -> list[tuple[str, str, str]]:
        texts = chain([decode(content)], _pieces(stored) if (stored := mirror.lfs.behind(content)) else ())
        return [(version.path, f"a credential, {kind},", value) for text in texts for kind, value in secrets.find(text)]

    files = [each for each in versions if each and each.mode != SUBMODULE]
    found = await asyncio.to_thread(lambda: [one for each in files for one in found_in(each, each.content or b"")])
    for large in (each for each in files if each.content is None):
        if (content := await mirror.read(large.blob, LARGEST_FILE)) is None:
            kind = f"a file over {LARGEST_FILE >> 20} MB, which cannot be searched for credentials,"
            found.append((large.path, kind, large.blob))
        else:
            found += await asyncio.to_thread(found_in, large, content)
    return found


def _pieces(path: Path) -> Iterator[str]:
    """A file in Git LFS may not fit in memory. Each piece runs on into the next, so no credential is cut in two."""
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size, LFS_PIECE):
            file.seek(start)
            yield decode(file.read(LFS_PIECE + OVERLAP))


def changed_code(sides: Sides) -> list[str]:
    """The files whose change can alter behaviour."""
    return [printable(file.path) for file in sides.beyond_comments if not is_docs(file.path)]


def program_files(sides: Sides, base: Files) -> list[ChangedFile]:
    """Those that tests are to protect: not docs, comments, dependencies, or the settings of tools and builds."""
    projects = {"", *map(posixpath.dirname, filter(is_dependency_file, [*base.paths, *sides.paths]))}
    return [file for file in sides.beyond_comments if _is_in_the_program(file.path, projects)]


def settings_files(sides: Sides) -> list[ChangedFile]:
    return [file for file in sides.code if not (is_docs(file.path) or is_dependency_file(file.path))]


def _is_in_the_program(path: str, projects: set[str]) -> bool:
    """Tools' settings are hidden, or lie in a project's own folder, as its `docs` do. JSON further down is data."""
    folder, name = posixpath.split(path)
    builds = _BUILDS.fullmatch(name) and (folder in projects or not of_source(path))
    if is_dependency_file(path) or builds or any(part.startswith(".") for part in path.split("/")):
        return False
    # A package may be called `docs`, and a text file may be a template or a list of words.
    if is_docs(path) and not (of_source(path) or (name.endswith(".txt") and not _PROSE.search(path))):
        return False
    if is_docs(path) or is_settings(path):
        return re.split(r"(?:^|/)docs?(?:/|$)", folder)[0] not in projects
    return not (in_any("manifests").fullmatch(path) and not of_source(path))


def content_problems(change: Change, code: list[str], kind: Kind | None) -> Iterator[Problem]:
    for file in change.files:
        name = named(file.path, 300)
        if any(line.startswith("<<<<<<< ") for line in file.added_lines) and "\n>>>>>>> " in file.new_text:
            yield Problem(
                text=f"{name} holds conflict markers", advice="Resolve the conflict, keeping both sides' intent."
            )
        if file.new and file.new.mode == SUBMODULE and not file.old and ".gitmodules" not in change.paths:
            advice = "Its files are not in the commit. Delete it, or delete its `.git` folder and `git rm --cached` it."
            yield Problem(text=f"{name} is a nested git repository", advice=advice)
    if kind in ("docs", "test") and (code := [path for path in code if not is_settings(path)]):
        yield Problem(
            text=f"it is submitted as {kind}, but it changes code in {listing([named(path) for path in code])}",
            advice="Submit it again as the kind that it is. A fix or a feature needs a test that fails without it.",
        )


def is_settings(path: str) -> bool:
    is_settings = path.endswith((".toml", ".cfg", ".ini", ".json", ".lock", ".yml", ".yaml"))
    return is_dependency_file(path) or path.rpartition("/")[2].startswith(".") or is_settings
