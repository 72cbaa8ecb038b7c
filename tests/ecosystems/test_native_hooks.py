"""CMake, Meson, Automake and GoogleTest under the hooks."""

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.native import Native
from tests.conftest import require
from tests.ecosystems.compiled import checks, run

CMAKE = """cmake_minimum_required(VERSION 3.15)
project(calc NONE)
option(FIXED "" OFF)
enable_testing()
add_test(NAME passes COMMAND true)
add_test(NAME "a+b" COMMAND test ${FIXED} = ON)
add_test(NAME unbuilt COMMAND no-such-program)
add_test(NAME skips COMMAND sh -c "exit 77")
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
"""
MESON = """project('calc')
test('passes', find_program('true'), suite: 'unit')
test('fails', find_program('false'))
test('skips', find_program('sh'), args: ['-c', 'exit 77'])
"""


def detected(folder, sources, selection=None):
    require("cmake" if "CMakeLists.txt" in sources else "meson")
    return run(Native(), folder, sources, checks(sources)["test"], selection)


@pytest.mark.parametrize("command", ["ctest", "make test"])
def test_ctest_reports_however_it_is_started(tmp_path, command):
    require("cmake")
    ran = run(Native(), tmp_path, {"CMakeLists.txt": CMAKE}, f"mkdir build && cd build && cmake .. && {command}")
    assert ran.tests.passed == ("passes",)
    assert ran.tests.failed == ("a+b", "unbuilt")
    assert ran.tests.skipped == ("skips",)


def test_ctest_runs_only_the_selection(tmp_path):
    assert detected(tmp_path, {"CMakeLists.txt": CMAKE}, Selection(tests=("a+b",))).tests.names == {"a+b"}


def test_a_kept_build_forgets_an_options_old_default(tmp_path):
    detected(tmp_path, {"CMakeLists.txt": CMAKE})
    assert "a+b" in detected(tmp_path, {"CMakeLists.txt": CMAKE.replace("OFF", "ON")}).tests.passed


def test_meson_reports(tmp_path):
    ran = detected(tmp_path, {"meson.build": MESON})
    assert ran.tests.passed == ("calc::passes",)
    assert ran.tests.failed == ("calc::fails",)
    assert ran.tests.skipped == ("calc::skips",)
    assert ran.tests.complete


@pytest.mark.slow
def test_meson_runs_only_the_selection_in_a_kept_build(tmp_path):
    detected(tmp_path, {"meson.build": MESON})
    ran = detected(tmp_path, {"meson.build": MESON + "\n"}, Selection(tests=("calc::passes",)))
    assert ran.tests.names == {"calc::passes"}


def test_an_earlier_runs_report_does_not_count(tmp_path):
    sources = {"Makefile.am": "", "old.trs": ":test-result: PASS\n"}
    assert run(Native(), tmp_path, sources, "true").tests is None


@pytest.mark.slow
def test_automake_reports(tmp_path):
    require("automake")
    sources = {
        "configure.ac": "AC_INIT([calc], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "LOG_COMPILER = sh\nTESTS = good.sh bad.sh\n",
        "good.sh": "true",
        "bad.sh": "false",
    }
    ran = run(Native(), tmp_path, sources, checks(sources)["test"])
    assert ran.tests.passed == ("good.sh",)
    assert ran.tests.failed == ("bad.sh",)


@pytest.mark.slow
def test_googletest_reports_under_a_makefile(tmp_path):
    sources = {
        "Makefile": "test:\n\tc++ a_test.cc -lgtest_main -lgtest -pthread && ./a.out\n",
        "a_test.cc": "#include <gtest/gtest.h>\nTEST(Sum, Fails) { FAIL(); }\nTEST(Sum, DISABLED_Later) {}\n",
    }
    ran = run(Native(), tmp_path, sources, "make test")
    assert ran.tests.failed == ("Sum.Fails",)
    assert ran.tests.skipped == ("Sum.DISABLED_Later",)
