"""The `hosts` command."""

import json
from collections.abc import Mapping, Sequence

from pullwright.app import open_app
from pullwright.core.access.hosts import checked_host
from pullwright.core.access.identity import TERMINAL
from pullwright.core.settings import Settings
from pullwright.core.text.plain import one_line


async def hosts(
    settings: Settings,
    environ: Mapping[str, str],
    repo: str | None,
    *,
    allow: Sequence[str],
    disallow: Sequence[str],
    as_json: bool,
) -> int:
    changes = {checked_host(each): TERMINAL for each in allow} | dict.fromkeys(map(checked_host, disallow), "")
    async with open_app(settings, environ) as app:
        store, repository = app.services.store, await app.services.forges.locate(repo or ".")
        for host, by in changes.items():
            await store.hosts.set(repository.storage, host, by)
        allowed = await store.hosts.of(repository.storage)
    if as_json:
        print(json.dumps([{"host": host, "by": by} for host, by in allowed.items()]))
        return 0
    lines = [f"{host}  by {one_line(by)}" for host, by in allowed.items()]
    print("\n".join(lines) or f"No host is allowed for {repository.address}.")
    if allowed and settings.egress_mode != "closed":
        print(f"They have no effect while PULLWRIGHT_EGRESS_MODE is `{settings.egress_mode}`.")
    return 0
