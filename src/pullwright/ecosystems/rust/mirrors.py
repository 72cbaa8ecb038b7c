"""The index that replaces Cargo's default one in the operator's settings."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path

from pullwright.core.repository.files import dig
from pullwright.sandboxes.egress.mirrors import Mirrors, Operator, read, urls_in


class CargoMirrors(Mirrors):
    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        self._index = _replacement(Path(operator.environ.get("CARGO_HOME") or operator.home / ".cargo"))
        if self._index and (shown := operator.shown(self._index)):
            self.in_files = [shown]

    def in_use(self, registries: Sequence[str]) -> list[str]:
        if not self.in_files:
            return list(registries)
        return [self._index, *(each for each in registries if not each.startswith("sparse+"))]

    def commands(self, port: int, direct: Sequence[str], stores: str) -> list[tuple[str, ...]]:
        if not self.in_files:
            return []
        source = '[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = '
        return [("mkdir", "-p", ".cargo"), ("add", ".cargo/config.toml", source + json.dumps(self.in_files[0]))]


def _replacement(cargo_home: Path) -> str:
    try:
        config = tomllib.loads(read(cargo_home / "config") or read(cargo_home / "config.toml"))
    except tomllib.TOMLDecodeError:
        return ""
    name, seen = "crates-io", set()
    while name not in seen and isinstance(replacement := dig(config, "source", name, "replace-with"), str):
        seen.add(name)
        name = replacement
    index = str(dig(config, "source", name, "registry") or dig(config, "registries", name, "index"))
    return "".join("sparse+" * index.startswith("sparse+") + url for url in urls_in(index)[:1])
