"""What composer.json and PHPUnit's settings imply."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from pullwright.core.repository.files import Files, dig, table
from pullwright.ecosystems.invocations import on_own_files
from pullwright.ecosystems.jobs import Job, Wanted
from pullwright.ecosystems.outermost import as_jobs, outermost
from pullwright.ecosystems.php.scripts import lines_behind
from pullwright.ecosystems.projects import Project, Recipe

INSTALL = "composer install --no-interaction --no-progress"
DUMP = "composer dump-autoload --no-interaction --no-scripts --quiet"
_SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
_MANIFEST = r"composer\.json|phpunit(?:\.dist\.xml|\.xml(?:\.dist)?)"
_LARAVEL = "if [ ! -e .env ]; then cp .env.example .env && php artisan key:generate --no-interaction; fi"
_RUNNERS = {"pestphp/pest": "pest", "phpunit/phpunit": "phpunit", "symfony/phpunit-bridge": "simple-phpunit"}
# By kind: the packages that bring the tool, its settings, and its command.
_LINTERS = {
    "types": (
        ("phpstan/phpstan", "larastan/larastan"),
        r"phpstan(?:\.dist)?\.neon(?:\.dist)?",
        "phpstan analyse --no-progress --error-format=raw",
    ),
    "lint": (("squizlabs/php_codesniffer",), r"\.?phpcs\.xml(?:\.dist)?", "phpcs --report=emacs"),
}


def projects(files: Files, found: Sequence[Project] = ()) -> list[Project]:
    return outermost("php", files, _MANIFEST, _recipe)


def fallbacks(files: Files) -> list[Job]:
    """For when packages cannot be fetched. Composer can write the project's own autoloader without them."""
    if not any(project.recipe.setup for project in projects(files)):
        return []
    return as_jobs("its test files, with this machine's PHPUnit", outermost("php", files, _MANIFEST, _unfetched))


def _recipe(files: Files) -> Recipe:
    packages = _packages(files)
    script = "\n".join(lines_behind("composer test", files.json("composer.json")))
    if runner := next((program for package, program in _RUNNERS.items() if package in packages), None):
        test = f"{_program(files, runner)}{_folder(files)}"
        # The script may give the runner options. One that also lints would hide the tests behind a linter's failure.
        if "\n" not in script and re.search(rf"\b{runner}\b", script) and not re.search(r"coverage|&&|;", script):
            test = "composer run-script --timeout=0 test"
    elif script:
        test = "composer run-script --timeout=0 test"
    else:
        return _unfetched(files)
    checks = {"test": f"{DUMP} && {test}" if lists_classes(files) else test}
    for kind, (providers, settings, command) in _LINTERS.items():
        if packages.intersection(providers) and files.matching(settings):
            checks[kind] = _program(files, command)
    is_laravel = files.has("artisan") and files.has(".env.example")
    return Recipe(f"{INSTALL} && {_LARAVEL}" if is_laravel else INSTALL, checks)


def _unfetched(files: Files) -> Recipe:
    if not (files.has(*_SETTINGS) or _folder(files)):
        return Recipe()
    if not files.has("composer.json"):
        return Recipe(checks={"test": f"phpunit{_folder(files)}"})
    setup = dump = f"{DUMP} --no-plugins"
    bootstrap = f"{_vendor(files)}/autoload.php"
    # The project's own PHPUnit would load the autoloader before the project's bootstrap, which may count on that.
    if own := re.search(r"""\bbootstrap=["']([\w./-]++)["']""", files.text(files.first(_SETTINGS))):
        script = f'<?php require __DIR__ . "/autoload.php"; require_once "{own[1]}";'
        bootstrap = f"{_vendor(files)}/bootstrap.php"
        setup += f" && echo {shlex.quote(script)} > {shlex.quote(bootstrap)}"
    test = f"phpunit --bootstrap {shlex.quote(bootstrap)}{_folder(files)}"
    return Recipe(setup, {"test": f"{dump} && {test}" if lists_classes(files) else test})


def lists_classes(files: Files) -> bool:
    """Whether the autoloader holds a list of the classes, which a change can outdate."""
    manifest = files.json("composer.json")
    listed = (dig(manifest, key, "classmap") for key in ("autoload", "autoload-dev"))
    return any(listed) or bool(dig(manifest, "config", "classmap-authoritative"))


def _folder(files: Files) -> str:
    """The argument that says where the tests are, if no settings do."""
    folders = [] if files.has(*_SETTINGS) else ["tests", "test", "Tests"]
    return next((f" {each}" for each in folders if files.matching(rf"{each}/.*Test\.php")), "")


def _packages(files: Files) -> set[str]:
    manifest = files.json("composer.json")
    return {*table(manifest, "require"), *table(manifest, "require-dev")}


def _vendor(files: Files) -> str:
    folder = dig(files.json("composer.json"), "config", "vendor-dir")
    return folder if isinstance(folder, str) and folder else "vendor"


def _program(files: Files, command: str) -> str:
    folder = dig(files.json("composer.json"), "config", "bin-dir")
    folder = folder if isinstance(folder, str) and folder else f"{_vendor(files)}/bin"
    return f"{shlex.quote(folder.rstrip('/'))}/{command}"


def formatters(files: Files) -> list[str]:
    packages = _packages(files)
    if "laravel/pint" in packages:
        program, options = "pint", ""
    elif packages & {"friendsofphp/php-cs-fixer", "php-cs-fixer/shim"} and files.matching(r"\.php-cs-fixer.*\.php"):
        program, options = "php-cs-fixer", " fix --path-mode=intersection --using-cache=no"
    else:
        return []
    return [on_own_files(f"test -x {_program(files, program)}", "*.php", _program(files, program + options))]


def versions(files: Files) -> list[Wanted]:
    pin = re.match(r"\s*+(\d++(?:\.\d++){0,2})", files.text(".php-version"))
    wanted = [Wanted("php", pin[1], ".php-version", pinned=True)] if pin else []
    for project in projects(files):
        source = posixpath.join(project.folder, "composer.json")
        stated = dig(files.json(source), "require", "php")
        wanted.append(Wanted("php", re.sub(r"\|++", "||", stated) if isinstance(stated, str) else "*", source))
    return wanted
