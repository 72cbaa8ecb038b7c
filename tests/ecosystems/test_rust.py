import re

import pytest

from pullwright.detection.candidates import candidates
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.rust import Rust
from tests.ecosystems.compiled import checks, edited, view
from tests.ecosystems.hooked import disarmed

RUST = Rust()
CODE = "pub fn add(a: u8) -> u8 {\n    a\n}\n"
CASE = "    #[test]\n    fn adds() {\n        assert_eq!(add(1), 1);\n    }\n"
TESTS = "#[cfg(test)]\nmod tests {\n    use super::*;\n" + CASE + "}\n"


@pytest.mark.parametrize(
    ("manifest", "second"),
    [
        ("[features]\nextra = []", "cargo test --no-fail-fast --all-features"),
        ("[dependencies]\nserde = {optional = true}", "cargo test --no-fail-fast --all-features"),
        ("[features]\nextra = []\nnightly = []", "cargo test --no-fail-fast --features extra"),
        ('[features]\ndefault = ["std"]\nstd = []', None),
    ],
)
def test_features_that_are_off_get_a_check(manifest, second):
    assert checks({"Cargo.toml": manifest}).get("test-2") == second


def test_a_workspace_below_the_root_is_one_project():
    tree = {"core/Cargo.toml": '[workspace]\nmembers = ["crates/*"]', "core/crates/a/Cargo.toml": "[package]"}
    assert [each.folder for each in RUST.projects(view(tree | {"fuzz/Cargo.toml": ""}), [])] == ["core"]


def test_versions():
    tree = {"Cargo.toml": '[package]\nrust-version = "1.70"', "rust-toolchain.toml": '[toolchain]\nchannel = "1.80"'}
    assert {each.versions: each.pinned for each in RUST.versions(view(tree))} == {"1.80": True, ">=1.70": False}


def test_an_actions_ref_is_the_version():
    steps = "[{uses: dtolnay/rust-toolchain@1.81.0}, {uses: actions-rs/cargo@v1, with: {command: test}}]"
    workflow = f"on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps: {steps}"
    config = candidates(view({"Cargo.toml": "", ".github/workflows/ci.yml": workflow})).configurations[0].config
    assert "1.81.0" in config.tools["rust"]
    assert config.checks["test"].run == "cargo test"


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("cargo +stable test --target x86_64-unknown-linux-gnu", ["cargo test"]),
        ("cargo nextest run --profile ci -p calc", ["cargo test -p calc"]),
        ("cargo hack test --each-feature", ["cargo test", "cargo test --all-features"]),
        ("cargo fmt -- --check", ["cargo fmt -- --check"]),
        ("cargo test --target wasm32-wasip1", []),
        ("cargo +nightly test", []),
        ("cargo miri test", []),
        ("cargo fmt", []),
        ("cargo publish", []),
        ("cross test", []),
    ],
)
def test_commands(command, taken):
    assert [step.command for step in RUST.steps(command, view({})) if step.kind != "skip"] == taken


def test_features_that_ci_leaves_out_stay_off():
    files = view({"Cargo.toml": "[features]\nkv = []\nquiet = []\nloud = []"})
    steps = RUST.steps("cargo hack test --feature-powerset --exclude-features quiet,loud", files)
    assert [step.command for step in steps] == ["cargo test", "cargo test --features kv"]


def test_one_entry_of_a_matrix_of_features_is_not_enough():
    job = [Step("build", "cargo build"), *(Step("test", f"cargo test{how} --features a") for how in ("", " --release"))]
    steps = RUST.prepare(job, view({"Cargo.toml": "[features]\na = []\nb = []"}))
    assert [step.command for step in steps] == ["cargo test --features a", "cargo test --all-features"]


@pytest.mark.parametrize(
    "tests",
    [
        TESTS,
        "#[cfg(test)]\nmod tests;\n",
        "#[cfg(test)]\nuse std::{fs, io};\n",
        "/// Why.\n#[cfg(unix)]\n#[test]\nfn alone() {}\n",
        "#[cfg(all(test, unix))]\nmod tests {\n    const A: &str = r#\"\n}\n\"#;\n    const B: char = '{';\n}\n",
    ],
)
def test_inline_tests_are_split_from_the_code(tests):
    assert RUST.halves((CODE + tests + CODE).encode()) == ((CODE + CODE).encode(), tests.encode())


def test_macros_for_tests_stay_in_place():
    assert RUST.halves(b"#[cfg(test)]\n#[macro_use]\nmod macros;\n")[1] == b""


def test_a_fix_with_a_new_inline_test_only_adds_tests():
    new = CODE.replace("a\n", "a + 1\n") + TESTS.replace(CASE, CASE + CASE.replace("adds", "more"))
    assert RUST.only_adds_tests(edited("src/lib.rs", CODE + TESTS, new))


def test_an_edited_inline_test_is_no_addition():
    assert not RUST.only_adds_tests(edited("src/lib.rs", CODE + TESTS, CODE + TESTS.replace("1);", "2);")))


def test_a_missing_crate_counts_only_when_nothing_else_is_missing():
    log = "error[E0433]: failed to resolve: use of unresolved module or unlinked crate `extra`\n"
    assert re.findall(RUST.missing_package, log) == ["extra"]
    assert not re.findall(RUST.missing_package, log + "error[E0425]: cannot find function `add`")


@pytest.mark.parametrize(
    ("path", "added", "disarms"),
    [
        ("Cargo.toml", "[lib]\ntest = false", True),
        ("Cargo.toml", '[[bench]]\nname = "a"\nharness = false', False),
        (".cargo/config.toml", 'runner = "true"', True),
        ("clippy.toml", "msrv = '1'", True),
    ],
)
def test_disarming(path, added, disarms):
    assert bool(disarmed(RUST, path, "", added, "cargo clippy")) == disarms
