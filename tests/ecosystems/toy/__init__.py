"""A language that only a test knows. Its programs are shell scripts, and `toy.pkg` names its version."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.jobs import Wanted
from pullwright.ecosystems.projects import Project, Recipe
from pullwright.sandboxes.egress.mirrors import Mirrors, urls_in
from pullwright.sandboxes.toolchains.tools import Tool

from .registries import ToyPackages


class ToyTool(Tool):
    name = program = conda = "toy"
    title = "Toy"
    mature = "2.1"
    homes = "$HOME/.toy/*"


class ToyMirrors(Mirrors):
    def __init__(self, operator):
        super().__init__(operator)
        self.variables = operator.variables({"TOY_MIRROR": urls_in(operator.environ.get("TOY_MIRROR", ""))})


class Toy(Ecosystem):
    name = "toy"
    sources = r".*\.toy"
    manifests = dependency_files = r"toy\.pkg"
    toolchains = (ToyTool(),)
    package_manager = ToyPackages()
    mirrors = ToyMirrors
    documentation = ("https://docs.toy.test/",)

    def projects(self, files, found):
        return [Project("", self.name, Recipe(checks={"test": "toy test"}))] if files.has("toy.pkg") else []

    def versions(self, files):
        return [Wanted("toy", files.text("toy.pkg").split()[0], "toy.pkg")]
