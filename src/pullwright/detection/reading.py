"""Which of a commit's files are read. Of every other file, the name is enough."""

import re
from collections.abc import Iterable

from pullwright.ecosystems import in_any

_OURS = re.compile(
    r"""
      \.pullwright\.toml
    | (?i:(?:\.github/|docs/)?(?:agents|claude|contributing)\.md | \.claude/claude\.md)
    | (?i:(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?) | \.pre-commit-config\.yaml
    | \.github/(?:workflows/[^/]+|semantic)\.ya?ml
    | (?:\.config/)?\.?commitlintrc(?:\.\w+)? | commitlint\.config\.\w+
    | \.gitmodules | package\.yaml | \.tool-versions | (?:\.|\.config/)?mise\.toml
    | (?:\.github/(?:[^/]+/){1,3})?action\.ya?ml
    | (?:\.?gitlab(?:-ci)?|\.?ci)/(?:[^/]+/){0,3}[^/]+\.ya?ml | (?:[^/]+/){0,2}[^/]*gitlab-ci[^/]*\.ya?ml
    | \.devcontainer\.json | \.devcontainer/(?:[^/]+/)?devcontainer\.json
    # Scripts that CI may call
    | (?:[^/]+/){0,2}[^/]+\.(?:ba)?sh | \.github/.+\.sh | (?:[^/]+/)?(?:scripts?|\.?ci|bin)/[\w-]+
    """,
    re.VERBOSE,
)
_MOST_READ = 2000


def worth_reading(path: str) -> bool:
    return bool(_OURS.fullmatch(path) or in_any("manifests").fullmatch(path))


def to_read(paths: Iterable[str]) -> set[str]:
    """Those worth reading, up to a bound. The nearest to the root come first."""
    return set(sorted(filter(worth_reading, paths), key=lambda path: (path.count("/"), path))[:_MOST_READ])
