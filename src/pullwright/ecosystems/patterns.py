"""Regular expressions that several ecosystems build their own from."""

import re

NOTHING = r"(?!)"
ANY_FOLDER = r"(?:.*/)?"
# Where a project may be: four deep at most, and with names that mean nothing to a shell or a glob.
PROJECT_FOLDER = (
    r"(?:(?!(?i:node_modules|vendor|third.party|testdata|[\w-]*(?:fixture|example|sample|template)s?_*)/)"
    r"[A-Za-z0-9_@][A-Za-z0-9_@.-]*/){0,4}"
)
_BUILDS = re.compile(r"(?<![\w.-])(?:build|compile|make|generate|codegen|protoc|migrate)(?![\w-])")


def builds_by_name(commands: str) -> bool:
    """Whether their words say that they make something from the source."""
    return bool(_BUILDS.search(commands))
