"""The Node commands and actions of a workflow."""

import json

import pytest

from pullwright.detection.candidates import candidates
from pullwright.detection.versions import tools_for
from pullwright.ecosystems.jobs import Wanted
from pullwright.ecosystems.node import Node
from pullwright.ecosystems.node.managers import INSTALL_GLOBALLY
from pullwright.ecosystems.node.scripts import OWN_TOOLS, each_in_turn
from tests.detection.trees import view

SCRIPTS = {
    "test": "npm run lint && npm run unit",
    "unit": "vitest",
    "specs": "mocha",
    "lint": "eslint .",
    "format": "prettier --write .",
    "build": "tsup",
    "test:dts": "tsc -p types",
    "test:e2e": "playwright test",
    "size": "node measure.js",
    "ship": "semantic-release",
}
PACKAGE = {"scripts": SCRIPTS, "devDependencies": {"vitest": "*", "typescript": "*"}}
TREE = {"package.json": json.dumps(PACKAGE), "package-lock.json": ""}
INSTALL = "npm install --no-save --no-audit --no-fund"


def configuration(*steps, tree=TREE):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": each} if isinstance(each, str) else each for each in steps]}
    workflow = json.dumps({"on": "pull_request", "jobs": {"test": job}})
    return candidates(view(tree | {".github/workflows/ci.yml": workflow})).configurations[0].config


def checks(*steps, **rest):
    return {name: check.run for name, check in configuration(*steps, **rest).checks.items()}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm ci", [("install", INSTALL)]),
        ("npx npm@7 ci --legacy-peer-deps --loglevel error", [("install", f"{INSTALL} --legacy-peer-deps")]),
        ("npm install --no-save left-pad@1", [("install", f"{INSTALL} left-pad@1")]),
        ("npm i -g pnpm@8", [("install", f"{INSTALL_GLOBALLY} pnpm@8")]),
        ("corepack prepare yarn@4.1.0 --activate", [("install", f"{INSTALL_GLOBALLY} @yarnpkg/cli-dist@4.1.0")]),
        ("npm test", [("lint", "npm run lint"), ("test", "npm run unit")]),
        ("TZ=UTC npm run unit -- --coverage", [("test", "TZ=UTC npm run unit -- --coverage")]),
        ("npx vitest run", [("test", "npx vitest run")]),
        ("yarn tsc --noEmit", [("types", "yarn tsc --noEmit")]),
        ("pnpm -r --filter core test", [("test", "pnpm -r --filter core test")]),
        ("npx turbo run build", [("build", "npx turbo run build")]),
        ("npx nx run-many --target=test", [("test", "npx nx run-many --target=test")]),
        ("node --test", [("test", "node --test")]),
    ],
)
def test_a_command(command, expected):
    assert [(step.kind, step.command) for step in Node().steps(command, view(TREE))] == expected


@pytest.mark.parametrize(
    "command",
    [
        *("npm publish", "npm run ship", "npm run size", "npm run format", "npm run test:e2e", "npm run lint -- --fix"),
        *("npx codecov", "npx playwright install", "npm audit", "node --version", "yarn --version", "corepack enable"),
        *("npm i -g npm@latest", "npm install typescript@4", "npm run 'unclosed"),
    ],
)
def test_what_is_left_out(command):
    assert [step.kind for step in Node().steps(command, view(TREE))] == ["skip"]


def test_another_languages_command_is_not_taken():
    assert Node().steps("pytest", view(TREE)) is None


def test_a_job_that_installs_nothing_gets_the_manager_and_the_dependencies():
    tree = {"package.json": json.dumps(PACKAGE | {"packageManager": "pnpm@9.4.0"}), "pnpm-lock.yaml": ""}
    expected = f"{INSTALL_GLOBALLY} pnpm@9.4.0 && pnpm install --frozen-lockfile"
    assert configuration("pnpm unit", tree=tree).setup == expected


def test_the_version_that_an_action_names_is_installed_once():
    tree = {"package.json": json.dumps(PACKAGE), "pnpm-lock.yaml": ""}
    action = {"uses": "pnpm/action-setup@v4", "with": {"version": 8}}
    expected = f"{INSTALL_GLOBALLY} pnpm@8 && pnpm install --frozen-lockfile"
    assert configuration(action, "pnpm unit", tree=tree).setup == expected


def test_a_build_after_the_tests_is_left_out_with_its_checks():
    assert checks("npm ci", "npm run unit", "npm run build", "npm run test:dts") == {"test": "npm run unit"}


def test_tests_share_one_build():
    (check,) = checks("npm ci", "npm run build", "npm run unit", "npm run specs").values()
    assert check.startswith("npm run build && ")
    assert each_in_turn(["npm run unit", "npm run specs"]) in check


def test_a_package_in_a_folder_finds_its_own_tools():
    tree = {"web/package.json": json.dumps(PACKAGE | {"scripts": {"test": "eslint . && vitest"}})}
    assert checks("npm --prefix web ci", "npm test --prefix web", tree=tree)["test"] == f"{OWN_TOOLS} vitest"


@pytest.mark.parametrize(("matrix", "expected"), [("18 || 20 || 22", "22"), ("16 || 18", "16 || 18")])
def test_a_maintained_node_is_taken_from_a_matrix(matrix, expected):
    assert tools_for(view(TREE), [Wanted("node", matrix, "ci.yml")]) == {"node": expected}


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"ci": "jest && npm publish"}, ["jest"]),
        ({"ci": "jest", "postci": "git push"}, ["jest"]),
        ({"ci": "jest && npm run deploy", "deploy": "node ship.js"}, ["jest"]),
        ({"ci": "npm run build && jest", "build": "tsc", "postbuild": "gh-pages -d dist"}, ["tsc", "jest"]),
        ({"ci": "jest; npm publish"}, []),
        ({"ci": "prisma migrate deploy && jest"}, ["prisma migrate deploy", "jest"]),
    ],
)
def test_the_part_of_a_script_that_publishes_is_left_out(scripts, expected):
    steps = Node().steps("npm run ci", view({"package.json": json.dumps({"scripts": scripts})}))
    assert [step.command for step in steps if step.kind != "skip"] == expected
