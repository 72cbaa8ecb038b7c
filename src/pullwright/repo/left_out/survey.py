"""Looks through a sandbox, just after a save, for what the saved commit lacks."""

import asyncio
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import cast

from pullwright.core.errors import SandboxError
from pullwright.ecosystems import of_source
from pullwright.repo.left_out.reasons import FORKS_WORK, LeftFile, LeftOut, Reason
from pullwright.repo.left_out.stashes import LIST_SIDE_WORK, Kind, SideWork, is_in_the_files
from pullwright.repo.left_out.written import Written
from pullwright.repo.worktrees.exclusions import NEVER_COMMITTED
from pullwright.sandboxes.base import Sandbox

MOST_FILES = 100_000
LARGEST_REPORT = 128 << 20
_FOUND = "::found::"
_UNFINISHED = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or `git am`",
    "sequencer": "a cherry-pick or a revert",
    "CHERRY_PICK_HEAD": "a cherry-pick or a revert",
    "REVERT_HEAD": "a cherry-pick or a revert",
    "BISECT_LOG": "a bisection",
}
_LIST_UNFINISHED = rf"""
for state in {" ".join(_UNFINISHED)}; do [ ! -e .git/$state ] || printf '::unfinished::\0%s\0' $state; done
"""
# Installed packages and caches are not searched: `skipped` has them as patterns, and `pruned` as tests for `find`.
_LIST_FILES = rf"""
export GIT_INDEX_FILE=$TMPDIR/work.index LC_ALL=C
for patch in {FORKS_WORK} .git/kept/{{stash,branch,worktree}}-*.patch; do  # The agent may have applied it.
    [ ! -f "$patch" ] || [ -f "$ours/leaving" ] || ! git apply -R --check "$patch" 2>/dev/null || rm "$patch"
done
git ls-files -z -o --directory --no-empty-directory "${{skipped[@]}}" > "$report.entries"
if [ -s "$report.entries" ] || [ -s "$ours/back" ] || [ -d .git/kept ] || ((${{#written[@]}})); then
    since=$ours/since; [ -f "$since" ] || since=.git/info/built; [ -f "$since" ] || since=.git/config
    row=(-printf '%s\t%T@\t%p\0')
    find_in() {{ sed -z 's|^|./|' | xargs -0 -r bash -c "find \"\$@\" $(printf '%q ' "$@")" bash || true; }}
    untracked() {{ sort -zu | comm -z -23 - <(git ls-files -z | sort -z); }}
    {{
        [ ! -d .git/kept ] || find ./.git/kept ! -type d "${{row[@]}}"
        git -c core.excludesFile=/dev/null ls-files -z -o --exclude-standard "${{skipped[@]}}" |
            find_in -maxdepth 0 -type d -printf '0\t\t%p\0' -o -cnewer "$since" "${{row[@]}}"
        ((!${{#written[@]}})) || printf '%s\0' "${{written[@]}}" | untracked |
            find_in -maxdepth 0 -type f -newer "$since" "${{row[@]}}"
        [ ! -s "$ours/back" ] || untracked < "$ours/back" | find_in -maxdepth 0 ! -type d "${{row[@]}}"
        find_in '(' "${{pruned[@]}}" ')' -prune -o '(' -type f -o -type l ')' -newer "$since" "${{row[@]}}" \
            < "$report.entries"
    }} 2>/dev/null | head -zn {MOST_FILES} > "$report.files" || true
fi
if [ -s "$report.files" ]; then
    printf '::files::\0'; cat "$report.files"
    printf '::entries::\0'; cat "$report.entries"
    printf '::rules::\0'; cut -z -f3- "$report.files" | git check-ignore -z -v --no-index --stdin 2>/dev/null || true
    printf '::folders::\0'; sed -zn 's/^0\t\t//p' "$report.files" | xargs -0 -r du -0sb 2>/dev/null || true
    printf '::served::\0%s\0' "$(cat .git/info/served 2>/dev/null)"
    printf '::ours::\0%s\0' "$(grep -c '' "$ours/exclude" 2>/dev/null)"
    printf '::linked::\0%s\0' "$(cat .git/worktrees/*/gitdir 2>/dev/null)"
    : > "$report.files"
fi
unset GIT_INDEX_FILE
"""


class Survey:
    def __init__(self, sandbox: Sandbox, git: Callable[[str], Awaitable[str]], largest: int) -> None:
        """A new file over `largest` bytes stays out of a commit."""
        self._sandbox, self._git, self._largest = sandbox, git, largest

    async def __call__(
        self, parent: str, theirs: Sequence[str] = (), caches: Sequence[str] = (), written: Written | None = None
    ) -> LeftOut:
        """`theirs` are more commits that are no work of the agent's, and `caches` are names of folders."""
        written, report = written or Written(), f"{self._sandbox.scratch}/survey"
        skipped = [*NEVER_COMMITTED.split(), *(f"{each}/" for each in caches if each[0] != "~")]
        pruned = [word for each in skipped for word in ("-o", "-name", each.rstrip("/"))][1:]
        among_skipped = sorted(
            path for path in written.paths if path[0] not in "/$~" and any(f"/{each}" in f"/{path}" for each in skipped)
        )
        said = await self._git(f"""
            report={shlex.quote(report)} parent={parent} theirs='{" ".join([parent, *theirs])}'
            skipped=({shlex.join(f"-x{each}" for each in skipped)}) pruned=({shlex.join(pruned)})
            written=({shlex.join(among_skipped[:200])})
            {{ {_LIST_UNFINISHED}{_LIST_FILES}{LIST_SIDE_WORK} }} > "$report"
            [ ! -s "$report" ] || echo {_FOUND}
        """)
        if _FOUND not in said:
            return LeftOut()
        try:
            data = await self._sandbox.download(report, limit=LARGEST_REPORT)
        except OSError as error:
            raise SandboxError(f"What the commit leaves out cannot be listed: {error}.") from None
        left, applied = await asyncio.to_thread(self._read, os.fsdecode(data), written)
        if applied:  # Later edits must not make them look forgotten.
            await self._git(f'mkdir -p "$ours"; echo {shlex.join(applied)} >> "$ours/settled"')
        return left

    def _read(self, report: str, written: Written) -> tuple[LeftOut, list[str]]:
        """Also the side work that the files hold, by its commits."""
        parts = re.split(r"(?:^|(?<=\0))::([a-z]+)::\0", report)[1:]
        sections = [(name, text.split("\0")[:-1]) for name, text in zip(parts[::2], parts[1::2], strict=True)]
        side_work, applied = [], []
        for kind, name, commit, base, own, work in (row for what, row in sections if what == "piece" and len(row) == 6):
            if kind not in ("stash", "branch", "worktree") or not re.fullmatch(r"[0-9a-f]+", commit + base):
                continue
            if is_in_the_files(own, work):
                applied.append(commit)
            else:
                side_work.append(SideWork(cast(Kind, kind), name, commit, base))
        states = {state for what, row in sections if what == "unfinished" for state in row}
        unfinished = sorted({words for state, words in _UNFINISHED.items() if state in states})
        files = list(self._files(dict(sections), written))
        return LeftOut(files, side_work, unfinished=unfinished, largest=self._largest), applied

    def _files(self, sections: Mapping[str, list[str]], written: Written) -> Iterator[LeftFile]:
        def lines(name: str) -> list[str]:
            return "".join(sections.get(name, ())).splitlines()

        rows = [re.fullmatch(r"(\d{1,18})\t([\d.]*)\t\./(.+)", each, re.DOTALL) for each in sections.get("files", ())]
        found = {row[3]: (int(row[1]), row[2]) for row in rows if row}
        sizes = dict(each.partition("\t./")[::-2] for each in sections.get("folders", ()))
        fields, served, own_lines = sections.get("rules", []), set(lines("served")), "".join(lines("ours"))
        rules = {path[2:]: rule for *rule, path in zip(*[iter(fields)] * 4, strict=False) if rule[2][:1] != "!"}
        entries, folders = set(sections.get("entries", ())), {path for path in found if path.endswith("/")}
        linked = {each.removeprefix(f"{self._sandbox.workdir}/").removesuffix(".git") for each in lines("linked")}
        for path, (size, modified) in found.items():
            around = [path[: slash.end()] for slash in re.finditer("/(?=.)", path)]
            if path in linked or folders.intersection(around):
                continue
            reason: Reason
            if path.startswith(".git/kept/"):
                reason = "fork" if path == FORKS_WORK else "kept"
            elif path in rules:
                reason = _ignored_by(*rules[path], served=served, own_lines=own_lines)
            else:
                reason = "clone" if path in folders else "large" if size > self._largest else "refused"
            size = int(sizes[path]) if sizes.get(path, "").isdecimal() else size
            is_source = written.edited(path) or bool(written.wrote(path) and of_source(path))
            # Tests and tools write all the time among what set-up made. Only the agent's own writing counts there.
            is_mentioned = bool(size and written.wrote(path)) if reason == "set-up" else written.mentioned(path)
            entry = next((each for each in around if each in entries), path)
            yield LeftFile(path, size, reason, entry, is_source, is_mentioned, modified)


def _ignored_by(source: str, line: str, pattern: str, *, served: set[str], own_lines: str) -> Reason:
    """`own_lines` is how many lines of `.git/info/exclude` are ours, if that is known."""
    if pattern in NEVER_COMMITTED.split() and not source.endswith(".gitignore"):
        return "set-up"
    if source.endswith(".git/info/built"):
        return "served" if pattern in served else "built"
    if source.endswith(".git/info/exclude"):
        return "excluded" if (own_lines + line).isdecimal() and int(line or 0) > int(own_lines or line) else "set-up"
    return "gitignore"
