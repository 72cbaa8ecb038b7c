"""A mirror has every commit and tree of what it has fetched, but a file's content only once something needs it.

In git's words it is a partial clone. A "promisor" pack is one whose trees may name blobs that are not here.
"""

import contextlib
import re
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pullwright.core.errors import GitError
from pullwright.forges.remote import Remote
from pullwright.repo.mirrors.memo import Memo, is_hash
from pullwright.repo.mirrors.remotes import NAME, NOT_LAZY, reach

FILTER = "--filter=blob:none"
_QUIETLY = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_ONLY_BY_BRANCH = "does not allow request for unadvertised object"


def lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


class PartialClone:
    def __init__(self, folder: Path, remotes: Sequence[Remote], memo: Memo) -> None:
        """The remotes are asked in turn: a fork, and then the repository itself."""
        self._folder, self._remotes, self._git = folder, remotes, remotes[0].git
        self._memo = memo

    @property
    def is_on(self) -> bool:
        """A mirror that release c0161c3 made has every file, and stays so."""
        config = self._folder / "config"
        return config.exists() and f'[remote "{NAME}"]'.encode() in config.read_bytes()

    async def turn_on(self) -> None:
        """In a new mirror. It stays off where we could not keep git from fetching by itself from a shallow remote."""
        await self._git(self._folder, "config", "repack.writeBitmaps", "false")  # `git gc` would fail to make them.
        await self._git(self._folder, "config", f"remote.{NAME}.promisor", "true")
        await self._git(self._folder, "config", f"remote.{NAME}.partialCloneFilter", FILTER.partition("=")[2])
        remote = self._remotes[-1]
        if remote.repository.forge == "remote" and not (await remote.address()).upload_pack:
            try:
                await self._git(self._folder, "cat-file", "-e", "1" * 40, env=NOT_LAZY)
            except GitError as error:
                if NAME in str(error):  # It has tried to fetch.
                    await self._turn_off()

    async def fill(self, *commits: str) -> None:
        """Get the files of these commits or trees, with one request. The mirror never drops them again."""
        if wanted := {each for each in commits if not self._memo.recall(self._folder, ("filled", each))}:
            await self.fetch(await self.missing(wanted, "--no-walk"))
        for each in filter(is_hash, wanted):
            self._memo.remember(self._folder, ("filled", each))

    async def fill_history(self, commit: str, without: Iterable[str]) -> None:
        await self.fetch(await self.missing([commit, *(f"^{each}" for each in without)]))

    async def fill_fetched(self, commit: str, source: str) -> None:
        """The files of what has just been fetched as `source`, before a forced push can take them away."""
        try:
            await self.fetch(await self.missing([commit], "--no-walk"))  # `git gc` may have dropped an earlier copy.
        except GitError as error:
            if _ONLY_BY_BRANCH not in str(error):
                raise
            await self._fetch_whole(source)
        self._memo.remember(self._folder, ("filled", commit))

    async def missing(self, revisions: Iterable[str], *options: str) -> set[str]:
        """The blobs of these that are not here."""
        if not self.is_on:
            return set()
        arguments = ["rev-list", "--objects", "--missing=print", "--quiet", *options, "--stdin"]
        listed = await self._git(self._folder, *arguments, stdin=lines(revisions))
        return set(re.findall(r"(?m)^\?(\w+)$", listed.decode(errors="replace")))

    async def present(self, names: Iterable[str]) -> set[str]:
        """Which of these blobs are here. `cat-file` would try to fetch each of the others."""
        arguments = ["rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"]
        return set((await self._git(self._folder, *arguments, stdin=lines(names))).decode().split())

    async def fetch(self, blobs: Collection[str]) -> None:
        if not blobs:
            return None
        for remote in self._remotes[:-1]:
            with contextlib.suppress(GitError):
                return await self._ask(remote, blobs)
        for remote, held in await self._remotes[-1].holders(blobs):
            await self._ask(remote, held)
        return None

    async def push(self, options: Sequence[str], *refs: str) -> bytes:
        """Each of `refs` is `commit:ref`."""
        remote, commits = self._remotes[0], [each.partition(":")[0].removeprefix("+") for each in refs]
        if not self.is_on:
            return await reach(remote, self._folder, "push", options, *refs)
        await self._promise(commits)
        await self._fill_unsent(commits)
        try:
            return await reach(remote, self._folder, "push", options, *refs)
        except GitError:
            if not await self._fill_unsent(commits):  # The remote's branches may have moved just now.
                raise
        return await reach(remote, self._folder, "push", options, *refs)

    def move_in(self, pack: Path, name: str) -> None:
        """Move a pack and its index into the mirror."""
        target = self._folder / "objects/pack" / f"{name}.pack"
        if self.is_on:
            target.with_suffix(".promisor").touch()
        for suffix in (".pack", ".idx"):  # git sees a pack once its index is there.
            pack.with_suffix(suffix).replace(target.with_suffix(suffix))

    async def _fill_unsent(self, commits: Sequence[str]) -> bool:
        """False if nothing was lacking.

        git pushes all that it cannot tell the remote has. That is the whole history once each of the remote's branches
        is at a commit that we lack, so we first learn the default one.
        """
        listed = (await reach(self._remotes[0], self._folder, "ls-remote", [], "HEAD", "refs/heads/*")).decode(
            "latin-1"
        )
        heads = {name: head for head, name in re.findall(r"(?m)^(\w+)\t(.+)$", listed)}
        unsent = [*commits, *(f"^{head}" for name, head in heads.items() if name != "HEAD")]
        if not await self.missing(unsent, "--ignore-missing"):
            return False
        if known := heads.get("HEAD") or next(iter(heads.values()), None):
            await reach(self._remotes[0], self._folder, "fetch", [*_QUIETLY, "--update-shallow", FILTER], known)
        await self.fetch(await self.missing(unsent, "--ignore-missing"))
        return True

    async def _promise(self, commits: Sequence[str]) -> None:
        """Others may build on what we push. `git gc` can drop what a promisor pack builds on, unless it is in one."""
        with self._scratch() as folder:
            options = ["--quiet", "--revs", "--exclude-promisor-objects", "--non-empty", "--delta-base-offset"]
            await self._git(self._folder, "pack-objects", *options, f"{folder}/pack", stdin=lines(commits))
            for pack in Path(folder).glob("*.pack"):
                self.move_in(pack, pack.stem)

    async def _ask(self, remote: Remote, blobs: Iterable[str]) -> None:
        # If the server learnt which commits we have, it would assume that we have their files, and not send them.
        config = {"fetch.negotiationAlgorithm": "noop"}
        await reach(remote, self._folder, "fetch", [*_QUIETLY, FILTER, "--stdin"], stdin=lines(blobs), config=config)

    async def _fetch_whole(self, source: str) -> None:
        """From a server that leaves files out, and then will not send them alone. Only an empty repository gets all."""
        with self._scratch() as folder:
            await self._git(Path(folder), "init", "--quiet", "--bare", "--template=")
            await reach(self._remotes[0], Path(folder), "fetch", [*_QUIETLY, "--update-shallow", "--keep"], source)
            for pack in Path(folder).glob("objects/pack/*.pack"):
                self.move_in(pack, pack.stem)
        if not await self.missing([], "--all"):
            await self._turn_off()

    async def _turn_off(self) -> None:
        await self._git(self._folder, "config", "--remove-section", f"remote.{NAME}")

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self._folder, prefix="scratch-")
