"""What a check's command runs, as far as reading it can tell."""

import posixpath
import re
from collections.abc import Mapping

from pullwright.core.repo_config import Check
from pullwright.repo.files import Files, table

_TEST_WORDS = re.compile(r"(?i)test|\b(?:r?spec|jest|mocha|ava|tape?|tox|nox|e2e|unit|make check)\b")
_LINTERS = "ruff|mypy|pyright|flake8|pyflakes|black|isort|prettier|shellcheck|tsc|clippy|vet"
_LINT_NAME = re.compile(rf"(?i)(?!.*test).*(?:type|format|style|build|docs|lint|fmt|{_LINTERS})")
_LINT_COMMAND = re.compile(rf"(?:[\w.]+ (?:run |-m )?)?(?:{_LINTERS}|\w*lint|\w*fmt)\b[^&;|]*$")
_EXECUTED = re.compile(
    r"""(?mx) (?:^|[;&|(]) [\ \t@-]* (?:\w+=\S{0,1000}+[\ \t]++){0,30} (?:(?:uv|poetry)\ run\ )?
    (?: (?:python[\d.]*|node|bash|sh|ruby|perl) \ (?:-[euxuBIS]+\ )* ([\w.][\w./-]*) | ([\w.-]*/[\w./-]+) )"""
)


def runs_tests(name: str, check: Check) -> bool:
    if _LINT_NAME.match(name):
        return False
    return bool(_TEST_WORDS.search(name) or (_TEST_WORDS.search(check.run) and not _LINT_COMMAND.match(check.run)))


def command_lines(check: Check, files: Files) -> list[str]:
    """The command, and the npm scripts and make rules behind it."""
    scripts = table(files.json(posixpath.normpath(f"{check.cwd}/package.json")), "scripts")
    makefile = files.text("GNUmakefile") or files.text("makefile") or files.text("Makefile")
    return [
        check.run,
        *(str(scripts[name]) for name in npm_scripts(check.run, scripts)),
        *make_rules(check.run, makefile),
    ]


def executed(check: Check, files: Files) -> set[str]:
    """The files that it runs as programs, and not those that it hands to a program."""
    found = _EXECUTED.findall("\n".join(command_lines(check, files)))
    return {posixpath.normpath(posixpath.join(check.cwd, "".join(each))) for each in found}


def npm_scripts(commands: str, scripts: Mapping[str, object]) -> set[str]:
    """The scripts that the commands run, directly or through each other."""
    reached: set[str] = set()
    text = commands if re.search(r"\b(?:npm|pnpm|yarn|bun)\b", commands) else ""
    while text:
        words = {hook + word for word in re.findall(r"[\w:.-]+", text) for hook in ("", "pre", "post")}
        fresh = (words & scripts.keys()) - reached
        reached |= fresh
        text = " ".join(str(scripts[name]) for name in fresh)
    return reached


def make_rules(commands: str, makefile: str) -> list[str]:
    """The rules and variables that the commands' targets depend on, and what acts on every rule."""
    if not re.search(r"\bmake\b", commands):
        return []
    blocks = [block.strip() for block in re.split(r"\n(?![\t\n])", re.sub(r"(?m)^#.*\n|\\\n", "", makefile))]
    heads = [(set(re.split(r"[:=]", block)[0].rstrip("?+ ").split()), block) for block in blocks if block]
    wanted = {*re.findall(r"[\w./-]+", commands), "SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", "include", "export"}
    while True:
        rules = [block for names, block in heads if names & wanted]
        # `test` is the name of a folder too, but a list of sources is no part of how the tests are run.
        rules = [rule for rule in rules if not re.match(r"(?i)(?=\w*(?:SRC|SOURCE|OBJ|HEADER))\w++\s*[:+?]?=", rule)]
        if (words := set(re.findall(r"[\w./-]+", " ".join(rules)))) <= wanted:
            return rules
        wanted |= words
