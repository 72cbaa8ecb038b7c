"""Rust."""

import re
from collections.abc import Iterator

from pullwright.core.repository.change import ChangedFile
from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem, Edit
from pullwright.ecosystems.cases import only_adds_cases
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.rust import commands, packages, report, source
from pullwright.ecosystems.rust.grammars import GRAMMARS
from pullwright.ecosystems.rust.mirrors import CargoMirrors
from pullwright.ecosystems.rust.registries import Cargo
from pullwright.ecosystems.rust.toolchains import RustTool

_TOOLS = {
    "clippy": (r"\.?clippy\.toml", ("lints/clippy", "workspace/lints/clippy")),
    "(?:rustfmt|cargo fmt)": (r"\.?rustfmt\.toml", ()),
    "nextest": (r"nextest\.toml", ()),
}
_REDIRECTS = r"\brunner\s*=|rustc-wrapper|\b(?:harness|test|doctest|autotests)\s*=\s*false"
_USES_RUSTFMT = re.compile(r"rustfmt|cargo (?:\+\S+ )?fmt|(?:command|id): fmt")
# Given a file, rustfmt also rewrites the modules that it declares. Given its text, it needs the edition and the folder.
_FORMAT = """for file; do [[ $file = *.rs ]] || continue; (
    cd "$(dirname "$file")" || exit
    manifests=$(cargo locate-project --message-format plain; cargo locate-project --message-format plain --workspace)
    edition=$(xargs -rd '\\n' sed -n 's/^edition *= *.\\([0-9]\\{4\\}\\).*/\\1/p' <<< "$manifests" | head -n 1)
    text=$(rustfmt --edition "${edition:-2015}" < "${file##*/}") && [ -n "$text" ] || exit 0
    printf '%s\\n' "$text" > "${file##*/}"
); done"""


class Rust(Ecosystem):
    name = "rust"
    sources = r".*\.rs"
    grammars = GRAMMARS
    toolchains = (RustTool(),)
    package_manager = Cargo()
    mirrors = CargoMirrors
    documentation = ("https://doc.rust-lang.org/",)
    manifests = PROJECT_FOLDER + r"(?:Cargo\.toml|rust-toolchain(?:\.toml)?)"
    dependency_files = ANY_FOLDER + r"(?:Cargo\.(?:toml|lock)|rust-toolchain(?:\.toml)?)"
    test_modules = ANY_FOLDER + r"tests/(?!(?:common|helpers?|support|utils?|mod|main)\.rs)[^/]+\.rs"
    inline_tests = True
    spec_folders = False
    caches = ("target", "~/.cargo")

    runners = "tarpaulin|llvm-cov"
    linters = "clippy|rustfmt"
    launchers = r"cargo (?:hack|make|xtask)"
    builders = r"cargo (?:build|fetch)"
    imports = r"(?:pub )?use |extern crate "
    patches = r"\bset_(?:var|current_dir|hook)\("
    # Only if there is no other error: a test that also calls a new function would fail even with the crate.
    missing_package = (
        r"(?s:\A(?!.*error\[E0(?!43[23]|463)).*?)"
        r"(?:can't find crate for|undeclared crate or module|module or unlinked crate) `(\w+)`"
    )

    ci_variables = r"(?:RUSTUP_\w+|CARGO_TARGET_DIR)=.*"
    setup_actions = {
        "dtolnay/rust-toolchain": ("rust", "toolchain@"),
        "actions-rs/toolchain": ("rust", "toolchain"),
        "actions-rust-lang/setup-rust-toolchain": ("rust", "toolchain"),
        "hecrj/setup-rust-action": ("rust", "rust-version"),
        "moonrepo/setup-rust": ("rust", "channel"),
    }
    images = {"rust": "rust", "cimg/rust": "rust"}

    projects = staticmethod(packages.projects)
    action = staticmethod(commands.action)
    prepare = staticmethod(commands.prepare)
    fallbacks = staticmethod(packages.fallbacks)
    versions = staticmethod(packages.versions)
    selection = staticmethod(report.selection)
    read_report = staticmethod(report.read)
    cases = staticmethod(source.cases)
    halves = staticmethod(source.halves)

    def steps(self, command: str, files: Files) -> list[Step] | None:
        return commands.steps(Invocation.of(command), files)

    def formatters(self, files: Files) -> list[str]:
        tasks = files.matching(r"\.github/workflows/.*|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|Makefile|[Jj]ustfile")
        configured = files.matching(ANY_FOLDER + r"\.?rustfmt\.toml")
        return [_FORMAT] if configured or any(_USES_RUSTFMT.search(files.text(path)) for path in tasks) else []

    def builds_source(self, setup: str, files: Files) -> bool:
        return bool(re.search(r"\bcargo install [^\n;&]{0,200}--path\b", setup))

    def only_adds_tests(self, file: ChangedFile) -> bool:
        old, new = file.old_text, file.new_text
        if not re.fullmatch(ANY_FOLDER + r"tests/.*", file.path):
            old, new = (source.halves(text.encode())[1].decode() for text in (old, new))
            if not old:
                return True
        known = {case.source for case in source.cases(file.path, old)}
        added = [case for case in source.cases(file.path, new) if case.source not in known]
        return only_adds_cases(old, new, added, self.imports)

    def same_code(self, file: ChangedFile) -> bool:
        return source.without_comments(file.old_text) == source.without_comments(file.new_text)

    def disarms(self, edit: Edit) -> Iterator[str]:
        yield from edit.reconfigures(_TOOLS)
        is_config = bool(re.fullmatch(ANY_FOLDER + r"\.cargo/config(?:\.toml)?", edit.file.path))
        # A new package or benchmark may do without a harness: no test that ran before is lost.
        is_manifest = edit.name == "Cargo.toml" and edit.file.old and _test_settings_differ(edit)
        if is_manifest or (is_config and edit.adds(_REDIRECTS)):
            yield "redirects the test runner"
        if is_config and re.search(r"\bcargo\b", edit.reached) and edit.changes("alias"):
            yield "changes a script that a check runs"
        if edit.name.endswith(".rs") and edit.is_old_test and edit.adds(r"\bprocess::exit\(0\)"):
            yield "can change which tests run or what they report"


def _test_settings_differ(edit: Edit) -> bool:
    old, new = (
        len(re.findall(_REDIRECTS, re.sub(r"(?m)^\[\[bench\]\].*+(?>(?:\n(?!\[).*+)*)", "", text)))
        for text in (edit.file.old_text, edit.file.new_text)
    )
    return new > old
