import json
import os
import subprocess

import pytest
from wcmatch import glob

from pullwright.core.files import Files
from pullwright.detection.manifests import detect
from pullwright.detection.reading import to_read, worth_reading
from pullwright.gates.commands import runs_tests
from pullwright.repo.setup_inputs import builds_source

PYTEST = "python -m pytest"
OWN = 'PATH="$PWD/.venv/bin:$PATH" '


def view(tree):
    return Files(frozenset(tree), {path: tree[path].encode() for path in to_read(tree)})


def found(tree):
    return detect(view(tree))


def commands(tree):
    return {name: (check.cwd, check.run) for name, check in found(tree).checks.items()}


def running(tree, path):
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.NEGATE
    return {
        name
        for name, check in found(tree).checks.items()
        if not check.paths
        or glob.globmatch(path, [p for each in check.paths for p in (each, f"{each}/**")], flags=flags)
    }


def package(name="root", needs=(), scripts=None, **rest):
    scripts = {"test": "node --test"} if scripts is None else scripts
    return json.dumps({"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*"), **rest})


def project(folder, needs=(), more=""):
    name = folder.rpartition("/")[2]
    text = (
        f'[build-system]\nrequires = ["setuptools"]\n[project]\nname = "{name}"\nversion = "1"\n'
        f"dependencies = {json.dumps(list(needs))}\n{more}"
    )
    return {f"{folder}/pyproject.toml": text, f"{folder}/{name}/__init__.py": "", f"{folder}/tests/test_it.py": ""}


MEMBERS = {
    "packages/core/package.json": package("@x/core"),
    "packages/api/package.json": package("@x/api", ["@x/core"]),
    "packages/app/package.json": package("@x/app", ["@x/api"]),
}
NPM = {"package.json": package(scripts={}, workspaces=["packages/*"]), **MEMBERS}
PROJECTS = {**project("packages/core"), **project("packages/api", ["Core>=1"]), **project("packages/app", ["api"])}
UV = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n', "uv.lock": "", **PROJECTS}
POETRY = {
    **PROJECTS,
    "packages/core/pyproject.toml": '[tool.poetry]\nname = "core"',
    "packages/api/pyproject.toml": '[tool.poetry]\nname = "api"\ndependencies.core = {path = "../core"}',
    "packages/app/pyproject.toml": '[tool.poetry]\nname = "app"\ngroup.dev.dependencies.api = {path = "../api"}',
}
ALL = {"test-core", "test-api", "test-app"}


@pytest.mark.parametrize(
    ("tree", "installs"),
    [
        (NPM, "npm install"),
        ({**MEMBERS, "package.json": "{}", "pnpm-workspace.yaml": "packages: ['./packages/**']"}, "pnpm@10) install"),
        ({**NPM, "package.json": '{"workspaces": {"packages": ["packages/*"]}}', "yarn.lock": ""}, "yarn@1) install"),
        ({**NPM, ".yarnrc.yml": "", "yarn.lock": ""}, "yarn install --immutable"),
        (UV, "uv sync --frozen --inexact --all-packages"),
        (POETRY, "poetry install"),
        (PROJECTS, "$pip install -e ../core -e ../api"),
    ],
)
def test_only_affected_members_run(tree, installs):
    assert {name: cwd for name, (cwd, _) in commands(tree).items()} == {name: f"packages/{name[5:]}" for name in ALL}
    assert running(tree, "packages/app/x") == {"test-app"}
    assert running(tree, "packages/api/a/.x") == {"test-api", "test-app"}
    for shared in ("packages/core/x", "uv.lock", ".new", "new/x", "packages/new/x", "packages/app2/x", "packages/x"):
        assert running(tree, shared) == ALL
    assert installs in found(tree).setup
    assert not builds_source(found(tree).setup, view(tree))


@pytest.mark.parametrize(
    ("scripts", "split"),
    [
        ({"test": "npm run test --workspaces --if-present"}, True),
        ({"test": "pnpm -r test"}, True),
        ({"test": "yarn workspaces foreach -Apt run test"}, True),
        ({"test": "lerna run test --stream"}, True),
        ({"test": "pnpm -r test", "pretest": "tsc -b"}, False),
        ({"test": "pnpm -r --filter a test"}, False),
        ({"test": "turbo run test"}, False),
        ({"test": "vitest run"}, False),
    ],
)
def test_the_roots_script_stays_unless_it_only_fans_out(scripts, split):
    tree = {**NPM, "package.json": package(scripts=scripts, workspaces=["packages/*"])}
    assert running(tree, "packages/core/x") == (ALL if split else {"test"})


def test_shared_members_run_everything():
    tree = {**NPM, "package.json": package(scripts={}, needs=["@x/app"], workspaces=["packages/*"])}
    assert running(tree, "packages/app/x") == ALL
    assert running({**NPM, "packages/config/package.json": "{}"}, "packages/config/x") == ALL


def test_cycles_aliases_and_nested_members():
    tree = {
        "package.json": package(scripts={}, workspaces=["p/**", "!p/old"]),
        "p/a/package.json": package("a", ["b"]),
        "p/b/package.json": package("b", ["a"]),
        "p/c/package.json": package("c", devDependencies={"other": "workspace:a@*"}),
        "p/d/package.json": package("d"),
        "p/d/e/package.json": package("e"),
    }
    assert running(tree, "p/a/x") == {"test-a", "test-b", "test-c"}
    assert running(tree, "p/d/e/x") == {"test-c", "test-d", "test-e"}


def test_only_test_checks_pass_for_tests():
    scripts = {"test": "ava", "lint": "eslint .", "typecheck": "tsc --noEmit"}
    folders = ("a/testing-utils", "a/types", "b/types", "a/e2e")
    tree = {f"{folder}/package.json": package(folder, scripts=scripts) for folder in folders}
    checks = found({**tree, "package.json": package(scripts={}, workspaces=["*/*"])}).checks
    assert len(checks) == 12 and {"test-a-types", "test-b-types", "test-testing-utils"} < checks.keys()
    assert all(runs_tests(name, check) == (check.run == "npm test") for name, check in checks.items())


def test_the_roots_linter_stands_for_the_members():
    tree = {**NPM, "package.json": package(scripts={"lint": "eslint ."}, workspaces=["packages/*"])}
    tree["packages/app/package.json"] = package("app", scripts={"test": "ava", "lint": "eslint ."})
    assert running(tree, "packages/app/x") == {"lint", "test-app"}


@pytest.mark.parametrize(("committed", "builds"), [("src/index.ts", True), ("dist/index.js", False)])
def test_a_dependency_is_built_by_the_check_that_needs_it(committed, builds):
    core = package("@x/core", scripts={"build": "tsc"}, exports={".": {"import": "./dist/index.js"}})
    tree = {**NPM, "packages/core/package.json": core, f"packages/core/{committed}": ""}
    assert commands(tree)["test-app"][1] == "cd ../core && npm run build && cd ../app && " * builds + "npm test"
    assert not builds_source(found(tree).setup, view(tree))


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


@pytest.mark.parametrize("settings", ["addopts = '-q'", "testpaths = ['packages/*/tests']"])
def test_the_roots_pytest_settings_keep_one_run(settings):
    settings = f"[tool.pytest.ini_options]\n{settings}"
    assert commands({**UV, "pyproject.toml": UV["pyproject.toml"] + settings}) == {"test": (".", PYTEST)}
    by_pip = {**PROJECTS, "pyproject.toml": settings, "packages/app/requirements-test.txt": "mock"}
    assert commands(by_pip) == {"test": (".", PYTEST)} and running(by_pip, "packages/app/x") == {"test"}
    assert "-e ./packages/core -e ./packages/api -e ./packages/app" in found(by_pip).setup
    assert "-r ./packages/app/requirements-test.txt" in found(by_pip).setup
    assert commands({**POETRY, "pyproject.toml": settings}).keys() == ALL


def test_the_roots_own_tests_leave_the_members_out():
    tree = {**UV, "tests/test_a.py": ""}
    assert commands(tree)["test"][1].split()[3:] == [f"--ignore=packages/{each}" for each in ("api", "app", "core")]
    assert running(tree, "packages/app/x") == {"test", "test-app"}


def test_a_uv_workspace_installs_its_members_test_dependencies_and_leaves_no_lock_file():
    tree = {**UV, **project("packages/app", more='[dependency-groups]\ntest = ["mock"]')}
    del tree["uv.lock"]
    assert "uv sync --inexact --all-packages --group test && rm -f uv.lock" in found(tree).setup


def test_poetrys_path_dependencies_follow_the_change():
    assert "$pip install --no-deps -e ../core -e ../api)" in found(POETRY).setup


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


def set_up(folder, tree, **programs):
    for name, text in tree.items():
        (folder / name).write_text(text)
    for name, body in {"npm": "echo http://mirror.invalid/npm/", **programs}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    setup = found({"package.json": package(needs=["a"]), **tree}).setup
    env = {"PATH": f"{folder}:{os.defpath}", "TMPDIR": str(folder)}
    return subprocess.check_output(["bash", "-c", setup], cwd=folder, env=env, text=True).strip()


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ({"yarn.lock": ""}, "http://mirror.invalid/npm/"),
        ({"yarn.lock": "", ".yarnrc": "registry x"}, ""),
        ({"yarn.lock": "", ".yarnrc.yml": ""}, "http://mirror.invalid/npm/"),
        ({"yarn.lock": "", ".yarnrc.yml": "npmRegistryServer: x"}, ""),
    ],
)
def test_yarn_gets_npms_registry_unless_the_repository_names_one(tmp_path, tree, expected):
    show = "echo $YARN_REGISTRY $YARN_NPM_REGISTRY_SERVER"
    assert set_up(tmp_path, tree, yarn=show, npx=show) == expected


def test_yarn_falls_back_to_the_configured_registry_and_restores_its_lock_file(tmp_path):
    lock = 'a@1:\n  resolved "https://registry.example.org/a/-/a-1.tgz#0f"\n'
    said = set_up(tmp_path, {"yarn.lock": lock}, yarn="grep mirror yarn.lock")
    assert said == 'resolved "http://mirror.invalid/npm/a/-/a-1.tgz#0f"'
    assert (tmp_path / "yarn.lock").read_text() == lock
