"""PHP, with Composer, PHPUnit and Pest."""

import posixpath
import re

from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem, Selection
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.php import cases, ci, disarming, recipe, reports, scripts
from pullwright.ecosystems.php.grammars import GRAMMARS
from pullwright.ecosystems.php.registries import Composer
from pullwright.ecosystems.php.toolchains import PhpTool
from pullwright.ecosystems.reports.report import TestReport, function_of


class Php(Ecosystem):
    name = "php"
    sources = r".*\.php"
    grammars = GRAMMARS
    toolchains = (PhpTool(),)
    package_manager = Composer()
    documentation = ("https://www.php.net/",)
    manifests = PROJECT_FOLDER + r"(?:composer\.json|phpunit(?:\.dist\.xml|\.xml(?:\.dist)?)|\.php-version)"
    dependency_files = ANY_FOLDER + r"(?:composer\.(?:json|lock)|\.php-version)"
    test_files = ANY_FOLDER + r"(?:[^/]*Test\.php|[^/]*\.phpt|Tests?/.*\.php|Tests/Fixtures/.*)"
    test_modules = ANY_FOLDER + r"(?!Abstract|Base)[^/]*Test\.php"

    runners = r"phpunit|pest|phpspec|behat|codecept"
    interpreters = r"php"
    linters = r"phpstan|psalm|phpcs|php-cs-fixer|\bpint\b|phpmd|\brector\b"
    launchers = r"composer(?! exec )"
    thorough = r"phpunit|paratest|pest"
    builders = r"composer (?:install|dump-autoload)"
    imports = r"use [\w\\]*\\|use (?:function|const) |(?:require|include)(?:_once)?[ (]"
    focus = r"\)->only\(\);"
    patches = (
        r"\b(?:putenv|ini_set|define|setlocale|date_default_timezone_set)\(|\$(?:GLOBALS|_ENV|_SERVER)\[.*\] ?=[^=]"
    )
    missing_package = r"Failed opening required '[^'\n]{0,200}?/vendor/([\w.-]{1,100})/"

    setup_actions = {"shivammathur/setup-php": ("php", "php-version")}
    images = {"php": "php"}

    projects = staticmethod(recipe.projects)
    fallbacks = staticmethod(recipe.fallbacks)
    steps = staticmethod(ci.steps)
    action = staticmethod(ci.action)
    prepare = staticmethod(ci.prepare)
    versions = staticmethod(recipe.versions)
    formatters = staticmethod(recipe.formatters)
    cases = staticmethod(cases.read)
    disarms = staticmethod(disarming.disarms)

    def selection(self, selection: Selection) -> bytes | None:
        """The pattern for PHPUnit's --filter, which cannot name a .phpt file. A class is named as its file is."""
        files = selection.files if selection.whole_files else ()
        if any(each.endswith(".phpt") for each in (*selection.tests, *files)):
            return None
        methods = [each for each in map(function_of, selection.tests) if re.fullmatch(r"[\w\\]+::\w+", each)]
        classes = [posixpath.basename(each).removesuffix(".php") for each in files if each.endswith(".php")]
        wanted = [*(rf"{re.escape(each)}\b" for each in methods), *(f"{re.escape(each)}::" for each in classes)]
        return f"/{'|'.join(dict.fromkeys(wanted)) or '(?!)'}/u".encode(errors="replace")

    def read_report(self, name: str, data: bytes) -> TestReport | None:
        return reports.read(name, data) if name.endswith(".xml") else super().read_report(name, data)

    def behind(self, command: str, files: Files) -> list[str]:
        return scripts.lines_behind(command, files.json("composer.json"))

    def in_turn(self, command: Invocation, files: Files) -> list[str] | None:
        return scripts.in_turn(" ".join(command.words), files.json("composer.json"))
