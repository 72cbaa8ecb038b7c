"""Merges the base into a thread's branch.

The branch's whole change is laid on the new base as unpublished work. So the agent, the formatters and the gates see
our change alone, and only the commit that the host builds from it has two parents.
"""

import re
from collections import Counter
from collections.abc import Sequence

from pullwright.core.errors import GitError
from pullwright.core.evidence import Problem, Verdict
from pullwright.core.text import listing, one_line, printable
from pullwright.core.threads import Submission, Thread
from pullwright.core.upkeep import Merge
from pullwright.repo.mirror import Mirror
from pullwright.repo.saved_work import SavedWork
from pullwright.store.store import Store

_MARKER = r"^(<{7,}|>{7,}|\|{7,}) |^={7}[[:space:]]*$"


async def begin_merge(store: Store, mirror: Mirror, thread: Thread) -> Thread:
    """The thread stays as it is if its branch has the base already."""
    base = await mirror.fetch(thread.base_branch)
    if await mirror.contains(thread.parent, base):
        return thread
    if not (shared := await mirror.merge_base(thread.parent, base)):
        raise GitError(f"{thread.branch} shares no history with {thread.base_branch} any more. Start a new thread.")
    work = await mirror.commit(await mirror.tree(thread.work or thread.parent), shared)
    merge = Merge(head=thread.parent, earlier_base=thread.base_commit)
    return await SavedWork(store, mirror, thread.id).replace(work, base_commit=base, parent=base, merging=merge)


async def judge_merge(mirror: Mirror, thread: Thread, commit: str, account: Submission, verdict: Verdict) -> Verdict:
    """Keep a merge from being pushed while it is unresolved or loses work, and note how it settles each conflict."""
    if not (merge := thread.merging):
        return verdict
    kept, said = await _sides_kept(mirror, merge, thread.parent, commit), f"{account.summary}\n{account.notes}"
    found = [
        Problem(
            text=f"{printable(path)} holds conflict markers", advice="Resolve the conflict, and remove all of them."
        )
        for path in await _marked(mirror, merge, thread.parent, commit)
    ]
    undecided = [
        path
        for path, side in kept.items()
        if not re.search(rf"(?<![\w./-]){re.escape(path)}[`*]*: (?i:(?:the )?{side})\b", said)
    ]
    found += [
        Problem(
            text=f"the conflict in {printable(path)} is not decided, and only the {kept[path]}'s side would be kept",
            advice=f"If that is right, put the line `{printable(path)}: {kept[path]}` in `submit`'s notes. The "
            f"branch's side is in {merge.head[:10]}. If you cannot tell, say so, and a person will decide.",
        )
        for path in undecided
    ]
    found += [
        Problem(
            text=f"the merge would undo the branch's change to {printable(path)}, which did not conflict",
            advice=f"Put that change back. It is in {merge.head[:10]}.",
        )
        for path in await _undone(mirror, merge, thread.parent, commit)
    ]
    notes = [f"This commit merges {thread.base_branch} at {thread.parent[:10]}, the new base."]
    if merge.conflicts and not found:
        notes.append(f"The agent resolved the conflicts in {_names(merge.conflicts)}.")
        for side in sorted(set(kept.values())):
            notes.append(f"Only the {side}'s side was kept of {_names([each for each in kept if kept[each] == side])}.")
    others = [each for each in verdict.problems if each.text not in {problem.text for problem in found}]
    publishable = verdict.publishable and not found
    return verdict.model_copy(
        update={"problems": (*found, *others), "publishable": publishable, "notes": (" ".join(notes), *verdict.notes)}
    )


def _names(paths: Sequence[str]) -> str:
    return listing([one_line(each, 80) for each in paths], 8)


async def _sides_kept(mirror: Mirror, merge: Merge, base: str, commit: str) -> dict[str, str]:
    """The conflicts that end wholly as one side has them. With no markers, git leaves them so by itself."""
    differs = {
        side: set((await mirror.change(tip, commit)).paths) for side, tip in (("base", base), ("branch", merge.head))
    }
    return {
        path: "branch" if path in differs["base"] else "base"
        for path in merge.conflicts or ()
        if (path in differs["base"]) != (path in differs["branch"])
    }


async def _undone(mirror: Mirror, merge: Merge, base: str, commit: str) -> list[str]:
    """What the branch changed with no conflict, and the commit drops or has as if it had not."""
    shared = await mirror.merge_base(merge.head, base) or merge.earlier_base
    theirs = {path: file for file in (await mirror.change(shared, base)).files for path in file.paths}
    ours = {file.path: file for file in (await mirror.change(base, commit)).files}
    since = (await mirror.change(merge.head, commit)).files
    moved = {file.paths[0] for file in since if len(file.paths) > 1}  # as when the base has renamed their folder
    changed, undone = {path for file in since for path in file.paths}, []
    for file in (await mirror.change(shared, merge.head)).files:
        also = next((theirs[path] for path in file.paths if path in theirs), None)
        paths = {*file.paths, *(also.paths if also else ())}
        if paths & {*(merge.conflicts or ())} or not paths & changed or (not also and paths & moved):
            continue
        if results := [ours[path] for path in paths if path in ours]:
            lost = bool(file.new) and not any(each.new for each in results)
        elif also:  # It is the base's version, which may have the branch's change too.
            before, after, now = (set(each.splitlines()) for each in (file.old_text, file.new_text, also.new_text))
            lost = bool(after - before - now or (before - after) & now)
        else:
            lost = not any(file.paths[0] in each.paths for each in ours.values())
        undone += [file.path] * lost
    return undone


async def _marked(mirror: Mirror, merge: Merge, base: str, commit: str) -> list[str]:
    """The paths with a line that looks like a conflict marker, and that neither side had."""
    had = Counter([*await mirror.grep(merge.head, _MARKER), *await mirror.grep(base, _MARKER)])
    added = Counter(await mirror.grep(commit, _MARKER)) - had
    # A row of = is also a heading's underline.
    return sorted({path for path, line in added if path in (merge.conflicts or ()) or line[0] != "="})


async def decided_by_us(mirror: Mirror, thread: Thread, commit: str) -> list[str]:
    """The paths that the commit changes. Of a merge, not those that are the base's, or as the branch alone had them."""
    paths = (await mirror.change(thread.parent, commit)).paths
    if not (merge := thread.merging):
        return paths
    shared = await mirror.merge_base(merge.head, thread.parent) or merge.earlier_base
    touched = {*(await mirror.change(merge.head, commit)).paths, *(await mirror.change(shared, thread.parent)).paths}
    return [path for path in paths if path in touched]
