"""A small project's history, with one commit of each kind."""

import json

from tests import projects

CONFIG = '[checks]\ntest = "python -m unittest discover -s tests -t ."\n'
BROKEN = "def add(a, b):\n    return a - b\n\n\n" + "".join(f"CONSTANT_{n} = {n}\n" for n in range(9))
BROKEN += "\n\ndef half(a):\n    return a // 2\n"
ADDS = BROKEN.replace("return a - b", "return sum([a, b], start=0)")
HALVES = ADDS.replace("a // 2", "a / 2.0")


def cases(**checks):
    body = "".join(f"    def test_{name}(self):\n        assert {check}\n\n" for name, check in checks.items())
    return f"import unittest\n\nfrom calc import *\n\n\nclass Calc(unittest.TestCase):\n{body}"


OLD = {"zero": "add(1, 0) == 1", "even": "half(4) == 2"}
START = {"calc.py": BROKEN, "tests/__init__.py": "", "tests/test_calc.py": cases(**OLD), ".pullwright.toml": CONFIG}
FIX_ADD = {"calc.py": ADDS, "tests/test_calc.py": cases(**OLD, hidden_sum="add(20, 3) == 23"), "NEWS.md": "Mended.\n"}
FIX_HALF = {"calc.py": HALVES, "tests/test_half.py": cases(hidden_odd="half(5) == 2.5")}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def patch(repo, base, files):
    """The patch that writes these files on `base`. The repository's branches stay as they are."""
    branch = projects.git(repo, "branch", "--show-current")
    projects.git(repo, "switch", "-q", "--detach", base)
    made = projects.git(repo, "diff", base, projects.commit(repo, files))
    projects.git(repo, "switch", "-q", branch)
    return made + "\n"


def task(repo, name, base, fix, tests, mends, keeps=(), text="add() subtracts"):
    return {
        "instance_id": name,
        "repo": str(repo),
        "base_commit": base,
        "problem_statement": text,
        "patch": patch(repo, base, fix),
        "test_patch": patch(repo, base, tests),
        "FAIL_TO_PASS": json.dumps(mends),
        "PASS_TO_PASS": json.dumps(list(keeps)),
    }


def adding(repo, base, name="add", **more):
    """Its tests are named as SWE-bench names Django's."""
    mends, keeps = ["test_hidden_sum (tests.test_calc.Calc)"], ["test_even (tests.test_calc.Calc)"]
    tests = {"tests/test_calc.py": FIX_ADD["tests/test_calc.py"]}
    return task(repo, name, base, {"calc.py": ADDS, "NEWS.md": "Mended.\n"}, tests, mends, keeps, **more)
