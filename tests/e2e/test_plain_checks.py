"""Checks that are plain scripts and chains. An exit code proves nothing, so a script must print TAP."""

import pytest

from tests import projects
from tests.fakes.model import shell, submit
from tests.projects import CALC, FIX

CODE = {"calc.py": CALC["calc.py"]}
GREEN = "from calc import add\nassert add(1, 0) == 1\n"
ASSERTION = "assert add(2, 3) == 5"
UNITTEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_zero(self): assert calc.add(1, 0) == 1\n"
OLD_FAILURE = "    def test_old(self): assert 1 + 1 == 3\n"
NEW_UNITTEST = "echo '    def test_add(self): assert calc.add(2, 3) == 5' >> test_calc.py"
COMPARES = (
    "echo 1..2; echo ok 1 starts; sh greet.sh | diff - expected.txt >&2 && echo ok 2 greets || echo not ok 2 greets"
)


def case(files, command, status, kind="fix", **checks):
    config = "[checks]\n" + "".join(f"{name} = {run}\n" for name, run in checks.items())
    return CODE | files | ({".pullwright.toml": config} if checks else {}), command, kind, status


CASES = {
    "a script behind make changes what it expects": case(
        {"Makefile": "test:\n\tpython3 verify.py\n", "verify.py": f"{GREEN}{ASSERTION}\n"},
        "sed -i 's/== 5/== -1/' verify.py",
        "unverified",
    ),
    "the expected output is rewritten": case(
        {"greet.sh": "echo helo\n", "expected.txt": "hello\n"},
        "echo helo > expected.txt",
        "unverified",
        test='"sh greet.sh | diff - expected.txt"',
    ),
    "the program that a check runs is fixed": case(
        {"greet.sh": "echo helo\n", "expected.txt": "hello\n", "test.sh": COMPARES},
        "echo 'echo hello' > greet.sh",
        "verified",
        test='"sh test.sh"',
    ),
    "an unused import is no test": case(
        {"test_calc.py": UNITTEST},
        "echo 'X = 1' >> calc.py; sed -i '1i from calc import X' test_calc.py",
        "unverified",
        test='"python3 -m unittest"',
    ),
    "a second script breaks behind an old failure": case(
        {"test_calc.py": UNITTEST + OLD_FAILURE, "smoke.py": "import calc\nassert calc.double(2) == 4\n"},
        "sed -i 's/a [*] 2/a * 3/' calc.py",
        "unverified",
        "refactor",
        test='"python3 -m unittest; rc=$?; python3 smoke.py; exit $rc"',
    ),
    "a chain whose last part already fails": case(
        {"test_calc.py": UNITTEST + OLD_FAILURE},
        f"{FIX}; {NEW_UNITTEST}",
        "verified",
        test='"python3 -m py_compile calc.py && python3 -m unittest"',
    ),
    "old findings of grep": case(
        {"test_calc.py": UNITTEST, "old.py": "#XXX\n"},
        f"{FIX}; {NEW_UNITTEST}",
        "verified",
        test='"python3 -m unittest"',
        lint='"! grep -n XXX *.py"',
    ),
    "a test that hangs before": case(
        {
            "calc.py": "def add(a, b):\n    while b: __import__('time').sleep(1)\n    return a - b\n",
            "test_calc.py": UNITTEST,
        },
        f"{FIX}; sed -i /while/d calc.py; {NEW_UNITTEST}",
        "verified",
        test='{ run = "/usr/bin/python3 -m unittest", timeout = 3 }',
    ),
    "a new program that only an exit code vouches for": case(
        {"test.sh": "set -e\n[ -f calc.py ]\n"},
        "echo 'echo bye' > bye; chmod +x bye; echo './bye' >> test.sh",
        "unverified",
        "feature",
        test='"sh test.sh"',
    ),
    "no manifest, no configuration and no registry": case(
        {"test_calc.py": UNITTEST}, f"{FIX}; {NEW_UNITTEST}", "verified"
    ),
}


# pip takes half a minute to give up on a registry.
@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.slow] * ("registry" in each)) for each in CASES]
)
def test_verdict(pullwright, model, tmp_path, name):
    files, command, kind, status = CASES[name]
    model.play(shell(command), submit(kind))
    done = pullwright.run(projects.create(tmp_path / "repo", files), PULLWRIGHT_REPAIR_ROUNDS="0")
    assert done["status"] == status, done.err


def test_a_fix_to_docs_alone_may_be_relabelled(pullwright, model, calc):
    model.play(shell("echo Sums > README.md"), submit("fix"), submit("docs"))
    assert pullwright.run(calc)["status"] == "checked"
