"""Which models the live suite calls. As a program it says so, and fails if there are none."""

import os
import sys
from dataclasses import dataclass, field

from pydantic import SecretStr, TypeAdapter, ValidationError

from pullwright.cli.configuration import load_settings
from pullwright.core.errors import UsageError
from pullwright.core.settings import variable_name, variable_names
from pullwright.core.settings.clouds import CloudSettings
from pullwright.core.settings.models import Dollars, ModelSettings
from pullwright.core.settings.network import NetworkSettings
from pullwright.forges.registry import all_settings
from pullwright.models.catalog import DEFAULTS, choose_models


@dataclass(frozen=True)
class Account:
    models: tuple[str, ...]
    key: str | None  # the variable that holds it
    signs: tuple[str, ...] = ()  # other variables that show that there is an account


# A cloud is tried only if one of its variables is set, since its credential chain would otherwise search the network.
ACCOUNTS = {
    "anthropic": Account((DEFAULTS["anthropic"],), "ANTHROPIC_API_KEY"),
    "openai": Account((DEFAULTS["openai"],), "OPENAI_API_KEY"),
    "google": Account((DEFAULTS["google"],), "GOOGLE_API_KEY"),
    "bedrock": Account(
        (f"global.anthropic.{DEFAULTS['anthropic']}",), "AWS_BEARER_TOKEN_BEDROCK", ("AWS_ACCESS_KEY_ID", "AWS_PROFILE")
    ),
    "vertex": Account(
        (DEFAULTS["anthropic"], DEFAULTS["google"]), None, ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT")
    ),
    "azure": Account((DEFAULTS["openai"],), "AZURE_OPENAI_API_KEY", ("AZURE_OPENAI_ENDPOINT",)),
    "openrouter": Account(("anthropic/claude-sonnet-5.5",), "OPENROUTER_API_KEY"),
}


@dataclass
class Choice:
    variables: dict  # the person's environment, with none of their settings but how to reach the models
    dollars: float  # for each model
    models: list = field(default_factory=list)
    skipped: dict = field(default_factory=dict)  # why, by provider


def choose(environ):
    """Keys count whether they are in the environment or in the `.env` that `pullwright setup` writes."""
    settings = load_settings(environ)
    choice = Choice(_variables(environ, settings), _dollars(environ))
    if named := environ.get("LIVE_MODELS", "").split():
        choice.models = list(dict.fromkeys(_checked(each, settings) for each in named))
        return choice
    own = _checked(settings.model, settings) if settings.model else ""
    for provider, account in ACCOUNTS.items():
        signs = list(filter(None, [account.key, *account.signs]))
        if own.startswith(f"{provider}:"):
            continue
        if not any(map(choice.variables.get, signs)):
            choice.skipped[provider] = f"{' or '.join(signs)} is not set."
        elif provider == "openai" and own.startswith(("openai-compatible:", "vllm:")):
            choice.skipped[provider] = f"OPENAI_API_KEY is for {own}."
        else:
            try:
                choice.models += [_checked(f"{provider}:{each}", settings) for each in account.models]
            except UsageError as error:  # A cloud's variables may be there for something else.
                choice.skipped[provider] = str(error)
    choice.models += [own] if own else []
    return choice


def _checked(name, settings):
    return str(choose_models(settings.model_copy(update={"fallback_model": None}), name)[0])


def _dollars(environ):
    try:
        return TypeAdapter(Dollars).validate_python(environ.get("LIVE_BUDGET_USD") or 1)
    except ValidationError:
        raise UsageError("LIVE_BUDGET_USD must be a number above zero.") from None


def _variables(environ, settings):
    ours = {
        name
        for each in all_settings().model_fields.keys() - NetworkSettings.model_fields.keys()
        for name in variable_names(each)
    }
    variables = {name: value for name, value in environ.items() if name not in ours}
    for each in ["sandbox_type", *ModelSettings.model_fields, *CloudSettings.model_fields]:
        name, value = variable_name(each), getattr(settings, each)
        if value and each in settings.model_fields_set and not name.startswith("PULLWRIGHT_"):
            variables[name] = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
    if settings.model_prices:
        variables["PULLWRIGHT_MODEL_PRICES"] = TypeAdapter(dict).dump_json(settings.model_prices).decode()
    return variables


def main():
    try:
        choice = choose(os.environ)
        for provider, why in choice.skipped.items():
            print(f"Skipping {provider}: {why}")
        if not choice.models:
            raise UsageError("No provider's key is set, so nothing was tried. Set one of those above.")
    except UsageError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    print(f"Trying {', '.join(choice.models)}, with a budget of ${choice.dollars:g} for each.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
