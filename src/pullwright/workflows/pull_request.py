"""A pull request's body. Only this file writes Validation, and the model's words cannot imitate or hide it."""

import re
from collections.abc import Iterator, Sequence

from pullwright.core.evidence import Verdict
from pullwright.core.repo_config import Section
from pullwright.core.text import clip, count, listing, one_line
from pullwright.core.threads import Candidate
from pullwright.repo.naming import prose

# Together these keep a body under GitHub's 65,536 characters.
LONGEST_PROSE = 9000
LONGEST_VALIDATION = 30_000
MOST_TESTS = 20
_WORDS = {"passed": "passed", "failed": "**failed**", "already_failing": "already failing", "not_run": "not run"}
_FENCE = re.compile(r"(`{3,})[\w+-]*\s*")


def pull_request_body(published: Sequence[Candidate], references: Sequence[str], sections: Sequence[Section]) -> str:
    latest, verdict = published[-1], published[-1].verdict
    written = {
        "Summary": inert("\n\n".join(each.submission.summary or each.submission.title for each in published)),
        "Validation": "\n\n".join(_within(_validation(latest), LONGEST_VALIDATION)),
        "Tests": _tests(verdict),
        "Notes": inert("\n\n".join(each.submission.notes for each in published)) or "None.",
    }
    gaps = "; ".join(_plain(gap, 300) for gap in verdict.gaps[:5]) + ("; and more." if len(verdict.gaps) > 5 else ".")
    opening = [] if verdict.verified else [f"**Unverified:** {gaps}"]
    return "\n\n".join([*opening, *(f"## {name}\n\n{written[name]}" for name in sections), *references]) + "\n"


def inert(text: str) -> str:
    """Markdown that pings nobody, loads nothing, opens no section, and leaves no block or comment open."""
    lines, fence = [], ""
    room = LONGEST_PROSE
    for line in clip(prose(text), LONGEST_PROSE).split("\n"):
        marker = _FENCE.fullmatch(line)
        if fence and re.fullmatch(rf" {{0,3}}{fence}`*\s*", line):
            fence = ""
        elif marker and not fence:
            fence = marker[1]
        elif not fence:
            line = _defused(line)
            line = re.sub(r"^([\s>]*)(?=(?:=+|-+)\s*$)", r"\1\\", line)  # These would make the line above a heading.
        if (room := room - len(line)) < -LONGEST_PROSE // 4:  # Escaping has made it grow.
            return inert(clip(text, min(len(text), LONGEST_PROSE) // 2))
        lines.append(line)
    return "\n".join([*lines, fence]).strip()


def _defused(line: str) -> str:
    line = re.sub(r"^[\s>*+\d.)#-]*(?<!\S)#+(?:\s+|$)|^[\s>]*>#+(?:\s+|$)", "", line)  # a heading, however nested
    # Odd parts are code spans, where nothing acts. Any other backtick is escaped, so that it cannot pair up later.
    parts = re.split(r"((?<![`\\])`[^`|]+`(?!`))", line)
    for index in range(0, len(parts), 2):
        text = re.sub(r"([\\`]|~(?=~))", r"\\\1", parts[index].replace("&", "&amp;").replace("<", "&lt;"))
        parts[index] = re.sub(r"(?<!\w)@(?=\w)", "@\u200b", text).replace("![", "!\\[")
    return "".join(parts)


def _plain(text: str, limit: int = 200) -> str:
    """Names of tests and files come from the change, so they are the model's words too."""
    return _defused(prose(one_line(text, limit)).replace("|", "¦"))


def _code(text: str) -> str:
    return f"`{prose(one_line(text)).replace('`', chr(39)).replace('|', '¦')}`"


def _block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _within(paragraphs: Iterator[str], room: int) -> Iterator[str]:
    for paragraph in paragraphs:
        if (room := room - len(paragraph)) < 0:
            yield "The rest does not fit here. It is in the thread's history."
            return
        yield paragraph


def _validation(candidate: Candidate) -> Iterator[str]:
    verdict = candidate.verdict
    if verdict.checks:
        yield f"The base's checks ran on {candidate.commit} in a fresh sandbox."
        rows = (
            f"| {_plain(each.name)} | {_code(each.command)} | {_WORDS[each.status]}"
            f"{each.detail and ': '}{_plain(each.detail)} |"
            for each in verdict.checks
        )
        yield "\n".join(["| Check | Command | Result |", "|---|---|---|", *rows])
    if verdict.fails_before:
        proving = listing([_code(test) for test in verdict.proving_tests], 5)
        yield f"**Fails before:** {proving} failed without this change."
    elif not verdict.needs_proof:
        yield "This kind of change needs no failing test. The checks show only that nothing broke."
    else:
        yield "**No test fails before**, so nothing shows that this change does what it says."
    for check in verdict.checks:
        if check.flaky:
            yield f"**Flaky:** {listing([_code(test) for test in check.flaky], 5)} failed in one of two runs."
    if not verdict.verified:
        yield "\n".join(["**Missing:**\n", *(f"- {_plain(gap, 300)}" for gap in verdict.gaps[:30])])
    if verdict.weakened:
        reason = _plain(candidate.submission.notes, 1000) or "None was given."
        yield f"A person must judge the weakened tests. The author's reason, which was not checked:\n\n> {reason}"
    for each in verdict.weakened:
        versions = [
            f"{label}:\n\n{_block(text)}" for label, text in (("Before", each.old), ("After", each.new)) if text
        ]
        yield "\n\n".join([f"**Weakened:** {_code(each.test)} {_plain(each.how)}.", *versions])
    for check in verdict.checks:
        if check.log:
            yield f"<details><summary>Output of {_plain(check.name)}</summary>\n\n{_block(check.log)}\n\n</details>"


def _tests(verdict: Verdict) -> str:
    lines = [f"- {_code(path)}" for path in verdict.changed_tests[:MOST_TESTS]]
    if len(verdict.changed_tests) > MOST_TESTS:
        lines.append(f"- and {count(len(verdict.changed_tests) - MOST_TESTS, 'more file')}")
    return "\n".join(["Added or changed:", *lines]) if lines else "No test was added or changed."
