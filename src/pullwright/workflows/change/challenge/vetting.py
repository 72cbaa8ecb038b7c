"""Reads what the challenger hands in, and refuses at once what could never count."""

from collections.abc import Sequence
from dataclasses import dataclass

from pullwright.core.text.plain import clip, one_line, printable
from pullwright.core.threads.plans import Plan
from pullwright.core.threads.thread import Message
from pullwright.core.verdicts.challenge import ChallengeTest, Finding
from pullwright.core.verdicts.challenge_report import Edit, HandIn, NewTest
from pullwright.gates.model_tests.challenge_rules import why_refused
from pullwright.gates.model_tests.reproduction import why_not_a_new_file
from pullwright.gates.proof.sides import is_test_path
from pullwright.repo.mirrors.mirror import Mirror, digest

MOST_TESTS = 4  # files, in one turn
MOST_FINDINGS = 10


@dataclass(frozen=True)
class Task:
    """What people have asked for."""

    messages: Sequence[Message]
    plan: Plan | None

    @property
    def id(self) -> str:
        return digest([each.id for each in self.messages], self.plan and (self.plan.text, self.plan.changes))

    @property
    def text(self) -> str:
        plan = [self.plan.text, self.plan.changes] if self.plan else []
        return "\n".join([*(part for each in self.messages for part in (each.context, each.text)), *plan])


@dataclass(frozen=True)
class Vetting:
    """For one turn. Its refusals reach the model, so in the first turn it is given only the base."""

    mirror: Mirror
    task: Task
    commit: str
    taken: frozenset[str]  # the commit's paths
    changed: Sequence[str] = ()
    earlier: Sequence[ChallengeTest] = ()

    async def objections(self, given: HandIn) -> list[str]:
        found = [f"{test.path} {why}." for test in map(as_test, given.tests) if (why := self.why_refused(test))]
        if len(given.tests) > MOST_TESTS:
            found.append(f"There may be at most {MOST_TESTS} files.")
        if len({each.path for each in given.tests}) < len(given.tests):
            found.append("Two files have the same path.")
        known = {each.path for each in self.earlier}
        found += [f"{each.path} is not an earlier test of yours." for each in given.withdrawn if each.path not in known]
        handled = {each.path for each in given.tests} | {each.path for each in given.withdrawn}
        found += [
            f"{each.path} fails on both commits. Give a `fix` under which it passes, replace it or withdraw it."
            for each in self.earlier
            if each.state == "suspected" and each.path not in handled and not given.fix
        ]
        return [*found, *(await self.fixed(given.fix))[1]]

    def why_refused(self, test: ChallengeTest) -> str:
        proven = (each.path for each in self.earlier if each.found_in)  # Such a test is withdrawn, never rewritten.
        return why_refused(test, (*self.taken, *proven), self.changed, self.task.text)

    async def fixed(self, edits: Sequence[Edit]) -> tuple[dict[str, bytes], list[str]]:
        """The files as the edits leave them, and what is wrong with the edits."""
        contents = (await self.mirror.files(self.commit, [each.path for each in edits])).contents if edits else {}
        files, faults = dict[str, bytes](), list[str]()
        for edit in edits:
            content = files.get(edit.path, contents.get(edit.path, b""))
            old, new = (text.encode(errors="replace") for text in (edit.old, edit.new))
            if b"\r\n" in content:
                old, new = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new))
            if is_test_path(edit.path) or edit.path != one_line(edit.path):
                faults.append(f"The fix may change only code, and not {edit.path}.")
            elif not old and (why := why_not_a_new_file(edit.path, self.taken)):
                faults.append(f"The fix's new file {edit.path} {why}.")
            elif old and content.count(old) != 1:
                faults.append(f"The fix's `old` must occur exactly once in {edit.path}, as the change has it.")
            else:
                files[edit.path] = content.replace(old, new) if old else new
        return files, faults


def as_test(given: NewTest) -> ChallengeTest:
    return ChallengeTest(
        path=printable(given.path).removeprefix("./"),
        content=printable(given.content),
        claim=one_line(given.claim, 300),
        quote=one_line(given.quote, 2000).removesuffix("…"),
    )


def opinions(given: HandIn) -> tuple[Finding, ...]:
    major = [each for each in given.findings if each.severity == "major" and each.problem.strip()]
    return tuple(
        Finding(
            place=one_line(each.place),
            problem=one_line(each.problem, 1000),
            evidence=clip(printable(each.evidence), 3000),
        )
        for each in major[:MOST_FINDINGS]
    )
