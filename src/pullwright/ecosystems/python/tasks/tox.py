"""Which of tox's environments a command asks for, and what each does."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.projects import relative, resolve
from pullwright.ecosystems.python.ci.words import Arguments, around_dashes, names, parse
from pullwright.ecosystems.python.recipe import is_package
from pullwright.ecosystems.python.tasks.task import Task, is_test_name
from pullwright.ecosystems.python.tasks.tox_settings import ROOT, Environment, Settings, expand_names, setting, words_of

MOST_TASKS = 6
_VALUES = names(
    "-e -f -m -c -x --conf --py --installpkg --override --workdir --root --result-json --colored --hashseed "
    "--discover --runner --skip-missing-interpreters --exit-and-dump-after --skip-env"
)
_RUNS = ("run", "r", "run-parallel", "p", "auto", "all", "true", "false")
_PYTHON = re.compile(r"(?:py(?:thon)?|(?=3))(?:3\.?(\d{1,2})|3)?")
_USUAL_MINOR = 12  # Which Python will run is not known yet. Few conditions tell recent ones apart.
_UNUSUAL = re.compile(r"(?i)main|master|latest|dev|head|tip|pre|next|nightly|upstream|min|low|old|pypy|py2|\dt\b")


def tasks(arguments: Sequence[str], variables: Mapping[str, str], files: Files) -> list[Task] | None:
    own, passed_on = around_dashes(arguments)
    given, settings = parse(own, _VALUES), Settings(files)
    if given.has("--version", "--notest", "-l", "-a", "--help") or any(each not in _RUNS for each in given.rest):
        return []
    if not (settings.base or settings.own) or given.values("-c", "--conf") not in ([], ["tox.ini"], ["pyproject.toml"]):
        return None
    wanted = _wanted(given, variables, settings)
    suites = list(filter(is_test_name, wanted))
    chosen = [name for name in wanted if name not in suites][:MOST_TASKS]
    if suites or not wanted:
        chosen.insert(0, _most_usual(settings, suites or _suites(settings)))
    return [_task(settings, name, passed_on, files) for name in chosen]


def _wanted(given: Arguments, variables: Mapping[str, str], settings: Settings) -> list[str]:
    """The environments that a command picks: by factor, else by label, else by name."""
    factors = {each for value in given.values("-f") for each in value.split("-")}
    if factors := {each for each in factors if "$" not in each and not _PYTHON.fullmatch(each)}:
        return [name for name in settings.listed if factors <= {*name.split("-")}]
    asked = ",".join(given.values("-e")) or variables.get("TOXENV") or variables.get("TOX_ENV") or ""
    if labels := given.values("-m"):
        asked = ",".join(name for name in settings.own if {*labels} & {*Environment(settings, name).lines("labels")})
    # A name that the shell works out is that of the job's Python.
    return [] if re.search("[$`]", asked) else expand_names(asked)


def _suites(settings: Settings) -> list[str]:
    listed = [name for name in settings.listed if is_test_name(name) or name not in settings.own]
    return listed or [name for name in settings.own if is_test_name(name)] or ["py"]


def _most_usual(settings: Settings, suites: list[str]) -> str:
    """We run one of a matrix. The released dependencies that most Pythons are tested with are likely to suit ours."""

    def beside_python(name: str) -> tuple[str, ...]:
        return tuple(each for each in name.split("-") if not _PYTHON.fullmatch(each))

    spread = Counter(map(beside_python, suites))

    def rank(name: str) -> tuple[bool, bool, int, int, int]:
        minors = [int(found[1]) for found in map(_PYTHON.fullmatch, name.split("-")) if found and found[1]]
        others, distance = beside_python(name), abs((minors or [_USUAL_MINOR])[0] - _USUAL_MINOR)
        return not _UNUSUAL.search(name), is_test_name(name), spread[others], -len(others), -distance

    best = sorted(suites, key=rank)[::-1][:MOST_TASKS]  # Of equals, the last is the newest.
    released = (name for name in best if "://" not in " ".join(Environment(settings, name).lines("deps")))
    return next(released, best[0])


def _task(settings: Settings, name: str, arguments: list[str], files: Files) -> Task:
    environment = Environment(settings, name, arguments)
    folder = resolve("", "".join(environment.lines("change_dir")[:1]).replace(ROOT, "."))
    cwd = folder if files.under(folder).paths else ""
    up = relative("", cwd).removeprefix("./")

    def quoted(word: str) -> str:
        return shlex.quote(word.replace(f"{ROOT}/", f"{up}/" if cwd else "").replace(ROOT, up))

    def absolute(value: str) -> str:
        root = f'"$PWD"/{up}' if cwd else '"$PWD"'
        return root.join(shlex.quote(part) if part else "" for part in value.split(ROOT))

    commands = [*environment.commands("commands_pre"), *environment.commands("commands")]
    requirements = [
        word.replace(f"{ROOT}/", "").replace(ROOT, ".")
        for line in environment.lines("deps")
        for word in (words_of(line) if line.startswith("-") else [line])
    ]
    unpackaged = str(setting(settings.core, "no_package")).lower() == "true" and not environment.flag("usedevelop")
    skips = environment.flag("skip_install") or environment.lines("package") == ["skip"] or unpackaged
    return Task(
        name,
        # With a dash before it, a command may fail.
        tuple(" ".join(map(quoted, each)) for each in commands if not each[0].startswith("-"))
        * (not environment.flag("ignore_outcome")),
        requirements=tuple(map(shlex.quote, filter(None, requirements))),
        extras=_names(environment.lines("extras")),
        groups=_names(environment.lines("dependency_groups")),
        installs_project=is_package(files) and not skips,
        locked=environment.lines("runner") == ["uv-venv-lock-runner"] and files.has("uv.lock"),
        env={key: absolute(value) for key, value in environment.variables().items() if value and "{" not in value},
        cwd=cwd,
    )


def _names(lines: list[str]) -> tuple[str, ...]:
    return tuple(" ".join(lines).replace(",", " ").split())
