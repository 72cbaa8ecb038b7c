"""What the manifests of a tree imply. A tree is a dict of paths and texts."""

import json

from wcmatch import glob

from pullwright.core.repository.files import Files
from pullwright.detection.manifests import configured, projects_of
from pullwright.detection.reading import to_read

PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "calc"\n'
PYTEST = "python -m pytest"


def view(tree):
    return Files(frozenset(tree), {path: tree[path].encode() for path in to_read(tree)})


def detect(files):
    return configured(projects_of(files))


def found(tree):
    return detect(view(tree))


def commands(tree):
    return {name: (check.cwd, check.run) for name, check in found(tree).checks.items()}


def running(tree, path):
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.NEGATE
    return {
        name
        for name, check in found(tree).checks.items()
        if not check.paths
        or glob.globmatch(path, [p for each in check.paths for p in (each, f"{each}/**")], flags=flags)
    }


def project(folder, needs=(), more=""):
    name = folder.rpartition("/")[2]
    text = (
        f'[build-system]\nrequires = ["setuptools"]\n[project]\nname = "{name}"\nversion = "1"\n'
        f"dependencies = {json.dumps(list(needs))}\n{more}"
    )
    return {f"{folder}/pyproject.toml": text, f"{folder}/{name}/__init__.py": "", f"{folder}/tests/test_it.py": ""}


def setup(tree: dict[str, str]) -> str:
    return detect(view(tree)).setup or ""


def checks(tree: dict[str, str]) -> dict[str, str]:
    return {name: check.run for name, check in detect(view(tree)).checks.items()}
