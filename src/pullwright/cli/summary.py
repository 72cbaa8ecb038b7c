"""A run's closing summary: what happened, the evidence, and what to do next."""

import shlex
import textwrap
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from pullwright.cli.findings import print_review
from pullwright.cli.progress import spending
from pullwright.core.evidence import Verdict
from pullwright.core.repo_config import FILE_NAME
from pullwright.core.text import count, duration, listing, one_line, printable
from pullwright.core.threads import Result, Thread

_COLOURS = {"verified": "green", "answered": "green", "unverified": "yellow", "waiting": "yellow"}


def print_summary(result: Result, thread: Thread, seconds: float) -> None:
    if result.report:
        return print_review(result, result.report, seconds)
    rows = [*(_evidence(result.verdict) if result.verdict else ()), *_places(result, thread)]
    rows.append(("Used", f"{spending(result.usage)}, {duration(seconds)}"))
    kept = "Work kept" if result.status in ("failed", "cancelled") else "Follow up"
    if result.waits_for == "plan":
        rows.append(("Approve", f'pullwright approve {thread.id} --plan {result.plan}   (add --edit, or --but "…")'))
        rows.append(("Reject", f"pullwright cancel {thread.id}"))
        kept = "Revise"
    elif result.waits_for == "budget":
        rows.append(("Go on", f"pullwright approve {thread.id}"))
    rows.append((kept, f'pullwright run "…" --thread {thread.id}'))
    return _print(result, rows)


def print_verification(result: Result, change: str, seconds: float) -> None:
    """For `verify`, which has no thread, no branch and no model."""
    rows = [("Change", change), *(_evidence(result.verdict) if result.verdict else ())]
    if result.pull_request:
        rows.append(("Pull request", result.pull_request))
    _print(result, [*rows, ("Took", duration(seconds))])


def colour_of(status: str) -> str:
    return _COLOURS.get(status, "red")


def _print(result: Result, rows: list[tuple[str, str]]) -> None:
    console = Console(soft_wrap=True, highlight=False)
    reason = result.reason.removeprefix("Unverified: ")
    status = result.status.capitalize(), f"bold {colour_of(result.status)}"
    console.print(Text.assemble("\n", status, f": {reason}" if reason else ""))
    if result.verdict and result.verdict.warning:
        console.print(Text(f"Warning: {result.verdict.warning}", "yellow"))
    if result.summary:  # Quoted, so that the model's account cannot pass for ours.
        console.print(Text("\n" + textwrap.indent(result.summary, "  │ ", lambda _: True)))
    console.print()
    for label, value in rows:
        console.print(Text.assemble((f"  {label:<14}", "bold"), value.replace("\n", "\n" + " " * 16)))


def _evidence(verdict: Verdict) -> Iterator[tuple[str, str]]:
    size = verdict.size
    yield "Diff", f"{count(size.files, 'file')}, +{size.added:,} -{size.removed:,}"
    if verdict.source:
        yield "Checks from", one_line(verdict.source, 300)
    if verdict.configuration:
        yield "To keep it", f"commit this as {FILE_NAME}:\n{printable(verdict.configuration).strip()}"
    for check in verdict.checks:
        detail = f" ({check.detail})" if check.detail else ""
        yield "Check", f"{one_line(check.name)}: {check.status.replace('_', ' ')}{detail}"
        if check.flaky:
            yield "Flaky", f"{listing(list(check.flaky))} failed in one of two runs"
    if verdict.fails_before:
        yield "Fails before", listing(list(verdict.proving_tests))
    elif verdict.needs_proof and (verdict.stopped_early or not verdict.publishable):
        yield "Fails before", "not tried"
    else:
        yield "Fails before", "no test" if verdict.needs_proof else "not needed; this shows only that nothing broke"
    if verdict.skipped_tests:
        yield "Skipped", f"{listing([one_line(each, 120) for each in verdict.skipped_tests])}: new, and not run here"
    yield from (("Environment", note) for note in verdict.environment)
    yield from (("Note", note) for note in verdict.notes)
    for each in verdict.weakened[:10]:
        versions = [
            textwrap.indent(text, sign, lambda _: True) for sign, text in (("- ", each.old), ("+ ", each.new)) if text
        ]
        yield "Weakened", "\n".join([f"{each.test} {each.how}", *versions])


def _places(result: Result, thread: Thread) -> Iterator[tuple[str, str]]:
    if review := result.review:
        yield review.title, "\n".join([review.summary, *review.lines])
    if result.verdict and result.verdict.weakened:
        yield "Reason given", result.notes or "none"
    elif result.notes:
        yield "Notes", result.notes
    if result.screenshots:
        yield "Screenshots", f"{result.screenshots}: pullwright show {thread.id} --screenshots FOLDER"
    if result.branch and result.commit:
        yield "Branch", f"{result.branch} at {result.commit[:10]}"
        if thread.repository.forge == "local":
            yield "Read it", f"git -C {shlex.quote(thread.repository.address)} show {result.branch}"
    if result.pull_request:
        yield "Pull request", result.pull_request
