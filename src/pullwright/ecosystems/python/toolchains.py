"""Finds, installs and selects a version of Python."""

import os
import re
import shlex
from pathlib import Path

from pullwright.core.repository.versions import Line, Requirement, Span, dotted, padded
from pullwright.sandboxes.toolchains.installers import CONDA, MISE, Command, Installer, Order
from pullwright.sandboxes.toolchains.tools import USUAL_PARTS, Installation, Tool, Toolchains

_FLAVOURS = "pypy|graalpy"


def _uv(program: str, order: Order) -> Command | None:
    request = f"{order.flavour or 'cpython'}@{order.version}" if order.span != Span() else order.flavour
    variables = {"UV_PYTHON_INSTALL_DIR": str(order.target), "UV_PYTHON_BIN_DIR": str(order.scratch)}
    variables["UV_HTTP_RETRIES"] = "1"  # Where its host is out of reach, the next manager gets its turn sooner.
    return Command([program, "python", "install", "--no-cache", request], "*", variables)


class PythonTool(Tool):
    name = "python"
    title = "Python"
    program = "python3"
    mature = "3.13 3.12 3.11 3.14 3.10"
    conda = "python pip"
    prefix = r"prefix:|cpython[-@]?|python-?"
    companions = "python3-config"
    second_name = "python"
    others_on_path = "python uv uvx poetry pdm hatch tox pytest ruff mypy"
    homes = "$PYENV_ROOT/versions/* $UV_PYTHON_INSTALL_DIR/*"
    program_paths = "bin/python2"
    versioned_in_system = True
    layouts = {"pyvenv.cfg": "bin lib lib64 pyvenv.cfg", "lib/python3*/os.py": USUAL_PARTS}
    system_paths = "/etc/python3*"
    manager_folders = {"PYENV_ROOT": "{home}/.pyenv", "UV_PYTHON_INSTALL_DIR": "{data}/uv/python"}
    manager_variables = r"PYENV_\w+ UV_PYTHON_\w+ UV_NATIVE_TLS"
    shims = "PYENV"
    version_pattern = r"^Python (\d+\.\d+\.\d+)"
    always_read = True
    installers = (Installer("uv", _uv), MISE, *CONDA)
    passed_on = "PYENV_ROOT PYENV_VERSION"

    def choice(self, text: str) -> Requirement | None:
        if language := re.match(r"pypy[-@]?([23]\.\d{1,2})", text):  # Only PyPy is named after the language's version.
            return Requirement((Span.of(self.numbers(language[1])),), "pypy")
        flavour = re.match(_FLAVOURS, text)
        return Requirement(flavour=flavour[0]) if flavour else super().choice(text)

    def compared(self, operator: str, line: Line, rest: str) -> list[Span]:
        return super().compared(operator, padded(line) if operator == ">" else line, rest)  # >3.8 allows 3.8.1.

    def programs_in(self, home: Path) -> list[Path]:
        """A virtual environment that a manager keeps among its versions holds another project's packages."""
        return [] if os.path.exists(home / "pyvenv.cfg") else super().programs_in(home)

    def flavour(self, said: str, program: Path) -> str:
        return found[0] if (found := re.search(_FLAVOURS, said.lower())) else ""

    def link(self, folder: Path, chosen: Installation, program: Path) -> None:
        """Scripts and not links, since a virtual environment looks for the standard library beside what made it."""
        for ending in ("", dotted(chosen.version[:1]), dotted(chosen.version[:2])):
            for name, arguments in (("python", ""), ("pip", " -m pip")):
                script = folder / f"{name}{ending}"
                script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))}{arguments} "$@"\n', "utf-8")
                script.chmod(0o755)

    def variables_for(self, chosen: Installation, machine: Toolchains) -> dict[str, str]:
        variables = self.pin(chosen)  # uv would prefer one of its own to that on PATH.
        if "PYENV_VERSION" in machine.environment and chosen.home.parent.name == "versions":
            # For the shims of other programs, such as tox. pyenv falls back on each later version.
            variables["PYENV_VERSION"] = f"{chosen.home.name}:{machine.environment['PYENV_VERSION']}"
        return variables

    def pin(self, used: Installation) -> dict[str, str]:
        return {"UV_PYTHON": f"{used.flavour}{dotted(used.version[:2])}"}
