"""The package registries that the operator's own tools use. A company's mirrors have private addresses."""

import asyncio
import configparser
import contextlib
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from pullwright.core.text import decode

_URL = re.compile(r"https?://[^\s,|\"'<>]+")
# pip's defaults, from the installed copy or from the one that ships with Python.
_ASK_PIP = """
import ensurepip, glob, os, sys
sys.path += glob.glob(os.path.dirname(ensurepip.__file__) + '/_bundled/pip*.whl')
sys.path += glob.glob('/usr/share/python-wheels/pip*.whl')
from pip._internal.models.index import PyPI
print(PyPI.simple_url, 'https://' + PyPI.file_storage_domain)
"""


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError:
        return ""


def _urls(text: str) -> list[str]:
    """Without user names, passwords and queries: these go into the sandbox."""
    return [re.sub(r"(?<=://)[^/]*@|\?.*", "", url) for url in _URL.findall(text)]


class Registries:
    def __init__(self, environ: Mapping[str, str], python: str) -> None:
        self._environ, self._python = environ, python
        self._home = Path(environ.get("HOME") or Path.home())
        self._config = Path(environ.get("XDG_CONFIG_HOME") or self._home / ".config")
        pip, extra = self._pip("index-url")[:1], self._pip("extra-index-url")
        configured = {
            "PIP_INDEX_URL": pip or self._uv(),
            "PIP_EXTRA_INDEX_URL": extra,
            "UV_DEFAULT_INDEX": self._uv() or pip,
            "npm_config_registry": self._npm(),
            "GOPROXY": _urls(environ.get("GOPROXY", ""))[:1],
        }
        # Points the sandbox's tools at the same mirrors.
        self.environment = {name: " ".join(urls) for name, urls in configured.items() if urls}
        self.configured = _hosts(" ".join(self.environment.values()))
        self._defaults: asyncio.Task[list[str]] | None = None

    async def defaults(self) -> list[str]:
        """The tools' built-in registries, which a company's DNS may send to a mirror. Asking takes a second."""
        self._defaults = self._defaults or asyncio.create_task(self._ask_tools())
        return await asyncio.shield(self._defaults)

    async def _ask_tools(self) -> list[str]:
        answers = await asyncio.gather(
            self._ask(self._python, "-I", "-c", _ASK_PIP),
            self._ask("npm", "config", "get", "registry"),
            self._ask("yarn", "config", "get", "registry"),
            self._ask("go", "env", "GOPROXY"),
        )
        return _hosts(" ".join(answers))

    async def _ask(self, name: str, *arguments: str) -> str:
        if not (program := shutil.which(name, path=self._environ.get("PATH"))):
            return ""
        process = await asyncio.create_subprocess_exec(
            program,
            *arguments,
            cwd="/",  # A repository's own .npmrc must not choose what the operator allows.
            env={**self._environ, "COREPACK_ENABLE_NETWORK": "0"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            return decode((await asyncio.wait_for(process.communicate(), 20))[0])
        except TimeoutError:
            process.kill()
            return ""

    def _pip(self, key: str) -> list[str]:
        if value := self._environ.get("PIP_" + key.upper().replace("-", "_")):
            return _urls(value)
        files = [
            "/etc/xdg/pip/pip.conf",
            "/etc/pip.conf",
            f"{self._home}/.pip/pip.conf",
            f"{self._config}/pip/pip.conf",
        ]
        config = configparser.ConfigParser(interpolation=None, strict=False)
        for file in [*files, self._environ.get("PIP_CONFIG_FILE", "")]:
            with contextlib.suppress(configparser.Error):
                config.read_string(_read(Path(file)))
        return _urls(config.get("install", key, fallback="") or config.get("global", key, fallback=""))

    def _uv(self) -> list[str]:
        found = [self._environ.get("UV_DEFAULT_INDEX"), self._environ.get("UV_INDEX_URL")]
        for file in (self._config / "uv/uv.toml", Path("/etc/uv/uv.toml")):
            with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
                config = tomllib.loads(_read(file))
                found += [index.get("url") for index in config.get("index", []) if index.get("default")]
                found.append(config.get("index-url"))
        return _urls(" ".join(map(str, filter(None, found))))[:1]

    def _npm(self) -> list[str]:
        found = [self._environ.get("npm_config_registry", ""), self._environ.get("NPM_CONFIG_REGISTRY", "")]
        found += re.findall(r"(?m)^[ \t]*registry[ \t]*=(.*)", _read(self._home / ".npmrc"))
        return _urls(" ".join(found))[:1]


def _hosts(text: str) -> list[str]:
    """Each as host:port, since a mirror's other ports are not a registry."""
    hosts = []
    for url in _urls(text):
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            hosts.append(f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}")
    return hosts
