"""Reads a configuration that someone has written."""

from pydantic import ValidationError

from pullwright.core.errors import UsageError
from pullwright.core.record import first_problem
from pullwright.core.repository.config import RepoConfig
from pullwright.core.text.documents import toml_document
from pullwright.core.text.plain import one_line
from pullwright.ecosystems import TOOLS


def parse_repo_config(data: bytes, source: str) -> RepoConfig:
    try:
        config = RepoConfig.model_validate(toml_document(data, source))
    except ValidationError as error:
        key, problem = first_problem(error)
        raise UsageError(f"{source}: {key + ': ' if key else ''}{problem}") from None
    for name, version in config.tools.items():
        if name not in TOOLS:
            raise UsageError(f"{source}: tools: '{one_line(name, 60)}' is unknown; use one of {', '.join(TOOLS)}")
        if not TOOLS[name].parse(version):
            raise UsageError(f'{source}: tools.{name}: write a version or a range, as in "22" or ">=3.10,<3.14"')
    return config
