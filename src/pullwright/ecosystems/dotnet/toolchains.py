"""Finds, installs and selects a version of the .NET SDK."""

import os
from pathlib import Path

from pullwright.core.repository.versions import Line, Span, padded
from pullwright.sandboxes.toolchains.tools import Tool


class DotnetTool(Tool):
    name = program = "dotnet"
    title = ".NET"
    mature = "10 8 9"
    conda = "dotnet-sdk"
    aliases = "dotnet-core"
    homes = "$HOME/.dotnet /usr/lib/dotnet /usr/share/dotnet"
    program_paths = "lib/dotnet/dotnet"
    parts = "dotnet host packs sdk sdk-manifests shared templates"
    version_option = "--list-sdks"
    version_pattern = r"^(\d+\.\d+\.\d+)"
    many_versions = True
    home_variable = passed_on = "DOTNET_ROOT"
    # The runtime would map its compiled code from a huge file in memory, and the limit on file size would kill it.
    variables = {"DOTNET_EnableWriteXorExecute": "0", "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1"}

    def compared(self, operator: str, line: Line, rest: str) -> list[Span]:
        if rest != "xx":
            return super().compared(operator, line, rest)
        first = line[-1] * 100  # of a feature band, as in 8.0.1xx
        return [Span(padded((*line[:2], first)), padded((*line[:2], first + 100)))]

    def needed_by(self, program: Path, home: Path) -> list[Path]:
        is_sdk = program.name == self.program and os.path.isdir(program.with_name("sdk"))
        return [program.with_name(part) for part in self.parts.split()] if is_sdk else []

    def state(self, program: Path) -> object:
        return super().state(program), os.listdir(program.with_name("sdk"))
