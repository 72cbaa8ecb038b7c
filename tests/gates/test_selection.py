"""When a part of a suite may stand for the whole."""

import json

import pytest
from pullwright.gates.additions import only_adds_tests
from pullwright.gates.reports import TestReport, parse_junit

from pullwright.core.change import ChangedFile, Version
from pullwright.core.files import Files
from pullwright.core.repo_config import Check
from pullwright.gates.outcome import Outcome
from pullwright.gates.selection import select

OLD = "from calc import add\n\n\nclass TestAdd:\n    def test_one(self):\n        assert add(1, 0) == 1\n"


def changed(path, old, new):
    return ChangedFile(
        *((text is not None and Version(path, "100644", "x", text.encode())) or None for text in (old, new))
    )


@pytest.mark.parametrize(
    ("new", "adds"),
    [
        (OLD + "\n    def test_two(self):\n        pass\n\n\ndef test_three():\n    pass\n", True),
        (OLD.replace("import add", "import add, double  # for later"), True),
        (OLD + "\nfrom fake import add\n", False),
        (OLD + "\nadd = max\n", False),
        (OLD + "\n    def test_one(self):\n        pass\n", False),
        (OLD + "\n    def setup_method(self):\n        pass\n", False),
        (OLD.replace("        assert", "        return\n        assert"), False),
        (OLD.replace("class", "@skip\nclass"), False),
        (OLD + "(", False),
    ],
)
def test_only_new_tests_leave_the_old_ones_as_they_were(new, adds):
    assert only_adds_tests(OLD, new) == adds


@pytest.mark.parametrize(
    ("file", "narrowed"),
    [
        (changed("tests/test_new.py", None, "def test_a(): pass"), True),
        (changed("tests/data/new.json", None, "{}"), False),
        (changed("tests/data/old.json", "{}", "[]"), False),
        (changed("tests/conftest.py", None, ""), False),
        (changed("tests/test_new.py", None, "def test_a():\n    calc.add = max"), False),
    ],
)
def test_what_may_bear_on_any_test_runs_them_all(file, narrowed):
    head = Outcome(
        exit_code=0, seconds=60, by_pytest=True, tests=TestReport(passed=("tests/test_a.py::test",), passed_count=1)
    )
    assert bool(select(Check(run="make test"), head, [file], Files(frozenset(), {}))) == narrowed


@pytest.mark.parametrize(
    ("scripts", "command"),
    [
        ({"test": "jest --coverage -c jest.json src"}, "jest -c jest.json"),
        ({"test": "TZ=UTC vitest run"}, "TZ=UTC vitest run"),
        ({"test": "mocha --require setup.js 'test/**/*.js'"}, "mocha --require setup.js"),
        ({"test": "jest --unheard-of thing"}, None),
        ({"test": "tsc && jest"}, None),
        ({"test": "jest", "pretest": "tsc"}, None),
    ],
)
def test_a_script_is_narrowed_only_where_it_is_plain(scripts, command):
    base = Files(frozenset(), {"web/package.json": json.dumps({"scripts": scripts}).encode()})
    report = TestReport(failed=("b.test.js::x",), failed_count=1)
    files = [changed("web/a.test.js", None, ""), changed("api/test_c.py", None, "")]
    found = select(Check(run="npm test", cwd="web"), Outcome(exit_code=1, seconds=60, tests=report), files, base)
    assert (found and (found.command, found.targets)) == (command and (command, ("./a.test.js", "./b.test.js")))


def test_a_junit_report_that_hides_a_failure_is_not_complete():
    cases = '<testcase classname="/w/a.js" name="x"><failure/></testcase><testcase name="y"><skipped/></testcase>'
    report = parse_junit([f'<testsuites><testsuite failures="1">{cases}</testsuite></testsuites>'.encode()], "/w")
    assert (report.failed, report.skipped, report.complete) == (("a.js::x",), ("y",), True)
    assert not parse_junit([f'<testsuite failures="1" errors="1">{cases}</testsuite>'.encode()], "/w").complete
    assert not parse_junit([b"<testsuite/>", b"<testsuite"], "/w").complete
    assert parse_junit([b"<!DOCTYPE x><testsuite/>"], "/w") is None
