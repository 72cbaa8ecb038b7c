"""Scripts that remove what the base's checks leave in a prepared environment, so that the next run starts clean."""

import shlex
from collections.abc import Sequence

from pullwright.repo.exclusions import AS_PATTERNS

_UNTRACKED = '{ git ls-files -z -o --directory; find "$HOME" -mindepth 1 -maxdepth 1 -print0; } | LC_ALL=C sort -z'
LIST_UNTRACKED = f"{_UNTRACKED} > .git/untracked; cp .git/info/built .git/built"

# Python trusts bytecode whose source has the same size and second, which a quick checkout can give.
REMOVE_BYTECODE = (
    r"find . \( -name .venv -o -name node_modules -o -name .git \) -prune -o -name __pycache__ -prune -exec rm -rf {} +"
)


def keep_only(caches: Sequence[str]) -> str:
    """A cache is a folder's name, at any depth of the repository, or `~/name`."""
    kept = [
        f'"$HOME"/{shlex.quote(each[2:])}' if each.startswith("~/") else f"{shlex.quote(each)}/|*/{shlex.quote(each)}/"
        for each in ("~/.cache", *caches)
    ]
    return f"""
        git reset -q --hard
        {_UNTRACKED} | LC_ALL=C comm -z -13 .git/untracked - > .git/new
        while IFS= read -rd '' path; do
            case "$path" in
                {"|".join(kept)}) [[ "$path" = /* ]] || printf '%s\\n' "$path" | {AS_PATTERNS} >> .git/info/exclude ;;
                *) rm -rf -- "${{path%/}}" 2>/dev/null || {{ chmod -R u+rwX -- "$path"; rm -rf -- "${{path%/}}"; }} ;;
            esac
        done < .git/new
        mv .git/built .git/info/built; : > .git/info/served; rm .git/untracked .git/new
        {REMOVE_BYTECODE}
    """
