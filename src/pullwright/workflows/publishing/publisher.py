"""Pushes a checked commit and writes its pull request. Any part of it can be repeated without happening twice."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence

from pullwright.core.errors import ForgeError, GitError
from pullwright.core.text.plain import listing, one_line
from pullwright.core.threads.thread import Candidate, Description, Submission, Thread
from pullwright.core.threads.upkeep import Dropped
from pullwright.core.verdicts.acceptance import as_pushed
from pullwright.core.verdicts.evidence import Verdict
from pullwright.forges.remote import Asker, CommitState, PullRequest, Remote
from pullwright.repo.conventions import naming
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.profile import Profile
from pullwright.store.store import Store
from pullwright.workflows.following.contents import by_others, standing
from pullwright.workflows.reports.pull_request import accepting, pull_request_body, unchecked_body

ATTEMPTS = 3
LONGEST_STATUS = 140

Check = Callable[[], Awaitable[bool]]


def commit_status(verdict: Verdict) -> tuple[CommitState, str]:
    if not verdict.ready:
        return "failure" if verdict.gaps else "pending", one_line(verdict.headline, LONGEST_STATUS)
    waiting = listing(verdict.left_to_ci)
    status = "Verified" if verdict.verified else f"Checked: {'; '.join(verdict.to_judge)}"
    return "success", one_line(f"{status}{waiting and f'; {waiting} left to CI'}. {verdict.warning}", LONGEST_STATUS)


def _earlier_states(published: Sequence[Candidate]) -> list[Sequence[Candidate]]:
    """What the pull request may still describe: this commit or the one before, with or without its acceptance."""
    states = [(*published[:-1], as_pushed(published))]
    if before := published[:-1]:
        states += [tuple(before), (*before[:-1], as_pushed(before))]
    return [each for each in states if each != tuple(published)]


class Publisher:
    def __init__(self, store: Store, remote: Remote, mirror: Mirror, profile: Profile, tag: str) -> None:
        """`mirror` reaches the repository that holds the branch."""
        self._store, self._remote, self._mirror, self._profile = store, remote, mirror, profile
        self._tag = tag

    async def publish(self, thread: Thread, candidate: Candidate, asker: Asker, base_holds: Check) -> bool:
        """False when someone has pushed to the branch, or rewritten the base, since the candidate was built."""
        if candidate not in thread.published:
            if not await self._push(thread.id, candidate, base_holds):
                return False
            thread = await self._record(thread, candidate)
        address = await self.describe(thread, asker)
        state, words = commit_status(candidate.verdict)
        await self._remote.post_status(candidate.commit, state=state, description=words, link=address)
        await self._store.update_thread(thread.id, pull_request=address, pull_request_outdated=False)
        return True

    async def describe(self, thread: Thread, asker: Asker | None = None) -> str | None:
        """Open or update the pull request for what is published, and return its address."""
        if thread.adopted:  # Someone else's text is left alone. The evidence goes into our reply.
            return thread.pull_request
        if address := await self._write(thread, thread.base_commit, thread.published[-1].commit, asker):
            await self._store.outcomes.pushed(thread, address)
        return address

    async def correct(self, thread: Thread, base: str, head: str) -> list[Candidate]:
        """After someone else's push. Returns our changes that it took off the branch, which the text must not claim."""
        if thread.adopted or not thread.published:
            return []
        ours = await standing(self._mirror, thread.published, base, head)
        described = (
            thread.description.commits if thread.description else tuple(each.commit for each in thread.published)
        )
        if thread.pull_request and tuple(each.commit for each in ours) != described:
            await self._write(thread, base, head)
        return [each for each in thread.published if each not in ours and each.update != "alone"]

    async def settle(self, thread: Thread) -> None:
        """An earlier run may have ended without learning that its push had landed."""
        if not (thread.pushing and thread.branch):
            return
        with contextlib.suppress(*([GitError] if thread.adopted and thread.adopted.fork else [])):  # It may be private.
            exists = thread.branch in (await self._mirror.branches()).heads
            if exists and await self._mirror.contains(await self._mirror.fetch(thread.branch), thread.pushing.commit):
                await self._record(thread, thread.pushing)

    async def _record(self, thread: Thread, candidate: Candidate) -> Thread:
        adopted = thread.adopted
        if adopted and thread.merging:  # Later commits are compared with the merge, unless that would excuse a fault.
            start = candidate.commit if candidate.verdict.ready else thread.base_commit
            since = len(thread.published) + 1 if candidate.verdict.ready else adopted.since
            adopted = adopted.model_copy(update={"start": start, "since": since})
        return await self._store.update_thread(
            thread.id,
            adopted=adopted,
            dropped=thread.dropped and Dropped(commit=thread.dropped.commit),
            published=(*thread.published, candidate),
            parent=candidate.commit,
            pull_request_outdated=True,
            **dict.fromkeys(("work", "described", "pushing", "awaiting_approval", "merging", "brought")),
        )

    async def _push(self, thread_id: str, candidate: Candidate, base_holds: Check) -> bool:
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
                if not await base_holds():
                    return False
                if attempt == ATTEMPTS:
                    break
                if not branch or (head and not thread.has_branch):  # A name that we have not pushed to is not ours.
                    branch, head = await self._new_name(thread, candidate, heads), None
                await self._remote.check_branch(branch)
                await self._store.update_thread(thread_id, branch=branch, pushing=candidate)
                rewrites = bool(thread.merging and thread.merging.rebases)
                await self._mirror.push(candidate.commit, branch, expected=head, rewrites=rewrites)
            except GitError as error:
                failure = error
            else:
                return True
        advice = self._remote.explain_push(str(failure))
        raise ForgeError(f"The push failed: {failure}.{advice} Once that is mended, a follow-up publishes the work.")

    async def _new_name(self, thread: Thread, candidate: Candidate, heads: Iterable[str]) -> str:
        """Two threads can make the very same commit within a second, and git would then let both have one branch."""
        taken = {*heads, thread.base_branch, *(each.branch or "" for each in thread.ended)}
        while True:
            branch = naming.branch_name(candidate.submission, thread.issue_and_task, self._profile.conventions, taken)
            if await self._store.is_first(f"branch {thread.repository.key} {branch} {candidate.commit}", thread.id):
                return branch
            taken.add(branch)

    async def _write(self, thread: Thread, base: str, head: str, asker: Asker | None = None) -> str | None:
        """The text is about what lies between these two commits."""
        ours = await standing(self._mirror, thread.published, base, head)
        others = await by_others(self._mirror, thread.published, ours, base, head)
        lead = next((each for each in ours if each.update != "alone"), ours[0] if ours else None)
        latest, profile = thread.published[-1], self._profile
        is_checked = head == latest.commit

        def body(published: Sequence[Candidate]) -> str:
            references, accept = self._references(thread, published), accepting(thread.id, self._tag)
            sections = profile.conventions.sections
            return pull_request_body(published, references, sections, profile.template, accept, others)

        ours = _without_a_stale_plan(ours, thread.published)
        paths = sorted(await self._mirror.paths(base, head))
        named = lead.submission if lead else Submission(kind="chore", title=_title_of(others))
        written = Description(
            body=body(ours) if is_checked else unchecked_body(ours, self._references(thread, ours), others),
            commits=tuple(each.commit for each in ours),
            lead=lead.commit if lead else "",
        )
        request = PullRequest(
            branch=thread.branch or "",
            base=thread.base_branch,
            title=naming.title(named, profile.title_rules, 100, paths, thread.issue_and_task),
            body=written.body,
            earlier_bodies=tuple(map(body, _earlier_states(thread.published))),
            last_body=thread.description.body if thread.description else "",
            draft=profile.conventions.draft,
            ready=latest.verdict.ready or not is_checked,
            asker=asker,
            retitles=written.lead != (thread.description.lead if thread.description else thread.published[0].commit),
            opens=is_checked,
        )
        if address := await self._remote.open_pull_request(request):
            await self._store.update_thread(thread.id, description=written)
        return address

    def _references(self, thread: Thread, ours: Sequence[Candidate]) -> list[str]:
        """The thread's issue is closed only by the work that was done for it."""
        conventions, key = self._profile.conventions, thread.repository.key
        is_whole = bool(ours) and not ours[-1].submission.partial
        has_first = bool(ours) and ours[0].commit == thread.published[0].commit
        closes = is_whole and has_first and not thread.ended
        lines = naming.references(thread.task, key, conventions, closes=closes, issue=thread.issue)
        if ours and not has_first:
            own = naming.references(ours[0].request, key, conventions, closes=is_whole)
            lines = [*own, *(each for each in lines if each.split()[-1] not in {line.split()[-1] for line in own})]
        if ours and (plan := ours[-1].plan) and plan.issue:
            lines.append(f"{conventions.closes_keyword if is_whole else conventions.refs_keyword} #{plan.issue}")
        return lines


def _without_a_stale_plan(ours: Sequence[Candidate], published: Sequence[Candidate]) -> list[Candidate]:
    """A plan stays with the thread after the commit that carried it out has gone."""
    firsts = {each.plan.number: each for each in reversed(published) if each.plan}
    return [
        each.model_copy(update={"plan": None}) if each.plan and firsts[each.plan.number] not in ours else each
        for each in ours
    ]


def _title_of(others: Sequence[str]) -> str:
    return others[0].partition(" ")[2] if others else "Nothing to merge: the branch was reset"
