"""The options that many commands have."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
EnvFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Read variables here, not from PULLWRIGHT_HOME/.env.")
]
