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
_PUBLISHES = re.compile(
    r"""(?x)
      (?:(?:npx|bunx|sh|bash|node|python3?)\s+(?:-\S+\s+)*)?
      (?: (?!echo\s)\S+\s+(?:npm\s+|run\s+)?(?:publish|deploy)
        | (?:git|docker|gem)\s+push | twine\s+upload | gh-pages | semantic-release | release-it
        | (?:\S*/)?(?:publish|deploy|release)\.\w+
      )(?!\S)"""
)


def publishes(script: str) -> bool:
    """Whether one of its commands releases or deploys something. CI's own are checked before they reach us."""
    return any(_PUBLISHES.match(command.strip()[:300]) for command in re.split(r"[;&|()\n]", script))


def builds_by_name(commands: str) -> bool:
    """Whether their words say that they make something from the source."""
    return bool(_BUILDS.search(commands))
