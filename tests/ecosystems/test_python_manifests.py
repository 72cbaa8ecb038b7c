import shlex

import pytest

from tests.detection.trees import PACKAGE, PYTEST, checks, setup

POETRY = '[tool.poetry]\nname = "calc"\n'


@pytest.mark.parametrize(
    ("tree", "ending"),
    [
        ({}, "fi && $pip install pytest"),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 100"}, "fi && $pip install pytest"),
        ({"pyproject.toml": PACKAGE + "optional-dependencies = {dev = [], tests = []}"}, "-e '.[tests]' pytest"),
        ({"pyproject.toml": PACKAGE + "optional-dependencies = {dev = [], docs = []}"}, "-e '.[dev]' pytest"),
        ({"pyproject.toml": PACKAGE + "[dependency-groups]\ntest = []"}, "-e . --group test pytest"),
        ({"pyproject.toml": '[project]\nname = "app"\ndependencies = ["a>1"]'}, "|| $pip install 'a>1' pytest)"),
        ({"setup.py": "E = {'testing': ['a']}\nsetup(extras_require=E)"}, "-e '.[testing]' pytest"),
        ({"setup.py": "setup(cmdclass={'test': T}, tests_require=['mock'])"}, "-e . mock pytest"),
        ({"setup.cfg": "[options.extras_require]\ntest = a", "setup.py": ""}, "-e '.[test]' pytest"),
        ({"requirements.txt": "", "requirements/test.txt": ""}, "-r requirements/test.txt && $pip install pytest"),
        ({"tox.ini": "[testenv]\ndeps =\n a>=1 # why\n py27: b\n {[x]deps}\n --pre"}, "install 'a>=1' pytest"),
        ({"Pipfile": '[packages]\na = "*"\nb = {version = "==1"}'}, "install a b==1 pytest"),
        ({"pytest.ini": "[pytest]\naddopts = --cov=calc"}, "install pytest pytest-cov"),
        ({"pyproject.toml": POETRY, "poetry.lock": ""}, "poetry install --no-interaction && $pip install pytest"),
        ({"pyproject.toml": POETRY + 'dev-dependencies = {pytest = "^8"}'}, "&& rm -f poetry.lock"),
    ],
)
def test_python_setup(tree, ending):
    assert setup({"calc.py": "", **tree}).removesuffix(" || rm -rf .venv").endswith(ending)
    (test,) = checks({"calc.py": "", **tree}).values()
    assert test == PYTEST or "then python3 -m pytest; else python3 -m unittest" in test


def test_uv_lock_is_followed_and_left_alone():
    tree = {"pyproject.toml": PACKAGE + '[dependency-groups]\ndev = ["pytest"]', "uv.lock": "", "calc.py": ""}
    assert "uv sync --frozen --inexact --group dev; else python3 -m venv .venv" in setup(tree)


def test_pip_never_resolves_workspace_members():
    tree = {"pyproject.toml": PACKAGE + '[tool.uv.workspace]\nmembers = ["a"]', "uv.lock": "", "calc.py": ""}
    assert "--all-packages" in setup(tree) and "-e ." not in setup(tree)


def test_requirements_stay_single_words():
    requirement = "a; os_name != '$(touch x)'"
    assert shlex.split(setup({"tox.ini": f"[testenv]\ndeps = {requirement}", "a.py": ""}))[-2] == requirement


@pytest.mark.parametrize(
    ("tree", "pattern"),
    [
        ({"tests.py": ""}, "tests.py"),
        ({"test.py": "import unittest"}, "test.py"),
        ({"app/tests.py": "", "test_a.py": ""}, "tests.py"),
        ({"tests/testAdd.py": ""}, "test*.py"),
        ({"tests/add.py": ""}, "tests/*.py"),
    ],
)
def test_unittest_suites_are_found(tree, pattern):
    assert f"then python3 -m pytest -o 'python_files=test_*.py *_test.py {pattern}';" in checks(tree)["test"]


def test_a_scratch_script_is_no_suite():
    assert checks({"test.py": "input()", "test_a.py": "", "setup.py": ""}) == {"test": PYTEST}


def test_django():
    assert checks({"manage.py": "import django", "requirements.txt": "Django"}) == {"test": "python manage.py test"}
    assert checks({"manage.py": "import django", "requirements.txt": "pytest_django"}) == {"test": PYTEST}


def test_linters_need_settings_and_an_install():
    configured = "[tool.ruff]\n[tool.mypy]\nstrict = true\n"
    declared = '[dependency-groups]\ndev = [{include-group = "lint"}]\nlint = ["ruff", "mypy>=1"]\n'

    def found(text: str) -> dict[str, str]:
        return checks({"pyproject.toml": PACKAGE + text, "src/calc/__init__.py": ""})

    assert found(configured + declared) == {"test": PYTEST, "lint": "ruff check --no-fix .", "types": "mypy src"}
    assert found(configured) == found(declared) == found(configured + declared + "test = []") == {"test": PYTEST}


def test_flake8_through_an_included_file():
    tree = {
        "requirements-dev.txt": "-r requirements/lint.txt",
        "requirements/lint.txt": "-r ../requirements-dev.txt\nflake8==7.0 \\\n --hash=sha256:0",
        ".flake8": "[flake8]\nextend-exclude = build, old",
        "a.py": "",
    }
    assert checks(tree)["lint"] == "flake8 --extend-exclude .venv,build,old"


@pytest.mark.parametrize(("listed", "installed"), [("pytest==8.0", True), ("-e .[cli]", True), ("a==1.0", False)])
def test_requirements_txt_is_an_export_unless_it_is_for_development(listed, installed):
    tree = {"pyproject.toml": PACKAGE + 'dependencies = ["a"]', "requirements.txt": listed, "test_a.py": ""}
    assert ("-r requirements.txt" in setup(tree)) == installed


def test_a_group_of_any_name_may_hold_the_runner():
    tree = {"pyproject.toml": PACKAGE + '[dependency-groups]\ndocs = ["mkdocs"]\nci = ["pytest"]', "test_a.py": ""}
    assert setup(tree).endswith("-e . --group ci pytest")


@pytest.mark.parametrize(
    ("tree", "command"),
    [
        ({"runtests.py": "import django"}, "python runtests.py"),
        ({"tests/settings.py": ""}, "python -m django test --settings=tests.settings"),
        ({"runtests.py": "import django", "tests/conftest.py": ""}, PYTEST),
    ],
)
def test_a_library_for_django_is_tested_with_its_settings(tree, command):
    library = {"pyproject.toml": PACKAGE + 'dependencies = ["Django"]', "tests/test_a.py": ""}
    assert checks(library | tree) == {"test": command}
