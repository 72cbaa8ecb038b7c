import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullwright.core.files import Files
from pullwright.detection.manifests import detect
from pullwright.detection.reading import worth_reading
from pullwright.ecosystems import is_dependency_file

PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "calc"\n'
POETRY = '[tool.poetry]\nname = "calc"\n'
PYTEST = "python -m pytest"


def view(tree: dict[str, str]) -> Files:
    return Files(frozenset(tree), {path: text.encode() for path, text in tree.items() if worth_reading(path)})


def setup(tree: dict[str, str]) -> str:
    return detect(view(tree)).setup or ""


def checks(tree: dict[str, str]) -> dict[str, str]:
    return {name: check.run for name, check in detect(view(tree)).checks.items()}


def node(scripts: dict[str, str], **rest: object) -> dict[str, str]:
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"ava": "*"}, **rest})}


@pytest.mark.parametrize("tree", [{}, {"README.md": ""}, {"docs/conf.py": ""}, {"requirements.txt": "mkdocs"}])
def test_nothing_to_run(tree):
    assert (detect(view(tree)).setup, checks(tree)) == (None, {})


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
    assert "then uv sync --frozen --inexact --group dev; else python3 -m venv .venv" in setup(tree)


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


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": 'echo "Error: no test specified" && exit 1'}, {}),
        ({"test": "node --test"}, {"test": "npm test"}),
        ({"test": "./run"}, {"test": "npm test"}),
        ({"test": "eslint ."}, {"lint": "npm test"}),
        ({"test": "xo && ava && tsd"}, {"lint": "xo", "test": "ava", "types": "tsd"}),
        ({"test": "xo --fix && tape t/*.js"}, {"test": "sh -c 'tape t/*.js'"}),
        (
            {"test": "npm run lint && npm run unit", "lint": "./style", "unit": "tsc && node out"},
            {"lint": "npm run lint", "test": "npm run unit"},
        ),
        (
            {"pretest": "npm run test:lint", "test:lint": "xo", "test": "mocha", "posttest": "aud --production"},
            {"lint": "npm run test:lint", "test": "mocha"},
        ),
        ({"test": "jest && mocha"}, {"test": "jest", "test-2": "mocha"}),
        ({"test": "xo && tsc && ava"}, {"test": "npm test"}),
        ({"pretest": "npm run build", "build": "tsc", "test": "ava"}, {"test": "npm test"}),
        ({"test": "cd web && jest"}, {"test": "npm test"}),
        ({"test": "xo && ava || true"}, {"test": "npm test"}),
        ({"test": "xo && ava $npm_package_name"}, {"test": "npm test"}),
        ({"test": "npm test"}, {"test": "npm test"}),
        ({"lint": "eslint .", "typecheck": "tsc"}, {"lint": "npm run lint", "types": "npm run typecheck"}),
        ({"lint": "npm run style", "style": "prettier --write .", "types": "tsc --declaration"}, {}),
    ],
)
def test_node_checks(scripts, expected):
    assert checks(node(scripts)) == expected


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (node({}), "npm install --no-package-lock"),
        (node({}) | {"package-lock.json": ""}, "npm install --no-save"),
        (node({}) | {"yarn.lock": ""}, "$(command -v yarn || echo npx --yes yarn@1) install --frozen-lockfile"),
        (node({}, packageManager="pnpm@9.1.0+sha512.0; id"), "npx --yes pnpm@9.1.0) install --no-lockfile"),
        (node({}, packageManager="yarn@4.5.0") | {"yarn.lock": ""}, "cli-dist@4.5.0 yarn install --immutable"),
    ],
)
def test_node_setup(tree, expected):
    assert expected in setup(tree)


@pytest.mark.parametrize("script", ["pnpm run /^test:/", "run-s test:*", "npm-run-all -p test:cover 'test:lint'"])
def test_scripts_that_one_command_runs_are_split(script):
    scripts = {"test": script, "test:cover": "c8 npm run unit", "unit": "uvu", "test:lint": "eslint ."}
    assert checks(node(scripts)) == {"test": "npm run test:cover", "lint": "npm run test:lint"}
    assert checks(node(scripts | {"test:cover": "./prepare && ./go"})) == {"test": "npm test"}


def test_node_without_dependencies():
    tree = node({"test": "node --test", "lint": "eslint ."}, devDependencies={})
    assert (setup(tree), checks(tree)) == ("", {"test": "npm test"})


def test_go_and_rust_in_one_root():
    tree = {"go.mod": "", "Cargo.toml": "[workspace]", "Cargo.lock": "", "tools/gen.py": "", "requirements.txt": "a"}
    assert setup(tree) == "go mod download && cargo fetch --locked"
    assert checks(tree) == {
        "test": "go test ./...",
        "lint": "go vet ./...",
        "test-rust": "cargo test --no-fail-fast --workspace",
    }


def test_python_and_node_in_one_root():
    tree = {"pyproject.toml": PACKAGE, "test_a.py": "", **node({"test": "ava"})}
    assert checks(tree) == {"test": PYTEST, "test-node": "npm test"}


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ({"Makefile": "check: a\n\t./t\nlint:\n\t./l"}, {"test": "make check", "lint": "make lint"}),
        ({"Makefile": "test := 1\n# test:\nlint:\n\tflake8"}, {}),
        ({"Makefile": "test:\n\t./t", "test/a.c": ""}, {"test": "make --always-make test"}),
        ({"Makefile": ".PHONY: test\ntest:\n\t./t", "test/a.py": ""}, {"test": "make test"}),
        ({"Makefile": "test:\n\t./t", "pyproject.toml": PACKAGE, "a.py": ""}, {"test": PYTEST}),
    ],
)
def test_makefile(tree, expected):
    assert checks(tree) == expected


def test_a_makefile_gets_an_environment_only_for_pytest():
    assert setup({"Makefile": "test:\n\tpython3 -m unittest\nclean:\n\trm -r .pytest_cache", "a.py": ""}) == ""
    assert "install pytest" in setup({"Makefile": "test:\n\tpytest", "a.py": ""})


def test_dependency_files():
    assert all(map(is_dependency_file, ["a/uv.lock", "requirements/ci.txt", "dev-requirements.in", "a/b/.nvmrc"]))
    assert not any(map(is_dependency_file, ["my_setup.py", "docs/requirements.md", "package.json.bak", "notes.txt"]))


@pytest.mark.parametrize("text", ["\0", "[" * 5000, "[1, 2]", "a = " + "9" * 5000, "a: !!bool x", "a: 2001-99-99"])
def test_broken_files_read_as_empty(text):
    names = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "package.json", "Cargo.toml", "Makefile"]
    files = view(dict.fromkeys(names, text))
    assert files.json("package.json") == files.yaml("package.json") == files.toml("Cargo.toml") == {}
    assert detect(files).checks


KEYS = st.sampled_from(["scripts", "test", "pretest", "lint", "types", "packageManager", "dependencies"])
WORDS = st.lists(st.sampled_from(["xo", "ava", "&&", "npm run lint", "npm test", "'", "\0", "\ud800", ""]))
VALUES = st.recursive(st.none() | WORDS.map(" ".join), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


@settings(max_examples=50, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES))
def test_any_scripts_give_plain_commands(scripts):
    for command in checks(node(scripts)).values():
        assert command.isprintable() and "&&" not in command
