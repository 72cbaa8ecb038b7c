"""What a make target is for. Its name can mislead, so what its rule runs comes first."""

import re
from dataclasses import replace
from itertools import pairwise

from pullwright import ecosystems
from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.jobs import Step, StepKind, first_of
from pullwright.ecosystems.native.makefile import NAMES, Makefile
from pullwright.ecosystems.patterns import publishes
from pullwright.ecosystems.projects import resolve

MOST_COMMANDS = 200
_REACHES_OUT = re.compile(
    r"(?m)(?:^|[\s(`])(?:docker(?:-compose)?|podman|kubectl|helm|ssh|scp|sudo|curl|wget|twine|goreleaser|gh|aws|gcloud)\s"
    r"|\s(?:push|publish|deploy|upload)(?:\s|$)"
)
_NAMES: dict[StepKind, str] = {
    "skip": r".*(?:bench|fuzz|release|deploy|publish|dist|docs?\b|clean|valgrind|memcheck).*|(?:un)?install|package",
    "test": r"check|(?:[\w-]*[_-]|unit|run)?tests?(?:[_-][\w-]+)?|RUN_TESTS",
    "lint": r"lint|vet",
    "build": r"|all|build|compile|default|lib",
}
_TAKES_A_VALUE = ("-C", "-f", "-j", "-l", "--directory", "--file")


def steps(call: Invocation, files: Files) -> list[Step]:
    folder = next((word for before, word in pairwise(call.words) if before in ("-C", "--directory")), "")
    here, names = files.under(resolve("", folder)), named_in(call)
    if call.program == "ninja" or not here.has(*NAMES) or call.has("-f", "--file"):
        # CMake, Meson or `configure` writes its rules, and we have only the names.
        kind = first_of({by_name(name, "build") for name in names}, "skip", "test") or "build"
        return [Step(kind, call.variables + joined(call.words), "native")]
    makefile, result = Makefile(here), []
    for name in names or [""]:
        kind, inner = _of_target(name or makefile.default, by_name(name, "skip"), makefile, here)
        if kind == "install" and not any("$" in step.command for step in inner):
            # Their own ecosystems know how to install outside CI.
            result += [replace(step, cwd=resolve(folder, step.cwd)) for step in inner]
        else:
            alone = call.variables + joined(word for word in call.words if word == name or word not in names)
            languages = {step.ecosystem for step in inner}
            result.append(Step(kind, alone, languages.pop() if len(languages) == 1 else "native"))
    return result


def named_in(call: Invocation) -> list[str]:
    pairs = pairwise(call.words)
    values = (word for before, word in pairs if before not in _TAKES_A_VALUE or (before == "-j" and word.isalpha()))
    return [word for word in values if not word.startswith("-") and "=" not in word][:20]


def by_name(target: str, otherwise: StepKind) -> StepKind:
    return next((kind for kind, pattern in _NAMES.items() if re.fullmatch(pattern, target[:100])), otherwise)


def _of_target(target: str, named: StepKind, makefile: Makefile, files: Files) -> tuple[StepKind, list[Step]]:
    """Its kind, and the steps in its rule that make it so."""
    lines = makefile.commands([target])
    if _REACHES_OUT.search(script := "\n".join(lines)) or publishes(script):
        return "skip", []
    parts = [part.strip("() \t") for line in lines for part in re.split(r"&&|\|\|?|;", line)][:MOST_COMMANDS]
    # `Makefile.commands` has already followed the calls of make.
    others = [part for part in parts if Invocation.of(part).program not in ("", "make", "gmake")]
    inner = [step for part in others for step in ecosystems.steps_of(part, files) or ()]
    kinds = {step.kind for step in inner}
    if named == "test" and "test" not in kinds:
        return _named_for_tests(target, kinds, len(parts)), []
    if kind := _kind_of_rule(kinds, named):
        return kind, [step for step in inner if step.kind == kind]
    return "skip" if "skip" in kinds and named == "lint" else named, []


def _kind_of_rule(kinds: set[StepKind], named: StepKind) -> StepKind | None:
    # A rule that also rewrites the source, as a formatter does, is no linter.
    if check := first_of(kinds, "test") if "skip" in kinds else first_of(kinds, "test", "types", "lint"):
        return check
    return "install" if "install" in kinds and "build" not in kinds and named != "lint" else None


def _named_for_tests(target: str, kinds: set[StepKind], commands: int) -> StepKind:
    """Where its rule has no runner that we know. `check` may only lint."""
    if target == "check" and (check := _kind_of_rule(kinds, "lint")):
        return check
    return "skip" if kinds == {"skip"} and commands == 1 else "test"
