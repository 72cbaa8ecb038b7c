"""Carries what the agent wrote, and the saved commit lacks, from one sandbox to the next.

It is an archive in the store. The host never opens it, and only the same thread's sandbox gets it.
"""

import asyncio
import os
import re
import shlex
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pullwright.core.errors import SandboxError
from pullwright.core.text.plain import one_line
from pullwright.repo.left_out.reasons import LeftFile, LeftOut, by_entry, names, title
from pullwright.repo.left_out.stashes import WITH_UNTRACKED
from pullwright.repo.mirrors.mirror import Mirror, digest
from pullwright.repo.worktrees.exclusions import AS_PATTERNS
from pullwright.repo.worktrees.submodules import APPLY_EDITS, KEEP_EDITS
from pullwright.repo.worktrees.workspace import Workspace
from pullwright.store.threads.saved_work import Saved, SavedFiles

ROOM_FOR_FILES = 200 << 20  # that look like work
ROOM_FOR_GIT = 100 << 20  # stashes, branches and edits in submodules
ROOM_FOR_THE_REST = 20 << 20  # Most of it is build output.
_BLOCK = 4096  # Each file counts for at least this, which bounds their number.

_PACK = rf"""
{WITH_UNTRACKED}
rm -rf "$out"; mkdir -p "$out/side_work"
fits() {{
    local name=$1 size room; shift
    [ -e "$1" ] || return 0
    size=$(cat "$@" | wc -c); read -r room < "$out/room"
    if ((size <= room)); then echo $((room - size)) > "$out/room"; else rm "$@"; printf '::unkept::%s\0' "$name"; fi
}}
piece() {{
    local kind=$1 name=$2 commit=$3 base=$4 title=$5 to=$out/side_work/${{3:0:10}}
    git diff-tree -r --binary "$base" "$(with_untracked "$commit")" > "$to.patch"
    fits "$title" "$to.patch"
    [ -f "$to.patch" ] || return 0
    echo "$kind $commit $name" >> "$out/side_work/list"
    printf '%s\n' "$commit" ^refs/pullwright/work^ | git pack-objects -q --revs --stdout > "$to.pack" || rm "$to.pack"
    fits "" "$to.pack" >/dev/null  # The patch can stand in for it.
}}
files() {{  # The status is 1 if one changed while it was read.
    [ ! -s "$out.$1" ] || tar -cf "$out/$1.tar" --ignore-failed-read --null -T "$out.$1" 2>/dev/null || [ $? = 1 ]
}}
"""
_UNPACK = rf"""
export LC_ALL=C
from=$PWD/.git/arriving
rm -rf "$from"; mkdir -p "$from"/{{first,rest,submodules}} "$ours"
tar -xzf "$archive" -C "$from"; rm "$archive"
keep_apart() {{ mkdir -p "$(dirname ".git/kept/$2")"; mv -f --backup=numbered -- "$1" ".git/kept/$2"; }}

# A stash or a branch may stand on a commit that a new base may lack. Then it comes back as a patch.
[ ! -f "$from/side_work/list" ] || tac "$from/side_work/list" | while read -r kind commit name; do
    short=${{commit:0:10}}
    [ ! -f "$from/side_work/$short.pack" ] || git index-pack --stdin < "$from/side_work/$short.pack" >/dev/null
    if ! git rev-list --objects --quiet "$commit" --not --all 2>/dev/null; then
        keep_apart "$from/side_work/$short.patch" "$kind-$short.patch"
    elif [ "$kind" = stash ]; then
        [[ $(git rev-list -g refs/stash -- 2>/dev/null) == *$commit* ]] ||
            git stash store -q -m "$(git log -1 --format=%s "$commit")" "$commit"
    elif [ -z "$(git for-each-ref --points-at "$commit" refs/heads refs/pullwright/linked)" ]; then
        git branch -- "$name" "$commit" 2>/dev/null || git branch -f "left/$short" "$commit"
    fi
done
{APPLY_EDITS}
while IFS= read -rd '' path; do keep_apart "$from/$path" "$path"; done < <(cd "$from"; find submodules -type f -print0)

for part in first rest; do [ ! -f "$from/$part.tar" ] || tar -xf "$from/$part.tar" -C "$from/$part"; done
listed() {{ find "$@" ! -type d -printf '%P\0' | sort -z; }}
listed "$from/first" "$from/rest" > "$ours/back"
# Nothing may replace a file that is in the commit.
git ls-files -z -c -o --exclude-standard | sort -zu > "$from/taken"
for part in first rest; do
    listed "$from/$part" | comm -z -12 - "$from/taken" | while IFS= read -rd '' path; do
        if cmp -s -- "$from/$part/$path" "$path"; then rm -- "$from/$part/$path"
        else keep_apart "$from/$part/$path" "$path"; fi
    done
done
cp -af "$from/first/." . 2>/dev/null || keep_apart "$from/first" files
cp -an "$from/rest/." . 2>/dev/null || true  # What set-up has just made is better than an old build's.
# What was ignored stays so, though the new base may have other rules.
[ ! -f "$from/ignored" ] || git ls-files -z -o --exclude-standard | sort -z | comm -z -23 - "$from/taken" |
    comm -z -12 - <(sort -z "$from/ignored") | tr '\0' '\n' | {AS_PATTERNS} >> .git/info/exclude
chmod -R u+rwX "$from"; rm -rf "$from"
"""


class Chosen(NamedTuple):
    first: list[LeftFile]  # may replace what set-up makes
    rest: list[LeftFile]
    unkept: list[LeftFile]


def choose(files: Iterable[LeftFile], room: int) -> Chosen:
    """The smallest first. Of what only looks generated, a folder is kept whole or not at all."""
    chosen, others = Chosen([], [], []), []
    for each in sorted(files, key=lambda each: (not each.matters, each.size)):
        if each.is_work:
            fits = max(each.size, _BLOCK) <= room
            room -= max(each.size, _BLOCK) * fits
            (chosen.first if fits else chosen.unkept).append(each)
        elif each.reason != "served":  # The service makes them again.
            others.append(each)
    room = min(room, ROOM_FOR_THE_REST)
    for size, inside in sorted(
        (sum(max(one.size, _BLOCK) for one in each), each) for each in by_entry(others).values()
    ):
        room -= size
        (chosen.rest if room >= 0 else chosen.unkept).extend(inside)
    return chosen


class Unkept(NamedTuple):
    names: list[str]
    has_work: bool  # as opposed to build output alone


class Aside:
    def __init__(self, files: SavedFiles, mirror: Mirror, thread_id: str) -> None:
        self._files, self._mirror, self._id = files, mirror, thread_id

    async def put(
        self, workspace: Workspace, left: LeftOut, room: int, record: Callable[[Unkept], Awaitable[None]]
    ) -> None:
        """Replace the archive. What it has no room for is recorded first, since an equal archive is not made again."""
        earlier, chosen = await self._archives(), await asyncio.to_thread(choose, left.files, room)
        missed = (each for each in chosen.unkept if each.reason != "set-up" or each.is_work)
        unkept = Unkept(await asyncio.to_thread(names, missed), any(each.is_work for each in chosen.unkept))
        if chosen.first or chosen.rest or left.side_work or left.submodules:
            unseen = left.submodules or any(each.reason == "clone" for each in chosen.first)  # No time shows an edit.
            state = await asyncio.to_thread(digest, uuid.uuid4() if unseen else "", chosen, left.side_work)
            if earlier and earlier[-1].endswith(state):
                return
            name = f"aside-{int(earlier[-1].split('-')[1]) + 1 if earlier else 0:09}-{state}"
            with self._mirror.scratch() as folder:
                in_git = await _pack(workspace, left, chosen, archive := Path(folder, "aside"))
                await record(Unkept([*in_git, *unkept.names], unkept.has_work or bool(in_git)))
                await self._files.add(self._id, name, Saved("aside", []), archive)
        else:
            await record(unkept)
        if earlier:
            await self._files.remove(self._id, earlier)

    async def bring_back(self, workspace: Workspace) -> None:
        """Into a sandbox that has the saved work. None of it joins the next commit."""
        if not (archives := await self._archives()):
            return
        inside = f"{workspace.sandbox.scratch}/aside.tgz"
        with self._mirror.scratch() as folder:
            await self._files.copy(self._id, archives[-1], archive := Path(folder, "aside"))
            try:
                await workspace.sandbox.upload(inside, archive)
            except OSError as error:
                raise SandboxError(f"The agent's files cannot be put into the sandbox: {error}.") from None
        await workspace.git(f"archive={shlex.quote(inside)}{_UNPACK}")

    async def _archives(self) -> list[str]:
        """The latest is last. There are two only after a crash."""
        return sorted(name for name, each in (await self._files.of(self._id)).items() if each.kind == "aside")


async def _pack(workspace: Workspace, left: LeftOut, chosen: Chosen, to: Path) -> list[str]:
    """Returns the names of what git has, and the archive has no room for."""
    sandbox, out = workspace.sandbox, f"{workspace.sandbox.scratch}/aside"
    ignored = [each for each in (*chosen.first, *chosen.rest) if each.reason not in ("large", "clone", "refused")]
    side_work = "\n".join(f"piece {shlex.join([*each, title(each)])}" for each in left.side_work)
    try:
        for name, files in (("first", chosen.first), ("rest", chosen.rest), ("ignored", ignored)):
            await sandbox.upload(f"{out}.{name}", _as_list(files))
        said = await workspace.git(f"""
            out={shlex.quote(out)}
            {_PACK}
            echo {ROOM_FOR_GIT} > "$out/room"; mv "$out.ignored" "$out/ignored"
            {side_work}
            {KEEP_EDITS if left.submodules else ""}
            files first; files rest
            tar -c -C "$out" . | gzip -1 > "$out.tgz"; rm -rf "$out"
        """)
        await sandbox.download(f"{out}.tgz", limit=2 * (ROOM_FOR_FILES + ROOM_FOR_GIT), to=to)
    except OSError as error:
        raise SandboxError(f"What the commit leaves out cannot be taken out of the sandbox: {error}.") from None
    return [one_line(each, 120) for each in re.findall(r"::unkept::([^\0]*)\0", said)]


def _as_list(files: Sequence[LeftFile]) -> bytes:
    return b"".join(os.fsencode(each.path) + b"\0" for each in files)
