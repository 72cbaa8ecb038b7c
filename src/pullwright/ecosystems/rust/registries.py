"""Where Cargo and rustup get crates and toolchains. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Awaitable, Callable, Sequence

from pullwright.sandboxes.egress.survey import Machine, PackageManager, found_in, origins


class Cargo(PackageManager):
    used = r"Cargo\.toml$"
    indexes = {r"\.cargo/config(?:\.toml)?|Cargo\.lock": r"sparse\+"}
    only_answer = {"RUSTUP_AUTO_INSTALL": "0"}
    offline = {"CARGO_NET_OFFLINE": "true"}
    certificate_variables = ("CARGO_HTTP_CAINFO",)

    async def registries(self, machine: Machine) -> list[str]:
        cargo = (await machine.ask("rustup", "which", "cargo")).strip() or machine.which("cargo")
        index = await found_in(cargo, rb"(sparse\+https://(?:[\w-]+\.)+\w+/)")
        # Nothing marks the end of a string in the program, so the name is cut at its top-level domain.
        toolchains = await found_in(machine.which("rustup"), rb"(https://static\.[a-z-]+\.org)")
        return [*index[:1], *toolchains[:1]]

    async def file_hosts(self, registries: Sequence[str], get: Callable[[str], Awaitable[bytes]]) -> list[str]:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            _, index = registries[0].split("sparse+", 1)
            return origins(json.loads(await get(f"{index.rstrip('/')}/config.json"))["dl"])
        return []
