"""The configurations to try on a repository, the most trusted first."""

from dataclasses import dataclass

from pullwright.core.files import Files
from pullwright.core.repo_config import Configuration, RepoConfig
from pullwright.detection.manifests import detect
from pullwright.detection.versions import tools_for

MANIFESTS = "its manifests"


@dataclass(frozen=True)
class Candidates:
    configurations: tuple[Configuration, ...]  # never empty, though the last may have no check
    notes: tuple[str, ...] = ()  # whole sentences, on what could not be understood


def candidates(files: Files) -> Candidates:
    found = detect(files)
    config = RepoConfig(setup=found.setup or "", checks=found.checks, tools=tools_for(files, ()))
    return Candidates((Configuration(source=MANIFESTS, config=config),))
