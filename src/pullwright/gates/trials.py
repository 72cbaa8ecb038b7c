"""Runs checks until their outcome can be relied on: a failure is repeated, and the base's outcome is cached."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pullwright.core.secrets import Secrets
from pullwright.gates.compare import fails_only_as_the_base
from pullwright.gates.outcome import Outcome
from pullwright.gates.runner import Bench, Runner
from pullwright.gates.selection import Selection
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import digest
from pullwright.repo.profile import Profile
from pullwright.store.store import Store

CACHE_VERSION = 2  # Raise it when the same output would be read differently.

Outcomes = dict[str, Outcome]
Selections = Mapping[str, Selection]


@dataclass
class OnTheChange:
    whole: Outcomes = field(default_factory=dict)
    selections: dict[str, Selection] = field(default_factory=dict)
    selected: Outcomes = field(default_factory=dict)  # what the other trees are compared with; else the whole


class Trials:
    def __init__(
        self, profile: Profile, runner: Runner, environments: Environments, store: Store, secrets: Secrets
    ) -> None:
        self._profile, self._runner, self._environments = profile, runner, environments
        self._store, self._secrets = store, secrets
        self._seen: dict[str, object] = {}  # this run's base results, those unfit to store too

    async def on_the_change(
        self,
        commit: str,
        names: list[str],
        moved: Mapping[str, str],
        select: Callable[[str, Outcome], Selection | None],
        *,
        set_up: bool,
    ) -> OnTheChange:
        found = OnTheChange()
        if not names:
            return found
        async with self._runner.on(commit, "the change", set_up=set_up) as bench:
            for name in names:
                outcome = found.whole[name] = await bench.run(name)
                # A selection counts only if it fares alone as it did within the suite. That also repeats a failure.
                if (selection := await asyncio.to_thread(select, name, outcome)) and _alike(
                    part := await bench.run(name, selection), outcome
                ):
                    found.selections[name], found.selected[name] = selection, part
                    continue
                if _worth_repeating(outcome):
                    base = (await self.on_the_base([name]))[name]
                    if not fails_only_as_the_base(outcome, base, moved):
                        found.whole[name] = outcome.confirmed_by(await bench.run(name), name)
                found.selected[name] = found.whole[name]
        return found

    async def on_the_base(self, names: list[str], selections: Selections | None = None) -> Outcomes:
        profile, selections = self._profile, selections or {}
        common = CACHE_VERSION, await self._environments.identity(profile), profile.commit, profile.services
        keys = {name: digest(*common, name, profile.checks[name], selections.get(name)) for name in names}
        stored = {name: self._seen.get(key) or await self._store.base_result(key) for name, key in keys.items()}
        outcomes = {name: Outcome.model_validate(data) for name, data in stored.items() if data}
        fresh = await self.confirmed(
            profile.commit, "the base", [name for name in names if name not in outcomes], selections
        )
        for name, outcome in fresh.items():
            self._seen[keys[name]] = data = outcome.model_dump(mode="json") | {"log": self._secrets.redact(outcome.log)}
            # Anything else may be this machine's bad moment, and a selection is for one change.
            if (outcome.passed or outcome.comparable) and name not in selections:
                await self._store.keep_base_result(keys[name], data)
        return outcomes | fresh

    async def confirmed(
        self,
        commit: str,
        label: str,
        names: list[str],
        selections: Selections,
        *,
        set_up: bool = False,
        like: Outcomes | None = None,
    ) -> Outcomes:
        """Run checks, and those that fail once more, unless they fail just `like` these."""

        async def confirmed(bench: Bench, name: str) -> Outcome:
            outcome = await bench.run(name, selections.get(name))
            if not _worth_repeating(outcome) or (like and fails_only_as_the_base(outcome, like[name], {})):
                return outcome
            return outcome.confirmed_by(await bench.run(name, selections.get(name)), name)

        if not names:
            return {}
        async with self._runner.on(commit, label, set_up=set_up) as bench:
            return {name: await confirmed(bench, name) for name in names}


def _alike(part: Outcome, whole: Outcome) -> bool:
    if not (part.tests and whole.tests and set(part.tests.passed) <= set(whole.tests.passed)):
        return False  # It ran a test that the check itself does not, or we cannot tell.
    if whole.passed:
        return part.passed or part.found_no_tests
    return part.comparable and part.failures == whole.failures


def _worth_repeating(outcome: Outcome) -> bool:
    return outcome.exit_code is not None and not outcome.passed and not outcome.found_no_tests
