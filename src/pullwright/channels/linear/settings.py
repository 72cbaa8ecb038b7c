"""Linear's settings."""

from typing import Annotated

from pydantic import Field, SecretStr

from pullwright.core.settings import Settings
from pullwright.core.settings.values import Key, RouteForm, Routes, SecureUrl, Words

_FORM = RouteForm("Linear teams", "a team's key or name, or team/project", "ENG=acme/api")


class LinearSettings(Settings):
    """Linear"""

    linear_api_key: Key | None = None
    """For reading and replying."""
    linear_webhook_secret: SecretStr | None = None
    """Opens `/webhooks/linear`."""
    linear_api_url: SecureUrl = "https://api.linear.app/graphql"
    """Plain HTTP is allowed on loopback alone."""
    linear_replay_seconds: float = Field(default=60, gt=0, allow_inf_nan=False)
    """How far a webhook's time may be from ours."""
    linear_repos: Annotated[Routes, _FORM]
    """Teams' and projects' repositories, as in `ENG=acme/api,ENG/Mobile=acme/app`."""
    linear_allowed_users: Words = ()
    """Guests and outsiders who may steer, by id or email."""
