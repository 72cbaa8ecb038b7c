"""C and C++, and any project that a Makefile or a shell script tests."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Native(Ecosystem):
    name = "native"
    sources = r".*\.(?:c|cc|cpp|cxx|h|hpp|sh|bash|bats)"
    manifests = PROJECT_FOLDER + r"(?:GNUmakefile|[Mm]akefile)"
    dependency_files = ANY_FOLDER + r"(?:conanfile\.txt)"
