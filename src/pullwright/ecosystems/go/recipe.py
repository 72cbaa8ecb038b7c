"""A Go module."""

from pullwright.core.files import Files
from pullwright.ecosystems.projects import Recipe


def recipe(files: Files) -> Recipe:
    if not files.has("go.mod"):
        return Recipe()
    setup = "" if files.has("vendor/modules.txt") else "go mod download"
    return Recipe(setup, {"test": "go test ./...", "lint": "go vet ./..."})
