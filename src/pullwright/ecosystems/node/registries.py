"""Where npm, Yarn and Corepack get packages. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

from pullwright.sandboxes.egress.survey import Machine, PackageManager, found_in


class Npm(PackageManager):
    used = r"package\.json$"
    indexes = {r"\.npmrc|\.yarnrc|\.yarnrc\.yml|bunfig\.toml": r"[rR]egistry(?:Server)?\"?\s*[=: ]\s*[\"']?"}
    downloads = {
        r"package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml": r"(?:resolved\"?:? \"|tarball: )"
    }
    only_answer = {"COREPACK_ENABLE_NETWORK": "0"}
    without_settings = {"npm_config_globalconfig": os.devnull}
    offline = {"npm_config_offline": "true"}
    proxy_variables = ("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")  # Yarn 2 and later read no other.
    # A `cafile` in the system's npmrc would hide NODE_EXTRA_CA_CERTS.
    certificate_variables = ("NODE_EXTRA_CA_CERTS", "npm_config_cafile")

    async def registries(self, machine: Machine) -> list[str]:
        """Corepack names where it gets each package manager, and Yarn's default registry is among them."""
        programs = ("npm", "yarn") if machine.is_host else ("npm",)
        answers = await asyncio.gather(*(machine.ask(each, "config", "get", "registry") for each in programs))
        corepack = machine.which("corepack")
        bundle = Path(corepack).resolve().parent / "lib/corepack.cjs" if corepack else None
        return [*answers, *dict.fromkeys(await found_in(bundle, rb'\burl: "(https://[\w.-]+/)'))]
