"""`pullwright setup`: connects the model and each service, and saves their credentials in the operator's `.env`."""

import os
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from pullwright.channels.registry import CHANNELS, joined, titles
from pullwright.cli.configuration import load_settings
from pullwright.cli.setup.model import ask_for_model, model_in, overridden
from pullwright.cli.setup.stored_keys import remove_keys, store_keys
from pullwright.core.access.sandbox import LOOPBACK_NAMES, REPOSITORY
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.settings.observability import SERVICES
from pullwright.core.settings.values import Url
from pullwright.forges.registry import FORGES
from pullwright.wizard.questions import ask, confirm, reject
from pullwright.wizard.wizard import ORGANIZATION, ORGANIZATION_HINT, Wizard


class Setup:
    """A credential that is set is not asked for again. With no terminal, answers are read line by line."""

    def __init__(self, settings: Settings, env_file: Path, url: str | None, org: str | None, name: str) -> None:
        if org and not ORGANIZATION.fullmatch(org):
            raise UsageError(f"--org: {ORGANIZATION_HINT}")
        self._wizard = Wizard(settings, env_file, name, _public(url) if url else None, org)

    def run(self, asked: Sequence[str]) -> None:
        wizard = self._wizard
        connections = {each.name: each.set_up for each in FORGES} | {name: c.set_up for name, c in CHANNELS.items()}
        usual = ["model", *connections, "api"]
        if unknown := [each for each in asked if each not in usual and each not in SERVICES]:
            known = ", ".join([*usual, *SERVICES])
            raise UsageError(f"There is nothing called '{unknown[0]}' to set up. Choose from: {known}.")
        parts, wizard.by_name = asked or usual, bool(asked)
        if saves := bool(set(parts) & set(usual)):
            wizard.save({})  # A forge shows a key once, so a file that cannot be written must be known before.
        if "model" in parts:
            self._model(again=bool(asked))
        if not wizard.public_url and connections.keys() & parts:
            print(_who_needs_an_address())
            answer = ask("The address, as in https://agent.example.com (Enter for none):")
            wizard.public_url = _public(answer) if answer else None
        for name in (each for each in parts if each != "model"):
            print(f"\n== {name} ==")
            if name in SERVICES:
                store_keys(name, wizard.settings)
            elif name == "api":
                self._api()
            else:
                connections[name](wizard, wizard.settings)
        if CHANNELS.keys() & parts:
            self._default_repository()
        if saves and not model_in(wizard.settings):
            print("\nRuns need a model: `pullwright setup model` asks for its key.")
        where = f"The settings are in {wizard.file}. " if saves else ""
        then = 'run "TASK"' if set(parts) == {"model"} else "serve"
        print(f"\n{where}Next: `pullwright doctor`, then `pullwright {then}`.")

    def remove(self, asked: Sequence[str]) -> None:
        if not asked or set(asked) - set(SERVICES):
            raise UsageError(
                f"--remove is for {' and '.join(SERVICES)}. The other credentials are in {self._wizard.file}."
            )
        for name in asked:
            remove_keys(name, self._wizard.settings)

    def _model(self, *, again: bool) -> None:
        print("== model ==")
        if current := model_in(self._wizard.settings):
            print(f"The model is {current}.{'' if again else ' `pullwright setup model` changes it.'}")
        if (again or not current) and (values := ask_for_model(self._wizard.settings, self._wizard.file)):
            self._wizard.save(values, without=[name for name, value in values.items() if not value])
            self._wizard.settings = load_settings(os.environ, self._wizard.file)
            for name in overridden(values, self._wizard.file):
                print(f"   Your environment or config.toml sets {name} too, and comes first. Remove it there.")
        print()

    def _default_repository(self) -> None:
        """A chat or a tracker reaches only the repositories that the operator has named."""
        settings = load_settings(os.environ, self._wizard.file)
        if settings.routed_repositories or any(any(each.allowed(settings)) for each in FORGES):
            return
        if not any(each.has_credentials(settings) for each in CHANNELS.values()):
            return
        question = "The repository for tasks that name none, as owner/name (Enter skips it):"
        print()
        while (answer := ask(question)) and not re.fullmatch(REPOSITORY, answer):
            reject("That is no repository: one looks like acme/api.")
        self._wizard.save({"PULLWRIGHT_DEFAULT_REPO": answer})
        if not answer:
            listed = next(each.repositories_setting for each in FORGES if each.name == settings.default_forge)
            print(f"{titles('and')} reach no repository until you set PULLWRIGHT_DEFAULT_REPO or {listed}.")

    def _api(self) -> None:
        if self._wizard.settings.api_token:
            print("PULLWRIGHT_API_TOKEN is set.")
        elif confirm("Open the API, with a new token?"):
            self._wizard.save({"PULLWRIGHT_API_TOKEN": secrets.token_urlsafe(32)})


def _who_needs_an_address() -> str:
    senders = [*(each.title for each in FORGES), *(each.title for each in CHANNELS.values() if each.needs_webhooks)]
    others = [f"{each.title} works without." for each in CHANNELS.values() if not each.needs_webhooks]
    return " ".join([f"{joined(senders, 'and')} send webhooks, so they need the service's public address.", *others])


def _public(url: str) -> str:
    try:
        address: str = TypeAdapter(Url).validate_python(url)
    except ValidationError:
        raise UsageError("The public address must be a URL that starts with https://.") from None
    if urlsplit(address).hostname in LOOPBACK_NAMES:
        others = joined([*(each.title for each in FORGES), *(each.title for each in CHANNELS.values())], "and")
        print(f"Warning: only this machine can reach {address}, so {others} cannot.")
    return address
