"""What the service says, as Markdown. The verdict and the evidence are ours; the model's words stand in quotes."""

import re

from pullwright.channels.registry import CHANNELS
from pullwright.core.access.hosts import how_to_allow
from pullwright.core.text.markdown import block, code, plain, quoted
from pullwright.core.text.plain import count, without_upstream
from pullwright.core.threads.thread import Result, Run, Thread, Usage
from pullwright.core.verdicts.evidence import Verdict
from pullwright.core.verdicts.headline import AGENTS_NOTES, mutants
from pullwright.forges.registry import forge_title
from pullwright.workflows.reports.pull_request import challenge
from pullwright.workflows.reports.verdict import lead, status_line, validation

LONGEST_SUMMARY = 20_000
WHICH_REPOSITORY = "Which repository is this for? Reply here with its name, as in `owner/name`."
NOTHING_RUNS = "Nothing is running here."
NO_UPKEEP = "Failing CI and conflicts are left alone until a follow-up."
NOT_WATCHING = f"{NOTHING_RUNS} {NO_UPKEEP}"
WHO_DECIDES = "Only someone who may write to the repository can decide."
STOPPING = "Stopping. The work is kept."
STOPPING_REVIEW = "Stopping the review."
_DOING = {
    "prepare": "Preparing the sandbox",
    "configure": "Working out how to run the tests",
    "plan": "Planning",
    "merge": "Merging the base",
    "implement": "Working",
    "challenge": "Trying to break its own change",
    "gates": "Running the checks",
    "repair": "Mending what was found",
    "publish": "Publishing",
    "review": "Reading the change",
    "reproduce": "Trying a finding",
    "post": "Posting the review",
}


def ours(text: str) -> str:
    """An error of ours, which may quote names that others chose."""
    return plain(without_upstream(text), 1500)


def status(thread: Thread, run: Run, step: str | None, usage: Usage, tag: str) -> str:
    where = f"{_repository(thread)}, thread {code(thread.id)}"
    if run.result:
        return f"Run ended in {where}."
    if not step:
        return f"⏳ Queued in {where}."
    spent = f" {_cost(usage).capitalize()} so far." if usage.calls else ""
    return f"⏳ {_DOING.get(step, 'Working')} in {where}.{spent} Say {code(f'{tag} stop')} to stop."


def final(thread: Thread, result: Result, unread: str, tag: str, *, evidence: bool, channel: str = "") -> str:
    """What matters most comes first, since a notification shows only the start."""
    tokens = count(result.usage.input_tokens + result.usage.output_tokens, "token")
    link = f"<{result.pull_request}>" if result.pull_request else ""
    if result.pushed and result.commit and (thread.adopted or not link):
        link = f"Pushed {code(result.commit[:10])} to {code(result.branch or '')}. {link}"
    verdict = result.verdict
    waiting = thread.awaiting_approval if result.private and verdict and result.waits_for == "approval" else None
    title = waiting.submission.title if waiting else ""
    accept = f"with write permission, say {code(f'{tag} approve')} here." if result.status == "checked" else ""
    paragraphs = [
        f"{_headline(result, tag)} {link}".strip(),
        _how_to_approve(thread) if result.waits_for == "approval" and takes_a_link(thread, channel) else "",
        lead(verdict, accept, folds=evidence) if verdict else "",
        *(_the_rest(verdict, result, folds=evidence) if verdict else ()),
        challenge(result.review, folds=evidence),
        how_to_allow(result.refused, tag),
        f"{_cost(result.usage).capitalize()} · {tokens} · thread {code(thread.id)}",
        *(f"⚠️ {plain(part, 400)}" for part in unread.splitlines()),
        quoted(title, 300, source="The title that would be public"),
        quoted(result.summary, LONGEST_SUMMARY, tables=not verdict),
        quoted(result.notes, 3000, source=AGENTS_NOTES),
    ]
    if result.screenshots:
        paragraphs.append(f"The thread keeps {count(result.screenshots, 'screenshot')} of the agent's sandbox.")
    if result.private and channel == thread.repository.forge and not result.pushed:
        paragraphs.append(
            "This thread has read private material, so the agent's words and its change are not shown in public. "
            f"The dashboard has them, and so does {code(f'pullwright show {thread.id}')}."
        )
    elif result.patch:
        paragraphs.append(block(result.patch.removesuffix("\n"), "diff"))
    elif result.waits_for == "approval" or (thread.adopted and verdict and verdict.publishable and not result.settled):
        paragraphs.append(f"The change is too long to show. {code(f'pullwright show {thread.id} --diff')} prints it.")
    return "\n\n".join(filter(None, paragraphs))


def after_review(result: Result, tag: str) -> str:
    """Empty where the review, or the answer in a finding's thread, says it all."""
    if not result.reason:
        return ""
    again = "" if result.status == "answered" else f" Say {code(f'{tag} review')} to go on."
    footer = f"{_cost(result.usage).capitalize()} · thread {code(result.thread)}"
    return f"{status_line(result.status, result.reason)}{again}\n\n{footer}"


def short(result: Result, tag: str) -> str:
    link = f" <{result.pull_request}>" if result.pull_request else ""
    rest = f"The full reply was refused here. {code(f'pullwright show {result.thread}')} prints it."
    left_out = [plain(each, 300) for each in result.verdict.left_out[:3]] if result.verdict else []
    return "\n\n".join([f"{_headline(result, tag)}{link}", *left_out, f"{_cost(result.usage).capitalize()}. {rest}"])


def _headline(result: Result, tag: str) -> str:
    if result.waits_for == "answer":
        return f"**A question.** Answer here, with {code(tag)}."
    if result.waits_for == "plan":
        return (
            f"**Waiting for a decision on plan {result.plan}.** Say {code(f'{tag} approve')}, "
            f"{code(f'{tag} approve, but …')} or {code(f'{tag} reject')}. Anything else asks for changes."
        )
    if result.waits_for == "budget":
        return f"**Waiting:** {ours(result.reason)} Say {code(f'{tag} approve')} to go on."
    if result.waits_for == "approval":
        why = re.sub(r" Read it with `pullwright show .*", "", result.reason)
        return f"**Waiting for approval.** {ours(why)} Say {code(f'{tag} approve')} to push it."
    goes_on = result.status in ("failed", "cancelled", "waiting") and not result.patch
    return f"{status_line(result.status, result.reason)}{' A follow-up here continues.' if goes_on else ''}"


def takes_a_link(thread: Thread, channel: str) -> bool:
    """Whether a person in that channel needs a linked account to approve the push that waits."""
    return thread.repository.is_on_a_forge and channel in CHANNELS and not thread.members_may_approve


def _how_to_approve(thread: Thread) -> str:
    forge = forge_title(thread.repository)
    return f"Here that takes a linked {forge} account with write permission. {ways_to_approve(thread)}"


def ways_to_approve(thread: Thread) -> str:
    there = "on the pull request, " if thread.pull_request else ""
    return f"Anyone with that permission can approve {there}in the dashboard, or with `pullwright approve {thread.id}`."


def _the_rest(verdict: Verdict, result: Result, *, folds: bool) -> list[str]:
    """The evidence itself on someone else's pull request, whose body is not ours to write.

    Elsewhere, how the commit was made, such as what was merged or left out, and where the evidence is.
    """
    if folds and result.commit and result.pushed:
        base = "Here, the base is the pull request as it was before the agent's commits."
        return [base, validation(verdict, result.commit, result.notes)]
    where = f"{mutants(verdict)} {code(f'pullwright show {result.thread}')} has each check's result."
    return [*(plain(note, 600) for note in verdict.notes), where.strip()]


def _repository(thread: Thread) -> str:
    address = thread.repository.address
    return code(address if thread.repository.is_on_a_forge else address.rstrip("/").rpartition("/")[2])


def _cost(usage: Usage) -> str:
    if usage.cost_usd is None:
        return "cost unknown"
    return usage.marked(f"cost ${usage.cost_usd:.{3 if 0 < usage.cost_usd < 0.1 else 2}f}")
