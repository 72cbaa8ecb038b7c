"""Reads the settings: the environment first, then `config.toml`, then `.env`. Never the repository's own `.env`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr, ValidationError

from pullwright.cli.terminal.reading import read_bytes, read_env_file
from pullwright.core.errors import UsageError
from pullwright.core.record import first_problem
from pullwright.core.settings import Settings, variable_name, variable_names
from pullwright.core.settings.clouds import CloudSettings
from pullwright.core.text.documents import toml_document
from pullwright.core.text.secrets import SHORTEST_SECRET
from pullwright.forges.registry import all_settings

# Open SWE's, of which no setting takes notice.
_WITHOUT_EFFECT = re.compile(
    r"(?:LANGGRAPH|LANGSMITH|DASHBOARD|DEFAULT_SANDBOX|DAYTONA|RUNLOOP|E2B|MODAL|CORRIDOR|GITHUB_APP_CLIENT|GITHUB_OAUTH"
    r"|SLACK_CLIENT|ADMIN_OIDC|OPEN_SWE)_\w+|SLACK_BOT_USER(?:_ID|NAME)|SLACK_TEAM_ID"
    r"|PUBLIC_REPO_ORG_GATE|EXTRA_INTERNAL_BOT_LOGINS|ALLOWED_GITHUB_USERS|LLM_REASONING_EFFORT|LLM_FALLBACK_MODEL_ID"
    r"|(?:GROQ|FIREWORKS|BASETEN)_API_KEY|POSTGRES_URI|SLACK_PUBLIC_BASE_URL"
)


def load_settings(environ: Mapping[str, str], env_file: Path | None = None) -> Settings:
    named = _read_env_file(env_file, environ) if env_file else {}
    data_home = environ.get("XDG_DATA_HOME") or "~/.local/share"
    home = Path(
        _unquoted(environ.get("PULLWRIGHT_HOME", "")) or named.get("PULLWRIGHT_HOME") or f"{data_home}/pullwright"
    )
    home = home.expanduser().resolve()
    if not env_file and (home / ".env").is_file():
        named = _read_env_file(home / ".env", environ)
    variables = _from_variables(environ)
    toml = _read_toml(home / "config.toml")
    try:
        settings = all_settings().model_validate({**_from_variables(named), **toml, **variables, "home": home})
    except ValidationError as error:
        key, problem = first_problem(error)
        field = key.partition(".")[0]
        in_file = not field or (field in toml and field not in variables)
        given = (name for each in (environ, named) for name in variable_names(field) if each.get(name))
        source = f"{home / 'config.toml'}{key and ': '}{key}" if in_file else next(given, variable_name(field))
        raise UsageError(f"{source}: {problem}") from None
    return _with_secrets(settings, {**named, **{name: value for name, value in environ.items() if value}})


def is_set_elsewhere(field: str, environ: Mapping[str, str], home: Path) -> bool:
    """Whether the environment or `config.toml` gives this setting, so that `.env` has no say."""
    return field in _from_variables(environ) or field in _read_toml(home / "config.toml")


def variables_without_effect(environ: Mapping[str, str], env_file: Path) -> list[str]:
    variables = {**(_read_env_file(env_file, environ) if env_file.is_file() else {}), **environ}
    named = {name for name, value in variables.items() if value and _WITHOUT_EFFECT.fullmatch(name)}
    # The SDKs read these themselves, from the environment alone.
    sdk = {"DAYTONA_V2_API_URL", "MODAL_EXTRA_CA_CERT_FILE"} & set(environ)
    return sorted(named - sdk - {name for field in all_settings().model_fields for name in variable_names(field)})


def _with_secrets(settings: Settings, variables: Mapping[str, str]) -> Settings:
    registries = {
        name: each.model_copy(update={"secret": _secret(f"registries.{name}", each.secret_env, variables)})
        for name, each in settings.registries.items()
    }
    servers = {}
    for name, server in settings.mcp_servers.items():
        secrets = {each: _secret(f"mcp_servers.{name}", each, variables) for each in server.secret_env.values()}
        servers[name] = server.model_copy(update={"secrets": secrets})
    return settings.model_copy(update={"registries": registries, "mcp_servers": servers})


def _secret(owner: str, variable: str, variables: Mapping[str, str]) -> SecretStr:
    if not (secret := _unquoted(variables.get(variable, ""))):
        raise UsageError(f"{owner}: {variable} is not set. Set it in the environment or the .env file.")
    if not (secret.isascii() and secret.isprintable()):
        raise UsageError(f"{variable}: it holds a line break or a character that no key has; copy it again")
    if len(secret) < SHORTEST_SECRET:
        raise UsageError(
            f"{variable}: a secret of under {SHORTEST_SECRET} characters cannot be told from ordinary text, "
            "so it could not be kept out of replies and logs. Use a token or a longer password."
        )
    return SecretStr(secret)


def _from_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """An empty variable counts as unset."""
    found = {
        field: next(filter(None, (_unquoted(variables.get(name, "")) for name in variable_names(field))), "")
        for field in all_settings().model_fields
    }
    return {field: value for field, value in found.items() if value}


def _unquoted(value: str) -> str:
    """`docker run --env-file` passes on the quotes around a value."""
    found = re.fullmatch(r"""(?s)"([^"]*)"|'([^']*)'""", value := value.strip())
    return (found[1] or found[2] or "").strip() if found else value


def _read_env_file(path: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """What the environment overrides is not checked: a shell may have read the same file. Nor are a cloud's."""
    fields = all_settings().model_fields.keys() - CloudSettings.model_fields.keys()
    unset = [names for names in map(variable_names, fields) if not any(map(environ.get, names))]
    return read_env_file(path, {name for names in unset for name in names}, environ)


def _read_toml(path: Path) -> dict[str, Any]:
    return toml_document(read_bytes(path, "The settings file"), str(path)) if path.is_file() else {}
