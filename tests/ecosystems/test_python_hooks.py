"""Real runners under the hooks, started by bash as a check is."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.python import Python
from pullwright.ecosystems.reports.report import merge

PYTEST = "python -m pytest -q"
MIXED = """
import pytest

def test_fails(): assert 0
def test_passes(): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert 0
@pytest.mark.parametrize("n", [1, 2])
def test_cases(n): assert n == 1
@pytest.fixture
def leaky():
    yield
    raise OSError
def test_teardown(leaky): pass
def test_parts(subtests):
    for n in (1, 2):
        with subtests.test(n=n): assert n == 1
"""
UNITS = """
import unittest

class Sums(unittest.TestCase):
    def test_a_fails(self): self.fail()
    def test_passes(self): pass
    @unittest.skip("no")
    def test_skipped(self): pass
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 1)

class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_never(self): pass
"""
PLAIN = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"


class Check:
    def __init__(self, folder):
        self.root, self.hooks, self.home = folder / "root", folder / "hooks", folder / "home"
        self.path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def __call__(self, command, files, selection=None, env=None):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        shutil.rmtree(self.hooks, ignore_errors=True)
        shutil.copytree(Python().hooks, self.hooks)
        (self.hooks / "reports").mkdir()
        if selection:
            (self.hooks / "selection").write_bytes(Python().selection(selection))
        env = {
            "PATH": f"{self.root}/.venv/bin:{self.path}",
            "HOME": str(self.home),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            **(env or {}),
        }
        given = f"root={shlex.quote(str(self.root))} hooks={shlex.quote(str(self.hooks))}"
        script = f'{given}; . "$hooks/before.sh"; ({command}); code=$?; . "$hooks/after.sh"; exit $code'
        self.done = subprocess.run(["bash", "-c", script], cwd=self.root, env=env, capture_output=True, text=True)
        print(self.done.stdout, self.done.stderr)
        reports = [Python().read_report(each.name, each.read_bytes()) for each in (self.hooks / "reports").iterdir()]
        return merge(reports) if reports else None


@pytest.fixture
def check(tmp_path):
    return Check(tmp_path)


@pytest.mark.parametrize("options", ["-x", "-x -p xdist -n 1"])
def test_pytest_reports_every_kind_of_result(check, options):
    report = check(f"{PYTEST} {options}", {"test_a.py": MIXED, "test_b.py": "import absent"})
    assert set(report.passed) == {"test_a.py::test_passes", "test_a.py::test_cases[1]"}
    assert set(report.failed) - {"test_a.py::test_parts"} == {
        f"test_a.py::test_{name}" for name in ("fails", "cases[2]", "teardown", "parts[n=2]")
    }
    assert set(report.skipped) == {"test_a.py::test_skipped", "test_a.py::test_expected"}
    assert report.broken == ("test_b.py",)
    assert report.complete
    assert check.done.returncode == 0


def test_a_conftest_that_does_not_load_is_broken(check):
    report = check(PYTEST, {"conftest.py": "import absent"})
    assert report.broken == ("conftest.py",)
    assert not report.complete


@pytest.mark.parametrize("ending", ["import os; os._exit(0)", "import pytest; pytest.exit('', returncode=0)"])
def test_a_run_that_ends_early_is_incomplete(check, ending):
    report = check(PYTEST, {"test_a.py": f"def test_a(): pass\ndef test_b(): {ending}"})
    assert report.passed == ("test_a.py::test_a",)
    assert not report.complete


def test_a_rewritten_file_of_the_same_size_and_second_is_compiled_again(check, tmp_path):
    check.hooks = tmp_path / "scratch/.pullwright/python"
    for value in "12":
        check("touch -d @1000 calc.py; python -c 'import calc; print(calc.N)'", {"calc.py": f"N = {value}"})
        assert check.done.stdout.strip() == value


@pytest.mark.parametrize("linter", ["ruff check --select F .", "python -m ruff check --select F .", "mypy a.py"])
def test_a_linter_does_not_stop_a_part_of_the_suite(check, linter):
    check(linter, {"a.py": "print(absent)"}, Selection(tests=("test_a.py::test_it",)))
    assert check.done.returncode == 0


def test_asking_for_help_is_no_run(check):
    assert check(f"{PYTEST} --help", {"test_a.py": ""}) is None


def test_unittest_reports_every_kind_of_result(check):
    report = check("python -m unittest --failfast", {"test_a.py": UNITS, "test_b.py": "import absent"})
    assert report.passed == ("test_a::Sums::test_passes",)
    assert report.failed == (
        "test_a::Sums::test_a_fails",
        "test_a::Sums::test_parts[n=2]",
        "test_a::Unready::setUpClass",
    )
    assert report.skipped == ("test_a::Sums::test_skipped",)
    assert report.broken == ("test_b",)
    assert check.done.returncode == 0
    assert "FAILED" in check.done.stderr
    assert report.complete


@pytest.mark.parametrize("runner", [PYTEST, "python -m unittest"])
def test_tests_see_nothing_of_ours(check, runner):
    test = "import os, sys\nSEEN = os.environ['PYTHONPATH']\n" + PLAIN.format(
        "assert SEEN == os.environ['PYTHONPATH'] == 'lib' and sys.customized and '/hooks/' not in str(sys.path)"
    )
    files = {"test_a.py": test, "lib/sitecustomize.py": "import sys; sys.customized = True"}
    assert check(runner, files, env={"PYTHONPATH": "lib"}).passed


def test_a_runner_that_a_test_starts_does_not_report(check):
    inner = "subprocess.run([sys.executable, '-m', 'unittest', 'inner']); unittest.main('inner', argv=[''], exit=False)"
    files = {"test_a.py": "import subprocess, sys\n" + PLAIN.format(inner), "inner.py": PLAIN.format("self.fail()")}
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", check.root / ".venv"], check=True)
    assert check("python -m unittest", files).names == {"test_a::T::test_it"}


@pytest.mark.parametrize("with_venv", [True, False])
def test_a_command_may_replace_pythonpath(check, with_venv):
    python = Path(sys.base_prefix, "bin", "python3")
    if with_venv:
        subprocess.run([python, "-m", "venv", "--without-pip", check.root / ".venv"], check=True)
    report = check(
        f"PYTHONPATH=src {'python' if with_venv else python} -m unittest", {"test_a.py": PLAIN.format("pass")}
    )
    assert report.passed == ("test_a::T::test_it",)
    assert not list(check.root.parent.rglob("*.pth"))


def test_a_launcher_that_filters_variables_passes_the_hooks_on(check):
    files = {
        "tox.py": "import subprocess, sys\ndef main(): subprocess.run([sys.executable, '-m', 'unittest'], env={})",
        "test_a.py": PLAIN.format("pass"),
    }
    assert check("python -c 'import tox; tox.main()'", files).passed == ("test_a::T::test_it",)


def test_pytest_collects_only_the_files_of_a_selection(check):
    selection = Selection(tests=("test_a.py::test_passes", "a/node.test.js::adds"))
    report = check(f"{PYTEST} -p xdist -n 2", {"test_a.py": MIXED, "test_b.py": "import absent"}, selection)
    assert report.names == {"test_a.py::test_passes"}
    assert not report.broken


def test_a_selection_does_not_stop_a_chain(check):
    files = {"a/test_a.py": PLAIN.format("pass"), "b/test_b.py": PLAIN.format("pass")}
    selection = Selection(files=("b/test_b.py",), whole_files=True)
    assert check(f"{PYTEST} a && pytest b", files, selection).names == {"b/test_b.py::T::test_it"}


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        (Selection(tests=("test_a::Sums::test_parts[n=2]",)), {"test_a::Sums::test_parts[n=2]"}),
        (Selection(tests=("test_a::Unready::setUpClass",)), {"test_a::Unready::setUpClass"}),
        (Selection(files=("test_b.py",), whole_files=True), {"test_b::T::test_it"}),
    ],
)
def test_unittest_runs_a_selection(check, selection, names):
    files = {"test_a.py": UNITS, "test_b.py": PLAIN.format("pass")}
    assert check("python -m unittest", files, selection).names == names
