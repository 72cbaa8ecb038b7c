"""Infers set-up and checks for a repository that has no configuration. One module an ecosystem.

Commands run under bash in the repository's root, with `.venv/bin` and `node_modules/.bin` first on PATH. A check that
cannot run makes every verdict `unverified`, so a doubtful one is left out. Only test checks have `test` in their name.
"""

import re

from pullwright.core.record import Record
from pullwright.core.repo_config import Check
from pullwright.repo.detect import go, make, node, python, rust
from pullwright.repo.detect.recipe import Recipe
from pullwright.repo.files import Files

__all__ = ["Detected", "detect", "is_dependency_file"]

_DEPENDENCY_FILE = re.compile(
    r"""(?:^|/)(?:
      pyproject\.toml | setup\.(?:py|cfg) | tox\.ini | Pipfile(?:\.lock)? | (?:uv|poetry|pdm)\.(?:lock|toml)
    | pylock(?:\.[\w-]+)?\.toml | (?=[^/]*(?:requirements|constraints))[^/]+\.(?:txt|in)
    | requirements/.+\.(?:txt|in)
    | package(?:-lock)?\.json | npm-shrinkwrap\.json | pnpm-(?:lock|workspace)\.yaml | yarn\.lock | bun\.lockb?
    | \.npmrc | \.yarnrc(?:\.yml)?
    | go\.(?:mod|sum|work|work\.sum) | Cargo\.(?:toml|lock) | rust-toolchain(?:\.toml)?
    | Gemfile(?:\.lock)? | composer\.(?:json|lock) | pom\.xml | build\.gradle(?:\.kts)?
    | \.(?:python|node|go|ruby)-version | \.nvmrc | \.tool-versions | \.?mise\.toml
    )\Z""",
    re.VERBOSE,
)


class Detected(Record):
    setup: str | None
    checks: dict[str, Check]


def detect(files: Files) -> Detected:
    recipes = _recipes(files)
    checks: dict[str, Check] = {}
    for ecosystem, recipe in recipes.items():
        for name, command in recipe.checks.items():
            checks[f"{name}-{ecosystem}" if name in checks else name] = Check(run=command)
    setup = " && ".join(recipe.setup for recipe in recipes.values() if recipe.setup)
    return Detected(setup=setup or None, checks=checks)


def is_dependency_file(path: str) -> bool:
    """Whether a change to this file calls for running set-up again."""
    return bool(_DEPENDENCY_FILE.search(path))


def _recipes(files: Files) -> dict[str, Recipe]:
    recipes = {"node": node.recipe(files), "go": go.recipe(files), "rust": rust.recipe(files)}
    if python.has_manifest(files):
        # Beside another language, Python with no tests is a helper script or the docs' build.
        if python.has_tests(files) or not _tested(recipes):
            recipes = {"python": python.recipe(files), **recipes}
        elif python.is_package(files):
            recipes["python"] = Recipe(python.recipe(files).setup)
    if _tested(recipes):
        return recipes
    recipes["make"] = make.recipe(files)
    if not _tested(recipes) and python.has_source(files):
        return {"python": python.recipe(files), **recipes}
    if _tested(recipes) and make.needs_pytest(files):
        return {"python": Recipe(python.recipe(files).setup), **recipes}
    return recipes


def _tested(recipes: dict[str, Recipe]) -> bool:
    return any("test" in recipe.checks for recipe in recipes.values())
