"""PHP."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Php(Ecosystem):
    name = "php"
    sources = r".*\.(?:php)"
    manifests = PROJECT_FOLDER + r"(?:composer\.json)"
    dependency_files = ANY_FOLDER + r"(?:composer\.(?:json|lock))"
