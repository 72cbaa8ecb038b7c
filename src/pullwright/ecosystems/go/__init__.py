"""Go."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Go(Ecosystem):
    name = "go"
    sources = r".*\.(?:go)"
    manifests = PROJECT_FOLDER + r"(?:go\.mod)"
    dependency_files = ANY_FOLDER + r"(?:go\.(?:mod|sum|work|work\.sum)|\.go-version)"
