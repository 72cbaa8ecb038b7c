"""Fetches a pull request, open or not, and finds where it left its base."""

from pullwright.core.errors import UsageError
from pullwright.core.text.plain import one_line
from pullwright.core.verdicts.reviews import Reviewing
from pullwright.forges.reviews import Pull
from pullwright.repo.disk import Disk
from pullwright.workflows.review.subjects import fetch, review_thread
from pullwright.workflows.verify.revisions import Revisions
from pullwright.workflows.verify.subjects import Subject, require_change


async def pull_request(disk: Disk, revisions: Revisions, number: int, pull: Pull) -> Subject:
    reviewing = Reviewing(number=number)
    scope = await fetch(disk, review_thread(revisions.repository, reviewing, pull.base), reviewing)
    branch, base, start = scope.base_branch, scope.base, scope.start
    if scope.ending:  # It is judged by the rules of its time, and its base branch may be gone.
        branch = pull.base if await revisions.is_branch(pull.base) else await revisions.current()
        base = start = await _where_it_began(revisions, branch, scope.head, pull)
    await require_change(revisions, start, scope.head)
    return Subject(
        revisions.repository,
        one_line(pull.title),
        head=scope.head,
        start=start,
        base=base,
        branch=branch,
        from_fork=scope.from_fork,
        pull_request=pull.address,
        description=f"{pull.title}\n\n{pull.body}".strip(),
    )


async def _where_it_began(revisions: Revisions, branch: str, head: str, pull: Pull) -> str:
    tip = await revisions.commit(branch) or ""
    start = await revisions.mirror.merge_base(tip, head)
    if start == head:  # The branch has its commits, so look at the branch as it was before.
        before = await _before_merge(revisions, tip, head) or pull.base_commit
        start = await revisions.mirror.merge_base(before, head)
    if not start or start == head:
        raise UsageError(
            f"It is not plain where {pull.address} left {one_line(branch)}. Name its commits, as in A..{head[:10]}."
        )
    return start


async def _before_merge(revisions: Revisions, tip: str, head: str) -> str | None:
    """The first parent of the merge that brought `head` in. A fast-forward leaves none."""
    descendants = set((await revisions.ask("rev-list", "--ancestry-path", tip, f"^{head}", "--") or "").split())
    rows = await revisions.ask("rev-list", "--first-parent", "--parents", "--reverse", tip, f"^{head}", "--") or ""
    parent = next((row[1] for row in map(str.split, rows.splitlines()) if row[0] in descendants), None)
    return None if parent == head else parent
