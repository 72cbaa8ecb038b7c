"""The work tree in a sandbox, and how commits get into it and out of it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pullwright.core.errors import GitError, SandboxError
from pullwright.core.text.plain import one_line
from pullwright.core.threads.upkeep import Brought
from pullwright.repo.environments import leftovers
from pullwright.repo.left_out.reasons import LeftOut
from pullwright.repo.left_out.stashes import LEAVE_HEAD, SAVE_WORKTREES
from pullwright.repo.left_out.survey import Survey
from pullwright.repo.left_out.written import Written
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.worktrees import agents_git
from pullwright.repo.worktrees.exclusions import (
    AS_PATTERNS,
    EXCLUDE_BUILD_OUTPUT,
    NARROW_SETUP_FOLDERS,
    NEVER_COMMITTED,
    REMEMBER_OURS,
    WITHOUT_THEIRS,
)
from pullwright.repo.worktrees.lfs import CONFIGURE_LFS, LfsFiles
from pullwright.repo.worktrees.sandbox_history import SandboxHistory, is_known
from pullwright.repo.worktrees.staging import stage
from pullwright.repo.worktrees.submodules import Submodules
from pullwright.sandboxes.base import Sandbox

LARGEST_BUNDLE = 200 << 20
LARGEST_NEW_FILE = 10 << 20
KEPT_OF_NEW_FILES = 10 << 20  # from a sandbox that has filled its disk
TIMEOUT = 1800
_WORK = "refs/pullwright/work"
# Our commands must work whatever the agent has done to git's settings.
_PRELUDE = """
set -e -o pipefail
export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" GIT_CONFIG_GLOBAL=/dev/null GIT_LFS_SKIP_SMUDGE=1
ours=$HOME/.pullwright-git  # what must outlast the agent's .git
# These start a program only if they must.
text_of() { text=; [ ! -f "$1" ] || IFS= read -rd '' text < "$1" || true; }
remove() { local file; for file; do [[ ! -e $file && ! -L $file ]] || rm -f -- "$file"; done; }
lfs=()
! command -v git-lfs >/dev/null || lfs=(-c 'filter.lfs.process=git-lfs filter-process' -c filter.lfs.required=true)
git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor= -c commit.gpgSign=false -c gc.auto=0 \
        -c core.excludesFile=.git/info/built -c core.fileMode=true -c core.safecrlf=false -c core.ignoreStat=false \
        -c core.sparseCheckout=false -c core.bare=false \
        -c user.name=agent -c user.email=agent@localhost "${lfs[@]}" -c lfs.storage=lfs -c merge.lfs.driver=false "$@"
}
"""
_CREATE = f"""
# Try to repair a broken .git before replacing it, since it may hold the agent's stashes and branches.
if [ -e .git ] && ! git rev-parse --git-dir >/dev/null 2>&1; then
    (rm -f .git/config .git/HEAD && git init -q --template=) 2>/dev/null || rm -rf .git
fi
[ ! -e .git ] || GIT_INDEX_FILE=.git/none git fsck --connectivity-only --no-reflogs >/dev/null 2>&1 || rm -rf .git
git init -q --template=
git config --unset core.worktree || true
# A copy has other inodes, and git would write or read every file again.
git config core.checkStat minimal
git config core.trustCtime false
git config user.name agent
git config user.email agent@localhost
{CONFIGURE_LFS}
mkdir -p .git/info
set -f; printf '%s\\n' {NEVER_COMMITTED} >> .git/info/exclude
"""
# Added to other scripts, so that the many repositories with neither need no command of their own to find out.
_HAS_LFS, _HAS_SUBMODULES = "::lfs::", "::submodules::"
_SURVEY = f"""
[ ! -f .gitmodules ] && [ ! -d .git/modules ] || echo {_HAS_SUBMODULES}
[ ! -d .git/lfs/objects ] && ! git grep -q filter=lfs -- '*.gitattributes' 2>/dev/null || echo {_HAS_LFS}
"""
# Resetting the index forgets the ignored files that the agent added by force, or took out of it.
_KEEP_FORCED = """
git diff -z --name-only --no-renames --diff-filter=A {work}^ {work} | git check-ignore -z --stdin |
    xargs -0 -n 1 git add -f -- 2>/dev/null || true
git diff -z --name-only --no-renames --diff-filter=D {work}^ {work} | git check-ignore -z --no-index --stdin |
    git update-index -z --force-remove --stdin || true
"""
_TREE, _STATE, _CONFLICT, _LACKING = "::tree::", "::state::", "::conflict::", "::lacking::"
_CHERRY_PICK = rf"""
git cherry-pick -n {{work}} >/dev/null 2>&1 ||
    git diff -z --name-only --diff-filter=U | sed -z 's/^/{_CONFLICT}/' | grep -az .
"""
_ADD_ORIGIN = """
[ -z "$GH_REPO" ] || git remote add origin "https://$GH_REPO.git" 2>/dev/null || true
"""
# Prints nothing more while the agent is on the branch `work`, with no stash and no linked work tree.
_GIT_STATE = f"""
text_of .git/HEAD; state=${{text#ref: refs/heads/work?}}; text_of .git/refs/stash; state+=$text
[ ! -d .git/worktrees ] || state+=$(git for-each-ref refs/pullwright/linked)
echo "{_STATE}"$state
"""
# In a merge, files that the branch has committed stay in, even if they are large or ignored.
_KEEP_COMMITTED = """
{{ git diff -z --name-only --no-renames {parent}...{head} --diff-filter=d 2>/dev/null ||  # They may share no history.
    git diff -z --name-only --no-renames {parent} {head} --diff-filter=d; }} | while IFS= read -rd '' path; do
    [ ! -f "$path" ] && [ ! -L "$path" ] || printf '%s\\0' "$path"
done | git update-index --add --replace -z --stdin
"""


class Workspace:
    def __init__(self, sandbox: Sandbox, mirror: Mirror, base: str) -> None:
        """`base` is a commit that the sandbox is likely to have, so that only what follows it need be sent."""
        self.sandbox, self._mirror, self._base = sandbox, mirror, base
        self.git_state = ""  # at the last save; it changes when work may have left the files
        self.brought: Brought | None = None  # at the last save
        self._last: tuple[str, str, str] | None = None  # the parent, the tree and the commit of the last save
        self._history = SandboxHistory(sandbox, mirror, base)
        self._lfs = LfsFiles(sandbox, self.git, mirror.lfs)
        self._submodules = Submodules(self.git, NEVER_COMMITTED.split())

    @property
    def notes(self) -> list[str]:
        """Whole sentences: what could not be fetched, and what the last save could not take."""
        return [*self._submodules.notes, *self._lfs.notes]

    async def check_out(self, commit: str) -> None:
        await self._send(commit)
        await self._complete(commit, await self.git(f"git checkout -q -f --detach {commit}{_SURVEY}"))

    async def forget_setup(self, caches: Sequence[str] = ()) -> None:
        """Keep what set-up left in the work tree, and what tests will leave, out of every commit."""
        await self.git(
            EXCLUDE_BUILD_OUTPUT
            + rf"""
            git reset -q --hard
            git ls-files -z -o --exclude-standard --directory | tr '\0' '\n' > .git/made
            {AS_PATTERNS} .git/made >> .git/info/exclude
            for made in coverage htmlcov coverage.xml {shlex.join(each for each in caches if each[0] != "~")}; do
                [ -e "$made" ] || echo "/$made" >> .git/info/exclude
            done
            {leftovers.REMOVE_BYTECODE}
        """
        )
        await self._submodules.forget_setup()

    async def remember_files(self, caches: Sequence[str]) -> None:
        await self.git(leftovers.remember(caches))

    async def restore_files(self, caches: Sequence[str]) -> bool:
        """Undo all since `remember_files`, except in these folders. False if that is impossible."""
        return leftovers.ALTERED not in await self.git(leftovers.restore(caches))

    async def stand_on(self, parent: str, work: str | None) -> None:
        """Make `git diff` show what is not published yet. The files stay as they are."""
        if _HAS_LFS in await self.git(f"remove .git/index.lock{_SURVEY}", parent, work):
            await self._lfs.fill_in(parent)  # What could not be fetched for an earlier run.
        reset = f"{LEAVE_HEAD}git update-ref --no-deref HEAD {parent}; git reset -q; git checkout -q -B work"
        forced = _KEEP_FORCED.format(work=work) if work else ""
        await self.git(agents_git.unless_moved(parent, reset) + _ADD_ORIGIN + forced)

    async def offer_base(self, name: str, tip: str) -> None:
        await self.git(agents_git.offer_base(name, tip), tip)

    async def lay(self, work: str | None, *, on: str, spare: Sequence[str] = ()) -> list[str]:
        """Replace the files with a commit's, and apply saved work on top. Returns the paths that conflict.

        New files are removed too, unless they are ignored or among `spare`.
        """
        spared = shlex.join("-e/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", each) for each in spare)
        script = f"""
            remove .git/index.lock
            {LEAVE_HEAD}
            # The last save's index knows all of the work's files, so the checkout replaces them all.
            [ ! -f "$TMPDIR/work.index" ] || mv "$TMPDIR/work.index" .git/index
            git checkout -q -f -B work {on}
            {agents_git.stands_on(on)}
            {WITHOUT_THEIRS}{NARROW_SETUP_FOLDERS}{EXCLUDE_BUILD_OUTPUT}{REMEMBER_OURS}
            git clean -fdq {spared}
            {_CHERRY_PICK.format(work=work) if work else ""}
            {_ADD_ORIGIN}{_SURVEY}
        """
        said = await self.git(script, on, work)
        await self._complete(on, said)  # Now, while the index has the work's submodule commits.
        if work:
            await self.git(f"git reset -q{_KEEP_FORCED.format(work=work)}")
        return re.findall(rf"{_CONFLICT}([^\0]*)\0", said)

    async def save(self, parent: str, thread: str, merging: str | None = None) -> str:
        """Copy the files into the mirror. Returns the host's commit of them on `parent`, or `parent` if none changed.

        `merging` is the head of the branch that `parent` is being merged into.
        """
        index, bundle = f"{self.sandbox.scratch}/work.index", f"{self.sandbox.scratch}/work.bundle"
        unpublished = await self._submodules.inspect(parent, merging)
        known = {self._last[1]: self._last[2]} if self._last and self._last[0] == parent else {}
        known[await self._mirror.tree(parent)] = parent
        said = await self.git(f"""
            remove {shlex.quote(index)} {shlex.quote(index)}.lock .git/{_WORK}.lock {shlex.quote(bundle)}.lock
            {stage(parent, index, LARGEST_NEW_FILE)}
            {_KEEP_COMMITTED.format(parent=parent, head=merging) if merging else ""}
            for path in {shlex.join(unpublished)}; do git --literal-pathspecs reset -q {parent} -- "$path"; done
            # .gitattributes can make git rewrite the line endings of a file that nobody touched.
            git diff-index --cached -z --diff-filter=M {parent} | while read -rd '' was is old new _; do
                IFS= read -rd '' path
                if [ "$was" = ":$is" ] && [ "$(git hash-object --no-filters -- "$path" 2>/dev/null)" = "$old" ]; then
                    git update-index --cacheinfo "$is,$old,$path"
                fi
            done
            tree=$(git write-tree); echo "{_TREE}$tree"
            git update-ref {_WORK} "$(git commit-tree -m work -p {parent} "$tree")"
            [[ '{" ".join(known)}' == *"$tree"* ]] ||
                git bundle create -q {shlex.quote(bundle)} {_WORK} ^{parent} ^{merging or parent}
            {_SURVEY}
            {agents_git.report(parent)}
            {SAVE_WORKTREES}{_GIT_STATE}
        """)
        self.git_state, self.brought = said.partition(_STATE)[2].partition("\n")[0], agents_git.brought(said)
        tree = next((each for each in known if f"{_TREE}{each}" in said), None) or await self._take(bundle, thread)
        if _HAS_LFS in said:
            await self._lfs.take(parent, tree)
        self._last = parent, tree, known[tree] if tree in known else await self._mirror.commit(tree, parent)
        return self._last[2]

    async def left_out(
        self, parent: str, theirs: Sequence[str] = (), caches: Sequence[str] = (), written: Written | None = None
    ) -> LeftOut:
        """What the save just made on `parent` lacks. `Survey` explains the rest."""
        left = await Survey(self.sandbox, self.git, LARGEST_NEW_FILE)(parent, theirs, caches, written)
        return replace(left, submodules=self._submodules.edited)

    async def shed(self) -> list[str]:
        """Delete new files, the largest first, until the rest can be saved. Returns some of their paths."""
        said = await self.git(rf"""
            total=0
            git ls-files -z -o --exclude-standard | sed -z '/\/$/d' |
                xargs -0 -r stat --printf '%s %n\0' -- | sort -zn | while read -rd '' size path; do
                    [ $((total += size)) -le {KEPT_OF_NEW_FILES} ] || printf '%s\0' "$path"
                done | xargs -0 -r sh -c 'rm -f -- "$@"; printf "::shed::%s\0" "$@"' sh
        """)
        return re.findall(r"::shed::([^\0]*)\0", said)

    async def _take(self, bundle: str, thread: str) -> str:
        with self._mirror.scratch() as folder:
            try:
                await self.sandbox.download(bundle, limit=LARGEST_BUNDLE, to=Path(folder, "work.bundle"))
                return await self._mirror.take(Path(folder, "work.bundle"), _WORK, thread)
            except (OSError, GitError) as error:
                raise SandboxError(
                    f"The change cannot be taken out of the sandbox: {error}. "
                    "Ask in a follow-up for large or malformed files to be removed."
                ) from None

    async def _complete(self, commit: str, survey: str) -> None:
        """Add what git's own checkout leaves out."""
        if _HAS_SUBMODULES in survey:
            await self._submodules.follow(await self._mirror.origin())
        if _HAS_LFS in survey:
            await self._lfs.fill_in(commit)

    async def _send(self, commit: str) -> None:
        """Give the sandbox a commit. If its `.git` is missing or ruined, it gets a new one."""
        self._history.allow(commit)
        known = await self._known(list(dict.fromkeys([commit, self._base])))
        if commit in known:
            return
        pack, tags = f"{self.sandbox.scratch}/incoming.pack", f"{self.sandbox.scratch}/incoming.tags"
        script = f"< {shlex.quote(pack)}; rm {shlex.quote(pack)}"
        if not known:
            await self.git(_CREATE)
            if roots := self._mirror.shallow_roots():
                await self.sandbox.upload(".git/shallow", roots)
            await self.sandbox.upload(tags, await self._mirror.tags(commit))
            script += f"; git update-ref --stdin < {shlex.quote(tags)}"
        with self._mirror.scratch() as folder:
            await self.sandbox.upload(pack, await self._history.pack(commit, known, folder))
        await self.git(f"{self._history.unpacking} {script}")

    async def _known(self, commits: Sequence[str]) -> list[str]:
        found = await self.git("".join(f"{is_known(each)} && echo {each}; " for each in commits) + ":")
        return [commit for commit in commits if commit in found]

    async def git(self, script: str, *commits: str | None) -> str:
        """Run a script of ours, in which `git` works whatever the agent has done to its settings.

        The sandbox is first given the `commits` that the script needs. It usually has them already.
        """
        if needed := list(filter(None, commits)):
            for commit in needed:
                self._history.allow(commit)
            said = await self.git(f"{is_known(*needed)} || {{ echo {_LACKING}; exit; }}\n{script}")
            if _LACKING not in said.splitlines()[-1:]:
                return said
            for commit in needed:
                await self._send(commit)
        output = await self.sandbox.run(_PRELUDE + self._history.connecting + script, timeout=TIMEOUT)
        if not output.ok:
            raise SandboxError(f"git failed in the sandbox: {one_line(output.text[-400:], 400) or 'it gave no reason'}")
        return output.text
