"""Moves a CI job's CMake or Meson build to the folder that is kept between trees."""

import re
from collections.abc import Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.native import builds, targets
from pullwright.ecosystems.native.makefile import NAMES
from pullwright.ecosystems.projects import resolve

# Options that name CI's own compilers, caches and analysers.
_OF_CI = re.compile(r"(?i)COMPILER(?:_LAUNCHER)?[:=]|TOOLCHAIN|ccache|valgrind|coverage|tidy|cppcheck|iwyu|PREFIX|=$")
_FILTER = re.compile(
    r""" (?:-R|-E|-L|-LE|--exclude-regex|--label-exclude|--suite|--no-suite)[ =](?:'[^']*+'|"[^"]*+"|\S++)"""
)


def in_our_folder(job: Sequence[Step], files: Files) -> list[Step]:
    """Moves a job's build into our cached folder, unless its other commands rely on the folder that it named."""
    configuring = next(filter(None, (_configuring(step, files) for step in job if step.kind == "build")), None)
    tests = [step for step in job if step.kind == "test"]
    if not (configuring and tests and all(_runs_the_builds_tests(step, files) for step in tests)):
        return list(job)
    is_meson = configuring.command.startswith("meson")
    test = (builds.MESON_TEST if is_meson else builds.CTEST) + "".join(_FILTER.findall(tests[0].command))
    return [
        *(step for step in job if step.kind != "test" and not (step.kind == "build" and _is_of_the_build(step))),
        configuring,
        *([] if is_meson else [Step("build", builds.CMAKE_BUILD, "native", configuring.cwd)]),
        Step("test", test, "native", configuring.cwd),
    ]


def _configuring(step: Step, files: Files) -> Step | None:
    call = Invocation.of(step.command)
    if call.program not in ("cmake", "meson") or call.has("--build", "--preset") or "compile" in call.words:
        return None
    manifest = "CMakeLists.txt" if call.program == "cmake" else "meson.build"
    places = [word.removeprefix("-S").removeprefix("-H") for word in call.words[1:]]
    folders = (resolve(step.cwd, place) for place in [*places, "."])
    if (source := next((each for each in folders if files.has(resolve(each, manifest))), None)) is None:
        return None
    words = Invocation.of(joined(call.words).replace(" -D ", " -D")).words
    options = [word for word in words if word.startswith(("-D", "--buildtype=")) and not _OF_CI.search(word)]
    command = builds.cmake_configure(options) if call.program == "cmake" else builds.meson_setup(options)
    return Step("build", command, "native", source)


def _runs_the_builds_tests(step: Step, files: Files) -> bool:
    call = Invocation.of(step.command)
    if call.program in ("make", "ninja"):
        is_written_by_hand = not call.has("-C") and files.under(step.cwd).has(*NAMES)
        return not is_written_by_hand and set(targets.named_in(call)) <= {"all", "test"}
    if call.program == "cmake":  # Some projects build their tests only for a target of their own, such as `check`.
        return "test" in call.words[3:] and not call.has("--preset", "--workflow")
    return call.program in ("ctest", "meson") and not call.has("--preset")


def _is_of_the_build(step: Step) -> bool:
    return Invocation.of(step.command).program in ("cmake", "meson", "make", "ninja", "mkdir")
