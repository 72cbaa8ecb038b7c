"""`pullwright setup github`."""

from pullwright.forges.github.api import GitHubApi
from pullwright.forges.github.manifest_flow import create_app
from pullwright.forges.github.settings import GitHubSettings
from pullwright.wizard.questions import ask, confirm, reject
from pullwright.wizard.wizard import ORGANIZATION, ORGANIZATION_HINT, Wizard


def set_up(wizard: Wizard, settings: GitHubSettings) -> None:
    if settings.github_app_id:
        return print("An App is set up. To make another, remove GITHUB_APP_ID first.")
    if not (wizard.by_name or confirm("Create a GitHub App now?")):
        return print("Skipped. `pullwright setup github` creates it.")
    if settings.github_webhook_secret:
        print("The App comes with a webhook secret of its own, which replaces GITHUB_WEBHOOK_SECRET.")
    if not wizard.public_url:
        print("With no public address, the App can publish pull requests but gets no mentions.")
    owner = wizard.org or _ask_for_owner()
    app = create_app(GitHubApi(settings), wizard.name, wizard.public_url, owner)
    names = {
        "id": "APP_ID",
        "pem": "APP_PRIVATE_KEY",
        "webhook_secret": "WEBHOOK_SECRET",
        "client_id": "APP_CLIENT_ID",
        "client_secret": "APP_CLIENT_SECRET",
    }
    wizard.save({f"GITHUB_{name}": str(app.get(key) or "") for key, name in names.items()})
    wizard.save({"DASHBOARD_BASE_URL": "" if settings.dashboard_base_url else wizard.public_url or ""})
    if not (settings.allowed_github_orgs or settings.configured_admins):
        print("To let people sign in to the dashboard, set ALLOWED_GITHUB_ORGS and CONFIGURED_ADMINS.")
    whose = f"{owner}'s" if owner else "your own"
    return print(f"The App is created. Install it on {whose} repositories: {app['html_url']}/installations/new")


def _ask_for_owner() -> str | None:
    """The App is private, so that no stranger can install it."""
    print("The App can be installed only on the repositories of the account that owns it.")
    question = "The organization that should own it (Enter for your personal account):"
    while (answer := ask(question)) and not ORGANIZATION.fullmatch(answer):
        reject(f"That is no owner for the App. Here or with --org, {ORGANIZATION_HINT}")
    return answer or None
