"""A repository's Go modules, and the versions of Go that they ask for."""

import posixpath
import re
from collections.abc import Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.jobs import Wanted
from pullwright.ecosystems.patterns import PROJECT_FOLDER
from pullwright.ecosystems.projects import MOST_ENVIRONMENTS, Project, Recipe, reached, resolve, stands_alone

_VERSION = re.compile(r"(?m)^(?:go[ \t]++|toolchain[ \t]++go)(\d{1,4}(?:\.\d{1,4}){1,2})")


def projects(files: Files, found: Sequence[Project] = ()) -> list[Project]:
    """`./...` stops at the edge of a module, so each has checks of its own."""
    texts = {folder: _text(files, resolve(folder, "go.mod")) for folder in _folders(files)}
    by_name = {name: folder for folder, text in texts.items() for name in re.findall(r'(?m)^module "?([^\s"]+)', text)}
    edges = {folder: [by_name[word] for word in text.split() if word in by_name] for folder, text in texts.items()}
    modules = []
    for folder in _chosen(files):
        vendored = files.has("vendor/modules.txt") and files.has("go.work")
        setup = "" if vendored or files.has(resolve(folder, "vendor/modules.txt")) else "go mod download"
        recipe = Recipe(setup, {"test": "go test ./...", "lint": "go vet ./..."})
        modules.append(Project(folder, "go", recipe, reached(folder, edges)))
    return modules


def versions(files: Files) -> list[Wanted]:
    """To Go, both `go` and `toolchain` name the oldest version that will do."""
    pin = files.text(".go-version").strip()
    wanted = [Wanted("go", pin, ".go-version", pinned=True)] if pin else []
    for path in ("go.work", *(resolve(folder, "go.mod") for folder in _chosen(files))):
        if found := _VERSION.findall(files.text(path)):
            newest = max(found, key=lambda version: [int(part) for part in version.split(".")])
            wanted.append(Wanted("go", f">={newest}", path))
        elif path != "go.work":
            wanted.append(Wanted("go", "*", path))
    return wanted


def _folders(files: Files) -> list[str]:
    return sorted(map(posixpath.dirname, files.matching(PROJECT_FOLDER + r"go\.mod")))


def _chosen(files: Files) -> list[str]:
    """The root's module, and the others that have tests. Go refuses to work in one that `go.work` leaves out."""
    folders = _folders(files)
    if files.has("go.work"):
        used = {resolve("", word.strip('"()')) for word in _text(files, "go.work").split()}
        folders = [folder for folder in folders if folder in used]
    return [
        folder
        for folder in folders
        if not folder or (stands_alone(folder, {}) and files.under(folder).matching(r".*_test\.go"))
    ][:MOST_ENVIRONMENTS]


def _text(files: Files, path: str) -> str:
    return re.sub(r"//.*", "", files.text(path))
