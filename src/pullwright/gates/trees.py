"""Runs the checks on the trees that a verdict needs, the cheap ones first, and stops once the outcome is certain.

                base's code      change's code
base's tests    the base         the old tests: do they still pass?
change's tests  fails before     the change
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from pullwright.core.change import Change
from pullwright.ecosystems.base import Selection
from pullwright.gates.baseline import Baseline
from pullwright.gates.commands import in_order, is_linter, runs_tests
from pullwright.gates.compare import fails_only_as_the_base, is_environments_fault, judge
from pullwright.gates.outcome import Outcome, Outcomes
from pullwright.gates.proof import proving_tests
from pullwright.gates.repeating import confirmed, repeated
from pullwright.gates.runner import Bench
from pullwright.gates.selection import for_the_old_tests, for_the_proof, new_tests
from pullwright.gates.sides import Sides
from pullwright.repo.environments import Environments


@dataclass
class Runs:
    """By the check's name. A check is missing from a tree where it did not need to run."""

    base: Outcomes = field(default_factory=dict)
    head: Outcomes = field(default_factory=dict)
    before: Outcomes = field(default_factory=dict)  # the change's tests on the base's code
    old: Outcomes = field(default_factory=dict)  # the base's tests on the change's code
    narrowed: set[str] = field(default_factory=set)  # those of which `before` is a part
    proving: list[str] = field(default_factory=list)
    stopped_by: str = ""  # the check whose failure made the rest needless


class Trees:
    def __init__(self, baseline: Baseline, environments: Environments, change: Change, sides: Sides) -> None:
        self._baseline, self._runner, self._profile = baseline, baseline.runner, baseline.profile
        self._environments, self._change, self._sides = environments, change, sides
        self._set_up = self._profile.needs_setup(change.paths)
        self._runs = Runs()

    async def run(self, names: list[str], *, needs_proof: bool) -> Runs:
        runs = await self._run(names, needs_proof=needs_proof)
        trees = (runs.head, runs.before, runs.old)
        if self._baseline.without_overlays(each for tree in trees for each in tree.values()):
            self._runs = Runs()
            return await self._run(names, needs_proof=needs_proof)
        return runs

    async def _run(self, names: list[str], *, needs_proof: bool) -> Runs:
        runs = self._runs
        if not names:
            return runs
        names = in_order({name: self._profile.checks[name] for name in names})
        runs.base = await self._baseline.of(names)
        async with contextlib.AsyncExitStack() as stack:
            bench = await stack.enter_async_context(
                self._runner.on(self._change.commit, "the change", set_up=self._set_up)
            )
            await self._on_the_change(bench, names)
            # The other two trees say something only about suites that hold on the change.
            suites = [] if runs.stopped_by else [name for name in names if self._is_suite(name) and self._holds(name)]
            if not (suites and self._sides.tests):
                runs.proving = [test for name in suites for test in self._proven(name, runs.base[name])]
                return runs
            suites.sort(key=lambda name: not new_tests(runs.head[name], runs.base[name]))
            first, alone = suites[0], asyncio.Future[Outcome | None]()
            selection = await asyncio.to_thread(for_the_proof, self._sides, runs.head[first], runs.base[first])

            async def on_new_code() -> None:
                alone.set_result(await bench.run(first, selection) if selection else None)
                await stack.aclose()
                await self._with_the_old_tests(suites)

            await self._both(on_new_code, lambda: self._before(suites, selection, alone, needs_proof=needs_proof))
        return runs

    async def _on_the_change(self, bench: Bench, names: list[str]) -> None:
        """Every linter runs, so that one round of repair can mend all that they find."""
        runs, moved = self._runs, self._change.moved
        for name in names:
            if runs.stopped_by and not is_linter(name, self._profile.checks[name]):
                continue
            head, base = await bench.run(name), runs.base[name]
            if not (fails_only_as_the_base(head, base, moved) or is_environments_fault(head, base) or head.findings):
                head = await repeated(bench, name, head, like=base)
            runs.head[name] = head
            failed = judge(name, self._profile.checks[name], head, base, moved).status == "failed"
            if failed and not (bench.failure or runs.stopped_by or is_environments_fault(head, base)):
                runs.stopped_by = name

    async def _before(
        self, suites: list[str], selection: Selection | None, alone: Awaitable[Outcome | None], *, needs_proof: bool
    ) -> None:
        """One proof is enough. `selection` is for the first suite, and `alone` is how it fares on the change."""
        runs, profile = self._runs, self._profile
        laid = await self._environments.mirror.overlay(profile.commit, self._sides.new_tests_on_old_code())
        async with self._runner.on(laid, "the base with the new tests", set_up=profile.builds) as bench:
            await self._build_for(bench, suites)
            if selection:
                name = suites[0]
                runs.before[name] = await confirmed(bench, name, selection)
                runs.proving = self._proven(name, runs.before[name], await alone)
                runs.narrowed.add(name)
            for name in suites:
                if runs.proving or (runs.before and not needs_proof):
                    return
                runs.before[name] = await confirmed(bench, name)
                runs.proving = self._proven(name, runs.before[name])
                runs.narrowed.discard(name)

    async def _with_the_old_tests(self, suites: list[str]) -> None:
        runs, wanted = self._runs, dict[str, Selection | None]()
        for name in suites:
            selection = await asyncio.to_thread(for_the_old_tests, self._sides, runs.head[name])
            if runs.base[name].started and not runs.base[name].found_no_tests and (not selection or selection.files):
                wanted[name] = selection
        if not wanted:
            return
        laid = await self._environments.mirror.overlay(self._change.commit, self._sides.old_tests_on_new_code())
        async with self._runner.on(laid, "the change with the old tests", set_up=self._set_up) as bench:
            await self._build_for(bench, suites)
            for name, selection in wanted.items():
                part = await bench.run(name, selection) if selection else None
                if not (part and part.passed_tests and _no_worse(part, runs.head[name])):
                    runs.old[name] = await confirmed(bench, name, like=runs.head[name])

    async def _build_for(self, bench: Bench, suites: list[str]) -> None:
        """A check that comes before a suite, and is no linter, may make what the suite needs."""
        names = list(self._runs.head)
        for name in names[: max(map(names.index, suites))]:
            if not (self._is_suite(name) or is_linter(name, self._profile.checks[name])):
                await bench.run(name)

    async def _both(self, first: Callable[[], Awaitable[None]], second: Callable[[], Awaitable[None]]) -> None:
        if not self._environments.side_by_side:
            await first()
            return await second()
        other = asyncio.ensure_future(second())
        try:
            await first()
            return await other
        finally:
            other.cancel()
            await asyncio.gather(other, return_exceptions=True)

    def _proven(self, name: str, before: Outcome, alone: Outcome | None = None) -> list[str]:
        runs = self._runs
        return proving_tests(name, self._sides, before, runs.head[name], runs.base[name], alone, set_up=self._set_up)

    def _is_suite(self, name: str) -> bool:
        outcomes = (self._runs.base[name], self._runs.head.get(name, Outcome()))
        return runs_tests(name, self._profile.checks[name]) or any(each.tests for each in outcomes)

    def _holds(self, name: str) -> bool:
        head, base = self._runs.head[name], self._runs.base[name]
        if head.found_no_tests or is_environments_fault(head, base):
            return False
        return head.passed or fails_only_as_the_base(head, base, self._change.moved)


def _no_worse(part: Outcome, head: Outcome) -> bool:
    return part.passed or (part.comparable and set(part.failed_tests) <= set(head.failed_tests))
