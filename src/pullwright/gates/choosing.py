"""Finds out, before a model is paid for a task, which configuration works on the base. The choice is stored."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from pullwright.core.events import Emit, Notice
from pullwright.core.repo_config import Configuration
from pullwright.core.secrets import Secrets
from pullwright.gates.baseline import CACHE_VERSION, Baseline
from pullwright.gates.commands import executed
from pullwright.gates.health import Health, why_unusable
from pullwright.gates.sides import is_docs, is_test_path
from pullwright.repo.environments import Environments
from pullwright.repo.mirror import digest
from pullwright.repo.profile import Profile
from pullwright.repo.rules import Rules
from pullwright.store.store import Store

MOST_CANDIDATES = 5
FEWEST_TO_DOUBT = 5  # failing tests, in a suite where others pass
_TEST_WORD = re.compile(r"(?i:(?<![a-z])(?:test|spec)s?(?![a-z]))|[a-z](?:Test|Spec)")


@dataclass(frozen=True)
class Attempt:
    configuration: Configuration
    health: Health


# Asked when no candidate works. It gets what was tried, and gives a configuration that it has shown to work.
Helper = Callable[["Chooser", Sequence[Attempt]], Awaitable[Attempt | None]]


class Chooser:
    def __init__(
        self, name: str, rules: Rules, environments: Environments, store: Store, secrets: Secrets, emit: Emit
    ) -> None:
        self.rules, self.environments = rules, environments
        self._name, self._store, self._secrets, self._emit = name, store, secrets, emit
        self._stored = store.configurations.of(environments.mirror.name, digest(rules.candidates))

    async def choose(self, helper: Helper | None = None, *, afresh: bool = False) -> Baseline:
        """Its profile has a `trouble` if nothing works. `afresh` tries again what has been tried, the helper too."""
        if afresh and helper:
            await self._stored.forget_giving_up()
        if not afresh and (known := await self._known()):
            return known
        async with self.environments.alone_on(None):  # Threads that start together wait for one trial.
            return (None if afresh else await self._known()) or await self._try_all(helper)

    async def attempt(self, configuration: Configuration) -> Attempt:
        profile = await self.profile(configuration)
        return Attempt(configuration, Health(profile, await self.baseline(profile).try_out()))

    async def profile(self, configuration: Configuration) -> Profile:
        toolchains = await self.environments.sandboxes.provide(configuration.config.tools, self._emit)
        return await self.rules.profile(self.environments.mirror, configuration, toolchains)

    def baseline(self, profile: Profile) -> Baseline:
        return Baseline(self._name, profile, self.environments, self._store, self._secrets, self._emit)

    async def _known(self) -> Baseline | None:
        """A choice holds until what it was tried with changes, or a later base turns out not to work with it."""
        if not (chosen := await self._stored.chosen()) or await self._stored.is_doubted():
            return None
        profile = await self.profile(chosen)
        tried = await self._store.base_result(await self._key(profile))
        if not tried:
            return None
        baseline = self.baseline(replace(profile, trouble=tried["trouble"]))
        baseline.when_broken = self._stored.doubt
        return baseline

    async def _try_all(self, helper: Helper | None) -> Baseline:
        attempts = list[Attempt]()
        for configuration in await self._in_order():
            if configuration.by_model and any(each.health.working for each in attempts):
                continue
            if attempts:
                await self._emit(Notice(text=f"Trying the set-up and checks from {configuration.source}."))
            attempts.append(attempt := await self.attempt(configuration))
            if attempt.health.is_sound or (configuration.by_model and attempt.health.working):
                best = attempt
                break
        else:
            best = max(attempts, key=lambda each: each.health.rank)
        if helper and await self._needs_help(best):
            if found := await helper(self, attempts):
                attempts.append(best := found)
                await self._stored.keep_worked_out(best.configuration)
            else:
                await self._stored.give_up()
        for each in attempts:
            if each.health.profile.prepared_key != best.health.profile.prepared_key:
                await self.environments.discard(each.health.profile)
        return await self._settle_on(best)

    async def _in_order(self) -> list[Configuration]:
        """The one that was chosen before is the most likely to work again."""
        found, earlier = list(self.rules.candidates[:MOST_CANDIDATES]), await self._stored.chosen()
        if self.rules.detects_checks and (worked_out := await self._stored.worked_out()):
            found.append(self.rules.completed(worked_out))
        return sorted(found, key=lambda each: not (earlier and each.source == earlier.source))

    async def _needs_help(self, best: Attempt) -> bool:
        """Where there is no test to run, no configuration could be accepted."""
        if best.health.working or not self.rules.detects_checks or await self._stored.gave_up():
            return False
        if best.health.passing and len(best.health.failing) < FEWEST_TO_DOUBT:  # They may be what a task is to mend.
            return False
        return await asyncio.to_thread(any, map(_may_hold_tests, self.rules.files.paths))

    async def _settle_on(self, best: Attempt) -> Baseline:
        configuration, health = best.configuration, best.health
        if self.rules.detects_checks and health.working:
            configuration = _without_unusable_checks(configuration, health)
        profile = await self.profile(configuration)
        outcomes = {name: each for name, each in health.outcomes.items() if name in profile.checks}
        trouble = self._secrets.redact(Health(profile, outcomes).trouble)
        await self._stored.keep_chosen(configuration)
        # What gave no result is tried again by the next run, since a registry may only have been down. So is what a
        # command with no model could not mend.
        if health.working or (all(each.usable for each in outcomes.values()) and not await self._needs_help(best)):
            await self._store.keep_base_result(await self._key(profile), {"trouble": trouble})
        baseline = self.baseline(replace(profile, trouble=trouble))
        await baseline.remember(outcomes)
        return baseline

    async def _key(self, profile: Profile) -> str:
        """Changes with the environment, and with the manifests and scripts that say how the checks run."""
        files = profile.files
        scripts = {path for check in profile.checks.values() for path in executed(check, files)}
        read = [(path, files.blobs.get(path)) for path in sorted({*files.contents, *scripts}) if not is_docs(path)]
        environment = await self.environments.identity(profile)
        return digest("tried", CACHE_VERSION, environment, profile.checks, profile.services, read)


def _may_hold_tests(path: str) -> bool:
    """In any language, also one that no ecosystem knows."""
    return bool(_TEST_WORD.search(path) or is_test_path(path)) and not is_docs(path) and not path.startswith(".")


def _without_unusable_checks(configuration: Configuration, health: Health) -> Configuration:
    """A guess that cannot run would make every change unverified. A member's own suite stays, and says why."""
    checks = health.profile.checks
    dropped = [name for name in health.unusable if not (name in health.suites and checks[name].paths)]
    notes = [
        f"The check `{name}` is left out, since it does not work on the base ({why_unusable(health.outcomes[name])})."
        for name in dropped
    ]
    config = configuration.config.model_copy(
        update={"checks": {name: check for name, check in checks.items() if name not in dropped}}
    )
    return configuration.model_copy(update={"config": config, "notes": (*configuration.notes, *notes)})
