"""The steps of the change workflow. Each reads the thread afresh and is safe to repeat."""

import asyncio
import contextlib
import importlib
from typing import TYPE_CHECKING

from pullwright.agent.prompts import render
from pullwright.core.errors import PullwrightError
from pullwright.core.events import Emit, GatesFinished, Notice, StepStarted
from pullwright.core.evidence import Verdict
from pullwright.core.record import Record
from pullwright.core.threads import NEEDS_PROOF, Candidate, Message, Result, Run, Status, Submission, Thread
from pullwright.gates.gates import Gates
from pullwright.gates.runner import Runner
from pullwright.gates.trials import Trials
from pullwright.repo import naming
from pullwright.repo.environments import Environments
from pullwright.repo.guarded import guarded
from pullwright.repo.profile import Profile, read_profile
from pullwright.repo.thread_tree import ThreadTree
from pullwright.workflows.publishing import Publisher
from pullwright.workflows.services import Services

if TYPE_CHECKING:
    from pullwright.agent.agent import Agent


class Feedback(Record):
    """What the agent must hear before its next turn: a verdict, or else that the branch has moved."""

    verdict: Verdict | None = None
    told: tuple[str, ...] = ()
    last: bool = False
    conflicts: tuple[str, ...] = ()

    def text(self) -> str:
        if not self.verdict:
            return render("moved", conflicts=self.conflicts)
        weakened = [each for each in self.verdict.weakened if each.test not in self.told]
        return render("repair", verdict=self.verdict, weakened=weakened, last=self.last)


class Ending(Record):
    status: Status
    reason: str = ""
    submission: Submission | None = None
    verdict: Verdict | None = None


class ChangeSteps:
    """Holds what is open during a run. After a crash it starts empty, and each step opens what it needs."""

    def __init__(self, services: Services, run: Run, thread: Thread, emit: Emit) -> None:
        self._services, self._run, self._emit, self._store = services, run, emit, services.store
        self._forge, self._mirror = services.forges.open(thread.repository), services.mirror(thread.repository)
        self._environments = Environments(
            services.sandboxes,
            services.locks,
            self._mirror,
            emit,
            machine=services.machine,
            timeout=services.settings.setup_timeout,
        )
        self._tree = ThreadTree(thread.id, self._store, self._environments, self._forge.sandbox_access())
        self._bases: dict[str, tuple[Profile, Gates]] = {}
        self._judged: dict[tuple[str, ...], tuple[str, Verdict]] = {}  # A repair may change nothing.
        self._agent: Agent | None = None
        self.approved = run.request.approved

    async def aclose(self) -> None:
        await self._tree.aclose()

    async def prepare(self) -> int:
        """Returns the number of repair rounds: a replay must not see a setting that has changed since."""
        await self._emit(StepStarted(step="prepare"))
        await (await self._publisher()).settle(await self._thread())
        if not self.approved:
            await self._store.update_thread(self._run.thread, awaiting_approval=None)
            loading = asyncio.create_task(asyncio.to_thread(self._load_models))
            try:
                await self._tree.open((await self._base())[0])
            finally:
                await loading
            if self._tree.setup_failure:
                await self._emit(Notice(text=f"Set-up failed:\n{self._tree.setup_failure}"))
        return self._services.settings.repair_rounds

    async def catch_up(self) -> Feedback | None:
        """If someone has pushed to our branch, put our work on top of theirs."""
        thread = await self._thread()
        heads = (await self._mirror.branches()).heads if thread.published and thread.branch else {}
        if not thread.branch or heads.get(thread.branch, thread.parent) == thread.parent:
            return None
        head, base = await self._mirror.fetch(thread.branch), None
        if thread.base_branch in heads:  # They may have merged the base in, or rebased onto it.
            base = await self._mirror.merge_base(head, await self._mirror.fetch(thread.base_branch))
        await self._emit(Notice(text=f"{thread.branch} has new commits. The work goes on top of them."))
        conflicts = await self._tree.move_onto(head, base or thread.base_commit, (await self._base())[0])
        return Feedback(conflicts=tuple(conflicts))

    async def implement(self, turn: int, feedback: Feedback | None, earlier: Submission | None) -> Submission:
        from pullwright.agent.turn import take_turn

        await self._emit(StepStarted(step="repair" if earlier else "implement"))
        inbox = await self._inbox()
        ours = [Message(id=f"{self._run.id}-{turn}", text=feedback.text())] if feedback else []
        submission = await take_turn(await self._open_agent(), self._run.thread, [*ours, *inbox])
        await self._store.mark_delivered([message.id for message in inbox])
        relabelled = earlier and earlier.explicit and earlier.kind in NEEDS_PROOF and submission.kind not in NEEDS_PROOF
        if earlier and relabelled and feedback and feedback.verdict and feedback.verdict.changes_code:
            return submission.model_copy(update={"kind": earlier.kind})  # A new label is no way round the proof.
        if not submission.explicit and (earlier := earlier or (await self._thread()).described):
            # Its closing words answer our feedback or a person's question. They do not describe the change.
            return earlier.model_copy(update={"notes": f"{earlier.notes}\n\n{submission.summary}".strip()})
        return submission

    async def gates(self, submission: Submission) -> Candidate | None:
        """Build the commit and judge it. None when no file has changed."""
        profile, gates = await self._base()
        await self._tree.open(profile)
        thread = await self._tree.save()
        tree = await self._mirror.tree(thread.work or thread.parent)
        if tree == await self._mirror.tree(thread.parent):
            return thread.published[-1] if thread.pull_request_outdated else None

        await self._emit(StepStarted(step="gates"))
        task = self._services.secrets.redact((await self._store.messages(thread.id))[-1].text)
        submission = submission.model_copy(update={"title": submission.title or task.partition("\n")[0]})
        submission = Submission.model_validate(self._services.secrets.redact_all(submission.model_dump()))
        paths = (await self._mirror.change(thread.parent, tree)).paths
        subject = naming.title(submission, profile.title_rules, profile.conventions.subject_length, paths)
        message = naming.commit_message(subject, submission, task, profile.conventions.commit_trailers)
        await self._store.update_thread(thread.id, described=submission)

        if (key := (thread.parent, tree, message, submission.kind)) not in self._judged:
            commit = await self._mirror.commit(tree, thread.parent, message, self._run.request.author)
            verdict = await gates.judge(commit, thread.parent, submission.kind, thread.published)
            self._judged[key] = commit, Verdict.model_validate(self._services.secrets.redact_all(verdict.model_dump()))
        commit, verdict = self._judged[key]
        await self._emit(GatesFinished(commit=commit, verdict=verdict))
        return Candidate(commit=commit, submission=submission, verdict=verdict)

    async def publish(self, candidate: Candidate) -> Ending | None:
        """None when the branch has moved, and nothing was pushed."""
        thread, verdict = await self._thread(), candidate.verdict
        ending = Ending(status="verified", submission=candidate.submission, verdict=verdict)
        if not verdict.publishable:
            return ending.model_copy(update={"status": "failed", "reason": f"Nothing was published: {_gaps(verdict)}"})
        if why := await self._needs_approval(thread, candidate):
            await self._store.update_thread(thread.id, awaiting_approval=candidate)
            reason = (
                f"Nothing is pushed yet, because {why}. Read it with `pullwright show {thread.id} --diff`, "
                f"then run `pullwright approve {thread.id}`."
            )
            return ending.model_copy(update={"status": "waiting", "reason": reason})
        await self._emit(StepStarted(step="publish"))
        if not await (await self._publisher()).publish(thread, candidate):
            return None
        if verdict.verified:
            return ending
        return ending.model_copy(update={"status": "unverified", "reason": f"Unverified: {_gaps(verdict)}"})

    async def keep_work(self) -> None:
        # If this fails, the sandbox still has the files, and the run must report what stopped it in the first place.
        with contextlib.suppress(PullwrightError):
            await self._tree.save()

    async def report(self, ending: Ending) -> None:
        thread = await self._thread()
        result = Result(
            thread=thread.id,
            status=ending.status,
            summary=ending.submission.summary if ending.submission else "",
            notes=ending.submission.notes if ending.submission else "",
            reason="No file changed." if ending.status == "answered" else ending.reason,
            branch=thread.branch if thread.published else None,
            commit=thread.published[-1].commit if thread.published else None,
            pull_request=thread.pull_request,
            verdict=ending.verdict,
            usage=await self._store.usage(self._run),
        )
        await self._store.finish_run(self._run, result)

    async def _thread(self) -> Thread:
        return await self._store.thread(self._run.thread)

    async def _base(self) -> tuple[Profile, Gates]:
        thread, services = await self._thread(), self._services
        if (commit := thread.base_commit) not in self._bases:
            profile = read_profile(
                commit, await self._mirror.files(commit), services.settings.conventions, thread.config
            )
            runner = Runner(f"gates-{thread.id}", self._environments, profile, self._emit)
            trials = Trials(profile, runner, self._environments, self._store, services.secrets)
            self._bases[commit] = profile, Gates(profile, trials, self._mirror, services.secrets)
        return self._bases[commit]

    async def _publisher(self) -> Publisher:
        return Publisher(self._store, self._forge, self._mirror, (await self._base())[0])

    async def _inbox(self) -> list[Message]:
        """People's messages that may not have reached the model. A thread's first one carries the briefing."""
        thread, profile = await self._thread(), (await self._base())[0]
        first = (await self._store.messages(thread.id))[0]
        briefing = render(
            "task",
            task=first.text,
            profile=profile,
            base=thread.base_branch,
            workdir=(await self._tree.open(profile)).sandbox.workdir,
            setup_failure=self._tree.setup_failure,
        )
        waiting = await self._store.messages(thread.id, undelivered=True)
        return [Message(id=first.id, text=briefing) if each.id == first.id else each for each in waiting]

    def _load_models(self) -> None:
        """The libraries take seconds to import, which set-up can hide."""
        importlib.import_module("pullwright.agent.turn")
        self._services.models(self._run.request.model)

    async def _open_agent(self) -> "Agent":
        # Imported here: a run that only publishes, or fails in preparation, should not wait for the model libraries.
        from pullwright.agent.agent import get_agent
        from pullwright.agent.meter import Meter

        services, profile = self._services, (await self._base())[0]
        self._agent = self._agent or get_agent(
            models=services.models(self._run.request.model),
            sandbox=(await self._tree.open(profile)).sandbox,
            egress=services.egress,
            checkpoints=await services.checkpoints(),
            settings=services.settings,
            meter=Meter(services.settings, await self._store.usage(self._run), self._emit),
            emit=self._emit,
            instructions=profile.instructions,
            github=bool(self._forge.sandbox_access()),
        )
        return self._agent

    async def _needs_approval(self, thread: Thread, candidate: Candidate) -> str | None:
        if not self._forge.starts_ci or candidate == self.approved or candidate in thread.published:
            return None
        if self._services.settings.push_approval == "always":
            return "the operator requires approval for every push"
        paths = guarded((await self._mirror.change(thread.parent, candidate.commit)).paths)
        return f"the change touches CI or code ownership ({', '.join(map(ascii, paths[:5]))})" if paths else None


def _gaps(verdict: Verdict) -> str:
    gaps = verdict.gaps
    return "; ".join(gaps[:5]) + (f"; and {len(gaps) - 5} more." if len(gaps) > 5 else ".")
