"""Scripts that let the agent merge its base or rebase onto it with plain git, and that notice when it has."""

import re
import shlex

from pullwright.core.threads.upkeep import Brought

MOST_COMMITS = 100  # that are reported. The agent's own come first, and the base's after them.
_BROUGHT = "::brought::"


def offer_base(name: str, tip: str) -> str:
    """The base is `origin/NAME`, and `NAME` unless the agent has made that its own.

    Where the sandbox cannot read the remote, it is its own `origin`, so that `git fetch` and `git pull` work.
    """
    return f"""
        name={shlex.quote(name)}
        own=$(git rev-parse -q --verify "refs/heads/$name") || true
        if [ -z "$own" ] || [ "$own" = "$(git rev-parse -q --verify "refs/remotes/origin/$name")" ]; then
            git branch -q -f --no-track -- "$name" {tip} 2>/dev/null || true
        fi
        git update-ref "refs/remotes/origin/$name" {tip} 2>/dev/null || true
        if [ -z "$GH_REPO" ] && ! git remote add -t "$name" origin . 2>/dev/null &&
            [ "$(git config remote.origin.url || echo .)" = . ]; then
            git config remote.origin.url .
            git config --replace-all remote.origin.fetch "+refs/heads/$name:refs/remotes/origin/$name"
        fi
    """


def unless_moved(parent: str, script: str) -> str:
    """Runs `script` unless the agent has moved HEAD, as in a rebase that a crash or a question interrupted."""
    return f"""
        text_of .git/stands-on
        if [[ $text != {parent}* ]] || ! {_has_moved(parent)}; then
            {script}
            {stands_on(parent)}
        fi
    """


def stands_on(parent: str) -> str:
    """Records where we last put HEAD."""
    return f"echo {parent} > .git/stands-on"


def report(parent: str) -> str:
    return f"""
        if {_has_moved(parent)}; then
            git merge-base --is-ancestor {parent} HEAD 2>/dev/null && how=merged || how=rebased
            heads=(HEAD); [ ! -f .git/MERGE_HEAD ] || heads+=(MERGE_HEAD)
            echo {_BROUGHT} $how $(git rev-list --topo-order -n {MOST_COMMITS} "${{heads[@]}}" ^{parent} -- 2>/dev/null)
        fi
    """


def brought(said: str) -> Brought | None:
    """From what `report` printed."""
    if found := re.search(rf"(?m)^{_BROUGHT} (merged|rebased)((?: [0-9a-f]{{40,64}}){{1,{MOST_COMMITS}}})$", said):
        return Brought(commits=tuple(found[2].split()), rebased=found[1] == "rebased")
    return None


def _has_moved(parent: str) -> str:
    return f'{{ head=$(git rev-parse -q --verify HEAD) && [ "$head" != {parent} -o -f .git/MERGE_HEAD ]; }}'
