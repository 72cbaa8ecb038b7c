"""How GitHub is reached, and which of its repositories are worked on."""

from pydantic import SecretStr

from pullwright.core.settings import Settings
from pullwright.core.settings.values import Key, SecureUrl, Words


class GitHubSettings(Settings):
    """GitHub"""

    github_token: Key | None = None
    """Needs write access to contents and pull requests, to statuses to post the verdict, and to workflows to push a
    change to them."""
    github_app_id: str | None = None
    """An App with the same permissions. It wins over a token."""
    github_app_private_key: SecretStr | None = None
    """The text of the App's `.pem` file."""
    github_app_installation_id: int | None = None
    """By default it is found from the repository."""
    github_webhook_secret: SecretStr | None = None
    """Opens `/webhooks/github`."""
    github_server_url: SecureUrl = "https://github.com"
    """For Enterprise Server. Plain HTTP is allowed on loopback alone."""
    github_app_client_id: str | None = None
    """With the next, people [sign in](login.md) with GitHub, and `serve` prints no link."""
    github_app_client_secret: Key | None = None
    """From the App's settings."""
    allowed_github_orgs: Words = ()
    """A repository must match this list or the next. With both empty there is no limit."""
    allowed_github_repos: Words = ()
    """As `owner/name`."""
