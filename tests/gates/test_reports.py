"""The samples are the real tools' output on tiny projects, with the folder renamed to /workspace."""

import re
import time
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pullwright.gates.reports import TestReport, parse_findings, parse_tests, report_environment, verbose_command

SAMPLES = Path(__file__).parent / "samples"


def sample(name: str) -> str:
    return (SAMPLES / f"{name}.txt").read_text(encoding="utf-8")


def junit(name: str) -> bytes | None:
    path = SAMPLES / f"{name}.xml"
    return path.read_bytes() if path.exists() else None


def parsed(output: str, xml: bytes | None = None) -> TestReport:
    found = parse_tests(output, xml)
    assert found is not None
    return found


def report(prefix: str = "", passed=(), failed=(), skipped=(), broken=()) -> TestReport:
    return TestReport(
        passed=tuple(prefix + name for name in passed),
        failed=tuple(prefix + name for name in failed),
        skipped=tuple(prefix + name for name in skipped),
        broken=broken,
        passed_count=len(passed),
        failed_count=len(failed),
    )


def but(original: TestReport, **changes: object) -> TestReport:
    return original.model_copy(update=changes)


def quiet(original: TestReport, **changes: object) -> TestReport:
    return but(original, passed=(), skipped=(), **changes)


PYTEST = report(
    "tests/test_a.py::",
    ["TestX::test_inherited", "TestX::test_y[1]"],
    ["TestX::test_y[a - b.c]", "test_twice", "test_twice", "U::test_sub[i=1]", "U::test_sub[i=2]"],
    ["test_skip", "test_xfail"],
)
UNITTEST = report(
    "tests.test_a::",
    ["A::test_ok", "A::test_prints"],
    ["B::setUpClass", "A::test_doc", "A::test_sub[i=1]", "A::test_sub[i=2]", "A::test_xpass"],
    ["A::test_skip", "A::test_xfail", "C::setUpClass"],
    ["tests.test_b"],
)
NODE = report(
    "",
    ["math::adds", "top"],
    ["math::deep::breaks", "parent::child"],
    ["math::later", "has # sign"],
    ["test/b.test.js"],
)
JEST = report(
    "",
    ["a.test.js::top", "a.test.js::math::adds", "c.test.js::other"],
    ["a.test.js::math::deep::breaks"],
    ["a.test.js::someday", "a.test.js::math::later"],
    ["b.test.js"],
)
MOCHA = report("", ["top", "math::adds"], ["math::deep::breaks"], ["math::later"])
GO = report(
    "example.com/m/",
    ["a::TestOK", "a::TestSub[one]", "c::TestPrints"],
    ["a::TestSub", "a::TestSub[two_words]"],
    ["a::TestSkip"],
    ["example.com/m/b"],
)
CARGO = report(
    "",
    ["src/lib.rs::calc::tests::ok", "src/lib.rs::calc::tests::panics", "tests/api.rs::works", "src/lib.rs::doc::add"],
    ["src/lib.rs::calc::tests::bad"],
    ["src/lib.rs::calc::tests::slow"],
)
REPORTS = {
    "pytest": but(PYTEST, skipped=("tests/test_c.py", *PYTEST.skipped), broken=("tests/test_b.py",)),
    "pytest-v": PYTEST,
    "pytest-xdist": but(PYTEST, failed=(*PYTEST.failed[:3], *(f"tests/test_a.py::U::test_sub[i='{i}']" for i in "12"))),
    "pytest-x": but(PYTEST, failed=PYTEST.failed[:1], failed_count=1, skipped=(), complete=False),
    "pytest-interrupted": TestReport(broken=("tests/test_b.py",), complete=False),
    "pytest-crash": TestReport(complete=False),
    "pytest-none": TestReport(),
    "unittest-v": UNITTEST,
    "unittest-v-3.9": but(UNITTEST, skipped=UNITTEST.skipped[:2]),
    "unittest": quiet(UNITTEST, passed_count=1),  # the skipped class hides one pass from the totals
    "unittest-none": TestReport(),
    "django": report("shop.tests::Cart::", ["test_ok"], ["test_bad"]),
    "node-tap": NODE,
    "node-spec": NODE,
    "node-spec-new": NODE,
    "tape": report(
        "", ["math::should be strictly equal", "other::should be strictly equal"], ["math::breaks"], ["math::later"]
    ),
    "jest": JEST,
    "jest-quiet": quiet(JEST),
    "jest-bail": quiet(JEST, passed_count=2, broken=(), complete=False),
    "jest-none": TestReport(),
    "vitest": but(JEST, passed=(JEST.passed[1], JEST.passed[0], JEST.passed[2]), skipped=JEST.skipped[::-1]),
    "vitest-quiet": quiet(JEST),
    "vitest-bail": quiet(JEST, passed_count=1, broken=(), complete=False),
    "vitest-none": TestReport(),
    "mocha": MOCHA,
    "mocha-dot": quiet(MOCHA),
    "mocha-bail": but(MOCHA, passed=("top", "z", "math::adds"), passed_count=3, complete=False),
    "mocha-hook": but(report("db::", [], ['"before all" hook for "never"']), complete=False),
    "ava-one": report("", ["adds"], ["breaks"], ["later", "someday", "known"]),
    "ava": but(report("a::", ["adds"], ["breaks"], ["later", "someday", "known"], ["test/b.js"]), complete=False),
    "ava-fail-fast": but(report("", ["adds"], ["breaks"], ["later", "someday"]), complete=False),
    "go": GO,
    "go-new": but(GO, broken=("example.com/m/b", "example.com/m/d")),
    "go-quiet": quiet(GO, passed_count=1, broken=()),
    "go-panic": but(report("example.com/m/e::", [], ["TestPanic"]), complete=False),
    "cargo": CARGO,
    "cargo-q": quiet(CARGO, failed=("tests::bad",)),
    "cargo-fail-fast": but(CARGO, passed=CARGO.passed[:2], passed_count=2, complete=False),
    "cargo-compile": TestReport(broken=("calc",), complete=False),
}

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


@pytest.mark.parametrize("name", REPORTS)
def test_reads_a_runner(name):
    assert parse_tests(sample(name), junit(name)) == REPORTS[name]


@pytest.mark.parametrize("name", FINDINGS)
def test_reads_a_linter(name):
    assert [f"{finding.path} {finding.message}" for finding in parse_findings(sample(name))] == FINDINGS[name]
    assert parse_tests(sample(name), None) is None


def test_merges_every_pair_of_runs():
    names = [
        "pytest-v",
        "unittest-v",
        "node-tap",
        "node-spec",
        "tape",
        "jest",
        "vitest",
        "mocha",
        "ava-one",
        "go",
        "cargo",
    ]
    for first in names:
        for second in names:
            one, two, both = REPORTS[first], REPORTS[second], parsed(sample(first) + sample(second))
            assert sorted(both.failed) == sorted(one.failed + two.failed), (first, second)
            assert (both.passed_count, both.complete) == (one.passed_count + two.passed_count, True), (first, second)


@pytest.mark.parametrize(
    ("name", "cut"),
    [
        ("pytest-v", "= 4 failed"),
        ("unittest-v", "Ran 8"),
        ("node-tap", "1..5"),
        ("node-spec", "\u2139 tests"),
        ("tape", "1..4"),
        ("jest", "Test Suites:"),
        ("vitest", " Test Files"),
        ("mocha", "  2 passing"),
        ("go", "PASS\nok"),
        ("cargo", "test result: ok"),
    ],
)
def test_a_run_without_its_summary_is_incomplete(name, cut):
    assert not parsed(sample(name).partition(cut)[0]).complete


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pytest-v", "4 failed", "5 failed"),
        ("unittest", "failures=3", "failures=4"),
        ("django", "Found 2", "Found 3"),
        ("node-tap", "# fail 4", "# fail 9"),
        ("tape", "# fail  1", "# fail  2"),
        ("jest", "1 failed, 1 skipped", "2 failed, 1 skipped"),
        ("vitest", "1 failed | 3 passed", "2 failed | 2 passed"),
        ("mocha", "1 failing", "2 failing"),
        ("ava-one", "1 test failed", "2 tests failed"),
        ("cargo", "1 failed;", "2 failed;"),
    ],
)
def test_a_total_above_the_names_is_incomplete(name, old, new):
    assert not parsed(sample(name).replace(old, new)).complete


def test_an_echoed_fail_fast_flag_is_incomplete():
    assert not parsed("python -m unittest -f\n" + sample("unittest-f")).complete


def test_pytest_runs_that_share_one_file_are_incomplete():
    both = parsed(sample("pytest-v") + sample("pytest"), junit("pytest"))
    assert (both.failed_count, both.complete) == (10, False)


@pytest.mark.parametrize("printed", ["pytest-v", "pytest-xdist", "unittest", "tape", "jest", "go", "cargo"])
def test_what_a_passing_test_prints_is_no_failure(printed):
    output = f"=== test session starts ===\n{sample(printed)}=== 1 passed in 0.01s ===\n"
    assert parsed(output) == TestReport(passed_count=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_refuses_a_doctype(encoding):
    xml = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    assert parsed("", xml.encode()).passed == ("a.py::b",)
    assert parse_tests("", f"<!DOCTYPE testsuite>{xml}".encode(encoding)) is None


@pytest.mark.parametrize("ending", ["Found 7 errors.\n", "✖ 7 problems\n", "Traceback (most recent call last):\n"])
def test_findings_that_may_be_partial_cannot_be_compared(ending):
    assert parse_findings(sample("flake8") + ending) == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python -m unittest", "python -m unittest -v"),
        ("uv run python3 -m unittest discover -f -p 'a  *.py'", "uv run python3 -m unittest discover -p 'a  *.py' -v"),
        ("python manage.py test", "python manage.py test --verbosity=2"),
        ("cargo test --all -- --nocapture", "cargo test --all --no-fail-fast -- --nocapture"),
        ("TZ=UTC npx jest src/*.js", "TZ=UTC npx jest src/*.js --verbose"),
        ("node_modules/.bin/vitest run", "node_modules/.bin/vitest run --reporter=verbose"),
        ("npx mocha --bail test", "npx mocha test"),
    ],
)
def test_adds_the_flag_once(command, expected):
    assert verbose_command(command) == verbose_command(expected) == expected


@pytest.mark.parametrize(
    "command",
    [
        *("", "pytest", "npm test", "echo jest", "cargo nextest run", "vitest --reporter=dot", "mocha --bail false"),
        *("jest && eslint", "jest | tee log", "jest # all", "jest 'open", "jest\nls", "python -m unittest -q"),
    ],
)
def test_leaves_other_commands_alone(command):
    assert verbose_command(command) == command


def test_the_report_path_is_quoted():
    assert report_environment("/a b/j.xml")["PYTEST_ADDOPTS"].startswith("'--junitxml=/a b/j.xml' ")


@pytest.mark.parametrize("unit", [" ", "1", "=", "[", "a::", " - ", " ... ", " (1", "a.py:1", "\n", "  a\n"])
def test_long_runs_of_one_thing_are_read_quickly(unit):
    filler = unit * (100_000 // len(unit))
    output = "".join(sample(name).replace("\n", f"\n{filler}\n", 1) for name in ("pytest-v", "unittest-v", "mocha"))
    start = time.process_time()
    parse_tests(filler + output, None)
    parse_findings(filler + output)
    assert time.process_time() - start < 5


LINES = sorted({line for name in (*REPORTS, *FINDINGS) for line in sample(name).splitlines(keepends=True)})
SCRAPS = st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=10).map("".join)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.sampled_from([*REPORTS, *FINDINGS]), st.integers(0, 2000), st.integers(0, 200), SCRAPS, st.binary(max_size=4))
def test_nothing_raises(name, start, length, scraps, noise):
    text, xml = sample(name), junit("pytest") or b""
    output = text[:start] + scraps + text[start + length :]
    parse_tests(output, None)
    parse_tests(output, xml[:start] + noise + xml[start + length :])
    parse_findings(output)
    verbose_command(f"jest {scraps}")


def test_no_pattern_makes_a_group_possessive():
    """Python before 3.11.5, as in Debian 12, matches those wrongly. An atomic group does the same job."""
    sources = (Path(__file__).parents[2] / "src").rglob("*.py")
    assert [path.name for path in sources if re.search(r"(?<!\\)\)[+*?]\+", path.read_text())] == []


def test_uvu_names_only_its_failures():
    found = parsed(sample("uvu"))
    assert (found.failed, found.passed_count, found.complete) == (('calc.test.js::"adds"',), 1, True)
