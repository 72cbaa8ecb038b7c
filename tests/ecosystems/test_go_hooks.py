"""The real `go` under the hooks."""

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.go import Go
from tests.conftest import require
from tests.ecosystems.compiled import run

MODULE = {
    "go.mod": "module calc\n\ngo 1.20\n",
    "calc_test.go": r"""package calc

import ("os"; "strings"; "testing")

func TestFails(t *testing.T) { t.Error("got <\"a\\n\"> & more") }
func TestSkipped(t *testing.T) { t.Skip() }
func TestCases(t *testing.T) {
	t.Run("one", func(t *testing.T) { t.Log("only when verbose") })
}
func TestFindsNothingOfOurs(t *testing.T) {
	if strings.Contains(strings.Join(os.Environ(), " "), "the hooks") { t.Fail() }
}
""",
    "broken/broken_test.go": 'package broken\n\nimport "testing"\n\nfunc TestIt(t *testing.T) { missing() }\n',
    "panics/panics_test.go": 'package panics\nimport "testing"\nfunc TestIt(t *testing.T) { panic("no") }\n',
    "build.go": """//go:build ignore

package main

import "os/exec"

func main() { exec.Command("go", "test", ".").Run() }
""",
}


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    require("go")
    folder = tmp_path_factory.mktemp("go")
    return lambda command, selection=None: run(Go(), folder, MODULE, command, selection)


def test_results_are_named_and_the_log_is_for_people(go):
    ran = go("go test -failfast . ./broken")
    assert ran.code == 0
    assert ran.tests.passed == ("calc::TestCases[one]", "calc::TestCases", "calc::TestFindsNothingOfOurs")
    assert ran.tests.failed == ("calc::TestFails",)
    assert ran.tests.skipped == ("calc::TestSkipped",)
    assert ran.tests.broken == ("calc/broken",)
    assert ran.tests.complete
    assert r'got <"a\n"> & more' in ran.log
    assert "undefined: missing" in ran.log
    assert "only when verbose" not in ran.log
    assert '"Action"' not in ran.log


def test_a_panic_leaves_the_report_incomplete(go):
    ran = go("go test ./panics")
    assert ran.tests.failed == ("calc/panics::TestIt",)
    assert not ran.tests.complete
    assert "panic: no" in ran.log


def test_only_the_selected_tests_are_built_and_run(go):
    ran = go("go test -v -tags none ./...", Selection(tests=("calc::TestCases[one]",)))
    assert ran.code == 0
    assert ran.tests.names == {"calc::TestCases", "calc::TestCases[one]"}
    assert "only when verbose" in ran.log


@pytest.mark.slow
@pytest.mark.parametrize("command", ["go test -run Skipped .", "go test . -test.run=Skipped"])
def test_a_selection_never_widens_the_command(go, command):
    assert go(command, Selection(tests=("calc::TestFails",))).tests.names == {"calc::TestSkipped"}


@pytest.mark.slow
def test_a_selected_file_stands_for_its_package(go):
    ran = go("go test ./...", Selection(files=("calc_test.go",), whole_files=True))
    assert ran.tests.failed == ("calc::TestFails",)
    assert not ran.tests.broken


@pytest.mark.slow
def test_a_build_script_that_starts_the_tests_reports(go):
    assert go("go run build.go").tests.failed == ("calc::TestFails",)


@pytest.mark.slow
def test_no_result_comes_from_the_cache(go):
    assert "(cached)" not in go("go test -run Cases . && go test -run Cases .").log


@pytest.mark.slow
def test_a_tool_that_asks_for_json_gets_it(go):
    assert '"Action":"pass"' in go("go test -json -run Cases .").log


def test_an_older_go_names_a_broken_package_outside_its_events():
    report = Go().read_report("a.json", b'FAIL\tcalc [build failed]\n{"Action": "exit", "Code": 1}')
    assert report.broken == ("calc",)


@pytest.mark.parametrize("data", [b"", b"[1]\n\xff", b'{"Action": "pass", "Package": "calc"}'])
def test_a_report_that_was_cut_short_is_incomplete(data):
    assert not Go().read_report("a.json", data).complete
