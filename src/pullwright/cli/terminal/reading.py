"""Reads the files that a command is given, and standard input."""

import io
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from pullwright.core.errors import UsageError
from pullwright.core.text.documents import LARGEST_DOCUMENT, check_encoding, document, lenient_prose
from pullwright.core.text.plain import visible

_CURLY = re.compile("[\u201c\u201e\u2018].*[\u201c\u201d\u2019]")
_FOR_A_SHELL = re.compile(r"\$\{\w+[^}]*\}.*|\$\(.+\)|\$[A-Z]+_[A-Z_]+|\$HOME/.*")


def read_bytes(path: Path, what: str) -> bytes:
    """Up to one byte past the limit, since it may be a pipe that never ends."""
    try:
        with path.open("rb") as file:
            return file.read(LARGEST_DOCUMENT + 1)
    except OSError as error:
        raise UsageError(f"{what} {path} cannot be read: {error.strerror}. Check the path.") from None


def warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)


def read_text(path: Path, what: str) -> str:
    return lenient_prose(read_bytes(path, what), f"{what} {path}", warn)


def read_task(given: str) -> str:
    if given != "-":
        return given
    return lenient_prose(sys.stdin.buffer.read(LARGEST_DOCUMENT + 1), "The task on standard input", warn)


def read_config(path: Path | None) -> str | None:
    """The text of a `--config` file, once it is known to be valid."""
    if not path:
        return None
    from pullwright.repo.profile.written import parse_repo_config  # It loads every language.

    parse_repo_config(data := read_bytes(path, "The --config file"), str(path))
    return document(data, str(path))


def read_env_file(path: Path, ours: Collection[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only the values of `ours` are checked, since other programs may share the file."""
    data, values = read_bytes(path, "The settings file"), dict[str, str]()
    for binding in parse_stream(io.StringIO(visible(document(data, str(path))))):
        written, name, value = binding.original.string, binding.key or "", binding.value or ""
        line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
        where = f"{path}, line {line}"
        if binding.error or (binding.value is None and name.partition(":")[0] in ours and ":" in name):
            raise UsageError(f"{where}: write it as NAME=value, and close any quote.")
        literal = re.search(r"=\s*'", written)
        if not literal and (other := re.fullmatch(r"\$\{(\w+)\}", value)):  # Unset, it must not empty an allow-list.
            value = values.get(other[1]) or environ.get(other[1]) or value
        if name in ours:
            if "\ufffd" in value:
                check_encoding(data, str(path))
            if _CURLY.fullmatch(value):
                raise UsageError(f'{where}: {name}: it holds curly quotes. Write them as plain ones (").')
            if _FOR_A_SHELL.fullmatch(value) and not literal:
                warn(
                    f"{where}: {name}: `$` is not expanded, since no shell reads this file or the variable is not set. "
                    "Write the value itself, or put it in single quotes if it is meant so."
                )
        elif (meant := name.removeprefix("$env:")) in ours:
            raise UsageError(f"{where}: write it as {meant}=value.")
        if name and value:
            values[name] = value
    return values
