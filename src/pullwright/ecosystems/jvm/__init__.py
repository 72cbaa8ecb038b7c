"""Java and Kotlin, with Maven or Gradle."""

from pullwright.ecosystems.base import Ecosystem
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER


class Jvm(Ecosystem):
    name = "jvm"
    sources = r".*\.(?:java|kt)"
    manifests = PROJECT_FOLDER + r"(?:pom\.xml)"
    dependency_files = ANY_FOLDER + r"(?:pom\.xml|build\.gradle(?:\.kts)?)"
