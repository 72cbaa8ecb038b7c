"""Python."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Python(Ecosystem):
    name = "python"
    sources = r".*\.(?:py)"
    manifests = (
        PROJECT_FOLDER
        + r"(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|Pipfile|manage\.py|test\.py|\.?pytest\.(?:ini|toml)|\.flake8|\.?mypy\.ini|\.?ruff\.toml|(?:tests?/)?(?=[^/]*requirements)[\w.-]+\.txt|requirements/[\w.-]+\.txt)"
    )
    dependency_files = (
        ANY_FOLDER
        + r"(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|Pipfile(?:\.lock)?|(?:uv|poetry|pdm)\.(?:lock|toml)|pylock(?:\.[\w-]+)?\.toml|(?=[^/]*(?:requirements|constraints))[^/]+\.(?:txt|in)|requirements/.+\.(?:txt|in)|\.python-version)"
    )
