"""A pull request's body. Only this file writes Validation, and the model's words cannot imitate or hide it."""

from collections.abc import Iterator, Sequence

from pullwright.core.challenge import Challenge
from pullwright.core.evidence import UNTOUCHED, Verdict
from pullwright.core.plans import Plan
from pullwright.core.repo_config import FILE_NAME, Section
from pullwright.core.text import count, listing
from pullwright.core.threads import Candidate
from pullwright.repo.naming import prose
from pullwright.workflows.markdown import block, code, inert, plain
from pullwright.workflows.template import filled

LONGEST_VALIDATION = 22_000  # With the limits on prose and templates, a body stays under GitHub's 65,536 characters.
MOST_TESTS = 20
_WORDS = {"passed": "passed", "failed": "**failed**", "already_failing": "already failing", "not_run": "not run"}


def pull_request_body(
    published: Sequence[Candidate], references: Sequence[str], sections: Sequence[Section], template: str = ""
) -> str:
    latest, verdict = published[-1], published[-1].verdict
    written = {
        "Summary": inert(prose("\n\n".join(each.submission.summary or each.submission.title for each in published))),
        "Validation": validation(verdict, latest.commit, latest.submission.notes),
        "Tests": _tests(verdict),
        "Notes": inert(prose("\n\n".join(each.submission.notes for each in published))) or "None.",
    }
    gaps = "; ".join(plain(gap, 300) for gap in verdict.gaps[:5]) + ("; and more." if len(verdict.gaps) > 5 else ".")
    opening = [] if verdict.verified else [f"**Unverified:** {gaps}"]
    opening += [f"**Warning:** {plain(verdict.warning, 600)}"] if verdict.warning else []
    if template:
        given = [section for each in published for section in each.submission.sections or ()]
        opening.append(filled(template, written["Summary"], given))
    own = [f"## {name}\n\n{written[name]}" for name in sections if not (template and name == "Summary")]
    return (
        "\n\n".join(filter(None, [*opening, *own, self_review(latest.review), _plan(latest.plan), *references])) + "\n"
    )


def self_review(review: Challenge | None) -> str:
    if not review:
        return ""
    lines = "".join(f"\n- {plain(each, 500)}" for each in review.lines[:10])
    return f"**{review.title}:** {plain(review.summary, 600)}{lines}"


def _plan(plan: Plan | None) -> str:
    if not plan or plan.state != "approved":
        return ""
    changes = f"\n\nWith these changes:\n\n{inert(prose(plan.changes), 1000)}" if plan.changes else ""
    text = f"Approved by {plain(plan.by, 80)}.\n\n{inert(prose(plan.text), 4000)}{changes}"
    return f"<details><summary>The plan</summary>\n\n{text}\n\n</details>"


def validation(verdict: Verdict, commit: str, reason: str) -> str:
    """`reason` is the model's, for any test that it weakened."""
    return "\n\n".join(_within(_validation(verdict, commit, reason), LONGEST_VALIDATION))


def _within(paragraphs: Iterator[str], room: int) -> Iterator[str]:
    for paragraph in paragraphs:
        if (room := room - len(paragraph)) < 0:
            yield "The rest does not fit here. It is in the thread's history."
            return
        yield paragraph


def _validation(verdict: Verdict, commit: str, reason: str) -> Iterator[str]:
    if verdict.checks:
        yield f"The base's checks ran on {commit} in a fresh sandbox."
        untouched = [each.name for each in verdict.checks if each.detail == UNTOUCHED]
        rows = (
            f"| {plain(each.name)} | {each.command and code(each.command)} | {_WORDS[each.status]}"
            f"{each.detail and ': '}{plain(each.detail)} |"
            for each in verdict.checks
            if each.name not in untouched
        )
        yield "\n".join(["| Check | Command | Result |", "|---|---|---|", *rows])
        if untouched:
            yield f"Not run, since none of their paths changed: {listing([plain(name) for name in untouched], 100)}."
    if verdict.fails_before:
        proving = listing([code(test) for test in verdict.proving_tests], 5)
        yield f"**Fails before:** {proving} failed without this change."
    elif verdict.stopped_early:
        yield "Since a check failed, the tests were not tried without this change."
    elif not verdict.needs_proof:
        yield "This kind of change needs no failing test. The checks show only that nothing broke."
    else:
        yield "**No test fails before**, so nothing shows that this change does what it says."
    if narrowed := [plain(each.name) for each in verdict.checks if each.narrowed]:
        yield f"Without the change, {listing(narrowed, 10)} ran only the tests that it adds or edits."
    yield from (plain(note, 600) for note in verdict.remarks)
    for check in verdict.checks:
        if check.flaky:
            yield f"**Flaky:** {listing([code(test) for test in check.flaky], 5)} failed in one of two runs."
    if not verdict.verified:
        yield "\n".join(["**Missing:**\n", *(f"- {plain(gap, 300)}" for gap in verdict.gaps[:30])])
    if verdict.weakened:
        reason = plain(reason, 1000) or "None was given."
        yield f"A person must judge the weakened tests. The author's reason, which was not checked:\n\n> {reason}"
    for each in verdict.weakened:
        versions = [f"{label}:\n\n{block(text)}" for label, text in (("Before", each.old), ("After", each.new)) if text]
        yield "\n\n".join([f"**Weakened:** {code(each.test)} {plain(each.how)}.", *versions])
    if verdict.configuration:
        offer = f"To keep or correct it, commit it as `{FILE_NAME}`.\n\n{block(verdict.configuration)}"
        yield f"<details><summary>The configuration</summary>\n\n{offer}\n\n</details>"
    for check in verdict.checks:
        if check.log:
            yield f"<details><summary>Output of {plain(check.name)}</summary>\n\n{block(check.log)}\n\n</details>"


def _tests(verdict: Verdict) -> str:
    lines = [f"- {code(path)}" for path in verdict.changed_tests[:MOST_TESTS]]
    if len(verdict.changed_tests) > MOST_TESTS:
        lines.append(f"- and {count(len(verdict.changed_tests) - MOST_TESTS, 'more file')}")
    return "\n".join(["Added or changed:", *lines]) if lines else "No test was added or changed."
