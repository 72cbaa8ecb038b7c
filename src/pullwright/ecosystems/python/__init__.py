"""Python."""

from collections.abc import Sequence

from pullwright.core.repository.change import ChangedFile
from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.python import (
    additions,
    alternatives,
    building,
    cases,
    disarming,
    formatters,
    projects,
    versions,
)
from pullwright.ecosystems.python.ci import commands, jobs
from pullwright.ecosystems.python.grammars import GRAMMARS
from pullwright.ecosystems.python.mirrors import PipMirrors
from pullwright.ecosystems.python.registries import Pip
from pullwright.ecosystems.python.toolchains import PythonTool

_SETUP_ACTIONS = (
    "actions/setup-python",
    "astral-sh/setup-uv",
    "pdm-project/setup-pdm",
    "deadsnakes/action",
    "useblacksmith/setup-python",
)


class Python(Ecosystem):
    name = "python"
    sources = r".*\.py"
    grammars = GRAMMARS
    toolchains = (PythonTool(),)
    package_manager = Pip()
    mirrors = PipMirrors
    documentation = ("https://docs.python.org/",)
    manifests = PROJECT_FOLDER + (
        r"(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.(?:ini|toml)|noxfile\.py|hatch\.toml|Pipfile|\.python-version"
        r"|(?:manage|test|run_?tests)\.py|\.?pytest\.(?:ini|toml)|\.flake8|\.?mypy\.ini|\.?ruff\.toml|\.isort\.cfg"
        r"|(?:tests?/)?(?=[^/]*requirements)[\w.-]+\.txt|requirements/[\w.-]+\.txt)"
    )
    dependency_files = ANY_FOLDER + (
        r"(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|Pipfile(?:\.lock)?|(?:uv|poetry|pdm)\.(?:lock|toml)"
        r"|pylock(?:\.[\w-]+)?\.toml|(?=[^/]*(?:requirements|constraints))[^/]+\.(?:txt|in)"
        r"|requirements/.+\.(?:txt|in)|\.python-version)"
    )
    generated = r".*_pb2(?:_grpc)?\.pyi?"
    test_files = ANY_FOLDER + r"(?:conftest|tests?|tests?[^a-z/][^/]*|test(?:helper|util)s?)\.py"
    test_modules = ANY_FOLDER + r"(?:test_[^/]*|[^/]*_test)\.py"
    runner_files = r"conftest\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py"
    runner_settings = {"pyproject.toml": ["tool/pytest"], "setup.cfg": ["tool:pytest"]}
    spec_folders = False
    caches = (".mypy_cache",)

    runners = r"tox|nox"
    interpreters = r"python[\d.]*"
    linters = r"ruff|mypy|pyright|pyrefly|flake8|pyflakes|pycodestyle|black|isort|\bty\b"
    launchers = r"tox|nox|hatch|invoke|poe|(?:pdm|pipenv|pixi) run"
    thorough = r"pytest|unittest|xmlrunner|(?:manage\.py|django) test"
    builders = r"(?:uv )?pip install|uv sync"
    imports = r"import |from "
    patches = r"^\s*(?!(?:self|cls)\b)\w+(?:\.\w+)+\s*=[^=]|(?<![.\w])setattr\(|sys\.modules"
    missing_package = r"No module named '(\w+)'"

    ci_variables = r"(?:UV_(?:\w*PYTHON\w*|PROJECT_ENVIRONMENT)|POETRY_VIRTUALENVS_\w+|VIRTUAL_ENV|COVERAGE_FILE)=.*"
    setup_actions = dict.fromkeys(_SETUP_ACTIONS, ("python", "python-version"))
    images = {"python": "python"}

    projects = staticmethod(projects.projects)
    steps = staticmethod(commands.steps)
    action = staticmethod(jobs.action)
    prepare = staticmethod(jobs.prepare)
    task_runners = staticmethod(alternatives.task_runners)
    fallbacks = staticmethod(alternatives.fallbacks)
    versions = staticmethod(versions.versions)
    formatters = staticmethod(formatters.formatters)
    builds_source = staticmethod(building.copies_source)
    cases = staticmethod(cases.cases)
    disarms = staticmethod(disarming.disarms)

    def import_names(self, files: Files) -> list[str]:
        tops = (path.removeprefix("src/").partition("/")[0] for path in files.matching(r".*\.py"))
        return sorted({top.removesuffix(".py") for top in tops} - {"setup", "conftest", "tests", "test", "docs"})

    def setup_inputs(self, files: Files, paths: Sequence[str]) -> list[str]:
        return [*super().setup_inputs(files, paths), *building.native_sources(files, paths)]

    def only_adds_tests(self, file: ChangedFile) -> bool:
        return additions.only_adds_tests(file.old_text, file.new_text)

    def same_code(self, file: ChangedFile) -> bool:
        return cases.same_code(file.old_text, file.new_text)
