"""The default sandbox: Linux namespaces, with no network and only the system and the toolchains to read."""

import functools
import glob
import os
import shutil
import stat
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pullwright.core.errors import SandboxError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.events import Emit, unheard
from pullwright.sandboxes import layers
from pullwright.sandboxes.base import Provided
from pullwright.sandboxes.egress.proxy import Egress
from pullwright.sandboxes.folders import FolderSandboxes
from pullwright.sandboxes.process import ProcessSandbox
from pullwright.sandboxes.toolchains.tools import Toolchains

WORKDIR, HOME, OURS = "/workspace", "/home/agent", "/run/pullwright"
PROXY_PORT = 31280
NOBODY = 65534
SURVEY_SECONDS = 10
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Never the whole of /etc, which holds keys and the package managers' passwords.
_ETC = (
    "alternatives ca-certificates chromium.d crypto-policies debian_version fonts ld.so.* localtime mime.types "
    "os-release pki/ca-trust pki/tls/certs protocols services ssl/certs ssl/openssl.cnf"
)
_OWN_ETC = {
    "passwd": f"agent:x:1000:1000:agent:{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "group": "agent:x:1000:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "nsswitch.conf": "hosts: files\n",
}
_ISOLATION = (
    "--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --hostname sandbox "
    "--die-with-parent --new-session --clearenv --as-pid-1 --proc /proc --dev /dev"
)
_WITHOUT = "To run the model's commands with no sandbox at all, set SANDBOX_TYPE=local."
_HOME_IN_THE_WAY = (
    "The repository asks for other toolchains than this machine's default ones, which are used instead, because a "
    f"sandbox cannot read what lies under {WORKDIR} or {HOME}. Set PULLWRIGHT_HOME to a folder elsewhere."
)

Mount = tuple[str, str, str]  # bubblewrap's flag, the source, the target


class Bubblewrap(FolderSandboxes):
    copies_work = True

    def __init__(self, settings: Settings, toolchains: Toolchains, egress: Egress) -> None:
        super().__init__(settings, toolchains, egress)
        # Sandboxes that start in the same period share one look at the machine.
        self._system = functools.lru_cache(1)(lambda _period: _survey(toolchains))
        self._can_lay: list[bool] = []  # Found once, and shared with each run's view of these sandboxes.

    def own(self, path: Path) -> None:
        super().own(path)
        if os.geteuid() == 0:
            os.chown(path, NOBODY, NOBODY)

    async def check(self) -> None:
        try:
            await super().check()
        except SandboxError as error:
            raise UsageError(f"{error}. {_namespace_advice()} {_WITHOUT}") from None

    async def lay(self, source: str, name: str) -> bool:
        if not self._can_lay:
            self._can_lay.append(await layers.can_lay(self._program("bwrap", "bubblewrap"), self.root))
        if self._can_lay[0]:
            await self.remove(name)
            layers.lay(self.root / source, self.root / name)
        return self._can_lay[0]

    async def provide(self, tools: Mapping[str, str], emit: Emit = unheard) -> Provided:
        provided = await super().provide(tools, emit)
        if "PATH" in provided.variables and not _mountable(str(self.settings.disk)):
            return Provided(notes=(_HOME_IN_THE_WAY,))
        return provided

    async def start(self, folder: Path) -> tuple[ProcessSandbox, str, str]:
        launcher: list[str] = []
        mounts = self._mounts(folder)
        if os.geteuid() == 0:
            launcher, mounts = self._without_root(mounts)
        bwrap = self._program("bwrap", "bubblewrap")
        launcher = [*layers.mounting(bwrap, folder), *launcher, bwrap, *_ISOLATION.split()]
        for link in filter(os.path.islink, _SYSTEM_FOLDERS):
            launcher += ["--symlink", os.readlink(link), link]
        launcher += [word for mount in mounts for word in mount]
        launcher += [word for link in self.toolchains.links if _mountable(link[1]) for word in ("--symlink", *link)]
        launcher += ["--remount-ro", "/dev", "--remount-ro", "/"]  # Both live in memory, which has no limit there.
        sandbox = await ProcessSandbox.start(
            [*launcher, self.toolchains.python, "-I", "-S", "-X", "utf8", f"{OURS}/server.py"],
            workdir=WORKDIR,
            scratch="/tmp",
            ports=[PROXY_PORT, *self.egress.rules.loopback_ports()],
            limits={
                "RLIMIT_CORE": 0,
                "RLIMIT_DATA": self.settings.sandbox_memory_mb << 20,  # RLIMIT_AS would break Go, Node and the JVM.
                "RLIMIT_FSIZE": (self.settings.sandbox_disk_mb + 16) << 20,
                "RLIMIT_NPROC": self.settings.sandbox_processes,
            },
        )
        return sandbox, HOME, OURS

    def _mounts(self, folder: Path) -> list[Mount]:
        system = self._system(time.monotonic() // SURVEY_SECONDS)
        tools = filter(_mountable, [*self.toolchains.mounts, *self.selection.mounts()])
        writable = {"workspace": [WORKDIR], "home": [HOME], "tmp": ["/tmp", "/var/tmp", "/dev/shm"]}
        mounts = [("--bind", str(folder / part), target) for part in writable for target in writable[part]]
        mounts += [("--ro-bind", path, path) for path in (*system.paths, *tools) if os.path.exists(path)]
        for index, (target, content) in enumerate(system.own_files.items()):
            mounts.append(("--ro-bind", str(self.share(folder, f"etc-{index}", content)), target))
        return [*mounts, ("--ro-bind", str(folder / "ours"), OURS)]

    def _without_root(self, mounts: list[Mount]) -> tuple[list[str], list[Mount]]:
        """A sandbox started by root could write /proc/sys and would ignore the process limit, so `nobody` starts it.

        `nobody` cannot enter root's home, where our data and often the toolchains live. An outer mount namespace
        first shows it each such source under a path of its own. Mounts are slow, so it makes no others.
        """
        outer = [self._program("bwrap", "bubblewrap"), "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"]
        shown: dict[str, str] = {}
        open_to_all = self._system(time.monotonic() // SURVEY_SECONDS).open_to_all
        for source in sorted({source for _, source, _ in mounts}):
            folder, name = os.path.split(source)
            if folder.endswith("/ours") and folder in shown:
                shown[source] = f"{shown[folder]}/{name}"
            elif source not in open_to_all:
                shown[source] = f"/tmp/{len(shown)}"
                outer += ["--bind", source, shown[source]]
        outer += [self._program("setpriv", "util-linux"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return outer, [(flag, shown.get(source, source), target) for flag, source, target in mounts]

    def _program(self, name: str, package: str) -> str:
        if sys.platform != "linux":
            raise UsageError(f"The sandbox needs Linux, so run Pullwright in a Linux virtual machine. {_WITHOUT}")
        if found := shutil.which(name, path=self.toolchains.host_path):
            return found
        raise UsageError(
            f"The sandbox needs {package}, and `{name}` is not on PATH. "
            f"Install it, as in `sudo apt-get install {package}`. {_WITHOUT}"
        )


class _System(NamedTuple):
    paths: list[str]  # which a sandbox may read
    open_to_all: set[str]  # those of them that any user can reach
    own_files: dict[str, bytes]  # which it sees in place of the machine's


def _survey(toolchains: Toolchains) -> _System:
    paths = ["/usr", *(path for path in _SYSTEM_FOLDERS if not os.path.islink(path))]
    paths += [path for pattern in _ETC.split() for path in sorted(glob.glob(f"/etc/{pattern}"))]
    files = {f"/etc/{name}": text.encode() for name, text in _OWN_ETC.items()}
    for tool in toolchains.tools.values():
        paths += [path for pattern in tool.system_paths.split() for path in sorted(glob.glob(pattern))]
        files |= tool.system_files()
    return _System(paths, set(filter(_is_open_to_all, paths)), files)


def _is_open_to_all(path: str) -> bool:
    is_plain = os.path.exists(path) and os.path.realpath(path) == path and not path.startswith("/tmp/")
    return is_plain and all(each.stat().st_mode & stat.S_IXOTH for each in Path(path).parents)


def _mountable(path: str) -> bool:
    """A mount point inside a folder that the sandbox keeps could be swapped for a link."""
    return not f"{path}/".startswith((f"{WORKDIR}/", f"{HOME}/"))


def _namespace_advice() -> str:
    restriction = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if restriction.exists() and restriction.read_text().strip() == "1":
        return (
            "AppArmor restricts user namespaces here. Allow them for bubblewrap: write "
            "`profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` under `abi <abi/4.0>,` "
            "in /etc/apparmor.d/bwrap, then run `sudo systemctl reload apparmor`."
        )
    return (
        "bubblewrap needs unprivileged user namespaces: check `sysctl user.max_user_namespaces`, "
        "and in a container, that it may create namespaces."
    )
