"""Whose fault a failing CI job is. Only results are compared: no model has a say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pullwright.forges.github_ci import Job


@dataclass(frozen=True)
class Triage:
    flaky: list[str]  # failed, and passed when we ran them again
    inherited: list[str]  # fail on the base too
    ours: list[Job]  # one of each name


def triage(jobs: Sequence[Job], on_the_base: Sequence[Job], run_again: Collection[str]) -> Triage:
    failed = {each.name: each for each in jobs if each.state == "failed"}
    broken = {each.name for each in on_the_base if each.state == "failed"}
    passed = {each.name for each in jobs if each.state == "passed"}
    return Triage(
        flaky=sorted(passed.intersection(run_again) - set(failed)),
        inherited=sorted(broken.intersection(failed)),
        ours=[job for name, job in failed.items() if name not in broken],
    )


def is_green(jobs: Sequence[Job]) -> bool:
    """No CI at all is not green."""
    return {each.state for each in jobs} - {"skipped"} == {"passed"}
