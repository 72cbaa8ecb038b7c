"""The configurations to try on a repository, the most trusted first."""

from collections.abc import Sequence
from dataclasses import dataclass

from pullwright.core.repository.config import Configuration
from pullwright.core.repository.files import Files
from pullwright.detection.ci import devcontainer
from pullwright.detection.ci.github import Workflows
from pullwright.detection.ci.gitlab import Pipeline
from pullwright.detection.composing import Composer
from pullwright.detection.from_ci import from_ci, with_other_suites
from pullwright.detection.likeness import are_same, told_apart
from pullwright.ecosystems import used_by

_MOST_BEFORE_MANIFESTS = 3  # Five are tried, and the manifests and a fallback must be among them.


@dataclass(frozen=True)
class Candidates:
    configurations: tuple[Configuration, ...]  # never empty, though the last may have no check
    notes: tuple[str, ...] = ()  # whole sentences, on what could not be understood


def candidates(files: Files) -> Candidates:
    composer, ecosystems, notes = Composer(files), used_by(files.paths), list[str]()
    workflows, manifests = Workflows(files, notes), composer.manifests
    ci = from_ci(composer, jobs := [*workflows.jobs(), *Pipeline(files, notes).jobs()])
    set_ups, bare_set_ups = list[Configuration](), list[Configuration]()
    for each in [*workflows.copilot(), *devcontainer.jobs(files, notes)]:
        found = composer.set_up_by(each.job, next(iter(ci.trusted), manifests))
        (set_ups if each.has("install") else bare_set_ups).append(found.model_copy(update={"notes": tuple(each.notes)}))
    runners = [composer.configuration([job]) for each in ecosystems for job in each.task_runners(files)]
    fallbacks = told_apart([composer.configuration([job]) for each in ecosystems for job in each.fallbacks(files)])

    trusted = _distinct([*ci.trusted, *set_ups, *runners])
    if len(trusted) > _MOST_BEFORE_MANIFESTS:  # A second job of CI most often fails as the first did.
        trusted = [each for each in trusted if each not in ci.trusted[1:]][:_MOST_BEFORE_MANIFESTS]
    rest = _distinct([*trusted, manifests, *fallbacks[:1], *ci.doubtful, *fallbacks[1:], *bare_set_ups])[len(trusted) :]
    # The manifests stay even where another says the same, since half a `.pullwright.toml` is completed from them.
    ordered = (*trusted, manifests, *(each for each in rest if each is not manifests))
    return Candidates(tuple(with_other_suites(each, jobs) for each in ordered), tuple(dict.fromkeys(notes)))


def _distinct(found: Sequence[Configuration]) -> list[Configuration]:
    return [each for at, each in enumerate(found) if not any(are_same(each.config, b.config) for b in found[:at])]
