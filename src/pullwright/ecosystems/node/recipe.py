"""One package.json, where CI does not say better: how it is installed, and the checks among its scripts."""

from collections import Counter

from pullwright.core.repository.files import Files
from pullwright.ecosystems.jobs import Job, Step
from pullwright.ecosystems.node.kinds import kind_of_command
from pullwright.ecosystems.node.managers import manager_of
from pullwright.ecosystems.node.scripts import Scripts, scripts_of
from pullwright.ecosystems.projects import Recipe

SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_TEST_SCRIPTS = ("test", "test:unit", "test-unit", "unit", "test:ci", "tests")
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types", "lint:types", "test:types", "types", "tsc")


def has_dependencies(files: Files) -> bool:
    package = files.json("package.json")
    return bool(package) and (any(map(package.get, (*SECTIONS, "workspaces"))) or files.has("pnpm-workspace.yaml"))


def recipe(files: Files) -> Recipe:
    manager, installs = manager_of(files), has_dependencies(files)
    checks = checks_of(Scripts(scripts_of(files), manager), installs=installs)
    return Recipe(manager.setup if installs or (checks and manager.name != "npm") else "", checks)


def checks_of(scripts: Scripts, *, installs: bool = True) -> dict[str, str]:
    steps = _test_steps(scripts)
    for name in ("lint", *_TYPE_SCRIPTS):
        tool = kind_of_command(scripts.texts.get(name, ""))
        # A script that is just called `types` or `tsc` often emits declarations.
        is_check = name not in ("types", "tsc") or tool == "types"
        if is_check and (installs or tool not in ("lint", "types", "build")) and not scripts.writes(name):
            kinds = {step.kind for step in steps}
            steps += [step for step in scripts.steps(name) if step.kind not in (*kinds, "test", "build")]

    checks, seen, builds = {}, Counter[str](), list[str]()
    for step in dict.fromkeys(steps):
        if step.kind == "build":
            builds.append(step.command)
        else:
            seen[step.kind] += 1
            name = step.kind if seen[step.kind] == 1 else f"{step.kind}-{seen[step.kind]}"
            checks[name] = " && ".join([*(builds if step.kind != "lint" else ()), step.command])
    return checks


def fallbacks(files: Files) -> list[Job]:
    """The same tests after a more lenient install: first with the package's build before them, then without."""
    manager = manager_of(files)
    scripts = Scripts(scripts_of(files), manager)
    steps = _test_steps(scripts)
    if not has_dependencies(files) or all(step.kind != "test" for step in steps):
        return []
    install = Step("install", manager.lenient_install())
    ways = {"package.json, with a lenient install": [install, *steps]}
    if "build" in scripts.texts and all(step.kind != "build" for step in steps):
        ways = {"package.json, with a build before the tests": [install, *scripts.steps("build"), *steps], **ways}
    return [Job(source, tuple(Step(s.kind, s.command, "node") for s in way)) for source, way in ways.items()]


def _test_steps(scripts: Scripts) -> list[Step]:
    for name in _TEST_SCRIPTS:
        if (text := scripts.texts.get(name)) and "no test specified" not in text:
            return scripts.steps(name, browsers=True)
    return []
