"""One folder for each language and its tools. Code elsewhere asks these functions, and names none of them."""

import functools
import pkgutil
import re
from collections.abc import Iterable
from dataclasses import replace

from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.syntax import Grammar
from pullwright.sandboxes.languages import tools_of

# Python and Makefiles often serve a project in another language, so they stay last, and see what was found before.
_REGISTERED = (
    "node:Node",
    "go:Go",
    "rust:Rust",
    "jvm:Jvm",
    "ruby:Ruby",
    "php:Php",
    "dotnet:Dotnet",
    "python:Python",
    "native:Native",
)
ECOSYSTEMS: tuple[Ecosystem, ...] = tuple(pkgutil.resolve_name(f"{__name__}.{each}")() for each in _REGISTERED)
TOOLS = tools_of(ECOSYSTEMS)


def of_source(path: str) -> Ecosystem | None:
    return next((each for each in ECOSYSTEMS if re.fullmatch(each.sources, path, re.DOTALL)), None)


def grammar_of(path: str) -> Grammar | None:
    grammars = (grammar for each in ECOSYSTEMS for grammar in each.grammars)
    return next((each for each in grammars if re.fullmatch(each.files, path, re.DOTALL)), None)


def is_import(path: str, line: str) -> bool:
    return bool((ecosystem := of_source(path)) and re.match(ecosystem.imports, line.strip()))


def used_by(paths: Iterable[str]) -> list[Ecosystem]:
    paths = list(paths)
    patterns = {each: re.compile(f"(?:{each.sources})|(?:{each.manifests})", re.DOTALL) for each in ECOSYSTEMS}
    return [each for each, pattern in patterns.items() if any(map(pattern.fullmatch, paths))]


def steps_of(command: str, files: Files) -> list[Step] | None:
    """As the first ecosystem that knows the command reads it."""
    for ecosystem in ECOSYSTEMS:
        if (found := ecosystem.steps(command, files)) is not None:
            return [replace(step, ecosystem=step.ecosystem or ecosystem.name) for step in found]
    return None


@functools.cache
def in_any(attribute: str) -> re.Pattern[str]:
    """One of `Ecosystem`'s patterns, for all ecosystems together."""
    return re.compile("|".join(f"(?:{getattr(each, attribute)})" for each in ECOSYSTEMS), re.DOTALL)


def is_dependency_file(path: str) -> bool:
    return bool(in_any("dependency_files").fullmatch(path))


def has_inline_tests(path: str) -> bool:
    return bool((ecosystem := of_source(path)) and ecosystem.inline_tests)
