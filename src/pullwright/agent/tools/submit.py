"""How the agent ends its turn: with its work, a question, a plan or, as a reviewer, its findings."""

from typing import Annotated, Literal

from langchain_core.tools import tool
from pydantic import Field
from typing_extensions import TypedDict

from pullwright.agent.tools.configuration import propose_configuration
from pullwright.agent.tools.review import answer_reply, finish_review
from pullwright.core.repo_config import Kind


@tool(return_direct=True)
async def submit(
    kind: Annotated[Kind, "What the change is. Anything that alters behaviour is a fix or a feature."],
    title: Annotated[str, "Imperative, at most 50 characters, with no type prefix."],
    summary: Annotated[
        str, "For a reviewer: what was wrong or missing, and why this change is right. No test results."
    ],
    notes: Annotated[str, "Assumptions, risks, what is left, and the reason for any test that you changed."] = "",
    scope: Annotated[str, "Only where titles take a scope."] = "",
    sections: Annotated[list[str] | None, 'Only for a pull request template. Each is "Heading: text".'] = None,
    partial: Annotated[bool, "True if an issue named in the task should stay open after this change."] = False,
) -> str:
    """Hand in your change, to be checked and published. Call it alone, as your last action."""
    return "Submitted."


@tool(return_direct=True)
async def ask(question: Annotated[str, Field(min_length=1)]) -> str:
    """Ask the person what only they can decide, and wait for the answer. Your files are kept. Call it alone."""
    return "Asked. The answer will follow."


@tool(return_direct=True)
async def propose_plan(plan: Annotated[str, Field(min_length=1, description="Markdown, under 600 words.")]) -> str:
    """Propose a plan, and wait for a person to decide. What you have changed in files is discarded. Call it alone."""
    return "Proposed. A person will decide."


class Finding(TypedDict):
    severity: Annotated[Literal["major", "minor"], Field(description="`major` if it must be mended before merging.")]
    place: Annotated[str, Field(description="path:line, or the claim or requirement.")]
    problem: str
    evidence: Annotated[str, Field(description="What you ran or read, and what it showed.")]


@tool(return_direct=True)
async def report_findings(findings: list[Finding]) -> str:
    """End your review. The list is empty if the change is sound. Call it alone."""
    return "Reported."


ENDINGS = {
    each.name: each
    for each in (submit, ask, propose_plan, report_findings, finish_review, answer_reply, propose_configuration)
}
