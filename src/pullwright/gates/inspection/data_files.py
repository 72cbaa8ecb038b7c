"""Finds the edited files that only tests read, wherever they lie. They hold what a test expects."""

import asyncio
import posixpath
import re

from pullwright.core.repository.change import Change
from pullwright.core.repository.files import Files
from pullwright.ecosystems import is_dependency_file, of_source
from pullwright.gates.proof.sides import is_docs, is_test_path
from pullwright.repo.mirrors.mirror import Mirror

MOST_NAMES = 200
_PLAIN = re.compile(r"[A-Za-z0-9][\w.-]{2,80}", re.ASCII)


async def read_only_by_tests(change: Change, mirror: Mirror, base: Files) -> frozenset[str]:
    """The edited data files whose name, or whose folder's name, appears only in the base's tests."""
    edited = await asyncio.to_thread(_edited_data, change, base)
    names = {path: [posixpath.basename(path), posixpath.basename(posixpath.dirname(path))] for path in edited}
    words = list(dict.fromkeys(word for each in names.values() for word in each if _PLAIN.fullmatch(word)))[:MOST_NAMES]
    if not words:
        return frozenset()
    pattern = f"""["'/]({"|".join(each.replace(".", "[.]") for each in words)})["'/]"""
    readers = await asyncio.to_thread(_readers, set(words), await mirror.grep(change.base, pattern))
    by_tests = {path: {is_test for word in each for is_test in readers.get(word, ())} for path, each in names.items()}
    return frozenset(path for path in names if by_tests[path] == {True})


def _edited_data(change: Change, base: Files) -> list[str]:
    edited = [file.old.path for file in change.files if file.old and _may_be_data(file.old.path)]
    # The program may find a file that lies beside it without naming it.
    folders = set(map(posixpath.dirname, edited)) - {""}
    beside = (path for path in base.paths if posixpath.dirname(path) in folders)
    packages = {posixpath.dirname(path) for path in beside if of_source(path) and not is_test_path(path)}
    return [path for path in edited if posixpath.dirname(path) not in packages]


def _readers(words: set[str], lines: list[tuple[str, str]]) -> dict[str, set[bool]]:
    """For each word, whether the files that name it are tests."""
    readers: dict[str, set[bool]] = {}
    for path, line in lines:
        if is_test_path(path) or not (is_docs(path) or _is_hidden(path)):
            for word in words.intersection(re.split(r"""["'/]""", line)):
                readers.setdefault(word, set()).add(is_test_path(path))
    return readers


def _may_be_data(path: str) -> bool:
    is_data = re.search(r"\.(?:json\w?|ya?ml|xml|csv|tsv|txt|out|log|dat|bin|png|svg|diff|html|\w*snap\w*)$", path)
    if not is_data or "src" in path.split("/")[:-1]:
        return False
    return not (of_source(path) or is_dependency_file(path) or is_test_path(path) or _is_hidden(path))


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in path.split("/"))
