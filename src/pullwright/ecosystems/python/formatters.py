"""The formatters that a repository both configures and installs."""

import re

from pullwright.core.repository.files import Files, table

# The host's own may be of another version, and would format differently.
_COMMAND = (
    'own=(); for each; do case $each in *.py|*.pyi) own+=("$each");; esac; done; '
    'if [ "${{own[*]}}" ] && [ -x .venv/bin/{tool} ]; then .venv/bin/{tool} {options} "${{own[@]}}"; fi'
)
_WHERE_COMMANDS_ARE = (
    r"\.github/workflows/.*|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|pyproject\.toml|tox\.(?:ini|toml)|noxfile\.py"
    r"|(?i:makefile|justfile)|scripts/[^/]*"
)


def formatters(files: Files) -> list[str]:
    """`[tool.ruff]` alone may be for its linter, so a command or a table must name its formatter."""
    tool = table(files.toml("pyproject.toml"), "tool")
    said = "\n".join(map(files.text, files.matching(_WHERE_COMMANDS_ARE)))
    ruff = table(tool, "ruff") or files.toml("ruff.toml") or files.toml(".ruff.toml")
    found = {}
    has_section = any("isort" in files.ini(each) for each in ("setup.cfg", "tox.ini"))
    if "isort" in tool or files.has(".isort.cfg") or has_section:
        found["isort"] = "-q --filter-files"
    if "format" in ruff or re.search(r"""\bruff(?:[ -]|["'], ["'])format\b""", said):
        found["ruff"] = "format -q --force-exclude"
    elif "black" in tool or re.search(r"\bblack\b[^\n]{0,100}--check|psf/black", said):
        found["black"] = "-q"
    return [_COMMAND.format(tool=name, options=options) for name, options in found.items()]
