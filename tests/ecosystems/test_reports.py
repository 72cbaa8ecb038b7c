"""The samples are the real tools' output on tiny projects, with the folder renamed to /workspace."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.reports.events import read_events
from pullwright.ecosystems.reports.findings import parse_findings
from pullwright.ecosystems.reports.junit import read_junit
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport
from pullwright.ecosystems.reports.tap import read_tap

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text(encoding="utf-8")


TAP = {
    "node-tap": TestReport(
        passed=("math::adds", "top"),
        failed=("math::deep::breaks", "parent::child"),
        skipped=("math::later", "has # sign"),
        broken=("test/b.test.js",),
    ),
    "tape": TestReport(
        passed=("math::should be strictly equal", "other::should be strictly equal"),
        failed=("math::breaks",),
        skipped=("math::later",),
    ),
}
CASES = '<testcase classname="/workspace/a.js" name="x"><failure/></testcase><testcase name="y"><skipped/></testcase>'
EVENTS = b'{"test": "/workspace/a::x", "status": "passed"}\n{"test": "b", "status": "broken"}\n'
RUFF = [
    "a.py I001 Import block is un-sorted or un-formatted",
    "a.py F401 `os` imported but unused",
    "a.py F401 `sys` imported but unused",
    "a.py F811 Redefinition of unused `f` from line",
]
TSC = [
    "a.ts error TS2322: Type 'string' is not assignable to type 'number'.",
    "a.ts error TS2322: Type '(a: number) => void' is not assignable to type '(a: string) => void'.",
]
FINDINGS = {
    "ruff": [*RUFF[:3], RUFF[3] + ": `f` redefined here"],
    "ruff-full": RUFF,
    "ruff-old": RUFF[1:],
    "flake8": [
        "a.py F401 'os' imported but unused",
        "a.py F401 'sys' imported but unused",
        "a.py E302 expected 2 blank lines, found 0",
        "a.py E271 multiple spaces after keyword",
        "a.py F811 redefinition of unused 'f' from line",
        "a.py E302 expected 2 blank lines, found 0",
    ],
    "pylint": [
        "a.py C0114: Missing module docstring (missing-module-docstring)",
        *["a.py C0116: Missing function or method docstring (missing-function-docstring)"] * 2,
        "a.py E0102: function already defined line (function-redefined)",
        "a.py C0321: More than one statement on a single line (multiple-statements)",
        "a.py W0611: Unused import os (unused-import)",
        "a.py W0611: Unused import sys (unused-import)",
    ],
    "mypy": [
        'a.py error: Incompatible return value type (got "int", expected "str") [return-value]',
        'a.py error: Name "f" already defined on line [no-redef]',
    ],
    "gcc": [
        "a.c error: \u2018x\u2019 undeclared (first use in this function)",
        "a.c warning: unused variable \u2018y\u2019 [-Wunused-variable]",
        "a.c warning: control reaches end of non-void function [-Wreturn-type]",
    ],
    "go-vet": ['d/d.go fmt.Printf format %d has arg "x" of wrong type string', "b/b_test.go undeclared name: missing"],
    "golangci-lint": ['d/d.go printf: fmt.Printf format %d has arg "x" of wrong type string (govet)'],
    "eslint": [
        "src/a.js error 'a' is assigned a value but never used no-unused-vars",
        "src/a.js warning 'b' is not defined no-undef",
        "src/a.js error 'a' is already defined no-redeclare",
        "src/b.js error Parsing error: The keyword 'let' is reserved",
    ],
    "tsc": TSC,
    "tsc-pretty": TSC,
    "clippy": ["src/lib.rs error: unused variable: `unused`", "src/lib.rs error: unneeded `return` statement"],
    "black": ["a.py would be reformatted"],
    "isort": ["a.py would be reformatted"],
    "ruff-format": ["a.py unformatted: File would be reformatted"],
    "ruff-format-full": ["a.py unformatted: File would be reformatted"],
    "ruff-format-old": ["a.py would be reformatted"],
    "prettier": ["eslint.config.js would be reformatted"],
    "rustfmt": ["src/lib.rs would be reformatted", "tests/api.rs would be reformatted"],
    "gofmt": [f"{path} would be reformatted" for path in ("a/a_test.go", "b/b_test.go", "c/c_test.go", "d/d.go")],
    "mypy-syntax": [],
    "black-syntax": [],
    "prettier-syntax": [],
}


@pytest.mark.parametrize("name", TAP)
def test_reads_tap(name):
    assert read_tap(sample(name)) == TAP[name]


def test_merges_two_streams_of_tap():
    assert read_tap(sample("node-tap") + sample("tape")).failed == TAP["node-tap"].failed + TAP["tape"].failed


@pytest.mark.parametrize(("name", "plan"), [("node-tap", "1..5"), ("tape", "1..4")])
def test_tap_without_its_plan_is_incomplete(name, plan):
    assert not read_tap(sample(name).partition(plan)[0]).complete


def test_a_diagnostic_is_no_part_of_the_next_tests_name():
    assert read_tap("1..2\nnot ok 1 - adds\n# got 4\nok 2 - doubles\n").passed == ("doubles",)


def test_reads_junit():
    report = read_junit(f'<testsuites><testsuite failures="1">{CASES}</testsuite></testsuites>'.encode())
    assert report == TestReport(failed=("a.js::x",), skipped=("y",))


def test_a_junit_report_that_hides_a_failure_is_incomplete():
    assert not read_junit(f'<testsuite failures="1" errors="1">{CASES}</testsuite>'.encode()).complete


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_refuses_a_doctype(encoding):
    assert read_junit(f"<!DOCTYPE testsuite><testsuite>{CASES}</testsuite>".encode(encoding)) == UNFINISHED


def test_reads_events():
    assert read_events(EVENTS + b'{"complete": true}\n') == TestReport(passed=("a::x",), broken=("b",))


@pytest.mark.parametrize("ending", [b"", b'{"complete": false}', b'{"test": 1}\n{"complete": true}'])
def test_events_that_break_off_are_incomplete(ending):
    assert not read_events(EVENTS + ending).complete


@pytest.mark.parametrize("name", FINDINGS)
def test_reads_a_linter(name):
    assert [f"{finding.path} {finding.message}" for finding in parse_findings(sample(name))] == FINDINGS[name]
    assert read_tap(sample(name)) is None


@pytest.mark.parametrize("ending", ["Found 7 errors.\n", "✖ 7 problems\n", "Traceback (most recent call last):\n"])
def test_findings_that_may_be_partial_cannot_be_compared(ending):
    assert parse_findings(sample("flake8") + ending) == []


@pytest.mark.parametrize("unit", [" ", "1", "=", "[", "a::", " - ", " ... ", " (1", "a.py:1", "\n", "  a\n"])
def test_long_runs_of_one_thing_are_read(unit):
    """A pattern that took quadratic time would meet the test's time-out."""
    output = sample("tape") + unit * (500_000 // len(unit)) + "\n" + sample("flake8")
    assert read_tap(output) == TAP["tape"]
    assert len(parse_findings(output)) >= len(FINDINGS["flake8"])


LINES = sorted({line for name in (*TAP, *FINDINGS) for line in sample(name).splitlines(keepends=True)})
JSON = ['{"Action": "fail", "Test": 1}\n', '{"type": "test", "event": []}\n', "[]\n", "null\n", "<testsuite>", CASES]
SCRAPS = st.lists(st.sampled_from(LINES) | st.sampled_from(JSON) | st.text(max_size=8), max_size=10).map("".join)


@settings(max_examples=100)
@given(SCRAPS, st.sampled_from(["a.xml", "a.json", "a.jsonl", "a.tap", "a.trx", "a.trs", "a"]))
def test_no_reader_raises_or_passes_what_it_was_not_told(scraps, name):
    assert all(each.message or each.path for each in parse_findings(scraps))
    for ecosystem in ECOSYSTEMS:
        report = ecosystem.read_report(name, scraps.encode())
        assert not (report and report.passed) or "ok " in scraps


def test_no_pattern_makes_a_group_possessive():
    """Python before 3.11.5, as in Debian 12, matches those wrongly. An atomic group does the same job."""
    sources = (Path(__file__).parents[2] / "src").rglob("*.py")
    assert [path.name for path in sources if re.search(r"(?<!\\)\)[+*?]\+", path.read_text())] == []
