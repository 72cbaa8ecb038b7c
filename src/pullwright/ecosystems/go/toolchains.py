"""Finds, installs and selects a version of Go."""

import os

from pullwright.core.repository.versions import Requirement, Span, dotted
from pullwright.sandboxes.toolchains.installers import CONDA, MISE, Command, Installer, Order
from pullwright.sandboxes.toolchains.tools import Installation, Tool, Toolchains

_FIRST_GO_DOWNLOAD = (1, 21, 0)


def _go(program: str, order: Order) -> Command | None:
    if order.span.low < _FIRST_GO_DOWNLOAD:
        return None
    # It downloads only an exact version, so the module proxy is first asked for the newest of the line.
    script = (
        'newest=$(GOTOOLCHAIN=local "$0" list -m -f "{{.Version}}" "go@$1") || newest=$2\n'
        'GOTOOLCHAIN="go$newest" "$0" version'
    )
    variables = {"GOMODCACHE": str(order.target), "GOPATH": str(order.scratch), "GOFLAGS": "-modcacherw"}
    arguments = ["sh", "-c", script, program, order.version, dotted(order.span.low)]
    return Command(arguments, "golang.org/toolchain@*", variables, leftovers=("cache",))


class GoTool(Tool):
    name = program = "go"
    title = "Go"
    mature = "1.26 1.25 1.24"
    conda = "go-nocgo"
    prefix = "prefix:|go"
    aliases = "golang"
    companions = others_on_path = "gofmt"
    homes = "$HOME/sdk/go* $HOME/go/pkg/mod/golang.org/toolchain@* /usr/lib/go-* /usr/local/go"
    program_paths = "go/bin/go"
    parts = "bin lib pkg src api misc VERSION go.env"
    layouts = {"pkg/tool": parts}
    manager_variables = "GOPROXY GOSUMDB GOENV"
    version_option = "version"
    version_variables = {"GOTOOLCHAIN": "local"}
    installers = (Installer("go", _go, suggested=False), MISE, *CONDA)
    home_variable = passed_on = "GOROOT"

    def close_to(self, asked: Requirement) -> Requirement:
        """Go refuses a module that names a later patch than its own."""
        return super().close_to(asked).within(Span(asked.spans[0].low))

    def variables_for(self, chosen: Installation, machine: Toolchains) -> dict[str, str]:
        variables = super().variables_for(chosen, machine)
        if os.path.exists(chosen.home.parent / "etc/conda"):
            variables |= {"CGO_ENABLED": "1", "CC": "cc", "CXX": "c++"}  # conda-forge turns cgo off, and so `-race`.
        return variables

    def pin(self, used: Installation) -> dict[str, str]:
        return {"GOTOOLCHAIN": "local"}
