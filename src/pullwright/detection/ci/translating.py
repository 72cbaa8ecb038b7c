"""Turns a job's commands into steps. The ecosystems know the commands; this knows what must never be taken."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pullwright.core.repository.files import Files
from pullwright.detection.ci.variables import portable
from pullwright.detection.shell.tasks import RUNNERS
from pullwright.detection.shell.tracing import Command, flattened
from pullwright.detection.shell.words import ROOT, UNKNOWN, is_plain, quote
from pullwright.ecosystems import ECOSYSTEMS, in_any, steps_of
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.projects import resolve

_FORBIDDEN = re.compile(
    r"""(?x)
      (?:^|[\s(`/:])(?:docker(?:-compose)?|podman|kubectl|helm|ssh|scp|curl|wget|sudo)(?=\s|$)
    | (?<![\w./=-])(?<!-[cCP]\s)(?<!profile\s)(?<!preset\s)(?<!config\s)
      (?:[\w./]{0,60}[:/-])?(?:deploy|release|publish|push|upload)(?![\w/])
    | ^(?:gh|aws|gcloud|az|terraform)\s | \bgit\s+config\s+--(?:global|system)
    """
)
_NEVER_NAMED = re.compile(r"(?i)\W*(?:deploy|release|publish|push|upload)\b(?!.*\b(?:tests?|build|mode)\b)")
_SYSTEM_INSTALLERS = ("apt", "apt-get", "apk", "yum", "dnf", "pacman", "zypper")
_MAKES_FILES = ("mkdir", "cp", "touch", "ln")
_HARMLESS = re.compile(
    r"echo|printf|set|true|false|:|cat|ls|pwd|which|command|type|trap|date|sleep|wait|uname|nproc|printenv|shopt|ulimit"
    r"|grep|sed|awk|sort|uniq|head|tail|wc|tee|cut|tr|find|diff|cmp|dirname|basename|mktemp|read|break|continue|git"
    r"|mkdir|cp|mv|rm|touch|ln|chmod|tar|unzip|xargs|jq"
)
_SAYS_TESTS = re.compile(r"(?i)(?<![a-z])(?:run|unit)?(?:tests?|specs?)(?![a-z])")


def is_forbidden(command: str) -> bool:
    # Names after `install` are packages, and those after `run` and the like are tasks.
    return bool(_FORBIDDEN.search(re.split(r"\s(?:install|add)\s(?!.*[;&|`(])", command[:2000], maxsplit=1)[0]))


def _reaches_out(script: str) -> bool:
    """Whether any line is forbidden, in any branch: outside CI the script may take another one."""
    return any(is_forbidden(line.strip()) for line in script.splitlines() if not line.lstrip().startswith("#"))


def placed(steps: Iterable[Step], cwd: str) -> list[Step]:
    """An ecosystem's steps, with their folders from the root, and without those that must not run."""
    found = [replace(step, cwd=resolve(cwd, step.cwd)) for step in steps if step.kind != "skip"]
    return [step for step in found if not step.cwd.startswith(("..", "/"))]


@dataclass
class Translator:
    files: Files
    shared: Mapping[str, str]  # the job's variables, which need no repeating in a command
    label: str
    packages: list[str] = field(default_factory=list)
    doubts: int = 0

    def steps(self, commands: Sequence[Command]) -> list[Step]:
        return [] if _NEVER_NAMED.match(self.label) else [step for each in commands for step in self._steps(each)]

    def _steps(self, command: Command) -> list[Step]:
        program, text = command.words[0], _text(command)
        self.packages += _system_packages(command)
        if program in ("|", "echo", "printf", "set") or not is_plain(program + command.cwd) or is_forbidden(text):
            return []
        if command.script is not None:
            return self._of_script(command, self.steps(command.script))
        if (found := self._known(command)) is not None:
            self.doubts += _has_test(found) and any(UNKNOWN in word for word in command.words)
            return found
        if program in _MAKES_FILES and all(map(_is_inside, command.words[1:])):
            return [Step("build", _repeatable(text), cwd=command.cwd)]
        return self._unknown(command) if self._plainly_tests(command) else []

    def _of_script(self, command: Command, inside: list[Step]) -> list[Step]:
        if _has_test(inside) or command.words[0] in RUNNERS or not self._may_run_whole(command):
            return inside
        return [*(step for step in inside if step.kind == "install"), *self._unknown(command)]

    def _known(self, command: Command) -> list[Step] | None:
        """An argument that is computed may hide a tool, so the command is also tried without those."""
        found, words = self._translated(command), tuple(UNKNOWN if "$(" in word else word for word in command.words)
        return found if found or words == command.words else self._translated(replace(command, words=words))

    def _translated(self, command: Command) -> list[Step] | None:
        """An ecosystem sees the job's variables too, since one may choose what a task runner does."""
        shared = {name: value for name, value in self.shared.items() if command.variables.get(name) == value}
        hints, own = _assignments(shared, command), self._variables(command)
        found = steps_of(" ".join([*hints, *own, _text(command)]), self.files.under(command.cwd))
        return found and placed((_with(own, _without(hints, step)) for step in found), command.cwd)

    def _unknown(self, command: Command) -> list[Step]:
        return [Step("test", " ".join([*self._variables(command), _text(command)]), cwd=command.cwd)]

    def _plainly_tests(self, command: Command) -> bool:
        """Whether it runs a program of the repository's that is named for tests."""
        words = [word for word in command.words if not word.startswith("-")] or [""]
        if not all(map(is_plain, command.words)) or _HARMLESS.fullmatch(words[0]):
            return False
        script = words[bool(words[1:] and in_any("interpreters").fullmatch(words[0]))].replace(f"{ROOT}/", "")
        path = resolve(command.cwd, script)
        if path.endswith(".sh") or _reaches_out(self.files.text(path)):  # A script that we could not follow.
            return False
        return self.files.has(path) and bool(_SAYS_TESTS.search(" ".join([script, *words[1:2]])))

    def _may_run_whole(self, command: Command) -> bool:
        """Whether it is named for tests, and all that it runs is known or harmless."""
        if not _SAYS_TESTS.search(" ".join([*map(posixpath.basename, command.words[:3]), self.label])):
            return False
        unknown = [each for each in flattened(command.script or ()) if not _is_harmless(each)]
        return (
            not _reaches_out(command.source)
            and any(_SAYS_TESTS.search(" ".join(each.words)) for each in unknown)
            and all(self._stays_home(each) for each in unknown)
        )

    def _stays_home(self, command: Command) -> bool:
        """Whether it runs the repository's own program, or one that an ecosystem takes."""
        if "/" in command.words[0] and not command.words[0].startswith("/"):
            return True
        here = self.files.under(command.cwd if is_plain(command.cwd) else "")
        known = (each.steps(_text(command), here) or () for each in ECOSYSTEMS)
        taken = any(step.kind != "skip" for steps in known for step in steps)
        return taken or bool(in_any("interpreters").fullmatch(command.words[0]))

    def _variables(self, command: Command) -> list[str]:
        """The command's own variables, without lists that a script exported only to expand them into its arguments."""
        own = {name: value for name, value in command.variables.items() if value and self.shared.get(name) != value}
        arguments = " ".join(command.words)
        expanded = {name for name, value in own.items() if " " in value and value in arguments}
        return _assignments({name: own[name] for name in own if name not in expanded}, command)


def _system_packages(command: Command) -> list[str]:
    if command.words[0] not in _SYSTEM_INSTALLERS or {"install", "add", "-S"}.isdisjoint(command.words):
        return []
    names = [word for word in command.words[1:] if re.fullmatch(r"[a-z\d][\w.+=-]*", word)]
    return [name for name in names if name not in ("install", "add", "sudo")]


def _assignments(variables: Mapping[str, str], command: Command) -> list[str]:
    return [f"{name}={quote(value, _to_root(command))}" for name, value in portable(variables).items()]


def _text(command: Command) -> str:
    """Without the arguments that we do not know, and the options that they may belong to."""
    words = list[str]()
    for word in command.words:
        if UNKNOWN not in word:
            words.append(word)
        elif words and re.fullmatch(r"-[\w-]+", words[-1]) and not word.startswith("-"):
            words.pop()
    root = _to_root(command)
    return " ".join(quote(root + word[1:] if word.startswith(ROOT) else word, root) for word in words)


def _to_root(command: Command) -> str:
    return "/".join(".." for part in command.cwd.split("/") if part) or "."


def _without(variables: list[str], step: Step) -> Step:
    command = f" {step.command}"
    for each in variables:
        command = command.replace(f" {each} ", " ")
    return replace(step, command=command[1:])


def _with(variables: list[str], step: Step) -> Step:
    """Restores the variables that an ecosystem dropped when it rewrote the command."""
    missing = " ".join(each for each in variables if f"{each.partition('=')[0]}=" not in step.command)
    if not missing or step.kind == "install":
        return step
    is_simple = not re.search(r"[;&|\n]|^[({]", step.command)
    return replace(step, command=f"{missing} {step.command}" if is_simple else f"(export {missing}; {step.command})")


def _has_test(steps: Iterable[Step]) -> bool:
    return any(step.kind == "test" for step in steps)


def _is_harmless(command: Command) -> bool:
    return bool(_HARMLESS.fullmatch("".join(command.words[command.words[0] == "|" :][:1]) or ":"))


def _is_inside(word: str) -> bool:
    return is_plain(word) and not word.startswith("/") and ".." not in word


def _repeatable(command: str) -> str:
    """Makes `ln` and `mkdir` idempotent, since several checks may run them in one tree."""
    return re.sub(r"^ln (?!-\w*f)", "ln -f ", re.sub(r"^mkdir (?!-p)", "mkdir -p ", command))
