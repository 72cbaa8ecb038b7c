"""Where RubyGems and Bundler get gems. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

import re

from pullwright.sandboxes.egress.survey import Machine, PackageManager


class Gems(PackageManager):
    used = r"Gemfile$|\.gemspec$"
    indexes = {r"Gemfile|Gemfile\.lock": r"(?:\bsource[ (]+[\"']|GEM\s+remote: )"}
    archives = ("gem",)

    async def registries(self, machine: Machine) -> list[str]:
        """Bundler reads the default source's index from a host of its own."""
        sources = re.findall(r"https?://\S+", await machine.ask("gem", "sources"))
        default = [each for each in sources if re.fullmatch(r"https://\w+\.org/?", each)]
        return [*sources, *(each.replace("://", "://index.") for each in default)]
