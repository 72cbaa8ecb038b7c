"""A regression, and what a model says about it."""

from tests.fakes.model import call
from tests.projects import commit, git

FILLER = "".join(f"CONSTANT_{n} = {n}\n" for n in range(12))
GOOD = f"def add(a, b):\n    return a + b\n\n\n{FILLER}\n\ndef double(a):\n    return a * 2\n"
BAD = GOOD.replace("a + b", "a - b")
CONFIG = "[checks]\ntest = \"python -c 'import calc; assert calc.double(2) == 4'\"\n"
BASE = {"calc.py": GOOD, ".pullwright.toml": CONFIG}
FAILS = "python -c 'import calc; assert calc.add(2, 3) == 5'"


def claim(title="add() subtracts", line=2, severity="high", path="calc.py", **more):
    return {"severity": severity, "title": title, "path": path, "line": line, "scenario": "add(2, 3) is -1."} | more


def finish(*findings, **more):
    return call("finish_review", summary="It reworks add().", findings=list(findings), **more)


def regress(calc, files=None):
    git(calc, "switch", "-qc", "work")
    return commit(calc, {"calc.py": BAD} | (files or {}))
