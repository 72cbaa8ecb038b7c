import pytest

from pullwright.ecosystems.go import Go
from pullwright.ecosystems.jobs import Step
from tests.detection.trees import detect
from tests.ecosystems.compiled import checks, edited, view
from tests.ecosystems.hooked import disarmed

GO = Go()
TEST = "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal()\n\t}\n}\n"


def test_go_and_rust_in_one_root():
    tree = {"go.mod": "", "Cargo.toml": "[workspace]", "Cargo.lock": "", "tools/gen.py": "", "requirements.txt": "a"}
    assert detect(view(tree)).setup == "go mod download && cargo fetch --locked"
    assert checks(tree) == {
        "test": "go test ./...",
        "lint": "go vet ./...",
        "test-rust": "cargo test --no-fail-fast --workspace",
    }


def test_a_module_below_the_root_needs_those_that_it_requires():
    tree = {"api/go.mod": "module x/api\nrequire x/lib v0.0.0", "lib/go.mod": "module x/lib", "tools/go.mod": ""}
    api, lib = GO.projects(view(tree | {"api/a_test.go": "", "lib/a_test.go": ""}), [])
    assert api.needs == ["lib"]
    assert lib.folder == "lib"


def test_a_workspace_leaves_modules_out():
    tree = {
        "go.work": "use (\n\t./a\n\t// ./b\n)",
        "a/go.mod": "",
        "a/a_test.go": "",
        "b/go.mod": "",
        "b/b_test.go": "",
    }
    assert [each.folder for each in GO.projects(view(tree), [])] == ["a"]


def test_the_toolchain_line_raises_the_oldest_version():
    (wanted,) = GO.versions(view({"go.mod": "go 1.9\ntoolchain go1.22.3"}))
    assert wanted.versions == ">=1.22.3"


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("CGO_ENABLED=1 go test -race ./...", "test"),
        ("go run scripts/build.go test", "test"),
        ("go test -fuzz=FuzzAdd .", "skip"),
        ("go test -bench . ./...", "skip"),
        ("GOARCH=arm64 go test ./...", "skip"),
        ("go install example.com/tool@latest", "install"),
        ("go install ./cmd/calc", "build"),
        ("go vet ./...", "lint"),
        ("gofmt -l .", "lint"),
        ("gofmt -w .", "skip"),
        ("goreleaser build", "skip"),
    ],
)
def test_kinds_of_command(command, kind):
    assert [step.kind for step in GO.steps(command, view({}))] == [kind]


def test_gotestsum_need_not_be_installed():
    (step,) = GO.steps("gotestsum --format dots -- -short ./...", view({}))
    assert step.command == "go test -short ./..."


def test_a_job_keeps_only_the_tools_that_it_both_installs_and_uses():
    used, unused = (Step("install", f"go install example.com/cmd/{name}/v2@v2") for name in ("revive", "gox"))
    linter, absent = Step("lint", "make lint"), Step("lint", "staticcheck ./...")
    files = view({"Makefile": "lint:\n\trevive ./..."})
    assert GO.prepare([used, unused, linter, absent], files) == [used, linter]


def test_a_test_and_its_assertions():
    (case,) = GO.cases("a_test.go", TEST + "func TestMain(m *testing.M) {\n}\n")
    assert case.assertions == ("t.Fatal()",)


def test_a_new_test_and_its_import_leave_the_others_alone():
    old = 'import (\n\t"testing"\n)\n' + TEST
    new = old.replace("(\n", '(\n\t"os"\n', 1) + TEST.replace("TestAdd", "TestMore")
    assert GO.only_adds_tests(edited("a_test.go", old, new))


@pytest.mark.parametrize(("line", "same"), [("// Adds.", True), ("//go:embed a.txt", False), ("*total = 1", False)])
def test_directives_are_code(line, same):
    assert GO.same_code(edited("a.go", "package a\n", f"package a\n{line}\n")) == same


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a_test.go", "func TestMain(m *testing.M) {}"),
        ("a_test.go", "//go:build never"),
        ("a.go", "if testing.Testing() {"),
        (".golangci.yml", "linters: {}"),
    ],
)
def test_disarming(path, line):
    assert disarmed(GO, path, "", line, "golangci-lint run")


def test_the_new_spelling_of_a_build_constraint_disarms_nothing():
    assert not disarmed(GO, "a_test.go", "// +build linux\n", "//go:build linux\n// +build linux\n", "go test")
