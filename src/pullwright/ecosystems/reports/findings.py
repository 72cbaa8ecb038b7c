"""What linters, type checkers, compilers and formatters print. It is untrusted: every pattern runs in linear time."""

import functools
import re
from collections.abc import Iterator

from pullwright.ecosystems.reports.report import Finding, relative

pattern = functools.partial(re.compile, flags=re.MULTILINE)

# The tool crashed or gave up, so what it did not mention may still be wrong.
_GAVE_UP = pattern(
    r"^(?: *+Traceback \(most recent call last\)|panic: |thread '.* panicked at |Oops! Something went wrong"
    r"|ruff failed|error: (?:Failed to|cannot (?:format|parse))|\[error\] |error TS\d|compilation terminated"
    r"|Node\.js v\d|level=error )|\(errors prevented further checking\)|: error: INTERNAL ERROR"
)
_PATH = r"(?P<path>[^\s:|\"'][^:|\"'\n]{0,400}?)"
_LOCATED = (
    pattern(rf"^(?:vet: )?{_PATH}(?::cell \d++)?(?>(?::\d++)+)(?:: | - (?=error|warning))(?P<message>.+)"),
    pattern(rf"^(?=[^\s:]+\.[A-Za-z]\w*+:){_PATH}:\d++:(?![\d ])(?P<message>.+)"),  # grep -n
    pattern(rf"^{_PATH}\(\d++,\d++\): (?P<message>.+)"),  # tsc
    pattern(rf"^(?P<message>\S.*+)\n *+--> {_PATH}(?::cell \d++)?:\d++:\d++$"),  # rustc, and ruff's full format
)
_STYLISH = pattern(r"^(\S.{0,400}+)\n((?>(?: ++\d++:\d++ ++(?:error|warning) .*\n)+))")
_UNFORMATTED = pattern(
    r"^(?:[Ww]ould reformat:? (.+)"  # black, ruff format
    r"|\[warn\] (?!Code style issues|Ignored unknown option)(.+)"  # prettier
    r"|.{0,12}?Diff in (.+?)(?::\d++| at line \d++):"  # rustfmt, whose colour reset can come first
    r"|ERROR: (.+) Imports are incorrectly sorted.*"  # isort
    r"|(?![\w-]++\.[\w.-]++/)([\w./-]+\.go))$"  # gofmt -l, but not a package that `go vet -v` lists
)
_TOTAL = pattern(
    r"^(?:Found (?:\d++ errors? \(\d++ fixed, )?|✖ |\[warn\] Code style issues found in )(\d{1,9}) "
    r"(?:error|remaining|problem|file)|^(\d{1,9}) (?:files? would be reformatted|issues?:)"
)
_RUST_TOTAL = pattern(r"^error: .{0,200}? due to (\d{1,9}) previous error")
_POSITION = re.compile(r"\b((?:lines?|column|col)) \d++(?:[-:]\d++)?|(\.[A-Za-z]{1,5})(?>(?::\d++)+)", re.IGNORECASE)


def parse_findings(output: str) -> list[Finding]:
    """Every complaint, repeats kept. An empty list means that the output cannot be compared."""
    output = output.replace("\r\n", "\n") + "\n"
    if _GAVE_UP.search(output):
        return []
    findings = [Finding(path=relative(path), message=_steady(message)) for path, message in _complaints(output)]
    stated = sum(int(first or second) for first, second in _TOTAL.findall(output))
    # Cargo shows an error once, but counts it for each target that it breaks.
    stated += max(map(int, _RUST_TOTAL.findall(output)), default=0)
    return findings if len(findings) >= stated else []


def _complaints(output: str) -> Iterator[tuple[str, str]]:
    for located in _LOCATED:
        for found in located.finditer(output):
            path, message = found["path"], found["message"]
            is_file = re.search(r"\.[A-Za-z]\w*+$", path) or re.fullmatch(r"[A-Za-z./][\w./-]*+", path)
            if is_file and not message.lstrip().startswith(("note:", "help:")):
                yield path, message
    for path, rows in _STYLISH.findall(output):
        yield from ((path, row.split(maxsplit=1)[1]) for row in rows[:-1].split("\n"))
    yield from (("".join(paths), "would be reformatted") for paths in _UNFORMATTED.findall(output))


def _steady(message: str) -> str:
    """Drop what changes when code only moves, and ruff's mark for a fixable finding."""
    return " ".join(_POSITION.sub(r"\1\2", message).replace(" [*] ", " ").split())
