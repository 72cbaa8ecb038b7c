"""Whether a check reached its end, so that its report is of all that it would run.

The hooks let most runners exit with 0 when tests fail, so whatever started them goes on, and a check that then exits
with 0 has reached its end. Of any other failure we must see, or read in its scripts, that nothing was to follow it.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pullwright.core.repository.files import Files
from pullwright.core.text.plain import one_line
from pullwright.gates.checks.chains import Link, opened
from pullwright.gates.checks.trace import Trace

# Where its results come from: our hooks, its own TAP or JUnit report, or a linter's output.
Source = Literal["hooks", "own", "findings"]
_FAILS_FAST = re.compile(r" (?:-x|--?(?:bail|fail-?fast|max-?fail|exitfirst|(?:stop|abort)-on-)\S*)(?![^ ])")


@dataclass(frozen=True)
class Ending:
    links: list[Link]  # empty if the command cannot be read
    files: Files
    trace: Trace
    exit_code: int
    source: Source
    names_failures: bool

    @property
    def doubt(self) -> str:
        """Why a part of the check may not have run. Empty if we know that none is missing."""
        if not self._codes:
            return "" if self._looks_finished else "we could not follow its command"
        if skipped := self._skipped():
            return f"it stopped before {_shown(skipped)}"
        failed = self._failed
        if self._looks_finished and not failed:
            return ""
        if not (self.exit_code or self.names_failures):
            return f"{_shown(failed[0])} failed, and the rest of the command hid that"
        if self.source != "findings" and failed and (other := self._other_runner(failed[0])):
            return f"we cannot tell whether both {_shown(failed[0])} and {_shown(other)} reported their tests"
        suspects = failed or [link for link in self._ran if not link.is_quiet and self.source != "hooks"]
        doubtful = next((link for link in suspects if not self._hides_nothing(link)), None)
        return f"we cannot tell what {_shown(doubtful)} would have run after its failure" if doubtful else ""

    @property
    def _looks_finished(self) -> bool:
        return not self.exit_code and (self.source == "hooks" or not self.names_failures)

    @cached_property
    def _codes(self) -> list[tuple[int, int]]:
        return self.trace.exit_codes(self.links, self.exit_code)

    @property
    def _ran(self) -> list[Link]:
        return [self.links[at] for at, _ in self._codes]

    def _matters(self, link: Link) -> bool:
        """A check that exits with 0 may ignore the failure of anything but tests."""
        return link.may_run_tests if self._looks_finished else not link.is_harmless

    @cached_property
    def _failed(self) -> list[Link]:
        """The failed commands, except those with a fallback, as in `a-tests || b-tests` and `tests || [ $? = 5 ]`."""
        ran, found = self._ran, []
        for link, (_, code), following in zip(ran, self._codes, [*ran[1:], None], strict=True):
            answers = following and following.is_fallback and following.branch != link.branch
            if answers and following and (following.may_run_tests or _asks_for_the_code(following)):
                continue
            # The command may make its own report, as in `if ./one-test; then echo ok ...`.
            if link.is_condition and self.source == "own" and self.names_failures:
                continue
            if code and (link.is_opaque or not link.is_quiet) and self._matters(link):
                found.append(link)
        return found

    def _skipped(self) -> Link | None:
        """The first command that a failure kept from running."""
        ran = {at for at, _ in self._codes}
        taken = {0, *(link.branch for link in self._ran)}
        failures = [at for at, code in self._codes if code and (self.exit_code or not self.links[at].is_quiet)]
        last = max(ran)
        for at in range(min(failures, default=len(self.links)), len(self.links)):
            link = self.links[at]
            was_due = link.branch in taken or (self.exit_code and at > last and not link.is_fallback)
            if at not in ran and was_due and self._matters(link):
                return link
        return None

    def _other_runner(self, failed: Link) -> Link | None:
        """A second runner that the report may have come from, while `failed` crashed without writing one."""
        if len(self._failed) > 1:
            return self._failed[1]
        others = (link for link in self._ran if link is not failed and link.may_run_tests)
        return next(others, None) if self.source == "hooks" else None

    def _hides_nothing(self, link: Link) -> bool:
        """Whether its failure cannot have skipped tests: only harmless commands follow the one that reported."""
        if link.is_opaque or (link.is_repeated and _may_leave_a_loop(self.links)):
            return False
        if (inner := opened(link, self.files)) is None:
            return False
        if self.source != "hooks":
            inner = inner[max((_first_of(words, inner) for words in self.trace.started), default=0) :]
        silent = [each.is_quiet if self.source == "findings" else each.only_prepares for each in inner]
        if all(silent):
            return self.source != "hooks"
        first, *rest = inner[silent.index(False) :]
        if (first.is_repeated and first is not link) or not all(each.is_harmless for each in rest):
            return False
        if self.source == "own" and _FAILS_FAST.search(f"{link.text} {first.text}"):
            return False
        # A program of the repository's own may start several runners, and stop between them.
        return self.source != "hooks" or first.is_thorough


def _asks_for_the_code(link: Link) -> bool:
    return link.invocation.program in ("[", "[[", "test") and "$?" in link.text


def _may_leave_a_loop(links: list[Link]) -> bool:
    several = sum(link.is_repeated and not link.is_harmless for link in links) > 1
    leaves = any(link.is_repeated and link.invocation.program in ("exit", "break", "return") for link in links)
    return several or leaves or any(link.invocation.program == "set" for link in links)


def _first_of(words: tuple[str, ...], links: list[Link]) -> int:
    return next((at for at, link in enumerate(links) if words in (link.words, *link.callers)), 0)


def _shown(link: Link) -> str:
    return f"`{one_line(link.text.replace('`', ''), 60)}`"
