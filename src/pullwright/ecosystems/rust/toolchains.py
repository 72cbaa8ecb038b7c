"""Finds, installs and selects a version of Rust."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from pullwright.core.repository.versions import Requirement
from pullwright.sandboxes.toolchains.installers import CONDA, Command, Installer, Order
from pullwright.sandboxes.toolchains.tools import Installation, Tool, Toolchains, is_personal, text_of


def _rustup(program: str, order: Order) -> Command | None:
    options = "--no-self-update --profile minimal --component clippy --component rustfmt"
    arguments = [program, "toolchain", "install", order.flavour or order.version, *options.split()]
    return Command(arguments, "toolchains/*", {"RUSTUP_HOME": str(order.target)})


class RustTool(Tool):
    name = "rust"
    title = "Rust"
    program = "rustc"
    mature = "1.95 1.90 1.85"
    conda = "rust"
    companions = "cargo rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver"
    others_on_path = "cargo"
    homes = "$RUSTUP_HOME/toolchains/*"
    manager_folders = {"RUSTUP_HOME": "{home}/.rustup"}
    manager_variables = r"RUSTUP_\w+"
    version_pattern = r"^rustc (\d+\.\d+\.\d+)"
    always_read = True
    installers = (Installer("rustup", _rustup), *CONDA)
    passed_on = "RUSTUP_TOOLCHAIN"

    def choice(self, text: str) -> Requirement | None:
        if channel := re.match(r"(?:stable|beta|nightly)(?:-\d{4}-\d\d-\d\d)?", text):
            return Requirement(flavour="" if text.startswith("stable") else channel[0])
        return super().choice(text)

    def for_every_sandbox(
        self, environment: Mapping[str, str], folders: Mapping[str, str], path: str
    ) -> dict[str, str]:
        rustup, found = Path(folders["RUSTUP_HOME"]), {}
        # A proxy refuses to run where a repository's file names a version that it lacks. The variable outranks that.
        if default := re.search(r'(?m)^default_toolchain = "(.+)"', text_of(rustup / "settings.toml")):
            found["RUSTUP_TOOLCHAIN"] = environment.get("RUSTUP_TOOLCHAIN", default[1])
        if os.path.isdir(rustup / "toolchains"):
            found |= {"RUSTUP_HOME": str(rustup), "RUSTUP_AUTO_INSTALL": "0"}
        return found

    def mounts(self, environment: Mapping[str, str]) -> list[Path]:
        rustup = environment.get("RUSTUP_HOME")
        return [Path(rustup, "toolchains"), Path(rustup, "settings.toml")] if rustup else []

    def needed_by(self, program: Path, home: Path) -> list[Path]:
        return [program.parent] if _is_proxy(program) and not is_personal(program.parent.parent, home) else []

    def default_program(self, machine: Toolchains, name: str = "") -> Path | None:
        if not _is_proxy(self.on_path(machine)):
            return super().default_program(machine, name)
        default = machine.environment.get("RUSTUP_TOOLCHAIN", "stable")
        start = glob.escape(os.path.join(machine.manager_folders["RUSTUP_HOME"], "toolchains", default))
        found = glob.glob(f"{start}*/bin/rustc")
        return Path(min(found, key=len)) if found else None

    def flavour(self, said: str, program: Path) -> str:
        if not (channel := re.search(r"(?<=\d-)(?:nightly|beta)", said)):
            return ""
        dated = re.search(rf"/({channel[0]}-\d{{4}}-\d\d-\d\d)", str(program))
        return dated[1] if dated else channel[0]

    def switch_to(self, chosen: Installation, machine: Toolchains, *, is_ours: bool) -> dict[str, str]:
        """rustup's proxies stay on PATH, so that `cargo +nightly` works."""
        if not _is_proxy(self.on_path(machine)):
            return {}
        is_rustups = chosen.home.parent.name == "toolchains" and not is_ours
        return {"RUSTUP_TOOLCHAIN": chosen.home.name if is_rustups else str(chosen.home)}


def _is_proxy(program: Path | None) -> bool:
    return bool(program and os.path.exists(program.with_name("rustup")))
