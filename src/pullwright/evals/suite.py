"""Runs a repository's test checks on a commit with the gates' own runner, and says which tests passed."""

import contextlib
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pullwright.core.errors import PullwrightError
from pullwright.core.text.plain import one_line
from pullwright.core.threads.events import unheard
from pullwright.ecosystems.reports.report import function_of
from pullwright.evals.source import Source
from pullwright.gates.checks.commands import runs_tests
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.checks.runner import Runner
from pullwright.repo.profile.profile import Profile


class Unbuilt(PullwrightError):
    def __init__(self, what: str, log: str) -> None:
        super().__init__(f"The environment does not build: {what}: {one_line(log[-400:], 400)}")


@dataclass(frozen=True)
class Tally:
    outcomes: Mapping[str, Outcome]

    @cached_property
    def failed(self) -> set[str]:
        """A check whose runner does not name every test stands for its tests, as `check:NAME`."""
        named = {test for each in self.outcomes.values() if each.tests for test in each.tests.failed}
        whole = {f"check:{name}" for name, each in self._unnamed.items() if not each.passed}
        return named | set(map(function_of, named)) | whole

    @cached_property
    def passed(self) -> set[str]:
        named = {test for each in self.outcomes.values() if each.tests for test in each.tests.passed}
        whole = {f"check:{name}" for name, each in self._unnamed.items() if each.passed and not each.found_no_tests}
        return (named | whole) - self.failed

    @property
    def all_pass(self) -> bool:
        return all(each.passed for each in self.outcomes.values())

    @property
    def saw_all(self) -> bool:
        """Whether every report is complete, so that an unlisted test does not exist."""
        return all(each.tests and each.tests.complete and not each.tests.broken for each in self.outcomes.values())

    @property
    def trouble(self) -> str:
        """Why a check gave no result."""
        return next((f"The check {name}: {each.error}." for name, each in self.outcomes.items() if each.error), "")

    def missing(self, wanted: Collection[str], *, exact: bool) -> list[str]:
        """The `wanted` tests that did not pass. Unless `exact`, SWE-bench's spelling of a name matches too."""
        if exact:
            return [name for name in wanted if name not in self.passed]
        others = _other_names(self.passed) - _other_names(self.failed - set(map(function_of, self.passed)))
        return [name for name in wanted if name not in self.passed and (name in self.failed or name not in others)]

    @property
    def _unnamed(self) -> dict[str, Outcome]:
        """The checks that may not name all their tests: those with no report, and those that fail."""
        return {name: each for name, each in self.outcomes.items() if not (each.passed and each.tests)}


def _other_names(tests: Iterable[str]) -> set[str]:
    """SWE-bench cuts pytest's names at a space, has unittest's as they are printed, and others without their file."""
    names = set()
    for test in tests:
        *suites, leaf = test.split("::")
        place = ".".join(suites).replace(".py.", ".").replace("/", ".")
        names |= {leaf, f"{leaf} ({place})", f"{leaf} ({place}.{leaf})"}
        if ".py::" in test:
            names.add(test.partition(" ")[0])
    return names


def checks_with_tests(profile: Profile) -> list[str]:
    return [name for name, check in profile.checks.items() if runs_tests(name, check) and not check.ci_only]


@contextlib.asynccontextmanager
async def suite_on(source: Source, profile: Profile, commit: str) -> AsyncIterator[Callable[[], Awaitable[Tally]]]:
    """Gives a function that runs it. The rules are the base's, as they are for the gates."""
    paths = (await source.mirror.change(profile.commit, commit)).paths
    set_up = profile.needs_setup(paths)
    runner = Runner(f"grading-{uuid.uuid4().hex[:12]}", source.environments, profile, unheard)
    async with runner.on(commit, "the tests", set_up=set_up) as bench:
        if bench.failure:
            raise Unbuilt(bench.failure.what, bench.failure.log)

        async def run() -> Tally:
            return Tally({name: await bench.run(name) for name in checks_with_tests(profile)})

        yield run
