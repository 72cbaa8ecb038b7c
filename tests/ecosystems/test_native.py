import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullwright.ecosystems.go import Go
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.native import Native
from pullwright.ecosystems.rust import Rust
from tests.detection.trees import detect
from tests.ecosystems.compiled import checks, edited, view
from tests.ecosystems.hooked import disarmed

NATIVE = Native()
PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "calc"\n'
CMAKE = 'project(calc)\noption(CALC_BUILD_TESTS "" OFF)\noption(CALC_FUZZ_TESTS "" OFF)\nenable_testing()\n'
MAKEFILE = """GO ?= go
all: calc
ci: vet
\t@$(MAKE) unit
unit:
\t$(GO) test ./...
vet:
\t$(GO) vet ./...
check:
\t$(GO) vet ./...
fmt:
\tgofmt -w .
deps:
\t$(GO) mod download
test-image:
\tdocker run calc
speed:
\t$(GO) test -bench .
install:
\tcp calc /usr/bin
"""


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ({"Makefile": "check: a\n\t./t\nlint:\n\t./l"}, {"test": "make check", "lint": "make lint"}),
        ({"Makefile": "test := 1\n# test:\nlint:\n\tflake8"}, {}),
        ({"Makefile": "test:\n\t./t", "test/a.c": ""}, {"test": "make --always-make test"}),
        ({"Makefile": ".PHONY: test\ntest:\n\t./t", "test/a.py": ""}, {"test": "make test"}),
        ({"Makefile": "test:\n\t./t", "pyproject.toml": PACKAGE, "a.py": ""}, {"test": "python -m pytest"}),
    ],
)
def test_makefile(tree, expected):
    assert checks(tree) == expected


def test_a_makefile_gets_an_environment_only_for_pytest():
    unittest = {"Makefile": "test:\n\tpython3 -m unittest\nclean:\n\trm -r .pytest_cache", "a.py": ""}
    assert not detect(view(unittest)).setup
    assert "install pytest" in detect(view({"Makefile": "test:\n\tpytest", "a.py": ""})).setup


def test_cmake_outranks_a_makefile_and_is_asked_for_its_tests():
    command = checks({"CMakeLists.txt": CMAKE, "Makefile": "test:\n\t./demo"})["test"]
    assert command.startswith("cmake -S . -B cmake-build-checks -DCALC_BUILD_TESTS=ON && ")


def test_cmake_with_no_tests_does_not():
    assert checks({"CMakeLists.txt": "project(calc)", "Makefile": "test:\n\t./t"}) == {"test": "make test"}


def test_meson_is_asked_for_its_tests():
    tree = {"meson.build": "test('a', a)", "meson_options.txt": "option('tests', type: 'boolean', value: false)"}
    assert "-Dtests=true" in checks(tree)["test"]


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        ("", "build"),
        ("-j 4 ci", "test"),
        ("check", "lint"),
        ("deps", "install"),
        ("fmt", "skip"),
        ("test-image", "skip"),
        ("speed", "skip"),
        ("install", "skip"),
    ],
)
def test_a_target_is_what_its_rule_runs(target, kind):
    assert [step.kind for step in NATIVE.steps(f"make {target}", view({"Makefile": MAKEFILE}))] == [kind]


def test_a_jobs_build_moves_to_the_folder_that_is_kept():
    job = [
        Step("build", "mkdir -p out"),
        Step("build", "cmake .. -D EXTRA=ON -DCMAKE_C_COMPILER=clang-14", cwd="out"),
        Step("build", "make", cwd="out"),
        Step("test", "ctest -j2 -E slow", cwd="out"),
    ]
    configure, _, test = NATIVE.prepare(job, view({"CMakeLists.txt": CMAKE}))
    assert configure == Step("build", "cmake -S . -B cmake-build-checks -DEXTRA=ON", "native")
    assert test.command == "ctest --test-dir cmake-build-checks --output-on-failure -E slow"


def test_a_job_that_runs_what_it_built_keeps_its_folder():
    job = [Step("build", "cmake -B out"), Step("test", "out/tests")]
    assert NATIVE.prepare(job, view({"CMakeLists.txt": CMAKE})) == job


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("a_test.cc", "TEST(Sum, Adds) {\n  EXPECT_EQ(add(1, 2), 3);\n}\n", "Sum.Adds"),
        ("a_test.cc", 'TEST_CASE("adds") {\n  REQUIRE(add(1, 2) == 3);\n}\n', "adds"),
        ("a_test.c", "int main() {\n  TEST_ASSERT_EQUAL(3, add(1, 2));\n}\n", ""),
        ("a.bats", '@test "adds" {\n  [ "$(add 1 2)" = 3 ]\n}\n', "adds"),
        ("test.sh", '[ "$(add 1 2)" = 3 ]\n', ""),
    ],
)
def test_cases(path, text, name):
    (case,) = NATIVE.cases(path, text)
    assert case.name == name
    assert len(case.assertions) == 1


@pytest.mark.parametrize(("line", "same"), [("/* Adds\n * two. */", True), ("# define A 1", False), ("*p = 1;", False)])
def test_what_only_looks_like_a_comment_is_code(line, same):
    assert NATIVE.same_code(edited("a.c", "int a;\n", f"int a;\n{line}\n")) == same


@pytest.mark.parametrize(
    ("path", "old", "new", "disarms"),
    [
        ("Makefile", "test:\n\t./t\n", "test:\n\t-./t\n", True),
        ("Makefile", "test:\n\t./t\n", "test:\n\t./t\ndocs:\n\t./d\n", False),
        ("CMakeLists.txt", "", "set_tests_properties(a PROPERTIES WILL_FAIL ON)", True),
        ("CMakeLists.txt", "", "add_test(NAME b COMMAND b)", False),
        ("test.sh", "./t", "./t || true", True),
    ],
)
def test_disarming(path, old, new, disarms):
    assert bool(disarmed(NATIVE, path, old, new, "make test", is_test=path == "test.sh")) == disarms


WORDS = "go cargo make cmake meson ctest gotestsum test tool run install -C -D -j -- + ' $(A) A= a: \n \t \0 [ ("


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=6).map(" ".join))
def test_nothing_malformed_raises(text):
    files = view(dict.fromkeys(("Makefile", "CMakeLists.txt", "meson.build", "go.mod", "go.work", "Cargo.toml"), text))
    for ecosystem in (Go(), Rust(), NATIVE):
        ecosystem.prepare(ecosystem.steps(text, files) or [], files)
        ecosystem.projects(files, [])
        ecosystem.versions(files)
        ecosystem.read_report("a.xml", text.encode())


@pytest.mark.parametrize(("path", "command"), [("test/add.bats", "bats test"), ("run_tests.sh", "bash run_tests.sh")])
def test_a_project_of_scripts_falls_back_on_its_own(path, command):
    (job,) = NATIVE.fallbacks(view({path: ""}))
    assert job.steps[0].command == command


@pytest.mark.parametrize("line", ["./scripts/deploy.sh", "npx semantic-release"])
def test_a_target_that_also_publishes_is_left_out(line):
    tree = view({"Makefile": f"ci: test ship\ntest:\n\tgo test ./...\nship:\n\t{line}\n"})
    assert [step.kind for step in NATIVE.steps("make ci", tree)] == ["skip"]
