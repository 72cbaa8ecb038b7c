"""Making runners say more, and run on past a failure."""

import re
import shlex

from pullwright.gates.reports.tally import pattern

_WORD = re.compile(r"""(?>(?:[^\s'"]|'[^']*+'|"[^"]*+")+)""")
_LAUNCHER = r"(?:\w+=\S* )*(?:(?:uv|poetry|pdm|pipenv) run |npx |yarn |(?:pnpm|yarn) exec |pnpm )?(?:\S*/)?"
# The runner, the flag to add, the flags that clash with it, and the flags that stop a run without a trace.
_RUNNERS = (
    (r"python[\d.]* -m unittest", "-v", ("-v", "--verbose", "-q", "--quiet"), ("-f", "-vf", "-fv", "--failfast")),
    (r"(?:python[\d.]* (?:\S*/)?)?manage\.py test", "--verbosity=2", ("-v", "--verbosity"), ("--failfast",)),
    (r"cargo (?:\+\S+ )?test", "--no-fail-fast", ("--no-fail-fast",), ()),
    (r"jest", "--verbose", ("--verbose", "--no-verbose"), ()),
    (r"vitest(?! (?:bench|list|init)\b)", "--reporter=verbose", ("--reporter",), ()),
    (r"mocha", "", (), ("-b", "--bail")),
    (r"go test", "", (), ("-failfast",)),
)
_FAIL_FAST = pattern(
    r"\b(?:mocha .{0,300}?(?<= )(?:-b|--bail)|(?:unittest|manage\.py test|go test) .{0,300}?(?<= )"
    r"(?:-[vbc]?f[vbc]?|--?failfast))\s"
)


def report_environment(junit_path: str) -> dict[str, str]:
    junit = shlex.quote(f"--junitxml={junit_path}")
    return {
        # Only the xunit1 family says which file a test is in.
        "PYTEST_ADDOPTS": f"{junit} -o junit_family=xunit1 --continue-on-collection-errors --maxfail=0",
        "GOFLAGS": "-v -count=1",
        "MOCHA_OPTIONS": "--no-bail",
        "RUFF_OUTPUT_FORMAT": "concise",
        "NO_COLOR": "1",
        "CI": "true",
    }


def verbose_command(command: str) -> str:
    """The command with the flag that makes its runner name every test. Any doubt leaves it as it is."""
    words = _WORD.findall(command)  # with their quotes, so that the shell still expands globs and no more
    line = " ".join(words)
    if re.search(r"[;&|<>()`$#\\\n]", command.strip()) or line.split() != command.split():
        return command
    for runner, flag, clashes, stoppers in _RUNNERS:
        if re.match(rf"{_LAUNCHER}{runner}(?: |$)", line):
            end = words.index("--") if "--" in words else len(words)
            # A flag that is followed by `true` or `false` would leave that word behind as a file name.
            own = [word for word in words[:end] if word not in stoppers or {"true", "false"} & {*words}]
            if flag and not any(word.strip("'\"").startswith(clashes) for word in own):
                own.append(flag)
            return command if own == words[:end] else " ".join(own + words[end:])
    return command


def echoes_fail_fast(output: str) -> bool:
    """unittest, mocha and go test do not say that they stopped early, but npm, make and tox show what they ran."""
    return bool(_FAIL_FAST.search(output))
