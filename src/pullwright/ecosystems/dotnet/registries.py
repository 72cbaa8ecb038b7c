"""Where NuGet gets packages. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

import re

from pullwright.sandboxes.egress.survey import Machine, PackageManager, root_of


class NuGet(PackageManager):
    used = r"\.[cf]sproj$"
    indexes = {r"(?i:nuget\.config)": r"<add key=\"[^\"]*\"\s+value=\""}
    archives = ("nupkg",)
    only_answer = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false"}

    async def registries(self, machine: Machine) -> list[str]:
        sources = await machine.ask("dotnet", "nuget", "list", "source", "--format", "short")
        return [root_of(each) for each in re.findall(r"(?m)^E[MO]* (\S+)", sources)]  # E for enabled
