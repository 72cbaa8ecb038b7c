"""Runs at the start of every Python process of a check, and waits for a test runner to be imported.

The hooks run on the project's Python, 3.6 or later, with its standard library alone. They share one namespace, in
which `HOOKS` is this folder.
"""

import os
import sys

ON_PATH = os.path.join(HOOKS, "path")
# The file to load once each module is imported, and the function in it that takes the module.
WATCHED = {
    "_pytest.config": ("for_pytest", "patch_pytest"),
    "unittest.suite": ("for_unittest", "patch_suites"),
    "unittest.loader": ("for_unittest", "patch_loader"),
    "unittest.runner": ("for_unittest", "patch_runner"),
    "coverage.results": ("for_tools", "patch_coverage"),
    "tox": ("for_tools", "patch_launcher"),
    "nox": ("for_tools", "patch_launcher"),
    "hatch": ("for_tools", "patch_launcher"),
}
if os.path.exists(os.path.join(HOOKS, "selection")):
    WATCHED.update(dict.fromkeys(("flake8", "pylint", "mypy", "black", "isort", "ruff"), ("for_tools", "skip_linter")))
LOADED = set()


def load(name):
    if name not in LOADED:
        LOADED.add(name)
        with open(os.path.join(HOOKS, name + ".py"), "rb") as file:
            exec(compile(file.read(), "<pullwright>", "exec"), globals())


def patch(name, module):
    file, function = WATCHED.pop(name)
    load("run")
    load(file)
    globals()[function](module)


class Watcher:
    """An import finder that finds nothing itself."""

    def find_spec(self, name, path=None, target=None):
        if name not in WATCHED:
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = PatchingLoader(spec.loader)
        return spec


class PatchingLoader:
    def __init__(self, loader):
        self._loader = loader

    def __getattr__(self, name):
        return getattr(self._loader, name)

    def exec_module(self, module):
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if name in WATCHED:
            patch(name, module)


WATCHER = Watcher()
sys.meta_path.insert(0, WATCHER)
for _name in [each for each in WATCHED if each in sys.modules]:  # by a .pth file that came before ours
    patch(_name, sys.modules[_name])
