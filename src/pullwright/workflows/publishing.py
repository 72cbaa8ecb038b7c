"""Pushes a checked commit and writes its pull request. Any part of it can be repeated without happening twice."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence

from pullwright.core.acceptance import as_pushed
from pullwright.core.errors import ForgeError, GitError
from pullwright.core.evidence import AWAITS_CI, Verdict
from pullwright.core.text import listing, one_line
from pullwright.core.threads import Candidate, Thread
from pullwright.forges.base import Asker, CommitState, Forge, PullRequest
from pullwright.repo import naming
from pullwright.repo.mirror import Mirror
from pullwright.repo.profile import Profile
from pullwright.store.store import Store
from pullwright.workflows.pull_request import accepting, pull_request_body

ATTEMPTS = 3
LONGEST_STATUS = 140


def commit_status(verdict: Verdict) -> tuple[CommitState, str]:
    if not verdict.ready:
        return "failure" if verdict.gaps else "pending", one_line(verdict.headline, LONGEST_STATUS)
    waiting = listing([each.name for each in verdict.checks if each.detail == AWAITS_CI])
    status = "Verified" if verdict.verified else f"Checked: {'; '.join(verdict.to_judge)}"
    return "success", one_line(f"{status}{waiting and f'; {waiting} left to CI'}. {verdict.warning}", LONGEST_STATUS)


def _earlier_states(published: Sequence[Candidate]) -> list[Sequence[Candidate]]:
    """What the pull request may still describe: this commit or the one before, with or without its acceptance."""
    states = [(*published[:-1], as_pushed(published))]
    if before := published[:-1]:
        states += [tuple(before), (*before[:-1], as_pushed(before))]
    return [each for each in states if each != tuple(published)]


class Publisher:
    def __init__(self, store: Store, forge: Forge, mirror: Mirror, profile: Profile, tag: str) -> None:
        """`mirror` reaches the repository that holds the branch."""
        self._store, self._forge, self._mirror, self._profile = store, forge, mirror, profile
        self._tag = tag

    async def publish(self, thread: Thread, candidate: Candidate, asker: Asker | None = None) -> bool:
        """False when someone has pushed to the branch since the candidate was built."""
        if candidate not in thread.published:
            if not await self._push(thread.id, candidate):
                return False
            thread = await self._record(thread, candidate)
        address = await self.describe(thread, asker)
        state, words = commit_status(candidate.verdict)
        await self._forge.post_status(candidate.commit, state=state, description=words, link=address)
        await self._store.update_thread(thread.id, pull_request=address, pull_request_outdated=False)
        return True

    async def describe(self, thread: Thread, asker: Asker | None = None) -> str | None:
        """Open or update the pull request for what is published, and return its address."""
        if thread.adopted:  # Someone else's text is left alone. The evidence goes into our reply.
            return thread.pull_request
        if address := await self._forge.open_pull_request(await self._pull_request(thread, asker)):
            await self._store.outcomes.pushed(thread, address)
        return address

    async def settle(self, thread: Thread) -> None:
        """An earlier run may have ended without learning that its push had landed."""
        if not (thread.pushing and thread.branch):
            return
        with contextlib.suppress(*([GitError] if thread.adopted and thread.adopted.fork else [])):  # It may be private.
            exists = thread.branch in (await self._mirror.branches()).heads
            if exists and await self._mirror.contains(await self._mirror.fetch(thread.branch), thread.pushing.commit):
                await self._record(thread, thread.pushing)

    async def _record(self, thread: Thread, candidate: Candidate) -> Thread:
        return await self._store.update_thread(
            thread.id,
            published=(*thread.published, candidate),
            parent=candidate.commit,
            pull_request_outdated=True,
            **dict.fromkeys(("work", "described", "pushing", "awaiting_approval", "merging")),
        )

    async def _push(self, thread_id: str, candidate: Candidate) -> bool:
        """Each attempt looks first, since a push can work and its reply be lost."""
        failure = None
        for attempt in range(ATTEMPTS + 1):
            await asyncio.sleep(attempt / 2)
            try:
                thread, heads = await self._store.thread(thread_id), (await self._mirror.branches()).heads
                branch = thread.branch
                head = await self._mirror.fetch(branch) if branch and branch in heads else None
                if head and await self._mirror.contains(head, candidate.commit):
                    return True
                if thread.has_branch and head != thread.head and (head or thread.adopted):
                    return False
                if attempt == ATTEMPTS:
                    break
                if not branch or (head and not thread.has_branch):  # A name that we have not pushed to is not ours.
                    branch, head = await self._new_name(thread, candidate, heads), None
                await self._forge.check_branch(branch)
                await self._store.update_thread(thread_id, branch=branch, pushing=candidate)
                await self._mirror.push(candidate.commit, branch, expected=head)
            except GitError as error:
                failure = error
            else:
                return True
        advice = self._forge.explain_push(str(failure))
        raise ForgeError(f"The push failed: {failure}.{advice} Once that is mended, a follow-up publishes the work.")

    async def _new_name(self, thread: Thread, candidate: Candidate, heads: Iterable[str]) -> str:
        """Two threads can make the very same commit within a second, and git would then let both have one branch."""
        taken = {*heads, thread.base_branch, *(each.branch or "" for each in thread.ended)}
        while True:
            branch = naming.branch_name(candidate.submission, thread.issue_and_task, self._profile.conventions, taken)
            if await self._store.is_first(f"branch {thread.repository.key} {branch} {candidate.commit}", thread.id):
                return branch
            taken.add(branch)

    async def _pull_request(self, thread: Thread, asker: Asker | None) -> PullRequest:
        profile, first, latest = self._profile, thread.published[0].submission, thread.published[-1]
        paths = (await self._mirror.change(thread.base_commit, latest.commit)).paths

        def body(published: Sequence[Candidate]) -> str:
            closes = not published[-1].submission.partial
            references = naming.references(
                thread.task,
                thread.repository.key,
                profile.conventions,
                closes=closes and not thread.ended,
                issue=thread.issue,
            )
            if (plan := published[-1].plan) and plan.issue:
                keyword = profile.conventions.closes_keyword if closes else profile.conventions.refs_keyword
                references = [*references, f"{keyword} #{plan.issue}"]
            accept = accepting(thread.id, self._tag)
            return pull_request_body(published, references, profile.conventions.sections, profile.template, accept)

        return PullRequest(
            branch=thread.branch or "",
            base=thread.base_branch,
            title=naming.title(first, profile.title_rules, 100, paths, thread.issue_and_task),
            body=body(thread.published),
            earlier_bodies=tuple(map(body, _earlier_states(thread.published))),
            draft=profile.conventions.draft,
            ready=latest.verdict.ready,
            asker=asker,
        )
