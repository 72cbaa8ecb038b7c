"""Turns a commit into a task, if its tests fail before it and pass after it."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from pullwright.core.errors import GitError, PullwrightError
from pullwright.core.repository.config import FILE_NAME
from pullwright.core.text.plain import clip, printable
from pullwright.ecosystems import has_inline_tests
from pullwright.ecosystems.reports.report import leaf_of
from pullwright.evals.grading import Exam
from pullwright.evals.hidden_tests import configures_tests
from pullwright.evals.issues import LONGEST_TEXT
from pullwright.evals.source import Source
from pullwright.evals.suite import Tally, checks_with_tests, suite_on
from pullwright.evals.tasks import Task
from pullwright.gates.inspection.contents import changed_code
from pullwright.gates.proof.sides import Sides

LARGEST_CHANGE = 2000  # lines, added and removed, apart from the tests
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-(?:by|id)|git-svn-id):.*\n?|^\(cherry picked from .*\n?")
_MERGED = re.compile(
    r"\AMerge (?:pull request|branch(?:es)?|remote-tracking branch) .*"
    r"|^(?:# )?Conflicts:(?:\n#?\t.*)+|^See merge request .*",
    re.MULTILINE,
)

LinkedIssue = Callable[[str], Awaitable[str | None]]  # from a commit's message to the text of its issue


class PassedOver(PullwrightError):
    pass


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str  # the first; empty if it has none
    date: str
    message: str


async def history(source: Source, head: str, most: int) -> list[Commit]:
    """The latest first. A merge stands for all that it brought in."""
    options = ["--first-parent", "--no-show-signature", "--encoding=UTF-8", "-z", f"--max-count={most}"]
    log = await source.git.text(source.mirror.folder, "log", *options, "--format=%H%n%P%n%cI%n%B", head, "--")
    rows = (row.split("\n", 3) for row in log.split("\0") if row)
    found = [Commit(id, parents.partition(" ")[0], date, printable(text).strip()) for id, parents, date, text in rows]
    with contextlib.suppress(GitError):  # One request for all their files, instead of one for each commit.
        await source.mirror.partial.fill(*(each.id for each in found))
    return found


def instance_id(source: Source, commit: Commit) -> str:
    name = PurePosixPath(source.repository.key).name.removesuffix(".git")
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}-{commit.id[:10]}"


async def mine(source: Source, commit: Commit, config: str | None, linked_issue: LinkedIssue) -> Task:
    """Raises `PullwrightError` with the reason to pass the commit over."""
    exam = await Exam.of(source, await _split(source, commit, config))
    before = await _twice(exam, exam.hidden, unless=lambda tally: tally.all_pass)
    if before[-1].all_pass:
        raise PassedOver("Its tests pass before it." if len(before) == 1 else "Its tests fail only now and then.")
    after = await _twice(exam, await exam.with_tests(exam.truth.commit), unless=lambda tally: not tally.passed)

    passing = set.intersection(*(each.passed for each in after))
    # A test that is not there before may be the fix's own, as a doctest is, and no other fix would have it.
    own = tuple(f"{path}::" for path in exam.truth.paths if not has_inline_tests(path))
    mended = [
        test
        for test in sorted(passing)
        if all(
            test in each.failed or not (test in each.passed or each.saw_all or test.startswith(own)) for each in before
        )
    ]
    if not mended:
        raise PassedOver(f"No test that fails before it passes after it. {after[0].trouble}".strip())
    kept = sorted(passing.intersection(*(each.passed for each in before)))
    text = await linked_issue(f"{commit.message}\n\n{exam.task.problem_statement}") or exam.task.problem_statement
    update = {"problem_statement": text, "fail_to_pass": tuple(mended), "pass_to_pass": tuple(kept)}
    return exam.task.model_copy(update=update)


async def _split(source: Source, commit: Commit, config: str | None) -> Task:
    """All that can be told without running anything."""
    if not (base := commit.parent):
        raise PassedOver("It has no parent, as the first commit of a history or of a shallow clone.")
    profile, change = await source.profile(base, config), await source.mirror.change(base, commit.id)
    sides = Sides(change, profile.checks, profile.files)
    if not sides.tests:
        raise PassedOver("It changes no test.")
    settings = [file for file in change.files if configures_tests(file.path)]
    if not set(changed_code(sides)) - {file.path for file in settings}:
        raise PassedOver("It changes only tests, documents or comments.")
    if not checks_with_tests(profile):
        raise PassedOver(f"No check runs tests before it. Name a test command in {FILE_NAME} or with --config.")
    hidden = await source.overlay(base, sides.new_tests_on_old_code() | {file.path: file.new for file in settings})
    fixed = await source.overlay(commit.id, sides.old_tests_on_new_code() | {file.path: file.old for file in settings})
    size = (await source.mirror.change(base, fixed)).size
    if (lines := size.added + size.removed) > LARGEST_CHANGE:
        raise PassedOver(f"It changes over {LARGEST_CHANGE:,} lines besides its tests: {lines:,}.")
    if not (text := await _text(source, commit)):
        raise PassedOver("It has no message to make a task of.")
    return Task(
        instance_id=instance_id(source, commit),
        repo=source.repository.address,
        base_commit=base,
        problem_statement=text,
        patch=await source.diff(base, fixed),
        test_patch=await source.diff(base, hidden),
        config=config,
        exact_names=True,
        created_at=commit.date,
    )


async def _text(source: Source, commit: Commit) -> str:
    """A merge that has only git's own words is described by the commits that it brought in."""
    messages = [_TRAILER.sub("", _MERGED.sub("", commit.message)).strip()]
    if not messages[0]:
        options = ["--no-merges", "--reverse", "--no-show-signature", "--encoding=UTF-8", "-z", "--format=%B"]
        log = await source.git.text(source.mirror.folder, "log", *options, f"{commit.parent}..{commit.id}", "--")
        messages = [_TRAILER.sub("", _MERGED.sub("", printable(each))).strip() for each in log.split("\0")]
    return clip("\n\n".join(filter(None, messages)), LONGEST_TEXT)


def named_test(task: Task) -> str | None:
    """A hidden test that the task's text names. A test whose name is a plain word does not count."""
    words = set(re.findall(r"\w+", task.problem_statement))
    names = map(leaf_of, task.fail_to_pass)
    return next((name for name in names if name in words and re.match(r"[Tt]est[_A-Z]", name)), None)


async def _twice(exam: Exam, commit: str, unless: Callable[[Tally], bool]) -> list[Tally]:
    """A test counts only if it fares the same both times."""
    async with suite_on(exam.source, exam.profile, commit) as run:
        first = await run()
        return [first] if unless(first) else [first, await run()]
