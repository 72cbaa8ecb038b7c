"""The reviewer's turns with the model, each in a sandbox that is thrown away."""

from collections.abc import Callable, Sequence
from typing import Any

from pullwright.agent.prompts import render
from pullwright.core.errors import ModelError
from pullwright.core.text.plain import clip, printable
from pullwright.core.threads.thread import Message, Run, Thread
from pullwright.core.verdicts.evidence import Verdict
from pullwright.core.verdicts.reviews import Finding
from pullwright.repo.mirrors.mirror import digest
from pullwright.workflows.preparing.agents import Agents
from pullwright.workflows.review.environment import Bench
from pullwright.workflows.review.records import Answer, Heard, Reading, Scope
from pullwright.workflows.review.sifting import tidied
from pullwright.workflows.review.style import styles

MOST_EARLIER = 60
MOST_COMMITS = 50
LONGEST_COMMITS = 12_000


class Reader:
    def __init__(self, bench: Bench, run: Run, thread: Thread) -> None:
        self._bench, self._services, self._thread = bench, bench.services, thread
        self._agents = Agents(bench.services, run, thread.repository, bench.tree, bench.emit)

    async def read(self, scope: Scope, heard: Heard, verdict: Verdict, part: int) -> Reading:
        """The conversation is named after what it reads, so a run that follows a spent budget goes on with it."""
        diff, thread = scope.parts[part].diff, self._thread
        earlier = [each for each in await self._services.store.findings.of(thread.id) if each.state != "fixed"]
        values = {"scope": scope, "verdict": verdict, "description": heard.description, "diff": diff}
        values |= {"styles": await styles(self._services.disk, thread.repository, scope.base)}
        values |= {"earlier": earlier[-MOST_EARLIER:], "number": part + 1, "total": len(scope.parts)}
        commits = await self._services.disk.mirror(thread.repository).messages(scope.start, scope.head, MOST_COMMITS)
        values |= {"commits": clip(self._services.secrets.redact(printable("\n\n".join(commits))), LONGEST_COMMITS)}

        def brief(workdir: str, failure: str | None) -> str:
            return render("review_part", workdir=workdir, setup_failure=failure, **values)

        name = digest(scope.head, diff, [each.id for each in heard.wishes])
        wishes = [each.model_copy(update={"context": ""}) for each in heard.wishes]
        arguments, workdir = await self._turn(name, "finish_review", brief, wishes)
        reading = Reading.model_validate(arguments)
        return reading.model_copy(update={"findings": tuple(tidied(each, workdir) for each in reading.findings)})

    async def answer(self, finding: Finding, message: Message) -> Answer:
        def brief(workdir: str, _: str | None) -> str:
            return render("review_reply", finding=finding, workdir=workdir)

        return Answer.model_validate((await self._turn(finding.id, "answer_reply", brief, [message]))[0])

    async def _turn(
        self, name: str, tool: str, brief: Callable[[str, str | None], str], messages: Sequence[Message]
    ) -> tuple[dict[str, Any], str]:
        """The arguments of the tool that ended it, and the sandbox's folder."""
        await self._agents.load("review")
        from pullwright.agent.kit import Extension
        from pullwright.agent.tools.submit import ENDINGS

        bench, name = self._bench, f"{self._thread.id}-{name}"
        async with (
            bench.sandbox() as (sandbox, failure),
            self._agents.open("review", self._thread, bench.profile, sandbox, None, Extension([ENDINGS[tool]])) as turn,
        ):
            closing = await turn(name, [Message(id="brief", text=brief(sandbox.workdir, failure)), *messages])
            if not closing.tool:
                nudge = Message(id=f"unfinished-{len(closing.held)}", text=render("review_unfinished", tool=tool))
                closing = await turn(name, [nudge])
        if not closing.tool:  # Silence must not pass for a review that found nothing.
            raise ModelError(f"The model ended twice without calling {tool}. Try another PULLWRIGHT_REVIEW_MODEL.")
        return self._services.secrets.redact_all(closing.arguments), sandbox.workdir
