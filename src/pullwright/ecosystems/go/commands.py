"""What a CI job's Go commands come to."""

import re
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.jobs import Step, StepKind
from pullwright.ecosystems.native.makefile import Makefile

_LINTERS = ("golangci-lint", "staticcheck", "revive", "golint", "errcheck", "ineffassign")
_FORMATTERS = ("gofmt", "gofumpt", "goimports")
_LEFT_OUT = ("goreleaser", "gox", "govulncheck", "goveralls", "gosec", "benchstat")
_OTHER_PLATFORM = re.compile(r"\bGOOS=(?!linux|\s|'')|\bGOARCH=(?!amd64|\s|'')")
_TASKS: dict[str, StepKind] = {"test": "test", "vet": "lint", "lint": "lint"}


def steps(call: Invocation) -> list[Step] | None:
    if call.words[:2] == ("go", "tool") and call.after(2).program in ("gotestsum", "ginkgo", *_LINTERS):
        runs_go_test = call.after(2).program == "gotestsum"
        return steps(call.after(2)) if runs_go_test else [_step("test" if "ginkgo" in call.words else "lint", call)]
    if call.program in ("gotestsum", "richgo", "gotest"):  # They only show the output of `go test` in another way.
        return steps(Invocation(call.variables, ("go", "test", *_test_arguments(call))))
    if call.program in _FORMATTERS and call.has("-l", "-d") and call.operands and not call.has("-w"):
        # It exits with 0 whatever it finds.
        listing = joined([call.words[0], *["-s"] * call.has("-s"), "-l", *call.operands])
        return [Step("lint", f'files=$({listing}) && echo "$files" && [ -z "$files" ]', "go")]
    if call.program == "go":
        return [_of_go(call)]
    if call.program in (*_LINTERS, "ginkgo"):
        checks = not call.has("--fix", "--version") and call.operands[:1] not in (["version"], ["fmt"], ["config"])
        return [_step("skip" if not checks else "test" if call.program == "ginkgo" else "lint", call)]
    return [_step("skip", call)] if call.program in (*_FORMATTERS, *_LEFT_OUT) else None


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    """These download their linter from a forge, and building it takes minutes. `go vet` is the part that we have."""
    if name in ("golangci/golangci-lint-action", "dominikh/staticcheck-action"):
        return [Step("lint", "go vet ./...", "go", inputs.get("working-directory", ""))]
    if name == "robherley/go-test-action":
        arguments = Invocation.of_literal(f"go test {inputs.get('testarguments', './...')}")
        return [Step("test", joined(arguments.words), "go", inputs.get("moduledirectory", ""))]
    return None


def prepare(job: Sequence[Step], files: Files) -> list[Step]:
    """Without the linters that it does not install, the tools that it does not use, and builds that no test needs."""
    makefile = Makefile(files)

    def runs(step: Step) -> str:
        call = Invocation.of(step.command)
        return "\n".join([step.command, *(makefile.commands(call.operands) if call.program == "make" else ())])

    def lacks_a_linter(step: Step) -> bool:
        text = runs(step)
        named = [tool for tool in (*_LINTERS, *_FORMATTERS[1:]) if tool in text and tool not in map(_tool, job)]
        return step.kind == "lint" and bool(named) and not re.search(r"\bgo (?:run|tool|install)\b", text)

    only_go_tests = all(step.command.startswith("go test") for step in job if step.kind == "test")
    needless = [step for step in job if only_go_tests and step.kind == "build" and _builds_packages(step)]
    kept = [step for step in job if step not in needless and not lacks_a_linter(step)]
    used = "\n".join(runs(step) for step in kept if step.kind != "install")
    return [step for step in kept if _tool(step) in used or re.search(r"\bgo (?:generate|run)\b", used)]


def _of_go(call: Invocation) -> Step:
    if call.words[1:2] in (("get",), ("mod",)):
        downloads = call.operands[1:2] == ["download"] or (call.words[1] == "get" and "./..." in call.words)
        return Step("install", "go mod download", "go") if downloads else _step("skip", call)
    return _step("skip" if _OTHER_PLATFORM.search(call.variables) else _kind(call), call)


def _kind(call: Invocation) -> StepKind:
    command, *rest = (call.after(2) if call.words[1:2] == ("-C",) else call).operands or [""]
    if command == "test":
        return "skip" if call.has("-bench", "-fuzz", "-c", "-list", "-exec") else "test"
    if command == "install":  # The repository's own programs must be built from each tree.
        return "install" if rest and all(re.match(r"[\w-]+\.[\w.-]+/", each) for each in rest) else "build"
    if command == "run":  # a linter, or a build script and its task
        return "lint" if any(tool in " ".join(rest) for tool in _LINTERS) else _TASKS.get("".join(rest[1:2]), "skip")
    return "lint" if command == "vet" else "build" if command in ("build", "generate") else "skip"


def _test_arguments(call: Invocation) -> list[str]:
    words = list(call.words[1:])
    if call.program != "gotestsum":
        return words[words[:1] == ["test"] :]
    listed = re.search(r"--packages[= ](\S+)", " ".join(words))
    given = words[words.index("--") + 1 :] if "--" in words else []
    return [*given, listed[1]] if listed else given or ["./..."]


def _tool(step: Step) -> str:
    """The program that a step installs, if it does."""
    found = re.search(r"\bgo install .*/(?!v\d+\b)([\w.-]+)(?:/v\d+)?(?:@\S+)?$", step.command[:500])
    return found[1] if found and step.kind == "install" else ""


def _builds_packages(step: Step) -> bool:
    call = Invocation.of(step.command)
    return call.words[:2] == ("go", "build") and not call.has("-o")


def _step(kind: StepKind, call: Invocation) -> Step:
    return Step(kind, call.variables + joined(call.words), "go")
