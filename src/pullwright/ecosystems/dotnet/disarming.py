"""The ways in which a change can make a .NET check pass without meaning anything."""

import re
from collections.abc import Iterator

from pullwright.ecosystems.base import Edit

_RUNNER_SETTINGS = re.compile(r".*\.runsettings|xunit\.runner\.json|(?:.*\.)?testconfig\.json|Directory\.Build\.rsp")
_BUILD_FILE = re.compile(r".*\.(?:\w\wproj|props|targets)")
_STEERS_THE_RUN = (
    r"(?i)<IsTestProject\b[^>]{0,300}>\s*false|<(?:VSTest\w+|RunSettingsFilePath|TestingPlatformCommandLineArguments)\b"
    r"""|<Target\s+Name=["']_?VSTest|<ImportUserLocationsByWildcard"""
)
_ENDS_THE_RUN = r"\bEnvironment\.Exit\(0\)"


def disarms(edit: Edit) -> Iterator[str]:
    file = edit.file
    if _RUNNER_SETTINGS.fullmatch(edit.name):
        yield "changes the settings of dotnet test"
    if _BUILD_FILE.fullmatch(edit.name):
        is_new_project = not file.old and edit.name.endswith("proj")
        if not is_new_project and edit.adds(_STEERS_THE_RUN):
            yield "can change which tests run or what they report"
        if edit.is_old_test and edit.adds(r"<Compile\s+Remove="):
            yield "leaves test files out of the build"
    if edit.name == ".editorconfig" and "dotnet format" in edit.reached:
        yield "changes the settings of dotnet format"
    if edit.is_test and edit.name.endswith((".cs", ".fs", ".vb")) and edit.adds(_ENDS_THE_RUN):
        yield "can change which tests run or what they report"
