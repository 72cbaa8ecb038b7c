"""The ways in which a change can make a PHP check pass without meaning anything."""

import re
from collections.abc import Iterator

from pullwright.core.repository.files import table
from pullwright.ecosystems.base import Edit
from pullwright.ecosystems.php.scripts import reached

_RUNNER = r"phpunit(?:\.dist)?\.xml(?:\.dist)?"
_TOOLS = {
    "phpstan": (r"phpstan[\w.-]*\.neon(?:\.dist)?", ()),
    "psalm": (r"psalm[\w.-]*\.xml(?:\.dist)?", ()),
    "phpcs": (r"\.?phpcs\.xml(?:\.dist)?", ()),
    "php-cs-fixer": (r"\.php-cs-fixer(?:\.dist)?\.php", ()),
    "pint": (r"pint\.json", ()),
}
_INSTALLED = re.compile(r"(?s)(?:.*/)?vendor/(?:bin/.*|phpunit/.*|pestphp/.*|autoload\.php)")
_ENDS_THE_RUN = r"^\s*+(?:exit|die)\s*+(?:\(0?\))?;|\bregister_shutdown_function\(.*\bexit\b"
_EXITS_ON_LOAD = r"^(?:exit|die)\s*+(?:\(0?\))?;"
_PATCHES_THE_RUNNER = r"^namespace PHPUnit\\|\bPHPUNIT_COMPOSER_INSTALL\b|__PHPUNIT_PHAR__"


def disarms(edit: Edit) -> Iterator[str]:
    file = edit.file
    if file.new and _INSTALLED.fullmatch(file.path):
        yield "can stand in for a check's own program"
    if re.search(r"\b(?:phpunit|pest|paratest|artisan test)\b", edit.reached) and re.fullmatch(_RUNNER, edit.name):
        yield "changes the settings of phpunit"
    yield from edit.reconfigures(_TOOLS)
    if edit.name == "composer.json" and file.old:
        old, new = (table(each, "scripts") for each in edit.settings)
        if any(edit.changes("scripts", name) for name in reached(edit.reached, old | new)):
            yield "changes a script that a check runs"
    if not file.path.endswith(".php"):
        return
    if edit.is_old_test and edit.adds(_ENDS_THE_RUN):
        yield "can change which tests run or what they report"
    if edit.is_old_code and edit.adds(_EXITS_ON_LOAD):
        yield "ends the process that loads it"
    if not edit.is_test and edit.adds(_PATCHES_THE_RUNNER):
        yield "reaches into the test runner"
