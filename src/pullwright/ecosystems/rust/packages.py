"""A repository's Cargo packages and workspaces, and the versions of Rust that they ask for."""

import posixpath
import re
from collections.abc import Sequence

from pullwright.core.repository.files import Files, Table, dig, strings, table
from pullwright.ecosystems.jobs import Job, Step, Wanted
from pullwright.ecosystems.patterns import PROJECT_FOLDER
from pullwright.ecosystems.projects import MOST_ENVIRONMENTS, Project, Recipe, listed, reached, resolve, stands_alone

_NIGHTLY_FEATURE = re.compile(r"nightly|unstable|rustc-dep-of-std|^doc|^bench")
_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


def projects(files: Files, found: Sequence[Project] = ()) -> list[Project]:
    manifests = _manifests(files)
    edges = {folder: _path_dependencies(folder, manifest) for folder, manifest in manifests.items()}
    packages = []
    for top, members in _workspaces(manifests).items():
        test = _test(manifests[top])
        checks = {"test": test}
        if features := all_features([manifests[folder] for folder in (top, *members)]):
            checks["test-2"] = f"{test} {features}"
        needs = dict.fromkeys(each for folder in (top, *members) for each in reached(folder, edges))
        packages.append(Project(top, "rust", Recipe(fetch(files.under(top)), checks), tuple(needs)))
    return packages


def fallbacks(files: Files) -> list[Job]:
    """For a lock file that is out of date, and for features or members that need what the machine lacks."""
    if not files.has("Cargo.toml"):
        return []
    install = Step("install", fetch(files, locked=False), "rust")
    tests = dict.fromkeys(map(_test, (files.toml("Cargo.toml"), {})))
    return [Job("Cargo.toml", (install, Step("test", test, "rust"))) for test in tests]


def fetch(files: Files, *, locked: bool = True) -> str:
    if locked and files.has("Cargo.lock"):
        return "cargo fetch --locked"
    # Otherwise Cargo takes the newest releases, even those that need a newer compiler.
    return "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback cargo fetch"


def versions(files: Files) -> list[Wanted]:
    wanted = []
    manifests = _manifests(files)
    tops = list(_workspaces(manifests))
    for folder in dict.fromkeys(["", *tops]):
        for path in (resolve(folder, name) for name in ("rust-toolchain", "rust-toolchain.toml")):
            channel = dig(files.toml(path), "toolchain", "channel") or files.text(path).strip()
            if isinstance(channel, str) and re.fullmatch(r"[\w.-]+", channel):
                wanted.append(Wanted("rust", channel, path, pinned=True))
    for folder in tops:
        declared = (dig(manifests[folder], *keys, "package", "rust-version") for keys in ((), ("workspace",)))
        oldest = next((f">={each}" for each in declared if isinstance(each, str)), "*")
        wanted.append(Wanted("rust", oldest, resolve(folder, "Cargo.toml")))
    return wanted


def _manifests(files: Files) -> dict[str, Table]:
    paths = files.matching(PROJECT_FOLDER + r"Cargo\.toml")
    return {posixpath.dirname(path): files.toml(path) for path in sorted(paths, key=posixpath.dirname)}


def _workspaces(manifests: dict[str, Table]) -> dict[str, list[str]]:
    """The members of each, by its folder. A package on its own counts as one."""
    groups: dict[str, list[str]] = {}
    for folder, manifest in manifests.items():
        # Inside a workspace, Cargo refuses a package that is neither a member nor a workspace itself.
        enclosed = "workspace" in manifests.get("", {}) and "workspace" not in manifest
        is_side = enclosed or folder.rpartition("/")[2] in ("fuzz", "benches", "xtask") or "test" in folder
        if len(groups) < MOST_ENVIRONMENTS and (not folder or (stands_alone(folder, groups) and not is_side)):
            groups[folder] = listed(folder, strings(manifest, "workspace", "members"), manifests)
    return groups


def _test(manifest: Table) -> str:
    return "cargo test --no-fail-fast" + " --workspace" * ("workspace" in manifest)


def all_features(manifests: list[Table], excluded: Sequence[str] = ()) -> str:
    """The option that turns on all that is off by default and can build on stable Rust, if there is any."""
    off = [
        name
        for manifest in manifests
        for name in (*table(manifest, "features"), *_optional(manifest))
        if name not in ("default", *strings(manifest, "features", "default"))
    ]
    stable = [name for name in off if re.fullmatch(r"\w[\w+.-]*", name) and not _NIGHTLY_FEATURE.search(name)]
    stable = [name for name in stable if name not in excluded]
    if stable == off:
        return "--all-features" if off else ""
    return f"--features {','.join(dict.fromkeys(stable))}" if stable else ""


def _optional(manifest: Table) -> list[str]:
    """An optional dependency is a feature, unless a feature names it."""
    features = table(manifest, "features")
    named = {each.removeprefix("dep:") for name in features for each in strings(features, name)}
    return [
        name for name, each in table(manifest, "dependencies").items() if dig(each, "optional") and name not in named
    ]


def _path_dependencies(folder: str, manifest: Table) -> list[str]:
    tables = [table(manifest, "workspace", "dependencies"), *(table(manifest, key) for key in _DEPENDENCIES)]
    paths = (dig(dependency, "path") for each in tables for dependency in each.values())
    return [resolve(folder, path) for path in paths if isinstance(path, str)]
