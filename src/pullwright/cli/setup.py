"""`pullwright setup`: connects each service, and saves its credentials in the operator's `.env`."""

import json
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import dotenv
from pydantic import TypeAdapter, ValidationError

from pullwright.channels.slack.manifest import manifest
from pullwright.cli.manifest_flow import create_app
from pullwright.cli.questions import ask, ask_secret
from pullwright.cli.stored_keys import remove_keys, store_keys
from pullwright.core.access import LOOPBACK_NAMES
from pullwright.core.errors import UsageError
from pullwright.core.observability import SERVICES
from pullwright.core.settings import Settings
from pullwright.core.settings.values import Url
from pullwright.core.text import decode
from pullwright.forges.github_api import GitHubApi


class Setup:
    """A credential that is set is not asked for again. With no terminal, answers are read line by line."""

    def __init__(self, settings: Settings, env_file: Path, url: str | None, org: str | None, name: str) -> None:
        self._settings, self._file, self._org, self._name = settings, env_file, org, name
        self._url = _public(url) if url else None

    def run(self, asked: Sequence[str]) -> None:
        parts = {"github": self._github, "slack": self._slack, "linear": self._linear, "api": self._api}
        if unknown := [each for each in asked if each not in parts and each not in SERVICES]:
            known = ", ".join([*parts, *SERVICES])
            raise UsageError(f"There is nothing called '{unknown[0]}' to set up. Choose from: {known}.")
        if saves := not asked or bool(set(asked) & set(parts)):
            self._save({})  # GitHub shows a key once, so a file that cannot be written must be known before.
        if not self._url and (not asked or set(asked) - {"api", *SERVICES}):
            print("GitHub and Linear send webhooks, so they need the service's public address. Slack works without.")
            answer = ask("The address, as in https://agent.example.com (Enter for none):")
            self._url = _public(answer) if answer else None
        for name in asked or parts:
            print(f"\n== {name} ==")
            if (
                name == "github"
                and not asked
                and not self._settings.github_app_id
                and ask("Create a GitHub App now? [y/N]")[:1].lower() != "y"
            ):
                print("Skipped. `pullwright setup github` creates it.")
            elif name in SERVICES:
                store_keys(name, self._settings)
            else:
                parts[name]()
        where = f"The settings are in {self._file}. " if saves else ""
        print(f"\n{where}Next: `pullwright doctor`, then `pullwright serve`.")

    def remove(self, asked: Sequence[str]) -> None:
        if not asked or set(asked) - set(SERVICES):
            raise UsageError(f"--remove is for {' and '.join(SERVICES)}. The other credentials are in {self._file}.")
        for name in asked:
            remove_keys(name, self._settings)

    def _github(self) -> None:
        if self._settings.github_app_id:
            return print("An App is set up. To make another, remove GITHUB_APP_ID first.")
        if self._settings.github_webhook_secret:
            print("The App comes with a webhook secret of its own, which replaces GITHUB_WEBHOOK_SECRET.")
        if not self._url:
            print("With no public address, the App can publish pull requests but gets no mentions.")
        app = create_app(GitHubApi(self._settings), self._name, self._url, self._org)
        names = {
            "id": "APP_ID",
            "pem": "APP_PRIVATE_KEY",
            "webhook_secret": "WEBHOOK_SECRET",
            "client_id": "APP_CLIENT_ID",
            "client_secret": "APP_CLIENT_SECRET",
        }
        self._save({f"GITHUB_{name}": str(app.get(key) or "") for key, name in names.items()})
        self._save({"DASHBOARD_BASE_URL": "" if self._settings.dashboard_base_url else self._url or ""})
        if not (self._settings.allowed_github_orgs or self._settings.configured_admins):
            print("To let people sign in to the dashboard, set ALLOWED_GITHUB_ORGS and CONFIGURED_ADMINS.")
        return print(f"The App is created. Install it on your repositories: {app['html_url']}/installations/new")

    def _slack(self) -> None:
        settings = self._settings
        print("1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste this:\n")
        print(json.dumps(manifest(self._name, self._url), indent=2))
        print("\n2. Install the app to your workspace, and copy its Bot User OAuth Token.")
        if not settings.slack_bot_token:
            self._save({"SLACK_BOT_TOKEN": ask_secret("SLACK_BOT_TOKEN", "xox")})
        if self._url:
            print("3. Copy the Signing Secret from Basic Information. Once the service runs, verify the Request URL.")
            if not settings.slack_signing_secret:
                self._save({"SLACK_SIGNING_SECRET": ask_secret("SLACK_SIGNING_SECRET")})
        else:
            print("3. Under Basic Information, generate an App-Level Token with the scope connections:write.")
            if not settings.slack_app_token:
                self._save({"SLACK_APP_TOKEN": ask_secret("SLACK_APP_TOKEN", "xapp-")})
        print(
            "4. Invite the bot to a channel. Set PULLWRIGHT_DEFAULT_REPO, or list repositories in ALLOWED_GITHUB_REPOS."
        )

    def _linear(self) -> None:
        settings = self._settings
        print("1. In Linear, under Settings, Security & access, create an API key that can read and write.")
        print("   Replies appear under its owner's name, so an account of its own is best.")
        if not settings.linear_api_key:
            self._save({"LINEAR_API_KEY": ask_secret("LINEAR_API_KEY", "lin_")})
        print(f"2. Under Settings, API, create a webhook to {self._url or 'https://YOUR_ADDRESS'}/webhooks/linear")
        print("   for Comments and Issues, and copy its signing secret.")
        if not settings.linear_webhook_secret:
            self._save({"LINEAR_WEBHOOK_SECRET": ask_secret("LINEAR_WEBHOOK_SECRET")})
        print(f"3. Map teams and projects to repositories, in {settings.home / 'config.toml'}:\n")
        print('   [linear_repos]\n   ENG = "acme/api"\n   "ENG/Mobile" = "acme/app"')

    def _api(self) -> None:
        if self._settings.api_token:
            print("PULLWRIGHT_API_TOKEN is set.")
        elif ask("Open the API, with a new token? [y/N]")[:1].lower() == "y":
            self._save({"PULLWRIGHT_API_TOKEN": secrets.token_urlsafe(32)})

    def _save(self, values: Mapping[str, str]) -> None:
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(mode=0o600)
            self._file.chmod(0o600)
            if (text := decode(self._file.read_bytes())).encode() != self._file.read_bytes():
                self._file.write_text(text, "utf-8")  # dotenv edits plain UTF-8 alone.
            for name, value in values.items():
                if value:
                    dotenv.set_key(self._file.resolve(), name, value.replace("\n", "\\n"))
                    print(f"   Saved {name}.")
        except OSError as error:
            raise UsageError(f"{self._file} cannot be written: {error.strerror}. Give another --env-file.") from None


def _public(url: str) -> str:
    try:
        address: str = TypeAdapter(Url).validate_python(url)
    except ValidationError:
        raise UsageError("The public address must be a URL that starts with https://.") from None
    if urlsplit(address).hostname in LOOPBACK_NAMES:
        print(f"Warning: only this machine can reach {address}, so GitHub, Slack and Linear cannot.")
    return address
