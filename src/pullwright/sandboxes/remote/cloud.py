"""Sandboxes on someone else's machines, whose traffic does not pass our proxy."""

from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from pullwright.core.access.sandbox import LOOPBACK_NAMES
from pullwright.core.settings import Settings, variable_name
from pullwright.sandboxes.egress.reach import Reach
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.sandboxes.languages import Language
from pullwright.sandboxes.remote.injections import Injections
from pullwright.sandboxes.remote.provider import Hosts, Provider
from pullwright.sandboxes.remote.sandbox import RemoteSandbox
from pullwright.sandboxes.remote.sandboxes import RemoteSandboxes


class CloudSandboxes(RemoteSandboxes):
    def __init__(
        self,
        settings: Settings,
        languages: Sequence[Language],
        connect: Callable[[], Provider],
        *,
        injects: bool = True,
    ) -> None:
        """`injects` is whether the provider can add a header to requests for a forge."""
        super().__init__(settings, languages, connect)
        self._injects = injects

    def why_no_forge(self, forge: ForgeAccess) -> str | None:
        unable = f"{self.settings.sandbox_type} could give it a token only by putting that inside."
        why = forge.why_not_in_a_cloud() if self._injects else unable
        return why and f"`{forge.program}` is off in the sandbox: {why}"

    async def attach(self, sandbox: RemoteSandbox, forge: ForgeAccess | None, *, resumed: bool) -> None:
        allowed = forge if forge and forge.repository and not self.why_no_forge(forge) else None
        injections = Injections(self.calls, sandbox, allowed, resumed=resumed)
        await sandbox.resources.enter_async_context(injections.held())
        sandbox.key_injector = injections.inject_model_key

    async def allow_list(self, reach: Reach) -> Hosts:
        return None if (hosts := await reach.hosts()) is None else tuple(hosts)

    def unenforced(self) -> list[str]:
        settings = self.settings
        hosts = [urlsplit(each if "://" in each else f"//{each}").hostname for each in settings.egress_allow]
        asked = {
            "egress_mode": settings.egress_mode == "listed",
            "egress_allow": any(host in LOOPBACK_NAMES for host in hosts),
            "registries": settings.registries,
            "read_repos": settings.read_repos,
            "sandbox_mounts": settings.sandbox_mounts,
            "sandbox_processes": "sandbox_processes" in settings.model_fields_set,
        }
        return [variable_name(field) for field, is_asked in asked.items() if is_asked]
