"""Which pushes wait for a person. An approval covers one commit: the model still holds what it has read."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from pullwright.core.errors import ApiError, GitError, UsageError
from pullwright.core.text.plain import listing
from pullwright.core.threads.thread import Candidate, Thread
from pullwright.detection.ci.secrets import Push, builder_among, secrets_for
from pullwright.forges.ci import Ci
from pullwright.forges.remote import Remote
from pullwright.repo.conventions import naming
from pullwright.repo.disk import Disk
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.guarded import guarded
from pullwright.repo.profile.loading import load_profile
from pullwright.workflows.following.merge_verdict import decided_by_us
from pullwright.workflows.publishing.readings import must_stay_private, restricted_passages, sources_of
from pullwright.workflows.publishing.strangers import Strangers

ANCESTORS = 4


@dataclass(frozen=True)
class Wait:
    reason: str  # follows "because"
    paths: Sequence[str]  # that a person must read, if not all
    for_members: bool  # of a chat or a tracker, even with no linked account


async def why_it_waits(disk: Disk, remote: Remote, thread: Thread, candidate: Candidate) -> Wait | None:
    """With every reason, since one approval answers them all."""
    if not remote.starts_ci:
        return None
    changed = await decided_by_us(disk.mirror(thread.repository), thread, candidate.commit)
    found = [
        "the operator requires approval for every push" if disk.settings.push_approval == "always" else "",
        await _meets_secrets(disk, thread, candidate) if changed else "",
        await _goes_public(disk, thread) or await _quotes_an_issue(disk, thread, candidate),
    ]
    reasons, paths = list(filter(None, found)), guarded(changed)
    to_read = () if reasons else paths
    if paths:
        reasons.append(f"the change touches CI or code ownership ({', '.join(map(ascii, paths[:5]))})")
    # With no sign-in, nobody can link an account. A member could have typed the same text as their own task, so
    # their word is enough for what was read. It is never enough for CI's own files.
    for_members = not (paths or disk.forges.has_sign_in)
    return Wait(", and because ".join(reasons), to_read, for_members) if reasons else None


async def _meets_secrets(disk: Disk, thread: Thread, candidate: Candidate) -> str:
    written = (await sources_of(disk.store, disk.forges.nearest(thread.repository), thread)).written
    if not written or not (secrets := await secrets_in_ci(disk, thread, candidate)):
        return ""
    if not (stranger := await Strangers(disk.store, disk.forges, thread).first_among(written)):
        return ""
    return (
        f"the thread has read text from someone who may not steer it ({stranger}), "
        f"and the push would start CI that has secrets ({secrets})"
    )


async def secrets_in_ci(disk: Disk, thread: Thread, candidate: Candidate) -> str:
    """A push runs the branch's workflows, a pull request today's base's, and some events the default branch's."""
    mirror, default = disk.mirror(thread.repository), thread.base_branch
    commits = [thread.base_commit]
    with contextlib.suppress(GitError):  # It may have been renamed.
        commits.append(await mirror.fetch(thread.base_branch))
    with contextlib.suppress(GitError, UsageError):  # A plain remote need not name one.
        default, tip = await mirror.fetch_base(None)
        commits.append(tip)
    repository = thread.repository
    ci = disk.forges[repository.forge].ci(repository.address) if repository.is_on_a_forge else None
    try:
        branch = await _branch_of(disk, thread, candidate)
        push = Push(branch, thread.base_branch, default, bool(ci and await ci.token_may_write()))
        for commit in dict.fromkeys([*commits, candidate.commit]):
            if found := await asyncio.to_thread(secrets_for, await mirror.files(commit), push):
                return found
        return await _builder_without_a_file(ci, mirror, [thread.head, *commits]) if ci else ""
    except ApiError:
        return "the forge did not say what its builds get"


async def _builder_without_a_file(ci: Ci, mirror: Mirror, commits: list[str]) -> str:
    """The last one's ancestors are asked about too, since a tip may be too new to have been built, or skip CI."""
    for _ in range(ANCESTORS):
        commits = [*commits, *(await mirror.parents(commits[-1]))[:1]]
    for commit in dict.fromkeys(commits):
        others = [job for job in await ci.jobs(commit) if job.kind in ("check", "status")]
        if found := builder_among(f"{job.app} {job.name}" for job in others):
            return found
    return "we may not read the checks that would tell" if ci.blind else ""


async def _branch_of(disk: Disk, thread: Thread, candidate: Candidate) -> str:
    """Before the first push, the name that it will get. The model has a say in it, and CI may filter by it."""
    mirror, operator = disk.mirror(thread.repository), disk.settings.conventions
    heads = (await mirror.branches()).heads
    if thread.branch and (thread.has_branch or thread.branch not in heads):
        return thread.branch
    profile = await load_profile(mirror, thread.base_branch, thread.base_commit, operator, thread.config)
    return naming.branch_name(candidate.submission, thread.issue_and_task, profile.conventions, heads)


async def _goes_public(disk: Disk, thread: Thread) -> str:
    if not (private := await must_stay_private(disk.store, disk.forges, thread)):
        return ""
    stands = "is" if thread.repository.is_on_a_forge else "may be"
    return (
        f"the repository {stands} public and the thread has read private material ({listing(private)}), "
        "which the change, its title or its description could repeat"
    )


async def _quotes_an_issue(disk: Disk, thread: Thread, candidate: Candidate) -> str:
    if not (passages := await restricted_passages(disk.store, thread)):
        return ""
    patch = await disk.mirror(thread.repository).patch(thread.parent, candidate.commit, binary=False)
    added = [line for line in patch.decode(errors="replace").splitlines() if line.startswith("+")]
    said, review, plan = candidate.submission, candidate.review, candidate.plan
    texts = [said.title, said.summary, said.notes, *(said.sections or ()), plan.text if plan else "", *added]
    texts += [*review.lines, review.failing_source] if review else []
    if await asyncio.to_thread(passages.are_in, "\n".join(texts)):
        return "the change or its description quotes a private issue that this repository's readers may not see"
    return ""
