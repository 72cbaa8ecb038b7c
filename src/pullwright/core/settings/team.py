"""Which repositories are worked on."""

from typing import Annotated

from pydantic import AfterValidator

from pullwright.core.access import repository_patterns
from pullwright.core.record import Config
from pullwright.core.settings.values import Words


class TeamSettings(Config):
    enabled_repos: Annotated[Words, AfterValidator(repository_patterns)] = ()  # narrows the ALLOWED_ lists
