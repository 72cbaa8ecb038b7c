"""Only what fails twice counts."""

from pullwright.ecosystems.base import Selection
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.checks.runner import Bench
from pullwright.gates.checks.selection import for_repeating, is_slow
from pullwright.gates.proof.compare import fails_only_as_the_base, new_failures


async def confirmed(
    bench: Bench, name: str, selection: Selection | None = None, *, like: Outcome | None = None
) -> Outcome:
    """Runs a check and reruns its failures once. There is no rerun if they are the same as in `like`."""
    return await repeated(bench, name, await bench.run(name, selection), selection, like=like)


async def repeated(
    bench: Bench, name: str, outcome: Outcome, selection: Selection | None = None, *, like: Outcome | None = None
) -> Outcome:
    if outcome.exit_code is None or outcome.passed or outcome.found_no_tests:
        return outcome
    if like and fails_only_as_the_base(outcome, like, {}):
        return outcome
    failures, broken = new_failures(outcome, like or Outcome(), {}), set(outcome.tests.broken if outcome.tests else ())
    failed = [each for each in failures if each not in broken]
    if failures and not failed and (selection or is_slow(outcome)):
        return outcome  # What does not compile or load is hardly a matter of luck.
    # One that passes alone may be flaky, or may depend on the tests before it. Only the whole suite can tell.
    part = None if selection else for_repeating(outcome, failed)
    if part and set(part.tests) <= set((await bench.run(name, part)).failed_tests):
        return outcome
    return outcome.confirmed_by(await bench.run(name, selection), name)
