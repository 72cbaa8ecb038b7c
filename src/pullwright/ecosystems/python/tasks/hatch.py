"""What `hatch test` and `hatch run` do."""

import re
import shlex
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files, Table, strings, table
from pullwright.ecosystems.python.ci.words import names, parse, plain
from pullwright.ecosystems.python.tasks.task import Task

MOST_COMMANDS = 30
_TEST_VALUES = names("-py --python -i --include -x --exclude --retries --retry-delay")
_TEST_FLAGS = names("-a --all -c --cover --cover-quiet -p --parallel -r --randomize")
# What `hatch test` installs unasked, without the plug-in for a random order, which it turns off.
_TEST_TOOLS = ("coverage", "pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist")


def environments(files: Files) -> Table:
    return table(files.toml("pyproject.toml"), "tool", "hatch", "envs") | table(files.toml("hatch.toml"), "envs")


def tasks(arguments: Sequence[str], variables: Mapping[str, str], files: Files) -> list[Task] | None:
    given = parse(arguments, names("-e --env"), until_first=True)
    verb, *rest = given.rest or [""]
    if verb == "test":
        return [_test(rest, files)]
    if verb != "run":
        return []
    if not (rest := [word for word in rest if not re.match(r"""['"]?[+-]\w+=""", word)]):  # These pick from a matrix.
        return None
    name, _, script = plain(rest[0]).rpartition(":")
    name = name or next(iter(given.values("-e", "--env")), variables.get("HATCH_ENV", "default"))
    known = environments(files)
    settings = _inherited(known, name if name in known else name.partition(".")[0])
    return [_task(script, settings, _commands(table(settings, "scripts"), " ".join([shlex.quote(script), *rest[1:]])))]


def with_arguments(line: str, arguments: Sequence[str]) -> str:
    """For hatch's scripts and PDM's, which both take `{args}` and `{args:default}`."""
    given = " ".join(arguments)
    filled, count = re.subn(r"\{args(?::([^{}]*))?\}", lambda found: given or found[1] or "", line)
    return filled if count else f"{line} {given}".strip()


def _test(words: list[str], files: Files) -> Task:
    settings, arguments, waiting = table(environments(files), "hatch-test"), [], iter(words)
    for word in waiting:
        if word in _TEST_VALUES:
            next(waiting, "")
        elif word not in _TEST_FLAGS and word != "--" and word.partition("=")[0] not in _TEST_VALUES:
            arguments.append(word)
    usual = strings(settings, "default-args") or ["tests"] * bool(files.under("tests").paths)
    arguments = [*map(shlex.quote, strings(settings, "extra-args")), *(arguments or map(shlex.quote, usual))]
    scripts = {"run": "pytest {args}", **table(settings, "scripts")}
    commands = _commands(scripts, " ".join(["run", *arguments]))
    return _task("test", {"dependencies": list(_TEST_TOOLS), **settings}, commands)


def _inherited(known: Table, name: str) -> Table:
    settings: Table = {}
    seen = set()
    while name not in seen:
        seen.add(name)
        own = table(known, name)
        settings = own | settings | {"scripts": table(own, "scripts") | table(settings, "scripts")}
        name = name if own.get("detached") else str(own.get("template", "default"))
    return settings


def _commands(scripts: Table, command: str) -> list[str]:
    """A script's line may name another script, though not itself."""
    found, waiting = list[str](), [(command, frozenset[str]())]
    for _ in range(MOST_COMMANDS * 4):
        if not waiting:
            break
        line, inside = waiting.pop()
        line = re.sub(r"\{env:[^{}:]*(?::([^{}]*))?\}", lambda each: each[1] or "", line[:2000]).replace("{root}", ".")
        name, _, arguments = line.partition(" ")
        if name in scripts and name not in inside:
            lines = [with_arguments(each, arguments.split()) for each in strings(scripts, name)]
            waiting += [(each, inside | {name}) for each in reversed(lines)]
        elif not line.startswith("- "):  # With a dash before it, a command may fail.
            found.append(line)
    return found


def _task(name: str, settings: Table, commands: list[str]) -> Task:
    requirements = strings(settings, "dependencies") + strings(settings, "extra-dependencies")
    variables = table(settings, "env-vars")
    return Task(
        name,
        tuple(commands),
        requirements=tuple(shlex.quote(each) for each in requirements if "{" not in each),
        extras=tuple(strings(settings, "features")),
        groups=tuple(strings(settings, "dependency-groups")),
        installs_project=not (settings.get("skip-install") or settings.get("detached")),
        env={key: shlex.quote(each) for key, each in variables.items() if isinstance(each, str) and "{" not in each},
    )
