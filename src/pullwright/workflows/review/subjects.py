"""Makes a review's thread, and fetches the commits that it is about."""

import asyncio
import contextlib
from datetime import UTC, datetime

from pullwright.core.errors import ForgeError, GitError, UsageError
from pullwright.core.text.plain import listing, one_line
from pullwright.core.threads.thread import Repository, Thread
from pullwright.core.verdicts.reviews import Reviewing
from pullwright.forges.registry import forge_title
from pullwright.repo.disk import Disk
from pullwright.repo.mirrors.mirror import DETACHED, Mirror, digest
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.review.records import Scope

WAITS_FOR_THE_HEAD = (1, 2, 4, 8, 0)  # seconds


def thread_id(repository: Repository, number: int) -> str:
    """A pull request has one thread that posts, however many ask at once."""
    return digest("review", repository.storage, number)[:12]


def review_thread(repository: Repository, subject: Reviewing, base: str = "") -> Thread:
    """A review that is not posted has a thread of its own, or its findings would count as said."""
    return Thread(
        id=thread_id(repository, subject.number) if subject.number and subject.posts else new_id(),
        repository=repository,
        task=f"Review {f'#{subject.number}' if subject.number else subject.branch}",
        base_branch=base,
        reviewing=subject,
        created_at=datetime.now(UTC),
    )


async def fetch(disk: Disk, thread: Thread, subject: Reviewing) -> Scope:
    mirror = disk.mirror(thread.repository)
    if not subject.number:
        heads = (await mirror.branches()).heads
        if subject.branch != DETACHED and subject.branch not in heads:
            raise UsageError(
                f"{thread.repository.address} has no branch '{one_line(subject.branch)}'. "
                f"Give a pull request, or one of: {listing(sorted(heads), 8)}."
            )
        head = await mirror.fetch(subject.branch)
        if thread.base_branch and thread.base_branch not in heads:
            with contextlib.suppress(GitError):  # as in origin/main
                base = await mirror.fetch(thread.base_branch, kind="remotes")
                return await _scope(mirror, thread.base_branch, base, head)
        return await _scope(mirror, *await mirror.fetch_base(thread.base_branch or None), head)

    await mirror.branches()  # This makes the mirror.
    for wait in WAITS_FOR_THE_HEAD:  # A forge may move the pull request's ref a moment after a push.
        pull = await disk.forges.reviews(thread.repository).pull(subject.number)
        with contextlib.suppress(*[GitError] if wait else []):
            if (head := await mirror.fetch_pull(subject.number)) == pull.head or pull.ending:
                break
        await asyncio.sleep(wait)
    else:
        forge = forge_title(thread.repository)
        raise ForgeError(f"{forge} does not serve the pull request's latest commit yet. Ask for the review again.")
    scope = (
        Scope(base_branch=pull.base, base=head, start=head, head=head)
        if pull.ending
        else await _scope(mirror, *await mirror.fetch_base(pull.base), head)
    )
    return scope.model_copy(update={"pull_request": pull.address, "ending": pull.ending, "from_fork": pull.from_fork})


async def _scope(mirror: Mirror, name: str, base: str, head: str) -> Scope:
    if not (start := await mirror.merge_base(base, head)):
        raise UsageError(f"The change shares no history with {name}. Name another base, or deepen a shallow clone.")
    return Scope(base_branch=name, base=base, start=start, head=head)
