"""Detected and translated commands, run with the real package managers and runners."""

import os
import subprocess

import pytest

from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.python import Python
from tests import projects
from tests.conftest import require
from tests.detection.trees import detect
from tests.ecosystems.test_python_hooks import PLAIN, Check

pytestmark = pytest.mark.slow


def python(root, core, app):
    return {
        **root,
        "libs/core/pyproject.toml": core,
        "libs/core/pw_core/__init__.py": "ANSWER = 42\n",
        "libs/core/tests/test_it.py": "def test_it():\n    import pw_core\n",
        "app/pyproject.toml": app,
        "app/pw_app/__init__.py": "",
        "app/tests/test_it.py": "import pw_core\ndef test_it():\n    assert pw_core.ANSWER == 42\n",
    }


PEP = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n[project]\nversion = "1"\n'
CORE = PEP + 'description = ""\nname = "pw-core"\n'
APP = PEP + 'description = ""\nname = "pw-app"\ndependencies = ["pw-core"]\n'
POETRY = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n[tool.poetry]\n'
UV = '[tool.uv]\nworkspace.members = ["app", "libs/*"]\nsources.pw-core.workspace = true\n'
TREES = {
    "pip": python({}, CORE, APP),
    "uv": python({"pyproject.toml": UV}, CORE, APP + '[dependency-groups]\ntest = ["pytest"]'),
    "uv-path": python({}, CORE, APP + '[tool.uv.sources]\npw-core.path = "../libs/core"'),
    "poetry": python(
        {},
        POETRY + 'name = "pw-core"\nversion = "1"',
        POETRY + 'name = "pw-app"\nversion = "1"\ndependencies = {python = "^3.11", pw-core = {path = "../libs/core"}}',
    ),
}


@pytest.mark.parametrize("tool", TREES)
def test_a_member_sees_a_change_to_its_dependency_without_a_second_set_up(tool, tmp_path):
    tree = TREES[tool]
    for path, text in tree.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    env = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    env |= {"PATH": f"{tmp_path}/.venv/bin:{env['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(command, cwd="."):
        # Poetry is installed under `~`.
        command = command.replace("~/", f"{tmp_path}/")
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path / cwd, env=env, timeout=300, check=False)
        return done.returncode

    found = detect(Files(frozenset(tree), {path: text.encode() for path, text in tree.items()}))
    assert run(found.setup) == 0
    assert {name: run(check.run, check.cwd) for name, check in found.checks.items()} == {"test-core": 0, "test-app": 0}
    source = tmp_path / next(path for path, text in tree.items() if "ANSWER = 42" in text)
    source.write_text(source.read_text().replace("42", "7"))
    assert run(found.checks["test-app"].run, "app") == 1


LIBRARY = {
    "pyproject.toml": CORE + 'requires-python = ">=3.9"\n[project.optional-dependencies]\ntest = ["pytest"]\n',
    "src/pw_core/__init__.py": "ANSWER = 42\n",
    "tests/test_it.py": "import pw_core\ndef test_it():\n    assert pw_core.ANSWER == 42\n",
    "tox.ini": "[testenv]\nextras = test\nsetenv = PYTHONPATH = lib\ncommands = pytest",
    "noxfile.py": "import nox\n@nox.session\ndef tests(session):\n session.install('.[test]')\n session.run('pytest')",
    "hatch.toml": "[envs.default]\nfeatures = ['test']\nscripts.test = 'pytest {args}'",
    "Pipfile": "[dev-packages]\npytest = '*'",
}
JOBS = {
    "pip": ["pip install --user .[test]", "coverage run -m pytest"],
    "uv": ["uv run --python 3.9 --extra test pytest"],
    "poetry": ["pipx install poetry", "poetry install --extras test", "poetry run pytest"],
    "pdm": ["pdm install -G test", "pdm run pytest"],
    "pipenv": ["pipenv install --dev", "pipenv run pytest"],
    "tox": ["tox"],
    "nox": ["nox -s tests"],
    "hatch": ["hatch run test"],
}


@pytest.mark.parametrize("tool", JOBS)
def test_a_translated_job_installs_into_venv_and_follows_the_source(tool, tmp_path):
    require("uv")
    root = projects.create(tmp_path / "root", LIBRARY)
    files = Files(frozenset(LIBRARY), {path: text.encode() for path, text in LIBRARY.items()})
    steps = Python().prepare([step for each in JOBS[tool] for step in Python().steps(each, files)], files)
    env = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    env |= {"UV_TOOL_DIR": f"{tmp_path}/tools", "UV_TOOL_BIN_DIR": f"{tmp_path}/bin", "PYTHONDONTWRITEBYTECODE": "1"}
    env["PATH"] = f"{root}/.venv/bin:{tmp_path}/bin:{env['PATH']}"

    def run(kind):
        command = " && ".join(f"{{ {each.command}; }}" for each in steps if each.kind == kind)
        return subprocess.run(["bash", "-c", command], cwd=root, env=env, timeout=300).returncode

    assert run("install") == 0
    assert (root / ".venv/bin/pytest").exists()
    assert run("test") == 0
    (root / "src/pw_core/__init__.py").write_text("ANSWER = 7\n")
    assert run("test") == 1


def with_packages(tmp_path, *packages):
    require("uv")
    check = Check(tmp_path)
    subprocess.run(["uv", "venv", "-q", check.root / ".venv"], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--python", check.root / ".venv", *packages], check=True)
    return check


def test_djangos_parallel_runner_reports_and_takes_a_selection(tmp_path):
    check = with_packages(tmp_path, "django", "tblib")
    files = {"settings.py": "", "test_a.py": PLAIN.format("self.fail()"), "test_b.py": PLAIN.format("pass")}
    command = "python -m django test --settings=settings --parallel 2 --failfast"
    report = check(command, files)
    assert report.failed == ("test_a::T::test_it",)
    assert report.passed == ("test_b::T::test_it",)
    assert report.complete
    assert check(command, files, Selection(tests=report.passed)).names == {"test_b::T::test_it"}


def test_tox_passes_the_hooks_into_an_environment_that_it_makes(tmp_path):
    check = with_packages(tmp_path, "tox")
    files = {"tox.ini": "[testenv]\nsetenv = PYTHONPATH = lib\ncommands = python -m unittest"}
    assert check("tox", files | {"test_a.py": PLAIN.format("pass")}).passed == ("test_a::T::test_it",)


@pytest.mark.parametrize(
    "command",
    [
        "coverage run -m pytest && coverage report --fail-under=100",
        "pytest -p pytest_cov.plugin --cov=. --cov-fail-under=100",
    ],
)
def test_coverage_leaves_the_hooks_out_and_has_no_threshold_for_a_selection(tmp_path, command):
    check = with_packages(tmp_path, "pytest-cov")
    files = {"test_a.py": "def test_a():\n    pass\ndef test_b():\n    pass\n"}
    check(command, files)
    assert check.done.returncode == 0
    assert check(command, files, Selection(tests=("test_a.py::test_a",))).passed == ("test_a.py::test_a",)
    assert check.done.returncode == 0
