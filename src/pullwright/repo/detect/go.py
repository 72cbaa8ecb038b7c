"""A Go module."""

from pullwright.repo.detect.recipe import Recipe
from pullwright.repo.files import Files


def recipe(files: Files) -> Recipe:
    if not files.has("go.mod"):
        return Recipe()
    setup = "" if files.has("vendor/modules.txt") else "go mod download"
    return Recipe(setup, {"test": "go test ./...", "lint": "go vet ./..."})
