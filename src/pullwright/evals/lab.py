"""An evaluation's own home and settings. It shares no database with the team, and its agents have no network."""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.core.settings.choices import of_the_team
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.workflows.services import Services

CAN_BE_OFFLINE = ("bubblewrap", "docker", "podman")  # Their only way out is our proxy.
_SERVERS = ("dd_api_key", "langsmith_api_key_prod", "corridor_api_token", "exa_api_key")


@dataclass(frozen=True)
class Lab:
    team: Services  # read, and never written
    online: Services  # builds environments, and grades
    agents: Services  # for the agents' runs, and so for all code that an agent writes
    database: sa.URL


def apart(settings: Settings, chosen: Settings) -> Settings:
    """`chosen` has the team's choices from the dashboard, which a run of theirs would follow."""
    unused = ("database_url", "signing_key", "person_daily_budget_usd", "team_daily_budget_usd")
    update = {field: getattr(chosen, field) for field in of_the_team(chosen)} | dict.fromkeys(unused)
    update |= {"home": settings.home / "evals", "repo_models": {**settings.repo_models}}
    return settings.model_copy(update=update)


def offline(settings: Settings, sandbox_type: str) -> Settings:
    """A registry serves the project's later releases, and a tool server may read its repository."""
    if sandbox_type not in CAN_BE_OFFLINE:
        raise UsageError(
            f"SANDBOX_TYPE={sandbox_type} cannot keep an agent off the network, where it could fetch the fix. "
            f"Use one of {', '.join(CAN_BE_OFFLINE)}, or accept that with --open-network."
        )
    network = {"egress_mode": "listed", "egress_allow": (), "registries": {}, "read_repos": (), "mcp_servers": {}}
    corridor = {"corridor_mcp_url": settings.corridor_mcp_url.model_copy(update={"token": None})}
    return settings.model_copy(update=network | corridor | dict.fromkeys(_SERVERS))


def sharing(offline_services: Services, online: Services) -> Services:
    """The offline services, taking the environments that the others have built."""
    for each in ECOSYSTEMS:
        # The gates run set-up again when a change touches dependencies, and it must then work from the caches.
        offline_services.disk.egress.registry_environment |= each.package_manager.offline
        online.disk.egress.registry_environment |= each.package_manager.before_offline
    return replace(offline_services, disk=replace(offline_services.disk, machine=online.disk.machine))
