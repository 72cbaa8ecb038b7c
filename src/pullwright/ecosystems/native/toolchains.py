"""Finds, installs and selects the versions of CMake and Meson."""

from pullwright.sandboxes.toolchains.tools import USUAL_PARTS, Tool


class CMakeTool(Tool):
    name = program = conda = "cmake"
    title = "CMake"
    mature = "3 4"
    companions = "ctest cpack"
    others_on_path = "make cc gcc"
    layouts = {"share/cmake-*": USUAL_PARTS}


class MesonTool(Tool):
    name = program = conda = "meson"
    title = "Meson"
    mature = "1"
    companions = others_on_path = "ninja"
    version_pattern = r"^(\d+\.\d+\.\d+)"
