"""Finds, installs and selects a version of Ruby."""

import re
from pathlib import Path

from pullwright.core.repository.versions import Requirement
from pullwright.sandboxes.toolchains.installers import CONDA, MISE
from pullwright.sandboxes.toolchains.tools import USUAL_PARTS, Installation, Tool, Toolchains

_FLAVOURS = "jruby|truffleruby"


class RubyTool(Tool):
    name = program = conda = "ruby"
    title = "Ruby"
    mature = "3.4 3.3 3.2"
    prefix = "prefix:|ruby-"
    companions = "gem bundle bundler rake irb erb rdoc"
    others_on_path = "bundle"
    homes = "$RBENV_ROOT/versions/* $HOME/.rubies/* /opt/rubies/*"
    layouts = {"lib/ruby": USUAL_PARTS}
    system_paths = "/var/lib/gems"
    manager_folders = {"RBENV_ROOT": "{home}/.rbenv"}
    manager_variables = r"RBENV_\w+"
    shims = "RBENV"
    version_pattern = r"^\w*ruby (\d+\.\d+\.\d+)"
    installers = (MISE, *CONDA)
    passed_on = "RBENV_VERSION"

    def choice(self, text: str) -> Requirement | None:
        flavour = re.match(_FLAVOURS, text)
        return Requirement(flavour=flavour[0]) if flavour else super().choice(text)

    def flavour(self, said: str, program: Path) -> str:
        return found[0] if (found := re.search(_FLAVOURS, said.lower())) else ""

    def after_conda(self, prefix: Path) -> None:
        """A gem's extension would be built with conda-forge's compiler, which is not installed."""
        for config in prefix.glob("lib/ruby/*/*/rbconfig.rb"):
            config.write_bytes(re.sub(rb"[\w/.$-]*\w-conda-linux-gnu-(?=[a-z])", b"", config.read_bytes()))

    def variables_for(self, chosen: Installation, machine: Toolchains) -> dict[str, str]:
        """For the shims of other programs."""
        is_rbenvs = "RBENV_VERSION" in machine.environment and chosen.home.parent.name == "versions"
        return {"RBENV_VERSION": chosen.home.name} if is_rbenvs else {}
