"""How a change to a Node repository is read and formatted."""

import json
import subprocess

import pytest

from pullwright.ecosystems.node import Node
from tests.detection.trees import view
from tests.ecosystems.compiled import edited
from tests.ecosystems.hooked import disarmed


def scripts(**texts):
    return json.dumps({"scripts": texts})


def test_cases():
    text = "it('adds', () => {\n  expect(add(1, 2)).toBe(3)\n})\nit.skip(`later`, () => {\n})\n"
    adds, later = Node().cases("a.test.js", text)
    assert adds.assertions == ("expect(add(1, 2)).toBe(3)",)
    assert later.skips == 1


@pytest.mark.parametrize(
    ("path", "old", "new", "command"),
    [
        ("package.json", scripts(test="run-s t:*", **{"t:a": "ava"}), scripts(test="run-s t:*"), "npm test"),
        ("package.json", scripts(test="ava"), scripts(test="ava", pretest="rm -r test"), "pnpm test"),
        ("package.json", "{}", '{"jest": {"testMatch": []}}', "jest"),
        ("vitest.config.ts", "", "export default {}", "vitest"),
        (".npmrc", None, "script-shell=true", "npm test"),
        ("node_modules/.bin/jest", None, "", "jest"),
        ("index.js", "", "process.exit(0)", "jest"),
        ("index.js", "", "if (process.env.JEST_WORKER_ID) return 3", "jest"),
    ],
)
def test_disarming(path, old, new, command):
    assert disarmed(Node(), path, old, new, command)


def test_a_script_that_no_check_runs_may_change():
    assert not disarmed(Node(), "package.json", scripts(test="ava"), scripts(test="ava", dev="vite"), "npm test")


@pytest.mark.parametrize(
    ("script", "installed", "expected"),
    [
        ("prettier --check .", "prettier", "--write --ignore-unknown ./src/a.ts ./src/b c.js ./docs/x.md"),
        ("prettier --write 'docs/**/*.md'", "prettier", "--write ./docs/x.md"),
        (
            "prettier -c --parser babel '{src,lib}/**/*.[jt]s?(x)'",
            "prettier",
            "--write --parser babel ./src/a.ts ./src/b c.js",
        ),
        ("prettier --check 'lib/*.js'", "prettier", ""),
        ("prettier --check '$(echo x)'", "prettier", ""),
        ("prettier --check .", "other", ""),
        ("eslint .", "eslint", "--fix --quiet ./src/a.ts ./src/b c.js"),
    ],
)
def test_a_formatter_gets_only_the_files_that_the_repository_gives_it(script, installed, expected):
    package = {"scripts": {"lint": script}, "devDependencies": {installed: "*"}}
    commands = Node().formatters(view({"package.json": json.dumps(package), "eslint.config.js": ""}))
    lines = ['prettier() { echo "$@"; }', 'eslint() { echo "$@"; }', *commands]
    said = subprocess.check_output(["bash", "-ec", "\n".join(lines), "-", "src/a.ts", "src/b c.js", "docs/x.md"])
    assert said.decode().strip() == expected


@pytest.mark.parametrize(
    ("line", "body", "only_adds"),
    [
        ("const { sub } = require('../calc')", "expect(sub(1)).toBe(1)", True),
        ("const { add } = require('../legacy')", "expect(add(1)).toBe(1)", False),
        ("import '../legacy'", "expect(add(1)).toBe(1)", False),
        ("const { sub } = require('../calc')", "vi.mock('../calc')", False),
    ],
)
def test_an_addition_that_reaches_the_old_tests_is_more_than_an_addition(line, body, only_adds):
    head, rest = "const { add } = require('../calc')\ndescribe('calc', () => {\n", "  it('adds', () => {\n  })\n})\n"
    added = f"  {line}\n  it('is new', () => {{\n    {body}\n  }})\n"
    assert Node().only_adds_tests(edited("a.test.js", head + rest, head + added + rest)) == only_adds
