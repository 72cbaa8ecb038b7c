""".NET."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Dotnet(Ecosystem):
    name = "dotnet"
    sources = r".*\.(?:cs|fs)"
    manifests = PROJECT_FOLDER + r"(?:[^/]+\.[cf]sproj)"
    dependency_files = ANY_FOLDER + r"(?:[^/]+\.[cf]sproj)"
