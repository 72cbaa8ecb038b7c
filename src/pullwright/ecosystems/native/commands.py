"""What a CI job's commands for Make, CMake, Meson and shell tools come to."""

import re
import shlex
from collections.abc import Mapping

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.jobs import Step, StepKind
from pullwright.ecosystems.native import targets

_KINDS: dict[str, StepKind] = {
    **dict.fromkeys(("bats", "prove"), "test"),
    **dict.fromkeys(("configure", "autoreconf", "autogen.sh", "cc", "c++", "gcc", "g++", "clang", "clang++"), "build"),
    **dict.fromkeys(("clang-format", "clang-tidy", "cppcheck", "cpack", "lcov", "gcovr", "ccache", "shfmt"), "skip"),
    "shellcheck": "lint",
}
_MESON: dict[str, StepKind] = {
    "test": "test",
    **dict.fromkeys(("install", "dist", "format", "introspect", "wrap", "subprojects", "devenv"), "skip"),
}


def steps(call: Invocation, files: Files) -> list[Step] | None:
    if call.program in ("make", "gmake", "ninja"):
        return targets.steps(call, files)
    kind = _kind(call)
    return kind and [Step(kind, call.variables + joined(call.words), "native")]


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    folder = inputs.get("build-dir") or inputs.get("test-dir") or inputs.get("directory") or "build"
    build = Step("build", shlex.join(["cmake", "--build", folder]), "native")
    test = Step("test", shlex.join(["ctest", "--test-dir", folder, "--output-on-failure"]), "native")
    if name in ("threeal/cmake-action", "ashutoshvarma/action-cmake-build"):
        options = [f"-D{each}" for each in _words(inputs.get("options", ""))] + _words(inputs.get("configure-options"))
        configure = shlex.join(["cmake", "-S", inputs.get("source-dir") or ".", "-B", folder, *options])
        return [Step("build", configure, "native"), build, *[test] * (inputs.get("run-test") == "true")]
    if name == "threeal/ctest-action":
        return [test]
    if name == "lukka/run-cmake":
        presets: list[tuple[StepKind, str, str]] = [
            ("build", "cmake", "configurepreset"),
            ("build", "cmake --build", "buildpreset"),
            ("test", "ctest", "testpreset"),
        ]
        given = ((kind, program, inputs[key]) for kind, program, key in presets if inputs.get(key))
        return [Step(kind, f"{program} --preset {shlex.quote(name)}", "native") for kind, program, name in given]
    if name == "bsfishy/meson-build" and inputs.get("action") == "test":
        setup = shlex.join(["meson", "setup", folder, *_words(inputs.get("setup-options"))])
        return [Step("build", setup, "native"), Step("test", shlex.join(["meson", "test", "-C", folder]), "native")]
    return None


def _kind(call: Invocation) -> StepKind | None:
    if call.program not in (*_KINDS, "cmake", "ctest", "meson"):
        return None
    if call.has("--version", "--help", "-E", "-N") and call.program != "ctest":
        return "skip"
    if call.program == "cmake":
        if call.has("--install", "-P", "--system-information"):
            return "skip"
        target = re.search(r" (?:--target|-t)[ =](\S+)", " ".join(call.words))
        return targets.by_name(target[1], "build") if target else "test" if call.has("--workflow") else "build"
    if call.program == "ctest":
        return "skip" if call.has("--version", "-N", "-S", "-D", "-T") else "test"
    if call.program == "meson":
        return "skip" if call.has("--benchmark", "--cross-file") else _MESON.get("".join(call.operands[:1]), "build")
    return _KINDS[call.program]


def _words(text: str | None) -> list[str]:
    return list(Invocation.of_literal(f"_ {text or ''}").words[1:])
