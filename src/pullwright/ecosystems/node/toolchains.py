"""Finds, installs and selects a version of Node."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from pullwright.core.repository.versions import Requirement, Span
from pullwright.sandboxes.toolchains.installers import CONDA, MISE, Command, Installer, Order
from pullwright.sandboxes.toolchains.tools import USUAL_PARTS, Installation, Tool, Toolchains, is_personal

_LTS = "22 || 24 || >=26"  # the lines that are still maintained
_NAMES = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton lithium"  # 4, 6, 8, ...


def _fnm(program: str, order: Order) -> Command | None:
    return Command([program, "install", order.version], "node-versions/*/installation", {"FNM_DIR": str(order.target)})


def _nvm(program: str, order: Order) -> Command | None:
    arguments = ["bash", "-c", '. "$0" --no-use && nvm install -b "$1"', program, order.version]  # -b: never compile
    return Command(arguments, "versions/node/*", {"NVM_DIR": str(order.target)}, leftovers=(".cache",))


class NodeTool(Tool):
    name = program = "node"
    title = "Node"
    mature = "24 22 20 26 18"
    conda = "nodejs"
    aliases = "nodejs"
    companions = "npm npx corepack"
    others_on_path = "npm npx pnpm yarn corepack bun deno"
    homes = "$NVM_DIR/versions/node/* $FNM_DIR/node-versions/*/installation $VOLTA_HOME/tools/image/node/*"
    layouts = {"lib/node_modules": USUAL_PARTS}
    manager_folders = {"FNM_DIR": "{data}/fnm", "NVM_DIR": "{home}/.nvm", "VOLTA_HOME": "{home}/.volta"}
    manager_variables = r"(?:FNM|NVM|VOLTA)_\w+ NODE_EXTRA_CA_CERTS"
    installers = (MISE, Installer("fnm", _fnm), Installer("nvm", _nvm, script="$NVM_DIR/nvm.sh"), *CONDA)
    compatible_size = 1

    def parse(self, text: str) -> Requirement | None:
        return super().parse(re.sub(r"(?i)\blts(?:/\*|/-\d+)?(?![/\w-])", _LTS, text))

    def choice(self, text: str) -> Requirement | None:
        if (name := re.sub(r"^lts[/-]", "", text)) in (names := _NAMES.split()):
            return Requirement((Span.of((4 + 2 * names.index(name),)),))
        return Requirement() if text == "node" else super().choice(text)  # nvm's name for the newest

    def for_every_sandbox(
        self, environment: Mapping[str, str], folders: Mapping[str, str], path: str
    ) -> dict[str, str]:
        node = shutil.which("node", path=path)
        return {"npm_config_nodedir": headers} if node and (headers := _headers(Path(node))) else {}

    def needed_by(self, program: Path, home: Path) -> list[Path]:
        if "node_modules" not in program.parts or is_personal(program.parent.parent, home):
            return []
        return [Path(*program.parts[: program.parts.index("node_modules") + 2])]

    def on_path(self, machine: Toolchains, name: str = "") -> Path | None:
        """Volta's shims need the user's home, so they do not run in a sandbox."""
        found = super().on_path(machine, name)
        return None if found and os.path.realpath(found).endswith("/volta-shim") else found

    def after_conda(self, prefix: Path) -> None:
        """An add-on expects the headers of Node's libraries beside Node's own, where conda-forge does not put them."""
        for name in ("uv", "uv.h", "openssl", "zlib.h", "zconf.h"):
            if (prefix / "include" / name).exists() and not (link := prefix / "include/node" / name).exists():
                link.symlink_to(f"../{name}")

    def variables_for(self, chosen: Installation, machine: Toolchains) -> dict[str, str]:
        return {"npm_config_nodedir": _headers(chosen.program)}


def _headers(node: Path) -> str:
    """The value of `npm_config_nodedir`, without which a native add-on downloads the headers. Empty if it has none."""
    prefix = Path(os.path.realpath(node)).parent.parent
    return str(prefix) if os.path.exists(prefix / "include/node/node.h") else ""
