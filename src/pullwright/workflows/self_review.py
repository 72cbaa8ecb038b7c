"""Has a fresh context read a checked change, in a sandbox of its own. What it finds never touches the verdict."""

from pullwright.agent.prompts import render
from pullwright.core.challenge import Challenge, Finding
from pullwright.core.errors import BudgetSpent, LimitReached, ModelError
from pullwright.core.events import Emit
from pullwright.core.text import clip, one_line, printable
from pullwright.core.threads import Candidate, Message, Thread
from pullwright.repo.profile import Profile
from pullwright.repo.thread_tree import ThreadTree
from pullwright.workflows.agents import Agents
from pullwright.workflows.services import Services

LONGEST_DIFF = 60_000
MOST_FINDINGS = 10


class SelfReviewer:
    def __init__(self, services: Services, tree: ThreadTree, agents: Agents, emit: Emit) -> None:
        self._services, self._tree, self._agents, self._emit = services, tree, agents, emit

    async def review(
        self, name: str, thread: Thread, profile: Profile, candidate: Candidate, earlier: Challenge | None
    ) -> Challenge:
        """`name` is the conversation's, which goes on after a crash."""
        patch = await self._services.mirror(thread.repository).patch(thread.start, candidate.commit, binary=False)
        sent_back = earlier.earlier + len(earlier.findings) if earlier else 0
        async with (
            self._tree.copy(profile, candidate.commit, self._emit) as sandbox,
            self._agents.open("review", thread, profile, sandbox) as turn,
        ):
            text = render(
                "to_review",
                messages=await self._services.store.messages(thread.id),
                plan=candidate.plan,
                submission=candidate.submission,
                verdict=candidate.verdict,
                earlier=earlier.findings if earlier else (),
                workdir=sandbox.workdir,
                start=thread.start,
                parent=thread.parent,
                diff=clip(printable(patch.decode(errors="replace")), LONGEST_DIFF),
            )
            try:
                closing = await turn(name, [Message(id="change", text=text)])
            except BudgetSpent:
                raise
            except (ModelError, LimitReached) as error:  # The change has its evidence, and is not lost over this.
                return Challenge(earlier=sent_back, unfinished=str(error))
        if not closing.tool:
            return Challenge(earlier=sent_back, unfinished="The reviewer ended without a report.")
        reported = self._services.secrets.redact_all(closing.arguments["findings"])
        findings = [
            Finding(
                place=one_line(each["place"]),
                problem=one_line(each["problem"], 1000),
                evidence=clip(printable(each["evidence"]), 3000),
            )
            for each in reported
            if each["severity"] == "major" and each["problem"].strip()
        ]
        return Challenge(findings=tuple(findings[:MOST_FINDINGS]), earlier=sent_back)
