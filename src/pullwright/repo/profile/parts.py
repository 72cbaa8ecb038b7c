"""Cuts a change into parts that a model can read one at a time, leaving out what an earlier review has read."""

import asyncio
import itertools
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from pydantic import Field

from pullwright.core.record import Record
from pullwright.core.repository.change import Change, ChangedFile
from pullwright.core.text.plain import printable
from pullwright.core.verdicts.reviews import TOO_LARGE
from pullwright.ecosystems import is_dependency_file
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.generated import may_be_generated, why_unreadable

LONGEST_LINE = 500
_HUNK = re.compile(r"(?m)^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")


class Part(Record):
    paths: tuple[str, ...]
    diff: str


class Parts(Record):
    parts: tuple[Part, ...] = ()
    skipped: dict[str, str] = Field(default_factory=dict)  # why, by path
    unread: tuple[str, ...] = ()  # There was no room.


async def diff_of(mirror: Mirror, start: str, head: str, paths: Sequence[str]) -> str:
    return (await mirror.patch(start, head, paths, binary=False)).decode(errors="replace")


def within_a_hunk(diff: str, first: int, last: int) -> bool:
    """Whether GitHub would take a comment on these lines of the new file."""
    return any(int(start) <= first and last < int(start) + int(size or 1) for start, size in _HUNK.findall(diff))


async def divide(
    mirror: Mirror,
    change: Change,
    earlier: Change | None,
    *,
    owed: Collection[str],
    ignored: Sequence[str],
    size: int,
    most: int,
) -> Parts:
    """`earlier` is the change as it was last reviewed, and `owed` what was not read of it."""
    before = {file.path: file for file in earlier.files} if earlier else {}
    present = set(change.paths)
    withdrawn = [ChangedFile(file.new, file.old) for path, file in before.items() if path not in present]
    parts: list[Part] = []
    skipped, unread = dict[str, str](), list[str]()
    upgraded = {posixpath.dirname(path) for path in change.paths if is_dependency_file(path)}
    for file in sorted([*change.files, *withdrawn], key=_turn):
        await asyncio.sleep(0)  # Most files of a large change need no process, and the event loop must go on.
        name = printable(file.path)
        was = None if name in owed else before.get(file.path)
        if was and _blobs(was) == _blobs(file):
            continue
        if why := why_unreadable(file, ignored, upgraded):
            skipped[name] = why
            continue
        if len(unread) > 50:  # There is hardly any room left, and each diff costs a process.
            unread.append(name)
            continue
        if not (diff := await _unread_diff(mirror, change, earlier, file, was, is_withdrawn=file.path not in present)):
            continue
        pieces = await asyncio.to_thread(_cut, name, diff, size, most + 1)
        if len(pieces) > most:
            skipped[name] = TOO_LARGE
        elif len(pieces) == 1 and parts and len(parts[-1].diff) + len(pieces[0]) <= size:
            parts[-1] = Part(paths=(*parts[-1].paths, name), diff=parts[-1].diff + pieces[0])
        elif len(parts) + len(pieces) <= most:
            parts += [Part(paths=(name,), diff=each) for each in pieces]
        else:
            unread.append(name)
    return Parts(parts=tuple(parts), skipped=skipped, unread=tuple(unread))


async def _unread_diff(
    mirror: Mirror,
    change: Change,
    earlier: Change | None,
    file: ChangedFile,
    was: ChangedFile | None,
    *,
    is_withdrawn: bool,
) -> str:
    """`was` is the file as the earlier review read it. Empty if it has only been rebased since."""
    start = earlier.commit if earlier and (is_withdrawn or _same_start(was, file)) else change.base
    diff = await diff_of(mirror, start, change.commit, file.paths)
    if not (earlier and was and start == change.base):
        return diff
    return "" if _edits(diff) == _edits(await diff_of(mirror, earlier.base, earlier.commit, file.paths)) else diff


def _turn(file: ChangedFile) -> tuple[bool, bool]:
    """Code is read first, then docs, then what may be generated."""
    return may_be_generated(file), file.path.endswith((".md", ".rst", ".txt"))


def _blobs(file: ChangedFile) -> list[tuple[str, str] | None]:
    return [(each.mode, each.blob) if each else None for each in (file.old, file.new)]


def _same_start(was: ChangedFile | None, file: ChangedFile) -> bool:
    """If so, all that differs between the two heads is the author's work, and none of it the base's."""
    return bool(was and _blobs(was)[0] == _blobs(file)[0])


def _edits(diff: str) -> list[str]:
    return re.findall(r"(?m)^[+-].*", diff)


def _cut(name: str, diff: str, size: int, most: int) -> list[str]:
    return list(itertools.islice(_pieces(name, diff, size), most))


def _pieces(name: str, diff: str, size: int) -> Iterator[str]:
    """Each line of the new file gets its number, since a model counts badly."""
    piece, number = "", None
    for line in diff.split("\n")[:-1]:
        margin = ""
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith("diff "):
            number = None
        elif number is not None and line.startswith(("+", " ")):
            margin, number = str(number), number + 1
        cut = " [… the line goes on]" if len(line) > LONGEST_LINE else ""
        shown = f"{margin:>5} {printable(line[:LONGEST_LINE].removesuffix(chr(13)))}{cut}\n"
        if len(piece) + len(shown) > size:
            yield piece
            piece = f"[{name}, continued]\n"
        piece += shown
    if piece:
        yield piece
