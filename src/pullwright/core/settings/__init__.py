"""The operator's settings. `cli/configuration.py` reads them once; everything else is handed this value.

`scripts/reference.py` writes docs/configuration.md from the docstrings of these classes and of their fields.
"""

from collections.abc import Iterator

from pydantic import SecretStr

from pullwright.core.access.identity import Identity
from pullwright.core.record import Config
from pullwright.core.settings.browser import BrowserSettings
from pullwright.core.settings.changes import ChangeSettings
from pullwright.core.settings.ci import CiSettings
from pullwright.core.settings.clouds import CloudSettings
from pullwright.core.settings.customizing import CustomizingSettings
from pullwright.core.settings.delegation import DelegationSettings
from pullwright.core.settings.login import LoginSettings
from pullwright.core.settings.models import BudgetSettings, ModelSettings
from pullwright.core.settings.monitoring import MonitoringSettings
from pullwright.core.settings.network import NetworkSettings
from pullwright.core.settings.review import ReviewSettings
from pullwright.core.settings.sandboxes import SandboxSettings
from pullwright.core.settings.service import ServiceSettings
from pullwright.core.settings.storage import StorageSettings
from pullwright.core.settings.tool_servers import ToolServerSettings
from pullwright.core.settings.values import Named, RouteForm


class Settings(
    StorageSettings,
    ModelSettings,
    CloudSettings,
    BudgetSettings,
    ChangeSettings,
    ServiceSettings,
    LoginSettings,
    SandboxSettings,
    ReviewSettings,
    CiSettings,
    BrowserSettings,
    DelegationSettings,
    ToolServerSettings,
    CustomizingSettings,
    MonitoringSettings,
    NetworkSettings,
):
    """A forge or a channel adds its own in a subclass. `forges/registry.py` joins those into one class."""

    @property
    def default_forge(self) -> str:
        """The name of the forge that is meant by a login or a repository's name with no host."""
        return ""

    @property
    def default_owner(self) -> str | None:
        """Of a repository that a request names without one."""
        return self.default_repo_owner

    @property
    def routed_repositories(self) -> list[str]:
        """The team's default, and those to which a channel's places are mapped."""
        mapped = [name for field in self.route_forms() for name in getattr(self, field).values()]
        return list(filter(None, [self.team_repo, *mapped]))

    @classmethod
    def route_forms(cls) -> dict[str, RouteForm]:
        """By the name of each setting that holds routes."""
        marks = ((name, mark) for name, field in cls.model_fields.items() for mark in field.metadata)
        return {name: mark for name, mark in marks if isinstance(mark, RouteForm)}

    def trusts_email_of(self, person: Identity) -> bool:
        return True

    def secret_values(self) -> list[str]:
        return [*_secrets_in(self), *(each.sent for each in self.registries.values()), *self.proxy_logins]


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Config | dict):
        yield from _secrets_in(tuple(dict(value).values()))
    elif isinstance(value, tuple):
        for each in value:
            yield from _secrets_in(each)


_UNPREFIXED = (
    "anthropic_",
    "openai_",
    "google_",
    "ollama_",
    "aws_",
    "azure_",
    "openrouter_",
    "exa_",
    "sandbox_type",
    "default_repo_",
    "default_prompt_",
)


def variable_names(field: str) -> tuple[str, ...]:
    """The environment variables of a setting. A forge's, a channel's and other programs' have no prefix."""
    if field not in Settings.model_fields:
        return (field.upper(),)
    marks = Settings.model_fields[field].metadata
    usual = field.upper() if field.startswith(_UNPREFIXED) else f"PULLWRIGHT_{field.upper()}"
    return next((each.variables for each in marks if isinstance(each, Named)), (usual,))


def variable_name(field: str) -> str:
    return variable_names(field)[0]
