"""What holds across ecosystems. Each has tests of its own for its manifests."""

import json

import pytest

from pullwright.detection.manifests import projects_of
from pullwright.detection.reading import to_read, worth_reading
from pullwright.ecosystems import is_dependency_file
from pullwright.gates.checks.commands import runs_tests
from tests.detection.trees import PACKAGE, PYTEST, checks, commands, detect, found, running, setup, view

OWN = 'PATH="$PWD/.venv/bin:$PATH" '


def package(name="root", needs=(), scripts=None, **rest):
    scripts = {"test": "node --test"} if scripts is None else scripts
    return json.dumps({"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*"), **rest})


MEMBERS = {
    "packages/core/package.json": package("@x/core"),
    "packages/api/package.json": package("@x/api", ["@x/core"]),
    "packages/app/package.json": package("@x/app", ["@x/api"]),
}
NPM = {"package.json": package(scripts={}, workspaces=["packages/*"]), **MEMBERS}
ALL = {"test-core", "test-api", "test-app"}


def node(scripts: dict[str, str], **rest: object) -> dict[str, str]:
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"ava": "*"}, **rest})}


@pytest.mark.parametrize("tree", [{}, {"README.md": ""}, {"docs/conf.py": ""}, {"requirements.txt": "mkdocs"}])
def test_nothing_to_run(tree):
    assert (detect(view(tree)).setup, checks(tree)) == (None, {})


def test_python_and_node_in_one_root():
    tree = {"pyproject.toml": PACKAGE, "test_a.py": "", **node({"test": "ava"})}
    assert checks(tree) == {"test": PYTEST, "test-node": "npm test"}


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


def test_a_helper_script_beside_another_language_is_no_project():
    tree = {"go.mod": "", "a.go": "", "a_test.go": "", "tools/generate.py": "", "requirements.txt": "a"}
    assert [each.ecosystem for each in projects_of(view(tree))] == ["go"]


def test_a_makefile_outranks_a_folder_of_scripts_but_not_a_package():
    tree = {"Makefile": "test:\n\t./t", "a.py": ""}
    assert checks(tree) == {"test": "make test"}
    assert checks(tree | {"pyproject.toml": PACKAGE}) == {"test": PYTEST}


def test_only_test_checks_pass_for_tests():
    scripts = {"test": "ava", "lint": "eslint .", "typecheck": "tsc --noEmit"}
    folders = ("a/testing-utils", "a/types", "b/types", "a/e2e")
    tree = {f"{folder}/package.json": package(folder, scripts=scripts) for folder in folders}
    checks = found({**tree, "package.json": package(scripts={}, workspaces=["*/*"])}).checks
    assert len(checks) == 12 and {"test-a-types", "test-b-types", "test-testing-utils"} < checks.keys()
    assert all(runs_tests(name, check) == (check.run == "npm test") for name, check in checks.items())


def test_python_at_the_root_and_node_in_web():
    tree = {"setup.py": "", "app/a.py": "", "tests/test_a.py": "", "web/package.json": package("web", ["react"])}
    assert commands(tree) == {"test": (".", PYTEST), "test-web": ("web", "npm test")}
    assert "&& (cd web && npm install" in found(tree).setup
    assert running(tree, "web/a.js") == {"test-web"}
    assert running(tree, "app/a.py") == {"test"}
    assert running(tree, "app/schema.json") == running(tree, "Makefile") == {"test", "test-web"}
    assert running({**tree, "web/test_pages.py": ""}, "web/test_pages.py") == {"test", "test-web"}


def test_projects_only_in_subfolders():
    tree = {"backend/requirements.txt": "flask", "backend/test_a.py": "", "scripts/release.py": ""}
    tree |= {f"web/{path}": text for path, text in NPM.items()}
    assert commands(tree)["test-backend"] == ("backend", OWN + PYTEST)
    assert running(tree, "x") == {"test-backend", *ALL}
    assert running(tree, "backend/a.py") == {"test-backend"}
    assert found(tree).setup.count("npm install") == 1


@pytest.mark.parametrize("folder", ["examples/a", "tests/a", "a/__fixtures__/b", "docs", "node_modules/a", "a b", ".x"])
def test_side_folders_hold_no_project(folder):
    tree = {"setup.py": "", "test_a.py": ""}
    more = {f"{folder}/{name}": "" for name in ("setup.py", "test_b.py")} | {f"{folder}/package.json": package()}
    assert found(tree | more) == found(tree)


def test_reading_is_bounded():
    assert worth_reading("a/b/c/d/package.json") and not worth_reading("a/b/c/d/e/package.json")
    tree = {"package.json": package(scripts={"test": "pnpm -r test"}, workspaces=["p/*"])}
    tree |= {f"p/{number}/package.json": package(str(number)) for number in range(3000)}
    assert len(to_read(tree)) == 2000 and commands(tree).keys() == {"test"}


@pytest.mark.parametrize("text", ["\0", '{"workspaces": [1, "{1..99999}", "../*", "/", "!", ""], "exports": 1}'])
def test_broken_manifests_spoil_no_other_member(text):
    assert commands({**NPM, "b/package.json": text, "b/pyproject.toml": text, "b/setup.py": text}).keys() >= ALL
