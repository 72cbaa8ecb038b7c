"""Merges the base into a thread's branch.

The branch's whole change is laid on the new base as unpublished work. So the agent, the formatters and the gates see
our change alone, and only the commit that the host builds from it has two parents.
"""

from collections import Counter

from pullwright.core.errors import GitError
from pullwright.core.evidence import Problem, Verdict
from pullwright.core.text import printable
from pullwright.core.threads import Thread
from pullwright.core.upkeep import Merge
from pullwright.repo.mirror import Mirror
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
    return await store.update_thread(thread.id, base_commit=base, parent=base, work=work, merging=merge)


async def refuse_markers(mirror: Mirror, thread: Thread, commit: str, verdict: Verdict) -> Verdict:
    """A line that looks like a conflict marker, and that neither side had, keeps a merge from being pushed."""
    if not (merge := thread.merging):
        return verdict
    had = Counter([*await mirror.grep(merge.head, _MARKER), *await mirror.grep(thread.parent, _MARKER)])
    added = Counter(await mirror.grep(commit, _MARKER)) - had
    # A row of = is also a heading's underline.
    paths = sorted({path for path, line in added if path in (merge.conflicts or ()) or line[0] != "="})
    found = [
        Problem(
            text=f"{printable(path)} holds conflict markers", advice="Resolve the conflict, and remove all of them."
        )
        for path in paths
    ]
    others = [each for each in verdict.problems if each.text not in {problem.text for problem in found}]
    return verdict.model_copy(update={"problems": (*found, *others), "publishable": False}) if found else verdict


async def decided_by_us(mirror: Mirror, thread: Thread, commit: str) -> list[str]:
    """The paths that the commit changes. Of a merge, not those that are the base's, or as the branch alone had them."""
    paths = (await mirror.change(thread.parent, commit)).paths
    if not (merge := thread.merging):
        return paths
    shared = await mirror.merge_base(merge.head, thread.parent) or merge.earlier_base
    touched = {*(await mirror.change(merge.head, commit)).paths, *(await mirror.change(shared, thread.parent)).paths}
    return [path for path in paths if path in touched]
