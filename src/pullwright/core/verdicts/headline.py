"""The lines with which a report opens. They are built here once, and each medium only draws them.

Every word is ours, except what stands between backticks and the one-word names of tests and files.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pullwright.core.text.plain import count, listing, named, one_line, printable
from pullwright.core.verdicts.evidence import UNTOUCHED, Expectation, Verdict

AGENTS_WORDS = "The agent's words, not checked"
AGENTS_NOTES = "The agent's notes, not checked"
CHALLENGERS_WORDS = "In part a model's words"
AUTHORS_REASON = "The author's reason, not checked"
MOST_POINTS = 3  # of one kind
MOST_DIFFERING_LINES = 12  # on each side of a changed expectation


class Line(NamedTuple):
    label: str
    text: str


def first_line(status: str, reason: str) -> Line:
    """As in ("Checked,", "and a person must judge it: …").

    The status is handed in, since a stored result keeps its own whatever today's rules make of its verdict.
    """
    word = "Stopped" if status == "cancelled" else status.capitalize()
    if reason.startswith((f"{word}:", f"{word},")):
        return Line(reason[: len(word) + 1], reason[len(word) + 1 :].strip())
    return Line(f"{word}{':' if reason else '.'}", reason)


def lead_lines(verdict: Verdict) -> list[Line]:
    """What follows the status: the proving test, what is not protected, and what to look at."""
    lines = [
        Line("Warning", verdict.warning),
        *(Line("Not included", sentence) for sentence in verdict.left_out),
        Line("Fails before", _proof(verdict)),
        Line("Protection", verdict.protection.summary if verdict.protection else ""),
        *(Line("Look at", point) for point in _to_look_at(verdict)),
    ]
    return [line for line in lines if line.text]


def mutants(verdict: Verdict) -> str:
    return verdict.protection.method if verdict.protection else ""


def standing(expectation: Expectation) -> str:
    return f"accepted by {one_line(expectation.accepted_by, 80)}" if expectation.accepted_by else "not accepted yet"


def difference(old: str, new: str) -> list[str]:
    """The lines that differ, each behind its sign."""
    shown = []
    for sign, text in (("-", old), ("+", new)):
        lines = printable(text).splitlines()
        shown += [f"{sign} {line[:300]}{'…' * (len(line) > 300)}" for line in lines[:MOST_DIFFERING_LINES]]
        if len(lines) > MOST_DIFFERING_LINES:
            shown.append(f"… and {count(len(lines) - MOST_DIFFERING_LINES, 'more line')}")
    return shown


def _proof(verdict: Verdict) -> str:
    if verdict.fails_before:
        return listing([named(test, 200) for test in verdict.proving_tests])
    if not verdict.needs_proof:
        return "not needed; this shows only that nothing broke"
    return "not tried" if verdict.stopped_early or not verdict.publishable else "no test"


def _to_look_at(verdict: Verdict) -> Iterator[str]:
    """What the first line leaves out, and a reviewer should not miss."""
    missed = [each for each in verdict.protection.unprotected if each.missed] if verdict.protection else []
    for place in missed[:MOST_POINTS]:
        yield f"{named(place.label)}, where no test noticed when {one_line(place.missed, 300)}"
    if verdict.gaps and verdict.special_cases:  # Without a gap, the first line names them.
        places = listing([named(each) for each in verdict.special_cases])
        yield f"{places}, where the code compares against its new test's own inputs"
    if failing := [named(each.name) for each in verdict.checks if each.status == "already_failing"]:
        yield f"what already fails on the base, in {listing(failing)}"
    if not verdict.gaps:
        yield from _not_tried(verdict)
    if flaky := [named(test) for each in verdict.checks for test in each.flaky]:
        yield f"{listing(flaky)} failed in one of two runs"


def _not_tried(verdict: Verdict) -> Iterator[str]:
    left_out = [each for each in verdict.checks if each.status == "not_run" and each.detail != UNTOUCHED]
    for check in left_out[:MOST_POINTS]:
        yield f"the check {named(check.name)}, which did not run{check.detail and ': '}{one_line(check.detail)}"
    if rest := [named(each.name) for each in left_out[MOST_POINTS:]]:
        yield f"{listing(rest, 20)}, which did not run either"
    if verdict.missed_pins:
        yield f"{listing(list(verdict.missed_pins))}, which the repository asks for and which is left to CI"
