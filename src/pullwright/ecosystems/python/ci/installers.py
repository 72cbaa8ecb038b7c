"""Commands that install. Whichever tool CI uses, all goes into `.venv`, and the project is installed editable."""

import re
import shlex
from collections.abc import Sequence

from pullwright.core.repository.files import Files, dig, strings, table
from pullwright.ecosystems.python.ci.words import Arguments, names, parse, plain
from pullwright.ecosystems.python.dependencies import normal

VENV = "$PWD/.venv"  # `prepare` corrects it for a step in another folder
AS_OF_THE_COMMIT = 'UV_EXCLUDE_NEWER="$(git log -1 --format=%cI)"'
MANAGERS = ("poetry", "pdm", "pipenv")
# Task runners and publishing tools are not installed: we run the tasks ourselves, and never publish.
_NEEDLESS = re.compile(r"(?:tox|nox|hatch)(?:-.*)?|poetry(?:-plugin.*)?|pdm|pipenv|pipx?|uv|codecov|coveralls|twine")
_PIP_KEPT = names(
    "-r --requirement -c --constraint --group --extra --all-extras --no-deps --no-build-isolation --no-binary "
    "--only-binary --pre --prerelease --override -U --upgrade -f --find-links -i --index-url --extra-index-url"
)
_PIP_VALUES = (_PIP_KEPT - names("--all-extras --no-deps --no-build-isolation --pre -U --upgrade")) | names(
    "-e --editable -p --python --upgrade-strategy --progress-bar --cache-dir --timeout --retries --resolution "
    "--use-feature --use-deprecated --trusted-host --root-user-action -C --config-settings --index-strategy "
    "--exclude-newer -t --target --prefix --link-mode -P --upgrade-package --uploaded-prior-to"
)
_UV_KEPT = names(
    "--extra --all-extras --no-extra --group --no-group --only-group --all-groups --no-default-groups --dev --no-dev "
    "--only-dev --package --all-packages"
)
UV_VALUES = names(
    "--extra --no-extra --group --no-group --only-group --package -p --python -w --with --with-editable --from "
    "--with-requirements --resolution --prerelease --index --default-index --index-url --extra-index-url --env-file "
    "--directory --project --exclude-newer -P --upgrade-package --reinstall-package --no-install-package --link-mode "
    "--python-preference --color --cache-dir --spec -c --constraints --index-strategy"
)
_MANAGER_VALUES = names("--with --without --only -E --extras -G --group -L --lockfile --python --categories -C")
_MANAGER_KEPT = {
    "poetry": names("--with --without --only -E --extras --all-extras --all-groups --no-root"),
    "pdm": names("-G --group --with --without -d --dev --prod --no-default --no-self -L --lockfile"),
    "pipenv": names("-d --dev --categories"),
}
_BUILT = re.compile(r"(?!\w+://).*(?:\.whl|\.tar\.gz|dist/\*)\)?(\[[\w,. -]*\])?")


def pip_install(words: Sequence[str], files: Files) -> str:
    """Empty if nothing is left to install."""
    given = parse(words, _PIP_VALUES)
    targets = [word for each in given.options if each[0] in ("-e", "--editable") for word in ("-e", each[1])]
    for word in given.rest:
        targets += _target(word, files)
    options = given.only(_PIP_KEPT)
    if given.has("--no-index"):  # It installs the wheel that an earlier step has built.
        targets, options = ["-e", "."], []
    elif not (targets or given.has("-r", "--requirement", "--group")):
        return ""
    return " ".join(["uv pip install", *options, *targets])


def _target(word: str, files: Files) -> list[str]:
    text = plain(word)
    folder = re.sub(r"\[.*", "", text).removeprefix("./").rstrip("/")
    if built := _BUILT.fullmatch(text):
        return ["-e", shlex.quote("." + (built[1] or ""))]
    is_path = text.startswith(".") or "/" in text
    if is_path and (not folder.strip("./") or files.has(f"{folder}/pyproject.toml", f"{folder}/setup.py")):
        return ["-e", word]
    name = re.match(r"[\w.-]*", text)
    return [] if name and _NEEDLESS.fullmatch(normal(name[0])) else [word]


def uv_sync(given: Arguments, files: Files) -> str:
    """Each call adds to the environment, so that the jobs which we join can share it."""
    frozen = ["--frozen"] * files.has("uv.lock")
    sync = f'UV_PROJECT_ENVIRONMENT="{VENV}" uv sync --python "{VENV}" --inexact'
    command = " ".join([sync, *frozen, *given.only(_UV_KEPT)])
    return command if frozen else f"{command} && rm -f uv.lock"


def is_uv_project(files: Files) -> bool:
    pyproject = files.toml("pyproject.toml")
    return bool("project" in pyproject or "dependency-groups" in pyproject or dig(pyproject, "tool", "uv", "workspace"))


def manager_install(tool: str, words: Sequence[str], files: Files) -> str:
    given = parse(words, _MANAGER_VALUES)
    lock = "Pipfile.lock" if tool == "pipenv" else f"{tool}.lock"
    verb = "install --no-interaction" if tool == "poetry" else "sync" if files.has(lock) else "install"
    command = " ".join([f'VIRTUAL_ENV="{VENV}"', tool, verb, *given.only(_MANAGER_KEPT[tool])])
    if tool == "pdm":  # Only its lock file needs PDM itself, whose own dependencies can break it.
        return f"{command} || {_like_pdm(given, files)}" if files.has(lock) else _like_pdm(given, files)
    return command if files.has(lock) else f"{command} && rm -f {lock}"


def _like_pdm(given: Arguments, files: Files) -> str:
    pyproject = files.toml("pyproject.toml")
    named = set(",".join(given.values("-G", "--group", "--with")).split(","))
    extras = [each for each in table(pyproject, "project", "optional-dependencies") if named & {each, ":all"}]
    groups, own_groups = table(pyproject, "dependency-groups"), table(pyproject, "tool", "pdm", "dev-dependencies")
    # It installs every development group unless some are named.
    wanted = set() if given.has("--prod") else named & {*groups, *own_groups} or {*groups, *own_groups}
    words = [word for each in groups if each in wanted for word in ("--group", each)]
    words += [line for each in own_groups if each in wanted for line in strings(own_groups, each) if line[0] != "-"]
    if dig(pyproject, "tool", "pdm", "distribution") is False or given.has("--no-self"):
        words += ["-r", "pyproject.toml", *(f"--extra={each}" for each in extras)]
    else:
        words += ["-e", f".[{','.join(extras)}]" if extras else "."]
    return shlex.join(["uv", "pip", "install", *words])
