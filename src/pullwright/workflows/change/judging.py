"""Builds a commit from the work in the sandbox, and has the gates judge it."""

import asyncio
import functools
from collections.abc import Sequence

from pullwright.core.access.hosts import REFUSED
from pullwright.core.plugins import Plugins
from pullwright.core.text.plain import listing
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Emit, GatesFinished, Notice, StepStarted
from pullwright.core.threads.thread import Candidate, Run, Submission, Thread
from pullwright.core.threads.upkeep import Upkeep
from pullwright.core.verdicts.evidence import Expectation, Verdict
from pullwright.gates.gates import Gates
from pullwright.gates.inspection.expectations import with_reasons
from pullwright.gates.inspection.plugged import with_plugged_checks
from pullwright.gates.proof.claims import Account
from pullwright.repo.conventions import naming
from pullwright.repo.disk import Disk
from pullwright.repo.environments.environments import Environments
from pullwright.repo.environments.formatting import fix
from pullwright.repo.left_out.reasons import losses
from pullwright.repo.mirrors.committer import Committer
from pullwright.repo.mirrors.saved_work import SavedWork
from pullwright.repo.profile.loading import load_profile
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.workflows.following.contents import paths_of, standing
from pullwright.workflows.following.merge_verdict import before_the_agents_edits, judge_merge
from pullwright.workflows.preparing.agents import Agents
from pullwright.workflows.preparing.checking import open_gates
from pullwright.workflows.preparing.configuring import work_out

LONGEST_REQUEST = 2000


class Judge:
    def __init__(
        self,
        disk: Disk,
        secrets: Secrets,
        plugins: Plugins,
        run: Run,
        environments: Environments,
        tree: ThreadTree,
        agents: Agents,
        emit: Emit,
    ) -> None:
        self._settings, self._store, self._secrets, self._plugins = disk.settings, disk.store, secrets, plugins
        self._run, self._agents, self._emit = run, agents, emit
        self._environments, self._mirror, self._tree = environments, environments.mirror, tree
        self._bases: dict[tuple[str, str], Gates] = {}
        self._untried: dict[str, Profile] = {}
        self._judged: dict[tuple[str | None, ...], tuple[str, Verdict]] = {}  # A repair may change nothing.
        self._committer = Committer.of(disk.settings)
        self.notes: list[str] = []  # on how the last commit was made
        self.left_out: list[str] = []  # on what looks like work, and is not in it

    async def profile(self) -> Profile:
        """With the set-up and checks that work on the base. The first call finds out which do."""
        return (await self._gates()).profile

    async def conventions(self) -> Profile:
        """A profile whose checks have not been tried, for callers that run nothing."""
        thread, operator = await self._store.thread(self._run.thread), self._settings.conventions
        if (base := thread.base_commit) not in self._untried:
            self._untried[base] = await load_profile(self._mirror, thread.base_branch, base, operator, thread.config)
        return self._untried[base]

    async def start_on_the_base(self) -> None:
        (await self._gates()).baseline.start()

    async def aclose(self) -> None:
        while self._bases:
            await self._bases.popitem()[1].baseline.aclose()

    async def save(self) -> None:
        await self._tree.open(await self.profile())
        if not self._tree.just_looked:
            await self._tree.look()
        self._tree.just_looked = False

    async def candidate(self, submission: Submission) -> Candidate | None:
        """Of the work as it was last saved. None when no file has changed."""
        profile = await self.profile()
        thread = await self._finished_work(profile)
        work = thread.work or thread.parent
        hosts = await self._environments.network.allowed()
        if unchanged := (tree := await self._mirror.tree(work)) == await self._mirror.tree(thread.parent):
            if not _lacked_a_host(thread, hosts):
                return thread.published[-1] if await self._is_left_to_report(thread) else None
            submission = Submission(title="Check again with the allowed hosts", explicit=False)  # in an empty commit

        await self._emit(StepStarted(step="gates"))
        plan = thread.plan if thread.plan and thread.plan.state == "approved" else None
        task, is_first, upkeep = await self._task(thread, is_planned=bool(plan))
        merge = thread.merging
        before = await before_the_agents_edits(self._mirror, thread, merge, work) if merge and not upkeep else None
        claims_nothing = bool(upkeep or unchanged or (merge and not before))
        if claims_nothing:  # It needs no failing test of its own. The branch's earlier fix still needs its proof.
            submission = submission.model_copy(update={"kind": "chore", "partial": _was_partial(thread)})
        paths = (await self._mirror.change(thread.parent, tree)).paths
        title = submission.title or naming.untitled(task, paths, is_first=is_first or bool(upkeep))
        submission = submission.model_copy(update={"title": title})
        submission = Submission.model_validate(self._secrets.redact_all(submission.model_dump()))
        earlier = await self._earlier(thread, work)
        told = _in_one(earlier, submission, adds=not claims_nothing) if merge and merge.rebases else submission
        message = self._message(thread, profile, told, paths, task)
        await self._store.update_thread(thread.id, described=submission)

        if (key := (thread.parent, _merged_into(thread), tree, message, submission.kind, *hosts)) not in self._judged:
            account = Account(submission.kind, earlier, claims_nothing)
            self._judged[key] = await self._commit_and_judge(thread, tree, message, before or thread.parent, account)
        commit, verdict = self._judged[key]
        verdict = await self._completed(verdict, thread, commit, submission, upkeep, claims_nothing=claims_nothing)
        await self._emit(GatesFinished(commit=commit, verdict=verdict))
        return Candidate(
            commit=commit,
            submission=submission,
            verdict=verdict,
            plan=plan,
            request=task[:LONGEST_REQUEST],
            update="alone" if unchanged else merge and ("with more" if before else "alone"),
            hosts=hosts,
        )

    async def _commit_and_judge(
        self, thread: Thread, tree: str, message: str, before: str, account: Account
    ) -> tuple[str, Verdict]:
        gates, mirror, author = await self._gates(), self._mirror, self._run.request.author
        commit = await mirror.commit(tree, thread.parent, message, author, self._committer, into=_merged_into(thread))
        await SavedWork(self._store, mirror, thread.id).keep(commit)
        verdict = await gates.judge(commit, before, account)
        checks, address = self._plugins.checks, thread.repository.address
        return commit, await with_plugged_checks(verdict, checks, mirror, address, gates.profile.commit, commit)

    async def _task(self, thread: Thread, *, is_planned: bool) -> tuple[str, bool, Upkeep | None]:
        """What a person asked for, whether that is the thread's first request, and the upkeep that began this run."""
        messages = [each for each in await self._store.messages(thread.id) if each.text]
        said = [each for each in messages if not each.ours]
        is_about_the_plan = is_planned and not (thread.published or thread.ended)  # All later messages were.
        asked = said[0] if is_about_the_plan else said[-1]
        return self._secrets.redact(asked.text), asked == said[0], messages[-1].upkeep

    async def _completed(
        self,
        verdict: Verdict,
        thread: Thread,
        commit: str,
        submission: Submission,
        upkeep: Upkeep | None,
        *,
        claims_nothing: bool,
    ) -> Verdict:
        """The gates' verdict, with what only the thread knows: notes, reasons, earlier acceptance and its merge."""
        warning = " ".join(filter(None, [*_limits(thread, upkeep), verdict.warning]))
        verdict = verdict.model_copy(
            update={"warning": warning, "notes": tuple(self.notes), "left_out": tuple(self.left_out)}
        )
        verdict = with_reasons(verdict, submission.notes, await self._expectations(thread), ask="in its notes")
        if thread.published and (claims_nothing or not verdict.changes_code):
            verdict = verdict.keeping_acceptance(thread.published[-1].verdict)
        verdict = await judge_merge(self._mirror, thread, commit, submission, verdict)
        return Verdict.model_validate(self._secrets.redact_all(verdict.model_dump()))

    async def _is_left_to_report(self, thread: Thread) -> bool:
        """Whether the last push lacks its pull request, or was this run's own before the run started over."""
        if thread.pull_request_outdated or not thread.published:
            return thread.pull_request_outdated
        judged = await self._store.history(thread.id, types=["gates_finished"])
        own = [each for each in judged if each.run == self._run.id]
        return any(
            isinstance(each.event, GatesFinished) and each.event.commit == thread.published[-1].commit for each in own
        )

    def _message(self, thread: Thread, profile: Profile, submission: Submission, paths: list[str], task: str) -> str:
        author, conventions = self._run.request.author, profile.conventions
        subject = naming.title(
            submission, profile.title_rules, conventions.subject_length, paths, thread.issue_and_task
        )
        if _merged_into(thread):
            subject = f"Merge branch '{thread.base_branch}' into {thread.branch}"
        sign_off = [f"Signed-off-by: {author.name} <{author.email}>"] if conventions.sign_off else []
        return naming.commit_message(subject, submission, task, [*conventions.commit_trailers, *sign_off])

    async def _earlier(self, thread: Thread, work: str) -> list[Candidate]:
        """Our commits whose claims still bind. Not those that a person took off the branch, and not those whose code
        this commit leaves as the base has it: rewriting a fix is no way round its proof."""
        if not (published := thread.published[thread.adopted.since if thread.adopted else 0 :]):
            return []
        start = thread.merging.earlier_base if thread.merging and not thread.adopted else thread.start
        on_the_branch = await standing(self._mirror, published, start, thread.head)
        changed = await self._mirror.paths(thread.start, work)
        return [each for each in on_the_branch if changed & await paths_of(self._mirror, each)]

    async def _expectations(self, thread: Thread) -> list[Expectation]:
        """Those that have had their reasons: in a round of this run, or in a commit that a person may have accepted."""
        judged = await self._store.latest_event(thread.id, "gates_finished")
        verdicts = [
            *([judged.verdict] if isinstance(judged, GatesFinished) else []),
            *(c.verdict for c in thread.published),
        ]
        return [each for verdict in verdicts for each in verdict.expectations]

    async def _gates(self) -> Gates:
        """On someone else's pull request the rules are still the base's, but our commits are compared with its head."""
        thread = await self._store.thread(self._run.thread)
        if (key := (thread.base_commit, thread.start)) not in self._bases:
            await self.aclose()
            self._bases[key] = await open_gates(
                self._settings,
                self._store,
                self._secrets,
                self._environments,
                thread.id,
                self._emit,
                branch=thread.base_branch,
                base=thread.base_commit,
                start=thread.start,
                config=thread.config,
                helper=functools.partial(work_out, self._agents, thread, self._emit),
            )
        return self._bases[key]

    async def _finished_work(self, profile: Profile) -> Thread:
        """Format the work. What a person should know of that goes into the notes."""
        workspace = await self._tree.open(profile)
        thread, notes = await self._store.thread(self._run.thread), []
        if thread.work and (profile.fix or profile.formatters or profile.pre_commit):
            fixed = await fix(self._environments, profile, thread.id, thread.parent, thread.work, self._emit)
            for path, content in fixed.files.items():
                await workspace.sandbox.upload(path, content)
            thread, notes = await self._tree.save() if fixed.files else thread, fixed.notes
        redact, left = self._secrets.redact, self._tree.left
        warnings, on_the_rest = await asyncio.to_thread(lambda: (left.warnings, left.notes))
        self.left_out = list(map(redact, [*warnings, *losses(thread.lost)]))
        self.notes = list(map(redact, [*notes, *on_the_rest, *workspace.notes]))
        for note in (*self.left_out, *self.notes):
            await self._emit(Notice(text=note))
        return thread


def _merged_into(thread: Thread) -> str | None:
    """The branch's head, if the next commit is a merge."""
    return thread.merging.head if thread.merging and not thread.merging.rebases else None


def _in_one(earlier: Sequence[Candidate], latest: Submission, *, adds: bool) -> Submission:
    """The account of a rebase's commit, which holds all the work."""
    accounts = [*(each.submission for each in earlier if each.update != "alone"), *[latest] * adds] or [latest]
    return accounts[0].model_copy(update={"summary": "\n\n".join(each.summary or each.title for each in accounts)})


def _lacked_a_host(thread: Thread, allowed: tuple[str, ...]) -> bool:
    """Whether the branch may be unverified only because the network refused what a person has allowed since."""
    if not thread.published or thread.merging or (last := thread.published[-1]).commit != thread.parent:
        return False
    met_a_refusal = any(each.startswith(REFUSED) for each in last.verdict.environment)
    return met_a_refusal and not last.verdict.ready and not set(allowed) <= set(last.hosts)


def _was_partial(thread: Thread) -> bool:
    """Upkeep has no say in whether the pull request closes its issue."""
    return any(each.submission.partial for each in thread.published[-1:])


def _limits(thread: Thread, upkeep: Upkeep | None) -> list[str]:
    """What the verdict on such a commit does not show."""
    if upkeep and upkeep.duty == "ci" and not thread.merging:
        return [
            f"This commit is meant to mend {listing(list(upkeep.jobs))} in CI, and only CI can show that it does. "
            "It needed no failing test of its own: the verdict is on the whole branch."
        ]
    return []
