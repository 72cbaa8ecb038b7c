"""What a sandbox has of a repository's history: every commit and tree, and old files only once its git asks."""

import contextlib
import shlex
from collections.abc import Sequence
from pathlib import Path

from pullwright.core.errors import GitError
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.mirrors.old_files import OldFiles
from pullwright.repo.mirrors.partial_clone import FILTER, lines
from pullwright.sandboxes.base import Sandbox

_NOWHERE = "/dev/null/history"
# The address changes with each start, and the agent may have removed the remote. A pack that is there already becomes
# a promisor pack too, since `git gc` would drop what such a pack builds on.
_CONNECT = r"""
text_of .git/config
if [[ -f .git/config && $text != *{url}* ]]; then {{
    remove .git/config.lock
    for pack in .git/objects/pack/*.pack; do [ ! -f "$pack" ] || : >> "${{pack%pack}}promisor"; done
    [[ $text != *'[remote "history"]'* ]] || git config --remove-section remote.history
    rest=$'[protocol]\n\tversion = 2\n[maintenance]\n\tauto = false\n'
    [[ $text != *"$rest"* ]] || rest=
    printf '\n%s[remote "history"]\n' "$rest" >> .git/config
    printf '\t%s\n' promisor=true partialCloneFilter=blob:none skipDefaultUpdate=true proxy= url={url} >> .git/config
}} 2>/dev/null || true; fi
"""


def is_known(*commits: str) -> str:
    """A command that tells whether the sandbox has all these commits. `git cat-file` would ask the host for them."""
    objects = " ".join(f"{each} {each}^{{tree}}" for each in commits)
    return f"git rev-list --missing=allow-any --no-walk --quiet {objects} -- 2>/dev/null"


class SandboxHistory:
    def __init__(self, sandbox: Sandbox, mirror: Mirror, base: str) -> None:
        self._mirror, self._files = mirror, OldFiles(mirror)
        self._files.allow(base)
        self._url = sandbox.offer_blobs(self._files.pack)
        self._is_partial = bool(self._url)

    @property
    def connecting(self) -> str:
        """A script that tells the sandbox's git where to ask."""
        return _CONNECT.format(url=shlex.quote(self._url or _NOWHERE)) if self._is_partial else ""

    @property
    def unpacking(self) -> str:
        """The command that takes in what `pack` has made."""
        return "git index-pack --stdin" + " --promisor" * self._is_partial

    def allow(self, commit: str) -> None:
        """Let the sandbox ask for the files of this commit's history."""
        self._files.allow(commit)

    async def pack(self, commit: str, known: Sequence[str], folder: str) -> Path:
        """The commit with its files, its history and its tags, and no other branch or thread."""
        mirror = self._mirror
        # An environment may stand on a commit that a forced push, and then `git gc`, has removed.
        known = [each for each in known if await mirror.has([each])]
        if not self._is_partial:  # It has no way to ask, so it gets all old files now, unless they are gone for good.
            with contextlib.suppress(GitError):
                return await mirror.pack(commit, known, folder)
            self._is_partial = True
        await mirror.partial.fill(commit)
        revisions = lines([commit, *(f"^{each}" for each in known)])
        history = await mirror.git(mirror.folder, "rev-list", "--objects", FILTER, "--stdin", stdin=revisions)
        arguments = ["rev-list", "--objects", "--missing=allow-any", "--stdin"]
        trees = lines([f"{commit}^{{tree}}", *(f"^{each}^{{tree}}" for each in known)])
        files = await mirror.git(mirror.folder, *arguments, stdin=trees)
        arguments = ["pack-objects", "--quiet", "--include-tag", "--delta-base-offset", f"{folder}/out"]
        name = await mirror.git(mirror.folder, *arguments, stdin=history + files)
        return Path(f"{folder}/out-{name.decode().strip()}.pack")
