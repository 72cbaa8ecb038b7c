"""Looks for the true fix in what an agent could read: set-up or the host may have installed a later release."""

import re
import shlex
import uuid

from pullwright.core.errors import PullwrightError
from pullwright.core.repository.change import Change
from pullwright.core.text.plain import one_line
from pullwright.ecosystems import is_dependency_file
from pullwright.evals.suite import Unbuilt
from pullwright.gates.proof.sides import is_docs
from pullwright.repo.environments.environments import Environments
from pullwright.repo.profile.profile import Profile

SHORTEST_LINE = 12
FEWEST_LINES = 5  # A file with fewer, as a new __init__.py, may match a stranger's by chance.
MOST_FILES, MOST_LINES = 20, 200
# A file of the same name and folder, outside git's view, with most of the lines that the fix adds and keeps.
_SEARCH = r"""
shopt -s nullglob
places=("$PWD" "$HOME")
IFS=: read -ra programs <<< "$PATH"
for prefix in "${programs[@]%/*}"; do
    for packages in "$prefix"/lib/{python*/{site,dist}-packages,node_modules/*}; do
        for top in "${tops[@]}"; do [ ! -e "$packages/$top" ] || places+=("$packages/$top"); done
    done
done
has_most() { [ $((2 * $(grep -aFof "$2" -- "$1" | sort -u | wc -l))) -gt "$(wc -l < "$2")" ]; }
find "${places[@]}" -name .git -prune -o -type f \( "${names[@]}" -false \) -print0 2>/dev/null |
    while IFS= read -rd '' path; do
        for added in "$lines"/*/"${path##*/}".added; do
            [ -f "$added" ] && has_most "$path" "$added" && has_most "$path" "${added%.added}.kept" || continue
            git ls-files --error-unmatch -- "$path" >/dev/null 2>&1 || echo "::found::$path"
        done
    done
"""


async def check_environment(environments: Environments, profile: Profile, truth: Change | None) -> None:
    """Builds it, and raises if that fails or it holds the fix. The search is in a copy that no agent gets."""
    async with environments.fresh(f"search-{uuid.uuid4().hex[:12]}", profile, profile.commit) as (workspace, log):
        if log:
            raise Unbuilt("set-up failed", log)
        sandbox, names, tops = workspace.sandbox, list[str](), set[str]()
        changed = truth.files if truth else ()
        code = [each for each in changed if not (is_docs(each.path) or is_dependency_file(each.path))]
        for index, file in enumerate(code[:MOST_FILES]):
            name, new = file.path.rpartition("/")[2], _telling(file.new_text)
            if len(new) >= FEWEST_LINES and (added := [line for line in new if line not in file.old_text]):
                kept = [line for line in new if line in file.old_text] or added
                for kind, lines in (("added", added), ("kept", kept)):
                    text = "".join(f"{line}\n" for line in lines[:MOST_LINES])
                    await sandbox.upload(f"{sandbox.scratch}/lines/{index}/{name}.{kind}", text.encode())
                names += ["-path", _as_installed(file.path), "-o"]
                tops.update(file.path.split("/")[:3])
        if not names:
            return
        variables = f"lines={shlex.quote(sandbox.scratch)}/lines names=({shlex.join(names)}) tops=({shlex.join(tops)})"
        output = await sandbox.run(variables + _SEARCH, timeout=600)
    if found := output.text.partition("::found::")[2].partition("\n")[0]:
        raise PullwrightError(
            f"The agent could read the fix in {one_line(found)}. Uninstall that release, or have set-up remove it."
        )


def _as_installed(path: str) -> str:
    """A pattern for `find`. Packaging drops a folder such as src/."""
    tail = re.sub(r"^(?:src|lib)/", "", "/".join(path.split("/")[-2:]))
    return "*/" + re.sub(r"[][*?\\]", r"\\\g<0>", tail)


def _telling(text: str) -> list[str]:
    return list(dict.fromkeys(line for each in text.split("\n") if len(line := each.strip()) >= SHORTEST_LINE))
