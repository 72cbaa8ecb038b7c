"""Go."""

import re
from collections.abc import Iterator

from pullwright.core.repository.change import ChangedFile
from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem, Edit
from pullwright.ecosystems.cases import Case, CaseReader
from pullwright.ecosystems.go import commands, modules, report
from pullwright.ecosystems.go.grammars import GRAMMARS
from pullwright.ecosystems.go.mirrors import GoMirrors
from pullwright.ecosystems.go.registries import GoModules
from pullwright.ecosystems.go.toolchains import GoTool
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER

_CASES = CaseReader(
    start=r"^func (?:\(\w+ \*?\w+\) )?(?P<name>(?:Test(?!Main\b)|Example|Fuzz)\w*)\(",
    assertion=r"\b(?:assert|require\.(?!New\()[A-Z]|[Ee]xpect\w*\(|(?:check|verify|must)\w*\(t,)"
    r"|\bt\.(?:Error|Fatal|Fail)\w*\(|\b(?:s|suite|r|is|c)\.(?:Require|Assert|Equal|True|False|NoErr|Nil|Len)\w*\(",
    skip=r"\b(?:[tf]|T\(\))\.Skip",
)
_CONSTRAINT = re.compile(r"(?m)^// ?(?:go:|\+)build (.*)")
_MEANINGFUL_COMMENT = re.compile(r"(?m)^[ \t]*+(?://(?:go:|export | \+build ).*|\*\S.*)")
_LINTERS = {"golangci-lint": (r"\.golangci\.\w+", ()), "staticcheck": (r"staticcheck\.conf", ())}


class Go(Ecosystem):
    name = "go"
    sources = r".*\.go"
    grammars = GRAMMARS
    toolchains = (GoTool(),)
    package_manager = GoModules()
    mirrors = GoMirrors
    documentation = ("https://go.dev/",)
    manifests = PROJECT_FOLDER + r"go\.mod|go\.work|\.go-version"
    dependency_files = ANY_FOLDER + r"(?:go\.(?:mod|sum|work|work\.sum)|\.go-version)"
    generated = rf".*\.pb\.go|{ANY_FOLDER}go\.sum"
    test_files = test_modules = r".*_test\.go"
    spec_folders = False
    caches = ("~/go",)  # The build cache is in ~/.cache, and goes by the files' content.

    runners = "ginkgo"
    linters = "vet|gofmt|gofumpt|goimports|golangci-lint|staticcheck|revive"
    launchers = r"mage"
    builders = r"go (?:build|generate|install|mod)"
    imports = r'import\b|(?:[\w.]+ )?"[\w./~-]+"$|\)$'
    focus = r"^\s*F(?:It|Describe|Context|When|Entry)\("
    patches = r"\bfunc (?:init|TestMain)\(|\bos\.(?:Setenv|Chdir)\("
    missing_package = r"no required module provides package ([\w./~-]+)"

    ci_variables = r"GO(?:PATH|ROOT|BIN|CACHE|MODCACHE|TOOLCHAIN)=.*"
    setup_actions = {"actions/setup-go": ("go", "go-version")}
    images = {"golang": "go", "cimg/go": "go"}

    projects = staticmethod(modules.projects)
    action = staticmethod(commands.action)
    prepare = staticmethod(commands.prepare)
    versions = staticmethod(modules.versions)
    selection = staticmethod(report.selection)
    read_report = staticmethod(report.read)

    def steps(self, command: str, files: Files) -> list[Step] | None:
        return commands.steps(Invocation.of(command))

    def formatters(self, files: Files) -> list[str]:
        return [
            'for file; do case "/$file" in */vendor/*|*/testdata/*) ;; *.go) gofmt -w "$file" || exit ;; esac; done'
        ]

    def builds_source(self, setup: str, files: Files) -> bool:
        return bool(re.search(r"\bgo install(?>(?: -\S+)*)(?: \.|[ \t]*+(?:$|[;&]))", setup, re.MULTILINE))

    def cases(self, path: str, text: str) -> list[Case]:
        return _CASES(path, text) if path.endswith("_test.go") else []

    def same_code(self, file: ChangedFile) -> bool:
        """Directives are comments, and so is the C code above `import "C"`."""
        directives = _MEANINGFUL_COMMENT.findall(file.old_text) == _MEANINGFUL_COMMENT.findall(file.new_text)
        return directives and 'import "C"' not in file.new_text and super().same_code(file)

    def disarms(self, edit: Edit) -> Iterator[str]:
        yield from edit.reconfigures(_LINTERS)
        if edit.name.endswith("_test.go"):
            if edit.adds(r"\bfunc TestMain\b|\bos\.Exit\(0\)") or (edit.file.old and _gains_a_constraint(edit)):
                yield "can change which tests run or what they report"
        elif edit.name.endswith(".go") and edit.adds(r'\btesting\.Testing\(\)|Lookup\("test\.'):
            yield "reaches into the test runner"


def _gains_a_constraint(edit: Edit) -> bool:
    """gofmt adds the new spelling of one beside the old."""
    texts = (edit.file.old_text, edit.file.new_text)
    old, new = ({*re.findall(r"!?[\w.]+", " ".join(_CONSTRAINT.findall(text)))} for text in texts)
    return bool(new - old)
