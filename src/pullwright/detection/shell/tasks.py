"""The shell script behind a task of just, Task or mise. The sandbox seldom has these, so we run what they would."""

import re
import shlex
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files, dig, items, strings, table
from pullwright.detection.shell.words import UNKNOWN

RUNNERS = ("just", "task", "mise")
_JUSTFILES = ("justfile", "Justfile", ".justfile")
_TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml")
_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml")
TASK_FILES = "|".join(map(re.escape, (*_JUSTFILES, *_TASKFILES)))
_TEXT = r"""(?:"([^"\n]*+)"|'([^'\n]*+)')"""


def script_of(words: Sequence[str], files: Files) -> str:
    """Empty unless the command starts a task that we can read. The tasks that it needs are called as commands."""
    program, *arguments = (word for word in words if not word.startswith("--"))
    if program == "just":
        return _just(files.text(files.first(_JUSTFILES)), arguments)
    if program == "task":
        written = files.yaml(files.first(_TASKFILES))
        return "\n".join(_task(written, name) for name in arguments[:5] or ["default"])
    if program == "mise" and arguments:
        task = dig(files.toml(files.first(_MISE_FILES)), "tasks", arguments[-1])
        needed = [f"mise run {shlex.quote(name)}" for name in strings(task, "depends")]
        return "\n".join([*needed, *_in_folder(dig(task, "dir")), *(strings(task, "run") or strings(task))])
    return ""


def _just(text: str, arguments: list[str]) -> str:
    name = re.escape(arguments[0][:100]) if arguments else r"\w[\w-]*+"
    if not (found := re.search(rf"(?m)^@?{name}((?: [^:\n]*+)?):(?!=)(.*+)((?>(?:\n++[ \t].*+)*))", text)):
        return ""
    values = {key: a or b for key, a, b in re.findall(rf"(?m)^(?:export )?([\w-]++) *+:= *+{_TEXT} *$", text)}
    for at, (many, key, a, b) in enumerate(re.findall(rf"([*+]?)\$?([\w-]++)(?:={_TEXT})?", found[1])[:20], 1):
        values[key] = " ".join(arguments[at : None if many else at + 1]) or a or b
    body = _filled(found[3], values)
    needed = [f"just {each}" for each in re.findall(r"[\w-]+", re.split(r"[(#]", found[2])[0])]
    lines = [body] if body.lstrip().startswith("#!") else body.replace("\\\n", " ").splitlines()
    return "\n".join([*needed, *(f"(\n{line.lstrip().lstrip('@-')}\n)" for line in lines)])


def _task(written: object, name: str) -> str:
    task = dig(written, "tasks", name)
    given = table(written, "vars") | table(task, "vars") | {"CLI_ARGS": ""}
    values = {f".{key}": value for key, value in given.items() if isinstance(value, str)}
    lines = [f"task {shlex.quote(each)}" for each in strings(task, "deps")] + _in_folder(dig(task, "dir"))
    for each in (items(task, "cmds") or items(task) or [task])[:50]:
        other, command = dig(each, "task"), dig(each, "cmd") or each
        lines += [f"task {shlex.quote(other)}"] if isinstance(other, str) else []
        lines += [f"(\n{_filled(command, values)}\n)"] if isinstance(command, str) else []
    return "(\n{}\n)".format("\n".join(lines)) if lines else ""


def _in_folder(folder: object) -> list[str]:
    return [f"cd {shlex.quote(_filled(folder, {}))}"] if isinstance(folder, str) else []


def _filled(text: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{\{([^{}]*+)\}\}", lambda found: values.get(found[1].strip(), UNKNOWN)[:500], text[:20_000])
