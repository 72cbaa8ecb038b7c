"""C#, F# and Visual Basic, with the .NET SDK."""

import re

from pullwright.ecosystems.base import Ecosystem, Selection
from pullwright.ecosystems.cases import Case, CaseReader
from pullwright.ecosystems.dotnet import ci, disarming, recipe
from pullwright.ecosystems.dotnet.grammars import GRAMMARS
from pullwright.ecosystems.dotnet.registries import NuGet
from pullwright.ecosystems.dotnet.toolchains import DotnetTool
from pullwright.ecosystems.dotnet.trx import read_trx
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.reports.report import TestReport, leaf_of, relative

_ATTRIBUTE = r"\[[^\n]{0,500}\]\s{1,200}+"
_CASES = CaseReader(
    start=rf"(?<!\S)(?:{_ATTRIBUTE}){{0,10}}\[(?:\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|\w*TestMethod)\b"
    rf"[^\n]{{0,500}}?\]\s{{1,200}}+(?:{_ATTRIBUTE}){{0,200}}(?:(?:public|internal|static|async) ){{0,4}}"
    r"(?:void|Task|ValueTask|[\w<>?]{1,100}) (?P<name>\w++)(?=[(<])",
    assertion=r"\b\w*Assert\.\w|\.Should\w*+[(<]|\bVerify\w*+\(",
    skip=r"\bSkip\s*=|[\[,]\s?(?:Ignore|Explicit)\b|\bAssert\.(?:Ignore|Inconclusive|Skip\w*+|Pass)\(|\bSkip\.If",
    closing=r"\}",
)


class Dotnet(Ecosystem):
    name = "dotnet"
    sources = r".*\.(?:cs|fs|vb)"
    grammars = GRAMMARS
    toolchains = (DotnetTool(),)
    package_manager = NuGet()
    documentation = ("https://learn.microsoft.com/en-us/dotnet/",)
    manifests = PROJECT_FOLDER + rf"(?:{recipe.PROJECT}|global\.json|Directory\.Build\.props)"
    dependency_files = ANY_FOLDER + (
        rf"(?:{recipe.PROJECT}|[^/]+\.slnx?|global\.json|Directory\.(?:Build|Packages)\.(?:props|targets)"
        r"|(?i:nuget\.config)|packages\.lock\.json|dotnet-tools\.json)"
    )
    test_files = ANY_FOLDER + (
        r"(?:[^/]*Tests?\.(?:cs|fs|vb)|[^/]*\.(?:\w*Tests?|Specs?)/.*|\w*Tests?/(?:.*\.(?:cs|fs|vb)|[^/]*\.\w\wproj)"
        r"|[^/]*\.verified\.\w+)"
    )
    test_modules = ANY_FOLDER + r"(?!Abstract|Base)[^/]*Tests?\.(?:cs|fs|vb)"
    caches = ("obj", "~/.nuget", "~/.dotnet")

    linters = r"csharpier|fantomas"
    thorough = r"dotnet test"
    builders = r"dotnet (?:build|restore)"
    imports = r"(?:global )?using (?:static )?[\w.]+;|open [\w.]+$|Imports "
    patches = r"\[(?:assembly:|ModuleInitializer|AssemblyInitialize|SetUpFixture)|SetEnvironmentVariable|DefaultThread"

    setup_actions = {"actions/setup-dotnet": ("dotnet", "dotnet-version")}
    images = {"sdk": "dotnet"}

    projects = staticmethod(recipe.projects)
    fallbacks = staticmethod(recipe.fallbacks)
    steps = staticmethod(ci.steps)
    prepare = staticmethod(ci.prepare)
    versions = staticmethod(recipe.versions)
    formatters = staticmethod(recipe.formatters)
    disarms = staticmethod(disarming.disarms)

    def selection(self, selection: Selection) -> bytes | None:
        """A filter for VSTest, which knows no files. Each framework writes a class's name in its own way."""
        methods = list(dict.fromkeys(map(leaf_of, selection.tests)))
        if selection.whole_files or not methods or not all(re.fullmatch(r"\w+", each) for each in methods):
            return None
        return "|".join(f"FullyQualifiedName~{each}" for each in methods).encode()

    def read_report(self, name: str, data: bytes) -> TestReport | None:
        if name.endswith(".broken"):  # The projects that depend on it were not built either.
            return TestReport(broken=(relative(data.decode("utf-8-sig", "replace").strip()),), complete=False)
        return read_trx(data)

    def cases(self, path: str, text: str) -> list[Case]:
        return _CASES(path, text) if path.endswith(".cs") else []
