"""The configurations to try on a repository, the most trusted first."""

from collections.abc import Sequence
from dataclasses import dataclass

from pullwright.core.files import Files
from pullwright.core.repo_config import Configuration
from pullwright.detection.ci import devcontainer
from pullwright.detection.ci.github import Workflows
from pullwright.detection.ci.gitlab import Pipeline
from pullwright.detection.ci.jobs import CiJob, skipped
from pullwright.detection.ci.ranking import SIDE_JOB, cost, is_side, ranked
from pullwright.detection.composing import MANIFESTS, Composer
from pullwright.detection.shell.syntax import Unreadable
from pullwright.ecosystems import used_by

__all__ = ["MANIFESTS", "Candidates", "candidates"]

_MOST_BEFORE_MANIFESTS = 3  # Five are tried, and the manifests and a fallback must be among them.


@dataclass(frozen=True)
class Candidates:
    configurations: tuple[Configuration, ...]  # never empty, though the last may have no check
    notes: tuple[str, ...] = ()  # whole sentences, on what could not be understood


def candidates(files: Files) -> Candidates:
    composer, workflows, ecosystems = Composer(files), Workflows(files), used_by(files.paths)
    pipeline, notes = Pipeline(files), list[str]()
    from_ci = _from_ci(composer, [*workflows.jobs(), *pipeline.jobs()])
    checked = from_ci[0] if from_ci else None
    set_ups = [composer.set_up_by(each.job, checked, each.notes) for each in _set_ups(workflows, notes)]
    runners = [composer.configuration([job]) for each in ecosystems for job in each.task_runners(files)]
    manifests = Configuration(source=MANIFESTS, config=composer.plain)
    fallbacks = [composer.configuration([job]) for each in ecosystems for job in each.fallbacks(files)]
    trusted = _distinct([*from_ci, *set_ups, *runners])[:_MOST_BEFORE_MANIFESTS]
    rest = [each for each in _distinct([*trusted, manifests, *fallbacks])[len(trusted) :] if each is not manifests]
    return Candidates((*trusted, manifests, *rest), tuple(dict.fromkeys([*workflows.notes, *pipeline.notes, *notes])))


def _set_ups(workflows: Workflows, notes: list[str]) -> list[CiJob]:
    """The set-ups that were written for an agent or a developer."""
    found = workflows.copilot()
    for path in workflows.files.matching(devcontainer.PATHS)[:1]:
        try:
            found.append(devcontainer.read(workflows.files, path))
        except Unreadable as error:
            notes.append(skipped(path, error))
    return [each for each in found if each.has("install") or each.tools or each.job.env or each.services]


def _from_ci(composer: Composer, jobs: Sequence[CiJob]) -> list[Configuration]:
    """The best job, and the next that is not already a part of its configuration."""
    testing = ranked(jobs)
    linting = [each for each in jobs if each.has("lint", "types") and not each.has("test")]
    linters = [each.job for each in linting if each.oddness < 2 and not is_side(f"{each.name} {each.title}")]
    found, taken = list[Configuration](), list[CiJob]()
    for job in testing[:8]:
        if len(found) < 2 and not any(job is each for each in taken) and not (found and cost(job) >= SIDE_JOB):
            group = _with_other_projects(composer, job, testing)
            notes = [note for each in group for note in each.notes]
            found = _distinct([*found, composer.configuration([each.job for each in group], linters, notes)])
            taken += group
    return found


def _with_other_projects(composer: Composer, main: CiJob, testing: Sequence[CiJob]) -> list[CiJob]:
    group, left = [main], composer.uncovered(main.steps)
    for job in testing:
        if left and cost(job) < SIDE_JOB - 1:
            still = [each for each in composer.uncovered(job.steps) if each in left]
            group += [job] * (len(still) < len(left))
            left = still
    return group


def _distinct(found: Sequence[Configuration]) -> list[Configuration]:
    return [each for at, each in enumerate(found) if all(each.config != other.config for other in found[:at])]
