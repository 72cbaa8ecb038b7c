"""Which of a commit's files are read. Of every other file, the name is enough."""

import re
from collections.abc import Iterable

from pullwright.detection.ci import devcontainer
from pullwright.detection.ci.started import COMPOSE_FILES
from pullwright.detection.shell.tasks import TASK_FILES
from pullwright.ecosystems import in_any

_OURS = re.compile(
    r"""
      \.pullwright\.toml
    | (?i:(?:\.github/|docs/)?(?:agents|claude|contributing)\.md | \.claude/claude\.md)
    | (?i:(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?) | \.pre-commit-config\.yaml
    | \.github/(?:workflows/[^/]+|semantic)\.ya?ml
    | (?:\.config/)?\.?commitlintrc(?:\.\w+)? | commitlint\.config\.\w+
    | \.gitmodules | package\.yaml | \.tool-versions | (?:\.|\.config/)?mise\.toml
    """,
    re.VERBOSE,
)
_FOR_CI = re.compile(
    r"""
      (?:\.github/(?:[^/]+/){1,3})?action\.ya?ml
    | (?:\.?gitlab(?:-ci)?|\.?ci)/(?:[^/]+/){0,3}[^/]+\.ya?ml | (?:[^/]+/){0,2}[^/]*gitlab-ci[^/]*\.ya?ml
    # Scripts that CI may call
    | (?:[^/]+/){0,2}[^/]+\.(?:ba)?sh | \.github/.+\.sh | (?:[^/]+/)?(?:scripts?|\.?ci|bin)/[\w-]+
    | (?:tests?/)?(?:run[_-]?)?tests?
    """
    f"| {devcontainer.PATHS} | {COMPOSE_FILES} | (?:[^/]+/)?(?:{TASK_FILES})",
    re.VERBOSE,
)
_MOST_READ = 2000
_MOST_READ_FOR_CI = 500


def worth_reading(path: str) -> bool:
    return bool(_OURS.fullmatch(path) or _FOR_CI.fullmatch(path) or in_any("manifests").fullmatch(path))


def to_read(paths: Iterable[str]) -> set[str]:
    """Those worth reading, up to a bound. The nearest to the root come first, and what CI calls has its own bound."""
    wanted = sorted(filter(worth_reading, paths), key=lambda path: (path.count("/"), path))
    for_ci = {path for path in wanted if not (_OURS.fullmatch(path) or in_any("manifests").fullmatch(path))}
    manifests = [path for path in wanted if path not in for_ci]
    return {*manifests[:_MOST_READ], *[path for path in wanted if path in for_ci][:_MOST_READ_FOR_CI]}
