"""A package.json: its package manager, and the checks among its scripts."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pullwright.core.files import Files, dig, table
from pullwright.ecosystems.projects import Recipe

# An idle step is no check: it rewrites files, prints, or asks a registry about advisories.
Kind = Literal["test", "lint", "types", "idle", "unknown"]

_WRAPPERS = re.compile(r"(?:(?:\w+=\S*|npx|cross-env|c8|nyc|--?[\w-]+(?:=\S+)?) +)*")
_TOOLS: dict[Kind, str] = {
    "idle": r"aud|npm(?:@.{1,12})? audit|(?:yarn|pnpm) audit|echo|true|exit 0",
    "lint": r"eslint|xo|(?:semi|ts-)?standard|jshint|jscs|[ot][xs]lint|stylelint|prettier|biome|publint|knip"
    r"|markdownlint(?:-cli2)?|size-limit",
    "types": r"tsd|tstyche|attw|flow|(?:vue-)?tsc(?= )(?=.* --noEmit)",
    "test": r"ava|jest|vitest|_?mocha|tape?|uvu|jasmine|borp|qunit|lab|(?:node|tsx) .*(?:--test|\btests?\b)\S*",
}
_WRITES = re.compile(r"--(?:fix|write|apply(?:-unsafe)?)(?![\w-])|\bprettier [^&]{0,200}(?<= )-w\b")
_SCRIPT_CALL = re.compile(r"(?:npm|pnpm|yarn)(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(.*)")
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types", "lint:types", "test:types", "types", "tsc")
# Yarn has a default registry of its own and, from version 2, ignores the usual proxy variables.
_FOR_CLASSIC = "env $(grep -qs ^registry .yarnrc .npmrc || echo YARN_REGISTRY=$(npm config get registry))"
_FOR_BERRY = (
    "env $(grep -qs ^npmRegistryServer .yarnrc.yml || echo YARN_NPM_REGISTRY_SERVER=$(npm config get registry))"
)
# Yarn 1 fetches from the addresses in its lock file, whatever registry is configured. The file's hashes still hold.
_FROM_OUR_REGISTRY = (
    'kept=$(mktemp) && cp yarn.lock "$kept" && trap \'cp "$kept" yarn.lock\' EXIT && to=$(npm config get registry) && '
    'sed -E "s|^(  resolved .)https://registry[.][^/]+/|\\1${to%/}/|" "$kept" > yarn.lock'
)
_MOST_PARTS = 8
_DEEPEST_CALL = 3


class Step(NamedTuple):
    command: str
    kind: Kind


class Manager(NamedTuple):
    install: str
    runner: str = "npm"  # npm runs the scripts of any node_modules folder, and it is always there
    prefix: str = ""  # what a command needs before it, to find the package's tools outside a script


def recipe(files: Files) -> Recipe:
    package = files.json("package.json")
    scripts = scripts_of(files)
    sections = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
    installs = bool(package) and (any(map(package.get, sections)) or files.has("pnpm-workspace.yaml"))
    manager = manager_of(files, scripts.values())
    return Recipe(manager.install if installs else "", checks_of(scripts, manager, installs=installs))


def scripts_of(files: Files) -> dict[str, str]:
    scripts = table(files.json("package.json"), "scripts")
    return {name: text.strip() for name, text in scripts.items() if isinstance(text, str)}


def checks_of(scripts: dict[str, str], manager: Manager, *, installs: bool = True) -> dict[str, str]:
    steps = _test_steps(scripts, manager)
    for kind, name in _static_scripts(scripts):
        runnable = installs or _tool_kind(scripts[name]) not in ("lint", "types")
        if runnable and all(step.kind != kind for step in steps):
            steps.append(Step(f"{manager.runner} run {name}", kind))

    checks, seen = {}, Counter[str]()
    for command, kind in dict.fromkeys(steps):
        seen[kind] += 1
        checks[kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"] = command
    return checks


def manager_of(files: Files, scripts: Iterable[str]) -> Manager:
    package = files.json("package.json")
    pinned = re.match(r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+)", str(package.get("packageManager")))
    found = "pnpm" if files.has("pnpm-lock.yaml", "pnpm-workspace.yaml") else "yarn" if files.has("yarn.lock") else ""
    name, version = pinned.groups() if pinned else (found, "")

    if name == "yarn" and (not version.startswith("1.") if version else files.has(".yarnrc.yml")):
        # The `yarn` on PATH is usually version 1, and Plug'n'Play leaves no node_modules for npm to use.
        yarn = f"npx --yes --package @yarnpkg/cli-dist@{version or 4} yarn"
        # It runs nothing without a lock file, so a missing one must be made.
        lock = "--immutable" if files.has("yarn.lock") else "--no-immutable"
        return Manager(f"{_FOR_BERRY} {yarn} install {lock}", yarn, f"{yarn} exec ")
    if name in ("pnpm", "yarn"):
        npx = f"npx --yes {name}@{version or (10 if name == 'pnpm' else 1)}"
        lock = (
            "--frozen-lockfile" if files.has("pnpm-lock.yaml" if name == "pnpm" else "yarn.lock") else "--no-lockfile"
        )
        install = f"$(command -v {name} || echo {npx}) install {lock}"
        if name == "yarn":
            install = f"{_FOR_CLASSIC} {install}"
            install = f"({install} || ({_FROM_OUR_REGISTRY} && {install}))" if files.has("yarn.lock") else install
        if dig(package, "devEngines", "packageManager") or any(name in text for text in scripts):
            return Manager(install, npx)
        return Manager(install)
    # Unlike `npm ci`, --no-save follows the lock file without deleting node_modules or failing where it is stale.
    lock = "--no-save" if files.has("package-lock.json", "npm-shrinkwrap.json") else "--no-package-lock"
    return Manager(f"npm install {lock} --no-audit --no-fund")


def _test_steps(scripts: dict[str, str], manager: Manager) -> list[Step]:
    """The `test` script, in parts where they are independent, so that an old lint failure cannot hide the tests."""
    if not scripts.get("test") or "no test specified" in scripts["test"]:
        return []
    whole = f"{manager.runner} test"
    steps = _steps(scripts, "test")
    wanted = [step for step in steps if step.kind != "idle"]
    kinds = [step.kind for step in wanted]
    # Where only linters come before it and no runner is named, the script's last command is the runner.
    if kinds.count("unknown") == 1 and "test" not in kinds:
        last = wanted[kinds.index("unknown")].command
        if scripts["test"].endswith(last):
            wanted = [Step(last, "test") if step.kind == "unknown" else step for step in wanted]
    if any(step.kind == "unknown" for step in wanted) or len(wanted) > _MOST_PARTS:
        return [Step(whole, "test")]
    if len(steps) == 1:
        return [Step(whole, step.kind) for step in wanted]
    commands = [_standalone(step.command, scripts, manager) for step in wanted]
    if not all(commands):
        return [Step(whole, "test")]
    return [Step(command, step.kind) for command, step in zip(commands, wanted, strict=True)]


def _static_scripts(scripts: dict[str, str]) -> list[tuple[Kind, str]]:
    def kinds(name: str) -> set[Kind]:
        return {step.kind for step in _steps(scripts, name)} if scripts.get(name) else {"idle"}

    found: list[tuple[Kind, str]] = []
    if kinds("lint") != {"idle"} and not _writes(scripts, "lint"):
        found.append(("lint", "lint"))
    for name in _TYPE_SCRIPTS:
        # A script that is just called `types` or `tsc` often emits declarations.
        if (kinds(name) != {"idle"} if "check" in name else kinds(name) == {"types"}) and not _writes(scripts, name):
            found.append(("types", name))
    return found


def _steps(scripts: dict[str, str], name: str, depth: int = 0) -> list[Step]:
    """What running a script does, hooks included. A call of another script is one step if it does one kind of thing."""
    steps = []
    for part in _parts(scripts, name):
        called, wrapped = _called(scripts, part), _called(scripts, _WRAPPERS.sub("", part, count=1))
        if wrapped and not called and depth < _DEEPEST_CALL:  # as in `c8 npm run unit`
            only_tests = {step.kind for step in _steps(scripts, wrapped, depth + 1)} == {"test"}
            steps.append(Step(part, "test" if only_tests else "unknown"))
        elif not called or depth == _DEEPEST_CALL:
            steps.append(Step(part, _tool_kind(part)))
        elif _writes(scripts, called) and "lint" in called:
            steps.append(Step(part, "idle"))
        elif re.fullmatch(r"(?:test:)?lint(?:[:-].*)?", called):
            steps.append(Step(part, "lint"))
        else:
            inner = _steps(scripts, called, depth + 1)
            kinds = {step.kind for step in inner}
            if len(kinds) == 1:
                steps.append(Step(part, kinds.pop()))
            else:
                steps += (
                    inner if kinds and "unknown" not in kinds and part.endswith(called) else [Step(part, "unknown")]
                )
    return steps


def _parts(scripts: dict[str, str], name: str) -> list[str]:
    parts = []
    for text in filter(None, (scripts.get(hook + name) for hook in ("pre", "", "post"))):
        pieces = [piece.strip() for piece in text.split("&&")]
        unquoted = [re.sub(r"'[^']*'|\"[^\"]*\"", "", piece) for piece in pieces]
        plain = len(pieces) <= _MOST_PARTS and not re.search(r"""[;()#'"`\n]|\|\|""", " ".join(unquoted))
        parts += [each for piece in pieces for each in _several(scripts, piece)] if plain else [text]
    return parts


def _several(scripts: dict[str, str], command: str) -> list[str]:
    """The calls that `pnpm run /^test:/` or `run-s lint test:*` stands for. Any other command stands for itself."""
    names: list[str] = []
    if prefix := re.fullmatch(r"""pnpm run ['"]?/\^([\w:-]+)(?:\.\*)?/['"]?""", command):
        names = [name for name in scripts if name.startswith(prefix[1])]
    elif given := re.fullmatch(r"(?:run-[sp]|npm-run-all(?: -[sp]| --parallel| --serial)?) ([\w:*'\" -]+)", command):
        for word in (each.strip("'\"") for each in given[1].split()):
            stem = word.removesuffix("*")
            family = [name for name in scripts if name.startswith(stem) and ":" not in name[len(stem) :]]
            if not (matched := family if stem != word else [word] * (word in scripts)):
                return [command]
            names += matched
    plain = 0 < len(names) <= _MOST_PARTS and all(re.fullmatch(r"[\w:.-]+", name) for name in names)
    return [f"npm run {name}" for name in names] if plain else [command]


def _called(scripts: dict[str, str], command: str) -> str:
    call = _SCRIPT_CALL.fullmatch(command)
    return call[1] if call and call[1] in scripts and not re.search(r"[;&|]", call[2]) else ""


def _writes(scripts: dict[str, str], name: str) -> bool:
    parts = _parts(scripts, name)
    inner = [text for part in parts if (called := _called(scripts, part)) for text in _parts(scripts, called)]
    return any(map(_WRITES.search, parts + inner))


def _tool_kind(command: str) -> Kind:
    if len(command) > 1000 or re.search(r"&&|\|\||[;\n]", command):
        return "unknown"
    tool = re.sub(r"^(?:\./)?node_modules/\.bin/", "", _WRAPPERS.sub("", command, count=1))
    for kind, pattern in _TOOLS.items():
        if re.match(rf"(?:{pattern})(?: |$)", tool):
            if kind == "idle" and tool.startswith("echo") and re.search("[>|]", tool):
                return "unknown"
            return "idle" if kind == "lint" and _WRITES.search(tool) else kind
    return "unknown"


def _standalone(command: str, scripts: dict[str, str], manager: Manager) -> str:
    """A part of a script as a command of its own, or "" where it needs the package manager around it."""
    if (called := _called(scripts, command)) and command.endswith(f" {called}"):
        return f"{manager.runner} run {called}"
    if not command.isprintable() or re.search(r"&&|\$\{?npm_|\b(?:pnpm|yarn) ", command):
        return ""
    plain = command == shlex.join(command.split()) and not (manager.prefix and "=" in command)
    return manager.prefix + (command if plain else f"sh -c {shlex.quote(command)}")
