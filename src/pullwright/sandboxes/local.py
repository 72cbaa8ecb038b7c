"""No sandbox at all: commands run on the host, as the user. Only `SANDBOX_TYPE=local` chooses it."""

from pathlib import Path

from pullwright.sandboxes.folders import SERVER, FolderSandboxes
from pullwright.sandboxes.process import ProcessSandbox

WARNING = (
    "SANDBOX_TYPE=local: there is no sandbox. The model's commands run on this machine as you, "
    "and can read your files and credentials."
)


class Local(FolderSandboxes):
    copies_work = False

    async def start(self, folder: Path) -> tuple[ProcessSandbox, str, str]:
        sandbox = await ProcessSandbox.start(
            [self.toolchains.python, "-I", "-S", str(SERVER)],
            workdir=str(folder / "workspace"),
            scratch=str(folder / "tmp"),
            ports=[0],
            # No process limit: without a user namespace it would count every process of the user.
            limits={"RLIMIT_CORE": 0, "RLIMIT_DATA": self.settings.sandbox_memory_mb << 20},
        )
        return sandbox, str(folder / "home"), str(folder / "ours")
