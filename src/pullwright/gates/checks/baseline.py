"""How the checks fare on the base. It is found once for each base, and if possible while the model works."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable

from pullwright.core.errors import PullwrightError
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Emit
from pullwright.gates.checks.commands import in_order, runs_tests
from pullwright.gates.checks.outcome import Outcome, Outcomes
from pullwright.gates.checks.repeating import repeated
from pullwright.gates.checks.runner import Bench, Runner
from pullwright.gates.configuration.health import Health
from pullwright.repo.environments.environments import Environments
from pullwright.repo.mirrors.mirror import digest
from pullwright.repo.profile.profile import Profile
from pullwright.sandboxes.base import Sandbox
from pullwright.store.store import Store

CACHE_VERSION = 4  # Raise it when the same run would be read differently.
LONG_CHECK = 30  # seconds
LABEL = "the base"


class Baseline:
    def __init__(
        self, name: str, profile: Profile, environments: Environments, store: Store, secrets: Secrets, emit: Emit
    ) -> None:
        self.profile, self.runner = profile, Runner(name, environments, profile, emit)
        self._environments, self._store, self._secrets = environments, store, secrets
        self._known: Outcomes = {}  # those unfit to store too
        self._rules: object = None  # the network's, when those were found
        self.when_broken: Callable[[], Awaitable[None]] | None = None  # called if no suite works any more
        self._ahead: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Run the base in the background, where that cannot disturb the agent."""

        async def ahead() -> None:
            with contextlib.suppress(PullwrightError):  # The gates will meet it again, and report it.
                await self._sample()
                await self._tell_if_broken()

        if self._environments.side_by_side and not self._ahead:
            self._ahead = asyncio.create_task(ahead())

    async def aclose(self) -> None:
        if self._ahead:
            self._ahead.cancel()
            await asyncio.gather(self._ahead, return_exceptions=True)

    async def try_out(self) -> Outcomes:
        """Enough of the checks to show whether they work. In a new environment, that also fills its build caches."""
        first: Outcomes = {}

        async def first_use(sandbox: Sandbox) -> None:
            bench = await self.runner.within(sandbox, LABEL)
            while name := self._next_to_try(first):
                first[name] = await self._run(bench, name)

        if self.profile.prepared_at == self.profile.commit and self._next_to_try(first):
            await self._environments.prepare(self.profile, first_use)
        await self.remember(first)
        return await self._sample()

    async def of(self, names: Iterable[str]) -> Outcomes:
        if self._ahead:
            await self._ahead
        names = list(names)
        async with contextlib.AsyncExitStack() as stack:
            benches: list[Bench] = []
            outcomes = {name: await self._outcome(name, stack, benches) for name in names}
        await self._tell_if_broken()
        return outcomes

    def without_overlays(self, outcomes: Iterable[Outcome]) -> bool:
        """Whether these may have failed only for running on an overlay. If so, none is used from now on."""
        if not (self._environments.overlays and any(each.renames_failed for each in outcomes)):
            return False
        self._environments.overlays = False
        return True

    async def remember(self, outcomes: Outcomes) -> None:
        await self._follow_the_network()
        for name, outcome in outcomes.items():
            self._known[name] = outcome = outcome.model_copy(update={"log": self._secrets.redact(outcome.log)})
            if outcome.usable:  # Anything else may be this machine's bad moment.
                await self._store.keep_base_result(await self._key(name), outcome.model_dump(mode="json"))

    async def _tell_if_broken(self) -> None:
        health = Health(self.profile, self._known)
        if self.when_broken and not self.profile.trouble and health.suites and not health.working and health.trouble:
            await self.when_broken()

    async def _sample(self) -> Outcomes:
        found: Outcomes = {}
        async with contextlib.AsyncExitStack() as stack:
            benches: list[Bench] = []
            while name := self._next_to_try(found):
                found[name] = await self._outcome(name, stack, benches)
        return found

    def _next_to_try(self, tried: Outcomes) -> str | None:
        """Skips checks with `paths`, of which a monorepo has many. Suites among them are tried until one works."""
        checks = self.profile.checks
        suites = [name for name, check in checks.items() if runs_tests(name, check)]
        works = any(tried[name].passed_tests or tried[name].passed for name in suites if name in tried)
        left = (name for name in in_order(checks) if name not in tried and not checks[name].ci_only)
        return next((name for name in left if not checks[name].paths or (name in suites and not works)), None)

    async def _outcome(self, name: str, stack: contextlib.AsyncExitStack, benches: list[Bench]) -> Outcome:
        """`benches` gets the sandbox when the first check needs one. Of all who ask at once, one runs the check."""
        while not await self._recall(name):
            if not benches:
                await stack.enter_async_context(self._environments.alone_on(self.profile))
                if await self._recall(name):
                    await stack.aclose()
                    break
                benches.append(await stack.enter_async_context(self.runner.on(self.profile.commit, LABEL)))
            rules, outcome = self._rules, await self._run(benches[0], name)
            if self.without_overlays([outcome]) or rules != await self._environments.network.rules():
                await stack.aclose()
                benches.clear()
            else:
                await self.remember({name: outcome})
        return self._known[name]

    async def _run(self, bench: Bench, name: str) -> Outcome:
        """Repeats a failure to confirm it, except for a slow detected check that gave no usable result."""
        outcome = await bench.run(name)
        gives_up = self.profile.detected and not outcome.usable and outcome.seconds > LONG_CHECK
        return outcome if gives_up else await repeated(bench, name, outcome)

    async def _follow_the_network(self) -> None:
        """Forgets the base's results when the network's rules change, so that both commits run under the same."""
        if (rules := await self._environments.network.rules()) != self._rules:
            self._rules, self._known = rules, {}

    async def _recall(self, name: str) -> bool:
        await self._follow_the_network()
        if name not in self._known and (stored := await self._store.base_result(await self._key(name))):
            self._known[name] = Outcome.model_validate(stored)
        return name in self._known

    async def _key(self, name: str) -> str:
        profile, environment = self.profile, await self._environments.identity(self.profile)
        return digest(
            CACHE_VERSION, environment, self._rules, profile.commit, profile.services, name, profile.checks[name]
        )
