"""The values of `SANDBOX_TYPE`."""

import importlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pullwright.core.errors import UsageError
from pullwright.core.extras import how_to_install
from pullwright.core.settings import Settings
from pullwright.sandboxes.base import Sandboxes
from pullwright.sandboxes.bubblewrap import Bubblewrap
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.sandboxes.languages import Language
from pullwright.sandboxes.local import Local
from pullwright.sandboxes.remote.cloud import CloudSandboxes
from pullwright.sandboxes.remote.containers import Containers
from pullwright.sandboxes.remote.provider import Provider
from pullwright.sandboxes.toolchains.tools import Toolchains

_FOLDERS: dict[str, type[Bubblewrap | Local]] = {"bubblewrap": Bubblewrap, "local": Local}
_ENGINES = ("docker", "podman")
_CLOUDS = {"daytona": "Daytona", "e2b": "E2B", "langsmith": "LangSmith", "modal": "Modal", "runloop": "Runloop"}
_NETWORKS = {
    "closed": "After the base's set-up, its network is closed but for registries, documentation and allowed hosts.",
    "public": "It reaches every public host, so a misled model can send the source anywhere.",
    "listed": "It reaches only the hosts that you have listed.",
}
KINDS = (*_FOLDERS, *_ENGINES, *_CLOUDS)


def with_sandbox_type(settings: Settings, environ: Mapping[str, str]) -> Settings:
    """With none set: bubblewrap, or where that cannot run, an engine that does. Never `local`."""
    path, linux = environ.get("PATH", ""), sys.platform == "linux"
    engines = [each for each in _ENGINES if shutil.which(each, path=path)]
    if "sandbox_type" in settings.model_fields_set or (linux and not engines):
        return settings
    if linux and _works("bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc /bin/true", {"PATH": path}):
        return settings
    # If nothing works, the usual one for this system says how to mend it.
    usual = "bubblewrap" if linux else next(iter(engines), "docker")
    kind = next((each for each in engines if _works(f"{each} version", environ)), usual)
    return settings.model_copy(update={"sandbox_type": kind})


def choose_sandboxes(
    settings: Settings,
    toolchains: Toolchains,
    egress: Egress,
    environ: Mapping[str, str],
    plugins: Mapping[str, Callable[..., Any]],
) -> Sandboxes:
    """`environ` is for the command of a container engine. None of it reaches a sandbox."""
    kind = settings.sandbox_type
    if kind in plugins and kind not in KINDS:
        return plugged_in(settings, egress.policy.languages, plugins[kind])
    if kind in _FOLDERS:
        return _FOLDERS[kind](settings, toolchains, egress)
    if kind in _ENGINES:
        return Containers(settings, egress, environ)
    if kind in _CLOUDS:
        return CloudSandboxes(settings, egress.policy.languages, lambda: _cloud(settings), injects=kind != "runloop")
    raise UsageError(
        f"SANDBOX_TYPE '{kind}' is unknown. Use one of: {', '.join([*KINDS, *plugins])}, or a plug-in as module:name."
    )


def plugged_in(settings: Settings, languages: Sequence[Language], factory: Callable[..., Any]) -> Sandboxes:
    """`factory(sandbox_id=None)` returns a Deep Agents sandbox backend: a new one, or the one with that id."""
    from pullwright.sandboxes.providers.plugin import Plugin

    def connect() -> Plugin:
        if settings.egress_mode != "public":
            raise UsageError(
                f"The plug-in {settings.sandbox_type} has no allow-list, so its network cannot be closed. Choose "
                "another sandbox, or let the agent reach every public host with PULLWRIGHT_EGRESS_MODE=public."
            )
        return Plugin(settings, factory)

    sandboxes = CloudSandboxes(settings, languages, connect, injects=False)
    sandboxes.copies_work = False
    return sandboxes


def caveats(settings: Settings, sandboxes: Sandboxes, forge: ForgeAccess) -> list[str]:
    """Whole sentences, for `doctor`: what this sandbox reaches, and which settings have no effect on it."""
    imaged = settings.sandbox_image or settings.sandbox_template or settings.sandbox_repos
    unused = f"{settings.sandbox_type} uses this machine's programs, and no image or template."
    network = _NETWORKS[settings.egress_mode]
    if settings.egress_mode == "closed" and settings.sandbox_type in _CLOUDS:
        network += " The provider's allow-list cannot refuse uploads to a registry, nor name what it has refused."
    found = [network, sandboxes.why_no_forge(forge), unused if imaged and settings.sandbox_type in _FOLDERS else None]
    return [each for each in found if each]


def _cloud(settings: Settings) -> Provider:
    kind = settings.sandbox_type
    try:
        module = importlib.import_module(f"pullwright.sandboxes.providers.{kind}")
    except ImportError as error:
        raise UsageError(
            f"SANDBOX_TYPE={kind} needs its SDK, and {error.name} cannot be imported. {how_to_install(kind)}."
        ) from None
    provider: Provider = getattr(module, _CLOUDS[kind])(settings)
    return provider


def _works(command: str, environ: Mapping[str, str]) -> bool:
    try:
        return not subprocess.run(command.split(), env=environ, capture_output=True, timeout=10).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False
