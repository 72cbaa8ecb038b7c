"""Finds out, before a model is paid for a task, which configuration works on the base. The choice is stored."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from pullwright.core.repository.config import Configuration
from pullwright.core.text.plain import listing
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Emit, Notice
from pullwright.detection.likeness import are_alike, are_same
from pullwright.gates.checks.baseline import Baseline
from pullwright.gates.checks.commands import executed
from pullwright.gates.configuration.health import Health
from pullwright.gates.proof.sides import is_docs, is_test_path
from pullwright.repo.environments.environments import Environments
from pullwright.repo.mirrors.mirror import digest
from pullwright.repo.profile.loading import Rules
from pullwright.repo.profile.profile import Profile
from pullwright.store.repositories.configurations import Trial
from pullwright.store.store import Store

MOST_CANDIDATES = 5
HOUR, DAY, WEEK = 3600, 24 * 3600, 7 * 24 * 3600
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
        self._candidates = digest(rules.candidates)
        branch = digest(environments.mirror.name, rules.branch)
        self._stored = store.configurations.of(branch, digest(environments.machine))

    async def choose(self, helper: Helper | None = None, *, afresh: bool = False) -> Baseline:
        """Its profile has a `trouble` if nothing works. `afresh` tries again what has been tried, the helper too."""
        if not self.rules.detects_checks or (not afresh and await self._stored.gave_up_within(WEEK)):
            helper = None
        if not afresh and (known := await self._known(helper)):
            return known
        async with self.environments.alone_on(None):  # Threads that start together wait for one trial.
            if not afresh and (known := await self._known(helper) or await self._try_the_chosen(helper)):
                return known
            return await self._try_all(helper)

    async def attempt(self, configuration: Configuration) -> Attempt:
        profile = await self.profile(configuration)
        return Attempt(configuration, Health(profile, await self.baseline(profile).try_out()))

    async def profile(self, configuration: Configuration) -> Profile:
        toolchains = await self.environments.sandboxes.provide(configuration.config.tools, self._emit)
        return await self.rules.profile(self.environments.mirror, configuration, toolchains)

    def baseline(self, profile: Profile) -> Baseline:
        baseline = Baseline(self._name, profile, self.environments, self._store, self._secrets, self._emit)
        baseline.when_broken = self._stored.doubt
        return baseline

    async def _earlier(self, helper: Helper | None) -> Trial | None:
        """The stored trial, unless all the candidates are due to be tried again."""
        trial = await self._stored.trial()
        if not trial or trial.candidates != self._candidates or (trial.expires and trial.expires < time.time()):
            return None
        return None if helper and trial.needs_help else trial

    async def _known(self, helper: Helper | None) -> Baseline | None:
        """Reuses the stored trial, if its environment and the files that define the checks are unchanged."""
        trial = await self._earlier(helper)
        if not trial or trial.unprepared or (trial.trouble and trial.commit != self.rules.commit):
            return None
        profile = await self.profile(trial.configuration)
        one_for_each_commit = profile.builds or not self.environments.sandboxes.copies_work
        if trial.inputs != await self._inputs(profile):
            return None
        if not (one_for_each_commit or await self.environments.works(profile)):
            return None
        return self.baseline(replace(profile, trouble=trial.trouble))

    async def _inputs(self, profile: Profile) -> str:
        """The trial's cache key. It covers the allowed hosts, since a new one may make a failing check work."""
        allowed = await self.environments.network.allowed()
        return digest(_inputs(profile), allowed) if allowed else _inputs(profile)

    async def _try_the_chosen(self, helper: Helper | None) -> Baseline | None:
        """None if it has stopped working."""
        if not (trial := await self._earlier(helper)):
            return None
        attempt = await self.attempt(trial.configuration)
        if trial.works and not attempt.health.working and len(await self._all()) + bool(helper) > 1:
            return None
        return await self._settle_on(attempt, trial.expires)

    async def _try_all(self, helper: Helper | None) -> Baseline:
        best, attempts = await self._try_each()
        # One project's dependencies need not keep the others from being tested.
        stuck = [each for each in attempts if each.configuration.lenient_setup and each.health.setup_failure]
        if stuck and not best.health.working:
            attempts.append(attempt := await self._with_or_without_the_proxy(_going_on_past_failures(stuck[0])))
            best = await self._better(best, attempt) if attempt.health.working else best
        if helper and await self._needs_help(best.health):
            if found := await helper(self, attempts):
                await self._stored.keep_worked_out(found.configuration)
                best = await self._better(best, found)
            else:
                await self._stored.give_up()
        return await self._settle_on(best, _next_trial(best, attempts))

    async def _try_each(self) -> tuple[Attempt, list[Attempt]]:
        """The best, and all that were tried until there was no reason to go on."""
        first, *others = await self._all()
        attempts, is_futile = [best := await self._with_or_without_the_proxy(first)], False
        for configuration in others:
            if best.health.is_sound or is_futile or (configuration.by_model and best.health.working):
                break
            if not configuration.by_model and _repeats(configuration, attempts, best):
                continue
            await self._emit(Notice(text=f"Trying the set-up and checks from {configuration.source}."))
            attempts.append(attempt := await self._with_or_without_the_proxy(configuration))
            # Tests that fail alike in two environments lack something that a third will not have either.
            alike = best.health.working and sorted(attempt.health.failing) == sorted(best.health.failing) != []
            best = await self._better(best, attempt)
            is_futile = bool(alike) and not best.health.has_broken_files
        return best, attempts

    async def _with_or_without_the_proxy(self, configuration: Configuration) -> Attempt:
        """CI has a network and no proxy. We can give tests one or the other, and keep the one with which more pass."""
        attempt = await self.attempt(configuration)
        checks = attempt.health.profile.checks
        direct = {
            name: checks[name].model_copy(update={"proxy": False})
            for name, each in attempt.health.suites.items()
            if each.failed_tests and checks[name].proxy and not self._chose_the_proxy(name)
            if "prox" in " ".join([each.log, *each.failed_tests]).lower()
        }
        if not direct:
            return attempt
        config = configuration.config.model_copy(update={"checks": checks | direct})
        names = listing([f"`{name}`" for name in direct])
        note = f"{names} ran with no network, since our proxy's variables disturb it."
        update = {"config": config, "notes": (*configuration.notes, note)}
        other = await self.attempt(configuration.model_copy(update=update))
        return other if other.health.passing > attempt.health.passing else attempt

    def _chose_the_proxy(self, name: str) -> bool:
        written = (self.rules.written.checks or {}).get(name)
        return bool(written and "proxy" in written.model_fields_set)

    async def _all(self) -> list[Configuration]:
        worked_out = await self._stored.worked_out() if self.rules.detects_checks else None
        return [*self.rules.candidates[:MOST_CANDIDATES], *([self.rules.completed(worked_out)] if worked_out else [])]

    async def _better(self, best: Attempt, new: Attempt) -> Attempt:
        """The other's environment is removed at once, since only a few are kept."""
        winner, loser = (new, best) if new.health.beats(best.health) else (best, new)
        if loser.health.profile.prepared_key != winner.health.profile.prepared_key:
            await self.environments.discard(loser.health.profile)
        return winner

    async def _needs_help(self, health: Health) -> bool:
        """Where there is no test to run, no configuration could be accepted."""
        if health.working or health.may_be_a_bug or not self.rules.detects_checks:
            return False
        return await asyncio.to_thread(any, map(_may_hold_tests, self.rules.files.paths))

    async def _settle_on(self, best: Attempt, expires: float | None) -> Baseline:
        configuration = _without_hanging_checks(best)
        profile = await self.profile(configuration)
        outcomes = {name: each for name, each in best.health.outcomes.items() if name in profile.checks}
        health = Health(profile, outcomes)
        trial = Trial(
            configuration=configuration,
            candidates=self._candidates,
            inputs=await self._inputs(profile),
            commit=self.rules.commit,
            works=bool(health.working),
            needs_help=await self._needs_help(health),
            trouble=self._secrets.redact(health.trouble),
            unprepared=bool(health.setup_failure),
            expires=expires or (None if configuration == best.configuration else time.time() + DAY),
        )
        await self._stored.keep_trial(trial)
        baseline = self.baseline(replace(profile, trouble=trial.trouble))
        await baseline.remember(outcomes)
        return baseline


def _repeats(configuration: Configuration, attempts: Sequence[Attempt], best: Attempt) -> bool:
    """Other variables or versions alone are worth a whole run only while nothing works."""
    compare = are_alike if best.health.working else are_same
    return any(compare(configuration.config, each.configuration.config) for each in attempts)


def _next_trial(best: Attempt, attempts: Sequence[Attempt]) -> float | None:
    """When to try them all again. A failed set-up or a hung check may be due to a registry that was down."""
    unlucky = any(each.error for attempt in attempts for each in attempt.health.outcomes.values())
    if best.health.working:
        return time.time() + DAY if unlucky else None
    return time.time() + (HOUR if unlucky else DAY)


def _inputs(profile: Profile) -> str:
    files = profile.files
    scripts = {path for check in profile.checks.values() for path in executed(check, files)}
    return digest([(path, files.blobs.get(path)) for path in sorted({*files.contents, *scripts}) if not is_docs(path)])


def _may_hold_tests(path: str) -> bool:
    """In any language, also one that no ecosystem knows."""
    return bool(_TEST_WORD.search(path) or is_test_path(path)) and not is_docs(path) and not path.startswith(".")


def _going_on_past_failures(attempt: Attempt) -> Configuration:
    configuration = attempt.configuration
    note = f"A part of the set-up fails here, and is passed over ({attempt.health.setup_failure})."
    config = configuration.config.model_copy(update={"setup": configuration.lenient_setup})
    return configuration.model_copy(update={"config": config, "notes": (*configuration.notes, note)})


def _without_hanging_checks(attempt: Attempt) -> Configuration:
    """Drops the excused checks that hang, which would cost a time-out in every run. Other excused checks stay."""
    configuration, health = attempt.configuration, attempt.health
    hanging = [name for name in health.excused if health.outcomes[name].started and health.outcomes[name].error]
    if not hanging:
        return configuration
    notes = [f"The check `{name}` is left out, since it {health.outcomes[name].error} on the base." for name in hanging]
    checks = {name: check for name, check in health.profile.checks.items() if name not in hanging}
    config = configuration.config.model_copy(update={"checks": checks})
    left = (*configuration.left_to_ci, *(health.profile.checks[name].run for name in hanging))
    update = {"config": config, "notes": (*configuration.notes, *notes), "left_to_ci": left}
    return configuration.model_copy(update=update)
