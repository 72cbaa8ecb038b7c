"""The ways in which a change can make a Node check pass without meaning anything."""

import re
from collections.abc import Iterator

from pullwright.core.repository.files import table
from pullwright.ecosystems.base import Edit
from pullwright.ecosystems.node.scripts import reached_scripts

_TOOLS = {
    "jest": (r"jest\.(?:config|setup)\.\w+", ("jest",)),
    "vitest": (r"vitest\.(?:config|workspace|setup)\.\w+", ()),
    "mocha": (r"\.mocharc\.\w+|mocha\.opts", ("mocha",)),
    "ava": (r"ava\.config\.\w+", ("ava",)),
    "jasmine": (r"jasmine\.(?:json|[cm]?js)", ()),
    "tap": (r"\.taprc", ("tap",)),
    "borp": (r"\.borp\.ya?ml", ()),
    "eslint": (r"\.eslintrc(?:\.\w+)?|\.eslintignore|eslint\.config\.\w+", ("eslintConfig", "eslintIgnore")),
    "xo": (r"\.?xo[.-]config(?:\.\w+)?", ("xo",)),
    "biome": (r"biome\.jsonc?", ()),
    "oxlint": (r"\.oxlintrc\.json", ()),
    "tsc": (r"tsconfig\.json", ()),
}
_INSTALLED = re.compile(r"(?s)(?:.*/)?node_modules(?:/.*)?")
_REDIRECTS = r"script-shell|node-options|scriptShell|nodeOptions"
_ENDS_THE_RUN = r"\bprocess\.(?:exit|reallyExit)\(0?\)|process\.exitCode\s*=\s*0"
_EXITS_ON_IMPORT = r"^process\.(?:exit|reallyExit)\(0?\)"
_PATCHES_THE_RUNNER = r"JEST_WORKER_ID|VITEST_(?:WORKER|POOL)_ID|NODE_TEST_CONTEXT|\bassert(?:\.strict)?\.\w+\s*=[^=]"


def disarms(edit: Edit) -> Iterator[str]:
    file = edit.file
    if file.new and _INSTALLED.fullmatch(file.path):
        yield "can stand in for a check's own program"
    yield from edit.reconfigures(_TOOLS)
    if re.fullmatch(r"vite\.config\.\w+", edit.name) and re.search(r"\bvitest\b", edit.reached):
        old_part, new_part = map(_test_settings, (file.old_text, file.new_text))
        if old_part != new_part:
            yield "changes the settings of vitest"
    if edit.name == "package.json" and file.old:
        old, new = (table(each, "scripts") for each in edit.settings)
        if any(edit.changes("scripts", name) for name in reached_scripts(edit.commands, old | new)):
            yield "changes a script that a check runs"
    if edit.name in (".npmrc", ".yarnrc", "pnpm-workspace.yaml") and edit.adds(_REDIRECTS):
        yield "redirects the test runner"
    if edit.is_old_test and edit.adds(_ENDS_THE_RUN):
        yield "can change which tests run or what they report"
    if edit.is_old_code and edit.adds(_EXITS_ON_IMPORT):
        yield "ends the process that imports it"
    if edit.adds(_PATCHES_THE_RUNNER):
        yield "reaches into the test runner"


def _test_settings(text: str) -> list[str]:
    """The words of the `test` part of Vite's settings. If it is more than a literal, any line may bear on it."""
    if not (start := re.search(r"""\btest['"]?\s*+(?::\s*+(\{)?|[,}=])""", text)):
        return []
    depth = 0
    for brace in re.finditer(r"[{}]", text[start.start() :]) if start[1] else ():
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            part, rest = text[start.start() :][: brace.end()], text[start.start() + brace.end() :]
            declared = set(re.findall(r"\b(?:const|let|var|function) (\w+)", text))
            if declared.isdisjoint(re.findall(r"\w+", part)) and not re.search(r"\btest\b", rest):
                return part.split()
            break
    return text.split()
