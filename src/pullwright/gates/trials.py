"""Runs checks until their outcome can be relied on: a failure is repeated, and the base's outcome is cached."""

from collections.abc import Mapping

from pullwright.core.secrets import Secrets
from pullwright.gates.compare import fails_only_as_the_base
from pullwright.gates.outcome import Outcome
from pullwright.gates.runner import RunCheck, Runner
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import digest
from pullwright.repo.profile import Profile
from pullwright.store.store import Store

CACHE_VERSION = 1  # Raise it when the same output would be read differently.

Outcomes = dict[str, Outcome]


class Trials:
    def __init__(
        self, profile: Profile, runner: Runner, environments: Environments, store: Store, secrets: Secrets
    ) -> None:
        self._profile, self._runner, self._environments = profile, runner, environments
        self._store, self._secrets = store, secrets
        self._seen: dict[str, object] = {}  # this run's base results, those unfit to store too

    async def on_the_change(self, commit: str, names: list[str], moved: Mapping[str, str], *, set_up: bool) -> Outcomes:
        outcomes: Outcomes = {}
        if names:
            async with self._runner.on(commit, "the change", set_up=set_up) as run:
                for name in names:
                    outcome = outcomes[name] = await run(name)
                    if _worth_repeating(outcome):
                        base = (await self.on_the_base([name]))[name]
                        if not fails_only_as_the_base(outcome, base, moved):
                            outcomes[name] = outcome.confirmed_by(await run(name), name)
        return outcomes

    async def on_the_base(self, names: list[str]) -> Outcomes:
        profile = self._profile
        environment = await self._environments.identity(profile)
        keys = {name: digest(CACHE_VERSION, environment, name, profile.checks[name].model_dump()) for name in names}
        stored = {name: self._seen.get(key) or await self._store.base_result(key) for name, key in keys.items()}
        outcomes = {name: Outcome.model_validate(data) for name, data in stored.items() if data}
        fresh = await self.confirmed(profile.commit, "the base", [name for name in names if name not in outcomes])
        for name, outcome in fresh.items():
            self._seen[keys[name]] = data = outcome.model_dump(mode="json") | {"log": self._secrets.redact(outcome.log)}
            if outcome.passed or outcome.comparable:  # Anything else may be this machine's bad moment.
                await self._store.keep_base_result(keys[name], data)
        return outcomes | fresh

    async def confirmed(
        self, commit: str, label: str, names: list[str], *, set_up: bool = False, like: Outcomes | None = None
    ) -> Outcomes:
        """Run checks, and those that fail once more, unless they fail just `like` these."""

        async def confirmed(run: RunCheck, name: str) -> Outcome:
            outcome = await run(name)
            if not _worth_repeating(outcome) or (like and fails_only_as_the_base(outcome, like[name], {})):
                return outcome
            return outcome.confirmed_by(await run(name), name)

        if not names:
            return {}
        async with self._runner.on(commit, label, set_up=set_up) as run:
            return {name: await confirmed(run, name) for name in names}


def _worth_repeating(outcome: Outcome) -> bool:
    return outcome.exit_code is not None and not outcome.passed and not outcome.found_no_tests
