"""Node's hooks, with the real runners. All but node:test come from the registry, so their tests are slow."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.node import Node
from pullwright.ecosystems.reports.report import TestReport, function_of, merge
from tests.conftest import REAL_ENVIRONMENT, require


@dataclass
class Run:
    code: int
    log: str
    report: TestReport | None

    def names(self, status):
        return sorted({function_of(name) for name in getattr(self.report, status)})


def check(root: Path, tree, command, selection=None) -> Run:
    """Runs a command between the hooks, as the gates do."""
    require("node")
    hooks = root / ".hooks" / "node"
    shutil.rmtree(hooks, ignore_errors=True)
    shutil.copytree(Node().hooks, hooks)
    (hooks / "reports").mkdir()
    if selection:
        (hooks / "selection").write_bytes(Node().selection(selection))
    for path, text in tree.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    tools = [str(folder / "node_modules/.bin") for folder in (root, root.parent)]
    env = {"PATH": ":".join([*tools, os.environ["PATH"]]), "HOME": str(root.parent), "CI": "true"}
    script = f'root=$PWD hooks=$1 reports=$1/reports; . "$hooks/before.sh"; {command}'
    done = subprocess.run(
        ["bash", "-c", script, "-", hooks], cwd=root, env=env, capture_output=True, text=True, timeout=240, check=False
    )
    reports = [Node().read_report(each.name, each.read_bytes()) for each in sorted((hooks / "reports").iterdir())]
    print(done.stdout, done.stderr)
    return Run(done.returncode, done.stdout + done.stderr, merge(reports) if reports else None)


def package(**scripts):
    return {"package.json": json.dumps({"name": "calc", "scripts": scripts})}


@dataclass(frozen=True)
class Runner:
    packages: str
    command: str
    header: str = ""
    test: str = "it('{name}', () => {{ {body} }});"
    skip: str = "it.skip('later', () => {});"
    suffix: str = ".test.js"

    def file(self, **bodies):
        tests = (self.test.format(name=name, body=body) for name, body in bodies.items())
        return "\n".join([self.header, *tests, "test.run()" * ("uvu" in self.header)])

    def path(self, name):
        return f"test/{name}{self.suffix}"


# The condition stands for any failure, in the words of the runners that count their own assertions.
ASSERTING = (
    "test('{name}', (t) => {{ let ok = true; try {{ {body} }} catch (e) {{ ok = false }}; t.ok(ok); t.end() }});"
)
NODE_TEST = Runner("", "node --test test/*.js", "const { it, describe } = require('node:test');")
VITEST = {"command": "vitest run", "header": "import { it } from 'vitest';", "suffix": ".test.mjs"}
AVA = {"header": "import it from 'ava';", "test": "it('{name}', (t) => {{ {body}; t.pass() }});", "suffix": ".test.mjs"}
JASMINE = {"command": "jasmine 'test/*.js'", "skip": "xit('later', () => {});"}
TAP = {
    "header": "const { test } = require('tap');",
    "test": ASSERTING,
    "skip": "test('later', { skip: true }, () => {});",
}
FROM_THE_REGISTRY = {
    "jest-22": Runner("jest@22", "jest --env=node"),
    "jest-29": Runner("jest@29", "NODE_OPTIONS=--no-warnings jest"),
    "jest-30": Runner("jest@30", """jest --coverage --coverageThreshold='{"global":{"lines":0}}'"""),
    "vitest-0": Runner("vitest@0.34", **VITEST),
    "vitest-2": Runner("vitest@2", **VITEST),
    "vitest-4": Runner("vitest@4", **VITEST),
    "mocha-5": Runner("mocha@5", "mocha"),
    "mocha-11": Runner("mocha@11 c8", "c8 mocha --no-warnings --check-leaks"),
    "mocha-parallel": Runner("mocha@11 c8", "mocha --parallel --jobs 2"),
    "ava": Runner("ava@6", "ava", **AVA),
    "jasmine-3": Runner("jasmine@3", **JASMINE),
    "jasmine-5": Runner("jasmine@5", **JASMINE),
    "uvu": Runner("uvu", "uvu test", "const { test } = require('uvu'), it = test;", skip=""),
    "tape": Runner("tape", "tape 'test/*.js'", "const test = require('tape');", ASSERTING, TAP["skip"]),
    "tap-16": Runner("tap@16", "tap --no-coverage -R terse test/*.js", **TAP),
    "tap-21": Runner("tap@21", "tap --allow-empty-coverage -R terse test/*.js", **TAP),
    "tsx": Runner("tsx", "tsx --test test/*.ts", "import { it } from 'node:test';", suffix=".test.ts"),
    "borp": Runner("borp@0.20", "borp --no-typescript", NODE_TEST.header),
}
RUNNERS = [
    pytest.param(NODE_TEST, id="node"),
    *(pytest.param(runner, id=name, marks=pytest.mark.slow) for name, runner in FROM_THE_REGISTRY.items()),
]
FAILS = "throw new Error('wrong')"
SEES_NOTHING = f"if (/preload\\.cjs|hooks.node.bin/.test([process.env.PATH, process.env.NODE_OPTIONS])) {FAILS}"


def install(packages, base):
    folder = base / "-".join(["with", *packages.split()])
    if not folder.exists():
        folder.mkdir()
        if packages:
            command = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *packages.split()]
            subprocess.run(command, env=REAL_ENVIRONMENT, check=True, timeout=600)
    return folder


@pytest.fixture
def folder_with(tmp_path, tmp_path_factory):
    def make(packages):
        root = install(packages, tmp_path_factory.getbasetemp()) / tmp_path.name
        root.mkdir()
        return root

    return make


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_test_is_reported_by_file_and_title(runner, folder_with):
    a, b = runner.path("a"), runner.path("b")
    tree = {a: runner.file(adds=SEES_NOTHING, subtracts=FAILS), b: f"{runner.file(doubles='')}\n{runner.skip}"}
    run = check(folder_with(runner.packages), tree | package(test=runner.command), "npm test")
    assert run.names("passed") == [f"{a}::adds", f"{b}::doubles"]
    assert run.names("failed") == [f"{a}::subtracts"]
    assert run.names("skipped") == [f"{b}::later"] * bool(runner.skip)
    assert run.report.complete
    assert run.code == 0
    assert "subtracts" in run.log


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_selection_leaves_out_other_files(runner, folder_with):
    a, b, root = runner.path("a"), runner.path("b"), folder_with(runner.packages)
    tree = {a: runner.file(adds=""), b: runner.file(doubles=FAILS), **package()}
    run = check(root, tree, runner.command, Selection(tests=(f"{a}::adds", "other.py::test_it")))
    assert run.names("passed") == [f"{a}::adds"]
    assert run.report.complete
    if "parallel" not in runner.command:
        assert run.code == 0
        assert check(root, tree, runner.command, Selection(files=("gone.js",), whole_files=True)).code == 0


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_file_that_does_not_load_is_never_a_complete_pass(runner, folder_with):
    a, b = runner.path("a"), runner.path("b")
    tree = {a: runner.file(adds=""), b: f"{runner.header}\n{FAILS}", **package()}
    report = check(folder_with(runner.packages), tree, runner.command).report
    names_the_file = not any(word in runner.command for word in ("tape", "uvu", "parallel"))
    assert report.broken == (b,) if names_the_file else not report.complete


def test_suites_and_subtests_are_in_the_name(tmp_path):
    text = NODE_TEST.header + "describe('calc', () => it('adds', (t) => t.test('twice', () => {})))"
    run = check(tmp_path, {"test/a.js": text}, "node test/a.js")
    assert run.names("passed") == ["test/a.js::calc::adds", "test/a.js::calc::adds::twice"]


def test_a_test_is_selected_by_its_name(tmp_path):
    tree = {"test/a.js": NODE_TEST.file(**{"adds (1 + 1)": "", "subtracts": FAILS})}
    run = check(tmp_path, tree, NODE_TEST.command, Selection(tests=("test/a.js::adds (1 + 1)",)))
    assert run.report == TestReport(passed=("test/a.js::adds (1 + 1)",))


def test_a_test_that_ends_the_process_leaves_the_report_incomplete(tmp_path):
    tree = {"test/a.js": NODE_TEST.file(adds="process.exit(0)", subtracts=FAILS)}
    assert not check(tmp_path, tree, NODE_TEST.command).report.complete


def test_a_plain_script_under_the_runner_is_one_test(tmp_path):
    assert check(tmp_path, {"test/a.js": ""}, NODE_TEST.command).report == TestReport(passed=("test/a.js",))


@pytest.mark.parametrize("program", ["eslint/bin/eslint.js", "typescript/bin/tsc --noEmit", "typescript/bin/tsc"])
def test_a_selection_leaves_out_linters_and_no_build(tmp_path, program):
    tree = {f"node_modules/{program.split()[0]}": "process.exit(3)"}
    run = check(tmp_path, tree, f"node node_modules/{program}", Selection(tests=("test/a.js::adds",)))
    assert run.code == (3 if program.endswith("tsc") else 0)


def test_a_check_that_starts_no_runner_has_no_report(tmp_path):
    assert check(tmp_path, package(lint="node -e 'process.exit(1)' && true"), "npm run lint").report is None


def test_the_scripts_own_node_options_reach_the_tests(tmp_path):
    tree = {"test/a.js": NODE_TEST.file(adds=f"if (process.env.NODE_OPTIONS !== '--no-warnings') {FAILS}")}
    assert check(tmp_path, tree, f"NODE_OPTIONS=--no-warnings {NODE_TEST.command}").names("passed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "option"),
    [("jest-30", "--bail -i"), ("vitest-4", "--bail 1"), ("mocha-11", "--bail"), ("ava", "--fail-fast -s")],
)
def test_a_runner_does_not_bail_out(name, option, folder_with):
    runner = FROM_THE_REGISTRY[name]
    tree = {runner.path(each): runner.file(adds=FAILS, subtracts="") for each in "ab"} | package()
    report = check(folder_with(runner.packages), tree, f"{runner.command} {option}").report
    assert len(report.passed) == 2
    assert report.complete


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--clearCache", "--listTests", "--showConfig"])
def test_jest_leaves_no_report_when_it_is_to_run_no_test(option, folder_with):
    assert check(folder_with("jest@30"), {"a.test.js": "", **package()}, f"jest {option}").report is None


@pytest.mark.slow
@pytest.mark.parametrize(("hook", "complete"), [("after", True), ("afterEach", False)])
def test_mocha_may_end_its_process_after_the_last_test(hook, complete, folder_with):
    runner = FROM_THE_REGISTRY["mocha-11"]
    tree = {"test/a.js": f"{runner.file(adds='', subtracts='')}\n{hook}(() => process.exit(0))", **package()}
    assert check(folder_with(runner.packages), tree, "mocha").report.complete == complete


@pytest.mark.slow
def test_a_selection_turns_coverage_thresholds_off(folder_with):
    runner = FROM_THE_REGISTRY["mocha-11"]
    tree = {"calc.js": "exports.add = () => {\n1\n}", "test/a.js": runner.file(adds="require('../calc')"), **package()}
    assert check(folder_with(runner.packages), tree, "c8 --100 mocha", Selection(tests=("test/a.js::adds",))).code == 0


@pytest.mark.slow
def test_turbo_replays_nothing_and_goes_on_after_a_failure(folder_with):
    root = folder_with("turbo")
    tree = {
        "package.json": json.dumps({"name": "all", "workspaces": ["p/*"], "packageManager": "npm@10.0.0"}),
        "turbo.json": json.dumps({"tasks": {"test": {}}}),
        ".gitignore": ".turbo\n.hooks",
    }
    for name, body in {"a": FAILS, "b": ""}.items():
        tree[f"p/{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": NODE_TEST.command}})
        tree[f"p/{name}/test/a.js"] = NODE_TEST.file(adds=body)
    for _ in range(2):
        assert check(root, tree, "turbo run test --concurrency=1").names("passed") == ["p/b/test/a.js::adds"]


@pytest.mark.slow
def test_yarn_reaches_a_script_that_replaces_node_options(folder_with):
    tree = {"test/a.js": NODE_TEST.file(adds=SEES_NOTHING), **package(test=f"NODE_OPTIONS= {NODE_TEST.command}")}
    assert check(folder_with("yarn@1"), tree, "yarn test").names("passed") == ["test/a.js::adds"]


@pytest.mark.slow
def test_bun(folder_with):
    text = "import { describe, it } from 'bun:test'; describe('a', () => describe('b', () => it('adds', () => {})))"
    assert check(folder_with("bun"), {"x.test.ts": text}, "bun test").names("passed") == ["x.test.ts::a::b::adds"]


@pytest.mark.slow
def test_vitests_projects_and_type_tests(folder_with):
    types = "import { it, expectTypeOf } from 'vitest';\n"
    types += (
        "it('holds', () => { expectTypeOf(1).toBeNumber() });\nit('differs', () => { expectTypeOf(1).toBeString() })"
    )
    options = {"strict": True, "skipLibCheck": True, "module": "preserve", "target": "esnext", "types": []}
    tree = {
        **package(),
        "vitest.config.mjs": "export default { test: { projects: ['p/*'] } }",
        "p/a/a.test.mjs": FROM_THE_REGISTRY["vitest-4"].file(adds=""),
        "p/b/vitest.config.mjs": "export default { test: { typecheck: { enabled: true } } }",
        "p/b/tsconfig.json": json.dumps({"compilerOptions": options}),
        "p/b/b.test-d.ts": types,
    }
    root = folder_with("vitest@4 typescript@5")
    run = check(root, tree, "vitest run")
    assert run.names("passed") == ["p/a/a.test.mjs::adds", "p/b/b.test-d.ts::holds"]
    assert run.names("failed") == ["p/b/b.test-d.ts::differs"]
    assert not run.report.broken
    assert check(root, tree, "vitest run", Selection(tests=("p/a/a.test.mjs::adds",))).code == 0


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--watch", "--watchAll"])
def test_jest_runs_once_though_told_to_watch(option, folder_with):
    runner = FROM_THE_REGISTRY["jest-29"]
    tree = {runner.path("a"): runner.file(adds=""), **package()}
    assert check(folder_with(runner.packages), tree, f"jest {option}").names("passed") == ["test/a.test.js::adds"]
