"""What a CI job's Cargo commands come to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.jobs import Step, StepKind
from pullwright.ecosystems.rust.packages import all_features

_KINDS: dict[str, StepKind] = {"test": "test", "t": "test", "build": "build", "check": "types", "clippy": "lint"}
# Plug-ins that run the same tests as `cargo test`, and would take minutes to install.
_TEST_PLUGINS = re.compile(
    r"nextest run|hack (?:\S+ )*?(?:test|nextest)\b|llvm-cov(?! report| clean| show-env)|tarpaulin|insta test"
    r"|all-features test|test-all-features"
)
# The options of `cargo test` that such a plug-in shares.
_SHARED_OPTION = re.compile(
    r"(?<!\S)(?:--(?:workspace|all|locked|release|lib|bins|tests|all-targets|all-features|no-default-features)(?!\S)"
    r"|(?:-p|--package|--exclude|--features|-F|--test|--manifest-path)[ =]"
    r"""(?:'[^']*+'|"[^"]*+"|\$\([^()]*+\)|\S++))"""
)
_EXCLUDED_FEATURES = re.compile(r"""--(?:exclude-features|skip|mutually-exclusive-features)[ =]('[^']*'|"[^"]*"|\S+)""")
_THIS_PLATFORM = re.compile(r" --target[ =]x86_64-unknown-linux-gnu(?!\S)")
_CARGO_ACTIONS = ("actions-rs/cargo", "clechasseur/rs-cargo")
_CLIPPY_ACTIONS = ("actions-rs/clippy-check", "actions-rs/clippy", "clechasseur/rs-clippy-check")


def steps(call: Invocation, files: Files) -> list[Step] | None:
    if call.program not in ("cargo", "cross", "rustup", "rustc", "wasm-pack"):
        return None
    toolchain = "".join(word for word in call.words[1:2] if word.startswith("+"))
    arguments = _THIS_PLATFORM.sub("", joined(call.words[1 + bool(toolchain) :]))
    own = arguments.partition(" -- ")[0]
    elsewhere = re.search(r"(?<!\S)(?:--target[ =]|-Z|--no-run|--bench\b|--fix)", own) or "-Z" in call.variables
    if call.program != "cargo" or elsewhere or re.match(r"\+(?:nightly|beta)", toolchain):
        return [Step("skip", joined(call.words), "rust")]
    if _TEST_PLUGINS.match(own):
        return [Step("test", each, "rust") for each in _without_the_plugin(own, call.variables, files)]
    return [Step(_kind(arguments), f"{call.variables}cargo {arguments}", "rust")]


def _without_the_plugin(arguments: str, variables: str, files: Files) -> list[str]:
    """Plain `cargo test`, and a second run with the features on if the plug-in would go through them."""
    test = " ".join([f"{variables}cargo test", *_SHARED_OPTION.findall(arguments)])
    every_feature = re.search(r"--each-feature|--feature-powerset|^(?:test-)?all-features", arguments)
    excluded = re.findall(r"[\w+.-]+", " ".join(_EXCLUDED_FEATURES.findall(arguments)))
    features = all_features([files.toml("Cargo.toml")], excluded) if excluded else "--all-features"
    return [test, f"{test} {features}"] if every_feature and features and "--all-features" not in test else [test]


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    if name in _CARGO_ACTIONS or name in _CLIPPY_ACTIONS:
        program = "cross" if inputs.get("use-cross") == "true" or inputs.get("tool") == "cross" else "cargo"
        toolchain = f"+{inputs['toolchain']}" if inputs.get("toolchain") else ""
        subcommand = inputs.get("command", "") if name in _CARGO_ACTIONS else "clippy"
        return steps(Invocation.of_literal(f"{program} {toolchain} {subcommand} {inputs.get('args', '')}"), files)
    return [Step("lint", "cargo fmt --all --check", "rust")] if name == "actions-rust-lang/rustfmt" else None


def prepare(job: Sequence[Step], files: Files) -> list[Step]:
    """Without builds that `cargo test` makes anyway, and tests that only run the same again with optimisation."""
    tests = [step for step in job if step.kind == "test"]
    ours = [step for step in tests if _is_cargo(step)]
    needless = [step for step in job if step.kind == "build" and _is_cargo(step) and ours == tests]
    needless += [step for step in ours if "--release" in step.command and _unoptimised(step) in ours]
    return [step for step in job if step not in needless] + _with_every_feature(ours, files)


def _with_every_feature(tests: Sequence[Step], files: Files) -> list[Step]:
    """A job that names features is often one of a matrix, of which we follow one entry."""
    naming = [step for step in tests if re.match(r"cargo test\b.* --features\b", step.command)]
    if not naming or any("--all-features" in step.command for step in tests):
        return []
    option = all_features([files.under(naming[0].cwd).toml("Cargo.toml")])
    return [replace(naming[0], command=f"cargo test {option}")] if option == "--all-features" else []


def _unoptimised(step: Step) -> Step:
    return replace(step, command=step.command.replace(" --release", ""))


def _is_cargo(step: Step) -> bool:
    return Invocation.of(step.command).program == "cargo"


def _kind(arguments: str) -> StepKind:
    if re.match(r"fmt\b.* --check\b", arguments):
        return "lint"
    if re.match(r"(?:xtask|make|run (?:-p|--package|--bin) xtask(?: --)?) test\b", arguments):
        return "test"
    # A report for another tool to read has no findings that we could compare.
    return "skip" if "--message-format" in arguments else _KINDS.get(arguments.partition(" ")[0], "skip")
