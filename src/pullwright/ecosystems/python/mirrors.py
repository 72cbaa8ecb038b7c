"""The indexes in the operator's settings for pip and uv. Each tool gets the other's if it has none."""

import configparser
import contextlib
import tomllib
from collections.abc import Mapping
from pathlib import Path

from pullwright.sandboxes.egress.mirrors import Mirrors, Operator, read, urls_in


class PipMirrors(Mirrors):
    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        config = Path(operator.environ.get("XDG_CONFIG_HOME") or operator.home / ".config")
        pip, uv = _pip(operator, config, "index-url")[:1], _uv(operator.environ, config)
        extra = _pip(operator, config, "extra-index-url")
        indexes = {"PIP_INDEX_URL": pip or uv, "PIP_EXTRA_INDEX_URL": extra, "UV_DEFAULT_INDEX": uv or pip}
        self.variables = operator.variables(indexes)


def _pip(operator: Operator, config: Path, key: str) -> list[str]:
    if value := operator.environ.get("PIP_" + key.upper().replace("-", "_")):
        return urls_in(value)
    files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", f"{operator.home}/.pip/pip.conf", f"{config}/pip/pip.conf"]
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    for file in [*files, operator.environ.get("PIP_CONFIG_FILE", "")]:
        with contextlib.suppress(configparser.Error):
            settings.read_string(read(Path(file)))
    return urls_in(settings.get("install", key, fallback="") or settings.get("global", key, fallback=""))


def _uv(environ: Mapping[str, str], config: Path) -> list[str]:
    found = [environ.get("UV_DEFAULT_INDEX"), environ.get("UV_INDEX_URL")]
    for file in (config / "uv/uv.toml", Path("/etc/uv/uv.toml")):
        with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
            settings = tomllib.loads(read(file))
            found += [index.get("url") for index in settings.get("index", []) if index.get("default")]
            found.append(settings.get("index-url"))
    return urls_in(" ".join(map(str, filter(None, found))))[:1]
