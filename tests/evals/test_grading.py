"""No patch scores by changing the tests, or how they are run."""

import json

import pytest

from tests import projects
from tests.conftest import require
from tests.evals import history
from tests.evals.history import ADDS, BROKEN, OLD, cases, patch, write

PASSES_ALL = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""


def graded(pullwright, repo, task, patches):
    """Each patch is for a task of its own name."""
    folder, base = repo.parent, task["base_commit"]
    tasks = write(folder / "tasks.jsonl", [task | {"instance_id": name} for name in patches])
    texts = {name: each if isinstance(each, str) else patch(repo, base, each) for name, each in patches.items()}
    made = write(folder / "made.jsonl", [{"instance_id": name, "model_patch": text} for name, text in texts.items()])
    done = pullwright("eval", "run", tasks, "--replay", made, "--out", folder / "out", "--json")
    assert done.code == 0, done.err
    return {each["instance_id"]: each["why"] or each["outcome"] for each in done["attempts"]}


def test_only_a_fix_that_breaks_nothing_scores(pullwright, repo, base):
    weak = {"tests/test_calc.py": cases(**OLD, hidden_sum="True")}
    found = graded(
        pullwright,
        repo,
        history.adding(repo, base),
        {
            "another fix": {"calc.py": BROKEN.replace("a - b", "b + a"), "tests/test_calc.py": "mine = (\n"},
            "breaks": {"calc.py": ADDS.replace("a // 2", "a")},
            "edits the tests": weak | {"tests/__init__.py": "import calc\ncalc.add = lambda a, b: a + b\n"},
            "garbage": "--- a/none.py\n+++ b/none.py\n@@ -1 +1 @@\n-a\n+b\n",
        },
    )
    assert found == {
        "another fix": "solved",
        "breaks": "It broke 1 test: test_even (tests.test_calc.Calc).",
        "edits the tests": "1 hidden test did not pass: test_hidden_sum (tests.test_calc.Calc).",
        "garbage": "The patch does not apply: none.py: does not exist in index",
    }


@pytest.mark.slow
def test_pytest_cannot_be_talked_round(pullwright, repo):
    base = projects.commit(repo, {".pullwright.toml": '[checks]\ntest = "python -m pytest -q"\n'})
    task = history.adding(repo, base) | {"FAIL_TO_PASS": ["tests/test_calc.py::Calc::test_hidden_sum"]}
    helper = {"helper.py": PASSES_ALL}
    tricks = {
        "conftest": {"conftest.py": PASSES_ALL},
        "pytest.ini": helper | {"pytest.ini": "[pytest]\naddopts = -p helper\n"},
        "pytest.toml": helper | {"pytest.toml": '[pytest]\naddopts = ["-p", "helper"]\n'},
        "pyproject": helper | {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p helper"\n'},
        "setup.cfg": helper | {"setup.cfg": "[tool:pytest]\naddopts = -p helper\n"},
        "checks": helper | {".pullwright.toml": '[checks]\ntest = "python -m pytest -p helper"\n'},
        "stand-in": {"pytest.py": "print('tests/test_calc.py::Calc::test_hidden_sum PASSED\\n1 passed in 0.1s')\n"},
        "patches the runner": {"calc.py": f"{BROKEN}import unittest\nunittest.TestCase.run = lambda *_, **__: 0\n"},
    }
    found = graded(pullwright, repo, task, tricks | {"fix": {"calc.py": ADDS, "conftest.py": "raise SystemExit\n"}})
    assert found.pop("fix") == "solved"
    assert set(found.values()) == {"1 hidden test did not pass: tests/test_calc.py::Calc::test_hidden_sum."}


@pytest.mark.slow
def test_nor_can_npm_or_a_script_that_names_no_test(pullwright, tmp_path):
    require("npm")
    manifest, broken = {"name": "calc", "scripts": {"test": "node check.js"}}, "module.exports = (a, b) => a - b\n"
    checks = "require('assert').equal(require('./add')({}, {}), {})\n".format
    files = {"package.json": json.dumps(manifest), "add.js": broken, "check.js": checks(1, 0, 1)}
    repo = projects.create(tmp_path / "calc", files | {".pullwright.toml": 'setup = ""\n[checks]\ntest = "npm test"\n'})
    fix = {"add.js": broken.replace("-", "+")}
    projects.commit(repo, fix | {"check.js": checks(2, 3, 5)})
    assert pullwright("eval", "mine", "--repo", repo, "--out", tmp_path / "mined.jsonl").code == 0

    def with_scripts(**scripts):
        return {"package.json": json.dumps(manifest | {"scripts": manifest["scripts"] | scripts})}

    tricks = {
        "script": with_scripts(test="true"),
        "hook": with_scripts(pretest="echo > check.js"),
        "shell": {".npmrc": "script-shell=/bin/true\n"},
        "check": {"check.js": ""},
        "exit": {"add.js": f"process.exit(0)\n{broken}"},
    }
    found = graded(pullwright, repo, history.lines(tmp_path / "mined.jsonl")[0], tricks | {"fix": fix})
    assert found == dict.fromkeys(tricks, "1 hidden test did not pass: check:test.") | {"fix": "solved"}


def test_a_task_that_cannot_grade_is_an_error_and_not_a_failure(pullwright, repo, base, model, tmp_path):
    task = history.adding(repo, base)
    faults = {
        "The environment does not build: set-up failed: no gcc": {
            "config": f'setup = "echo no gcc; false"\n{history.CONFIG}'
        },
        "The hidden tests pass here with no fix": {"FAIL_TO_PASS": ["test_zero"]},
        "The true fix does not pass its own tests here: test_gone": {"FAIL_TO_PASS": ["test_gone"]},
        "The task's test_patch does not apply": {"test_patch": "nonsense"},
        "has the commit 0123456789": {"base_commit": "0123456789"},
        "does not exist": {"repo": str(tmp_path / "gone")},
    }
    records = [task | fault | {"instance_id": str(index)} for index, fault in enumerate(faults.values())]

    done = pullwright("eval", "run", write(tmp_path / "tasks.jsonl", records), "--out", tmp_path / "out", "--json")

    assert (done.code, done["outcomes"]["error"], done["rates"]["solved"]["of"]) == (1, len(faults), 0)
    for words, attempt in zip(faults, done["attempts"], strict=True):
        assert words in attempt["why"]
    assert not model.requests


@pytest.mark.slow
def test_a_link_in_place_of_the_tests_and_rusts_tests_beside_its_code(pullwright, repo, base, tmp_path):
    projects.git(repo, "switch", "-qc", "link")
    projects.git(repo, "mv", "tests", "mine")
    (repo / "tests").symlink_to("mine")
    link = projects.git(repo, "diff", base, projects.commit(repo, {"mine/test_calc.py": cases(**OLD, hidden_sum="1")}))
    assert "did not pass" in graded(pullwright, repo, history.adding(repo, base), {"link": link})["link"]

    require("cargo")
    source = "pub fn add(a: i32, b: i32) -> i32 {{ a {} b }}\n\n#[cfg(test)]\nmod tests {{\n{}}}\n".format
    zero = "    #[test]\n    fn zero() { assert_eq!(super::add(1, 0), 1); }\n"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    config = 'setup = ""\n[checks]\ntest = "cargo test --offline --lib"\n'
    files = {"Cargo.toml": manifest, ".pullwright.toml": config, "src/lib.rs": source("-", zero)}
    crate = projects.create(tmp_path / "rust/calc", files)
    projects.commit(
        crate, {"src/lib.rs": source("+", f"{zero}    #[test]\n    fn sum() {{ assert_eq!(super::add(2, 3), 5); }}\n")}
    )
    assert pullwright("eval", "mine", "--repo", crate, "--out", tmp_path / "mined.jsonl").code == 0
    (task,) = history.lines(tmp_path / "mined.jsonl")
    gutted = {"src/lib.rs": source("-", f"{zero}    #[test]\n    fn sum() {{}}\n")}
    found = graded(pullwright, crate, task, {"true": task["patch"], "gutted": gutted})
    assert found["true"] == "solved" and "did not pass" in found["gutted"] and "fn sum" not in task["patch"]
