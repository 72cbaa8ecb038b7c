"""Translates the Node commands and actions of a CI job."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from pullwright.core.repository.files import Files, table
from pullwright.ecosystems.invocations import without_variables
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.node.kinds import kind_of_command, kind_of_task, unwrapped
from pullwright.ecosystems.node.managers import INSTALL_GLOBALLY, LOCKS, NAMES, Manager, manager_of
from pullwright.ecosystems.node.recipe import has_dependencies
from pullwright.ecosystems.node.scripts import OWN_TOOLS, Scripts, scripts_of, with_tests_joined
from pullwright.ecosystems.node.workspaces import member_patterns

_OURS = re.compile(
    r"(?:npm|pnpm|yarn|bun|npx|bunx|pnpx|node|corepack|nci|ni|nr|turbo|nx|lerna)(?: |$)|(?:\./)?node_modules/"
)
_INSTALLS = ("install", "i", "ci", "clean-install", "add")
_KEPT_OPTIONS = ("--legacy-peer-deps", "--force", "--ignore-scripts", "--ignore-engines", "--shamefully-hoist")
_TAKES_A_VALUE = (
    "--network-timeout",
    "--loglevel",
    "--cache",
    "--cache-folder",
    "--filter",
    "-F",
    "--include",
    "--omit",
)
_GLOBAL = re.compile(r"-\w?g\w?|--(?:location=)?global")
_FOLDER_OPTION = re.compile(r" (?:--prefix|--cwd|--dir|-C)[ =]([\w.][\w./-]*)")
_PACKAGE = re.compile(r"(@?[\w][\w./-]*)(?:@(.*))?")
_SETS_UP = {"pnpm/action-setup": ("pnpm", "version"), "oven-sh/setup-bun": ("bun", "bun-version")}
_INSTALLING_ACTIONS = ("bahmutov/npm-install", "wyvox/action-setup-pnpm", "ljharb/actions/node/install")
_ON_THE_SIDE = re.compile(r"\b(?:cov|coverage|smoke|bench\w*|perf|fuzz|examples?|deno|bun|visual|flaky)\b")
SKIP = [Step("skip", "")]


def steps(command: str, files: Files) -> list[Step] | None:
    bare = without_variables(command)
    variables = command.removesuffix(bare)
    bare = re.sub(r"^(?:npx(?: -y| --yes)?|corepack) (npm|pnpm|yarn)(?:@\S+)? ", r"\1 ", bare)
    bare = re.sub(r"^(?:nci|ni)$", f"{manager_of(files).name} install", bare)
    bare = re.sub(r"^nr ", f"{manager_of(files).name} run ", bare)
    program = bare.partition(" ")[0]
    if not _OURS.match(bare) and not _is_installed(program, files):
        return None
    if program in NAMES and (folder := _FOLDER_OPTION.search(bare.partition(" -- ")[0])):
        cwd = posixpath.normpath(folder[1])
        inner = steps(variables + bare.replace(folder[0], "", 1), files if cwd == "." else files.under(cwd)) or []
        return [replace(step, cwd=posixpath.join(cwd, step.cwd)) for step in inner]
    try:
        words = shlex.split(bare)
    except ValueError:
        return SKIP
    if program == "corepack":
        return [step for word in words[1:] for step in _named_manager(word, files)] or SKIP
    if program in NAMES and (installs := _installs(words, files)) is not None:
        return installs or SKIP
    return _runs(bare, variables, files) or SKIP


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    if name in _SETS_UP:
        tool, key = _SETS_UP[name]
        manager = manager_of(files, tool, inputs.get(key, ""))
        installs = inputs.get("run_install", "") not in ("", "false", "null")
        return [Step("install", manager.bootstrap), *[Step("install", manager.install())] * installs]
    if name in _INSTALLING_ACTIONS:
        folders = inputs.get("working-directory", "").split() or [""]
        folders = [posixpath.normpath(each).removeprefix(".") for each in folders[:10]]
        return [Step("install", manager_of(files.under(each)).install(), cwd=each) for each in folders]
    return None


def prepare(job: Sequence[Step], files: Files) -> list[Step]:
    if not any(step.ecosystem == "node" for step in job):
        return list(job)
    job = _without_needless_builds(job)
    tests = [step for step in job if step.kind == "test"]
    if any(step.kind == "build" for step in job) and all(step.ecosystem == "node" for step in tests):
        main = [step for step in tests if not _ON_THE_SIDE.search(step.command)] or tests
        job = with_tests_joined([step for step in job if step.kind != "test" or step in main])
    return [*_lacking_installs(job, files), *map(_with_own_tools, job)]


def _is_installed(program: str, files: Files) -> bool:
    package = files.json("package.json")
    return any(program in table(package, section) for section in ("dependencies", "devDependencies"))


def _installs(words: Sequence[str], files: Files) -> list[Step] | None:
    """None unless the command installs."""
    tool, options = words[0], [word for word in words[1:] if word.startswith("-")]
    names = [word for last, word in pairwise(words) if word[:1] != "-" and last not in _TAKES_A_VALUE]
    if is_global := names[:1] == ["global"]:
        names = names[1:]
    if names[:2] == ["set", "version"]:
        return _named_manager(f"{tool}@{''.join(names[2:3])}", files)
    if tool == "yarn" and not names and {"-v", "--version"}.isdisjoint(options):
        names = ["install"]
    if not names or names[0] not in _INSTALLS:
        return None
    if is_global or any(map(_GLOBAL.fullmatch, options)):
        return _global_install(names[1:], files)
    return _local_install(tool, options, names[1:], files)


def _global_install(names: list[str], files: Files) -> list[Step]:
    tools = [shlex.quote(each[0]) for each in _packages(names) if each[1] not in (*NAMES, "corepack")]
    managers = [step for each in _packages(names) for step in _named_manager(each[0], files)]
    return [*managers, *[Step("install", f"{INSTALL_GLOBALLY} {' '.join(tools)}")] * bool(tools)]


def _local_install(tool: str, options: list[str], names: list[str], files: Files) -> list[Step]:
    manager = manager_of(files, tool)
    kept = [] if manager.is_berry else [each for each in options if each in _KEPT_OPTIONS]
    # Another version of a declared dependency is one cell of a matrix. Only npm adds one without editing the package.
    extra = [shlex.quote(each[0]) for each in _packages(names) if not _is_installed(each[1], files)]
    adds = extra and tool == manager_of(files).name == "npm"
    return [Step("install", manager.install([*kept, *extra]))] if adds or not names else []


def _packages(names: list[str]) -> list[re.Match[str]]:
    return [found for name in names if (found := _PACKAGE.fullmatch(name)) and not name.endswith(".tgz")]


def _named_manager(word: str, files: Files) -> list[Step]:
    name, _, version = word.partition("@")
    if name not in NAMES or name == "npm":  # The newest npm often needs a newer Node.
        return []
    return [Step("install", manager_of(files, name, version).bootstrap)]


def _runs(command: str, variables: str, files: Files) -> list[Step]:
    tool = unwrapped(command).partition(" ")[0]
    scripts = Scripts(scripts_of(files), manager_of(files, tool if tool in NAMES else ""))
    name = scripts.called_by(command) or scripts.called_by(unwrapped(command))
    if not name:
        kind = kind_of_command(command)
        if kind == "unknown" and (script := re.fullmatch(r"node ([\w./-]+)", command)):
            kind = "build" if kind_of_task(re.sub(r"[./]", ":", script[1])) == "build" else kind
        return [Step(kind, variables + command)] if kind in ("test", "lint", "types", "build") else []
    found = scripts.steps(name)
    if kind_of_task(name) in ("idle", "browser") or re.search(r"--(?:fix|write|browser|watch(?!\w*=false))", command):
        return []
    if scripts.releases(name):
        return found
    is_whole = [step.command for step in found] == [scripts.manager.run(name)]
    is_plain = scripts.called_by(command) and re.search(rf" (?:{re.escape(name)}|t)( --if-present)?$", command)
    if len(found) == 1 and (is_whole or not is_plain):  # Its arguments or its wrapper are for the script as a whole.
        return [Step(found[0].kind, variables + command)]
    return found


def _without_needless_builds(job: Sequence[Step]) -> list[Step]:
    """A build after the last test goes, and so do the checks of what it makes."""
    start = max((at + 1 for at, step in enumerate(job) if step.kind == "test"), default=0)
    late = (at for at, step in enumerate(job) if at >= start and (step.ecosystem, step.kind) == ("node", "build"))
    first = next(late, len(job))
    rest = (step for step in job[first:] if step.ecosystem != "node" or step.kind not in ("build", "types"))
    return [*job[:first], *rest]


def _lacking_installs(job: Sequence[Step], files: Files) -> list[Step]:
    """The package manager, which CI's image or Corepack gives, and the dependencies if no step installs them."""
    ours = [step for step in job if step.ecosystem == "node"]
    global_ones = " ".join(step.command for step in ours if step.command.startswith(INSTALL_GLOBALLY))
    others = [step for step in ours if not step.command.startswith(INSTALL_GLOBALLY)]
    installs = any(step.kind == "install" for step in others)
    found = []
    for top in dict.fromkeys(_top_of(step.cwd, files) for step in others or ours):
        here = files.under(top)
        for manager in _managers(others, here):
            if manager.bootstrap and not re.search(rf"[ @]{manager.name}(?:@|pkg)", global_ones):
                found.append(Step("install", manager.bootstrap, "node"))
                global_ones += f" {manager.bootstrap}"
        if not installs and has_dependencies(here):
            found.append(Step("install", manager_of(here).install(), "node", top))
    # A manager that a step names must be there before an install that is added here.
    return [*(step for step in ours if step not in others and found), *found]


def _managers(steps: Sequence[Step], files: Files) -> list[Manager]:
    """The package's own, and any other that a step names."""
    named = [name for name in NAMES[1:] if any(re.search(rf"\b{name}\b", step.command) for step in steps)]
    return [manager_of(files), *(manager_of(files, name) for name in named)]


def _top_of(folder: str, files: Files) -> str:
    """Where a folder's dependencies are installed: the nearest with a lock file or members, else itself."""
    parts = folder.split("/") if folder else []
    for depth in range(len(parts), -1, -1):
        here = files.under(top := "/".join(parts[:depth]))
        if any(here.has(*locks) for locks in LOCKS.values()) or member_patterns(here):
            return top
    return folder


def _with_own_tools(step: Step) -> Step:
    """Only the root's node_modules/.bin is on PATH."""
    by_a_manager = re.fullmatch(r"(?:npm|pnpm|yarn|bun|npx|node) [^;&|]*", without_variables(step.command))
    if step.ecosystem != "node" or not step.cwd or step.kind == "install" or by_a_manager:
        return step
    is_simple = not re.search(r"[;&|]", step.command)
    prefix = OWN_TOOLS if is_simple else f"export {OWN_TOOLS} &&"
    return replace(step, command=f"{prefix} {step.command}")
