"""The paths whose change waits for a person: a push runs CI, which has secrets, and CODEOWNERS decides who reviews."""

import re
from collections.abc import Iterable

_GUARDED = re.compile(
    r"""
      \.(?:github|gitea|forgejo)(?:/(?:workflows|actions)(?:/.*)?)?
    | \.(?:circleci|buildkite|woodpecker|semaphore|teamcity|tekton|azure-pipelines|gitlab/ci)(?:/.*)?
    | \.(?:travis|drone|woodpecker|cirrus)\.(?:ya?ml|star|jsonnet)
    | (?:.*/)?(?:[^/]*\.gitlab-ci|azure-pipelines[^/]*|bitbucket-pipelines|\.?appveyor|cloudbuild|buildspec)\.ya?ml
    | (?:.*/)?(?:action|bitrise|codemagic)\.ya?ml
    | (?:.*/)?(?:Jenkinsfile[^/]*|CODEOWNERS)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def guarded(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if _GUARDED.fullmatch(path)]
