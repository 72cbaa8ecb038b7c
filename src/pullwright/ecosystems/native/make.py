"""A Makefile, for a project whose language offers no runner."""

import re

from pullwright.core.files import Files
from pullwright.ecosystems.projects import Recipe

# A rule's targets, and the rest of it. The look-ahead rules out `test := value`.
_RULE = re.compile(r"^([^\s:=][^:=\n]*):(?!:*=)(.*(?:\n\t.*)*)", re.MULTILINE)
# Nothing installs these for a Makefile.
_ABSENT_LINTERS = re.compile(r"\b(?:ruff|flake8|pylint|pycodestyle|black|isort|mypy|pre-commit|golangci-lint)\b", re.I)


def recipe(files: Files) -> Recipe:
    rules = _rules(files)
    checks = {}
    if target := next((name for name in ("test", "check") if name in rules), None):
        checks["test"] = _command(files, target)
    if "lint" in rules and not _ABSENT_LINTERS.search(rules["lint"]):
        checks["lint"] = _command(files, "lint")
    return Recipe(checks=checks)


def needs_pytest(files: Files) -> bool:
    # The whole file counts, because the recipe may reach pytest through a variable or another target.
    return bool(re.search(r"\bpy\.?test\b", _text(files)))


def _command(files: Files, target: str) -> str:
    # Make takes a folder of the target's name for its finished product, and would pass with nothing run.
    shadowed = files.matching(f"{target}/.*") and target not in _rules(files).get(".PHONY", "").split()
    return f"make --always-make {target}" if shadowed else f"make {target}"


def _rules(files: Files) -> dict[str, str]:
    bodies: dict[str, list[str]] = {}
    for targets, body in _RULE.findall(_text(files)):
        for target in {".PHONY", "test", "check", "lint"}.intersection(targets.split()):
            bodies.setdefault(target, []).append(body)
    return {target: "\n".join(parts) for target, parts in bodies.items()}


def _text(files: Files) -> str:
    name = next(filter(files.has, ("GNUmakefile", "makefile")), "Makefile")
    return re.sub(r"#.*", "", files.text(name).replace("\\\n", " "))
