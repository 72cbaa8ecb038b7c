"""Rust."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Rust(Ecosystem):
    name = "rust"
    sources = r".*\.(?:rs)"
    manifests = PROJECT_FOLDER + r"(?:Cargo\.toml)"
    dependency_files = ANY_FOLDER + r"(?:Cargo\.(?:toml|lock)|rust-toolchain(?:\.toml)?)"
