"""What PHP's commands in a CI job come to."""

import re
import shlex
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.jobs import Step, StepKind, first_of
from pullwright.ecosystems.php.recipe import DUMP, INSTALL, lists_classes
from pullwright.ecosystems.php.scripts import lines_behind
from pullwright.ecosystems.projects import resolve

_PROGRAMS: dict[str, StepKind] = {
    **dict.fromkeys(
        ("phpunit", "simple-phpunit", "pest", "paratest", "phpspec", "behat", "codecept", "tester"), "test"
    ),
    **dict.fromkeys(("phpcs", "php-cs-fixer", "pint", "rector", "ecs", "phpmd", "parallel-lint"), "lint"),
    **dict.fromkeys(("phpstan", "psalm", "phan"), "types"),
    **dict.fromkeys(("phpcbf", "infection", "php-coveralls", "phpbench", "dep", "vapor", "envoy", "box"), "skip"),
}
_ONLY_CHECKS = {"php-cs-fixer": ("--dry-run", "check"), "pint": ("--test",), "rector": ("--dry-run", "-n")}
_INSTALLS = ("install", "i", "update", "u", "upgrade", "require", "remove", "config")
_OTHERS = r"archive|audit|bump|clear-cache|diagnose|global|info|licenses|normalize|outdated|self-?update|show|validate"
# An authoritative list of the base's classes would hide those that a change adds.
_AUTHORITATIVE = re.compile(r" (?:-a|--classmap-authoritative)(?!\S)")
# Without a coverage driver, PHPUnit 10 and later fail or run nothing.
_COVERAGE = re.compile(
    r" --coverage-(?:clover|cobertura|crap4j|html|php|xml)[= ]\S++| --(?:coverage(?:-text)?|min)(?:=\S++)?(?!\S)"
)
_RELEASES = re.compile(r"(?i)release|publish|deploy|upload|push")


def steps(command: str, files: Files) -> list[Step] | None:
    call = _unwrapped(Invocation.of(command))
    kind = _composer(call, files) if call.program.removesuffix(".phar") == "composer" else _kind(call)
    if kind == "install":
        command = _AUTHORITATIVE.sub("", command)
    elif kind == "test" and call.program != "composer":
        command = _COVERAGE.sub("", command)
    return [Step(kind, command, "php")] if kind else None


def _unwrapped(call: Invocation) -> Invocation:
    if call.program == "composer" and call.words[1:2] == ("exec",):
        return call.after(next((i for i, word in enumerate(call.words) if i > 1 and word[:1] != "-"), 0))
    if call.program == "php" and not call.has("-r"):
        words = call.words
        return call.after(next((i for i in range(1, len(words)) if words[i][:1] != "-" and words[i - 1] != "-d"), 0))
    return call


def _kind(call: Invocation) -> StepKind | None:
    program = call.program.removesuffix(".phar")
    if program == "php":
        return "install" if ".env" in " ".join(call.words) else "skip" if call.has("-v", "-m", "--version") else None
    if program == "artisan":
        action = "".join(call.operands[:1])
        kinds: dict[str, StepKind] = {"test": "test", "key": "install", "migrate": "build", "db": "build"}
        return kinds.get(action.partition(":")[0], "skip")
    if program in _ONLY_CHECKS and not call.has(*_ONLY_CHECKS[program]):
        return "skip"
    return "install" if program == "simple-phpunit" and call.has("install") else _PROGRAMS.get(program)


def _composer(call: Invocation, files: Files) -> StepKind | None:
    action = "".join(call.operands[:1])
    if action in _INSTALLS:
        return "skip" if re.search(r"oauth|token|http-basic|bearer", " ".join(call.words)) else "install"
    if action in ("dump-autoload", "dumpautoload"):
        return "build"
    lines = lines_behind(f"composer {shlex.join(call.words[1:])}", files.json("composer.json"))
    if not action or re.fullmatch(_OTHERS, action) or any(map(_RELEASES.search, call.operands[:2])):
        return "skip"
    if any(line.startswith("@") and _RELEASES.search(line) for line in lines):
        return "skip"
    kinds = {_kind(_unwrapped(Invocation.of(part))) for line in lines for part in re.split(r"&&|;", line)}
    by_name: StepKind | None = "test" if lines and "test" in call.operands[:2] else None
    return first_of(kinds, "test", "types", "lint", "build", "skip") or by_name


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    if name not in ("ramsey/composer-install", "php-actions/composer"):
        return None
    updates = {"highest": "composer update", "lowest": "composer update --prefer-lowest --prefer-stable"}
    update = updates.get(inputs.get("dependency-versions", ""))
    options = shlex.join(each for each in inputs.get("composer-options", "").split() if each.startswith("-"))
    command = f"{INSTALL.replace('composer install', update) if update else INSTALL} {options}".strip()
    folder = resolve("", inputs.get("working-directory") or inputs.get("working_dir", ""))
    return [Step("install", _AUTHORITATIVE.sub("", command), "php", folder)]


def prepare(steps: Sequence[Step], files: Files) -> list[Step]:
    """A job may get its packages from an action that we do not run, and it never has to renew its autoloader."""
    ours = [step for step in steps if step.ecosystem == "php"]
    folders = dict.fromkeys(step.cwd for step in ours if step.kind in ("test", "lint", "types"))
    with_manifest = [folder for folder in folders if files.under(folder).has("composer.json")]
    installs = re.compile(r"\bcomposer\S* (?:-\S+ )*(?:install|i|update|u|upgrade|dump-autoload)\b")
    installed = any(step.kind == "install" and installs.search(step.command) for step in ours)
    prepared = [] if installed else [Step("install", INSTALL, "php", folder) for folder in with_manifest]
    listing = {folder for folder in with_manifest if lists_classes(files.under(folder))}
    listing -= {step.cwd for step in ours if step.kind != "install" and "dump-autoload" in step.command}
    for step in steps:
        if step.ecosystem == "php" and step.kind == "test" and step.cwd in listing:
            listing.remove(step.cwd)
            prepared.append(Step("build", DUMP, "php", step.cwd))
        prepared.append(step)
    return prepared
