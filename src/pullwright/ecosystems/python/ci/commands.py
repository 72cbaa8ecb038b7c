"""Finds what one command comes to, under whatever starts it: `python -m`, `uv run`, `coverage run`, tox."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pullwright.core.repository.files import Files, Table, dig, strings, table
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.patterns import publishes
from pullwright.ecosystems.python.ci import installers, programs
from pullwright.ecosystems.python.ci.installers import MANAGERS, UV_VALUES, pip_install, uv_sync
from pullwright.ecosystems.python.ci.programs import step
from pullwright.ecosystems.python.ci.words import names, parse, plain, split, variables_and_rest
from pullwright.ecosystems.python.tasks import hatch, nox, tox
from pullwright.ecosystems.python.tasks.task import Task

DEEPEST = 8  # commands that start commands
MOST_STEPS = 30  # of one task or script
_TASK_RUNNERS = {"tox": tox.tasks, "nox": nox.tasks, "hatch": hatch.tasks}
_INSTALLED = re.compile(r"(?:.*/)?(?:\.?venv|env|\.local|\.poetry)/bin/([\w.-]+)")
_CHOICE = re.compile(r"(?:TOX_?ENV|NOXSESSION|HATCH_ENV)=")


def steps(command: str, files: Files) -> list[Step] | None:
    return _Reader(files).read(split(command))


@dataclass(frozen=True)
class _Reader:
    files: Files
    depth: int = 0
    in_task: bool = False  # A task runner is not followed from inside a task, which may well be its own.

    def read(self, words: Sequence[str]) -> list[Step] | None:
        variables, words = variables_and_rest(words)
        if not words or self.depth > DEEPEST:
            return None
        found = replace(self, depth=self.depth + 1)._command(words, variables)
        passed_on = [each for each in variables if not _CHOICE.match(each)]
        return found and [replace(each, command=" ".join([*passed_on, each.command])) for each in found]

    def _command(self, words: list[str], variables: list[str]) -> list[Step] | None:
        name, arguments = plain(words[0]), words[1:]
        if installed := _INSTALLED.fullmatch(name):
            name = installed[1]
        if re.fullmatch(r"python[\d.]*|py", name):
            return self._python(arguments, variables)
        if name.endswith(".py"):  # Its first line may name another Python.
            return self._python(words, variables)
        return self._tool(re.sub(r"(?<=^pip)[\d.]+$", "", name), [name], arguments, variables)

    def _python(self, words: list[str], variables: list[str]) -> list[Step] | None:
        flags: list[str] = []
        while words and words[0].startswith("-"):
            if module := re.fullmatch(r"-([bBEIOsuq]*)m(\S*)", words[0]):
                name, *arguments = [module[2], *words[1:]] if module[2] else words[1:] or [""]
                start = ["python", *flags, f"-{module[1]}m", name]
                return self._tool(plain(name), start, arguments, variables)
            if words[0] in ("-V", "-VV", "--version", "-c"):
                return step("skip", "python", *words)
            count = 2 if words[0] in ("-W", "-X") else 1
            flags, words = [*flags, *words[:count]], words[count:]
        if not words:
            return None
        script = plain(words[0]).rpartition("/")[2]
        if script == "setup.py" and {"install", "develop"} & {*words}:
            return self._install(["."])
        return programs.program(script, ["python", *flags, words[0]], words[1:], self.files)

    def _tool(self, name: str, start: list[str], arguments: list[str], variables: list[str]) -> list[Step] | None:
        if name in _TASK_RUNNERS and not self.in_task:
            found = self._tasks(name, arguments, variables)
        elif name in ("pip", "uv", "uvx", "pipx", "coverage", "flit", "maturin", *MANAGERS):
            found = self._subcommand(name, arguments)
        else:
            return programs.program(name, start, arguments, self.files)
        return step("skip", *start, *arguments) if found == [] else found

    def _tasks(self, runner: str, arguments: list[str], variables: list[str]) -> list[Step] | None:
        tasks = _TASK_RUNNERS[runner](arguments, dict(plain(each).split("=", 1) for each in variables), self.files)
        return None if tasks is None else [each for task in tasks for each in self.expand(task)]

    def _subcommand(self, name: str, arguments: list[str]) -> list[Step] | None:
        """Empty for one that a verdict can do without."""
        verb, *rest = parse(arguments, names("--python --color --cache-dir"), until_first=True).rest or [""]
        match name, verb:
            case ("pip", "install"):
                return self._install(rest)
            case ("uv", _):
                return self._uv(verb, rest)
            case ("uvx", _):
                return self._borrowed(arguments)
            case ("pipx", "run"):
                return self._borrowed(rest)
            case ("pipx", "install"):
                return self._install_tools(rest)
            case ("coverage", "run"):
                return self.read(programs.under_coverage(rest))
            case ("flit", "install") | ("maturin", "develop"):
                extras = parse(rest, names("--extras -E")).values("--extras", "-E")
                return self._install([_project(extras or ["test"] * (name == "flit"))])
        return self._manager(name, verb, rest) if name in MANAGERS else []

    def _uv(self, verb: str, rest: list[str]) -> list[Step] | None:
        match verb, *rest[:1]:
            case ("pip", "install"):
                return self._install(rest[1:])
            case ("pip", "sync"):
                return self._install([word for path in parse(rest[1:], UV_VALUES).rest for word in ("-r", path)])
            case ("sync", *_):
                return step("install", uv_sync(parse(rest, UV_VALUES), self.files))
            case ("run", *_):
                return self._uv_run(rest)
            case ("tool", "run"):
                return self._borrowed(rest[1:])
            case ("tool", _) if "install" in rest:
                return self._install_tools(rest[rest.index("install") + 1 :])
        return []

    def _manager(self, name: str, verb: str, rest: list[str]) -> list[Step] | None:
        if verb in ("install", "sync"):
            return step("install", installers.manager_install(name, rest, self.files))
        if verb == "run":
            return self._script_or_command(name, parse(rest, (), until_first=True).rest)
        return self._script_or_command(name, [verb, *rest]) if name == "pdm" and verb in self._scripts(name) else []

    def _install_tools(self, words: list[str]) -> list[Step]:
        tools = parse(words, UV_VALUES).rest
        return self._install([re.sub(r"@(?=\d)", "==", each).removesuffix("@latest") for each in tools])

    def _scripts(self, tool: str) -> Table:
        if tool == "pdm":
            return table(self.files.toml("pyproject.toml"), "tool", "pdm", "scripts")
        return table(self.files.toml("Pipfile"), "scripts") if tool == "pipenv" else {}

    def _install(self, words: Sequence[str]) -> list[Step]:
        return step("install", command) if (command := pip_install(words, self.files)) else []

    def _uv_run(self, words: list[str]) -> list[Step] | None:
        given = parse(words, UV_VALUES, until_first=True)
        command = ["python", "-m", *given.rest] if given.has("-m", "--module") else given.rest
        folder = next(iter(given.values("--directory")), "").removeprefix("./").rstrip("/")
        inner = replace(self, files=self.files.under(folder))
        if given.has("--project") or not (found := inner._in_environment(command)):
            return None
        if _asks_for_nothing(found) or _TASK_RUNNERS.keys() & {*command[:3]}:
            return [replace(each, cwd=folder or each.cwd) for each in found]
        syncs = installers.is_uv_project(inner.files) and not given.has("--no-sync", "--no-project", "--script")
        more = [shlex.quote(each) for each in given.values("-w", "--with", "--with-editable")]
        more += [word for path in given.values("--with-requirements") for word in ("-r", shlex.quote(path))]
        before = (step("install", uv_sync(given, inner.files)) if syncs else []) + inner._install(more)
        return [replace(each, cwd=folder or each.cwd) for each in [*before, *found]]

    def _borrowed(self, words: list[str]) -> list[Step] | None:
        """A tool that uvx or pipx would fetch when it runs."""
        given = parse(words, UV_VALUES, until_first=True)
        if not given.rest:
            return None
        name, version = re.split(r"@|==|$", plain(given.rest[0]) + "@", maxsplit=1)
        found = self.read([shlex.quote(name), *given.rest[1:]])
        if not found or _asks_for_nothing(found) or name in _TASK_RUNNERS:
            return found
        package = f"{name}=={version.rstrip('@')}" if version[:1].isdigit() else name
        wanted = (given.values("--from", "--spec") or [package]) + given.values("-w", "--with")
        return self._install(list(map(shlex.quote, wanted))) + found

    def _in_environment(self, words: Sequence[str]) -> list[Step] | None:
        """It need not be Python's, as in `uv run make test`. `.venv` is on the PATH, so it can run as it is."""
        if (found := self.read(words)) is None and any(re.search(r"(?<![a-z])tests?\b", each) for each in words[:3]):
            return step("test", *words)
        return found

    def _script_or_command(self, tool: str, words: list[str]) -> list[Step] | None:
        if not words or (script := self._scripts(tool).get(plain(words[0]))) is None:
            return self._in_environment(words)
        if self.depth > 2:  # Scripts may run each other without end.
            return None
        body = dig(script, "cmd") or dig(script, "shell") or script
        lines = [shlex.join(strings(body))] if isinstance(body, list) else strings(body)
        commands = tuple(hatch.with_arguments(line, words[1:]) for line in lines)
        found = self.expand(Task("", commands, installs_project=False))
        for line in strings(script, "composite")[:MOST_STEPS] if not self.in_task else ():
            parts = split(hatch.with_arguments(line, words[1:]))
            found += replace(self, in_task=True)._script_or_command(tool, parts) or []
        return found or None

    def expand(self, task: Task) -> list[Step]:
        """Nothing unless it tests or lints."""
        found = replace(self, files=self.files.under(task.cwd), in_task=True)._commands_of(task)
        if all(each.kind in ("skip", "install", "build") for each in found):
            return []
        variables = [f"{name}={value}" for name, value in task.env.items() if re.fullmatch(r"[A-Za-z_]\w*", name)]
        found = [
            replace(each, command=" ".join([*variables * (each.kind != "install"), each.command]), cwd=task.cwd)
            for each in found
        ]
        return [*self._installs(task), *found]

    def _commands_of(self, task: Task) -> list[Step]:
        """An unknown command before the tests is a build. In a test task with no known runner, it is the runner."""
        commands = [each.strip() for line in task.commands for each in line.split(" && ")][:MOST_STEPS]
        commands = [each for each in commands if not publishes(each)]
        read = [self.read(split(each)) for each in commands]
        tests_at = max((at for at, found in enumerate(read) if any(s.kind == "test" for s in found or ())), default=-1)
        found = list[Step]()
        for at, (command, known) in enumerate(zip(commands, read, strict=True)):
            if known is None and split(command) and (at < tests_at or (tests_at < 0 and task.tests)):
                known = step("build" if at < tests_at else "test", command)
            found += known or []
        return found

    def _installs(self, task: Task) -> list[Step]:
        groups = [word for each in task.groups for word in ("--group", shlex.quote(each))]
        if task.locked:
            extras = [word for each in task.extras for word in ("--extra", shlex.quote(each))]
            given = parse([*["--no-default-groups"] * bool(groups), *extras, *groups], UV_VALUES)
            return step("install", uv_sync(given, self.files)) + self._install(task.requirements)
        # In two calls, as these tools do it: hashes in a file would be demanded of the project too.
        requirements = self._install([*groups, *task.requirements])
        return requirements + self._install([_project(task.extras)] * task.installs_project)


def _asks_for_nothing(found: Sequence[Step]) -> bool:
    return all(each.kind == "skip" for each in found)


def _project(extras: Sequence[str]) -> str:
    return shlex.quote(f".[{','.join(extras)}]" if any(extras) else ".")
