"""JavaScript and TypeScript on Node."""

import re
from collections.abc import Sequence

from pullwright.core.repository.change import ChangedFile
from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.cases import CaseReader
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.node import ci, disarming, formatters, installing, recipe, reports, versions, workspaces
from pullwright.ecosystems.node.grammars import GRAMMARS
from pullwright.ecosystems.node.managers import Manager
from pullwright.ecosystems.node.mirrors import NpmMirrors
from pullwright.ecosystems.node.registries import Npm
from pullwright.ecosystems.node.scripts import Scripts, reached_scripts, scripts_of
from pullwright.ecosystems.node.toolchains import NodeTool
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.projects import Project, manifests
from pullwright.ecosystems.reports.report import TestReport

_SUFFIX = r"\.[cm]?[jt]sx?"
_YARNS_OWN = ANY_FOLDER + r"\.yarn/(?:releases|plugins)/.*"
# An import for its effect, or a mock, which may be hoisted above the file's other tests or outlast its own.
_REACHES_OTHER_TESTS = re.compile(r"""^\s*+import ['"]|\.(?:mock|doMock|spyOn|stub\w*|useFakeTimers)[(.](?!calls)""")
_CASES = CaseReader(
    start=r"(?<![\w.])[xf]?(?:it|test)(?:\.\w+)*\(\s*(?P<q>['\"`])(?P<name>.{1,300}?)(?P=q)",
    assertion=r"\bassert|\bexpect(?:TypeOf|Type|Error)?\b|\.should\b|\bt\.(?!test|end|plan|log|skip|pass)\w+\("
    r"|\bthrow\b|exit\(1",
    skip=r"\b(?:it|test|describe|t|this)\.(?:skip|todo|failing|fails)|\bx(?:it|test|describe)\(|\b(?:skip|todo): ",
    scripts=True,
)


class Node(Ecosystem):
    name = "node"
    sources = rf".*{_SUFFIX}"
    grammars = GRAMMARS
    toolchains = (NodeTool(),)
    package_manager = Npm()
    mirrors = NpmMirrors
    documentation = ("https://nodejs.org/", "https://www.typescriptlang.org/")
    manifests = PROJECT_FOLDER + r"(?:package\.json|pnpm-(?:workspace|lock)\.yaml|\.nvmrc|\.node-version)"
    dependency_files = ANY_FOLDER + (
        r"(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|bun\.lockb?"
        r"|\.npmrc|\.yarnrc(?:\.yml)?|\.pnpmfile\.cjs|bunfig\.toml|\.node-version|\.nvmrc)"
    )
    generated = ANY_FOLDER + (
        r"(?:node_modules/.*|[^/]*\.(?:lockb|min\.js|js\.map)|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml)"
    )
    test_files = ANY_FOLDER + (
        r"(?:(?:__(?:tests|snapshots|mocks|fixtures)__|test-d|test-dts)/.*|[^/]*\.snap"
        rf"|(?:tests?|tests?[_-][^/]*|[^/]*[._-](?:tests?|spec|test-d)){_SUFFIX})"
    )
    test_modules = ANY_FOLDER + rf"(?:[^/]*[._-](?:test|spec|test-d)|test[._-][^/]*){_SUFFIX}"

    runner_files = r"(?:jest|vitest|ava)\.(?:config|setup|workspace)\.\w+|\.mocharc\.\w+|mocha\.opts"
    runner_settings = {"package.json": ["scripts", "jest", "mocha", "ava"]}
    runners = r"jest|mocha|ava|tape?|uvu|jasmine|borp|qunit"
    interpreters = r"node|tsx|ts-node"
    linters = r"prettier|tsc|biome|dprint|\bxo\b|\btsd\b"
    launchers = (
        r"turbo|nx|lerna|gulp|grunt|run-[sp]|npm-run-all|concurrently|wireit|nps"
        r"|npm (?!exec )\S+|(?:pnpm|yarn|bun) (?:run|workspaces?|-\S+)"
    )
    thorough = r"jest|vitest|_?mocha|ava|tape?|uvu|jasmine|borp|bun test|--test"
    builders = r"(?:npx )?(?:tsc|tsup|rollup|webpack|babel|esbuild)|(?:npm|pnpm|yarn) (?:ci|install)"
    imports = r"import |(?:const|let|var) [^=]*= ?require\("
    focus = r"\b(?:it|test|describe|suite|context)\.only[(.]|\bf(?:it|describe)\(['\"`]"
    patches = r"^\s*(?!this\b)\w+(?:\.\w+)+\s*=[^=]"
    missing_package = r"(?:Cannot find (?:module|package)|Failed to resolve import) ['\"]([\w@][^'\"\n]{0,200})['\"]"

    setup_actions = {
        "actions/setup-node": ("node", "node-version"),
        "useblacksmith/setup-node": ("node", "node-version"),
        "buildjet/setup-node": ("node", "node-version"),
        "volta-cli/action": ("node", "node-version"),
    }
    images = {"node": "node"}
    # Tests of new features are skipped on the older lines of a matrix.
    preferred_versions = {"node": "lts/*"}

    steps = staticmethod(ci.steps)
    action = staticmethod(ci.action)
    prepare = staticmethod(ci.prepare)
    fallbacks = staticmethod(recipe.fallbacks)
    versions = staticmethod(versions.versions)
    formatters = staticmethod(formatters.formatters)
    builds_source = staticmethod(installing.builds_source)
    may_build_source = staticmethod(installing.runs_unknown_scripts)
    before_setup = staticmethod(installing.forget_copies)
    cases = staticmethod(_CASES)
    disarms = staticmethod(disarming.disarms)

    def projects(self, files: Files, found: Sequence[Project]) -> list[Project]:
        projects = workspaces.find(files, manifests(files))
        if files.has("package.json") and all(project.folder for project in projects):
            projects.insert(0, Project("", self.name, recipe.recipe(files)))
        return projects

    def import_names(self, files: Files) -> list[str]:
        return [name] if isinstance(name := files.json("package.json").get("name"), str) else []

    def setup_inputs(self, files: Files, paths: Sequence[str]) -> list[str]:
        inputs = _YARNS_OWN + (r"|(?:.*/)?binding\.gyp|.*\.(?:c|cc|cpp|h|hpp)" if files.has("binding.gyp") else "")
        return [*super().setup_inputs(files, paths), *filter(re.compile(inputs, re.DOTALL).fullmatch, paths)]

    def read_report(self, name: str, data: bytes) -> TestReport | None:
        if name.endswith(".tap"):
            return reports.read_tap_file(data)
        return reports.read_bun_junit(data) if name.endswith(".xml") else super().read_report(name, data)

    def only_adds_tests(self, file: ChangedFile) -> bool:
        return not any(map(_REACHES_OTHER_TESTS.search, file.added_lines)) and super().only_adds_tests(file)

    def behind(self, command: str, files: Files) -> list[str]:
        scripts = scripts_of(files)
        return [scripts[name] for name in sorted(reached_scripts(command, scripts))]

    def in_turn(self, command: Invocation, files: Files) -> list[str] | None:
        return Scripts(scripts_of(files), Manager("npm")).in_turn(" ".join(command.words))
