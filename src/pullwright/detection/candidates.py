"""The configurations to try on a repository, the most trusted first."""

from collections.abc import Sequence
from dataclasses import dataclass

from pullwright.core.files import Files
from pullwright.core.repo_config import Configuration
from pullwright.detection.ci import devcontainer
from pullwright.detection.ci.github import Workflows
from pullwright.detection.ci.gitlab import Pipeline
from pullwright.detection.ci.jobs import CiJob, skipped
from pullwright.detection.ci.purposes import is_side
from pullwright.detection.ci.ranking import SIDE_JOB, cost, ranked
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
    composer, ecosystems, notes = Composer(files), used_by(files.paths), list[str]()
    workflows = Workflows(files, notes)
    jobs = [*workflows.jobs(), *Pipeline(files, notes).jobs()]
    testing = ranked(jobs)
    main = _from_ci(composer, [each for each in testing if cost(each) < SIDE_JOB], jobs)
    set_ups = [(each, composer.set_up_by(each.job, main[:1], each.notes)) for each in _set_ups(workflows, notes)]
    runners = [composer.configuration([job]) for each in ecosystems for job in each.task_runners(files)]
    fallbacks = [composer.configuration([job]) for each in ecosystems for job in each.fallbacks(files)]
    manifests = Configuration(source=MANIFESTS, config=composer.plain)

    trusted = _distinct([*main, *(found for job, found in set_ups if job.has("install")), *runners])
    # A second job of CI most often fails as the first did, so it is the first to make room.
    trusted = [each for each in trusted if len(trusted) <= _MOST_BEFORE_MANIFESTS or each not in main[1:]]
    del trusted[_MOST_BEFORE_MANIFESTS:]
    doubtful = [found for job, found in set_ups if not job.has("install")]
    doubtful += [] if main else _from_ci(composer, testing, jobs)[:1]
    rest = [*fallbacks[:1], *doubtful, *fallbacks[1:]]
    # The manifests stay even where another says the same, since half a `.pullwright.toml` is completed from them.
    later = _distinct([*trusted, manifests, *rest])[len(trusted) :]
    ordered = [*trusted, manifests, *(each for each in later if each is not manifests)]
    return Candidates(tuple(ordered), tuple(dict.fromkeys(notes)))


def _set_ups(workflows: Workflows, notes: list[str]) -> list[CiJob]:
    """The set-ups that were written for an agent or a developer."""
    found = workflows.copilot()
    for path in workflows.files.matching(devcontainer.PATHS)[:1]:
        try:
            found.append(devcontainer.read(workflows.files, path))
        except Unreadable as error:
            notes.append(skipped(path, error))
    return [each for each in found if each.has("install") or each.tools or each.job.env or each.services]


def _from_ci(composer: Composer, testing: Sequence[CiJob], jobs: Sequence[CiJob]) -> list[Configuration]:
    """The best job, and the next that is not already a part of its configuration."""
    linting = [each for each in jobs if each.has("lint", "types") and not each.has("test")]
    linters = [each.job for each in linting if each.oddness < 2 and not is_side(f"{each.name} {each.title}")]
    found, taken = list[Configuration](), list[CiJob]()
    for job in testing[:8]:
        if len(found) < 2 and not any(job is each for each in taken):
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
