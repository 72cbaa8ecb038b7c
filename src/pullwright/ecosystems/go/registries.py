"""Where Go gets modules and their checksums. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

import re

from pullwright.sandboxes.egress.survey import Machine, PackageManager


class GoModules(PackageManager):
    used = r"go\.mod$"

    async def registries(self, machine: Machine) -> list[str]:
        answer = await machine.ask("go", "env", "GOPROXY", "GOSUMDB")  # The second is `off`, or NAME[+KEY] [URL].
        found, checksums = re.findall(r"https?://[^\s,|]+", answer), answer.partition("\n")[2]
        name = re.match(r"[\w-]+\.[\w.:-]+", checksums)
        return [*found, f"https://{name[0]}"] if name and "://" not in checksums else found
