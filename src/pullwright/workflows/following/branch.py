"""Where a thread's branch stands on the remote: its start, other people's pushes, and its pull request's end."""

import contextlib

from pullwright.core.errors import GitError
from pullwright.core.threads.plans import Plan
from pullwright.core.threads.thread import Adopted, Ended, Thread
from pullwright.forges.remote import Remote
from pullwright.repo.left_out.reasons import FORKS_WORK
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.store.store import Store
from pullwright.workflows.following.base_branch import BaseBranch, fork_point
from pullwright.workflows.preparing.isolation import is_on_a_fork


class Branch:
    def __init__(self, store: Store, remote: Remote, mirror: Mirror) -> None:
        self._store, self._remote, self._mirror = store, remote, mirror

    def mirror_of(self, thread: Thread) -> Mirror:
        """The mirror, reaching the repository that holds the branch."""
        fork = thread.adopted and thread.adopted.fork
        return self._mirror.reaching(self._remote.fork(fork)) if fork else self._mirror

    async def begin(self, thread: Thread) -> Thread:
        """Fetch what a thread starts from, unless it has started."""
        if thread.parent:
            return thread
        name, commit = await self._mirror.fetch_base(thread.base_branch or None)
        start = await self.head(thread) or commit
        adopted = thread.adopted and thread.adopted.model_copy(update={"start": start})
        return await self._store.update_thread(
            thread.id, base_branch=name, base_commit=commit, parent=start, adopted=adopted
        )

    async def head(self, thread: Thread) -> str | None:
        """The branch's commit on the remote, fetched. None if the thread has no branch there."""
        if not (thread.has_branch and thread.branch):
            return None
        mirror, fork = self.mirror_of(thread), thread.adopted.fork if thread.adopted else None
        # A fork may be private or deleted. The pull request's own ref is always there, though it lags.
        with contextlib.suppress(*([] if fork is None else [GitError])):
            if fork != "" and (listed := (await mirror.branches()).heads.get(thread.branch)):
                return listed if listed == thread.head else await mirror.fetch(thread.branch)
        return await self._mirror.fetch_pull(thread.adopted.number) if thread.adopted else None

    async def base_under(self, thread: Thread, head: str) -> str:
        """Whoever pushed may have merged the base in, or rebased onto it."""
        if thread.adopted:
            return thread.latest_base
        earlier = thread.merging.earlier_base if thread.merging else thread.base_commit
        return await fork_point(self._mirror, head, earlier, thread.latest_base)

    async def adopted_at(self, thread: Thread, head: str) -> Adopted | None:
        """Their new head is the new start, unless that would make a fault of ours one that was there already."""
        if not (adopted := thread.adopted):
            return None
        ours = thread.published[adopted.since :]
        if ours and not ours[-1].verdict.ready and await self._mirror.contains(head, ours[-1].commit):
            return adopted
        return adopted.model_copy(update={"start": head, "since": len(thread.published)})

    async def ended(self, thread: Thread) -> Ended | None:
        if not thread.pull_request or (fate := await self._remote.fate(thread.pull_request)) == "open":
            return None
        return Ended(pull_request=thread.pull_request, branch=thread.branch, merged=fate == "merged")

    async def restart(self, thread: Thread, ended: Ended, tree: ThreadTree, profile: Profile) -> Thread:
        """Leave the branch behind, and stand on today's base, with the unpublished work on top.

        Work on a fork that was turned down would bring the fork's code to our repository, and to its CI. So it is
        kept as a patch instead.
        """
        if turned_down := is_on_a_fork(thread) and not ended.merged:
            await _set_aside(tree, profile)
        await tree.discard(profile)
        await self._store.outcomes.set_state(ended.pull_request, "merged" if ended.merged else "closed")
        plan, followed = thread.plan, [each.plan.number for each in thread.published if each.plan]
        carried_out = ["waived"] * bool(thread.published) + ["approved"] * bool(plan and plan.number in followed)
        base = BaseBranch(self._store, self._remote, self._mirror)
        name, commit = await self._mirror.fetch_base(await base.name_now(thread, await self._mirror.branches()))
        return await self._store.update_thread(
            thread.id,
            base_branch=name,
            base_commit=commit,
            base_tip=commit,
            parent=commit,
            published=(),
            pull_request_outdated=False,
            ended=(*thread.ended, ended),
            plan=Plan(state="done", number=plan.number) if plan and plan.state in carried_out else plan,
            **dict.fromkeys(("work", "described") if turned_down else ()),
            **dict.fromkeys(
                ("branch", "pushing", "pull_request", "adopted", "awaiting_approval", "description", "dropped")
            ),
        )


async def _set_aside(tree: ThreadTree, profile: Profile) -> None:
    workspace, thread = await tree.open(profile), await tree.save()
    if thread.work and not thread.work_is_empty:
        await workspace.git(f"""
            mkdir -p .git/kept; git diff-tree -r --binary {thread.parent} refs/pullwright/work > {FORKS_WORK}
            mkdir -p "$ours"; : > "$ours/leaving"  # Otherwise the survey would delete the patch as applied.
        """)
