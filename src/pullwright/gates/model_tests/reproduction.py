"""Runs a model's test on the head and on the base, for the reviewer and the challenge. Only this gives it weight."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from pullwright.core.repository.change import Change
from pullwright.core.repository.config import Check
from pullwright.core.text.plain import clip
from pullwright.core.threads.events import Emit
from pullwright.core.verdicts.reviews import Claim, Finding, Shown, Trial
from pullwright.ecosystems import of_source
from pullwright.ecosystems.base import Selection
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.checks.runner import Runner
from pullwright.repo.environments.environments import Environments
from pullwright.repo.profile.profile import Profile

LOG_LENGTH = 1500
BASE = "the base"
READS_SOURCE = "looks at the source or its history, which shows only that they changed"
_NAME = "a finding's test"
_ABSENT = re.compile(
    r"ModuleNotFoundError|ImportError|NameError|module \S+ has no attribute|object has no attribute|unexpected keyword"
    r"|can't open file|No such file|not found|Cannot find (?:module|package)|is not (?:a function|defined)"
    r"|does not provide an export|undefined: |cannot find \w+|unresolved import|no method named|unrecognized arguments"
)
_ABSENT_NAME = re.compile(
    r"(?:No module named|cannot import name|(?<!'NoneType' object )has no attribute|unexpected keyword argument"
    r"|NameError: name|export named|undefined (?:method|function)|uninitialized constant) \W?(?:\w+::)*([\w.]+)"
    r"|\b(\w{1,100})\)? is not (?:a function|a constructor|defined)"
)
_HISTORY = re.compile(
    r"\bgit\b[^\n;&|]{0,60}\b(?:diff|log|show|grep|blame|rev-parse|rev-list|describe|cat-file|merge-base|ls-\w+)\b"
    r"|\.git/|getsource|__code__"
)
_TEXT_TOOLS = r"[ef]?grep|rg|cat|sed|awk|head|tail|diff|cmp|wc|ls|stat|find|test|\w+sum"
_READS = rf"(?:(?:^|[;&|(!])[ \t]*(?:(?:{_TEXT_TOOLS})\s|\[)|\b(?:open|Path|[rR]eadFile\w*|read_to_string|exists\w*)\()"
_RUNS_NOTHING = re.compile(
    rf"[\s!({{]*(?:(?:if|then|else) [\s!]*)?(?:(?:{_TEXT_TOOLS}|echo|exit|true|false|cd|fi)\b|\[|$)"
)


def why_unfit(claim: Claim, change: Change, base: frozenset[str]) -> str:
    """Rejects, among others, a command that only greps for the change: it would "reproduce" any finding."""
    if claim.test_path and (why := why_not_a_new_file(claim.test_path, (*base, *change.paths))):
        return f"its test {why}"
    commands = re.split(r"[\n;&|]+", re.sub(r"""'[^']*'|"[^"$`]*\"""", "''", claim.command))
    runs_nothing = all(map(_RUNS_NOTHING.match, commands)) and not re.search(r"\$\(|`", claim.command)
    if runs_nothing or reads_source(f"{claim.command}\n{claim.test}", change.paths):
        return f"its command {READS_SOURCE}"
    return ""


def why_not_a_new_file(path: str, taken: Iterable[str]) -> str:
    parts = path.split("/")
    if posixpath.normpath(path) != path or {"", ".", "..", ".git"} & set(map(str.lower, parts)):
        return "has no plain path inside the repository"
    folders = {"/".join(parts[:depth]) for depth in range(1, len(parts) + 1)}
    if any(each in folders or each.startswith(f"{path}/") for each in taken):
        return "would replace a file of the repository"
    return ""


def reads_source(text: str, paths: Iterable[str]) -> bool:
    """Whether a test or a command reads one of these files as text, or asks git."""
    code = (each for each in paths if of_source(each) or each.endswith(".swift"))
    sources = "|".join(re.escape(posixpath.basename(each)) for each in code)
    reads = sources and re.search(rf"(?m){_READS}(?:(?!\$\()[^\n;&|`]){{0,300}}(?<![\w.-])(?:{sources})\b", text)
    return bool(reads or _HISTORY.search(text))


def absent_names(log: str) -> set[str]:
    """What a failure says does not exist: modules, functions, attributes and arguments."""
    return {"".join(filter(None, found.groups())).rpartition(".")[2] for found in _ABSENT_NAME.finditer(log)}


def compare(head: Outcome, base: Outcome) -> tuple[Shown, str]:
    """What it shows that a command failed or timed out on the head, given its result on the base."""
    if head.exit_code is None:
        return "inconclusive", f"on the head, its command {head.error}{'; it passes on the base' * base.passed}"
    if base.passed and not base.found_no_tests:
        return "reproduced", "its command fails on the head, twice, and passes on the base"
    if _lacks_code(base) and not _lacks_code(head):
        return "new_code", "its command fails on the head, but the base lacks the code to compare with"
    if base.exit_code is None:
        return "inconclusive", f"its command fails on the head, but gave no result on the base ({base.error})"
    return "fails_on_base", "its command fails on the base too"


def _lacks_code(outcome: Outcome) -> bool:
    missing_program = not outcome.started and "not found" in outcome.error
    return missing_program or outcome.found_no_tests or bool(not outcome.passed and _ABSENT.search(outcome.log))


@dataclass(frozen=True)
class Experiment:
    """A model's test, and how to run it."""

    checks: dict[str, Check]  # The last one counts. Those before it make what it needs.
    files: Mapping[str, bytes | None]  # to lay on the commit, or to take out of it
    selection: Selection | None = None
    narrow: Callable[[Outcome], Outcome] = lambda outcome: outcome  # to what this test alone did
    title: str = ""  # for the thread's history


class Reproducer:
    """Each run has a fresh sandbox, so that neither a model nor another test can have touched it."""

    def __init__(self, name: str, environments: Environments, profile: Profile, emit: Emit, *, set_up: bool) -> None:
        """`set_up` is whether the head needs set-up to run again."""
        self._name, self._environments, self._profile, self._emit = name, environments, profile, emit
        self._set_up = set_up

    async def reproduce(self, claim: Claim, change: Change, timeout: float) -> Trial:
        if not claim.command.strip():
            return Trial()
        if why := why_unfit(claim, change, (await self._environments.mirror.files(change.base)).paths):
            return Trial(shown="inconclusive", why=why)
        experiment = _of(claim, timeout)
        head = await self.run(experiment, change.commit, "the head", repeats="failure")
        shown: Shown = "inconclusive"
        if not head.started:
            why = f"on the head, {head.error}"
        elif head.found_no_tests:
            why = "its command finds no test on the head"
        elif head.passed:
            shown, why = "passes", f"its command {'passed in one of two runs' if head.flaky else 'passes'} on the head"
        else:
            shown, why = compare(head, await self.run(experiment, change.base, BASE))
        return Trial(shown=shown, why=why, log=clip(head.log, LOG_LENGTH))

    async def is_fixed(self, finding: Finding, head: str, timeout: float) -> bool | None:
        """None if the command can no longer tell, as when what it calls is gone."""
        outcome = await self.run(_of(finding, timeout), head, "the head", repeats="failure")
        gone = outcome.found_no_tests or (_lacks_code(outcome) and not _ABSENT.search(finding.trial.log))
        return None if outcome.exit_code is None or outcome.flaky or gone else outcome.passed

    async def run(
        self, experiment: Experiment, commit: str, label: str, *, repeats: Literal["failure", "pass"] | None = None
    ) -> Outcome:
        """If the result is of the kind that `repeats` names, it runs again, and is flaky if the two differ."""
        if experiment.files:
            commit = await self._environments.mirror.overlay(commit, experiment.files)
        *earlier, name = experiment.checks
        runner = Runner(self._name, self._environments, replace(self._profile, checks=experiment.checks), self._emit)
        set_up = self._profile.builds if label == BASE else self._set_up
        label = f"{label}, for {experiment.title}" if experiment.title else label
        async with runner.on(commit, label, set_up=set_up) as bench:
            for each in earlier:
                await bench.run(each)
            outcome = experiment.narrow(await bench.run(name, experiment.selection))
            if outcome.exit_code is None or outcome.found_no_tests:
                return outcome
            if repeats != ("pass" if outcome.passed else "failure"):
                return outcome
            again = experiment.narrow(await bench.run(name, experiment.selection))
        if outcome.passed:
            return outcome if again.passed else outcome.model_copy(update={"flaky": (name,)})
        if again.exit_code is None:
            return outcome.model_copy(update={"exit_code": None, "error": f"failed once, and then {again.error}"})
        return outcome.confirmed_by(again, name)


def _of(claim: Claim, timeout: float) -> Experiment:
    files = {claim.test_path: claim.test.encode()} if claim.test_path else {}
    return Experiment({_NAME: Check(run=claim.command, timeout=timeout)}, files)
