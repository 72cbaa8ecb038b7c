"""The scripts of a package.json, taken apart so that an old failure of one part cannot hide the others."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pullwright.core.repository.files import Files, table
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.node.kinds import WRITES, Kind, kind_of_command, kind_of_task, unwrapped
from pullwright.ecosystems.node.managers import Manager
from pullwright.ecosystems.patterns import publishes

OWN_TOOLS = 'PATH="$PWD/node_modules/.bin:$PATH"'
_SCRIPT_CALL = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun(?! test))(?: -s| --silent)?(?: run(?:-script)?)?|node --run)"
    r"(?: -s| --silent| --if-present)* ([\w:.-]+)(.*)"
)
_ELSEWHERE = re.compile(r" (?:-r|-w|-ws|--recursive|--workspaces?|--filter|--prefix)(?:[ =]|$)")
_CHANGES_THE_SHELL = re.compile(r"(?:cd|pushd|export|source|\.|set|unset|exit)(?: |$)|\w+=\S*$")
_QUOTED = re.compile(r"""'[^']*'|"(?>(?:[^"\\]|\\.)*)\"""")
_MOST_PARTS = 12
_MOST_SEPARATE_TESTS = 2
_DEEPEST_CALL = 3


class Part(NamedTuple):
    command: str
    kind: Kind


def scripts_of(files: Files) -> dict[str, str]:
    scripts = table(files.json("package.json"), "scripts")
    return {name: text.strip() for name, text in scripts.items() if isinstance(text, str)}


def reached_scripts(commands: str, scripts: Mapping[str, object]) -> set[str]:
    """The scripts that the commands may run, directly or through each other."""
    reached: set[str] = set()
    text = commands if re.search(r"\b(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|node --run)\b", commands) else ""
    while text:
        words = {hook + word for word in re.findall(r"[\w:.-]+", text) for hook in ("", "pre", "post")}
        stems = tuple(re.findall(r"(?<![\w:-])([\w:-]++)\.?\*", text))  # `run-s test:*`, `pnpm run /^test:.*/`
        fresh = {name for name in scripts if name in words or name.startswith(stems)} - reached
        reached |= fresh
        text = " ".join(str(scripts[name]) for name in fresh)
    return reached


def each_in_turn(commands: Sequence[str]) -> str:
    """Runs them all. The exit code counts those that fail, so an old failure of one cannot hide another's."""
    if len(commands) == 1:
        return commands[0]
    return f"(failed=0; {''.join(f'{each} || failed=$((failed + 1)); ' for each in commands)}exit $failed)"


@dataclass(frozen=True)
class Scripts:
    texts: Mapping[str, str]
    manager: Manager
    prefix: str = ""  # what a command needs before it, to find the package's tools outside a script

    def called_by(self, command: str) -> str:
        """The script of this package that a command runs, or ""."""
        call = _SCRIPT_CALL.fullmatch(command)
        if not call or re.search(r"[;&|]", call[2]) or _ELSEWHERE.search(call[2].partition(" -- ")[0]):
            return ""
        name = "test" if call[1] == "t" else call[1]
        return name if name in self.texts else ""

    def in_turn(self, command: str) -> list[str] | None:
        """The script that a command runs, between its `pre` and `post` scripts, or the calls that `run-s` makes."""
        if name := self.called_by(command):
            return [text for hook in ("pre", "", "post") if (text := self.texts.get(hook + name))]
        side_by_side = re.search(r"\b(?:run-p|pnpm)\b| -p | --parallel ", command)
        return None if side_by_side or (calls := self._several(command)) == [command] else calls

    def steps(self, name: str, *, browsers: bool = False) -> list[Step]:
        """What is worth running of a script, in order. With `browsers`, their tests count if there are no others."""
        whole, by_name, parts = self.manager.run(name), kind_of_task(name), self._parts(name)
        kinds = {part.kind for part in parts}
        if "test" not in kinds:
            if by_name in ("lint", "idle", "unknown") and self.writes(name):
                return []
            if by_name in ("build", "types", "lint") and "release" not in kinds:
                return [Step(by_name, whole)] if kinds - {"idle"} else []
            parts = _with_a_runner(parts, browsers=browsers, by_name=by_name)
        return self._one_by_one(whole, parts, by_name)

    def _one_by_one(self, whole: str, parts: list[Part], by_name: Kind) -> list[Step]:
        wanted = [part for part in parts if part.kind not in ("idle", "browser", "release")]
        if len(parts) == 1:
            return _ordered([Part(whole, part.kind) for part in wanted])
        alone = [Part(self._standalone(part.command), part.kind) for part in wanted]
        if len(alone) <= _MOST_PARTS and all(part.command for part in alone):
            return _ordered(alone)
        is_test = by_name == "test" or _has(parts, "test")
        return [Step("test", whole)] if is_test and not _has(parts, "release") else []

    def writes(self, name: str) -> bool:
        pieces = self._pieces(name)
        inner = [text for piece in pieces if (called := self.called_by(piece)) for text in self._pieces(called)]
        return any(map(WRITES.search, pieces + inner))

    def releases(self, name: str) -> bool:
        return _has(self._parts(name), "release")

    def _parts(self, name: str, depth: int = 0) -> list[Part]:
        """What running a script does. A call of another script is one part if it does one kind of thing."""
        parts = []
        for piece in self._pieces(name):
            called = self.called_by(piece) or self.called_by(unwrapped(piece))
            if publishes(piece):
                parts.append(Part(piece, "release"))
            elif called and called != name and depth < _DEEPEST_CALL:
                parts += self._call(piece, called, depth)
            else:
                parts.append(Part(piece, "unknown" if called else kind_of_command(piece)))
            if len(parts) > 4 * _MOST_PARTS:
                return [Part(self.manager.run(name), "unknown")]
        return parts

    def _call(self, command: str, called: str, depth: int) -> list[Part]:
        inner, by_name = self._parts(called, depth + 1), kind_of_task(called)
        if _has(inner, "release"):
            return inner if by_name != "idle" else [Part(command, "release")]
        kinds: list[Kind] = [part.kind for part in inner if part.kind != "idle"]
        if not kinds or (self.writes(called) and by_name in ("lint", "idle")):
            return [Part(command, "idle")]
        if by_name in ("build", "types", "lint", "browser") and "test" not in kinds:
            return [Part(command, by_name)]
        can_open = bool(self.called_by(command)) and command.endswith(called) and "unknown" not in kinds
        if can_open and (len(set(kinds)) > 1 or kinds.count("test") > 1):
            return inner
        if "test" in kinds or (by_name == "test" and "unknown" in kinds):
            return [Part(command, "test")]
        return [Part(command, kinds[0] if len(set(kinds)) == 1 else "unknown")]

    def _pieces(self, name: str) -> list[str]:
        """The commands of a script and of its hooks. One that is more than a chain of `&&` stays whole."""
        found = []
        for text in filter(None, (self.texts.get(hook + name) for hook in ("pre", "", "post"))):
            pieces = [piece.strip() for piece in text[:5000].split("&&")]
            unquoted = " ".join(_QUOTED.sub("", piece) for piece in pieces)
            plain = len(pieces) <= _MOST_PARTS and not re.search(r"""[;()#'"`\n]|\|\|""", unquoted)
            if plain and len(text) <= 5000 and not any(map(_CHANGES_THE_SHELL.match, pieces[:-1])):
                found += [each for piece in pieces for each in self._several(piece)]
            else:
                found.append(text)
        return found

    def _several(self, command: str) -> list[str]:
        """The calls that `pnpm run /^test:/` or `run-s lint test:*` stands for. Any other command stands for itself."""
        names: list[str] = []
        bare = re.sub(r"^(?:\w+=[\w.-]* )+", "", command)
        runs_many = r"(?:run-[sp]|npm-run-all(?: -[sp]| --parallel| --serial)?) ([\w:*'\" -]+)"
        if prefix := re.fullmatch(r"""pnpm run ['"]?/\^([\w:-]+)(?:\.\*)?/['"]?""", bare):
            names = [name for name in self.texts if name.startswith(prefix[1])]
        elif given := re.fullmatch(runs_many, bare):
            for word in (each.strip("'\"") for each in given[1].split()):
                stem = word.removesuffix("*")
                family = [name for name in self.texts if name.startswith(stem) and ":" not in name[len(stem) :]]
                if not (matched := family if stem != word else [word] * (word in self.texts)):
                    return [command]
                names += matched
        plain = 0 < len(names) <= _MOST_PARTS and all(re.fullmatch(r"[\w:.-]+", name) for name in names)
        return [f"{command.removesuffix(bare)}npm run {name}" for name in names] if plain else [command]

    def _standalone(self, command: str) -> str:
        """A part of a script as a command of its own, or "" where it needs the package manager around it."""
        if (called := self.called_by(command)) and command.endswith(f" {called}"):
            return self.manager.run(called)
        if not command.isprintable() or re.search(r"&&|\$\{?npm_", command):
            return ""
        prefix = "yarn exec " if self.manager.is_berry else self.prefix
        plain = command == shlex.join(command.split()) and not (prefix and "=" in command)
        return prefix + (command if plain else f"sh -c {shlex.quote(command)}")


def _has(parts: Sequence[Part], kind: Kind) -> bool:
    return any(part.kind == kind for part in parts)


def _with_a_runner(parts: list[Part], *, browsers: bool, by_name: Kind) -> list[Part]:
    """For a script with no runner that we know: a browser's tests, or the last unknown command of a test script."""
    if browsers and _has(parts, "browser"):
        return [Part(part.command, "test") if part.kind == "browser" else part for part in parts]
    last = next((part for part in reversed(parts) if part.kind == "unknown" and by_name == "test"), None)
    return [Part(part.command, "test") if part is last else part for part in parts]


def _ordered(parts: Sequence[Part]) -> list[Step]:
    """Whatever is unknown before a test may prepare for it. What is built after the tests stays with its own check."""
    last_test = max((at for at, part in enumerate(parts) if part.kind == "test"), default=-1)
    steps, late = list[Step](), list[Part]()
    for at, (command, kind) in enumerate(parts):
        if kind == "threshold":
            if steps and steps[-1].kind == "test":
                steps.append(Step("test", f"{steps.pop().command} && {command}"))
        elif kind in ("test", "lint") or (kind == "types" and not late):
            steps.append(Step(kind, command))
        elif at < last_test:
            steps.append(Step("build", command))
        else:
            late.append(Part(command, kind))
    if late and (last_test >= 0 or _has(late, "types")):
        kind = "lint" if all(part.kind == "unknown" for part in late) else "types"
        steps.append(Step(kind, " && ".join(part.command for part in late)))
    elif late and all(part.kind == "build" for part in late):
        steps += [Step("build", part.command) for part in late]
    return with_tests_joined(steps)


def with_tests_joined(steps: Sequence[Step]) -> list[Step]:
    """Many runs of tests become one check. So do those that follow a build, which each check would repeat."""
    places = [at for at, step in enumerate(steps) if step.kind == "test"]
    tests = list(dict.fromkeys(steps[at] for at in places))
    if len(tests) < 2 or len({(step.ecosystem, step.cwd) for step in tests}) > 1:
        return list(steps)
    builds = [at for at, step in enumerate(steps[: places[-1]]) if step.kind == "build"]
    may_stay_apart = builds[-1] > places[0] if builds else len(tests) <= _MOST_SEPARATE_TESTS
    if may_stay_apart or any("&&" in step.command for step in tests):
        return list(steps)
    joined = Step("test", each_in_turn([step.command for step in tests]), tests[0].ecosystem, tests[0].cwd)
    return [joined if at == places[0] else step for at, step in enumerate(steps) if at not in places[1:]]
