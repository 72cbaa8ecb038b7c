"""A work tree's submodules. They are fetched inside the sandbox, so the proxy decides which can be read."""

import logging
import re
import shlex
from collections.abc import Awaitable, Callable, Sequence

from pullwright.core.text.plain import one_line

FETCH_TIMEOUT = 600
# `walk F` calls F for each submodule, in its parent's folder, and then goes into it.
_WALK = r"""
[ -f .gitmodules ] || [ -d .git/modules ] || exit 0
unset GIT_DIR GIT_WORK_TREE
export GIT_LITERAL_PATHSPECS=1
walk() {
    local row name path wanted prefix=$2
    while IFS= read -rd '' -u 3 row; do
        name=${row%%$'\n'*} path=${row#*$'\n'}
        name=${name%.path}
        # Its git folder is gone if the parent's was made again.
        [ ! -f "./$path/.git" ] || git -C "./$path" rev-parse 2>/dev/null || rm -f "./$path/.git"
        wanted=$(git ls-files -s -- "$path" 2>/dev/null | sed -n '1s/^160000 \([0-9a-f]*\) .*/\1/p') || continue
        [ -n "$wanted" ] && [ ! -L "$path" ] || continue
        "$1"
        [ ! -e "$path/.git" ] || (cd -- "./$path"; walk "$1" "$prefix$path/")
    done 3< <(git config -z -f .gitmodules --get-regexp '^submodule\..*\.path$' 2>/dev/null)
}
at() { [ ! -e "$path/.git" ] || git -C "$path" rev-parse -q --verify HEAD || true; }
say() { printf '::%s::%s\0%s\0' "$1" "$prefix$path" "$2"; }
"""
_FOLLOW = rf"""
follow() {{
    [ "$(at)" != "$wanted" ] && [ "$(git config -f .gitmodules "$name.update")" != none ] || return 0
    local url said
    git config --remove-section "$name" 2>/dev/null || true
    if said=$(git submodule -q init -- "$path" 2>&1); then
        url=$(git config "$name.url" | sed -E 's,^(ssh|git)://([^@/]*@)?([^:/]+)(:[0-9]+)?/,https://\3/,
            s,^[^@/:]+@([^:/]+):/?,https://\1/,')  # There is no SSH here.
        git config "$name.url" "$url"
        [ ! -e "$path/.git" ] || git -C "$path" config remote.origin.url "$url"
        if said=$(timeout {FETCH_TIMEOUT} git -c core.hooksPath=/dev/null \
            submodule -q update --checkout --force -- "$path" 2>&1); then
            git -C "$path" clean -ffdq
            if GIT_LITERAL_PATHSPECS=0 git -C "$path" grep -q filter=lfs -- '*.gitattributes'; then
                said=$(cd -- "./$path"; unset GIT_LFS_SKIP_SMUDGE GIT_LITERAL_PATHSPECS
                    {{ command git lfs install --local --skip-repo && timeout {FETCH_TIMEOUT} git lfs pull; }} 2>&1) ||
                    git config "$name.lfsFailure" "${{said:-it timed out}}"
            fi
            return 0
        fi
    fi
    # At any other commit, it would be saved as a change.
    rm -rf -- "$path"; mkdir -p -- "$path"
    git config "$name.failure" "${{said:-it timed out}}"
}}
git clean -ffdq  # One that the commit no longer has.
walk follow
"""
_INSPECT = r"""
ignored=$PWD/.git/never-committed
printf '%s\n' "${patterns[@]}" > "$ignored"
inspect() {
    local head was why
    head=$(at)
    if [ -z "$head" ]; then
        ! why=$(git config "$name.failure") || say unfetched "${why:0:300}"
        [ -z "$(ls -A -- "$path" 2>/dev/null)" ] || say edited
        return 0
    fi
    ! why=$(git config "$name.lfsFailure") || say pointers "${why:0:300}"
    was=$wanted
    [ -n "$prefix" ] || [ -z "$parent" ] || was=$(git rev-parse -q --verify "$parent:$path") || true
    if [ "$head" != "$was" ] &&
        { [ -n "$prefix" ] || [ -z "$(git -C "$path" for-each-ref --contains HEAD refs/remotes refs/tags)" ]; }; then
        say edited
        [ -n "$prefix" ] || [ -z "$was" ] || say unpublished
    elif [ -n "$(git -C "$path" -c core.excludesFile="$ignored" status --porcelain --ignore-submodules=all
        git -C "$path" rev-list -1 --ignore-missing --branches refs/stash --not --remotes --tags "$was")" ]; then
        say edited
    fi
}
walk inspect
"""
# For the scripts of archive.py, which define `fits` and `with_untracked`. Commits in a submodule come back as edits.
KEEP_EDITS = rf"""(
{_WALK}
ignored=$PWD/.git/never-committed
keep() {{
    local was=$wanted to=$out/submodules/$prefix$path commit
    if [ -z "$(at)" ]; then
        mkdir -p "$out/first/$prefix"; [ ! -d "$path" ] || cp -a --parents -- "$path" "$out/first/$prefix"
        return 0
    fi
    [ -n "$prefix" ] || was=$(git rev-parse -q --verify "refs/pullwright/work:$path") || return 0
    mkdir -p "$to"
    (
        cd -- "./$path"
        export GIT_INDEX_FILE=$out/index
        git read-tree HEAD
        git -c core.excludesFile="$ignored" add -A --ignore-errors 2>/dev/null || true
        git diff-index --cached --binary --ignore-submodules=all "$was" > "$to/edits.patch"
        for commit in $(git rev-list -g refs/stash -- 2>/dev/null; git rev-parse --branches); do
            [ -n "$(git rev-list -1 "$commit" --not --remotes --tags HEAD "$was")" ] || continue
            git diff-tree -r --binary "$(git merge-base "$commit" HEAD || echo "$was")" \
                "$(with_untracked "$commit")" > "$to/${{commit:0:10}}.patch"
        done
    )
    find "$to" -maxdepth 1 -type f -empty -delete
    fits "the edits in the submodule $prefix$path" "$to"/*.patch
}}
walk keep
)"""
APPLY_EDITS = rf"""(
{_WALK}
apply() {{
    local patch=$from/submodules/$prefix$path/edits.patch
    [ -f "$patch" ] && [ -n "$(at)" ] || return 0
    if git -C "$path" apply -R --check "$patch" || git -C "$path" apply "$patch"; then rm "$patch"; fi 2>/dev/null
}}
walk apply
)"""
_FORGET_SETUP = r"""
forget() {
    [ -n "$(at)" ] || return 0
    (
        cd -- "./$path"
        git reset -q --hard
        info=$(git rev-parse --git-dir)/info
        mkdir -p "$info"
        made=$(git ls-files -z -o --exclude-standard --directory | tr '\0' '\n' | sed 's/[][*?\\]/\\&/g; s|^|/|')
        echo "$made" >> "$info/exclude"
    )
}
walk forget
"""
_NOTES = {
    "unfetched": (
        "The submodule {} could not be fetched, so its folder is empty. If it is a private repository on GitHub, the "
        "operator must name it in `read_repos` (PULLWRIGHT_READ_REPOS). The log says more."
    ),
    "pointers": "Git LFS content could not be fetched for the submodule {}. The log says more.",
    "edited": "Edits inside the submodule {} are not in the commit, since it is another repository. Make them there.",
}

log = logging.getLogger(__name__)


class Submodules:
    def __init__(self, git: Callable[..., Awaitable[str]], ignored: Sequence[str]) -> None:
        """`ignored` are patterns of files that count as no edit."""
        self._git, self._ignored = git, ignored
        self.notes: list[str] = []
        self.edited: list[str] = []

    async def follow(self, origin: str) -> None:
        """Put each at the commit that the index names. One that cannot be fetched is left empty."""
        await self._git(f"{_WALK}git config remote.origin.url {shlex.quote(origin)}{_FOLLOW}")
        await self.inspect()

    async def forget_setup(self) -> None:
        await self._git(_WALK + _FORGET_SETUP)

    async def inspect(self, parent: str = "", merging: str | None = None) -> list[str]:
        """Renew the notes. Returns those that stand on a commit which nobody else could fetch.

        Afterwards the sandbox has both commits.
        """
        start = f"parent={parent} patterns=({shlex.join(self._ignored)})"
        said = await self._git(_WALK + start + _INSPECT, parent, merging)
        self.notes, self.edited, unpublished = [], [], []
        for kind, path, why in re.findall(r"::(\w+)::([^\0]*)\0([^\0]*)\0", said):
            if kind == "unpublished":
                unpublished.append(path)
            elif kind in _NOTES:
                self.notes.append(_NOTES[kind].format(one_line(path, 80)))
            if kind == "edited":
                self.edited.append(path)
            if why:  # Another server's words, which go to no comment.
                log.warning("The submodule %s: %s", one_line(path), one_line(why, 300))
        return unpublished
