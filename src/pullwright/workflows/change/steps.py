"""The steps of the change workflow. Each reads the thread afresh and is safe to repeat."""

import asyncio
import contextlib
from collections.abc import Sequence

from pullwright.core.errors import Cancelled, ForgeError, GitError, PullwrightError
from pullwright.core.repository.config import Kind
from pullwright.core.text.plain import printable
from pullwright.core.threads.events import (
    Emit,
    Event,
    GatesFinished,
    Notice,
    StepStarted,
    TodosWritten,
)
from pullwright.core.threads.thread import NEEDS_PROOF, Candidate, Message, Result, Run, Submission, Thread
from pullwright.core.verdicts.challenge import Challenge, ChallengeTest
from pullwright.repo.mirrors.committer import Committer
from pullwright.repo.mirrors.mirror import digest
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.workflows.change.challenge.steps import Challenges
from pullwright.workflows.change.conversation import Conversation
from pullwright.workflows.change.judging import Judge
from pullwright.workflows.change.left_out import with_what_is_left_out
from pullwright.workflows.change.planning import propose, require_a_plan
from pullwright.workflows.change.records import Course, Detour, Ending, Feedback
from pullwright.workflows.change.tracking import track
from pullwright.workflows.following.base_branch import BaseBranch
from pullwright.workflows.following.branch import Branch
from pullwright.workflows.following.updates import Updates
from pullwright.workflows.preparing.agents import Agents
from pullwright.workflows.preparing.isolation import check_confined, environments_of, is_on_a_fork, renew_sandbox
from pullwright.workflows.publishing.approval import why_it_waits
from pullwright.workflows.publishing.as_asker import AsAsker
from pullwright.workflows.publishing.publisher import Publisher
from pullwright.workflows.publishing.readings import must_stay_private, watched
from pullwright.workflows.services import Services

LONGEST_PATCH = 12_000  # A longer one is left out of a reply, since part of a patch misleads.


class ChangeSteps:
    """Holds what is open during a run. After a crash it starts empty, and each step opens what it needs."""

    def __init__(self, services: Services, run: Run, thread: Thread, emit: Emit) -> None:
        self._services, self._run, self._emit, self._store = services, run, emit, services.store
        self._remote, self._mirror = services.forges.open(thread.repository), services.disk.mirror(thread.repository)
        self._environments = environments_of(services.disk, thread, emit)
        access = self._environments.forge if is_on_a_fork(thread) else self._remote.sandbox_access()
        self._tree = ThreadTree(thread.id, self._store, self._environments, watched(access, self._store, thread.id))
        self._branch = Branch(self._store, self._remote, self._mirror)
        self._agents = Agents(services, run, thread.repository, self._tree, self._emit_and_track)
        self._conversation = Conversation(services, run, self._tree, self._agents, emit)
        self._judge = Judge(services, run, self._environments, self._tree, self._agents, emit)
        self._challenges = Challenges(
            services.store, services.disk, services.secrets, self._environments, self._tree, self._agents, emit
        )
        self._base = BaseBranch(self._store, self._remote, self._mirror)
        self._updates = Updates(thread.id, self._store, self._mirror, self._base, self._tree, self._judge.profile)
        self.approved = run.request.approved

    async def aclose(self) -> None:
        try:
            await self._judge.aclose()
            await self._conversation.aclose()
        finally:
            await self._tree.aclose()

    async def prepare(self) -> Course:
        await self._emit(StepStarted(step="prepare"))
        thread = await self._branch.begin(await self._thread())
        if thread.adopted and (obstacle := self._run.request.obstacle) is not None:
            await self._store.update_thread(thread.id, adopted=thread.adopted.model_copy(update={"obstacle": obstacle}))
        await (await self._publisher()).settle(thread)
        if is_on_a_fork(thread):
            check_confined(self._services.settings)
        if not self.approved:
            await self._store.update_thread(self._run.thread, awaiting_approval=None)
            await renew_sandbox(self._services.disk, thread, self._tree, await self._judge.conventions())
            committer = Committer.of(self._services.settings)
            if committer.key:  # Better to learn that it fails before a model is paid.
                tree = await self._mirror.tree(thread.parent)
                await self._mirror.commit(tree, thread.parent, by=self._run.request.author, committer=committer)
            loading = asyncio.create_task(self._agents.load("plan" if thread.planning else "code"))
            try:
                await self._leave_an_ended_branch()
                await require_a_plan(
                    self._services.settings, self._services.store, self._run.thread, await self._judge.conventions()
                )
                await self._tree.open(await self._judge.profile())
                await loading
            finally:
                loading.cancel()
                await asyncio.gather(loading, return_exceptions=True)
            if self._tree.setup_failure:
                await self._emit(Notice(text=f"Set-up failed:\n{self._tree.setup_failure}"))
            elif trouble := (await self._judge.profile()).trouble:
                await self._emit(Notice(text=trouble))
        await track(self._services.store, self._services.forges, thread.id)
        settings = self._services.settings
        unheard = await self._store.messages(thread.id, undelivered=True)
        return Course(
            repairs=settings.repair_rounds,
            challenges=settings.self_review_rounds if settings.self_review == "on" else None,
            plans=(await self._thread()).planning and not self.approved,
            merges=not self.approved and any(each.upkeep and each.upkeep.duty == "merge" for each in unheard),
        )

    async def catch_up(self) -> Feedback | None:
        """Follow what people have done meanwhile, to the pull request, to the branch and to the base."""
        was_merging = bool((await self._thread()).merging)
        with contextlib.suppress(GitError):  # A question can still be answered, and a push looks again.
            await self._base.look(await self._thread())
        if await self._leave_an_ended_branch():
            await require_a_plan(
                self._services.settings, self._services.store, self._run.thread, await self._judge.conventions()
            )
            await self._tree.open(await self._judge.profile())
            moved = Feedback(conflicts=tuple(self._tree.conflicts)) if self._tree.conflicts else None
        else:
            moved = await self._follow_the_branch()
        if was_merging and not ((thread := await self._thread()).merging or thread.brought):
            moved = Feedback(merge="dropped")
        if not (updated := await self._updates.after_a_forced_push()):
            return moved
        conflicts = tuple(dict.fromkeys((*updated.conflicts, *(moved.conflicts if moved else ()))))
        return updated.model_copy(update={"conflicts": conflicts})

    async def merge(self) -> Feedback | None:
        """Lay the branch's change on today's base. None if the branch has that already."""
        await self._emit(StepStarted(step="merge"))
        await self._base.look(await self._thread())
        return await self._updates.for_a_conflict()

    async def plan(self) -> Submission:
        await self._emit(StepStarted(step="plan"))
        said = await self._conversation.plan(await self._thread(), await self._judge.profile())
        text = said.plan or "\n\n".join(filter(None, [said.summary or said.title, said.notes]))
        return said if said.question else Submission(plan=text or "The agent gave no plan.")

    async def propose(self, text: str) -> Ending:
        await self.keep_work()  # The agent may have asked to plan after it had begun.
        return await propose(self._services, self._run, await self._judge.profile(), text, self._emit)

    async def implement(self, turn: int, feedback: Feedback | None, earlier: Submission | None) -> Submission:
        await self._emit(StepStarted(step="repair" if earlier and feedback else "implement"))
        await self._judge.start_on_the_base()
        # The conversation skips an id that it has. A run that starts over counts its turns from 1 again.
        texts = [feedback.text()] if feedback else []
        ours = [Message(id=f"{self._run.id}-{turn}-{digest(text)}", text=text) for text in texts]
        submission = await self._conversation.turn(await self._thread(), await self._judge.profile(), ours)
        if submission.question or submission.plan:
            return submission
        if submission.kind not in NEEDS_PROOF and (kind := await self._kind_to_keep(feedback, earlier)):
            return submission.model_copy(update={"kind": kind})
        if not submission.explicit and (earlier := earlier or (await self._thread()).described):
            # Its closing words answer our feedback or a person's question. They do not describe the change.
            return earlier.model_copy(update={"notes": f"{earlier.notes}\n\n{submission.summary}".strip()})
        return submission

    async def gates(self, submission: Submission) -> Candidate | Feedback | None:
        """None when no file has changed."""
        await self._judge.save()
        if updated := await self._updates.after_a_turn():
            if updated.conflicts:
                return updated
            await self._judge.save()
        candidate = await self._judge.candidate(submission)
        if not candidate and (await self._thread()).merging:  # The base has all of our change.
            await self._drop_work()
        return candidate

    async def challenge(self, candidate: Candidate, earlier: Challenge | None, *, is_new: bool) -> Candidate:
        if candidate in (thread := await self._thread()).published:
            return candidate
        return await self._challenges.challenge(thread, await self._judge.profile(), candidate, earlier, is_new=is_new)

    async def add_tests(self, tests: Sequence[ChallengeTest]) -> None:
        """A step of its own, so that a repair that starts over does not undo what the agent has done to them."""
        await self._challenges.add_to_the_work(await self._judge.profile(), tests)

    async def publish(self, candidate: Candidate) -> Ending | Detour:
        thread, verdict = await self._thread(), candidate.verdict
        ending = Ending(status="verified", submission=candidate.submission, verdict=verdict, review=candidate.review)
        if begun := candidate == thread.pushing:
            await (await self._publisher()).settle(thread)
            thread = await self._thread()
        if candidate not in thread.published:
            if not begun and candidate != self.approved and thread.planning:
                return "a plan is wanted"
            if not begun and candidate != self.approved and await self._store.messages(thread.id, undelivered=True):
                return "a message waits"
            if await self._branch.ended(thread) or await self._is_outdated(thread, candidate):
                return "the branch has moved"
        if not verdict.publishable:
            return ending.model_copy(
                update={"status": "failed", "reason": f"Nothing was published: {verdict.shortfall}"}
            )

        async def unpushed(reason: str, paths: Sequence[str] = (), **more: str) -> Ending:
            patch = printable(
                (await self._mirror.patch(thread.parent, candidate.commit, paths)).decode(errors="replace")
            )
            shown = self._services.secrets.redact_patch(patch) if len(patch) <= LONGEST_PATCH else ""
            return ending.model_copy(update={"status": "failed", "reason": reason, "patch": shown, **more})

        if thread.adopted and thread.adopted.obstacle:
            return await unpushed(f"Nothing was pushed, because {thread.adopted.obstacle}.")
        is_allowed = candidate == self.approved or candidate in thread.published
        if not is_allowed and (wait := await why_it_waits(self._services.disk, self._remote, thread, candidate)):
            await self._store.update_thread(
                thread.id, awaiting_approval=candidate, members_may_approve=wait.for_members
            )
            reason = (
                f"Nothing is pushed yet, because {wait.reason}. Read it with `pullwright show {thread.id} --diff`, "
                f"then run `pullwright approve {thread.id}`."
            )
            return await unpushed(reason, wait.paths, status="waiting", waits_for="approval")
        await self._emit(StepStarted(step="publish"))
        try:
            asker = AsAsker(self._services.store, self._services.forges, self._run, self._emit)
            if not await (await self._publisher()).publish(thread, candidate, asker, self._base_holds):
                return "the branch has moved"
        except ForgeError as error:
            if not (thread.adopted and thread.adopted.fork):
                raise
            return await unpushed(f"We cannot push to the fork {thread.adopted.fork}. {error}")
        return ending.model_copy(update={"pushed": True, "status": verdict.status, "reason": verdict.headline})

    async def keep_work(self) -> None:
        # If this fails, the sandbox still has the files, and the run must report what stopped it in the first place.
        with contextlib.suppress(PullwrightError):
            await self._tree.look()

    async def report(self, ending: Ending) -> None:
        with contextlib.suppress(PullwrightError):
            await self._tree.keeper.store_commits()
        notes = [*self._judge.left_out, *self._judge.notes]
        ending = with_what_is_left_out(ending, self._tree, notes, lost := (await self._thread()).lost)
        result = Result(
            thread=self._run.thread,
            status=ending.status,
            summary=ending.submission.question or ending.submission.summary if ending.submission else "",
            notes=ending.submission.notes if ending.submission else "",
            reason=ending.reason,
            verdict=ending.verdict,
            usage=await self._store.usage(self._run),
            waits_for=ending.waits_for,
            pushed=ending.pushed,
            patch=ending.patch,
            private=bool(await must_stay_private(self._services.store, self._services.forges, await self._thread())),
            plan=ending.plan,
            screenshots=len(await self._store.history(self._run.thread, types=["screenshot_taken"])),
            review=ending.review,
        )
        if not ending.plan:
            await track(self._services.store, self._services.forges, self._run.thread, result=result)
        # What CI has said during the run was left for now.
        waking = self._store.outcomes.waking(thread=self._run.thread)
        await self._store.change(self._run.thread, lambda ledger: ledger.finish(self._run, result), waking)
        if lost and (ending.verdict or ending.status != "waiting"):  # The report has named it.
            await self._store.update_thread(self._run.thread, lost=())

    async def _thread(self) -> Thread:
        return await self._store.thread(self._run.thread)

    async def _kind_to_keep(self, feedback: Feedback | None, earlier: Submission | None) -> Kind | None:
        """A new label is no way round the proof: not in a repair, after a challenge, or when a run starts over."""
        verdict = feedback.verdict if feedback else None
        if not earlier:
            judged = await self._store.latest_event(self._run.thread, "gates_finished", after="message_received")
            earlier, verdict = (
                (await self._thread()).described,
                judged.verdict if isinstance(judged, GatesFinished) else None,
            )
        named = earlier and (earlier.explicit or (feedback and feedback.challenge))
        return (
            earlier.kind
            if earlier and named and earlier.kind in NEEDS_PROOF and verdict and verdict.changes_code
            else None
        )

    async def _emit_and_track(self, event: Event) -> None:
        await self._emit(event)
        if isinstance(event, TodosWritten):
            await track(self._services.store, self._services.forges, self._run.thread)

    async def _publisher(self) -> Publisher:
        mirror, profile = self._branch.mirror_of(await self._thread()), await self._judge.conventions()
        return Publisher(self._store, self._remote, mirror, profile, self._services.settings.tag)

    async def _is_outdated(self, thread: Thread, candidate: Candidate) -> bool:
        """A run that starts over may find that the work has left the parent of the commit that was approved."""
        return (await self._mirror.parents(candidate.commit))[-1] != thread.parent

    async def _base_holds(self) -> bool:
        """Otherwise our push would bring back commits that someone has removed."""
        thread = await self._thread()
        if thread.adopted and not thread.merging:
            return True
        return not await self._base.is_rewritten(await self._base.look(thread))

    async def _leave_an_ended_branch(self) -> bool:
        if not (ended := await self._branch.ended(await self._thread())):
            return False
        fate = "merged" if ended.merged else "closed"
        await self._give_way(f"The pull request is {fate}")
        await self._branch.restart(await self._thread(), ended, self._tree, await self._judge.profile())
        await self._emit(
            Notice(text=f"{ended.pull_request} is {fate}. The work goes on from the base, on a new branch.")
        )
        return True

    async def _follow_the_branch(self) -> Feedback | None:
        """If someone has pushed to it, or reset it, our unpublished work goes on top of its new head."""
        thread = await self._thread()
        if not (head := await self._branch.head(thread)) or head == thread.head:
            return None
        await self._store.outcomes.changed_by_person(thread.pull_request or "")
        base = await self._branch.base_under(thread, head)
        withdrawn = await (await self._publisher()).correct(thread, base, head)
        thread = await self._give_way(f"Someone else has pushed to {thread.branch}")
        await self._emit(Notice(text=f"{thread.branch} has new commits. The work goes on top of them."))
        changes = {"base_commit": base, "adopted": await self._branch.adopted_at(thread, head)}
        conflicts = await self._tree.move_onto(head, await self._judge.profile(), **changes)
        return Feedback(conflicts=tuple(conflicts), withdrawn=tuple(each.submission.title for each in withdrawn))

    async def _give_way(self, why: str) -> Thread:
        """A person has taken the branch over. Work that nobody asked for ends here, and all other work is kept."""
        thread, messages = await self._thread(), await self._store.messages(self._run.thread)
        if (last := messages[-1]).upkeep:
            await self._drop_work()
            await self._store.mark_delivered([last.id])
            raise Cancelled(f"{why}, so the {'repair' if last.upkeep.duty == 'ci' else 'merge'} was dropped.")
        if not thread.merging:
            return thread
        unheard = await self._store.messages(thread.id, undelivered=True)
        if [each for each in messages if each.text and each not in unheard][-1].upkeep:
            await self._drop_work()
            await self._emit(Notice(text=f"{why}, so the unfinished merge was dropped."))
        else:
            await self._updates.unwind()
        return await self._thread()

    async def _drop_work(self) -> None:
        await self._conversation.aclose()
        await self._tree.forget()
        merge = (await self._thread()).merging
        before = {"parent": merge.head, "base_commit": merge.earlier_base} if merge else {}
        await self._store.update_thread(
            self._run.thread, work=None, described=None, merging=None, brought=None, **before
        )
