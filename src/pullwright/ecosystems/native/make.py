"""A Makefile, for a project whose language offers no runner."""

import re

from pullwright.core.files import Files
from pullwright.ecosystems.native.makefile import Makefile
from pullwright.ecosystems.projects import Recipe

# Nothing installs these for a Makefile.
_ABSENT_LINTERS = re.compile(r"\b(?:ruff|flake8|pylint|pycodestyle|black|isort|mypy|pre-commit|golangci-lint)\b", re.I)


def recipe(files: Files) -> Recipe:
    makefile, checks = Makefile(files), {}
    if target := next((name for name in ("test", "check", "tests") if name in makefile.rules), None):
        checks["test"] = _command(files, makefile, target)
    if "lint" in makefile.rules and not _ABSENT_LINTERS.search("\n".join(makefile.commands(["lint"]))):
        checks["lint"] = _command(files, makefile, "lint")
    return Recipe(checks=checks)


def _command(files: Files, makefile: Makefile, target: str) -> str:
    # Make takes a folder of the target's name for its finished product, and would pass with nothing run.
    phony = ".PHONY" in makefile.rules and target in makefile.rules[".PHONY"].prerequisites
    return f"make --always-make {target}" if files.matching(f"{target}/.*") and not phony else f"make {target}"
