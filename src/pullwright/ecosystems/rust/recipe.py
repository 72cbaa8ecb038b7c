"""A Cargo package or workspace."""

from pullwright.core.files import Files
from pullwright.ecosystems.projects import Recipe


def recipe(files: Files) -> Recipe:
    if not files.has("Cargo.toml"):
        return Recipe()
    locked = " --locked" if files.has("Cargo.lock") else ""
    workspace = " --workspace" if "workspace" in files.toml("Cargo.toml") else ""
    return Recipe(f"cargo fetch{locked}", {"test": f"cargo test --no-fail-fast{workspace}"})
