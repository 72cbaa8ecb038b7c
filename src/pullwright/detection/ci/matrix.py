"""Chooses from a job's matrix the entry that is most like a developer's Linux machine."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from pullwright.core.repository.files import Files, Table, items, table
from pullwright.detection.ci.documents import text_of
from pullwright.detection.shell.words import UNKNOWN

MOST_ENTRIES = 256  # GitHub's own limit
MOST_FOLDERS = 12
_MOST_KEYS = 40
OTHER_SYSTEM = re.compile(r"(?i)windows|mac-?os|osx|darwin|\bwin(?:32|64)?\b|\bmac\b|msvc|mingw|bsd\b|android|\bios\b")
_ODD = re.compile(
    r"(?i)(?<![a-z])(?:nightly|beta|alpha|rc|dev|head|tip|main|master|next|canary|pre|ea|experimental|pypy|graal\w*"
    r"|jruby|truffleruby|min|minimal|minimum|msrv|lowest|oldest|old\w+|legacy|arm\w*|aarch64|i[36]86|x86(?!_64)|32.?bit"
    r"|musl|wasm\w*|s390x|ppc\w*|riscv\w*|mips\w*|cross|[atm]san|ubsan|sanitiz\w+|valgrind|lint\w*|docs?|typing|mypy"
    r"|format|style|e2e|integration|browser|bench\w*|mysql|mariadb|oracle|mssql|no-default\S*|\d+t)(?![a-z])"
)
_PART = re.compile(r"(?i)group|suite|part|pkg|package(?!.?manager)|module|crate|project|dir|folder|path|^tests?$")
_SHARD = re.compile(r"(?i)shard|split|partition|chunk|ci.node")


def entries(matrix: Table) -> list[Table]:
    """The most ordinary first, and never none."""
    axes = {key: value for key, value in list(matrix.items())[:_MOST_KEYS] if key not in ("include", "exclude")}
    choices = [
        sorted(values[:MOST_ENTRIES], key=oddness) if isinstance(values, list) else [UNKNOWN]
        for values in axes.values()
    ]
    product = itertools.islice(itertools.product(*choices), MOST_ENTRIES) if axes else ()
    found = [dict(zip(axes, values, strict=True)) for values in product]
    excluded = [table(each) for each in items(matrix, "exclude")[:MOST_ENTRIES]]
    found = [entry for entry in found if not any(each and _within(each, entry) for each in excluded)]
    added = []
    for extra in map(table, items(matrix, "include")[:MOST_ENTRIES]):
        fitting = [entry for entry in found if all(entry[key] == extra[key] for key in extra if key in axes)]
        for entry in fitting:
            entry.update(extra)
        added += [extra] * (not fitting)
    return sorted(map(_unsharded, found + added), key=oddness) or [{}]


def _unsharded(entry: Table) -> Table:
    """A shard runs only a part of the suite. An argument that is unknown is left out, so all of it runs."""
    return {key: UNKNOWN if _SHARD.search(key) else entry[key] for key in list(entry)[:_MOST_KEYS]}


def oddness(value: Any) -> int:
    return sum(10 * bool(OTHER_SYSTEM.search(word)) + bool(_ODD.search(word)) for word in _words(value))


def for_each_folder(ranked: list[Table], files: Files) -> list[Table]:
    """The first entry, and the first for each other folder where the matrix goes over a repository's projects."""
    if len(ranked) == 1:
        return ranked
    folders = {posixpath.dirname(path) or "." for path in files.contents}  # Those with a manifest are among them.
    folders |= set(map(posixpath.basename, folders))
    best = ranked[0]
    keys = [key for key in best if all(text_of(each.get(key)).removeprefix("./") in folders for each in ranked)]
    chosen: dict[tuple[str, ...], Table] = {}
    for entry in ranked:
        chosen.setdefault(tuple(entry[key] for key in keys), entry)
    return list(chosen.values())[:MOST_FOLDERS]


def divides_the_suite(ranked: list[Table], followed: list[Table]) -> bool:
    """Whether entries that are as ordinary as the first run other tests, and none of them is followed."""
    alike = [each for each in ranked if oddness(each) == oddness(ranked[0])]
    keys = [key for key in ranked[0] if _PART.search(key)]
    return len(followed) == 1 and any(each.get(key, ranked[0][key]) != ranked[0][key] for each in alike for key in keys)


def _within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(key)) for key, value in part.items())
    return bool(part == whole)


def _words(value: Any) -> Iterator[str]:
    """A switch that is on counts by its name."""
    for key, item in value.items() if isinstance(value, dict) else [("", value)]:
        for each in list(table(item).values())[:_MOST_KEYS] if isinstance(item, dict) else [item]:
            yield (key if each is True else text_of(each))[:200]
