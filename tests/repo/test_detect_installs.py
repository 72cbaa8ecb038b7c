"""Detected commands, run with the real package managers."""

import json
import os
import subprocess

import pytest

from pullwright.core.files import Files
from pullwright.detection.manifests import detect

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


def node(root, rule="*", **more):
    def package(name, **rest):
        return json.dumps({"name": name, "version": "1.0.0", "scripts": {"test": "node --test"}, **rest})

    scripts = {"test": "node --test", "build": "cp source.js built.js"}
    return {
        **root,
        "package.json": json.dumps({"private": True, "workspaces": ["app", "libs/*"], **more}),
        "libs/core/package.json": package("pw-core", main="built.js", scripts=scripts),
        "libs/core/source.js": "exports.ANSWER = 42\n",
        "libs/core/a.test.js": "require('./source.js')",
        "app/package.json": package("pw-app", dependencies={"pw-core": rule, "is-number": "7.0.0"}),
        "app/a.test.js": "require('is-number'); require('assert').equal(require('pw-core').ANSWER, 42)",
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
    "npm": node({}),
    "pnpm": node({"pnpm-workspace.yaml": "packages: [app, libs/*]"}, "workspace:*"),
    "yarn": node({}, packageManager="yarn@1.22.22"),
    "berry": node({}, "workspace:*", packageManager="yarn@4.5.0"),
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
