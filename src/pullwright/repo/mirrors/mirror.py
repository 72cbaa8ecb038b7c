"""The host's own copy of a repository. No sandbox can write here, and only from here is anything pushed."""

import asyncio
import contextlib
import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pullwright.core.errors import ForgeError, GitError, UsageError
from pullwright.core.repository.change import LARGEST_READ, SUBMODULE, Change, ChangedFile, Version
from pullwright.core.repository.files import Files
from pullwright.core.text.plain import listing, upstream
from pullwright.core.threads.thread import Person
from pullwright.core.verdicts.evidence import DiffSize
from pullwright.detection.reading import to_read
from pullwright.forges.remote import Remote
from pullwright.repo.mirrors.committer import Committer
from pullwright.repo.mirrors.housekeeping import Housekeeping
from pullwright.repo.mirrors.kept_commits import KeptCommits
from pullwright.repo.mirrors.lfs_servers import ServerRefused
from pullwright.repo.mirrors.lfs_store import LfsStore
from pullwright.repo.mirrors.memo import LARGEST_ANSWER, Memo, is_hash
from pullwright.repo.mirrors.partial_clone import FILTER, PartialClone, lines
from pullwright.repo.mirrors.remotes import reach
from pullwright.store.coordination.locks import Locks

DETACHED = "HEAD"
_NOBODY = Person(name="work in progress", email="unpublished@localhost")
_LINK = "120000"
_LISTED = ("HEAD", "refs/heads/*", "refs/tags/*")
_MOST_OF_A_FORK = 250  # commits whose files are fetched with it


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _fetched(name: str) -> str:
    return f"refs/fetched/{digest(name)}"  # A digest, since git could not hold both `a` and a later `a/b`.


@dataclass(frozen=True)
class Branches:
    heads: Mapping[str, str]
    default: str | None  # `DETACHED` when HEAD is on no branch
    tags: str = ""  # a digest of them all


class Mirror:
    def __init__(
        self, home: Path, remote: Remote, locks: Locks, memo: Memo | None = None, *, fork_of: Remote | None = None
    ) -> None:
        self._memo = memo or Memo()
        self.name = digest(remote.repository.storage)
        self.folder = home / "mirrors" / f"{self.name}.git"
        self._remote, self._git, self._locks, self._fork = remote, remote.git, locks, bool(fork_of)
        remotes = [remote, fork_of] if fork_of else [remote]
        self.lfs = LfsStore(self.folder, remotes, locks)
        self.git = remote.git
        self.partial = PartialClone(self.folder, remotes, self._memo)
        self.kept = KeptCommits(self.folder, remote.git)

    def reaching(self, remote: Remote) -> "Mirror":
        """The same copy, with another remote: a fork."""
        return Mirror(self.folder.parents[1], remote, self._locks, self._memo, fork_of=self._remote)

    async def origin(self) -> str:
        return await self._remote.origin()

    async def branches(self) -> Branches:
        await self._create()
        ask = functools.partial(reach, self._remote, self.folder, "ls-remote", ["--symref"], *_LISTED)
        listed = (await self._memo.together((await self._remote.address()).url, ask)).decode(errors="replace")
        heads = {name: commit for commit, name in re.findall(r"(?m)^(\w+)\trefs/heads/(.+)$", listed)}
        named = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listed)
        default = named[1] if named else DETACHED if re.search(r"(?m)^\w+\tHEAD$", listed) else None
        return Branches(heads, default, digest(re.findall(r"(?m)^\w+\trefs/tags/.+$", listed)))

    async def fetch_base(self, asked: str | None) -> tuple[str, str]:
        """The base's name and commit. Raises `UsageError` when there is none."""
        address = self._remote.repository.address
        try:
            branches = await self.branches()
        except GitError as error:
            raise UsageError(
                f"The repository {address} cannot be read: {error} Check its address and your access."
            ) from None
        if not branches.heads and not branches.default:
            raise UsageError(f"The repository {address} has no commits yet. Make a first commit, then run again.")
        name = asked or branches.default or (next(iter(branches.heads)) if len(branches.heads) == 1 else None)
        if name is None or (name not in branches.heads and (asked or name != DETACHED)):
            missing = f"has no base branch '{name}'" if name else "has no default branch"
            raise UsageError(f"{address} {missing}. Give --base one of: {listing(sorted(branches.heads), 8)}.")
        try:
            self.kept.mark_as_base(_fetched(name))
            return name, await self._fetch_unless_current(name, branches)
        except GitError as error:
            raise UsageError(
                f"{name} cannot be fetched from {address}: {error} If it is a clone that lacks old trees "
                "(--filter=tree:0), use another, or the repository's URL."
            ) from None

    async def fetch(self, branch: str, *, kind: str = "heads") -> str:
        return await self._fetch(branch if branch == DETACHED else f"refs/{kind}/{branch}", branch)

    async def fetch_pull(self, number: int) -> str:
        return await self.fetch(f"{number}/head", kind=self._remote.pull_refs)

    async def fetch_commit(self, commit: str, *, history: bool = True) -> None:
        await self._fetch(commit, commit, *[] if history else ["--depth=1"])

    async def has(self, commits: Iterable[str]) -> bool:
        """Whether all of them are here, with all their history, and with the files that no remote has promised."""
        if not (asked := list(commits)):
            return True
        arguments = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", *asked]
        arguments += ["--not", "--glob=refs/fetched", "--"]
        return (self.folder / "objects").exists() and await self._git.maybe(self.folder, *arguments) is not None

    async def parents(self, commit: str) -> list[str]:
        return (await self._git.text(self.folder, "rev-parse", f"{commit}^@")).split()

    async def admit(self, pack: Path, commit: str) -> None:
        """Take in what `pack` has made. The file is moved."""
        await self._git(self.folder, "index-pack", str(pack))
        self.partial.move_in(pack, f"pack-{digest(commit, pack)}")

    async def push(self, commit: str, branch: str, *, expected: str | None, rewrites: bool = False) -> None:
        """Move the branch to the commit, provided that it is still where we last saw it. Only forward, unless
        the caller knows that the commits which it `rewrites` are ours."""
        if expected and not rewrites and not await self.contains(commit, expected):
            raise ForgeError(f"The push would drop commits from {branch}.")
        await self.partial.fill(commit)
        await self.lfs.push(commit, branch)
        options = ["--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        lease = f"--force-with-lease=refs/heads/{branch}:{expected or ''}"
        await self.partial.push([*options, lease], f"{commit}:refs/heads/{branch}")

    async def contains(self, commit: str, ancestor: str) -> bool:
        return await self._git.maybe(self.folder, "merge-base", "--is-ancestor", ancestor, commit) is not None

    async def merge_base(self, one: str, other: str) -> str | None:
        return await self._git.maybe(self.folder, "merge-base", one, other)

    async def commits(self, tips: Sequence[str], *, without: str) -> dict[str, list[str]]:
        """The parents of each commit that the tips have and `without` lacks."""
        rows = await self._git.text(self.folder, "rev-list", "--parents", *tips, f"^{without}", "--")
        return {commit: parents for commit, *parents in map(str.split, rows.splitlines())}

    async def paths(self, one: str, other: str) -> set[str]:
        """Those that differ."""
        listed = await self._git(self.folder, "diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other)
        return set(os.fsdecode(listed).split("\0")[:-1])

    async def tree(self, commit: str) -> str:
        return (await self._about([commit], "rev-parse", f"{commit}^{{tree}}")).decode().strip()

    async def commit(
        self,
        tree: str,
        parent: str,
        message: str = "Work in progress",
        by: Person = _NOBODY,
        committer: Committer | None = None,
        *,
        into: str | None = None,
    ) -> str:
        """With `into`, it is a merge of `parent` into that commit."""
        committer = committer or Committer()
        arguments = ["commit-tree", committer.flag, *(["-p", into] if into else []), "-p", parent, tree]
        try:
            made = await self._git(
                self.folder, *arguments, stdin=message.encode(), env=committer.environment(by), config=committer.config
            )
        except GitError as error:
            if not committer.key:
                raise
            raise UsageError(
                f"A commit cannot be signed: {upstream(str(error))} Check PULLWRIGHT_SIGNING_KEY. "
                "The key must need no passphrase, or be held by an agent."
            ) from None
        return made.decode().strip()

    async def overlay(self, commit: str, files: Mapping[str, Version | bytes | None]) -> str:
        """A commit on top of this one, with some files replaced or removed."""
        await self.partial.fill(commit)
        entries = []
        for path, file in sorted(files.items(), key=lambda item: item[1] is not None):
            if isinstance(file, bytes):
                blob = await self._git(self.folder, "hash-object", "-w", "--stdin", stdin=file)
                entries.append(f"100644 {blob.decode().strip()}\t{path}\0")
            else:
                entries.append(f"{file.mode} {file.blob}\t{path}\0" if file else f"0 {'0' * len(commit)}\t{path}\0")
        with self.scratch() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self._git(self.folder, "read-tree", commit, env=env)
            await self._git(
                self.folder, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)), env=env
            )
            tree = await self._git(self.folder, "write-tree", env=env)
        return await self.commit(tree.decode().strip(), commit)

    async def pack(self, commit: str, without: Iterable[str], folder: str) -> Path:
        """The commit's history with every file, and its tags, and no other branch or thread."""
        await self.partial.fill_history(commit, without := list(without))
        wanted = "\n".join([commit, *(f"^{known}" for known in without), ""]).encode()
        arguments = ["pack-objects", "--quiet", "--revs", "--no-sparse", "--include-tag", "--delta-base-offset"]
        arguments.append(f"{folder}/out")
        return Path(f"{folder}/out-{(await self._git(self.folder, *arguments, stdin=wanted)).decode().strip()}.pack")

    async def tags(self, commit: str) -> bytes:
        """As `git update-ref --stdin` takes them. Build tools derive a version from tags."""
        form = "--format=update %(refname) %(objectname)"
        return await self._git(self.folder, "for-each-ref", f"--merged={commit}", form, "refs/tags")

    def shallow_roots(self) -> bytes:
        shallow = self.folder / "shallow"
        return shallow.read_bytes() if shallow.exists() else b""

    async def take(self, bundle: Path, ref: str, thread: str) -> str:
        """The tree of a sandbox's bundle. Its commits, with their messages and history, are never used."""
        with bundle.open("rb") as file:
            # git would take any other file for a pointer to a repository, and go there.
            if not re.fullmatch(rb"# v[23] git bundle\n", file.read(16)):
                raise GitError("what the sandbox gave is not a git bundle")
        target = f"refs/threads/{thread}"
        (self.folder / f"{target}.lock").unlink(missing_ok=True)
        options = ["--quiet", "--no-tags", "--no-write-fetch-head"]
        await self._git(self.folder, "fetch", *options, str(bundle), f"+{ref}:{target}")
        tree = await self.tree(target)
        with self.scratch() as folder:  # Refuses paths such as `.git/hooks/x` and `../x`.
            await self._git(self.folder, "read-tree", tree, env={"GIT_INDEX_FILE": f"{folder}/index"})
        return tree

    async def files(self, commit: str, also: Sequence[str] = ()) -> Files:
        await self.partial.fill(commit)
        rows = (await self._about([commit], "ls-tree", "-r", "-z", commit)).split(b"\0")[:-1]
        parted = (row.partition(b"\t") for row in rows)
        entries = await asyncio.to_thread(
            lambda: {os.fsdecode(path): about.decode().split() for about, _, path in parted}
        )
        usual = await asyncio.to_thread(lambda: list(to_read(entries)))
        # A link is followed inside the commit, as from CLAUDE.md to AGENTS.md, and never out of it.
        wanted = {path: entries[path][2] for path in (*usual, *also) if path in entries}
        blobs = await self.blobs(wanted.values())
        for path in [path for path in wanted if entries[path][0] == _LINK]:
            target = _target(path, blobs.get(wanted[path], b""))
            wanted[path] = entries[target][2] if target in entries else ""
            blobs |= await self.blobs(filter(None, [wanted[path]]))
        contents = {path: blobs[blob] for path, blob in wanted.items() if blob in blobs}
        return Files(frozenset(entries), contents, {path: entry[2] for path, entry in entries.items()})

    async def links(self, commit: str) -> dict[str, str]:
        """Each symbolic link, with the path in the commit to which it points."""
        listed = os.fsdecode(await self._about([commit], "ls-tree", "-r", "-z", commit))
        found = await asyncio.to_thread(re.findall, rf"(?:^|\0){_LINK} blob (\w+)\t([^\0]*)", listed)
        blobs = await self.blobs(blob for blob, _ in found)
        return {path: _target(path, blobs.get(blob, b"")) for blob, path in found}

    async def change(self, base: str, commit: str) -> Change:
        await self.partial.fill(base, commit)
        raw = await self._about([base, commit], "diff-tree", "-r", "-z", "-M", "--raw", base, commit)
        fields, pairs = iter(os.fsdecode(raw).split("\0")[:-1]), []
        for about in fields:
            old_mode, new_mode, old_blob, new_blob, status = about[1:].split()
            old_path = next(fields)
            new_path = next(fields) if status[0] == "R" else old_path
            old, new = (old_path, old_mode, old_blob), (new_path, new_mode, new_blob)
            pairs.append((None if status == "A" else old, None if status == "D" else new))
        blobs = await self.blobs(side[2] for pair in pairs for side in pair if side and side[1] != SUBMODULE)
        files = [
            ChangedFile(*(Version(*side, blobs.get(side[2])) if side else None for side in pair)) for pair in pairs
        ]
        counts = (await self._about([base, commit], "diff-tree", "-r", "-M", "--shortstat", base, commit)).decode()
        added, removed = (re.search(rf"(\d+) {word}", counts) for word in ("insertion", "deletion"))
        size = DiffSize(
            files=len(files), added=int(added[1]) if added else 0, removed=int(removed[1]) if removed else 0
        )
        return Change(base, commit, tuple(files), size)

    async def patch(self, base: str, commit: str, paths: Sequence[str] = (), *, binary: bool = True) -> bytes:
        await self.partial.fill(base, commit)
        only = [f":(literal){path}" for path in paths]
        return await self._git(
            self.folder, "diff-tree", "-r", "-p", "-M", *["--binary"] * binary, base, commit, "--", *only
        )

    async def grep(self, commit: str, pattern: str) -> list[tuple[str, str]]:
        """Each line of a text file that matches, with its path."""
        await self.partial.fill(commit)
        options = ["-z", "-I", "-E", "--no-color", "--no-line-number", "--no-column"]
        try:
            found = await self._git(self.folder, "grep", *options, "-e", pattern, commit)
        except GitError as error:
            if str(error):  # Finding nothing is a failure without words.
                raise
            return []
        return re.findall(rf"{commit}:([^\0]*)\0(.*)\n", os.fsdecode(found))

    async def holding(self, commit: str, words: Sequence[str]) -> list[str]:
        """The text files in which one of these words appears."""
        await self.partial.fill(commit)
        patterns = [f"-e{word}" for word in words]
        found = await self._git.maybe(self.folder, "grep", "-l", "-z", "-I", "-F", "--no-color", *patterns, commit)
        return [each.removeprefix(f"{commit}:") for each in (found or "").split("\0")[:-1]]

    async def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        asked = sorted(set(blobs))
        rows = (await self._about(asked, "cat-file", "--batch-check", stdin=lines(asked))).decode().splitlines()
        return {row[0]: int(row[2]) for row in map(str.split, rows) if row[1] == "blob"}

    async def messages(self, start: str, head: str, most: int) -> list[str]:
        """Those of the latest commits after `start`, the oldest first, each after its short hash. None of a merge."""
        options = ["--no-merges", "--reverse", f"--max-count={most}", "--encoding=UTF-8", "--format=%x00%h %B"]
        listed = await self._git.text(self.folder, "rev-list", *options, head, f"^{start}", "--")
        return [re.sub(r"\ncommit \w+\n$", "", each).strip() for each in listed.split("\0")[1:]]

    async def read(self, blob: str, limit: int) -> bytes | None:
        if int(await self._git.text(self.folder, "cat-file", "-s", blob)) > limit:
            return None
        return await self._git(self.folder, "cat-file", "blob", blob)

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self.folder, prefix="scratch-")

    async def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """Those that are small enough to hold in memory."""
        if not (asked := set(names)):
            return {}
        small = [(name, size) for name, size in (await self.sizes(asked)).items() if size <= LARGEST_READ]
        data = await self._about(asked, "cat-file", "--batch", stdin=lines(name for name, _ in small))
        blobs, position = {}, 0
        for name, size in small:
            start = data.index(b"\n", position) + 1
            blobs[name], position = data[start : start + size], start + size + 1
        return blobs

    async def _about(self, objects: Iterable[str], *arguments: str, stdin: bytes = b"") -> bytes:
        """For a command that reads only these objects. Given their hashes, its answer cannot change."""
        key = arguments, hashlib.sha256(stdin).digest()
        if (answer := self._memo.recall(self.folder, key)) is None:
            answer = await self._git(self.folder, *arguments, stdin=stdin)
            if len(answer) <= LARGEST_ANSWER and all(map(is_hash, objects)) and b" missing\n" not in answer:
                self._memo.remember(self.folder, key, answer)
        return answer

    async def _fetch_unless_current(self, branch: str, listed: Branches) -> str:
        """A fetch would bring nothing if we have the branch's tip, and no tag has changed since the last one."""
        tip, ref = listed.heads.get(branch, ""), self.folder / _fetched(branch)
        fetched = ref, tip, listed.tags
        with contextlib.suppress(FileNotFoundError):  # `git gc` has packed the ref.
            if self._memo.recall(self.folder, fetched) and ref.read_text().strip() == tip:
                return tip
        commit = await self._memo.together(fetched, lambda: self.fetch(branch))
        self._memo.remember(self.folder, fetched)
        return commit

    async def _fetch(self, source: str, name: str, *more: str) -> str:
        await self._create()
        target = _fetched(name)
        async with self._locks.hold(f"mirror-{self.name}"):
            (self.folder / f"{target}.lock").unlink(missing_ok=True)  # left by a process that was killed
            options = ["--quiet", "--update-shallow", "--no-write-fetch-head", "--no-recurse-submodules", *more]
            await reach(
                self._remote, self.folder, "fetch", options + [FILTER] * self.partial.is_on, f"+{source}:{target}"
            )
            commit = await self._git.text(self.folder, "rev-parse", target)
            await self.partial.fill_fetched(commit, source)
        if self._fork:  # Later, only the repository itself is asked for files.
            own = [f"--max-count={_MOST_OF_A_FORK}", commit, "--not", f"--exclude={target}", "--glob=refs/fetched"]
            with contextlib.suppress(GitError):
                await self.partial.fetch(await self.partial.missing([], *own))
            with contextlib.suppress(GitError, ServerRefused):
                if await self.lfs.is_used(commit):
                    await self.lfs.fetch(await self.lfs.pointers(commit), commit)
        return commit

    async def _create(self) -> None:
        if (self.folder / "objects").exists() and Housekeeping(self.folder, self._git).has_begun:
            return
        async with self._locks.hold(f"mirror-{self.name}"):
            if not (self.folder / "objects").exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                await self._git(self.folder, "init", "--quiet", "--bare", "--template=")
                await self.partial.turn_on()
                Housekeeping(self.folder, self._git).begin()


def _target(link: str, content: bytes) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(link), os.fsdecode(content)))
