"""Where Composer gets packages. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

from pullwright.sandboxes.egress.survey import Machine, PackageManager


class Composer(PackageManager):
    used = r"composer\.json$"
    indexes = {r"composer\.json": r"\"type\"\s*:\s*\"composer\"\s*,\s*\"url\"\s*:\s*\""}

    async def registries(self, machine: Machine) -> list[str]:
        answer = await machine.ask("composer", "--no-interaction", "--no-plugins", "config", "--global", "repositories")
        return [answer.replace("\\/", "/")]  # It is JSON.
