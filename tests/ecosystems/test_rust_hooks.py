"""The real `cargo` under the hooks."""

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.rust import Rust
from tests.conftest import require
from tests.ecosystems.compiled import run, view

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "{}"\n'
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"\n',
    "calc/Cargo.toml": PACKAGE.format("calc", 2021) + '[[test]]\nname = "own"\nharness = false\n',
    "calc/src/lib.rs": """/// ```
/// assert_eq!(calc::one(), 1);
/// ```
pub fn one() -> u8 { 1 }

#[cfg(test)]
mod tests {
    #[test] fn fails() { assert_eq!(super::one(), 2); }
    #[test] #[should_panic(expected = "this")] fn panics_wrongly() { panic!("ok\\nthat"); }
    #[test] #[ignore = "too slow"] fn skipped() {}
    #[test] fn finds_nothing_of_ours() {
        let ours = |text: &str| ["the hooks", "run-and-report", "BOOTSTRAP"].iter().any(|each| text.contains(each));
        assert!(!std::env::vars().any(|(name, value)| ours(&name) || ours(&value)));
    }
}
""",
    "calc/tests/api.rs": "#[test] fn first() {}\n#[test] fn second() {}\n",
    "calc/tests/own.rs": "fn main() { assert_eq!(std::env::args().count(), 1); }\n",
}
ALONE = {"Cargo.toml": PACKAGE.format("calc", 2021), "src/lib.rs": ""}


@pytest.fixture(autouse=True)
def _cargo():
    require("cargo")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rust")


def test_every_kind_of_test_is_named_by_its_file(folder):
    ran = run(Rust(), folder, WORKSPACE, "cargo test")
    assert set(ran.tests.passed) == {
        "calc/src/lib.rs::tests::finds_nothing_of_ours",
        "calc/src/lib.rs::one (doc)",
        "calc/tests/api.rs::first",
        "calc/tests/api.rs::second",
        "calc/tests/own.rs",
    }
    assert set(ran.tests.failed) == {"calc/src/lib.rs::tests::fails", "calc/src/lib.rs::tests::panics_wrongly"}
    assert ran.tests.skipped == ("calc/src/lib.rs::tests::skipped",)
    assert ran.tests.complete
    assert ran.code == 0
    assert "test tests::fails ... FAILED" in ran.log


def test_only_the_selected_tests_are_built_and_run(folder):
    ran = run(Rust(), folder, WORKSPACE, "cargo test", Selection(tests=("calc/tests/api.rs::second",)))
    assert ran.tests.names == {"calc/tests/api.rs::second"}
    assert "unittests" not in ran.log


@pytest.mark.slow
def test_a_selection_never_widens_the_command(folder):
    ran = run(Rust(), folder, WORKSPACE, "cargo test first", Selection(tests=("calc/tests/api.rs::second",)))
    assert ran.tests.names == {"calc/tests/api.rs::first"}


@pytest.mark.slow
def test_a_selected_source_file_runs_the_target_that_holds_it(folder):
    ran = run(Rust(), folder, WORKSPACE, "cargo test", Selection(files=("calc/src/lib.rs",), whole_files=True))
    assert {name.partition("::")[0] for name in ran.tests.names} == {"calc/src/lib.rs"}


def test_a_target_that_does_not_compile_is_broken(tmp_path):
    ran = run(Rust(), tmp_path, ALONE | {"tests/new.rs": "#[test] fn it() { calc::missing(); }"}, "cargo test")
    assert ran.tests.broken == ("tests/new.rs",)
    assert "cannot find function" in ran.log


@pytest.mark.slow
def test_a_test_that_ends_the_process_leaves_the_report_incomplete(tmp_path):
    sources = ALONE | {"src/lib.rs": "#[test] fn it() { std::process::exit(0); }"}
    assert not run(Rust(), tmp_path, sources, "cargo test --lib").tests.complete


@pytest.mark.slow
def test_examples_that_are_compiled_together_report_beside_the_others(tmp_path):
    library = "//! ```\n//! assert!(false);\n//! ```\n\n/// ```compile_fail\n/// no\n/// ```\npub fn f() {}\n"
    ran = run(Rust(), tmp_path, {"Cargo.toml": PACKAGE.format("calc", 2024), "src/lib.rs": library}, "cargo test --doc")
    assert ran.tests.failed == ("src/lib.rs (doc)",)
    assert ran.tests.passed == ("src/lib.rs::f (doc)",)


@pytest.mark.slow
def test_a_cargo_that_a_test_starts_does_not_report(tmp_path):
    outer = '#[test] fn outer() { std::process::Command::new("cargo").arg("test").current_dir("inner").status().ok(); }'
    inner = {"inner/Cargo.toml": PACKAGE.format("inner", 2021), "inner/src/lib.rs": "#[test] fn it() { panic!() }"}
    ran = run(Rust(), tmp_path, ALONE | inner | {"src/lib.rs": outer}, "cargo test --lib")
    assert ran.tests.names == {"src/lib.rs::outer"}


@pytest.mark.slow
def test_nextest_gives_the_same_names(folder):
    require("cargo-nextest")
    ran = run(Rust(), folder, WORKSPACE, "cargo nextest run --lib --test api")
    assert "calc/tests/api.rs::first" in ran.tests.passed
    assert set(ran.tests.failed) == {"calc/src/lib.rs::tests::fails", "calc/src/lib.rs::tests::panics_wrongly"}
    assert ran.tests.complete


@pytest.mark.slow
def test_the_formatter_leaves_a_files_modules_alone(tmp_path):
    sources = ALONE | {
        "rustfmt.toml": "tab_spaces = 2",
        "src/lib.rs": "mod a;\nasync fn f(){g()}",
        "src/a.rs": "fn  a(){}",
    }
    (command,) = Rust().formatters(view(sources))
    run(Rust(), tmp_path, sources, f"set -- src/lib.rs Cargo.toml\n{command}")
    assert (tmp_path / "repo/src/lib.rs").read_text() == "mod a;\nasync fn f() {\n  g()\n}\n"
    assert (tmp_path / "repo/src/a.rs").read_text() == "fn  a(){}"
