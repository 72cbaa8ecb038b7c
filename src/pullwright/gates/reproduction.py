"""Runs a finding's command on the head and on the base. Nothing else may call a finding reproduced."""

import posixpath
import re
from dataclasses import replace

from pullwright.core.change import Change
from pullwright.core.events import Emit
from pullwright.core.repo_config import Check
from pullwright.core.reviews import Claim, Finding, Shown, Trial
from pullwright.core.text import clip
from pullwright.gates.outcome import Outcome
from pullwright.gates.runner import Runner
from pullwright.repo.environments import Environments
from pullwright.repo.profile import Profile

LOG_LENGTH = 1500
_NAME = "a finding's test"
_ABSENT = re.compile(
    r"ModuleNotFoundError|ImportError|NameError|module \S+ has no attribute|object has no attribute|unexpected keyword"
    r"|can't open file|No such file|not found|Cannot find (?:module|package)|is not (?:a function|defined)"
    r"|does not provide an export|undefined: |cannot find \w+|unresolved import|no method named|unrecognized arguments"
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
_SOURCE = re.compile(r".*\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|h|cs|php|swift|sh)")


def why_unfit(claim: Claim, change: Change, base: frozenset[str]) -> str:
    """Any change fails a command that looks for it. This catches the plain ways to write one."""
    if path := claim.test_path:
        parts = path.split("/")
        if posixpath.normpath(path) != path or {"", ".", "..", ".git"} & set(map(str.lower, parts)):
            return "its test's path is not a plain one inside the repository"
        folders = {"/".join(parts[:depth]) for depth in range(1, len(parts) + 1)}
        if any(each in folders or each.startswith(f"{path}/") for each in (*base, *change.paths)):
            return "its test would replace a file of the repository"
    text = f"{claim.command}\n{claim.test}"
    sources = "|".join(re.escape(posixpath.basename(each)) for each in change.paths if _SOURCE.fullmatch(each))
    reads_source = sources and re.search(rf"(?m){_READS}(?:(?!\$\()[^\n;&|`]){{0,300}}(?<![\w.-])(?:{sources})\b", text)
    commands = re.split(r"[\n;&|]+", re.sub(r"""'[^']*'|"[^"$`]*\"""", "''", claim.command))
    runs_nothing = all(map(_RUNS_NOTHING.match, commands)) and not re.search(r"\$\(|`", claim.command)
    if reads_source or runs_nothing or _HISTORY.search(text):
        return "its command looks at the source or its history, which shows only that they changed"
    return ""


def compare(head: Outcome, base: Outcome) -> tuple[Shown, str]:
    """Of a command that has failed on the head, or timed out there."""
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
    return missing_program or outcome.found_no_tests or bool(outcome.exit_code and _ABSENT.search(outcome.log))


class Reproducer:
    """Each command has fresh sandboxes, so that neither the reviewer nor another command can have touched them."""

    def __init__(
        self, name: str, environments: Environments, profile: Profile, emit: Emit, *, set_up: bool, timeout: float
    ) -> None:
        """`set_up` is whether the head needs set-up to run again."""
        self._name, self._environments, self._profile, self._emit = name, environments, profile, emit
        self._set_up, self._timeout = set_up, timeout

    async def reproduce(self, claim: Claim, change: Change) -> Trial:
        if not claim.command.strip():
            return Trial()
        if why := why_unfit(claim, change, (await self._environments.mirror.files(change.base)).paths):
            return Trial(shown="inconclusive", why=why)
        head = await self._run(claim, change.commit, "the head", set_up=self._set_up)
        shown: Shown = "inconclusive"
        if not head.started:
            why = f"on the head, {head.error}"
        elif head.found_no_tests:
            why = "its command finds no test on the head"
        elif head.passed:
            shown, why = "passes", f"its command {'passed in one of two runs' if head.flaky else 'passes'} on the head"
        else:
            shown, why = compare(head, await self._run(claim, change.base, "the base", set_up=False))
        return Trial(shown=shown, why=why, log=clip(head.log, LOG_LENGTH))

    async def is_fixed(self, finding: Finding, head: str) -> bool | None:
        """None if the command can no longer tell, as when what it calls is gone."""
        outcome = await self._run(finding, head, "the head", set_up=self._set_up)
        gone = outcome.found_no_tests or (_lacks_code(outcome) and not _ABSENT.search(finding.trial.log))
        return None if outcome.exit_code is None or outcome.flaky or gone else outcome.passed

    async def _run(self, claim: Claim, commit: str, label: str, *, set_up: bool) -> Outcome:
        if claim.test_path:
            commit = await self._environments.mirror.overlay(commit, {claim.test_path: claim.test.encode()})
        profile = replace(self._profile, checks={_NAME: Check(run=claim.command, timeout=self._timeout)})
        async with Runner(self._name, self._environments, profile, self._emit).on(
            commit, label, set_up=set_up
        ) as bench:
            outcome = await bench.run(_NAME)
            if label == "the base" or outcome.passed or outcome.exit_code is None:
                return outcome
            if (again := await bench.run(_NAME)).exit_code is None:
                return outcome.model_copy(update={"exit_code": None, "error": f"failed once, and then {again.error}"})
            return outcome.confirmed_by(again, _NAME)
