"""C and C++, and any project that a Makefile or a shell script tests."""

import re
from collections.abc import Iterator, Sequence

from pullwright.core.repository.change import ChangedFile
from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem, Edit
from pullwright.ecosystems.invocations import Invocation, on_own_files
from pullwright.ecosystems.jobs import Job, Step
from pullwright.ecosystems.native import builds, commands, make, makefile, report, source
from pullwright.ecosystems.native.grammars import GRAMMARS
from pullwright.ecosystems.native.jobs import in_our_folder
from pullwright.ecosystems.native.toolchains import CMakeTool, MesonTool
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.projects import Project, Recipe

_TOOLS = {
    "just": (r"\.?[Jj]ustfile", ()),
    "clang-tidy": (r"\.clang-tidy", ()),
    "clang-format": (r"\.clang-format", ()),
    "shellcheck": (r"\.?shellcheckrc", ()),
}
_BUILD_FILE = re.compile(r"CMakeLists\.txt|.*\.cmake|meson\.build|Makefile\.am")
_EXCUSES_A_TEST = r"\b(?:WILL_FAIL|DISABLED|SKIP_RETURN_CODE|SKIP_REGULAR_EXPRESSION|should_fail|XFAIL_TESTS)\b"
_REDIRECTS = r"CROSSCOMPILING_EMULATOR|CMAKE_TEST_LAUNCHER|CMAKE_CTEST_ARGUMENTS|CTEST_CUSTOM_TESTS_IGNORE|exe_wrapper"
_FORMAT = on_own_files("clang-format --version", "*.[ch]|*.cc|*.hh|*.[ch]pp|*.[ch]xx", "clang-format -i")


class Native(Ecosystem):
    name = "native"
    sources = r".*\.(?:[ch]|cc|hh|[ch]pp|[ch]xx|sh|bash|bats)"
    grammars = GRAMMARS
    toolchains = (CMakeTool(), MesonTool())
    documentation = ("https://cmake.org/cmake/help/",)
    manifests = PROJECT_FOLDER + (
        r"(?:GNUmakefile|[Mm]akefile(?:\.am)?|[\w.-]+\.mk|CMakeLists\.txt|meson\.build|meson\.options|meson_options\.txt)"
    )
    dependency_files = ANY_FOLDER + r"(?:conanfile\.txt|vcpkg\.json)"
    generated = r".*\.pb\.(?:cc|h)"
    test_files = r".*(?:\.bats|[_-]unittests?\.(?:c|cc|cpp)|[a-z]Tests?\.(?:c|cc|cpp))|" + ANY_FOLDER + r"unittests?/.*"
    caches = (builds.CMAKE_FOLDER, builds.MESON_FOLDER)

    runners = "make check|bats"
    interpreters = "bash|sh|perl"
    linters = "shellcheck|shfmt|clang-tidy|clang-format|cppcheck"
    launchers = r"g?make|just|task|mise|xargs"
    thorough = r"ctest|(?:meson|ninja)(?: -C \S+)? test|--target test|automake"
    builders = r"g?cc|[cg]\+\+|clang(?:\+\+)?|cmake(?!.* test\b)|meson (?:setup|compile)|configure|autoreconf"
    imports = r"#include\b|using namespace |load "

    setup_actions = {
        "jwlawson/actions-setup-cmake": ("cmake", "cmake-version"),
        "lukka/get-cmake": ("cmake", "cmakeversion"),
    }

    action = staticmethod(commands.action)
    prepare = staticmethod(in_our_folder)
    versions = staticmethod(builds.versions)
    selection = staticmethod(report.selection)
    read_report = staticmethod(report.read)
    cases = staticmethod(source.cases)
    in_turn = staticmethod(make.in_turn)

    def projects(self, files: Files, found: Sequence[Project]) -> list[Project]:
        """CMake or Meson outranks a Makefile beside it, whose `test` is often no more than a demonstration."""
        if built := builds.projects(files, found):
            return built
        recipe = Recipe() if any(project.tested for project in found) else make.recipe(files)
        return [Project("", self.name, recipe)] if recipe.checks else []

    def steps(self, command: str, files: Files) -> list[Step] | None:
        return commands.steps(Invocation.of(command), files)

    def fallbacks(self, files: Files) -> list[Job]:
        others = {
            "meson.build": "".join(builds.tests(files)[1:]),
            "configure.ac": builds.autotools(files),
            "its Makefile": make.recipe(files).checks.get("test", ""),
            "its test scripts": _test_scripts(files),
        }
        return [Job(name, (Step("test", command, self.name),)) for name, command in others.items() if command]

    def formatters(self, files: Files) -> list[str]:
        return [_FORMAT] if files.has(".clang-format", "_clang-format") else []

    def builds_source(self, setup: str, files: Files) -> bool:
        return bool(re.search(r"(?m)(?:^|[;&|(])[ \t]*+(?:cmake|ninja|meson (?:setup|compile|install))\b", setup))

    def same_code(self, file: ChangedFile) -> bool:
        return source.without_comments(file.path, file.old_text) == source.without_comments(file.path, file.new_text)

    def behind(self, command: str, files: Files) -> list[str]:
        return makefile.rules_behind(command, makefile.with_included(files))

    def disarms(self, edit: Edit) -> Iterator[str]:
        file = edit.file
        yield from edit.reconfigures(_TOOLS)
        if makefile.changes_a_rule(edit):
            yield "changes a rule that a check runs"
        if _BUILD_FILE.fullmatch(edit.name) and edit.adds(_REDIRECTS):
            yield "redirects the test runner"
        excuses = _BUILD_FILE.fullmatch(edit.name) and edit.adds(_EXCUSES_A_TEST)
        if file.old and (excuses or (edit.is_test and edit.adds(r"^\s*exit 0|\|\|\s*(?:true|:|exit 0)\s*$"))):
            yield "can change which tests run or what they report"


def _test_scripts(files: Files) -> str:
    if suites := files.matching(r"tests?/[^/]+\.bats"):
        return f"bats {suites[0].partition('/')[0]}"
    scripts = files.matching(r"(?:run[_-]?)?tests?\.sh|tests?/run(?:[_-]?tests?)?\.sh")
    return f"bash {scripts[0]}" if scripts else ""
